"""One day's stays as arrays: what the graph produces, and what tables, habits and journals are made from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from trajllm_graph.clock import row_and_minute
from trajllm_graph.columns import Columns
from trajllm_graph.vocabulary import NOWHERE, Decider

# A model's own words: the agent's row, the minute, and the place that it picked then, or NOWHERE for a plan.
Reason = tuple[int, int, int, str]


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
        day = self[np.argsort(row_and_minute(self.row, self.start), kind="stable")]
        differs = np.ones(len(day), bool)
        differs[1:] = np.any(
            [column[1:] != column[:-1] for column in (day.row, day.place, day.activity, day.decided_by, day.joint)],
            axis=0,
        )
        merged = day[np.flatnonzero(differs)]
        merged.end = day.end[np.roll(differs, -1)]
        return merged

    def explained(self, reasons: Iterable[Reason]) -> list[str | None]:
        """For each stay, the reason for the model's plan that it follows, and for the model's pick of its place."""
        plans, picks = defaultdict(list), {}
        for row, minute, place, words in reasons:
            if place == NOWHERE:
                plans[row].append((minute, words))
            else:
                picks[row, minute, place] = words

        def explain(row: int, depart: int, place: int, decided_by: int) -> str | None:
            planned = [words for minute, words in plans[row] if minute <= depart and decided_by == Decider.LLM]
            return " ".join(filter(None, [*planned[-1:], picks.get((row, depart, place))])) or None

        return list(map(explain, *(each.tolist() for each in (self.row, self.depart, self.place, self.decided_by))))


NO_STAYS = Stays(*np.zeros((len(fields(Stays)), 0), int))
