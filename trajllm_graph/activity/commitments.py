"""Where agents have to be, and when: settled before the day runs, so that within it they are independent."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.columns import Columns
from trajllm_graph.vocabulary import AT_HOME, NONE, Decider

LAST_MINUTES_AT_HOME = 5


@dataclass
class Commitments(Columns):
    row: np.ndarray
    place: np.ndarray
    activity: np.ndarray  # NONE: at home, doing as the agent likes
    start: np.ndarray
    end: np.ndarray
    mode: np.ndarray  # if set, a shared trip that leaves when the previous commitment ends
    joint: np.ndarray
    decided_by: np.ndarray

    def purpose(self, activity_left: np.ndarray) -> np.ndarray:
        """The activity that decides the mode of the trip to each commitment."""
        return np.where(self.place == AT_HOME, activity_left, self.activity)


class Calendar:
    """Collects a shard's commitments for one day. Everyone starts with one: to be home when the day ends."""

    def __init__(self, terrain: Terrain, start_place: np.ndarray) -> None:
        self.terrain, self.start_place = terrain, start_place
        self._parts: list[Commitments] = []
        length = terrain.day.length
        self.add(np.arange(len(start_place)), length - LAST_MINUTES_AT_HOME, length, decided_by=Decider.SURVEY)

    def add(self, rows: np.ndarray, start: Any, end: Any, **details: Any) -> None:
        """Commit `rows`, by default to being at home. Each value is one for all, or an array."""
        defaults = {"place": AT_HOME, "activity": NONE, "mode": NONE, "joint": NONE, "decided_by": Decider.HOUSEHOLD}
        values = defaults | details | {"row": rows, "start": start, "end": end}
        self._parts.append(
            Commitments(*(np.full(len(rows), values[field.name], np.int64) for field in fields(Commitments)))
        )

    def fits(
        self, rows: np.ndarray, place: np.ndarray, activity: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> np.ndarray:
        """Whether each agent (none twice) can be at `place` for that time, and still keep all its commitments."""
        terrain = self.terrain
        held, i = self._held_by(rows)
        before = held.end + terrain.lead(held.row, held.place, place[i], activity[i], start[i]) <= start[i]
        onward = terrain.lead(held.row, place[i], held.place, held.purpose(activity[i]), held.start)
        after = end[i] + onward <= held.start
        clashes = np.bincount(i, ~(before | after), len(rows)) > 0
        reachable = terrain.lead(rows, self.start_place[rows], place, activity, start) < start
        return np.asarray(~clashes & reachable & (terrain.closes(rows, place, start) >= end))

    def is_clear(self, rows: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each agent (none twice) has no commitment between those times."""
        held, i = self._held_by(rows)
        return np.asarray(np.bincount(i, (held.start < end[i]) & (held.end > start[i]), len(rows)) == 0)

    def settled(self) -> Commitments:
        """All commitments, sorted by agent and time."""
        held = Commitments.concat(self._parts)
        return held[np.lexsort((held.start, held.row))]

    def _held_by(self, rows: np.ndarray) -> tuple[Commitments, np.ndarray]:
        """These agents' commitments, each with its agent's index in `rows`."""
        index = np.full(len(self.start_place), -1)
        index[rows] = np.arange(len(rows))
        held = Commitments.concat(self._parts)
        held = held[np.flatnonzero(index[held.row] >= 0)]
        return held, index[held.row]
