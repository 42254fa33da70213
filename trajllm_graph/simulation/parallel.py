"""Hands a run's shards to a pool of processes, or to a Dask cluster."""

import os
import signal
import uuid
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from contextlib import contextmanager, nullcontext
from multiprocessing import resource_tracker
from typing import Any

import loky

from trajllm_graph.errors import InputError, TrajLLMError, require
from trajllm_graph.llm.access import Access
from trajllm_graph.plugins import Plugins
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.simulation.ledger import Ledger
from trajllm_graph.simulation.worker import exit_with, lease_file, work

POLL_SECONDS = 0.1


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
