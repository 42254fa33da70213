"""One day's stays as arrays: what the graph produces, and what tables, habits and journals are made from."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns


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
