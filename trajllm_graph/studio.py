"""The graphs that `langgraph.json` registers, `agent_day` and `simulation`, and the shards that they run on.

`TRAJLLM_PLUGIN` names a plugin module for both. A caller cannot, since that would let it run code on the server.
"""

import datetime as dt
import os
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
import pandas as pd

from trajllm_graph import api
from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.graph.state import Graph, State, Update
from trajllm_graph.graph.studio import agent_day_graph, context_of, simulation_graph
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.client import Llm
from trajllm_graph.memory.embeddings import Embedder, metered
from trajllm_graph.memory.journal import Journal
from trajllm_graph.planners.shared import PARTITION as POOL
from trajllm_graph.plugins import Plugins
from trajllm_graph.runs.layout import DAILY_TABLES
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.scenario.events import Scenario, load_scenario
from trajllm_graph.scenario.places import with_new_places
from trajllm_graph.settings import MAX_DAYS, Settings, as_date
from trajllm_graph.simulation.ledger import Ledger
from trajllm_graph.simulation.model_use import accounted, new_access, stored_access, write_personas
from trajllm_graph.simulation.recall import load_agent
from trajllm_graph.simulation.runner import discarded_if_refused, sole_charge
from trajllm_graph.simulation.shard import Shard
from trajllm_graph.simulation.workers import open_shard, save_day
from trajllm_graph.today import Outcome, Today

DAYS_BEFORE = 7
OPEN_DAYS = 16  # held in memory; any other is restored when a thread comes back to it


class Graphs(NamedTuple):
    agent_day: Graph
    simulation: Graph


def graphs(checkpointer: Any = None, **plugins: Any) -> Graphs:
    """The graphs `agent_day` and `simulation`, with your plugins in them.

    Args:
        checkpointer: A LangGraph checkpointer, which pausing and threads need outside `langgraph dev`.
        **plugins: `planner`, `destinations`, `importance`, `embeddings`, `nodes` or `plugin`, as for `simulate`.

    Example:
        >>> from trajllm_graph.studio import graphs
        >>>
        >>> story = graphs(planner=lambda plans, today: plans).agent_day.invoke({"days_before": 0})["story"]
    """
    given, others = Plugins.given(plugins)
    if others:
        raise InputError(f"{min(others)!r} is no plugin. Give it in the graph's context or input.")
    both = agent_day_graph(simulator := _Simulator(given)), simulation_graph(simulator)
    return Graphs(*(graph.copy({"checkpointer": checkpointer}) for graph in both))


class _People(NamedTuple):
    """The people of `agent_day`: those of a saved run, or of the shard that holds the agent."""

    settings: Settings
    access: Access
    run: SavedRun | None
    city: City
    scenario: Scenario
    agents: pd.DataFrame


