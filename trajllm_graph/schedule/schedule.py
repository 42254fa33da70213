"""A plan for the day, before any place is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trajllm_graph.clock import MINUTES_PER_DAY, Day
from trajllm_graph.columns import Columns
from trajllm_graph.vocabulary import PLACES_FOR, Activity, Category, Decider

MAX_ENTRIES = 40
_CAN_BE_AT_HOME = np.array([Category.HOME in PLACES_FOR[activity] for activity in Activity])


class Entry(NamedTuple):
    """One part of one agent's plan, as a planner writes it."""

    activity: int
    category: int
    until: int  # minutes on the wall clock since 04:00
    decided_by: int


def to_end_of_day(entries: Sequence[Entry]) -> list[Entry]:
    """The entries, followed by a night's sleep unless they reach 04:00 at home or on a night shift."""
    entries = list(entries[: MAX_ENTRIES - 1])
    last = entries[-1]
    if last.category == Category.HOME:
        return [*entries[:-1], last._replace(until=MINUTES_PER_DAY)]
    if last[:3] == (Activity.WORK, Category.WORKPLACE, MINUTES_PER_DAY):
        return entries
    return [*entries, Entry(Activity.SLEEP, Category.HOME, MINUTES_PER_DAY, Decider.FALLBACK)]


@dataclass
class Schedule(Columns):
    """Arrays of [agent, MAX_ENTRIES]. An agent sets off for an entry when the one before it ends.

    So an entry's time includes the trip to it. The last entry ends with the day, and is repeated to fill the row.
    """

    activity: np.ndarray
    category: np.ndarray
    until: np.ndarray  # the minute at which the entry ends; never decreasing
    decided_by: np.ndarray

    @classmethod
    def of_entries(cls, count: np.ndarray, *columns: np.ndarray) -> "Schedule":
        """From the four columns of all entries, in order, of agents who have `count` entries each."""
        position = np.minimum(np.arange(MAX_ENTRIES), count[:, None] - 1)
        position[:, -1] = count - 1
        cells = (np.cumsum(count) - count)[:, None] + position
        return cls(*(column[cells] for column in columns))

    @property
    def begins(self) -> np.ndarray:
        """The minute at which the agent sets off for each entry."""
        return np.concatenate([np.zeros_like(self.until[:, :1]), self.until[:, :-1]], axis=1)

    @property
    def away(self) -> np.ndarray:
        return np.asarray(self.category != int(Category.HOME))

    def doing(self, *activities: Activity) -> np.ndarray:
        return np.asarray(np.isin(np.arange(len(Activity)), activities)[self.activity])

    def entries(self, rows: np.ndarray, entry: np.ndarray) -> list[np.ndarray]:
        """The activity, category, until and decided_by of one entry of each agent."""
        return [column[rows, entry].astype(int) for column in vars(self).values()]

    def sets_off(self, rows: np.ndarray, entry: np.ndarray) -> np.ndarray:
        """When each agent leaves for that entry, which is not its first."""
        return np.asarray(self.until[rows, entry - 1], int)

    def duty(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """When each agent leaves for work or school, and leaves it; (day's end, 0) if it does neither."""
        own = self[rows]
        duty = own.doing(Activity.WORK, Activity.EDUCATION) & own.away
        return np.where(duty, own.begins, own.until[:, -1:]).min(axis=1), np.where(duty, own.until, 0).max(axis=1)

    def longest_stop(self, rows: np.ndarray, activities: tuple[Activity, ...], minutes: int) -> np.ndarray:
        """Each agent's longest stop for these activities, of at least so many minutes, as an entry; else -1."""
        own = self[rows]
        length = own.until - own.begins
        length = length * (own.doing(*activities) & own.away & (own.category != int(Category.WORKPLACE)))
        return np.where(length.max(axis=1, initial=0) >= minutes, length.argmax(axis=1), -1)

    def rewrite(self, row: int, entries: Sequence[Entry], day: Day) -> None:
        """Begin an agent's schedule with `entries`. What it had planned for after them stands."""
        new = np.array(entries)
        new[:, 2] = day.minutes_at[new[:, 2]]
        held = np.column_stack([column[row] for column in vars(self).values()])
        joined = np.concatenate([new, held[held[:, 2] > new[-1, 2]]])
        self[row : row + 1] = Schedule.of_entries(np.array([len(joined)]), *joined.T)

    def keeping_authors(self, before: "Schedule") -> "Schedule":
        """This schedule, in which an entry that the same agent had `before` has the `decided_by` that it had there."""
        now, then = (each.until << 12 | each.category << 6 | each.activity for each in (self, before))
        same = now[:, :, None] == then[:, None, :]
        author = np.take_along_axis(before.decided_by, same.argmax(axis=2), axis=1)
        return replace(self, decided_by=np.where(same.any(axis=2), author, self.decided_by))

    def insert(self, rows: np.ndarray, entry: np.ndarray, **values: np.ndarray | int) -> None:
        """Put a new entry before `entry`, for agents whose row has a repeated last entry to spare."""
        index = np.arange(self.until.shape[1])
        source = index - (index > entry[:, None])
        for name, column in vars(self).items():
            column[rows] = np.take_along_axis(column[rows], source, axis=1)
            column[rows, entry] = values[name]

    def move_home(self, entries: np.ndarray, decided_by: Decider) -> None:
        """Spend these entries at home: on the same activity if it can be done there."""
        activity = self.activity[entries]
        self.activity[entries] = np.where(_CAN_BE_AT_HOME[activity], activity, int(Activity.HOME))
        self.category[entries], self.decided_by[entries] = Category.HOME, decided_by

    def cancel(self, entries: np.ndarray, decided_by: Decider) -> None:
        """Drop these stops. An agent who was at home stays there, and one who was out goes on to its next entry."""
        rows = np.flatnonzero(entries.any(axis=1))
        part, dropped, index = self[rows], entries[rows], np.arange(self.until.shape[1])
        before = np.maximum.accumulate(np.where(dropped, 0, index), axis=1)
        stays_in = dropped & (~np.take_along_axis(part.away, before, axis=1) | (part.until == part.until[:, -1:]))
        part.move_home(stays_in, decided_by)
        dropped &= ~stays_in
        order = np.sort(np.where(dropped, index[-1], index), axis=1)
        self[rows] = Schedule(*(np.take_along_axis(column, order, axis=1) for column in vars(part).values()))
