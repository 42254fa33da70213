"""Rate limits that hold across every process that shares a folder: calls in flight, and the server's pauses."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from trajllm_graph.errors import RunStopped
from trajllm_graph.files import replacing

LONGEST_PAUSE = 600
_POLL_SECONDS = 0.05


class Throttle:
    """A call in flight holds one of the folder's lock files, which the system frees if its process is killed."""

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
            shared = float(self._pause_file.read_text())
        except (FileNotFoundError, ValueError):
            shared = 0.0
        now = time.time()
        return max(self._paused_until, shared if shared <= now + LONGEST_PAUSE else 0.0) - now
