"""The utilities of a place: the paper's, and our fitted one.

A place's weight is `attraction × nearness`, plus `habit` if the agent remembers it. The sampler and the fit to
check-ins both call these methods. `nearness` must never rise with either distance: the sampler's bounds rely on it.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

# Each parameter's range, which also bounds the fit. Its default is only where the fit starts.
Exponent = Annotated[float, Field(ge=0, le=5)]
Length = Annotated[float, Field(ge=0.01, le=10_000)]
Factor = Annotated[float, Field(ge=1e-4, le=10_000)]
Share = Annotated[float, Field(ge=1e-4, le=1)]

# A distribution of visits per place is kept as its quantiles at these shares from the top, dense where the few
# places that an agent knows are ranked.
TOP_SHARES = np.array([1e-4, 3e-4, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1])


@dataclass
class Known:
    """Places that choosers remember."""

    km: np.ndarray
    anchor_km: np.ndarray
    attraction: np.ndarray
    rivals: np.ndarray  # places in the category, |P_c|
    count: np.ndarray
    days_ago: np.ndarray
    share: np.ndarray | None  # of the chooser's adjusted frequencies (Eqs. 4 to 6); for the paper's utility only


class Utility(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @abstractmethod
    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """`popularity` is relative to the category's mean, and `rivals` is the number of places in the category."""

    @abstractmethod
    def nearness(self, km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray: ...

    def habit(self, known: Known) -> np.ndarray:
        return np.zeros(len(known.km))

    def elsewhere(self, km: np.ndarray) -> np.ndarray | float:
        """A factor of at most 1 on the whole weight, for the spot where the chooser already stands."""
        return 1.0


class Gravity(Utility):
    """Eqs. 1 and 3: popularity times a truncated power law."""

    offset_km: Length = 0.2  # r0
    decay: Exponent = 1.0  # β
    cutoff_km: Length = 100.0  # k
    smoothing: Share = 0.5  # added to relative popularity, so that no place is impossible

    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return popularity + self.smoothing

    def nearness(self, km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
        return np.exp(self._log_impedance(km))

    def _log_impedance(self, km: np.ndarray) -> np.ndarray:
        return -self.decay * np.log(km + self.offset_km) - km / self.cutoff_km


class Paper(Gravity):
    """Eq. 7 with Eq. 6 multiplied out: the σ term for every place, and the frequency term for remembered ones."""

    noise: Share = 0.2  # σ

    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return super().attraction(popularity, rivals) * self.noise / rivals

    def habit(self, known: Known) -> np.ndarray:
        spatial = known.attraction * known.rivals / self.noise * self.nearness(known.km, known.anchor_km)
        return spatial * (1 - self.noise) * known.share


class Physical(Gravity):
    """Gravity for exploring, and a gentler decay for returning to places visited often and lately."""

    size_exponent: Share = 0.5
    crowding: Exponent = 0.5
    anchor_decay: Exponent = 0.2
    return_weight: Factor = 5.0
    repetition: Exponent = 1.0
    forgetting: Exponent = 0.5
    forgetting_days: Factor = 3.0
    return_decay: Exponent = 0.5
    same_spot: Share = 0.1

    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return super().attraction(popularity, rivals) ** self.size_exponent / rivals**self.crowding

    def nearness(self, km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
        return np.exp(self._log_impedance(km) - self.anchor_decay * np.log(1 + anchor_km))

    def habit(self, known: Known) -> np.ndarray:
        recency = (1 + known.days_ago / self.forgetting_days) ** -self.forgetting
        return (
            self.return_weight
            * known.count**self.repetition
            * recency
            * (known.km + self.offset_km) ** -self.return_decay
        )

    def elsewhere(self, km: np.ndarray) -> np.ndarray:
        return np.where(km == 0, self.same_spot, 1.0)


def visit_quantiles(visits: np.ndarray) -> np.ndarray:
    """The inverse ECDF of visits per place, at `TOP_SHARES`. Places that nobody visited are not in check-in data."""
    visited = visits[visits > 0]
    return np.quantile(visited, 1 - TOP_SHARES, method="inverted_cdf") if len(visited) else np.ones(len(TOP_SHARES))


class FrequencyMap:
    """The paper's Eqs. 4 to 6: an agent's visit counts, mapped onto a category's real ones."""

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
