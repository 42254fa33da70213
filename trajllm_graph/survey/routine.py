"""Schedules as a flat list of entries, and what fills their time at home: sleep, work, meals and other pauses."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from trajllm_graph.clock import Day
from trajllm_graph.columns import Columns
from trajllm_graph.randomness import uniform
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.survey.habits import Draws
from trajllm_graph.survey.parameters import Around, Pause
from trajllm_graph.survey.pattern import GETTING_READY, LATEST_OUTING, DayPattern, Kind
from trajllm_graph.vocabulary import Activity, Category, Decider

SLIVER = 25  # less than this many minutes left over beside a new entry become part of it

_SETTLING_IN = 60  # minutes of work before and after a break
_BETWEEN_MEALS = 150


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


def _at_home(entries: Entries, minute: np.ndarray) -> np.ndarray:
    """The entries at home that hold each person's `minute`."""
    at = minute[entries.row]
    return np.flatnonzero((entries.activity == Activity.HOME) & (entries.begin <= at) & (at < entries.end))


def with_sleep(entries: Entries, pattern: DayPattern, draws: Draws, day: Day) -> tuple[Entries, np.ndarray]:
    """The entries with the morning's and the evening's sleep, and the minute at which each person gets up."""
    least, most = GETTING_READY
    ready = (least + (most - least) * uniform(draws.key, "getting ready")).astype(int)
    wake = np.where(
        pattern.kind == Kind.WORK_AT_HOME, np.minimum(pattern.wake, pattern.desk[:, 0] - ready), pattern.wake
    )
    first = _at_home(entries, pattern.shift_ends)
    host = entries[first]
    start = np.where(host.begin > 0, np.minimum(host.ready + 2 * SLIVER, host.end), 0)
    wake[host.row] = np.maximum(
        np.minimum(wake[host.row], np.minimum(host.end, LATEST_OUTING) - ready[host.row]), start
    )
    entries = entries.with_part(first, start, wake[host.row], Activity.SLEEP)
    last = _at_home(entries, np.full(len(pattern), day.length - 1))
    host = entries[last]
    bed = np.minimum(np.maximum(pattern.bed[host.row], host.ready + ready[host.row] // 2), day.length - 1)
    return entries.with_part(last, bed, host.end, Activity.SLEEP), wake


def with_work_at_home(entries: Entries, pattern: DayPattern) -> Entries:
    hosts = _at_home(entries, np.where(pattern.kind == Kind.WORK_AT_HOME, pattern.desk[:, 0], -1))
    begins, ends = pattern.desk[entries.row[hosts]].T
    return entries.with_part(hosts, begins, np.clip(ends, begins, entries.end[hosts]), Activity.WORK)


def with_pauses(entries: Entries, pauses: list[Pause], wake: np.ndarray, draws: Draws, day: Day) -> Entries:
    """Fit each pause into the entry that has room for it nearest to its time."""
    lateness = ndtri(draws.quantile("late meals"))
    for pause in pauses:
        if day.type not in pause.days:
            continue
        activity, draw = (
            Activity.parse(pause.activity),
            uniform(draws.key, "pause", pause.name) / (pause.chance + 1e-12),
        )
        wanted = pause.time.minute(lateness) if isinstance(pause.time, Around) else wake
        takes = pause.matches(draws.people, day.type) & (draw < 1)
        if activity == Activity.MEAL:
            meals = entries[np.flatnonzero(entries.activity == int(Activity.MEAL))]
            takes[meals.row[np.abs(meals.begin - wanted[meals.row]) < _BETWEEN_MEALS]] = False
        minutes = (pause.minutes * (0.7 + 0.6 * np.minimum(draw, 1))).astype(int)
        entries = entries.with_part(*_room(entries, pause, takes, wanted, minutes), activity)
    return entries


def _room(
    entries: Entries, pause: Pause, takes: np.ndarray, wanted: np.ndarray, minutes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The entries that hold the pause, one a person at most, with its start and stop in each."""
    during = (entries.activity == int(Activity.parse(pause.during))) & (entries.category <= int(Category.WORKPLACE))
    hosts = np.flatnonzero(during & takes[entries.row])
    row, margin = entries.row[hosts], _SETTLING_IN * (pause.during == "work")
    earliest, latest = entries.ready[hosts] + margin, entries.end[hosts] - margin - minutes[row]
    start = np.clip(wanted[row], earliest, latest)
    moved = np.abs(start - wanted[row])
    fits = np.flatnonzero((earliest <= latest) & (moved <= pause.slack))
    fits = fits[np.argsort((row[fits] * 4096 + moved[fits]) * 4096 + start[fits])]
    best = fits[np.diff(row[fits], prepend=-1) > 0]
    return hosts[best], start[best], start[best] + minutes[row[best]]
