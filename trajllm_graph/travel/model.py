"""A city's travel model: the mode of a trip, and its minutes from door to door, as curves of distance."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from trajllm_graph.city.model import City
from trajllm_graph.geo import DISTANCE_EDGES_KM
from trajllm_graph.randomness import Key, pick, seed_key, uniform
from trajllm_graph.settings import validated
from trajllm_graph.vocabulary import ADULT_AGE, ESCORTED_UNDER_AGE, Activity, Mode

KNOTS_KM = np.r_[0, DISTANCE_EDGES_KM]
PURPOSES = ("work", "education", "other")
# One quantile picks a mode in this order at every distance, so drivers keep their car and riders walk the short trips.
_ORDER = np.array([Mode.CAR, Mode.BIKE, Mode.WALK, Mode.TRANSIT])
_PURPOSE = np.array([PURPOSES.index(a.label if a.label in PURPOSES else "other") for a in Activity])
_STEPS = 8  # mode shares are tabulated at this many distances in each band
_UNUSUAL_DAYS = 0.15  # the share of days on which a person's usual choice of mode does not hold
_TYPICAL_KM, _TYPICAL_SAMPLE = np.geomspace(0.1, 2000, 30), 200

NineValues = Annotated[list[Annotated[float, Field(ge=0)]], Field(min_length=9, max_length=9)]


class ByMode(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    walk: NineValues
    bike: NineValues
    transit: NineValues
    car: NineValues

    def array(self) -> np.ndarray:
        """As [distance, mode]."""
        return np.array([getattr(self, label) for label in Mode.labels()]).T


class TravelParameters(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    minors_by_car: float = Field(ge=0, description="Multiplies the weight of the car for people under 18.")
    minutes: ByMode = Field(
        description="Minutes from door to door for a straight-line distance of 0, 0.5, 1, 2, 4, 8, 16, 32 and 64 km."
    )
    work: ByMode = Field(
        description="Weights of the modes on trips to and from work, in the nine bands between 0.5, 1, 2 ... 64 km."
    )
    education: ByMode = Field(description="The same, to and from school.")
    other: ByMode = Field(description="The same, on all other trips.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (np.diff(self.minutes.array(), axis=0) <= 0).any():
            raise ValueError("minutes must rise with distance")
        if not all(getattr(self, purpose).array().sum(axis=1).all() for purpose in PURPOSES):
            raise ValueError("each distance band needs a mode with a weight above 0")
        return self

    @classmethod
    def of(cls, city: City) -> Self:
        return validated(cls, city.parameters("travel"), f"travel.toml of the city {city.name}")


class TravelModel:
    """Minutes for trips whose mode is known, and typical minutes for those that are still being planned."""

    to_unknown_place = 20  # minutes allowed for a trip whose place is not chosen yet
    home_from_duty = 90  # minutes allowed between the end of work or school and setting out from home again

    def __init__(self, city: City) -> None:
        parameters = TravelParameters.of(city)
        self._weights = _weights_by_distance(parameters)
        self._minutes = parameters.minutes.array()
        pace = np.diff(self._minutes, axis=0) / np.diff(KNOTS_KM)[:, None]
        self._pace = np.vstack([pace, pace[-1]])

    def mode(
        self,
        key: Key,
        age: np.ndarray,
        day_number: int,
        km: np.ndarray,
        purpose: np.ndarray,
        without: np.ndarray | None = None,
    ) -> np.ndarray:
        """The mode of each trip. `purpose` is the activity at its non-home end, and `without` rules modes out."""
        step = np.minimum(np.log2(np.maximum(km, 0.25) * 4) * _STEPS, 9 * _STEPS - 1).astype(int)
        stage = (age >= ESCORTED_UNDER_AGE).astype(int) + (age >= ADULT_AGE)
        weights = self._weights[stage, _PURPOSE[purpose], step]
        if without is not None:
            weights = np.where(without[:, _ORDER], 0, weights + 1e-9)
            weights[:, _ORDER == Mode.WALK] += 1e-12  # when all else is ruled out
        today = uniform(key, "mode today", day_number)
        quantile = np.where(today < _UNUSUAL_DAYS, today / _UNUSUAL_DAYS, uniform(key, "mode"))
        return np.asarray(_ORDER[pick(weights, quantile)])

    def minutes(self, mode: np.ndarray, km: np.ndarray) -> np.ndarray:
        """Whole minutes from door to door: at least 1, and never fewer for a longer trip."""
        knot = np.searchsorted(DISTANCE_EDGES_KM, km)
        exact = self._minutes[knot, mode] + self._pace[knot, mode] * (km - KNOTS_KM[knot])
        return np.asarray(np.maximum(np.ceil(exact), 1), int)

    def typical_minutes(self, km: np.ndarray) -> np.ndarray:
        """The minutes of a trip of each length, averaged over the modes that people use for it."""
        return np.asarray(np.interp(km, _TYPICAL_KM, self._typical), int)

    def reach_km(self, minutes: np.ndarray) -> np.ndarray:
        """The inverse of `typical_minutes`."""
        return np.asarray(np.interp(minutes, self._typical, _TYPICAL_KM))

    @cached_property
    def _typical(self) -> np.ndarray:
        km = np.repeat(_TYPICAL_KM, _TYPICAL_SAMPLE)
        keys = np.tile(seed_key(0, "pace", np.arange(_TYPICAL_SAMPLE)), len(_TYPICAL_KM))
        modes = self.mode(keys, np.full(len(km), 40), 0, km, np.full(len(km), Activity.SHOPPING))
        return np.maximum.accumulate(self.minutes(modes, km).reshape(-1, _TYPICAL_SAMPLE).mean(axis=1))


def _weights_by_distance(parameters: TravelParameters) -> np.ndarray:
    """As [stage of life, purpose, step of distance, mode in `_ORDER`], interpolated between the bands' middles."""
    bands = np.array([getattr(parameters, purpose).array() for purpose in PURPOSES])
    bands /= bands.sum(axis=-1, keepdims=True)
    position = (np.arange(9 * _STEPS) + 0.5) / _STEPS - 0.5
    adults = np.array([np.interp(position, np.arange(9), band) for band in np.eye(9)]).T @ bands + 1e-12
    minors = adults * np.where(np.arange(len(Mode)) == Mode.CAR, parameters.minors_by_car, 1)
    return np.array([adults, minors, adults])[..., _ORDER]  # small children travel as their escorts do
