"""The runs that the server can show, by id: saved ones that it was given, and finished simulations."""

import datetime as dt
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from werkzeug.exceptions import Conflict, NotFound

from trajllm_graph.errors import InputError
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.scenario.events import stored_scenario
from trajllm_graph.vocabulary import Activity
from trajllm_graph.web.basemap import draw_basemap, view_bounds
from trajllm_graph.web.days import sample_ids
from trajllm_graph.web.jobs import DEMO, Jobs

OPEN_AT_ONCE = 8  # each holds its city and its agents in memory


class ShownRun(SavedRun):
    def __init__(self, path: Path, id: str, name: str | None, scenario: str | None, most_shown: int) -> None:
        super().__init__(path)
        self.id, self.name, self.scenario, self._most_shown = id, name or self.settings.city, scenario, most_shown

    @cached_property
    def sample(self) -> np.ndarray | None:
        """The agents that the map draws, or None for all."""
        return sample_ids(self.settings.agents, self._most_shown) if self.settings.agents > self._most_shown else None

    @cached_property
    def basemap(self) -> dict[str, Any]:
        return draw_basemap(self.city)

    @cached_property
    def report(self) -> str:
        from trajllm_graph.analysis.evaluation import evaluate

        return evaluate(self).html()

    def date(self, text: str) -> dt.date:
        for date in self.dates:
            if date.isoformat() == text:
                return date
        raise NotFound(f"This run has no day {text!r}. It goes from {self.dates[0]} to {self.dates[-1]}.")

    def agent(self, agent_id: int) -> int:
        try:
            self.shard_of(agent_id)
        except InputError as error:
            raise NotFound(str(error)) from None
        return agent_id

    def headline(self) -> dict[str, Any]:
        size = {"agents": self.settings.agents, "days": len(self.dates)}
        return {"id": self.id, "name": self.name, "city": self.settings.city, "scenario": self.scenario, **size}

    def describe(self) -> dict[str, Any]:
        return self.headline() | {
            "synthetic": True,
            "finished": self.finished,
            "shown": min(self.settings.agents, self._most_shown),
            "settings": self.settings.model_dump(include={"seed", "planner", "destinations"}),
            "timezone": self.city.timezone,
            "bounds": view_bounds(self.city),
            "notes": self.city.notes,
            "credits": self.city.credits,
            "activities": Activity.labels(),
            "calendar": list(self._calendar()),
        }

    def _calendar(self) -> Iterator[dict[str, Any]]:
        events = stored_scenario(self.manifest["scenario"]).events
        for day in map(self.city.day, self.dates):
            told = dict.fromkeys(event.description for event in events if event.on(day.date) and event.description)
            yield {
                "date": day.date,
                "start": day.start,
                "length": day.length,
                "holiday": day.holiday,
                "events": [*told],
            }


class RunRegistry:
    def __init__(self, folders: Sequence[Path], jobs: Jobs, most_shown: int) -> None:
        self._folders, self._jobs, self._most_shown = [folder.resolve() for folder in folders], jobs, most_shown
        self._open = lru_cache(OPEN_AT_ONCE)(self._load)
        for folder in folders:
            if not any(folder.glob("*/run.json")) and not SavedRun(folder).dates:
                raise InputError(f"{folder} has no finished day to show. Finish it with: trajllm resume {folder}")

    def shared(self) -> Iterator[dict[str, Any]]:
        """What every visitor may open. It never holds anyone's own simulations."""
        with suppress(NotFound, Conflict):
            yield self.get(DEMO).headline()
        for id, path in self._saved().items():
            with suppress(InputError):
                if (run := ShownRun(path, id, path.name, None, self._most_shown)).dates:
                    yield run.headline()

    def get(self, id: str) -> ShownRun:
        if path := self._saved().get(id):
            run = self._open(path, id, path.name, None, (path / "run.json").stat().st_mtime_ns)
        elif (job := self._jobs.get(id)).state == "done":
            run = self._open(job.folder, id, None, job.scenario, 0)
        else:
            raise Conflict(f"That simulation has no result: it is {job.state}.")
        if not run.dates:
            raise Conflict("That run has no finished day yet.")
        return run

    def _load(self, path: Path, id: str, name: str | None, scenario: str | None, _version: int) -> ShownRun:
        return ShownRun(path, id, name, scenario, self._most_shown)

    def _saved(self) -> dict[str, Path]:
        """Looked for anew each time, so that a run made meanwhile appears. Ids are the same after a restart."""
        manifests = (
            manifest
            for folder in self._folders
            for manifest in (*folder.glob("run.json"), *sorted(folder.glob("[!.]*/run.json")))
        )
        return {hashlib.sha256(bytes(manifest)).hexdigest()[:16]: manifest.parent for manifest in manifests}
