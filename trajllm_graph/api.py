"""The Python interface. Each command of `trajllm` is a thin call into it."""

import asyncio
import datetime as dt
import shutil
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Never

import pandas as pd
from pydantic import BaseModel, Field

from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import PathLike, refuse_existing, user_path
from trajllm_graph.llm.access import Access
from trajllm_graph.memory.importance import ImportanceRule
from trajllm_graph.persona.files import read_personas, write_personas
from trajllm_graph.plugins import CHANGEABLE_IN_A_FORK, NO_PLUGINS, SEAMS, Node, Plugins, Weigh
from trajllm_graph.results import Run
from trajllm_graph.runs.layout import next_free_folder
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.scenario.events import ScenarioSource, load_scenario
from trajllm_graph.scenario.places import with_new_places
from trajllm_graph.settings import DEFAULT_MODEL, Settings, as_date, validated
from trajllm_graph.simulation.create import create_fork, create_run
from trajllm_graph.simulation.ledger import OnProgress
from trajllm_graph.simulation.model_use import (
    check_model,
    new_access,
    stored_access,
    written_by_model,
)
from trajllm_graph.simulation.runner import advance, discarded_if_refused
from trajllm_graph.simulation.shard import population_of
from trajllm_graph.simulation.workers import connected

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel

    from trajllm_graph.planners.protocol import PlanFunction, Planner
    from trajllm_graph.simulation.estimate import Estimate


class _Execution(BaseModel):
    workers: int | None = Field(None, ge=1, le=1024)


def simulate(
    city: PathLike | City = "tokyo",
    *,
    agents: int | None = None,
    days: int = 7,
    start: dt.date | str = "2025-04-07",
    seed: int = 0,
    out: PathLike | None = None,
    personas: PathLike | pd.DataFrame | None = None,
    scenario: ScenarioSource = None,
    planner: "str | Planner | PlanFunction" = "survey",
    destinations: str | Weigh = "physical",
    journal: int | str = 100,
    embeddings: "str | Embeddings" = "hash",
    importance: ImportanceRule | None = None,
    nodes: Sequence[Node] = (),
    plugin: PathLike | None = None,
    without: str | Sequence[str] = (),
    model: "str | BaseChatModel" = DEFAULT_MODEL,
    temperature: float | None = None,
    prompts: PathLike | None = None,
    base_url: str | None = None,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    cache: PathLike | None = None,
    concurrency: int = 16,
    timeout: float = 120,
    max_fallback_share: float = 0.5,
    traced: int = 100,
    workers: int | None = None,
    scheduler: Any = None,
    progress: OnProgress | None = None,
    **misspelt: Never,
) -> Run:
    """Simulate a city's people.

    Args:
        city: "tokyo", a city's folder, or a `City`.
        agents: How many people. By default 100, or as many as `personas` has.
        days: How many days.
        start: The first day.
        seed: The same settings and seed give the same tables.
        out: A new folder for the run. Without it, the run lives in a temporary folder for as long as the `Run` does;
            one that uses a model is kept in `runs/`.
        personas: Your own people, as a file or a table.
        scenario: What-if events: a TOML file, an example's name, or the same structure as a dict.
        planner: "survey", "llm-day", "llm-step" or "llm-shared"; or your own, a function or a `Planner`.
        destinations: "physical", "paper" or "llm"; or your own, a function that weighs a table of options.
        journal: How many agents' memories are written as the run goes, or "all".
        embeddings: "hash", a sentence model's name or "openai:MODEL"; or any LangChain `Embeddings`.
        importance: Your own importance rule, a function of `MemoryFacts`.
        nodes: Extra nodes for the day's graph, each a `Node`.
        plugin: A .py file or a module's name, which defines any of `planner`, `destinations`, `importance`,
            `embeddings` and `nodes`.
        without: What to turn off for an ablation: any of "habits", "traits" and "together".
        model: A chat model's name, or any LangChain chat model.
        temperature: From 0 to 2. By default, the model's own.
        prompts: A folder of prompts, each of which replaces ours of the same name.
        base_url: An OpenAI-compatible server. By default, OpenAI's.
        budget: The dollars at which the run stops. By default, 2.
        price: Dollars for a million prompt tokens and a million reply tokens, if the model's price is not known.
        cache: A run whose recorded replies to reuse.
        concurrency: How many calls to the model may be in flight.
        timeout: The seconds to wait for one reply.
        max_fallback_share: The share of questions with no usable reply at which the run stops.
        traced: How many agents' days go to LangSmith, if tracing is on.
        workers: How many processes. By default, all cores for a large run.
        scheduler: A Dask client, or its scheduler's address.
        progress: Called between days with the agent-days done, and in all. It may raise to stop the run.
        **misspelt: Any other option raises `InputError`.

    Example:
        >>> run = tg.simulate(agents=50, days=2, seed=1)
        >>> run.trips["mode"].value_counts()
    """
    arguments, defaults = locals().copy(), simulate.__kwdefaults__ or {}
    options = {name: arguments[name] for name, usual in defaults.items() if not _is_default(arguments[name], usual)}
    workers = _workers(workers)
    with connected(scheduler) as cluster:
        created = create(city, options | misspelt)
        with discarded_if_refused(created.run.path, keep_folder=created.folder_existed):
            advance(created.run.path, {}, created.access, created.run.plugins, workers, cluster, progress, created.city)
    return _reopened(created.run)


