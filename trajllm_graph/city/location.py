"""The time zone and country of a position, found offline."""

from functools import cache
from importlib.resources import files
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from trajllm_graph.errors import InputError

_SAMPLE = 200


def timezone_at(lat: np.ndarray, lon: np.ndarray) -> str:
    """The time zone in which most of the points lie. On the open sea it is one of the Etc zones."""
    import tzfpy

    sample = np.linspace(0, len(lat) - 1, min(len(lat), _SAMPLE), dtype=int)
    return str(pd.Series([tzfpy.get_tz(lon[at], lat[at]) for at in sample]).mode()[0])


def country_of(timezone: str) -> str | None:
    """The ISO 3166-1 code of a time zone's country."""
    return _countries().get(timezone)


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


@cache
def _countries() -> dict[str, str]:
    lines = files("tzdata").joinpath("zoneinfo", "zone.tab").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {zone: country for country, _, zone, *_ in rows}
