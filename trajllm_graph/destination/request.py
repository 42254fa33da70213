"""The question that a destination model answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.memory.visits import Visits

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
    next_anchor: np.ndarray  # the point that the agent must reach afterwards
    reach_km: np.ndarray  # hard limit on the distance from the origin; may be infinite
    openness: np.ndarray  # standard score


class DestinationModel(Protocol):
    def sample(self, request: Request, visits: Visits | None, day_number: int, allowed: Allowed | None) -> np.ndarray:
        """A row of the city's places for each chooser, or NOWHERE."""
