"""What the day's nodes work with, beside their state: a shard's world, and what was settled for today."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.feasibility import Feasibility
from trajllm_graph.activity.planner import Choice, Planner, Position
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.city.model import City
from trajllm_graph.destination.choosing import Pace, destination_request
from trajllm_graph.destination.physical import PhysicalModel
from trajllm_graph.destination.tool import physical_destination
from trajllm_graph.memory.episodes import DayRecord, day_records
from trajllm_graph.memory.journal import Journal
from trajllm_graph.memory.visits import Visits
from trajllm_graph.persona.people import People
from trajllm_graph.runs.stays import Stays
from trajllm_graph.settings import Settings
from trajllm_graph.together.company import companions

if TYPE_CHECKING:
    from trajllm_graph.graph.consultation import Consultation


@dataclass
class World:
    """What a shard keeps from day to day."""

    settings: Settings
    city: City
    agents: pd.DataFrame
    people: People
    physical: PhysicalModel
    pace: Pace
    visits: Visits
    journal: Journal
    journaled: np.ndarray  # [row]: whether the agent's journal is written live

    @property
    def habits(self) -> Visits | None:
        """The visits that steer choices: none in an ablation without habits."""
        return None if "habits" in self.settings.without else self.visits

    def find_place(self, terrain: Terrain, position: Position, choice: Choice) -> np.ndarray:
        """Call the physical model's tool."""
        request, allowed = destination_request(terrain, self.pace, position, choice)
        arguments = {
            "model": self.physical,
            "visits": self.habits,
            "day_number": terrain.day.number,
            "allowed": allowed,
        }
        return np.asarray(physical_destination.invoke({"request": request, **arguments}))


@dataclass
class Today:
    """The runtime context of the day's graph. It is shared by all of a shard's cohorts."""

    world: World
    terrain: Terrain
    start_place: np.ndarray
    agenda: Agenda
    feasibility: Feasibility
    planner: Planner
    narrate: bool = False  # also tell a cohort of one's day in plain words
    reasons: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and minute of setting off
    counts: Counter[str] = field(default_factory=Counter)
    consultation: "Consultation | None" = None  # the cohort's own, if its agents have a model of their own
    turn: threading.Lock = field(default_factory=threading.Lock)  # held by the cohort whose node is running

    def records(self, stays: Stays) -> list[DayRecord]:
        """What the journal is told of these finished days."""
        world, events = self.world, self.terrain.rules.descriptions(np.unique(stays.row))
        return day_records(stays, world.people, world.city, self.terrain.day, world.visits, self.companions, events)

    @cached_property
    def companions(self) -> dict[int, list[tuple[int, str]]]:
        """The agent ids and names of those who share each joint stay."""
        held = self.feasibility.commitments
        return companions(self.world.agents, held.row, held.joint)
