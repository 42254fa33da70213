"""Reads a travel survey, one row a stop, into the layout that `stops.py` describes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.analysis import diary_words as words
from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES, SURVEY_MODES, changes
from trajllm_graph.city.calendar import WEEKDAYS, Calendar, calendar_at
from trajllm_graph.clock import DAY_TYPES, MINUTES_PER_DAY
from trajllm_graph.errors import InputError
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
_NOISE_MINUTES = 120  # surveys blur times, so a departure may come a little before the last one
_ENOUGH_TO_TELL = 30  # distinct departure times


def read_diaries(path: str | Path, calendar: Calendar | None = None) -> pd.DataFrame:
    """A survey's stops. `day_type`, `age`, `sex` and `employed` are added when the file has them.

    Day types follow `calendar`, which by default is that of the place where the stops are.
    """
    table = read_table(path, COLUMNS, REQUIRED)
    for name, other in (("lat", "lon"), ("lon", "lat")):
        if other in table and name not in table:
            raise missing_column(table, name, COLUMNS[name], f"It is needed with {other}.")
    check(table, "person", table["person"] != "", "is empty")
    table, day = _in_order(table)
    opens, (lat, lon) = changes(day), coordinates(table) if "lat" in table else np.full((2, len(day)), np.nan)
    mode = _labels(table, "mode", words.MODES) if "mode" in table else np.full(len(table), "other")
    household = table["household"].mask(table["household"] == "", table["person"]) if "household" in table else None
    stops = {
        "day": day,
        "person": table["person"].to_numpy(),
        "household": pd.factorize(table["person"] if household is None else household)[0],
        "seq": np.arange(len(day)) - np.flatnonzero(opens)[day],
        "activity": pd.Categorical(_labels(table, "activity", words.ACTIVITIES), SURVEY_ACTIVITIES),
        "depart_min": _departures(table, day),
        "mode": pd.Categorical(pd.Series(mode).mask(opens), SURVEY_MODES),
        "lat": lat,
        "lon": lon,
    }
    about = _about_each_day(table[opens])
    if "date" in table or "weekday" in table:
        about["day_type"] = pd.Categorical(_day_types(table[opens], calendar or calendar_at(lat, lon)), DAY_TYPES)
    return pd.DataFrame(stops | {name: values[day] for name, values in about.items()})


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


def _labels(table: pd.DataFrame, column: str, spellings: words.Spellings) -> np.ndarray:
    codes, distinct = pd.factorize(table[column])
    labels = np.array([words.label_of(text, spellings) for text in distinct], object)[codes]
    choices = ", ".join(dict.fromkeys(label for label, _ in spellings if label))
    check(table, column, pd.notna(labels), f"is not a spelling of any of: {choices}")
    return np.asarray(labels)


def _departures(table: pd.DataFrame, day: np.ndarray) -> np.ndarray:
    """Minutes after the day's first midnight. A clock that jumps back by over 12 hours has passed the next one."""
    leaves = ~np.r_[changes(day)[1:], True]
    leaving, minutes = table[leaves], np.full(len(day), np.nan)
    if leaving["depart_min"].str.contains(r"\d[:h]\d").any():
        minutes[leaves] = leaving["depart_min"].astype("category").map(words.clock_minutes).to_numpy(float)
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
        about["sex"] = pd.Categorical(
            pd.Series(_labels(first, "sex", words.SEXES)).replace("", None), ("male", "female")
        )
    if "employed" in first:
        about["employed"] = booleans(first.replace({"employed": {"": "no"}}), "employed")  # children are not asked
    return about


def _day_types(first: pd.DataFrame, calendar: Calendar) -> np.ndarray:
    if "date" in first:
        codes, dates = pd.factorize(timestamps(first, "date").dt.date)
        return np.array([calendar.day(date, "UTC").type for date in dates])[codes]
    types = _labels(first, "weekday", words.DAYS)
    for name in WEEKDAYS:
        types[first["weekday"].str.lower().str.startswith(name[:3].lower()).to_numpy()] = calendar.usual_type(name)
    either = types == "weekend"  # counts as Saturday and Sunday in turn
    types[either] = np.resize(DAY_TYPES[1:], either.sum())
    return types
