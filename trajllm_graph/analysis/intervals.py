"""Differences between two runs' ratios, with confidence intervals that treat each household as one draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Ratios:
    """Columns of totals over one denominator, such as trips and kilometres over person-days, by household."""

    totals: sparse.csr_array  # [household, measure]
    per: np.ndarray  # [household]

    @classmethod
    def by_household(cls, household: np.ndarray, totals: sparse.csr_array, per: np.ndarray) -> "Ratios":
        """Add up the agents of each household. `household` counts from 0."""
        members = sparse.csr_array(
            (np.ones(len(household)), (household, np.arange(len(household)))),
            (household.max(initial=-1) + 1, len(household)),
        )
        return cls(members @ totals, members @ per)

    @cached_property
    def value(self) -> np.ndarray:
        return np.asarray(self.totals.sum(axis=0) / (self.per.sum() or np.nan))

    def covariance(self, other: "Ratios") -> np.ndarray:
        """The covariance of two ratio estimates, by linearisation over households' residuals.

        The product is multiplied out, so that the totals stay sparse.
        """
        households = len(self.per)
        products = (
            (self.totals * other.totals).sum(axis=0)
            - other.value * (other.per @ self.totals)
            - self.value * (self.per @ other.totals)
            + self.value * other.value * (self.per @ other.per)
        )
        return np.asarray(products * households / ((self.per.sum() * other.per.sum() * (households - 1)) or np.nan))


def difference(a: Ratios, b: Ratios, paired: bool) -> pd.DataFrame:
    """`a`, `b`, the `change` from one to the other, and its interval from `low` to `high`: one row a measure."""
    variance = a.covariance(a) + b.covariance(b) - (2 * a.covariance(b) if paired else 0)
    margin = stdtrit(min(len(a.per), len(b.per)) - 1, (1 + CONFIDENCE) / 2) * np.sqrt(np.maximum(variance, 0))
    change = b.value - a.value
    return pd.DataFrame({"a": a.value, "b": b.value, "change": change, "low": change - margin, "high": change + margin})


def is_clear(changes: pd.DataFrame | pd.Series) -> pd.Series:
    """Whether each interval leaves out zero."""
    return (changes["low"] > 0) | (changes["high"] < 0)
