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
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import BaseModel, Field

from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.files import PathLike, refuse_existing, user_path
from trajllm_graph.persona.files import read_personas, write_personas
from trajllm_graph.results import Run
from trajllm_graph.runs.layout import next_free_folder
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.scenario.events import ScenarioSource, load_scenario
from trajllm_graph.scenario.places import with_new_places
from trajllm_graph.settings import Settings, as_date, validated
from trajllm_graph.simulation.create import create_fork, create_run
from trajllm_graph.simulation.ledger import OnProgress
from trajllm_graph.simulation.model_use import (
    check_model,
    new_access,
    stored_access,
    written_by_model,
)
from trajllm_graph.simulation.models import population_of
from trajllm_graph.simulation.parallel import connected
from trajllm_graph.simulation.runner import advance, discarded_if_refused

if TYPE_CHECKING:
    from trajllm_graph.simulation.estimate import Estimate


class _Execution(BaseModel):
    workers: int | None = Field(None, ge=1, le=1024)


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

    Without `out`, the run lives in a temporary folder for as long as the `Run` does; one that uses a model is kept in
    `runs/`. `model` is a name or any LangChain chat model, and `cache` a run whose replies to reuse. `scheduler` is a
    Dask client or its scheduler's address. `progress(done, total)` is called between days, and may raise to stop.
    """
    workers = _workers(workers)
    access, options = new_access(options)
    validated(Settings, options, "Options")
    if out is not None:
        refuse_existing(_path(out))
    base, events = load_city(city), load_scenario(scenario)
    settings, agents = _people(base, personas, options)
    check_model(settings, access)
    full = with_new_places(base, events)
    events.warn_if_idle(settings.start, settings.last_date)
    with connected(scheduler) as cluster:
        path, keeper = _folder(out, settings)
        existed = path.exists()
        create_run(path, full, settings, events, agents, given=personas is not None)
        with discarded_if_refused(path, keep_folder=existed):
            advance(path, {}, access, workers, cluster, progress, full)
    return _kept(Run(path), keeper)


def estimate(
    city: PathLike | City = "tokyo",
    *,
    personas: PathLike | pd.DataFrame | None = None,
    scenario: ScenarioSource = None,
    **options: Any,
) -> "Estimate":
    """The calls, tokens and dollars that `simulate` would use with these options. Nothing is sent or saved."""
    from trajllm_graph.simulation.estimate import estimate_run

    base, events = load_city(city), load_scenario(scenario)
    options = {name: value for name, value in options.items() if name not in ("out", "workers", "scheduler")}
    settings, agents = _people(base, personas, new_access(options)[1])
    return estimate_run(with_new_places(base, events), settings, events, next(agents), sampled=personas is None)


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
    **options: Any,
) -> Run:
    """Finish an interrupted run, or extend it to `days` days in all.

    `options` are a model's limits, such as `budget`, and how to reach it: `base_url`, `cache`, or a `model` object.
    """
    path, workers = _path(run), _workers(workers)
    access, changes = stored_access(SavedRun(path), options)
    with connected(scheduler) as cluster:
        advance(path, changes | ({} if days is None else {"days": days}), access, workers, cluster, progress)
    return _kept(Run(path), run)


def fork(
    run: PathLike | SavedRun,
    at: dt.date | str,
    scenario: ScenarioSource = None,
    *,
    days: int | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: OnProgress | None = None,
    **options: Any,
) -> Run:
    """A new run with the days of `run` before the date `at`, and so its habits and memories, that goes on under
    `scenario`. `days` counts from the start of `run`; the rest is as for `resume`.
    """
    parent, date, events, workers = SavedRun(_path(run)), as_date(at), load_scenario(scenario), _workers(workers)
    if (parent.layout.llm / "replies").is_dir():
        options.setdefault("cache", parent.path)  # so that agents whom the scenario leaves alone stay paired
    settings = parent.settings.changed({} if days is None else {"days": days})
    settings.changed(stored_access(parent, options)[1])  # bad options are refused before a folder is made
    with connected(scheduler) as cluster:
        path, keeper = _folder(out, settings)
        existed = path.exists()
        create_fork(path, parent, date, events, settings)
        with discarded_if_refused(path, keep_folder=existed):
            events.warn_if_idle(date, settings.last_date)
            return _kept(resume(path, workers=workers, scheduler=cluster, progress=progress, **options), keeper)


def load_run(path: PathLike) -> Run:
    """Open a saved run. An unfinished one warns, and shows its complete days."""
    run = Run(path)
    if not run.finished:
        message = (
            f"{path} is unfinished: {len(run.dates)} of {run.settings.days} days. Finish it with: trajllm resume {path}"
        )
        warnings.warn(message, stacklevel=2)
    return run


def make_personas(
    city: PathLike | City = "tokyo",
    *,
    out: PathLike | None = None,
    personas: PathLike | pd.DataFrame | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The people that `simulate` would make with the same `agents` and `seed`, to edit and pass as `personas`.

    Given `personas`, it fills their blanks. If a `model` is named, it writes their backgrounds and lists of places.
    """
    if out is not None:
        refuse_existing(_path(out))
    access, stored = new_access(options)
    settings, shards = _people(load_city(city), personas, stored)
    agents = pd.concat(written_by_model(shards, settings, access) if "model" in options else shards, ignore_index=True)
    if out is not None:
        write_personas(agents, _path(out))
    return agents


def _people(
    city: City, personas: PathLike | pd.DataFrame | None, options: dict[str, Any]
) -> tuple[Settings, Iterator[pd.DataFrame]]:
    """The run's settings, and its agents shard by shard."""
    settings = validated(Settings, options | {"city": city.name}, "Options")
    if not settings.uses_server:
        settings = settings.model_copy(update={"base_url": None})
    population = population_of(city, settings.seed)
    if personas is None:
        return settings, population.generate(settings.agents)
    given = read_personas(personas, city)
    if options.get("agents", len(given)) != len(given):
        raise InputError(f"There are {len(given):,} personas, but --agents is {settings.agents:,}. Leave --agents out.")
    return settings.changed({"agents": len(given)}), population.complete(given)


def _workers(count: int | None) -> int | None:
    return validated(_Execution, {"workers": count}, "Options").workers


def _path(where: PathLike | SavedRun) -> Path:
    return where.path if isinstance(where, SavedRun) else user_path(where)


class _TemporaryFolder:
    """Deleted once nothing refers to it. Unlike `TemporaryDirectory`, it does not warn when that happens."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="trajllm-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _folder(out: PathLike | None, settings: Settings) -> tuple[Path, _TemporaryFolder | None]:
    if out is not None or settings.uses_model:
        return next_free_folder() if out is None else _path(out), None
    keeper = _TemporaryFolder()
    return keeper.path / "run", keeper


def _kept(run: Run, keeper: object) -> Run:
    """Keep `keeper`, which may own the run's temporary folder, alive for as long as `run`."""
    run.keeper = keeper
    return run
