"""Work that is done off the request threads, a few pieces at a time."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from werkzeug.exceptions import TooManyRequests

Result = TypeVar("Result")


class WorkerPool:
    """A queue of bounded length. Each kind of work has its own, so that slow work never holds up quick work."""

    def __init__(self, what: str, running: int, waiting: int) -> None:
        self._what = what
        self._threads = ThreadPoolExecutor(running, thread_name_prefix=what)
        self._room = threading.Semaphore(running + waiting)

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        if not self._room.acquire(blocking=False):
            raise TooManyRequests(f"Too many {self._what} are waiting. Try again shortly.", retry_after=5)
        future = self._threads.submit(work)
        future.add_done_callback(lambda _: self._room.release())
        return future

    def wait_for(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return self.submit(partial(work, *arguments)).result()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
