"""Reads check-ins: Foursquare's, in the Kaggle and the publisher's layouts, and any table like them."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.city.columns import CHECKIN_LAYOUT, PLACE_ALIASES, USER_ALIASES, own_kinds
from trajllm_graph.city.location import known_timezone, timezone_at
from trajllm_graph.tabular import check, coordinates, numbers, read_table, timestamps

_COLUMNS = {
    "user": USER_ALIASES,
    "venue_id": ("place_id", "poi_id", "location_id", "venue", "poi", "place"),
    "category": PLACE_ALIASES["category"],
    "lat": PLACE_ALIASES["lat"],
    "lon": PLACE_ALIASES["lon"],
    "local_time": (
        "utc_timestamp",
        "utc_time",
        "time_utc",
        "utc",
        "datetime",
        "timestamp",
        "checkin_time",
        "time",
        "date",
    ),
    "date": (),
    "timezone_offset": ("utc_offset", "tz_offset"),
}
_MOST_UNLOCATED = 0.1


def read_checkins(path: str | Path, timezone: str | None = None) -> pd.DataFrame:
    """Check-ins in the file's order: `user`, `venue_id`, `category` (the file's own), `lat`, `lon` and local `time`.

    Times in UTC become local by `timezone`, else by the file's offsets in minutes, else by where the venues are.
    A check-in with no position takes its venue's, or else is left out. A file with many such rows is refused.
    """
    required = ("user", "venue_id", "category", "lat", "lon", "local_time")
    table = read_table(path, _COLUMNS, required, layouts=[CHECKIN_LAYOUT])
    for column, known in (("user", table["user"] != ""), ("venue_id", table["venue_id"] != "")):
        check(table, column, known, "is missing")
    table, lat, lon = _located(table)
    time = _local_times(table, timezone and known_timezone(timezone), lat, lon)
    checkins = table[["user", "venue_id"]].assign(category=own_kinds(table["category"]), lat=lat, lon=lon, time=time)
    return checkins.reset_index(drop=True)


def _located(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The rows whose venue has a position, with their latitudes and longitudes."""
    own = pd.DataFrame(np.column_stack(coordinates(table)), table.index).dropna().reindex(table.index)
    lat, lon = own.fillna(own.groupby(table["venue_id"]).transform("first")).to_numpy().T
    known = np.isfinite(lat)
    if known.mean() < 1 - _MOST_UNLOCATED:
        check(table, "venue_id", known, "has no position: its latitude or longitude is empty, or both are 0")
    if not known.all():
        left_out = f"{(~known).sum():,} of {len(known):,} check-ins"
        logging.getLogger(__name__).warning("%s: left out %s, which have no position.", table.attrs["source"], left_out)
    return table[known], lat[known], lon[known]


def _local_times(table: pd.DataFrame, timezone: str | None, lat: np.ndarray, lon: np.ndarray) -> pd.Series:
    if table["local_time"].str.match(r"\d\d?:\d\d").all():  # the time of day alone
        check(table, "local_time", np.full(len(table), "date" in table), "has no date, and there is no date column")
        table = table.assign(local_time=table["date"] + " " + table["local_time"])
    times = timestamps(table, "local_time")
    if times.dt.tz is None:
        if "utc" not in table.attrs["headers"]["local_time"].lower():
            return times
        times = times.dt.tz_localize("UTC")
    if timezone is None and "timezone_offset" in table:
        minutes = numbers(table, "timezone_offset", low=-900, high=900)
        hours = abs(minutes).max() <= 14  # no zone is so few minutes from UTC
        return times.dt.tz_localize(None) + pd.to_timedelta(minutes * (60 if hours else 1), unit="min")
    return times.dt.tz_convert(timezone or timezone_at(lat, lon)).dt.tz_localize(None)
