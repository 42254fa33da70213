"""Visitors' simulations: each has an unguessable id and a temporary folder, and can be cancelled."""

import logging
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from werkzeug.exceptions import Forbidden, NotFound

from trajllm_graph.errors import TrajLLMError
from trajllm_graph.web.options import Limits
from trajllm_graph.web.worker_pool import WorkerPool

Progress = Callable[[int, int], None]
Work = Callable[[Path, Progress], None]  # writes a run to the folder

DEMO = "demo"  # the one job that all visitors share


@dataclass
class Job:
    id: str
    folder: Path
    scenario: str | None = None
    state: str = "queued"  # then running, and done, failed or cancelled
    progress: float = 0.0
    error: str | None = None
    cancelled: bool = False
    used: float = field(default_factory=time.monotonic)
    future: Future[None] = field(default_factory=Future)

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    def describe(self) -> dict[str, Any]:
        return {"id": self.id, "state": self.state, "progress": self.progress, "error": self.error}

    def perform(self, work: Work) -> None:
        self.state = "running"
        try:
            work(self.folder, self._advance)
            self._advance(1, 1)
            outcome = "done"
        except CancelledError:
            outcome = "cancelled"
        except TrajLLMError as error:
            outcome, self.error = "failed", str(error)
        except Exception:
            logging.getLogger(__name__).exception("A simulation failed")
            outcome, self.error = "failed", "The simulation failed. The server's log says why."
        if outcome != "done":
            self.erase()
        self.used, self.state = time.monotonic(), outcome

    def cancel(self) -> None:
        """Stop at once if waiting, and after the current day if running."""
        self.cancelled = True
        if self.future.cancel() or self.state == "done":
            self.erase()
            self.state = "cancelled"

    def erase(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _advance(self, done: int, total: int) -> None:
        if self.cancelled:
            raise CancelledError
        self.progress = done / total


class Jobs:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._root = tempfile.TemporaryDirectory(prefix="trajllm-serve-", ignore_cleanup_errors=True)
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._free = WorkerPool("simulations", limits.running, limits.waiting)
        self._paid = WorkerPool("simulations with a model", 1, limits.waiting)  # one at a time, as they share a budget

    @property
    def root(self) -> Path:
        return Path(self._root.name)

    def submit(self, work: Work, paid: bool = False, scenario: str | None = None, id: str | None = None) -> Job:
        id = id or secrets.token_urlsafe(18)
        job = Job(id, self.root / id, scenario)
        with self._lock:
            job.future = (self._paid if paid else self._free).submit(lambda: job.perform(work))
            self._jobs[id] = job
            self._forget_old()
        return job

    def get(self, id: str) -> Job:
        with self._lock:
            self._forget_old()
            if id not in self._jobs:
                raise NotFound("There is no such simulation. One that nobody looks at is deleted after a while.")
            self._jobs[id].used = time.monotonic()
            return self._jobs[id]

    def cancel(self, id: str) -> Job:
        job = self.get(id)
        if id == DEMO:
            raise Forbidden("The opening simulation is shared by all visitors, and cannot be cancelled.")
        job.cancel()
        return job

    def close(self) -> None:
        for job in list(self._jobs.values()):
            job.cancel()
        self._free.close()
        self._paid.close()
        self._root.cleanup()

    def _forget_old(self) -> None:
        ended = (job for job in self._jobs.values() if not job.active and job.id != DEMO)
        for rank, job in enumerate(sorted(ended, key=lambda job: -job.used)):
            if rank >= self._limits.kept or time.monotonic() - job.used > self._limits.kept_seconds:
                self._jobs.pop(job.id).erase()
