"""The context of the day's graph: what a shard's nodes and plugins can read. Nothing in it changes during a day."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import WEEKDAYS, Day
from trajllm_graph.destination.choice import Destinations
from trajllm_graph.destination.physical import PhysicalModel
from trajllm_graph.destination.request import DestinationModel
from trajllm_graph.destination.weighted import WeightedModel
from trajllm_graph.errors import InputError
from trajllm_graph.llm.queue import RequestQueue
from trajllm_graph.memory.agent import wording
from trajllm_graph.memory.journal import Journal
from trajllm_graph.memory.record import Changes, Memory
from trajllm_graph.memory.visits import Visits
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import seed_key, uniform
from trajllm_graph.runs.stays import Stays
from trajllm_graph.runs.tables import Tabulator
from trajllm_graph.scenario.rules import Rules, Scope
from trajllm_graph.schedule.constraints import Constraints
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.tables import plan_table
from trajllm_graph.schedule.text import doing
from trajllm_graph.settings import Settings
from trajllm_graph.survey import History, SurveyModel
from trajllm_graph.travel.model import TravelModel
from trajllm_graph.travel.service import LevelOfService
from trajllm_graph.vocabulary import AT_HOME

if TYPE_CHECKING:
    from trajllm_graph.llm.client import Llm
    from trajllm_graph.llm.question import Answer, Question
    from trajllm_graph.planners.protocol import Planner
    from trajllm_graph.plugins import Plugins


@dataclass(frozen=True)
class Models:
    """A city's fitted models, which all of its shards share."""

    survey: SurveyModel
    physical: PhysicalModel
    travel: TravelModel
    hours: OpeningHours


@dataclass(frozen=True, eq=False)
class World:
    """What is the same for a shard on every day."""

    settings: Settings
    city: City
    models: Models
    plugins: "Plugins"
    planner: "Planner"
    agents: pd.DataFrame
    people: People
    tabulator: Tabulator
    permitted: np.ndarray  # [row, activity]: the categories of place that are allowed, as bits
    ties: np.ndarray | None  # [kind, row]: colleagues and friends; None without joint plans
    scopes: list[Scope]  # of the scenario's events
    journaled: np.ndarray  # [row]: whether the agent's journal is written live


@dataclass(frozen=True)
class Outcome:
    """All that a day changes."""

    stays: Stays
    tables: dict[str, pa.Table]  # stays, trips, and those of extra nodes
    memories: dict[int, Changes]  # by agent id
    repairs: int


