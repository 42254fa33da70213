"""Samples binned on fixed edges, and the Jensen-Shannon divergence between them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import rel_entr

FLOOR_RESAMPLES = 20


class Observed(NamedTuple):
    unit: np.ndarray  # the unit of the sample, such as a person-day, that each observation comes from
    cell: np.ndarray  # its flat index in the histogram
    shape: tuple[int, ...]

    @classmethod
    def where_known(cls, values: np.ndarray, unit: np.ndarray, cell: np.ndarray, *shape: int) -> "Observed":
        known = ~np.isnan(values)
        return cls(unit[known], cell[known].astype(np.int64), shape)


@dataclass(frozen=True)
class Sample:
    weight: np.ndarray  # of each unit
    cluster: np.ndarray  # units that were sampled together, such as a household's days, share a number from 0
    observed: dict[str, Observed]

    def __len__(self) -> int:
        return len(self.weight)

    def histograms(self, times: np.ndarray | float = 1.0) -> dict[str, np.ndarray]:
        """Each distribution as shares, with each unit counted `times` times."""
        weight, shares = self.weight * times, {}
        for name, (unit, cell, shape) in self.observed.items():
            counts = np.bincount(cell, weight[unit], minlength=int(np.prod(shape))).reshape(shape)
            shares[name] = counts / (counts.sum() or 1)
        return shares

    def scores(self, other: "Sample") -> dict[str, float]:
        return _divergences(self.histograms(), other.histograms())

    def floors(self, other_size: int) -> dict[str, float]:
        """What a perfect model would score with `other_size` units: two resamples of these clusters, compared."""
        rng, clusters = np.random.default_rng(0), self.cluster.max() + 1

        def resample(size: int) -> dict[str, np.ndarray]:
            drawn = rng.multinomial(max(round(clusters * size / len(self)), 1), np.full(clusters, 1 / clusters))
            return self.histograms(drawn[self.cluster])

        draws = [_divergences(resample(len(self)), resample(other_size)) for _ in range(FLOOR_RESAMPLES)]
        return dict(pd.DataFrame(draws).mean())

    def baselines(self) -> dict[str, float]:
        """What an even spread over each histogram's bins scores."""
        return {name: jsd(shares, np.ones_like(shares)) for name, shares in self.histograms().items()}


def jsd(p: np.ndarray, q: np.ndarray) -> float:
    """Jensen-Shannon divergence in bits: 0 for equal histograms, 1 for disjoint ones, and NaN if one is empty."""
    if not (p.sum() and q.sum()):
        return float("nan")
    p, q = p / p.sum(), q / q.sum()
    middle = (p + q) / 2
    return max(float((rel_entr(p, middle).sum() + rel_entr(q, middle).sum()) / (2 * np.log(2))), 0.0)


def _divergences(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> dict[str, float]:
    return {name: jsd(shares, second[name]) for name, shares in first.items()}
