"""Makes paid calls, for chat or embeddings: within the budget and the rate limits, with retries, and on the record."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import tenacity
from filelock import BaseFileLock, FileLock, Timeout

from trajllm_graph.errors import RunStopped
from trajllm_graph.files import replacing, when_free
from trajllm_graph.llm.budget import Budget, Price, Tokens
from trajllm_graph.llm.faults import Fault, Transient, Unsupported
from trajllm_graph.llm.record import Entry, Record

SERVER_ATTEMPTS = 4  # for a request that gets no reply; twice as many at a rate limit
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_PAUSE = 600
_POLL_SECONDS = 0.05

Result = TypeVar("Result")


@dataclass(frozen=True)
class Call(Generic[Result]):
    most: Tokens  # that it can use
    send: Callable[[], tuple[Result, Tokens, bool]]  # its result, its tokens, and whether the server counted them


class Throttle:
    """Rate limits that hold across every process that shares a folder: calls in flight, and the server's pauses.

    A call in flight holds one of the folder's lock files, which the system frees if its process is killed.
    """

    def __init__(self, folder: Path, concurrency: int) -> None:
        self._pause_file = folder / "paused-until"
        self._paused_until = 0.0
        self._closed = threading.Event()
        self._slots: queue.SimpleQueue[BaseFileLock] = queue.SimpleQueue()
        for number in range(concurrency):
            self._slots.put(FileLock(folder / f"{number}.lock", thread_local=False))

    @contextmanager
    def slot(self) -> Iterator[None]:
        lock = self._take_slot()
        try:
            while (seconds := self._pause_left()) > 0:
                self.sleep(seconds)
            self.sleep(0)
            yield
        finally:
            lock.release()
            self._slots.put(lock)

    def pause(self, seconds: float) -> None:
        """Hold back every call, as a server's Retry-After asks."""
        if seconds > LONGEST_PAUSE:
            raise RunStopped(f"The model's server asks for a pause of {seconds / 60:.0f} minutes.")
        if seconds > self._pause_left():
            self._paused_until = time.time() + seconds
            with replacing(self._pause_file) as scratch:
                scratch.write_text(repr(self._paused_until))

    def sleep(self, seconds: float) -> None:
        """Raises `RunStopped` as soon as the throttle is closed."""
        if self._closed.wait(seconds):
            raise RunStopped("The run was stopped.")

    def close(self) -> None:
        """Wake every waiting call, and let no new one start."""
        self._closed.set()

    def _take_slot(self) -> BaseFileLock:
        while True:
            lock = self._slots.get()
            try:
                lock.acquire(blocking=False)
                return lock
            except Timeout:
                self._slots.put(lock)
            except OSError:
                self._slots.put(lock)
                raise
            self.sleep(_POLL_SECONDS)

    def _pause_left(self) -> float:
        try:
            shared = float(when_free(self._pause_file.read_text))
        except (FileNotFoundError, ValueError):
            shared = 0.0
        now = time.time()
        return max(self._paused_until, shared if shared <= now + LONGEST_PAUSE else 0.0) - now


class Caller:
    """Calls go one at a time until one is billed, so that the rest benefit from what it shows of the server."""

    def __init__(self, budget: Budget, price: Price | None, throttle: Throttle, record: Record) -> None:
        self.budget, self.throttle, self.record, self._price = budget, throttle, record, price
        self.last_answered = 0.0  # when the latest request to get a reply was sent
        self._first_call, self._billed = threading.Lock(), False

    def call(self, kind: str, partition: str, prepare: Callable[[], Call[Result]]) -> Result:
        """`call_once`, repeated with growing pauses while the fault is `Transient`."""
        backoff = tenacity.wait_exponential(FIRST_BACKOFF_SECONDS) + tenacity.wait_random(0, FIRST_BACKOFF_SECONDS)

        def fault(state: Any) -> Any:
            return state.outcome.exception()

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=lambda state: state.attempt_number >= SERVER_ATTEMPTS * (2 if fault(state).status == 429 else 1),
            wait=lambda state: 0 if fault(state).retry_after else backoff(state),  # the throttle keeps that pause
            sleep=self.throttle.sleep,
            reraise=True,
        )
        return retrying(self.call_once, kind, partition, prepare)

    def call_once(self, kind: str, partition: str, prepare: Callable[[], Call[Result]]) -> Result:
        """Wait for a turn, then `prepare` a call and send it. Raises a `Fault` or `RunStopped`."""
        while True:
            try:
                with self._alone_at_first(), self.throttle.slot():
                    return self._send(kind, partition, prepare())
            except Unsupported:
                continue  # `prepare` leaves that part out from now on

    @contextmanager
    def _alone_at_first(self) -> Iterator[None]:
        with self._first_call:
            if not self._billed:
                yield
                return
        yield

    def _send(self, kind: str, partition: str, call: Call[Result]) -> Result:
        reserved, used, confirmed = self.budget.reserve(call.most), Tokens(), True
        entry = Entry(kind=kind)
        try:
            self.throttle.sleep(0)
            sent = time.monotonic()
            result, used, confirmed = call.send()
            entry.calls, self.last_answered = 1, max(self.last_answered, sent)
            return result
        except Fault as fault:
            entry.calls, confirmed = 1, not fault.billable
            entry.unsupported = str(fault) if isinstance(fault, Unsupported) else None
            if isinstance(fault, Transient) and fault.retry_after:
                self.throttle.pause(fault.retry_after)
            raise
        finally:
            charged = self.budget.settle(reserved, call.most, used, confirmed)
            self._billed = self._billed or any(used) or not confirmed
            entry.prompt_tokens, entry.reply_tokens = used.prompt, used.reply
            entry.dollars = self._price(used) if self._price else None
            entry.unconfirmed_dollars = 0 if entry.dollars is None else charged - entry.dollars
            if entry.calls:
                self.record.add(partition, entry)