@dataclass(frozen=True, eq=False)
class Today:
    """One day of one shard, which is up to about 5,000 people in whole households. Every plugin is given it.

    Attributes:
        date: The day's date. It runs from 04:00 to 04:00.
        agents: The shard's rows of the agents table, your own persona columns included, indexed by agent id.
        places: The city's places.
        day: `day.type` is "weekday", "saturday" or "sunday", and `day.holiday` a holiday's name or None.
    """

    world: World
    day: Day
    start_place: np.ndarray  # [row]: where each agent is at 04:00
    visits: Visits
    journal: Journal
    last_tables: Mapping[str, pa.Table]  # what extra nodes returned yesterday
    llm: "Llm | None"
    asking: np.ndarray  # [row]: whether the agent has the model for itself
    store: Callable[[Outcome], None]  # for the commit node alone
    reminders: Mapping[int, list[str]] = field(default_factory=dict)  # by row: what an agent is made to recall instead

    @property
    def date(self) -> dt.date:
        return self.day.date

    @property
    def agents(self) -> pd.DataFrame:
        return self.world.agents.set_axis(self.people.agent_id)

    @property
    def places(self) -> pd.DataFrame:
        return self.city.places.copy(deep=False)

    def random(self, agent_ids: ArrayLike, purpose: str, daily: bool = True) -> np.ndarray:
        """A number between 0 and 1 for each agent, which is the same for any workers, resume or scenario.

        Args:
            agent_ids: Agent ids, such as a table's column. An id that is repeated gets the same number.
            purpose: Any name. Each name gives independent numbers.
            daily: If False, an agent gets the same number on every day.

        Example:
            >>> ill = today.random(today.agents.agent_id, "ill") < 0.05
        """
        key = seed_key(self.world.settings.seed, "agent", np.atleast_1d(np.asarray(agent_ids)), "plugin", purpose)
        return uniform(key, self.day.number if daily else 0)

    def yesterday(self, node: str) -> pd.DataFrame | None:
        """The table that one of your nodes returned yesterday for this shard, or None.

        Args:
            node: The name of a node that runs after `agent_day`.

        Example:
            >>> before = today.yesterday("infections")  # needs that node
        """
        if node not in (names := [each.name for each in self.world.plugins.after("agent_day")]):
            raise InputError(
                f"No node named {node!r} runs after agent_day. Those that do: {', '.join(names) or 'none'}."
            )
        return self.last_tables[node].to_pandas() if node in self.last_tables else None

    def news(self, agent_id: int) -> list[str]:
        """The descriptions of today's scenario events that concern an agent.

        Args:
            agent_id: One of `agents`.

        Example:
            >>> warned = any("typhoon" in line for line in today.news(3))
        """
        return list(self.news_by_row.get(self.row_of(agent_id), ()))

    def memories(self, agent_id: int) -> list[str]:
        """What an agent recalls this morning. Only the first `journal` agents of a run keep memories as it goes.

        Args:
            agent_id: One of `agents`.

        Example:
            >>> last_night = today.memories(3)[-1:]
        """
        if not self.world.journaled[row := self.row_of(agent_id)]:
            raise InputError(f'Agent {agent_id} keeps no journal during the run. Simulate with journal="all".')
        return list(self.reminders[row]) if row in self.reminders else wording(self.recall(row), self.date)

    def table(self, schedule: Schedule) -> pd.DataFrame:
        """A schedule as a table of plans.

        Args:
            schedule: The draft that `Planner.plan` is given.
        """
        return plan_table(schedule, self.constraints)

    # What follows is for the package's own nodes, which work on arrays and address an agent by its row in the shard.

    @property
    def city(self) -> City:
        return self.world.city

    @property
    def people(self) -> People:
        return self.world.people

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.world.scopes, self.city, self.day)

    @cached_property
    def news_by_row(self) -> Mapping[int, Sequence[str]]:
        return self.rules.news(np.arange(len(self.people)))

    @cached_property
    def constraints(self) -> Constraints:
        hours = self.world.models.hours.on(self.day)
        return Constraints(self.city, self.people, self.day, self.world.permitted, hours, self.rules.closures)

    @cached_property
    def travel(self) -> LevelOfService:
        return LevelOfService(self.city, self.people, self.day, self.world.models.travel, self.rules.disruptions)

    @cached_property
    def destinations(self) -> Destinations:
        model: DestinationModel = self.world.models.physical
        if weigh := self.world.plugins.destinations:
            model = WeightedModel(lambda options: weigh(options, self), self.city, self.people.agent_id)
        habits = None if "habits" in self.world.settings.without else self.visits
        return Destinations(model, self.constraints, self.travel, habits)

    @cached_property
    def survey_draft(self) -> Schedule:
        history = History(self.start_place != AT_HOME, self.visits.last_day)
        return self.world.models.survey.draft(self.people, self.day, history)

    @cached_property
    def queue(self) -> RequestQueue:
        return RequestQueue(self.llm, len(self.people))

    def ask(self, question: "Question[Answer]") -> "Answer | None":
        """The model's answer, or None for a fallback."""
        return self.llm.ask(question) if self.llm else None

    def row_of(self, agent_id: int) -> int:
        row = int(np.searchsorted(self.people.agent_id, agent_id))
        if agent_id not in self.people.agent_id[row : row + 1]:
            raise InputError(f"Agent {agent_id} is not among today.agents.")
        return row

    def recall(self, row: int) -> list[Memory]:
        """The memories at hand. An agent with a model also searches for those that suit the news and its draft."""
        if row not in self._recalled:
            query = self._query(row) if self.asking[row] else None
            self._recalled[row] = self.journal.recall(self.people.agent_id[row], query)
        return list(self._recalled[row])

    @cached_property
    def _recalled(self) -> dict[int, Any]:
        return {}

    def _query(self, row: int) -> str:
        own = self.survey_draft[row : row + 1]
        stops = zip(own.activity[own.away], own.category[own.away], strict=True)
        outings = dict.fromkeys(doing(*stop, self.city.categories) for stop in stops)
        words = [*self.news_by_row.get(row, ()), WEEKDAYS[self.date.weekday()], *outings]
        return " ".join(words).replace("@", " ").replace("_", " ")
