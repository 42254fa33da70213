"""Calibrates the destination model, through its `[distance]` and `[detour]` tables, towards how far real trips go."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES, trip_km
from trajllm_graph.city.model import City
from trajllm_graph.fitting.parameter_text import rounded
from trajllm_graph.geo import BAND_KM, distance_band, haversine_km

_CALIBRATED = {name: (name,) for name in SURVEY_ACTIVITIES[1:-1]} | {"leisure": ("meal", "sport", "leisure", "worship")}
_FIRST_DETOUR = {
    "meal": 0.9,
    "shopping": 0.8,
    "sport": 0.6,
    "leisure": 0.3,
    "worship": 0.6,
    "errand": 0.6,
    "escort": 0.8,
}
_PRIOR_TRIPS = 5.0
_LEAST_MULTIPLIER, _MOST_DETOUR = 1e-6, 1.5
_STEEPEST = 1.5  # far multipliers rise no faster than this power of distance, beyond what the detour term takes away
_ON_THE_WAY_KM = 1.0


@dataclass(frozen=True)
class Reach:
    """How far trips go, for each survey activity."""

    trips: np.ndarray  # [activity, distance band], with a mean weight of 1; a trip home counts for the stop it leaves
    straying: np.ndarray  # of stops on the way somewhere: mean log of (1 + km still to go) / (1 + km just made)
    on_the_way: np.ndarray  # how many such stops there are

    @classmethod
    def of(cls, stops: pd.DataFrame, scales: np.ndarray | None = None) -> "Reach":
        """`scales` multiply each activity's distances."""
        activity = stops["activity"].cat.codes.to_numpy()
        purpose = np.where(stops["activity"] == "home", np.roll(activity, 1), activity)
        scale = 1.0 if scales is None else scales[purpose]
        km = trip_km(stops) * scale
        weight, size = (stops["weight"] / stops["weight"].mean()).to_numpy(), len(SURVEY_ACTIVITIES)
        trips = np.zeros((size, len(BAND_KM)))
        np.add.at(trips, (purpose, distance_band(km)), weight * ~np.isnan(km))
        anchors = stops[["lat", "lon"]].where(stops["activity"].isin(["home", "work", "education"]), axis=0)
        ahead = anchors.groupby(stops["day"].to_numpy()).bfill()
        to_go, before = (
            haversine_km(at["lat"], at["lon"], ahead["lat"], ahead["lon"]) * scale for at in (stops, stops.shift())
        )
        counts = (before > _ON_THE_WAY_KM) & (to_go > 0) & ~np.isnan(km)
        on_the_way = np.bincount(activity[counts], weight[counts], size)
        straying = np.bincount(activity[counts], (weight * np.log((1 + to_go) / (1 + km)))[counts], size)
        return cls(trips, straying / np.maximum(on_the_way, 1e-9), on_the_way)


def with_starting_distances(city: City, wanted: Reach | None = None) -> City:
    """The city with the tables from which calibration starts, so that its result owes nothing to an earlier one.

    An activity of which `wanted` has no trips keeps its rows.
    """
    document, distance, detour = _tables(city)
    for activities in (_CALIBRATED if wanted is None else _measured(wanted)).values():
        for activity in activities:
            distance[activity], detour[activity] = [1, 1, 1, 1, 1, 1, 1, 0.4, 0.15], _FIRST_DETOUR.get(activity, 0)
    return city.with_parameters(destinations=tomlkit.dumps(document))


def with_calibrated_distances(city: City, wanted: Reach, found: Reach, step: float, bands: int = len(BAND_KM)) -> City:
    """The city after a `step`, from 0 to 1, of the way from the reach found in a simulation to the one wanted.

    Only the first `bands` distance bands are compared, and those beyond move with the last of them.
    """
    document, distance, detour = _tables(city)
    for surveyed, activities in _measured(wanted).items():
        index = SURVEY_ACTIVITIES.index(surveyed)
        ratio = share_ratio(wanted.trips[index, :bands], found.trips[index, :bands]) ** step
        ratio = np.pad(ratio, (0, len(BAND_KM) - bands), "edge")
        stops = min(wanted.on_the_way[index], found.on_the_way[index])
        harder = step * (found.straying[index] - wanted.straying[index]) * stops / (stops + 10 * _PRIOR_TRIPS)
        for activity in activities:
            before = detour.get(activity, 0.0)
            after = detour[activity] = round(float(np.clip(before + harder, 0, _MOST_DETOUR)), 2)
            # Most stops are on round trips, which a stronger detour term would shorten.
            multipliers = ratio * np.array(distance.get(activity, 1.0)) * (1 + BAND_KM) ** (after - before)
            distance[activity] = [rounded(each) for each in _restrained(multipliers, after)]
    return city.with_parameters(destinations=tomlkit.dumps(document))


def _measured(reach: Reach) -> dict[str, tuple[str, ...]]:
    """The part of `_CALIBRATED` that has trips of a known length."""
    return {name: each for name, each in _CALIBRATED.items() if reach.trips[SURVEY_ACTIVITIES.index(name)].any()}


def _tables(city: City) -> tuple[tomlkit.TOMLDocument, Any, Any]:
    document = tomlkit.parse(city.parameter_files["destinations"])
    return document, document.setdefault("distance", tomlkit.table()), document.setdefault("detour", tomlkit.table())


def _restrained(multipliers: np.ndarray, detour: float) -> np.ndarray:
    """Scaled to a peak of 1. A far band that short stops cannot reach would otherwise gain without end."""
    limit, far = BAND_KM**_STEEPEST * (1 + BAND_KM) ** detour, BAND_KM > 2
    multipliers = np.maximum(multipliers / multipliers.max(), _LEAST_MULTIPLIER)
    multipliers[far] = limit[far] * np.minimum.accumulate((multipliers / limit)[far])
    return np.asarray(multipliers / multipliers.max())


def share_ratio(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The ratio of two histograms' shares along the last axis, nearer to 1 where either has few counts."""
    totals = [np.maximum(counts.sum(axis=-1, keepdims=True), 1e-9) for counts in (wanted, found)]
    prior = _PRIOR_TRIPS / np.minimum(*totals)
    return np.asarray(np.clip((wanted / totals[0] + prior) / (found / totals[1] + prior), 0.2, 5))
