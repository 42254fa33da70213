"""Advances a run's shards: in this process, in a pool of processes, or on a Dask cluster."""

import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import loky
from filelock import FileLock

from trajllm_graph.errors import InputError, TrajLLMError, require
from trajllm_graph.llm.access import Access
from trajllm_graph.memory.embeddings import Embedder, metered
from trajllm_graph.memory.journal import Journal
from trajllm_graph.plugins import Plugins
from trajllm_graph.process import collect_less_garbage
from trajllm_graph.runs.layout import Layout, Progress
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.simulation.ledger import Ledger
from trajllm_graph.simulation.model_use import model_of
from trajllm_graph.simulation.shard import Shard

POLL_SECONDS = 0.1


def lease_file(layout: Layout) -> Path:
    """Holds a token of the process in charge. Workers stop between days once it is not theirs."""
    return layout.shards / "lease"


@contextmanager
def open_shard(run: SavedRun, index: int, days: int, access: Access, plugins: Plugins) -> Iterator[Shard]:
    """A run's shard after `days` days, with its journal and its model."""
    layout, has_journal = run.layout, sum(run.manifest["shards"][:index]) < run.settings.journaled_agents
    embedder = Embedder(plugins.embeddings or metered(run.settings, access, layout.llm))
    journal = Journal(layout.journal(index) if has_journal else None, embedder, plugins.importance)
    if journal.folder:
        journal.load(journal.folder, days)
    with model_of(run, access) as llm:
        shard = Shard.restored(run, index, days, plugins=plugins, llm=llm, journal=journal)
        shard.counts.update(layout.progress(index).counts)
        yield shard


def save_day(run: SavedRun, index: int, shard: Shard) -> None:
    """Write the day that a shard has just committed. Until then, a resume simulates it again."""
    if shard.llm and shard.days_done == run.settings.days:
        shard.llm.check_fallbacks()
    run.layout.commit(index, Progress(shard.days_done, dict(shard.counts)), shard.tables)


def advance_shard(run: SavedRun, index: int, go_on: Callable[[], bool], access: Access, plugins: Plugins) -> None:
    """Simulate and save the shard's remaining days, for as long as `go_on` says."""
    with FileLock(run.layout.shards / f"shard-{index:05d}.lock"):  # waits for a worker of an earlier attempt
        if not go_on() or (done := run.layout.progress(index).days) >= run.settings.days:
            return
        with open_shard(run, index, done, access, plugins) as shard:
            while shard.days_done < run.settings.days:
                shard.simulate_day()
                save_day(run, index, shard)
                if not go_on():
                    break


def work(path: str, index: int, token: str, access: Access, plugins: Plugins) -> None:
    """The task that pools and clusters run."""
    run = _open(path, token)
    advance_shard(run, index, lambda: lease_file(run.layout).read_text() == token, access, plugins)


def exit_with(parent: int) -> None:
    """Start a pool's worker so that it does not outlive its parent."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    collect_less_garbage()
    threading.Thread(target=watch, daemon=True).start()


@lru_cache(maxsize=1)
def _open(path: str, token: str) -> SavedRun:
    """A worker loads the city once for all the shards that it is given."""
    return SavedRun(path)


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


def distribute(run: SavedRun, executor: Executor, ledger: Ledger, access: Access, plugins: Plugins) -> None:
    lease, token = lease_file(run.layout), uuid.uuid4().hex
    lease.write_text(token)  # in place, since workers of an earlier attempt may be reading it
    with _deaf_children() if isinstance(executor, loky.ProcessPoolExecutor) else nullcontext():
        pending = {executor.submit(work, str(run.path), shard, token, access, plugins) for shard in range(run.shards)}
    try:
        while pending:
            done, pending = wait(pending, POLL_SECONDS * (1 + run.shards / 50), FIRST_EXCEPTION)
            ledger.report()
            for future in done:
                future.result()
    finally:
        lease.write_text("")
        for future in pending:
            future.cancel()


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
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
def _deaf_children() -> Iterator[None]:
    """Processes started here inherit a blocked Ctrl-C, which would else end their imports in a traceback."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