class Created(NamedTuple):
    run: Run
    access: Access
    city: City  # with the scenario's new places
    folder_existed: bool


def create(city: PathLike | City, options: dict[str, Any], plugged: Plugins = NO_PLUGINS) -> Created:
    """Check the options of `simulate`, and make the run's folder with its people and no days."""
    out, personas, scenario = (options.get(name) for name in ("out", "personas", "scenario"))
    plugins, access, options = _split(options, plugged)
    if out is not None:
        refuse_existing(_path(out))
    base, events = load_city(city), load_scenario(scenario)
    settings, agents = people(base, personas, options)
    check_model(settings, access, plugins)
    full = with_new_places(base, events)
    events.warn_if_idle(settings.start, settings.last_date)
    path, keeper = _folder(out, settings)
    existed = path.exists()
    create_run(path, full, settings, events, agents, personas is not None, plugins, access.prompts)
    return Created(Run(path, plugins, keeper), access, full, existed)


def estimate(city: PathLike | City = "tokyo", **options: Any) -> "Estimate":
    """The calls, tokens and dollars that `simulate` would use. Nothing is sent or saved.

    Args:
        city: As for `simulate`.
        **options: As for `simulate`.

    Example:
        >>> tg.estimate(planner="llm-day", agents=10, days=1).dollars
    """
    from trajllm_graph.simulation.estimate import estimate_run

    base, events, personas = load_city(city), load_scenario(options.get("scenario")), options.get("personas")
    plugins, access, options = _split(options)
    settings, agents = people(base, personas, options)
    full = with_new_places(base, events)
    return estimate_run(full, settings, events, next(agents), personas is None, plugins, access.prompts)


