"""The Python interface. Each command of `trajllm` is a thin call into it."""

import asyncio
import datetime as dt
import shutil
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field

from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.files import new_folder, refuse_existing
from trajllm_graph.memory.embeddings import load_embedder
from trajllm_graph.persona.files import read_personas, write_personas
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.summary import agent_day, summary
from trajllm_graph.scenario.events import ScenarioSource, load_scenario
from trajllm_graph.scenario.places import with_new_places
from trajllm_graph.settings import Settings, validated
from trajllm_graph.simulation.create import create_fork, create_run
from trajllm_graph.simulation.models import population_of
from trajllm_graph.simulation.runner import OnProgress, advance, connected

PathLike = str | Path


class Run(SavedRun):
    """A synthetic run. `agents`, `stays` and `trips` are pandas DataFrames."""

    def summary(self) -> dict[str, Any]:
        return summary(self)

    def day(self, agent: int, date: dt.date | str | None = None) -> pd.DataFrame:
        """One agent's day (by default the first) as a readable table."""
        return agent_day(self, agent, date)

    def save(self, path: PathLike) -> "Run":
        """Copy the run to a new folder, as for one that was simulated without `out`."""
        with new_folder(Path(path)) as scratch:
            shutil.copytree(self.path, scratch, dirs_exist_ok=True)
        return Run(path)


class _Execution(BaseModel):
    workers: int | None = Field(None, ge=1, le=1024)
    at: dt.date | None = None


def simulate(
    city: PathLike | City = "tokyo",
    *,
    out: PathLike | None = None,
    personas: PathLike | pd.DataFrame | None = None,
    scenario: ScenarioSource = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: OnProgress | None = None,
    **options: Any,
) -> Run:
    """Simulate a city's people. `options` are the fields of `Settings`: `agents`, `days`, `start`, `seed`, `planner`...

    Without `out`, the run lives in a temporary folder for as long as the `Run` does. `scheduler` is a Dask client or
    its scheduler's address. `progress(done, total)` is called between days, and may raise to stop the run.
    """
    workers = validated(_Execution, {"workers": workers}, "Options").workers
    validated(Settings, options, "Options")
    if out is not None:
        refuse_existing(Path(out))
    base, events = load_city(city), load_scenario(scenario)
    settings, agents = _people(base, personas, options)
    load_embedder(settings.embeddings)
    full = with_new_places(base, events)
    with connected(scheduler) as cluster:
        path, keeper = _folder(out)
        create_run(path, full, settings, events, agents)
        advance(path, {}, workers, cluster, progress, full)
    return _kept(Run(path), keeper)


async def asimulate(city: PathLike | City = "tokyo", *, progress: OnProgress | None = None, **options: Any) -> Run:
    """`simulate`, without blocking the event loop. Cancelling it stops the run when the current day ends."""
    cancelled = threading.Event()

    def report(done: int, total: int) -> None:
        if cancelled.is_set():
            raise asyncio.CancelledError
        if progress:
            progress(done, total)

    try:
        return await asyncio.to_thread(simulate, city, progress=report, **options)
    finally:
        cancelled.set()


def resume(
    run: PathLike | SavedRun,
    days: int | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: OnProgress | None = None,
) -> Run:
    """Finish an interrupted run, or extend it to `days` days in all."""
    path, workers = _path(run), validated(_Execution, {"workers": workers}, "Options").workers
    with connected(scheduler) as cluster:
        advance(path, {} if days is None else {"days": days}, workers, cluster, progress)
    return _kept(Run(path), run)


def fork(
    run: PathLike | SavedRun,
    at: dt.date | str,
    scenario: ScenarioSource = None,
    *,
    days: int | None = None,
    out: PathLike | None = None,
    **execution: Any,
) -> Run:
    """A new run with the days of `run` before the date `at`, and so its habits and memories, that goes on under
    `scenario`. `days` counts from the start of `run`; `execution` is as for `resume`.
    """
    parent, date = SavedRun(_path(run)), validated(_Execution, {"at": at}, "Options").at
    settings = validated(Settings, parent.settings.model_dump() | ({} if days is None else {"days": days}), "Options")
    path, keeper = _folder(out)
    create_fork(path, parent, date or settings.start, load_scenario(scenario), settings)
    return _kept(resume(path, **execution), keeper)


def load_run(path: PathLike) -> Run:
    """Open a saved run. An unfinished one warns, and shows its complete days."""
    run = Run(path)
    if not run.finished:
        message = (
            f"{path} is unfinished: {len(run.dates)} of {run.settings.days} days. Finish it with: trajllm resume {path}"
        )
        warnings.warn(message, stacklevel=2)
    return run


def make_personas(city: PathLike | City = "tokyo", *, out: PathLike | None = None, **options: Any) -> pd.DataFrame:
    """The people that `simulate` would make with the same `agents` and `seed`, to edit and pass as `personas`."""
    agents = pd.concat(_people(load_city(city), None, options)[1], ignore_index=True)
    if out is not None:
        write_personas(agents, Path(out))
    return agents


def _people(
    city: City, personas: PathLike | pd.DataFrame | None, options: dict[str, Any]
) -> tuple[Settings, Iterator[pd.DataFrame]]:
    """The run's settings, and its agents shard by shard."""
    settings = validated(Settings, options | {"city": city.name}, "Options")
    population = population_of(city, settings.seed)
    if personas is None:
        return settings, population.generate(settings.agents)
    given = read_personas(personas, city)
    if options.get("agents", len(given)) != len(given):
        raise InputError(f"There are {len(given):,} personas, but --agents is {settings.agents:,}. Leave --agents out.")
    return validated(Settings, settings.model_dump() | {"agents": len(given)}, "Personas"), population.complete(given)


def _path(run: PathLike | SavedRun) -> Path:
    return run.path if isinstance(run, SavedRun) else Path(run)


class _TemporaryFolder:
    """Deleted once nothing refers to it. Unlike `TemporaryDirectory`, it does not warn when that happens."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="trajllm-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _folder(out: PathLike | None) -> tuple[Path, _TemporaryFolder | None]:
    if out is not None:
        return Path(out), None
    keeper = _TemporaryFolder()
    return keeper.path / "run", keeper


def _kept(run: Run, keeper: object) -> Run:
    """Keep `keeper`, which may own the run's temporary folder, alive for as long as `run`."""
    vars(run)["_keeper"] = keeper
    return run
