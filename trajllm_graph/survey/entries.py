"""Schedules as a flat list of entries, which is cheap to split."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.vocabulary import Category, Decider

SLIVER = 25  # less than this many minutes left over beside a new entry become part of it


@dataclass
class Entries(Columns):
    """Entries in any order. Together, each person's cover the day."""

    row: np.ndarray
    begin: np.ndarray  # when the person sets off for it
    ready: np.ndarray  # when the person can be expected to have arrived and settled in
    end: np.ndarray
    activity: np.ndarray
    category: np.ndarray

    def with_part(self, hosts: np.ndarray, start: np.ndarray, stop: np.ndarray, activity: int) -> "Entries":
        """These entries, with a part of each of `hosts` given to another activity at the same place."""
        host = self[hosts]
        start = np.where((start - host.begin < SLIVER) & (host.ready == host.begin), host.begin, start)
        stop = np.where(host.end - stop < SLIVER, host.end, stop)
        part = Entries(host.row, start, start, stop, np.full(len(host), int(activity)), host.category)
        rest = Entries(host.row, stop, stop, host.end, host.activity, host.category)
        joined = Entries.concat([self, part, rest[stop < host.end]])
        joined.end[hosts] = start
        return joined

    def schedule(self, people: int, day_length: int) -> Schedule:
        kept = np.flatnonzero(self.end > self.begin)
        order = kept[np.argsort(self.row[kept] * 4096 + self.begin[kept])]
        row, activity, category = self.row[order], self.activity[order], self.category[order]
        goes_on = (np.diff(row) == 0) & (np.diff(activity) == 0) & (np.diff(category) == 0)
        order = order[np.append(~goes_on | (category[:-1] > Category.WORKPLACE), True)[: len(order)]]
        until, survey = np.minimum(self.end[order], day_length), np.full(len(order), int(Decider.SURVEY))
        count = np.bincount(self.row[order], minlength=people)
        return Schedule.of_entries(count, self.activity[order], self.category[order], until, survey)
