"""The weight functions: the paper's, and our fitted one.

A place's weight is `attraction × nearness`, plus `habit` if the agent remembers it. The sampler and the fit to
check-ins both call these methods. `nearness` must never rise with either distance: the sampler's bounds rely on it.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

# Each parameter's range, which also bounds the fit. Its default is only where the fit starts.
Exponent = Annotated[float, Field(ge=0, le=5)]
Length = Annotated[float, Field(ge=0.01, le=10_000)]
Factor = Annotated[float, Field(ge=1e-4, le=10_000)]
Share = Annotated[float, Field(ge=1e-4, le=1)]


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
