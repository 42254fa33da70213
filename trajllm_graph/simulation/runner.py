"""Takes a run to its last day: in this process, in a pool of processes, or on a Dask cluster."""

import errno
import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, Executor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import loky
from filelock import FileLock, Timeout

from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError, RunStopped, TrajLLMError, require
from trajllm_graph.files import replacing, write_json
from trajllm_graph.llm.access import Access
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.settings import Settings, validated
from trajllm_graph.simulation.model_use import accounted, write_personas
from trajllm_graph.simulation.worker import advance_shard, exit_with, lease_file, work

PARALLEL_FROM_AGENT_DAYS = 100_000  # below this, starting processes costs more than it saves
POLL_SECONDS = 0.1

OnProgress = Callable[[int, int], None]  # with the agent-days done, and in all


class Ledger:
    """Publishes each day once every shard has committed it, and keeps run.json up to date."""

    def __init__(self, run: SavedRun, on_progress: OnProgress | None) -> None:
        self.run, self.on_progress = run, on_progress
        self._progress = [run.layout.progress(shard) for shard in range(run.shards)]

    def update(self, finished: bool = False) -> None:
        run, manifest = self.run, self.run.manifest
        for shard, before in enumerate(self._progress):
            if before.days < run.settings.days:
                self._progress[shard] = run.layout.progress(shard)
        days = min(progress.days for progress in self._progress)
        if days > manifest["days_done"] or finished:
            for day in range(manifest["days_done"], days):
                run.layout.publish(day)
            counts: Counter[str] = Counter()
            for progress in self._progress:
                counts.update(progress.counts)
            manifest.update(days_done=days, finished=finished and days == run.settings.days, counts=dict(counts))
            write_json(run.layout.manifest, manifest)

    def report(self) -> bool:
        self.update()
        if self.on_progress:
            done = sum(
                size * progress.days for size, progress in zip(self.run.manifest["shards"], self._progress, strict=True)
            )
            self.on_progress(done, self.run.settings.agents * self.run.settings.days)
        return True


def advance(
    path: Path,
    changes: dict[str, Any],
    access: Access,
    workers: int | None = None,
    cluster: Any = None,
    on_progress: OnProgress | None = None,
    city: City | None = None,
) -> None:
    """Finish the run at `path`, after making `changes` to its settings. `city` saves loading the run's own copy."""
    with _sole_charge(SavedRun(path)), _resumable(path):
        run = _with_changes(SavedRun(path), changes)
        if run.finished:
            return
        if city is not None:
            run.city = city
        ledger = Ledger(run, on_progress)
        workers = min(workers or _default_workers(run), run.shards)
        if access.chat is not None:
            cluster, workers = None, 1  # a model that is an object lives in this process
        with accounted(run, access):
            ledger.report()
            write_personas(run, access)
            if cluster is None and workers == 1:
                for shard in range(run.shards):
                    advance_shard(run, shard, ledger.report, access)
            else:
                with _pool(workers) if cluster is None else cluster.get_executor(pure=False) as executor:
                    _distribute(run, executor, ledger, access)
        ledger.update(finished=True)


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A Dask client for an address; a client, or None, is passed through."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        client = require("distributed", "cluster").Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client


def _with_changes(run: SavedRun, changes: dict[str, Any]) -> SavedRun:
    settings = validated(Settings, run.settings.model_dump() | changes, "Options")
    if settings.days < run.settings.days:
        raise InputError(
            f"The run is for {run.settings.days} days, and --days counts from its start: it cannot be {settings.days}."
        )
    if settings != run.settings:
        finished = run.finished and settings.days == run.settings.days
        write_json(
            run.layout.manifest, run.manifest | {"settings": settings.model_dump(mode="json"), "finished": finished}
        )
    return SavedRun(run.path)


def _default_workers(run: SavedRun) -> int:
    to_do = run.settings.agents * (run.settings.days - len(run.dates))
    return int(loky.cpu_count()) if to_do >= PARALLEL_FROM_AGENT_DAYS and not run.settings.uses_model else 1


def _distribute(run: SavedRun, executor: Executor, ledger: Ledger, access: Access) -> None:
    lease, token = lease_file(run.layout), uuid.uuid4().hex
    with replacing(lease) as scratch:
        scratch.write_text(token)
    pending = {executor.submit(work, str(run.path), shard, token, access) for shard in range(run.shards)}
    try:
        while pending:
            done, pending = wait(pending, POLL_SECONDS * (1 + run.shards / 50), FIRST_EXCEPTION)
            ledger.report()
            for future in done:
                future.result()
    finally:
        lease.unlink()
        for future in pending:
            future.cancel()


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    """Fresh processes, which unlike multiprocessing's need no `if __name__ == "__main__"` in the user's script."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    pool = loky.ProcessPoolExecutor(workers, initializer=exit_with, initargs=(os.getpid(),), env=one_thread)
    kill = True
    try:
        yield pool
    except TrajLLMError:
        kill = False  # an orderly stop: the other shards end their day
        raise
    finally:
        pool.shutdown(kill_workers=kill)


@contextmanager
def _sole_charge(run: SavedRun) -> Iterator[None]:
    try:
        lock = FileLock(run.layout.shards / "run.lock").acquire(blocking=False)
    except Timeout:
        raise TrajLLMError(f"Another process is running {run.path}. Wait for it, or stop it first.") from None
    with lock:
        yield


@contextmanager
def _resumable(path: Path) -> Iterator[None]:
    """Say, of a failure that is the machine's, that nothing is lost."""
    advice = f"The days so far are kept. Finish the run with: trajllm resume {path}"
    try:
        yield
    except RunStopped as error:
        raise RunStopped(f"{error} {advice}") from error
    except BrokenExecutor as error:
        raise RunStopped(f"A worker process died, perhaps for lack of memory. {advice}") from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunStopped(f"The disk is full. {advice}") from error
