"""The graphs that `langgraph.json` registers: `agent_day` and `simulation`. Both run from an empty input."""

import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from trajllm_graph import api
from trajllm_graph.city.folder import load_city
from trajllm_graph.graph.consultation import Consultation
from trajllm_graph.graph.context import Today
from trajllm_graph.graph.interactive import SimulationState, StudioContext, agent_day_graph, simulation_graph
from trajllm_graph.llm.client import Llm
from trajllm_graph.settings import Settings, validated
from trajllm_graph.simulation.model_use import new_access
from trajllm_graph.simulation.shard import Shard


class _DayDone(Exception):
    """Stops a run between days, so that each is a step of the graph."""


@lru_cache(maxsize=16)
def _today(session: str, context: StudioContext, days_before: int) -> Today:
    """A day of the default run's people, after they have lived some days with the survey planner."""
    access, options = new_access(context.model_dump(exclude={"scenario"}) | {"days": days_before + 1})
    settings = validated(Settings, options, "Input")
    shard = Shard.in_memory(load_city(context.city), settings, context.scenario)
    for _ in range(days_before):
        shard.simulate_day()
    if settings.uses_model:
        shard.use_model(llm := Llm(settings, access))
    today = shard.prepare()
    today.narrate = True
    return Consultation(today, llm).for_cohort(narrate=True) if settings.own_model else today


def _first_worker(today: Today) -> int:
    return int(today.world.people.employed.argmax())


def _create_population(state: SimulationState, context: StudioContext) -> dict[str, Any]:
    # Not in the project's folder by default: the dev server restarts whenever a file there changes.
    path = Path(state.get("out") or tempfile.mkdtemp(prefix="trajllm-studio-"))
    size: dict[str, Any] = {name: value for name, value in state.items() if name in ("agents", "days")}
    with suppress(_DayDone):
        api.simulate(out=path, workers=1, progress=_stop_after(0), **size, **context.model_dump())
    run = api.Run(path)
    line = f"Created {run.settings.agents:,} synthetic people in {run.settings.city}. The run is saved in {run.path}."
    return {"path": str(run.path), "days": run.settings.days, "days_done": 0, "story": [line]}


def _simulate_day(state: SimulationState, context: StudioContext) -> dict[str, Any]:
    before, days = api.Run(state["path"]), state["days_done"] + 1
    with suppress(_DayDone):
        api.resume(before, workers=1, progress=_stop_after(days, before) if days < state["days"] else None)
    run = api.Run(state["path"])
    trips = run.read("trips", ["agent_id", "distance_km"], dates=[date := run.dates[days - 1]])
    people, km = trips["agent_id"].nunique(), trips["distance_km"].sum()
    line = f"{date:%A %d %B}: {people:,} people went out, on {len(trips):,} trips of {km:,.0f} km."
    return {"days_done": days, "story": [line], "summary": run.summary()}


def _stop_after(days: int, run: api.Run | None = None) -> api.OnProgress:
    def check(done: int, total: int) -> None:
        if run is None or len(api.Run(run.path).dates) >= days:
            raise _DayDone

    return check


agent_day = agent_day_graph(_today, _first_worker)
simulation = simulation_graph(_create_population, _simulate_day)
