"""Each agent's visits to places, by lossy counting (Manku and Motwani's algorithm)."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns, ranges
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import NONE, SCHOOLS, Category

BUCKET = 200  # visits between prunings; a count falls short by at most the agent's visits / BUCKET


@dataclass
class Counts(Columns):
    """One entry for each place that an agent remembers."""

    pair: np.ndarray  # the agent's row in the high 32 bits, the place in the low ones
    category: np.ndarray
    count: np.ndarray
    missed: np.ndarray  # the most visits that can have been forgotten before this entry was made
    day: np.ndarray  # of the last visit

    @property
    def place(self) -> np.ndarray:
        return self.pair & 0xFFFFFFFF


class Visits:
    """What agents remember of where they have been. Rarely visited places are forgotten, so memory stays small."""

    def __init__(self, agents: int, categories: int = len(Category), bucket: int = BUCKET) -> None:
        self.bucket = bucket
        self.total = np.zeros(agents, np.int64)  # each agent's visits, forgotten ones included
        self.last_day = np.zeros((agents, categories), np.int32)  # 0 if never
        self._counts = Counts(np.zeros(0, np.int64), *np.zeros((4, 0), np.int32))
        self._first = np.zeros(agents + 1, np.int64)  # where each agent's entries begin

    def learn(self, stays: Stays, day_number: int) -> None:
        """Count a day's arrivals at places of choice, which leaves out home, work and school."""
        duty = (stays.category == int(Category.WORKPLACE)) | np.isin(stays.category, SCHOOLS)
        chosen = np.flatnonzero((stays.mode != NONE) & (stays.place >= 0) & ~duty)
        self.add(stays.row[chosen], stays.place[chosen], stays.category[chosen], day_number)

    def add(self, rows: np.ndarray, places: np.ndarray, categories: np.ndarray, day_number: int | np.ndarray) -> None:
        """Count a day's visits, any number for each row."""
        days = np.broadcast_to(day_number, len(rows))
        self.last_day[rows, categories] = days
        pairs, one, times = np.unique(_pair(rows, places), return_index=True, return_counts=True)
        buckets = self.total // self.bucket
        self._merge(Counts(pairs, np.asarray(categories)[one], times, buckets[pairs >> 32], days[one]))
        self.total += np.bincount(rows, minlength=len(self.total))
        self._prune(np.flatnonzero(self.total // self.bucket > buckets))

    def count(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The remembered visits of each row to each place."""
        at, found = self._find(_pair(rows, places))
        counts = np.zeros(at.shape, np.int32)
        counts[found] = self._counts.count[at[found]]
        return counts

    def known(self, rows: np.ndarray, categories: np.ndarray) -> tuple[np.ndarray, Counts]:
        """The places that each row remembers in its category: an ascending index into `rows`, and the entries."""
        asker, entries = ranges(self._first[rows], self._first[rows + 1])
        same = np.flatnonzero(self._counts.category[entries] == categories[asker])
        return asker[same], self._counts[entries[same]]

    def _find(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        held = self._counts.pair
        at = np.asarray(np.searchsorted(held, pairs))
        return at, held.take(at, mode="clip") == pairs if len(held) else np.zeros(at.shape, bool)

    def _merge(self, seen: Counts) -> None:
        at, found = self._find(seen.pair)
        self._counts.count[at[found]] += seen.count[found]
        self._counts.day[at[found]] = seen.day[found]
        at, new = at[~found], seen[~found]
        held = vars(self._counts)
        self._counts = Counts(**{name: np.insert(held[name], at, column) for name, column in vars(new).items()})
        self._first[1:] += np.bincount(new.pair >> 32, minlength=len(self.total)).cumsum()

    def _prune(self, rows: np.ndarray) -> None:
        asker, entries = ranges(self._first[rows], self._first[rows + 1])
        rare = self._counts.count[entries] + self._counts.missed[entries] <= self.total[rows[asker]] // self.bucket
        if rare.any():
            self._counts = Counts(**{name: np.delete(held, entries[rare]) for name, held in vars(self._counts).items()})
            self._first[1:] -= np.bincount(rows[asker[rare]], minlength=len(self.total)).cumsum()


def _pair(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.asarray(np.asarray(rows, np.int64) << 32 | places)