class _Simulator:
    """Gives each node its `Today` from the thread's state alone, so that any checkpoint can be replayed."""

    def __init__(self, plugins: Plugins) -> None:
        self.nodes, self._plugins = plugins.nodes, plugins
        self._open: OrderedDict[bytes, tuple[Today, ExitStack]] = OrderedDict()
        self._lock = threading.Lock()

    def choose_day(self, state: State) -> Update:
        people = self._people(state, agent := state.get("agent"))
        days = state.get("days_before")
        if date := state.get("date"):
            days = people.run.days_before(date) if people.run else (as_date(date) - people.settings.start).days
        days = (0 if people.run else DAYS_BEFORE) if days is None else days
        if not 0 <= days < MAX_DAYS:
            raise InputError(f"The day must be 0 to {MAX_DAYS - 1} days after {people.settings.start}.")
        if (
            people.run
            and "plugins_before_fork" in people.run.manifest
            and days < people.run.days_before(people.run.manifest["forked_at"])
        ):
            raise InputError(
                "That day was lived with other plugins, in the run that this one was forked from. Open it there."
            )
        first_worker = people.agents["agent_id"].iloc[people.agents["employed"].argmax()]
        return {"agent": int(first_worker if agent is None else agent), "days_before": days}

    def agents_morning(self, state: State) -> Today:
        key = [state[name] for name in ("session", "world", "agent", "days_before")]
        return self._today(key, lambda cleanup: self._live_until(state, cleanup))

    def create_run(self, state: State) -> Update:
        # Not in the project's folder by default: the dev server restarts whenever a file there changes.
        out = state.get("out") or tempfile.mkdtemp(prefix="trajllm-studio-")
        given = {name: state[name] for name in ("agents", "days", "personas") if state.get(name) is not None}
        options = self._options(state) | given | {"out": out}
        run, access, _, existed = api.create(options.pop("city"), options, self._plugins)
        with discarded_if_refused(run.path, existed), sole_charge(run), accounted(run, access):
            write_personas(run, access)
        line = (
            f"Created {run.settings.agents:,} synthetic people in {run.settings.city}. The run is saved in {run.path}."
        )
        return {"path": str(run.path), "days": run.settings.days, "story": [line]}

    def shards_morning(self, state: State) -> Today:
        path, index, days, last = key = [state[name] for name in ("path", "shard", "days_done", "days")]

        def restore(cleanup: ExitStack) -> Today:
            self._plugins.check_same((run := SavedRun(path)).plugged_in)
            if last != run.settings.days:
                raise InputError(f"`days` is {run.settings.days} for this run. Extend it with: trajllm resume --days")
            access, changes = stored_access(run, {"base_url": context_of(state).base_url})
            if run.settings.changed(changes) != run.settings:
                raise InputError(f"This thread did not start {path}. Go on with it by: trajllm resume {path}")
            shard = cleanup.enter_context(open_shard(run, index, days, access, self._plugins))

            def store(outcome: Outcome) -> None:
                self._open.pop(orjson.dumps(key), None)  # the commit changes the shard, so a replay restores it
                with cleanup:
                    _save_once(SavedRun(path), index, shard, outcome, access)

            return shard.today(store)

        return self._today(key, restore)

    def next_shard(self, state: State) -> Update:
        run = api.Run(state["path"])
        if state["shard"] + 1 < run.shards:
            return {"shard": state["shard"] + 1}
        trips = run.read("trips", ["agent_id", "distance_km"], dates=[date := run.dates[state["days_done"]]])
        people, km = trips["agent_id"].nunique(), trips["distance_km"].sum()
        line = f"{date:%A %d %B}: {people:,} people went out, on {len(trips):,} trips of {km:,.0f} km."
        return {"shard": 0, "days_done": state["days_done"] + 1, "story": [line], "summary": run.summary()}

    def _today(self, key: list[Any], restore: Callable[[ExitStack], Today]) -> Today:
        name = orjson.dumps(key)
        held = self._open.get(name)
        if held and held[0].llm and held[0].llm.stopped:  # as after a refusal, which a new start may not meet
            self._open.pop(name, held)[1].close()
            held = None
        if not held:
            held = restore(cleanup := ExitStack()), cleanup
        with self._lock:
            held = self._open.setdefault(name, held)
            self._open.move_to_end(name)
            if len(self._open) > OPEN_DAYS:
                self._open.popitem(last=False)[1][1].close()
        return held[0]

    def _options(self, state: State) -> dict[str, Any]:
        """The context as options of `simulate`. A plugin takes the place of the context's choice."""
        context = context_of(state).model_dump(exclude_none=True)
        return {name: value for name, value in context.items() if name not in self._plugins.settings}

    def _people(self, state: State, agent: int | None) -> _People:
        world, options = state["world"], self._options(state)
        if world["run"]:
            chosen = context_of(state).model_dump(exclude={"base_url"}, exclude_defaults=True)
            if name := next(chain(chosen, filter(world.get, ("personas", "agents"))), None):
                raise InputError(f"A saved run has its own settings and people, so leave `{name}` at its default.")
            return self._saved_people(SavedRun(world["run"]), agent or 0, options.get("base_url"))
        size = world["agents"] or (None if world["personas"] else max(Settings().agents, (agent or 0) + 1))
        city, events = load_city(options.pop("city")), load_scenario(options.pop("scenario", None))
        access, options = new_access(options | self._plugins.settings | ({"agents": size} if size else {}))
        settings, shards = api.people(city, world["personas"], options)
        if not 0 <= (agent or 0) < settings.agents:
            raise InputError(f"No agent {agent}: there are agents 0 to {settings.agents - 1}.")
        agents = next(shard for shard in shards if shard["agent_id"].iloc[-1] >= (agent or 0))
        return _People(settings, access, None, with_new_places(city, events), events, agents)

    def _saved_people(self, run: SavedRun, agent: int, base_url: str | None) -> _People:
        self._plugins.check_same(run.plugged_in)
        access, changes = stored_access(run, {"base_url": base_url})
        agents = run.layout.read_agents(run.shard_of(agent))
        return _People(run.settings.changed(changes | {"budget": None}), access, run, run.city, Scenario(), agents)

    def _live_until(self, state: State, cleanup: ExitStack) -> Today:
        """The agent's shard lives the days before without a model, except for the days that the thread has lived."""
        agent, days, people = state["agent"], state["days_before"], self._people(state, state["agent"])
        (settings, access, run), ids = people[:3], set(people.agents["agent_id"])
        history = [day for day in state["history"] if day["agent"] in ids]
        embedder = Embedder(self._plugins.embeddings or metered(settings, access), may_download=run is None)
        journal, watched = (
            Journal(None, embedder, self._plugins.importance),
            {agent, *(day["agent"] for day in history)},
        )
        options: dict[str, Any] = {"plugins": self._plugins, "journal": journal, "watched": watched}
        if run:
            stored = min(days, len(run.dates), *(day["days_before"] for day in history))
            shard = Shard.restored(run, index := run.shard_of(agent), stored, **options)
            if min(ids) < settings.journaled_agents:
                journal.load(run.layout.journal(index), stored)
            for unwritten in (each for each in watched if each >= settings.journaled_agents):
                load_agent(journal, run, unwritten, stored, self._plugins)
        else:
            shard = Shard(people.city, settings, people.agents, people.scenario, **options)
        while shard.days_done < days:
            shard.simulate_day(lived=[day for day in history if day["days_before"] == shard.days_done])
        record = _record_of(run, shard.day.date) if run else None
        shard.llm = cleanup.enter_context(Llm(settings, replace(access, cache=record))) if settings.uses_model else None
        today = shard.today()
        on_record = run and record and days < len(run.dates) and run.manifest.get("prompts") == access.prompts.record()
        if on_record and not history:  # everyone's replies are recorded, so the day comes out as it was saved
            return today
        return replace(today, asking=today.asking & np.equal(today.people.agent_id, agent))


def _record_of(run: SavedRun, date: dt.date) -> Path | None:
    """The folder with a saved day's replies. A fork has those of the days that it inherited in its cache."""
    partition, folders = str(date) if run.settings.own_model else POOL, (run.layout.llm, run.layout.llm_cache)
    return next((folder for folder in folders if (folder / "replies" / partition).is_dir()), None)


def _save_once(run: SavedRun, index: int, shard: Shard, outcome: Outcome, access: Access) -> None:
    """Save a shard's day. A replay of a day that is saved changes nothing, and must come out the same."""
    with sole_charge(run), accounted(run, access):
        if run.layout.progress(index).days <= shard.days_done:
            shard.commit(outcome)
            save_day(run, index, shard)
            Ledger(run, None).update(finished=True)
        elif not all(
            outcome.tables[name].equals(run.layout.read_part(name, shard.days_done, index)) for name in DAILY_TABLES
        ):
            raise InputError(
                f"{shard.day.date} is already saved in {run.path}, and a saved day is never overwritten. "
                "To try another version of it, start a new thread and pause it before that day's commit."
            )


agent_day, simulation = graphs(plugin=os.environ.get("TRAJLLM_PLUGIN"))
