"""One day's stays as arrays: what the graph produces, and what tables, habits and journals are made from."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns


@dataclass
class Stays(Columns):
    """Each stay with the trip that led to it. A finished day is sorted by `row`, then `start`."""

    row: np.ndarray  # the agent's row in its shard's `People`
    activity: np.ndarray
    category: np.ndarray
    place: np.ndarray  # a row of the city's places, or AT_HOME
    origin: np.ndarray  # the place before; equal to `place` where there was no trip
    mode: np.ndarray  # NONE where there was no trip
    depart: np.ndarray  # equal to `start` where there was no trip
    start: np.ndarray
    end: np.ndarray
    decided_by: np.ndarray
    joint: np.ndarray  # the id shared by all who planned this stay together, or NONE

    def finished(self) -> "Stays":
        """Sorted, with each stay that only continues the one before it merged into that."""
        day = self[np.argsort(self.row << 11 | self.start, kind="stable")]
        differs = np.ones(len(day), bool)
        differs[1:] = np.any(
            [column[1:] != column[:-1] for column in (day.row, day.place, day.activity, day.decided_by, day.joint)],
            axis=0,
        )
        merged = day[np.flatnonzero(differs)]
        merged.end = day.end[np.roll(differs, -1)]
        return merged
