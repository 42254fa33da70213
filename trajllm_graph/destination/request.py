"""The question that a destination model answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.vocabulary import Activity, Category

# Given indices into a request and a place for each, whether each chooser may go there.
Allowed = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass
class Request(Columns):
    """One row for each choice of a place."""

    row: np.ndarray  # the chooser's row in `Visits`
    key: np.ndarray  # random key, unique to this choice
    activity: np.ndarray
    category: np.ndarray
    origin: np.ndarray
    heading: np.ndarray  # the point that the agent must reach afterwards
    reach_km: np.ndarray  # hard limit on the distance from the origin; may be infinite
    openness: np.ndarray  # standard score

    def __repr__(self) -> str:
        """Short, because LangChain writes out a tool's input on every call."""
        if len(self) != 1:
            return f"{len(self)} choices of a place"
        category, activity = Category(self.category[0]).label, Activity(self.activity[0]).label
        return f"a place for {activity}: {category} within {self.reach_km[0]:.1f} km"
