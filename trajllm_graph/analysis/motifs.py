"""Daily motifs: a day's trips as a directed graph over its places, whatever the places are."""

from functools import cache
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from trajllm_graph.analysis.day_scores import spelled
from trajllm_graph.analysis.stops import changes

MOST_PLACES = 6  # as in Schneider et al. (2013); a larger day has no motif
NO_MOTIF = -1

_RELABELLINGS = np.array(list(permutations(range(MOST_PLACES))))


def daily_motifs(stops: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each day's motif, as a number, and its count of distinct places."""
    day = stops["day"].to_numpy()
    opens = changes(day)
    seen = pd.factorize(day * (stops["place"].max() + 1) + stops["place"].to_numpy())[0]
    node = seen - seen[opens][np.cumsum(opens) - 1]  # a day's places, numbered as they first appear
    path, distinct = pd.factorize(spelled(np.minimum(node, MOST_PLACES), opens))
    return np.array([motif_of(each) for each in distinct])[path], np.maximum.reduceat(node, np.flatnonzero(opens)) + 1


def motif_of(path: str) -> int:
    """The same number for all paths, such as "0120", whose graphs have one shape."""
    if str(MOST_PLACES) in path:
        return NO_MOTIF
    return _canonical(frozenset(pairwise(map(int, path))))


@cache
def _canonical(edges: frozenset[tuple[int, int]]) -> int:
    origins, destinations = np.array(list(edges), int).reshape(-1, 2).T
    return int((1 << (_RELABELLINGS[:, origins] * MOST_PLACES + _RELABELLINGS[:, destinations])).sum(axis=1).min())
