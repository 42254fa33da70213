"""A plan for the day, before any place is chosen."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns

MAX_ENTRIES = 40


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
