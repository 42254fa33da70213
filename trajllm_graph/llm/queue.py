"""Runs agents' slow work, such as a call to a model, so that those who wait hold up nobody else."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from trajllm_graph.llm.client import Llm

GATHER_SECONDS = 0.02  # a step of the graph costs the same for one answer as for ten

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")
Job = Callable[[], Result]

# Runs a job of `RequestQueue.map`, given its key. Tracing replaces it, to put each agent's job in that agent's trace.
RUN_JOB: ContextVar[Callable[[Any, Job[Any]], Any]] = ContextVar("run_job", default=lambda _, job: job())


class RequestQueue:
    """The jobs in flight for one shard's day. It holds no result once that is collected, and threads may share it.

    Without a model, or for one agent alone, a job runs at once in the caller's thread.
    """

    def __init__(self, llm: "Llm | None", agents: int) -> None:
        self._llm = llm
        self._started: dict[int, Future[Any]] = {}
        self._early: dict[Hashable, Future[Any]] = {}
        self._busy = np.zeros(agents, bool)
        self._finishing = threading.Condition()

    def map(self, jobs: Mapping[Key, Job[Result]]) -> dict[Key, Result]:
        """The results of all the jobs, of which some may have been started early."""
        if self._llm is None or (len(jobs) == 1 and self._early.keys().isdisjoint(jobs)):
            return {key: RUN_JOB.get()(key, job) for key, job in jobs.items()}
        self.start_early({key: job for key, job in jobs.items() if key not in self._early})
        futures = {key: self._early.pop(key) for key in jobs}
        return {key: future.result() for key, future in futures.items()}

    def start_early(self, jobs: Mapping[Key, Job[Any]]) -> None:
        """Start jobs whose results a later `map` will ask for, so that the model's server is not idle meanwhile."""
        if llm := self._llm:
            self._early.update({key: llm.submit(RUN_JOB.get(), key, job) for key, job in jobs.items()})

    def poll(
        self, rows: np.ndarray, jobs_for: Callable[[np.ndarray], Mapping[int, Job[Result]]], cohort: np.ndarray
    ) -> tuple[dict[int, Result], np.ndarray]:
        """The results that are in, by row, and whether each of `rows` is still waiting.

        `jobs_for` is given the indices of the rows that have no job in flight, and returns the jobs of those that
        need one, by row. The call blocks only while every agent of `cohort` is waiting.
        """
        jobs = jobs_for(np.flatnonzero([row not in self._started for row in rows.tolist()]))
        if self._llm is None or len(cohort) == 1 == len(jobs):
            return {row: job() for row, job in jobs.items()}, np.zeros(len(rows), bool)
        for row, job in jobs.items():
            self._busy[row], self._started[row] = True, self._llm.submit(job)
            self._started[row].add_done_callback(partial(self._finish, row))
        if self._busy[cohort].all():
            with self._finishing:
                self._finishing.wait_for(lambda: not self._busy[cohort].all())
            time.sleep(GATHER_SECONDS * self._busy[cohort].any())
        waiting = self._busy[rows]
        return {
            row: self._started.pop(row).result() for row in rows[~waiting].tolist() if row in self._started
        }, waiting

    def _finish(self, row: int, _: Future[Any]) -> None:
        with self._finishing:
            self._busy[row] = False
            self._finishing.notify_all()
