"""Mode shares by purpose and distance."""

import numpy as np
import pandas as pd

from trajllm_graph.analysis.stops import codes_of, trip_km
from trajllm_graph.geo import distance_band
from trajllm_graph.travel.model import PURPOSES, ByMode, TravelParameters
from trajllm_graph.vocabulary import Mode

_PRIOR = 2.0  # imagined trips in each band, like those of nearby bands, or of all purposes, or of the city before
_NEARBY = 0.1 ** np.abs(np.subtract.outer(np.arange(9), np.arange(9)))


def trips_by_mode(stops: pd.DataFrame) -> np.ndarray:
    """Weighted trips as [purpose, distance band, mode]. A trip home has the purpose of the stop that it leaves."""
    km, mode = trip_km(stops), codes_of(stops["mode"], tuple(Mode.labels()))
    purpose = codes_of(stops["activity"], PURPOSES) % len(PURPOSES)
    purpose = np.where(stops["activity"] == "home", np.roll(purpose, 1), purpose)
    known, trips = (mode >= 0) & ~np.isnan(km), np.zeros((len(PURPOSES), 9, len(Mode)))
    weight = (stops["weight"] / stops["weight"].mean()).to_numpy()
    np.add.at(trips, (purpose[known], distance_band(km[known]), mode[known]), weight[known])
    return trips


def fit_modes(trips: np.ndarray, before: TravelParameters) -> TravelParameters:
    pooled = _shares(trips.sum(axis=0) + _PRIOR * _shares(before.other.array()))
    shares = _shares(trips + _PRIOR * _shares(_NEARBY @ trips + pooled))
    tables = {name: by_mode(100 * own) for name, own in zip(PURPOSES, shares, strict=True)}
    return before.model_copy(update=tables | {"minors_by_car": 1.0})


def by_mode(table: np.ndarray) -> ByMode:
    return ByMode(**dict(zip(Mode.labels(), table.T.round(1).tolist(), strict=True)))


def _shares(weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
