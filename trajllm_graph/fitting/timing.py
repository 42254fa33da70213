"""The timing tables, by iterative proportional fitting of the model that the planner samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.fitting.respondents import Respondents
from trajllm_graph.survey.chains import MAX_TRIPS, Chains, Leg
from trajllm_graph.survey.parameters import CLOCK_STEP, CLOCK_STEPS, LENGTH_EDGES, Timing
from trajllm_graph.survey.timing import LENGTH_BAND, SLOT, SLOTS, slot_of

_ROUNDS = 12
_PRIOR, _GROUP_PRIOR = 0.3, 4.0  # imagined departures in each cell, which pull it towards flat


@dataclass
class _Factor:
    """One table while it is fitted. Departures with the same row in every table and the same start form a case."""

    labels: list[str]
    cell: np.ndarray  # [case, slots stayed]: the flat index into `weights`
    observed: np.ndarray
    weights: np.ndarray
    prior: float

    def rows(self) -> dict[str, list[float]]:
        table = self.weights.reshape(len(self.labels), -1)
        return {
            label: (100 * row / row.max()).tolist()
            for label, row in sorted(zip(self.labels, table, strict=True))
            if label
        }


def fit_timing(days: Respondents, group: np.ndarray) -> tuple[Timing, dict[int, dict[str, list[float]]]]:
    """The shared tables, and the clocks of each `group` if there are several."""
    labels, start, stayed, weight = _departures(days, group)
    case = labels.assign(start=start).groupby([*labels, "start"], sort=False).ngroup().to_numpy()
    first = np.unique(case, return_index=True)[1]
    ends = start[first, None] + np.arange(SLOTS)
    factors = {name: _factor(name, labels[name].iloc[first], ends, case, stayed, weight) for name in labels}
    _fit(list(factors.values()), (ends < SLOTS).astype(np.float32), np.bincount(case, weight))
    clocks: dict[int, dict[str, list[float]]] = {}
    for label, row in factors.pop("clock_by_group").rows().items():
        index, leg = label.split()
        clocks.setdefault(int(index), {})[leg] = row
    return Timing(**{name: factor.rows() for name, factor in factors.items()}), clocks


def _departures(days: Respondents, group: np.ndarray) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    """For each timed departure: its row in each table, the slot its stop began in, the slots stayed, its weight."""
    codes, distinct = pd.factorize(days.chain)
    chains, leaves = Chains.of(list(distinct)), np.maximum(days.leaves, 0)
    since = np.column_stack([np.zeros(len(days)), leaves[:, :-1]])
    day, k = np.nonzero((np.arange(MAX_TRIPS) < chains.trips[codes, None]) & ~np.isnan(leaves + since))
    moment, start = chains.moment[codes[day], k], np.minimum(slot_of(since[day, k].astype(int)), SLOTS - 1)
    labels = (
        pd.DataFrame([each.rows() for each in chains.moments], dtype="category").iloc[moment].reset_index(drop=True)
    )
    own = [f"{index} {leg}" if group.max() else "" for index in range(group.max() + 1) for leg in Leg.labels()]
    legs = np.array([each.leg for each in chains.moments])
    labels["clock_by_group"] = pd.Series(own, dtype="category").take(len(Leg) * group[day] + legs[moment]).array
    stayed = np.clip((leaves - since)[day, k] // SLOT, 0, SLOTS - 1 - start).astype(int)
    return labels, start, stayed, days.weight[day]


def _factor(
    name: str, label: pd.Series, ends: np.ndarray, case: np.ndarray, stayed: np.ndarray, weight: np.ndarray
) -> _Factor:
    row, labels = pd.factorize(label)
    by_clock = name.startswith("clock")
    width = CLOCK_STEPS if by_clock else len(LENGTH_EDGES) + 1
    column = np.minimum(ends * SLOT // CLOCK_STEP, width - 1) if by_clock else LENGTH_BAND
    cell, size = row[:, None] * width + column, len(labels) * width
    prior = _GROUP_PRIOR if name == "clock_by_group" else _PRIOR
    return _Factor(list(labels), cell, np.bincount(cell[case, stayed], weight, size), np.ones(size), prior)


def _fit(factors: list[_Factor], chances: np.ndarray, departures: np.ndarray) -> None:
    """Scale each table in turn until the model expects what was observed. A row without a label stays flat."""
    for factor in [factor for factor in factors if any(factor.labels)] * _ROUNDS:
        chances *= (departures / np.maximum(chances.sum(axis=1), 1e-30)).astype(np.float32)[:, None]
        expected = np.bincount(factor.cell.ravel(), chances.ravel(), len(factor.weights))
        step = (factor.observed + factor.prior) / (expected + factor.prior * factor.weights)
        step.reshape(len(factor.labels), -1)[[not label for label in factor.labels]] = 1
        factor.weights *= step
        chances *= step.astype(np.float32)[factor.cell]
