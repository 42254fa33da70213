"""The fixed places of a persona's life: home, workplace and school."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.persona.ties import winding_order
from trajllm_graph.randomness import Key, pick, uniform
from trajllm_graph.vocabulary import ADULT_AGE, ESCORTED_UNDER_AGE, Activity, Category

COLLEAGUES_WITHIN_KM = 0.6
VOCATIONAL_SHARE = 0.2
SIBLINGS_SHARE_SCHOOL_UNDER = 13


@dataclass(frozen=True)
class Anchors:
    city: City
    find: Callable[[np.ndarray, np.ndarray, np.ndarray, Key], np.ndarray]  # places for (activity, category, home, key)

    def homes(self, keys: Key) -> tuple[np.ndarray, np.ndarray]:
        """Latitudes and longitudes, in proportion to where people live."""
        cells = self.city.homes.iloc[pick(self.city.homes["residents"].to_numpy(float), uniform(keys, "cell"))]
        offset = (uniform(keys, "east") - 0.5 + 1j * (uniform(keys, "north") - 0.5)) * cells["size_km"].to_numpy()
        lat, lon = self.city.plane.unproject(self.city.plane.project(cells["lat"], cells["lon"]) + offset)
        return lat.round(6), lon.round(6)

    def workplaces(self, home: np.ndarray, keys: Key) -> np.ndarray:
        places = self.find(np.full(len(home), Activity.WORK), np.full(len(home), Category.WORKPLACE), home, keys)
        # A sample of a city would seldom hold two colleagues, so next-door workplaces count as one.
        order = np.lexsort(winding_order(self.city.point[places], COLLEAGUES_WITHIN_KM))
        a, b = order[:-1:2], order[1::2]
        near = np.abs(self.city.point[places[a]] - self.city.point[places[b]]) < COLLEAGUES_WITHIN_KM
        places[b[near]] = places[a[near]]
        return self._ids(places)

    def schools(self, age: np.ndarray, home: np.ndarray, keys: Key, home_keys: Key) -> np.ndarray:
        kind = np.select(
            [age < ESCORTED_UNDER_AGE, age < ADULT_AGE, uniform(keys, "vocational") < VOCATIONAL_SHARE],
            [Category.PRESCHOOL, Category.SCHOOL, Category.VOCATIONAL_SCHOOL],
            Category.COLLEGE,
        )
        keys = np.where(age < SIBLINGS_SHARE_SCHOOL_UNDER, home_keys, keys)
        return self._ids(self.find(np.full(len(age), Activity.EDUCATION), kind, home, keys))

    def _ids(self, places: np.ndarray) -> np.ndarray:
        ids: np.ndarray = self.city.places["place_id"].iloc[np.maximum(places, 0)].to_numpy(copy=True)
        ids[places < 0] = None
        return ids
