"""The paper's frequency module (Eqs. 4 to 6): an agent's visit counts, mapped onto a category's real ones."""

from collections.abc import Sequence

import numpy as np

# A distribution of visits per place is kept as its quantiles at these shares from the top, dense where the few
# places that an agent knows are ranked.
TOP_SHARES = np.array([1e-4, 3e-4, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1])


def visit_quantiles(visits: np.ndarray) -> np.ndarray:
    """The inverse ECDF of visits per place, at `TOP_SHARES`. Places that nobody visited are not in check-in data."""
    visited = visits[visits > 0]
    return np.quantile(visited, 1 - TOP_SHARES, method="inverted_cdf") if len(visited) else np.ones(len(TOP_SHARES))


class FrequencyMap:
    def __init__(self, quantiles: Sequence[np.ndarray | Sequence[float]]) -> None:
        """`quantiles` has one row of `visit_quantiles` for each category."""
        self._quantiles = np.array(quantiles, float)

    def shares(self, chooser: np.ndarray, count: np.ndarray, category: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """Each remembered place's f' over the sum of its chooser's. Ψ is the identity."""
        top_share = _ranked_above(chooser, count) / rivals  # 1 - rank / |P_c|
        step = np.interp(top_share, TOP_SHARES, np.arange(len(TOP_SHARES)))
        above = np.minimum(step.astype(int), len(TOP_SHARES) - 2)
        high, low = self._quantiles[category, above], self._quantiles[category, above + 1]
        adjusted = high + (low - high) * (step - above)
        return adjusted / np.bincount(chooser, adjusted)[chooser]


def _ranked_above(chooser: np.ndarray, count: np.ndarray) -> np.ndarray:
    """How many of its chooser's places rank above each one, with ties sharing their mean rank."""
    first = chooser.astype(np.int64) << 32
    keys = first + (2**31 - count.astype(np.int64))
    ranked = np.sort(keys)
    tied_from, tied_to = ranked.searchsorted(keys), ranked.searchsorted(keys, side="right")
    return (tied_from + tied_to - 1) / 2 - ranked.searchsorted(first)