async def asimulate(city: PathLike | City = "tokyo", *, progress: OnProgress | None = None, **options: Any) -> Run:
    """`simulate`, without blocking the event loop. Cancelling it stops the run when the current day ends.

    Args:
        city: As for `simulate`.
        progress: As for `simulate`.
        **options: As for `simulate`.

    Example:
        >>> import asyncio
        >>>
        >>> run = asyncio.run(tg.asimulate(agents=10, days=1))
    """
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
    """Finish an interrupted run, or extend it. The tables are those of a run that was never stopped.

    Args:
        run: A run, or its folder.
        days: The days in all. By default, those that it was started with.
        workers: As for `simulate`.
        scheduler: As for `simulate`.
        progress: As for `simulate`.
        **options: The same plugins that the run began with, unless `run` is a `Run` that has them; a model's
            limits, such as `budget`; and how to reach it: `base_url`, `cache`, or a `model` object.

    Example:
        >>> longer = tg.resume(tg.simulate(agents=10, days=1), days=3)
    """
    workers, (opened, options) = _workers(workers), _with_plugins(run, options)
    opened.plugins.check_same(opened.plugged_in)
    access, changes = stored_access(opened, options)
    changes |= {} if days is None else {"days": days}
    with connected(scheduler) as cluster:
        advance(opened.path, changes, access, opened.plugins, workers, cluster, progress)
    return _reopened(opened)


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
    """A new run that shares a run's days before a date, and so its habits and memories, and goes on differently.

    Args:
        run: A run, or its folder.
        at: The first day that may differ.
        scenario: Events to add from then on.
        days: The days in all, counted from the start of `run`. By default, as many as it has.
        out: As for `simulate`.
        workers: As for `simulate`.
        scheduler: As for `simulate`.
        progress: As for `simulate`.
        **options: As for `resume`, except that your own `planner`, `destinations` and `nodes` may be new or changed,
            or be taken out with "survey", "physical" and `[]`.

    Example:
        >>> stormy = tg.fork(tg.simulate(agents=10), at="2025-04-09", scenario="typhoon")
    """
    ours = {seam: options.pop(seam) for seam, known in CHANGEABLE_IN_A_FORK.items() if options.get(seam) in known}
    (parent, options), date, events = _with_plugins(run, options), as_date(at), load_scenario(scenario)
    workers, plugins = _workers(workers), parent.plugins.without(ours)
    plugins.check_same(parent.plugged_in, may_differ=CHANGEABLE_IN_A_FORK, may_lack=ours)
    settings = parent.settings.changed(plugins.settings | {seam: name for seam, name in ours.items() if name})
    if parent.settings.uses_model and settings != parent.settings:
        raise InputError("A run that uses a model keeps its planner and destinations in a fork. Start a new run.")
    if (parent.layout.llm / "replies").is_dir():
        options.setdefault("cache", parent.path)  # so that agents whom the scenario leaves alone stay paired
    settings = settings.changed({} if days is None else {"days": days})
    access, changes = stored_access(parent, options)
    settings.changed(changes)  # bad options are refused before a folder is made
    with connected(scheduler) as cluster:
        path, keeper = _folder(out, settings)
        existed = path.exists()
        create_fork(path, parent, date, events, settings, plugins, access.prompts)
        with discarded_if_refused(path, keep_folder=existed):
            events.warn_if_idle(date, settings.last_date)
            return resume(Run(path, plugins, keeper), workers=workers, scheduler=cluster, progress=progress, **options)


def load_run(path: PathLike, **plugins: Any) -> Run:
    """Open a saved run. Nothing in it is imported or run. An unfinished one warns, and shows its complete days.

    Args:
        path: The run's folder.
        **plugins: Any of the plugins that it was simulated with, given as for `simulate`. Its tables need none. Its
            own `importance` scores its memories, and its own `embeddings` search them.

    Example:
        >>> run = tg.load_run("runs/week")
    """
    run, others = _with_plugins(path, plugins)
    if others:
        raise unknown("plugin", min(others), ("plugin", *SEAMS))
    run.plugins.check_same(run.plugged_in, may_lack=SEAMS)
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
    """The people that `simulate` would make, to edit and pass as `personas`.

    Args:
        city: As for `simulate`.
        out: A new .csv or .parquet file to write them to.
        personas: People to start from, whose blanks are filled.
        **options: `agents` and `seed`. If a `model` is named, it writes their backgrounds and lists of places.

    Example:
        >>> people = tg.make_personas(agents=20).assign(income=30_000)
        >>> run = tg.simulate(personas=people, days=1)
    """
    if out is not None:
        refuse_existing(_path(out))
    access, stored = new_access(options)
    settings, shards = people(load_city(city), personas, stored)
    agents = pd.concat(written_by_model(shards, settings, access) if "model" in options else shards, ignore_index=True)
    if out is not None:
        write_personas(agents, _path(out))
    return agents


def _is_default(value: Any, default: Any) -> bool:
    return type(value) is type(default) and bool(value == default)


def _split(options: dict[str, Any], plugged: Plugins = NO_PLUGINS) -> tuple[Plugins, Access, dict[str, Any]]:
    """The plugins, the access to the model and the settings among the options of `simulate`."""
    elsewhere = ("out", "personas", "scenario", "workers", "scheduler", "progress")
    plugins, options = Plugins.given({name: value for name, value in options.items() if name not in elsewhere})
    plugins = plugins.over(plugged)
    access, options = new_access(options | plugins.settings)
    validated(Settings, options, "Options")
    return plugins, access, options


def _with_plugins(run: PathLike | SavedRun, options: dict[str, Any]) -> tuple[Run, dict[str, Any]]:
    """The run as it is on disk, with the plugins that it has or that are given, and the other options."""
    plugins, others = Plugins.given(options)
    return Run(_path(run), plugins.over(run.plugins) if isinstance(run, Run) else plugins, keeper=run), others


def _reopened(run: Run) -> Run:
    return Run(run.path, run.plugins, keeper=run)


def people(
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
