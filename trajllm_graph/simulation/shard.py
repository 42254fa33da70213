"""A block of whole households, simulated day by day."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.destination.physical import PhysicalModel, Request
from trajllm_graph.memory.journal import Journal
from trajllm_graph.memory.visits import Visits
from trajllm_graph.persona.anchors import Anchors
from trajllm_graph.persona.people import People
from trajllm_graph.persona.population import Population
from trajllm_graph.persona.ties import ties
from trajllm_graph.planners import planner_of
from trajllm_graph.plugins import NO_PLUGINS, Plugins
from trajllm_graph.randomness import Key, derive
from trajllm_graph.runs.layout import DAILY_TABLES
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.stays import Stays
from trajllm_graph.runs.summary import tally
from trajllm_graph.runs.tables import Tabulator, to_frame
from trajllm_graph.scenario.events import Scenario, stored_scenario
from trajllm_graph.scenario.places import first_new_place
from trajllm_graph.scenario.rules import scopes
from trajllm_graph.schedule.constraints import permitted_categories
from trajllm_graph.settings import Settings
from trajllm_graph.survey import SurveyModel
from trajllm_graph.today import Models, Outcome, Today, World
from trajllm_graph.travel.model import TravelModel
from trajllm_graph.vocabulary import AT_HOME

if TYPE_CHECKING:
    from trajllm_graph.llm.client import Llm


class Shard:
    """What a shard carries from one day to the next. Only `commit` changes it, and a run's files restore it.

    `city` includes the scenario's new places. Without an `llm`, the survey planner and the physical model decide in
    place of a model. The agents in `watched` keep a journal, beside those that the settings name.
    """

    def __init__(
        self,
        city: City,
        settings: Settings,
        agents: pd.DataFrame,
        scenario: Scenario,
        plugins: Plugins = NO_PLUGINS,
        llm: "Llm | None" = None,
        journal: Journal | None = None,
        watched: Collection[int] = (),
    ) -> None:
        people = People.from_table(agents, city, settings.seed)
        if "traits" in settings.without:
            people.traits = np.zeros_like(people.traits)
        self.world = World(
            settings=settings,
            city=city,
            models=models_of(city, settings, scenario),
            plugins=plugins,
            planner=planner_of(plugins.planner or settings.planner),
            agents=agents,
            people=people,
            tabulator=Tabulator(city, agents),
            permitted=permitted_categories(city, people),
            ties=None if "together" in settings.without else ties(people),
            scopes=scopes(scenario, city, people),
            journaled=(people.agent_id < settings.journaled_agents) | np.isin(people.agent_id, list(watched)),
        )
        self.llm, self.journal = llm, journal or Journal(rule=plugins.importance)
        self.visits = Visits(len(people), len(city.categories))
        self.days_done = 0
        self.tables: dict[str, pa.Table] = {}  # of the last day
        self.counts: Counter[str] = Counter()
        self._place = np.full(len(people), AT_HOME)

    @classmethod
    def restored(cls, run: SavedRun, index: int, days: int, **options: Any) -> Self:
        """A run's shard as it was after `days` days, but for its journal. `options` are as for a new one."""
        scenario = stored_scenario(run.manifest["scenario"])
        shard = cls(run.city, run.settings, run.layout.read_agents(index), scenario, **options)
        for day in range(days):
            stays, trips = (run.layout.read_part(table, day, index) for table in ("stays", "trips"))
            shard._end_day(shard.world.tabulator.stays(stays, trips, shard.day))
        written = [table for table in run.layout.own_tables() if days and run.layout.has_part(table, days - 1, index)]
        shard.tables = {table: run.layout.read_part(table, days - 1, index) for table in written}
        return shard

    @property
    def day(self) -> Day:
        """The day that comes next."""
        return self.world.city.day(self.world.settings.start + dt.timedelta(self.days_done))

    def today(self, store: Callable[[Outcome], None] | None = None) -> Today:
        """The context for the day that comes next. Its commit node calls `store`, by default this shard's `commit`."""
        asking = np.full(len(self._place), self.llm is not None and self.world.settings.own_model)
        own = {name: table for name, table in self.tables.items() if name not in DAILY_TABLES}
        morning = self._place, self.visits, self.journal, own
        return Today(self.world, self.day, *morning, self.llm, asking, store or self.commit)

    def simulate_day(self, **start: Any) -> dict[str, pa.Table]:
        """Run the next day's graph from the state `start`, and return the day's tables."""
        from trajllm_graph.graph.shard_day import run_day  # a process that only hands out work never needs LangGraph

        run_day(self.today(), start)
        return self.tables

    def commit(self, outcome: Outcome) -> None:
        self.journal.commit(self.days_done, outcome.memories)
        self.tables = outcome.tables
        self.counts.update(tally(outcome.tables), repairs=outcome.repairs)
        self._end_day(outcome.stays)

    def _end_day(self, stays: Stays) -> None:
        self.visits.learn(stays, self.day.number)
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


def population_of(city: City, seed: int) -> Population:
    """Personas depend on the city and the seed alone, so runs that differ in anything else are paired."""
    physical = models_of(city, Settings(), Scenario()).physical

    def find_anchor(activity: np.ndarray, category: np.ndarray, home: np.ndarray, key: Key) -> np.ndarray:
        zeros = np.zeros(len(home), int)
        request = Request(zeros, derive(key, "anchor"), activity, category, home, home, zeros + np.inf, zeros + 0.0)
        return physical.sample(request, None, 0, None)

    return Population(Anchors(city, find_anchor), seed)


def models_of(city: City, settings: Settings, scenario: Scenario) -> Models:
    """Built once in each process. `city` includes the scenario's new places."""
    preset = "paper" if settings.destinations == "paper" else "physical"
    return _models(city, first_new_place(city, scenario), preset, "habits" not in settings.without)


@lru_cache(maxsize=4)
def _models(city: City, new_from: int, preset: str, habits: bool) -> Models:
    grown = new_from < len(city.places)
    before = replace(city, places=city.places.iloc[:new_from]) if grown else city
    physical = PhysicalModel(city, preset, new_from if grown else None)
    return Models(SurveyModel(before, habits=habits), physical, TravelModel(city), OpeningHours(city))
