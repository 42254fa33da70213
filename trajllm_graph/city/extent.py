"""Where a city is: the box that a user cuts, far outliers, and the signs of wrong coordinates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajllm_graph.city.location import is_uninhabited, km_to_town, region_at, timezone_at
from trajllm_graph.errors import InputError
from trajllm_graph.geo import haversine_km

MAX_RADIUS_KM = 150  # within which nine places in ten must lie
_NEVER_OUTLIER_KM = 25
_IN_TOWN_KM, _FAR_FROM_TOWN_KM = 5, 20


class Box(NamedTuple):
    """Degrees. A box whose west is greater than its east crosses the date line."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, box: str | Sequence[float]) -> "Box":
        try:
            parsed = cls(*map(float, box.strip("[]() ").replace(",", " ").split() if isinstance(box, str) else box))
        except (TypeError, ValueError):
            raise InputError(f"--bbox takes four numbers, WEST,SOUTH,EAST,NORTH, not {box!r}.") from None
        if not (-90 <= parsed.south < parsed.north <= 90 and abs(parsed.west) <= 180 and abs(parsed.east) <= 180):
            raise InputError(f"--bbox {parsed} is not WEST,SOUTH,EAST,NORTH in degrees: longitude comes first.")
        return parsed

    def __str__(self) -> str:
        return ",".join(f"{degrees:g}" for degrees in self)

    def holds(self, lat: pd.Series, lon: pd.Series) -> pd.Series:
        width = self.east - self.west + 360 * (self.east < self.west)
        return lat.between(self.south, self.north) & ((lon - self.west) % 360 <= width)


def outliers(source: str, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Which places lie far beyond the rest. Places that make no one city are refused."""
    turn = np.exp(1j * np.radians(lon))
    middle = np.median(lat), np.degrees(np.arctan2(np.median(turn.imag), np.median(turn.real)))
    km = haversine_km(lat, lon, *middle)
    radius = np.quantile(km, 0.9, method="lower")
    if radius > MAX_RADIUS_KM:
        raise InputError(
            f"The places in {source} are too spread out for one city: a tenth of them lie over {radius:,.0f} km from "
            f"the middle. Cut a city out, for example where they are densest: --bbox {densest_box(lat, lon)}"
        )
    return np.asarray(km > np.clip(4 * radius, _NEVER_OUTLIER_KM, 2 * MAX_RADIUS_KM))


def densest_box(lat: np.ndarray, lon: np.ndarray) -> Box:
    cell = pd.Series(np.round(lat * 2) * 1000 + np.round(lon * 2))
    densest = (cell == cell.mode()[0]).to_numpy()
    north, east = np.median(lat[densest]), np.median(lon[densest])
    west, east = (np.array([east - 0.4, east + 0.4]) + 180) % 360 - 180
    return Box(*np.round([west, north - 0.3, east, north + 0.3], 2))


def local_timezone(source: str, lat: np.ndarray, lon: np.ndarray, given: str | None) -> str:
    """The time zone where the places are, unless they would make more sense with their coordinates swapped."""
    zone = timezone_at(lat, lon)
    swapped = timezone_at(lon, lat) if np.abs(lon).max() <= 90 else zone
    if swapped != zone and (swapped == given if given else _likelier_swapped(lat, lon, zone, swapped)):
        here, there = region_at(lat, lon), region_at(lon, lat)
        where = "at sea or in Antarctica" if here is None else f"in {here.country_name}"
        raise InputError(
            f"Latitude and longitude look swapped in {source}: its places lie {where}, and would lie in "
            f"{there or swapped} the other way round. Swap the two columns' names or, if they are right, add "
            f"--timezone {zone}."
        )
    return zone


def _likelier_swapped(lat: np.ndarray, lon: np.ndarray, zone: str, swapped_zone: str) -> bool:
    """Whether the places lie at sea or far from any town, and would lie on land or in a town if swapped."""
    if is_uninhabited(zone) or is_uninhabited(swapped_zone):
        return not is_uninhabited(swapped_zone)
    return km_to_town(lat, lon) > _FAR_FROM_TOWN_KM and km_to_town(lon, lat) < _IN_TOWN_KM
