"""Days as a flat list of entries that can be cut up cheaply, and then laid out as an agenda."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.activity.agenda import MAX_ENTRIES, Agenda
from trajllm_graph.columns import Columns
from trajllm_graph.vocabulary import Category, Decider

SLIVER = 25  # less than this many minutes left over beside a new entry become part of it


@dataclass
class Timeline(Columns):
    """Entries in any order. Together, each person's cover the day."""

    row: np.ndarray
    begin: np.ndarray  # when the person sets off for it
    ready: np.ndarray  # when the person can be expected to have arrived and settled in
    end: np.ndarray
    activity: np.ndarray
    category: np.ndarray

    def with_part(self, entries: np.ndarray, start: np.ndarray, stop: np.ndarray, activity: int) -> "Timeline":
        """This timeline, with a part of some entries given to another activity at the same place."""
        host = self[entries]
        start = np.where((start - host.begin < SLIVER) & (host.ready == host.begin), host.begin, start)
        stop = np.where(host.end - stop < SLIVER, host.end, stop)
        part = Timeline(host.row, start, start, stop, np.full(len(host), int(activity)), host.category)
        rest = Timeline(host.row, stop, stop, host.end, host.activity, host.category)
        joined = Timeline.concat([self, part, rest[stop < host.end]])
        joined.end[entries] = start
        return joined

    def agenda(self, people: int, day_length: int) -> Agenda:
        kept = np.flatnonzero(self.end > self.begin)
        order = kept[np.argsort(self.row[kept] * 4096 + self.begin[kept])]
        row, activity, category = self.row[order], self.activity[order], self.category[order]
        goes_on = (np.diff(row) == 0) & (np.diff(activity) == 0) & (np.diff(category) == 0)
        order = order[np.append(~goes_on | (category[:-1] > Category.WORKPLACE), True)[: len(order)]]
        count = np.bincount(self.row[order], minlength=people)[:, None]
        position = np.minimum(np.arange(MAX_ENTRIES), count - 1)
        position[:, -1:] = count - 1
        cells = order[np.cumsum(count)[:, None] - count + position]
        until = np.minimum(self.end, day_length)[cells]
        return Agenda(self.activity[cells], self.category[cells], until, np.full(cells.shape, int(Decider.SURVEY)))
