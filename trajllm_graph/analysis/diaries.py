"""Reads a travel survey, one row a stop, into the layout that `stops.py` describes."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.analysis.diary_words import VOCABULARIES, clock_minutes
from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES, SURVEY_MODES, changes
from trajllm_graph.city.calendar import Calendar, calendar_at
from trajllm_graph.clock import DAY_TYPES, MINUTES_PER_DAY, WEEKDAYS
from trajllm_graph.errors import InputError, unknown
from trajllm_graph.tabular import booleans, check, coordinates, missing_column, numbers, read_table, timestamps

COLUMNS = {
    "person": ("person_id", "persid", "pid", "respondent", "respondent_id", "user", "user_id", "agent_id"),
    "household": ("household_id", "hhid", "hh", "hid"),
    "seq": ("sequence", "stop", "stop_no", "stop_number", "order"),
    "activity": ("purpose", "activity_type", "act"),
    "depart_min": ("depart", "departure", "depart_time", "departure_time", "end_time", "leave", "leave_time"),
    "mode": ("travel_mode", "main_mode", "transport_mode", "arrival_mode"),
    "lat": ("latitude", "y"),
    "lon": ("longitude", "lng", "long", "x"),
    "weight": ("person_weight", "wgt", "expansion_factor"),
    "date": ("travel_date", "diary_date"),
    "weekday": ("day_of_week", "day_type", "dow", "travel_day", "day"),
    "age": (),
    "sex": ("gender",),
    "employed": ("is_employed", "worker"),
}
REQUIRED = ("person", "activity", "depart_min")
_TRIP_COLUMN = (  # any of these marks a table of trips
    *("trip_id", "trip_no", "trip_num", "trip_number", "origin", "destination", "o_purpose", "d_purpose"),
    *("origin_purpose", "destination_purpose", "origin_activity", "destination_activity", "trip_purpose", "trippurp"),
)
_NOT_TRIPS = (
    "Diaries need one row for each stop: first the place where the day began, and with each stop the time of leaving "
    "it. Read as stops, trips would lose one trip a day and give each activity another's time."
)
_NOISE_MINUTES = 120  # surveys blur times, so a departure may come a little before the last one
_ENOUGH_TO_TELL = 30  # distinct departure times
_MOST_LISTED = 20  # unclear labels in one message

Labels = Mapping[str, Mapping[Any, str]]  # for a column, the meanings of some of its labels


def read_diaries(path: str | Path, calendar: Calendar | None = None, labels: Labels | None = None) -> pd.DataFrame:
    """A survey's stops. `day_type`, `age`, `sex` and `employed` are added when the file has them.

    Day types follow `calendar`, which by default is that of the place where the stops are.
    """
    table, day, _ = _read(path, labels or {})
    opens, (lat, lon) = changes(day), _positions(table)
    household = table["household"].mask(table["household"] == "", table["person"]) if "household" in table else None
    stops = {
        "day": day,
        "person": table["person"].to_numpy(),
        "household": pd.factorize(table["person"] if household is None else household)[0],
        "seq": np.arange(len(day)) - np.flatnonzero(opens)[day],
        "activity": pd.Categorical(table["activity"], SURVEY_ACTIVITIES),
        "depart_min": _departures(table, day),
        "mode": pd.Categorical(np.where(opens, None, table.get("mode", "other")), SURVEY_MODES),
        "lat": lat,
        "lon": lon,
    }
    about = _about_each_day(table[opens])
    if "date" in table or "weekday" in table:
        about["day_type"] = pd.Categorical(_day_types(table[opens], calendar or calendar_at(lat, lon)), DAY_TYPES)
    return pd.DataFrame(stops | {name: values[day] for name, values in about.items()})


def diary_labels(path: str | Path, labels: Labels | None = None) -> pd.DataFrame:
    """How a survey's labels are read: each one's `column`, `label`, `meaning` and number of `rows`.

    Args:
        path: The diaries.
        labels: Meanings by column and label, which settle unclear labels and override the rest.

    Example:
        >>> tg.diary_labels("diaries.csv", {"activity": {"Non-work": "leisure"}})  # needs that file
    """
    return _read(path, labels or {})[2]


def _read(path: str | Path, labels: Labels) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The rows in order and with their labels understood, each row's day, and the list of the labels' meanings."""
    table, day = _in_order(_read_columns(path))
    table, meanings = _with_meanings(table, changes(day), labels)
    _refuse_trips(table, changes(day))
    return table, day, meanings


