"""Advances one shard of a run, in this process or in any other that sees the run's folder."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from trajllm_graph.llm.access import Access
from trajllm_graph.memory.embeddings import metered
from trajllm_graph.process import collect_less_garbage
from trajllm_graph.runs.layout import Layout, Progress
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.simulation.model_use import model_of


def lease_file(layout: Layout) -> Path:
    """Holds a token of the process in charge. Workers stop between days once it is not theirs."""
    return layout.shards / "lease"


def advance_shard(run: SavedRun, index: int, go_on: Callable[[], bool], access: Access) -> None:
    """Simulate and commit the shard's remaining days, for as long as `go_on` says."""
    from trajllm_graph.memory.journal import Journal
    from trajllm_graph.simulation.shard import Shard

    layout, settings = run.layout, run.settings
    with FileLock(layout.shards / f"shard-{index:05d}.lock"):  # waits for a worker left over from an earlier attempt
        done = layout.progress(index)
        has_journal = sum(run.manifest["shards"][:index]) < settings.journaled_agents
        if not go_on() or (done.days >= settings.days and not has_journal):
            return
        folder = layout.memory if has_journal else None
        with (
            closing(Journal(folder, index, metered(settings, access, layout.llm), done.days)) as journal,
            model_of(run, access) as llm,
        ):
            shard = Shard.restored(run, index, done.days, journal)
            shard.counts.update(done.counts)
            if llm:
                shard.use_model(llm)
            while shard.days_done < settings.days:
                tables = shard.simulate_day()
                if llm and shard.days_done == settings.days:
                    llm.check_fallbacks()
                journal.commit(shard.days_done - 1)
                layout.commit(index, Progress(shard.days_done, dict(shard.counts)), tables)
                if not go_on():
                    break


def work(path: str, index: int, token: str, access: Access) -> None:
    """The task that pools and clusters run."""
    run = _open(path, token)
    advance_shard(run, index, lambda: lease_file(run.layout).read_text() == token, access)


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
