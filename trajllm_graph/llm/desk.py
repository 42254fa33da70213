"""Lets a cohort go on while some of its agents wait for a model."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import numpy as np

from trajllm_graph.llm.client import Llm

BACKLOG = 1.5  # work to keep in the pool, as a multiple of the calls in flight
GATHER_SECONDS = 0.02  # a step costs the same for one answer as for ten


class Desk:
    """One cohort's work in the background, at most one piece for each row.

    `turn` is the lock that the cohort holds while it works. It is let go during a wait, for the shard's other cohorts.
    """

    def __init__(self, llm: Llm, rows: int, turn: threading.Lock, concurrency: int) -> None:
        self.busy = np.zeros(rows, bool)
        self._llm, self._turn = llm, turn
        self._enough, self._submitted = BACKLOG * concurrency, 0
        self._filler: deque[tuple[int, Callable[[], Any], Callable[[Any], None]]] = deque()
        self._done: queue.SimpleQueue[tuple[int, Future[Any], Callable[[Any], None]]] = queue.SimpleQueue()

    def start(self, row: int, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        """`then` is given the result, in the cohort's own thread, when it is collected."""
        self.busy[row] = True
        self._submitted += 1
        self._llm.submit(work).add_done_callback(lambda future: self._done.put((row, future, then)))

    def fill_in(self, row: int, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        """As `start`, but only once the pool runs low, so that it delays no agent in the middle of its day."""
        self.busy[row] = True
        self._filler.append((row, work, then))

    def collect(self, wait: bool = False) -> None:
        """Take the results that are in; with `wait`, at least one."""
        while self._filler and self._submitted < self._enough:
            self.start(*self._filler.popleft())
        arrived = []
        if wait and self._done.empty():
            with self._out_of_turn():
                arrived.append(self._done.get())
                if self.busy.sum() > 1:
                    time.sleep(GATHER_SECONDS)
        while not self._done.empty():
            arrived.append(self._done.get())
        for row, future, then in arrived:
            self.busy[row] = False
            self._submitted -= 1
            then(future.result())

    def finish(self) -> None:
        while self.busy.any():
            self.collect(wait=True)

    @contextmanager
    def _out_of_turn(self) -> Iterator[None]:
        self._turn.release()
        try:
            yield
        finally:
            self._turn.acquire()
