"""The time zone, country and subdivision of a position, found offline."""

from collections import Counter
from typing import NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from trajllm_graph.errors import InputError
from trajllm_graph.geo import haversine_km

_SAMPLE = 200


class Region(NamedTuple):
    """Where a city is, in GeoNames' words."""

    country: str  # ISO 3166-1
    lat: float
    state: str = ""
    county: str = ""
    country_name: str = ""
    town: str = ""

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (self.town, self.state, self.country_name))))


def timezone_at(lat: np.ndarray, lon: np.ndarray) -> str:
    """The time zone in which most of the points lie. On the open sea it is one of the Etc zones."""
    import tzfpy

    return str(pd.Series([tzfpy.get_tz(lon, lat) for lat, lon in _sample(lat, lon)]).mode()[0])


def region_at(lat: np.ndarray, lon: np.ndarray) -> Region | None:
    """The country, state and county of the towns nearest to most of the points, or None at sea and in Antarctica."""
    import reverse_geocode

    if is_uninhabited(timezone_at(lat, lon)):
        return None
    towns = reverse_geocode.search(_sample(lat, lon))
    for level in ("country_code", "state", "county"):
        commonest = Counter(town.get(level) for town in towns).most_common(1)[0][0]
        towns = [town for town in towns if town.get(level) == commonest]
    town = max(towns, key=lambda town: town["population"])
    names = (town.get(level, "") for level in ("state", "county", "country", "city"))
    return Region(town["country_code"], town["latitude"], *names)


def km_to_town(lat: np.ndarray, lon: np.ndarray) -> float:
    """The median distance from the points to the nearest town."""
    import reverse_geocode

    points = _sample(lat, lon)
    towns = [(town["latitude"], town["longitude"]) for town in reverse_geocode.search(points)]
    return float(np.median(haversine_km(*np.array(points).T, *np.array(towns).T)))


def is_uninhabited(timezone: str) -> bool:
    return not timezone or timezone.startswith(("Etc/", "Antarctica/"))


def known_timezone(name: str) -> str:
    """A time zone's proper name, however it was capitalised."""
    zones = {zone.lower(): zone for zone in available_timezones()}
    key = name.strip().lower().replace(" ", "_")
    if key not in zones:
        nearest = next(
            (zone for known, zone in zones.items() if known.endswith("/" + key.split("/")[-1])), "Asia/Tokyo"
        )
        raise InputError(f"Unknown time zone {name!r}. Use a name from the tz database, such as {nearest}.")
    return zones[key]


def _sample(lat: np.ndarray, lon: np.ndarray) -> list[tuple[float, float]]:
    return [(lat[at], lon[at]) for at in np.linspace(0, len(lat) - 1, min(len(lat), _SAMPLE), dtype=int)]
