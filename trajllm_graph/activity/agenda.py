"""A plan for the day, before any place is chosen."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.vocabulary import PLACES_FOR, Activity, Category, Decider

MAX_ENTRIES = 40
_CAN_BE_AT_HOME = np.array([Category.HOME in PLACES_FOR[activity] for activity in Activity])


@dataclass
class Agenda(Columns):
    """Arrays of [agent, MAX_ENTRIES]. An agent sets off for an entry when the one before it ends.

    So an entry's time includes the trip to it. The last entry ends with the day, and is repeated to fill the row.
    """

    activity: np.ndarray
    category: np.ndarray
    until: np.ndarray  # the minute at which the entry ends; never decreasing
    decided_by: np.ndarray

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
        self[rows] = Agenda(*(np.take_along_axis(column, order, axis=1) for column in vars(part).values()))
