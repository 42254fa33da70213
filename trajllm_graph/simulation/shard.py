"""A block of whole households, simulated day by day."""

import datetime as dt
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from trajllm_graph.activity.commitments import Calendar
from trajllm_graph.activity.feasibility import Feasibility
from trajllm_graph.activity.planner import AgendaPlanner
from trajllm_graph.activity.survey import History
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.graph.context import Today, World
from trajllm_graph.graph.day import live_day
from trajllm_graph.graph.tracing import untraced
from trajllm_graph.memory.habits import learn_habits
from trajllm_graph.memory.journal import Journal
from trajllm_graph.memory.visits import Visits
from trajllm_graph.persona.people import People
from trajllm_graph.persona.ties import ties
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.stays import Stays
from trajllm_graph.runs.summary import tally
from trajllm_graph.runs.tables import Tabulator, to_frame
from trajllm_graph.scenario.events import Scenario, ScenarioSource, load_scenario, stored_scenario
from trajllm_graph.scenario.places import with_new_places
from trajllm_graph.scenario.rules import Rules, scopes
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.models import models_of, population_of
from trajllm_graph.together.drafts import Drafts
from trajllm_graph.together.settle import settle
from trajllm_graph.vocabulary import AT_HOME

if TYPE_CHECKING:
    from trajllm_graph.activity.llm.shared import Pools
    from trajllm_graph.llm.client import Llm


class Shard:
    """All that a shard carries from one day to the next follows from its stays, so the tables are its only state."""

    def __init__(
        self, city: City, settings: Settings, agents: pd.DataFrame, scenario: Scenario, journal: Journal | None = None
    ) -> None:
        people = People.from_table(agents, city, settings.seed)
        if "traits" in settings.without:
            people.traits = np.zeros_like(people.traits)
        self.models = models_of(city, settings, scenario)
        self.world = World(
            settings=settings,
            city=city,
            agents=agents,
            people=people,
            physical=self.models.physical,
            pace=self.models.pace,
            visits=Visits(len(people)),
            journal=journal or Journal(None, 0, "hash"),
            journaled=people.agent_id < settings.journaled_agents,
        )
        self.tabulator = Tabulator(city, agents)
        self.days_done = 0
        self.counts: Counter[str] = Counter()
        self._place = np.full(len(people), AT_HOME)
        self._ties = None if "together" in settings.without else ties(people)
        self._scopes = scopes(scenario, city, people)
        self._llm: Llm | None = None
        self._pools: Pools | None = None

    @classmethod
    def in_memory(cls, city: City, settings: Settings, scenario: ScenarioSource = None) -> Self:
        """The first shard of a run that has no folder."""
        events, agents = load_scenario(scenario), next(population_of(city, settings.seed).generate(settings.agents))
        return cls(with_new_places(city, events), settings, agents, events)

    @classmethod
    def restored(cls, run: SavedRun, index: int, days: int, journal: Journal | None = None) -> Self:
        """A run's shard as it was after `days` days."""
        shard = cls(
            run.city, run.settings, run.layout.read_agents(index), stored_scenario(run.manifest["scenario"]), journal
        )
        for day in range(days):
            stay_table, trip_table = (run.layout.read_part(table, day, index) for table in ("stays", "trips"))
            stays = shard.tabulator.stays(stay_table, trip_table, shard.day)
            learn_habits(shard.world.visits, stays, shard.day)
            shard._end_day(stays)
        return shard

    @property
    def day(self) -> Day:
        """The day that comes next."""
        return self.world.city.day(self.world.settings.start + dt.timedelta(self.days_done))

    def use_model(self, llm: "Llm") -> None:
        """Until this is called, the survey planner and the physical model decide, whatever the settings say."""
        from trajllm_graph.activity.llm.shared import Pools

        world, self._llm = self.world, llm
        if world.settings.planner == "llm-shared":
            self._pools = Pools(world.city, world.people, self.models.survey, llm, world.settings.seed)

    def prepare(self) -> Today:
        """Draft everyone's day, and settle what they do together."""
        world, models, day = self.world, self.models, self.day
        rules = Rules(self._scopes, world.city, day)
        terrain = Terrain(world.city, world.people, day, models.hours.on(day), models.travel, rules)
        agenda = models.survey.draft(world.people, day, History(self._place != AT_HOME, world.visits.last_day))
        if self._pools:
            self._pools.swap_in(agenda, terrain, self._place != AT_HOME)
        # A joint plan whose place is shut falls through, so that a closure creates no plan that the baseline lacks.
        as_usual = replace(terrain, rules=rules.with_nothing_shut())
        drafts = Drafts(agenda, Calendar(terrain, self._place), partial(world.find_place, as_usual))
        with untraced():
            feasibility = Feasibility(terrain, settle(drafts, self._ties, world.visits.last_day))
        return Today(world, terrain, self._place, agenda, feasibility, AgendaPlanner(agenda, terrain))

    def simulate_day(self, width: int | None = None) -> dict[str, pa.Table]:
        """The next day's tables. They are the same at any cohort `width`."""
        today, rows = self.prepare(), np.arange(len(self.world.people))
        cohorts = np.split(rows, rows[width::width]) if width else [rows]
        if self._llm and self.world.settings.own_model:
            from trajllm_graph.graph.cohorts import live_with_model

            stays = live_with_model(today, cohorts, self._llm)
        else:
            stays = Stays.concat([live_day(today, cohort) for cohort in cohorts])
        tables = self.tabulator.tables(stays, self.day, today.reasons)
        self.counts.update(today.counts, **tally(tables))
        self._end_day(stays)
        return tables

    def _end_day(self, stays: Stays) -> None:
        self._place = stays.place[stays.end == self.day.length]
        self.days_done += 1


def simulate_frames(city: City, settings: Settings) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The agents, stays and trips of a run with no folder and no journal, for fitting."""
    settings = settings.model_copy(update={"journal": 0})
    blocks = list(population_of(city, settings.seed).generate(settings.agents))
    shards = (Shard(city, settings, agents, Scenario()) for agents in blocks)
    days = [shard.simulate_day() for shard in shards for _ in range(settings.days)]
    stays, trips = (
        to_frame(pa.concat_tables(day[name] for day in days).sort_by("agent_id")) for name in ("stays", "trips")
    )
    return pd.concat(blocks, ignore_index=True), stays, trips
