"""The layout that travel surveys and runs are compared in: one row a stop, day by day and in order.

`day` numbers the person-days from 0, and `household` is an integer. `depart_min` is the minute of leaving, counted from
midnight (it can pass 1440), and is NaN at a day's last stop. `mode` is the mode of arriving, and is NaN at the first.
A run's stops also have `place` and `date`, both as integers.
"""

import datetime as dt
from collections.abc import Mapping

import numpy as np
import pandas as pd

from trajllm_graph.clock import MINUTES_PER_DAY
from trajllm_graph.geo import EARTH_RADIUS_KM, haversine_km
from trajllm_graph.vocabulary import Mode

SURVEY_ACTIVITIES = ("home", "work", "education", "shopping", "errand", "escort", "leisure")
SURVEY_MODES = (*Mode.labels(), "other")

_AS_SURVEYED = {"sleep": "home", "meal": "leisure", "sport": "leisure", "worship": "leisure"}

_EPOCH = dt.date(1970, 1, 1)


def stops_of_run(stays: pd.DataFrame, trips: pd.DataFrame, agents: pd.DataFrame | None = None) -> pd.DataFrame:
    """A run's days as a survey would record them. Stays in a row at one place are one stop, named after the first."""
    agent, date, place = stays["agent_id"].to_numpy(), day_numbers(stays["date"]), pd.factorize(stays["place_id"])[0]
    new_day = changes(agent) | changes(date)
    first = np.flatnonzero(new_day | changes(place))
    last = np.r_[first[1:], len(stays)] - 1
    opens, stops = new_day[first], stays.iloc[first]
    leaves = wall_minutes(stays["end"].iloc[last]) - date[first] * MINUTES_PER_DAY
    day = np.cumsum(opens) - 1
    return pd.DataFrame(
        {
            "day": day,
            "person": agent[first],
            "household": agent[first] if agents is None else agents["household_id"].to_numpy()[agent[first]],
            "seq": np.arange(len(first)) - np.flatnonzero(opens)[day],
            "activity": _surveyed_activity(stops),
            "depart_min": np.where(np.r_[opens[1:], True], np.nan, leaves),
            "mode": pd.Categorical.from_codes(np.where(opens, -1, _arrival_mode(stops, trips)), SURVEY_MODES),
            "lat": stops["lat"].to_numpy(float),
            "lon": stops["lon"].to_numpy(float),
            "weight": 1.0,
            "place": place[first],
            "date": date[first],
        }
    )


def trip_km(stops: pd.DataFrame) -> np.ndarray:
    """The great-circle length of the trip to each stop; NaN at a day's first."""
    lat, lon = stops["lat"].to_numpy(float), stops["lon"].to_numpy(float)
    return np.where(changes(stops["day"].to_numpy()), np.nan, haversine_km(np.roll(lat, 1), np.roll(lon, 1), lat, lon))


def gyration_km(group: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """The radius of gyration of each group's points. Groups are numbered from 0."""
    phi, turn, size = np.radians(lat), np.radians(lon), np.bincount(group)
    axes = (np.cos(phi) * np.cos(turn), np.cos(phi) * np.sin(turn), np.sin(phi))
    spread = sum(np.bincount(group, (axis - (np.bincount(group, axis) / size)[group]) ** 2) for axis in axes)
    return np.asarray(EARTH_RADIUS_KM * np.sqrt(spread / size))


def changes(values: np.ndarray) -> np.ndarray:
    """Where a value differs from the one before it; true at the first."""
    return np.r_[True, values[1:] != values[:-1]][: len(values)]


def codes_of(labels: pd.Series, known: tuple[str, ...], renamed: Mapping[str, str] | None = None) -> np.ndarray:
    """Each label's position in `known`, or -1."""
    codes, distinct = pd.factorize(labels)
    return np.r_[pd.Index(known).get_indexer([(renamed or {}).get(label, label) for label in distinct]), -1][codes]


def _surveyed_activity(stops: pd.DataFrame) -> pd.Categorical:
    codes = codes_of(stops["activity"], SURVEY_ACTIVITIES, _AS_SURVEYED)
    return pd.Categorical.from_codes(np.where(stops["category"] == "home", 0, codes), SURVEY_ACTIVITIES)


def _arrival_mode(stops: pd.DataFrame, trips: pd.DataFrame) -> np.ndarray:
    trip = pd.Index(_moment(trips, "arrive")).get_indexer(_moment(stops, "start"))
    return np.r_[codes_of(trips["mode"], SURVEY_MODES), -1][trip]


def _moment(table: pd.DataFrame, column: str) -> np.ndarray:
    """One integer for an agent and an instant."""
    minute = table[column].to_numpy("datetime64[m]").astype(np.int64)
    return np.asarray((table["agent_id"].to_numpy(np.int64) << 32) + minute)


def wall_minutes(times: pd.Series) -> np.ndarray:
    """Wall-clock minutes since 1970-01-01."""
    return np.asarray(times.dt.tz_localize(None).to_numpy().astype("datetime64[m]").astype(np.int64))


def day_numbers(dates: pd.Series) -> np.ndarray:
    """Days since 1970-01-01."""
    codes, distinct = pd.factorize(dates)
    return np.asarray(np.array(list(distinct), "datetime64[D]").astype(np.int64)[codes])


def date_of(day_number: int) -> dt.date:
    return _EPOCH + dt.timedelta(days=int(day_number))
