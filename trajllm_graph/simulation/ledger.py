"""The one writer of a running run's days and of its run.json."""

from collections import Counter
from collections.abc import Callable

from trajllm_graph.files import write_json
from trajllm_graph.runs.saved import SavedRun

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
        """Publish what is ready, and call `on_progress`, which raises to stop the run. Returns True, for "go on"."""
        self.update()
        if self.on_progress:
            done = sum(
                size * progress.days for size, progress in zip(self.run.manifest["shards"], self._progress, strict=True)
            )
            self.on_progress(done, self.run.settings.agents * self.run.settings.days)
        return True
