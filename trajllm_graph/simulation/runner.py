"""Takes a run to its last day: in this process, in a pool of processes, or on a Dask cluster."""

import errno
import shlex
import shutil
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import loky
from filelock import FileLock, Timeout

from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError, RunStopped, TrajLLMError
from trajllm_graph.files import replacing, write_json
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.faults import Refused
from trajllm_graph.plugins import Plugins
from trajllm_graph.runs.layout import FORMAT_VERSION
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.simulation.ledger import Ledger, OnProgress
from trajllm_graph.simulation.model_use import accounted, write_personas
from trajllm_graph.simulation.workers import advance_shard, distribute, process_pool

PARALLEL_FROM_AGENT_DAYS = 100_000  # below this, starting processes costs more than it saves
JOURNAL_COST = 6  # a journaled day costs about as much as this many others


def advance(
    path: Path,
    changes: dict[str, Any],
    access: Access,
    plugins: Plugins,
    workers: int | None = None,
    cluster: Any = None,
    on_progress: OnProgress | None = None,
    city: City | None = None,
) -> None:
    """Finish the run at `path`, after making `changes` to its settings. `city` saves loading the run's own copy."""
    with sole_charge(SavedRun(path)), _restored_if_refused(path), _resumable(path, changes.get("days")):
        run = _with_changes(SavedRun(path), changes)
        if run.finished:
            return
        if city is not None:
            run.city = city
        ledger = Ledger(run, on_progress)
        workers = _workers_for(run, plugins, workers, cluster)
        if access.chat is not None:
            cluster, workers = None, 1  # a model that is an object lives in this process
        with accounted(run, access):
            ledger.report()
            write_personas(run, access)
            if cluster is None and workers == 1:
                for shard in range(run.shards):
                    advance_shard(run, shard, ledger.report, access, plugins)
            else:
                with process_pool(workers) if cluster is None else cluster.get_executor(pure=False) as executor:
                    distribute(run, executor, ledger, access, plugins)
        ledger.update(finished=True)


@contextmanager
def discarded_if_refused(path: Path, keep_folder: bool) -> Iterator[None]:
    """Delete a new run or fork that fails before any work is done, because of an option or a plugin."""
    before = _work_done(path)
    try:
        yield
    except Exception as error:
        refusal = error.__cause__ if isinstance(error, RunStopped) else error
        plugin_failed = not isinstance(error, TrajLLMError) and SavedRun(path).plugged_in
        if not (plugin_failed or isinstance(refusal, InputError | Refused)) or _work_done(path) != before:
            raise
        for entry in path.iterdir():
            shutil.rmtree(entry, ignore_errors=True) if entry.is_dir() else entry.unlink()
        if not keep_folder:
            shutil.rmtree(path, ignore_errors=True)
        if plugin_failed:
            raise
        raise InputError(str(refusal)) from None


@contextmanager
def _restored_if_refused(path: Path) -> Iterator[None]:
    """Put a run's settings back if it stops before any work is done, so that a finished run stays finished."""
    layout, before = SavedRun(path).layout, _work_done(path)
    stored = {file: file.read_bytes() for file in (layout.manifest, layout.llm / "seal") if file.exists()}
    try:
        yield
    except TrajLLMError:
        with suppress(OSError):  # the disk may be full, and the first error says more
            if _work_done(path) == before:
                for file, content in stored.items():
                    with replacing(file) as scratch:
                        scratch.write_bytes(content)
        raise


def _work_done(path: Path) -> tuple[int, int, float]:
    """The days that a run's shards have committed, its tokens, and what its unanswered calls may have cost."""
    run = SavedRun(path)
    days = sum(run.layout.progress(shard).days for shard in range(run.shards))
    usage = run.manifest.get("model") or {}
    return days, usage.get("tokens", 0), usage.get("unconfirmed_dollars", 0)


def _with_changes(run: SavedRun, changes: dict[str, Any]) -> SavedRun:
    settings = run.settings.changed(changes)
    if settings.days < run.settings.days:
        raise InputError(
            f"The run is for {run.settings.days} days, and --days counts from its start: it cannot be {settings.days}."
        )
    run.check_whole()
    if settings != run.settings:
        finished = run.finished and settings.days == run.settings.days
        write_json(
            run.layout.manifest,
            run.manifest
            | {"format_version": FORMAT_VERSION, "settings": settings.model_dump(mode="json"), "finished": finished},
        )
    return SavedRun(run.path)


def _workers_for(run: SavedRun, plugins: Plugins, asked: int | None, cluster: Any) -> int:
    """Plugins that cannot be copied keep a run in this process, unless others were asked for."""
    workers = min(asked or _default_workers(run), run.shards)
    if (workers == 1 and not cluster) or plugins.can_be_sent():
        return workers
    if asked or cluster:
        raise InputError(
            "Your plugins cannot be copied to other processes. Put them in a .py file, and give that as `plugin`."
        )
    return 1


def _default_workers(run: SavedRun) -> int:
    each_day = run.settings.agents + JOURNAL_COST * min(run.settings.journaled_agents, run.settings.agents)
    to_do = each_day * (run.settings.days - len(run.dates))
    return int(loky.cpu_count()) if to_do >= PARALLEL_FROM_AGENT_DAYS and not run.settings.uses_model else 1


@contextmanager
def sole_charge(run: SavedRun) -> Iterator[None]:
    """Refuse to go on if another process is advancing the run."""
    try:
        lock = FileLock(run.layout.shards / "run.lock").acquire(blocking=False)
    except Timeout:
        raise TrajLLMError(f"Another process is running {run.path}. Wait for it, or stop it first.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {run.path}: {error.strerror}. Copy the run elsewhere, or fork it.") from None
    with lock:
        yield


@contextmanager
def _resumable(path: Path, days: int | None) -> Iterator[None]:
    """Say, of a failure that is the machine's, that nothing is lost."""
    command = f"trajllm resume {shlex.quote(str(path))}" + (f" --days {days}" if days else "")
    advice = f"The days so far are kept. Finish the run with: {command}"
    try:
        yield
    except RunStopped as error:
        raise RunStopped(f"{error} {advice}") from error
    except BrokenExecutor as error:
        raise RunStopped(f"A worker process died, perhaps for lack of memory. {advice}") from error
    except PermissionError as error:
        file = error.filename2 or error.filename
        raise RunStopped(f"{file} is open in another program, or is read-only. {advice}") from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunStopped(f"The disk is full. {advice}") from error