def _read_columns(path: str | Path) -> pd.DataFrame:
    table = read_table(path, COLUMNS | {"trip": _TRIP_COLUMN})
    for name in REQUIRED:
        if name not in table:
            advice = f"It seems to have one row for each trip. {_NOT_TRIPS}" if "trip" in table else "It is required."
            raise missing_column(table, name, COLUMNS[name], advice)
    for name, other in (("lat", "lon"), ("lon", "lat")):
        if other in table and name not in table:
            raise missing_column(table, name, COLUMNS[name], f"It is needed with {other}.")
    check(table, "person", table["person"] != "", "is empty")
    return table


def _in_order(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows day by day, in the order of `seq` or else of the file, and each one's day."""
    keys = [name for name in ("household", "person", "date", "weekday") if name in table]
    day = table.groupby(keys, sort=False).ngroup().to_numpy()
    seq = numbers(table, "seq") if "seq" in table else np.arange(len(table))
    order = np.lexsort((seq, day))
    table, day = table.iloc[order], day[order]
    problem = "is repeated within one person's day. If people report several days, add a date column"
    check(table, "seq", changes(day) | changes(seq[order]), problem)
    return table, day


def _with_meanings(table: pd.DataFrame, opens: np.ndarray, labels: Labels) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with each label replaced by its meaning, and the list of those meanings."""
    if misnamed := labels.keys() - VOCABULARIES.keys():
        raise unknown("column of labels", min(misnamed), VOCABULARIES)
    rows_read = {
        "activity": np.ones_like(opens),
        "mode": ~opens,
        "weekday": opens & ("date" not in table),
        "sex": opens,
    }
    found, replaced = [], {}
    for column, rows in rows_read.items():
        counts = table.loc[rows, column].value_counts(sort=False) if column in table else pd.Series()
        meanings = _meanings(column, counts.index.tolist(), labels.get(column, {}))
        found += [(column, label, meanings[label], count) for label, count in counts.items()]
        if meanings:
            replaced[column] = table[column].map(meanings)
    if unclear := [(column, label) for column, label, meaning, _ in found if meaning is None]:
        column, label = unclear[0]
        others = ", ".join(f"{name} {text[:40]!r}" for name, text in unclear[1:_MOST_LISTED])
        problem = (
            f"is not clearly one of: {', '.join(VOCABULARIES[column].words)}. "
            + f"Also unclear: {others}. " * bool(others)
            + f'Give each its meaning, as in --label "{column}:{label[:80]}=MEANING", or with labels= in Python'
        )
        rows = table[rows_read[column]]
        check(rows, column, rows[column] != label, problem)
    return table.assign(**replaced), pd.DataFrame(found, columns=["column", "label", "meaning", "rows"])


def _meanings(column: str, found: list[str], given: Mapping[Any, str]) -> dict[str, str | None]:
    """The meaning of each label found: the user's if given, in any case, and otherwise the vocabulary's."""
    vocabulary = VOCABULARIES[column]
    chosen = {str(label).strip().casefold(): str(meaning).strip().lower() for label, meaning in given.items()}
    if others := set(chosen.values()) - vocabulary.words.keys():
        raise unknown(f"meaning of {column}", min(others), vocabulary.words)
    if unused := sorted(chosen.keys() - {label.casefold() for label in found}):
        warnings.warn(f"The diaries have no {column} {', '.join(map(repr, unused))}.", stacklevel=1)
    return {label: chosen.get(label.casefold()) or vocabulary.meaning(label) for label in found}


def _refuse_trips(table: pd.DataFrame, opens: np.ndarray) -> None:
    """Days of stops mostly begin and end at home. A trip's row names one end only, and always has a departure."""
    closes, home = np.roll(opens, -1), (table["activity"] == "home").to_numpy()
    like_trips = table["depart_min"][closes].str.contains(r"\d").to_numpy() & ~(home[opens] & home[closes])
    days_out = (~(closes[opens] & home[opens])).sum()
    if like_trips.sum() > days_out / 2:
        raise InputError(
            f"{table.attrs['source']} seems to have one row for each trip: {like_trips.sum():,} of its {days_out:,} "
            f"days out end with a departure, and do not both begin and end at home. {_NOT_TRIPS}"
        )


def _positions(table: pd.DataFrame) -> np.ndarray:
    """Latitudes and longitudes. Surveys write 0,0, or a code such as -1,-1, for a stop that was not located."""
    lat, lon = coordinates(table) if "lat" in table else np.full((2, len(table)), np.nan)
    coded = (lat == lon) & (lat <= 0) & (lat % 1 == 0)
    return np.where(coded | np.isnan(lat + lon), np.nan, [lat, lon])


def _departures(table: pd.DataFrame, day: np.ndarray) -> np.ndarray:
    """Minutes after the day's first midnight. A clock that jumps back by over 12 hours has passed the next one."""
    leaves = ~np.r_[changes(day)[1:], True]
    leaving, minutes = table[leaves], np.full(len(day), np.nan)
    if leaving["depart_min"].str.contains(r"\d[:h]\d").any():
        minutes[leaves] = leaving["depart_min"].astype("category").map(clock_minutes).to_numpy(float)
        check(leaving, "depart_min", ~np.isnan(minutes[leaves]), "is not a time like 09:44")
    else:
        minutes[leaves] = numbers(leaving, "depart_min", low=0, high=2 * MINUTES_PER_DAY)
        _refuse_other_units(table, np.unique(minutes[leaves]))
    wrapped = pd.Series(np.diff(minutes, prepend=np.nan) < -MINUTES_PER_DAY / 2).groupby(day).cummax().to_numpy()
    minutes += MINUTES_PER_DAY * (wrapped & (minutes < MINUTES_PER_DAY / 2))
    backwards = np.diff(minutes, prepend=np.nan) < -_NOISE_MINUTES
    check(table, "depart_min", ~backwards, "is hours before the stop before it. Are the day's rows in order?")
    return minutes


def _refuse_other_units(table: pd.DataFrame, distinct: np.ndarray) -> None:
    in_hours = len(distinct) and distinct.max() <= 48
    if in_hours or (len(distinct) >= _ENOUGH_TO_TELL and (distinct % 100 < 60).all()):
        raise InputError(
            f"{table.attrs['source']}: {table.attrs['headers']['depart_min']} looks like "
            f"{'hours or days' if in_hours else 'HHMM'}. Write times as minutes after midnight (584) or as 09:44."
        )


def _about_each_day(first: pd.DataFrame) -> dict[str, Any]:
    """What each day's first row says about the day and the person."""
    about: dict[str, Any] = {"weight": numbers(first, "weight", None if "weight" in first else 1, low=0)}
    if not about["weight"].any():
        raise InputError(f"{first.attrs['source']}: every weight is 0.")
    if "age" in first:
        about["age"] = numbers(first, "age", np.nan, low=0, high=120)
    if "sex" in first:
        about["sex"] = pd.Categorical(first["sex"].mask(first["sex"] == "unknown"), ("male", "female"))
    if "employed" in first:
        about["employed"] = booleans(first.replace({"employed": {"": "no"}}), "employed")  # children are not asked
    return about


def _day_types(first: pd.DataFrame, calendar: Calendar) -> np.ndarray:
    if "date" in first:
        codes, dates = pd.factorize(timestamps(first, "date").dt.date)
        return np.array([calendar.day(date, "UTC").type for date in dates])[codes]
    named = {name.lower(): calendar.usual_type(name) for name in WEEKDAYS} | {"holiday": "sunday"}
    types = first["weekday"].map(lambda day: named.get(day, day)).to_numpy(object, copy=True)
    either = types == "weekend"  # counts as Saturday and Sunday in turn
    types[either] = np.resize(DAY_TYPES[1:], either.sum())
    return types
