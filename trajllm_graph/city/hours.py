"""When places are open, as tables that answer for many places at once."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from zoneinfo import ZoneInfo

import numpy as np
import opening_hours
import pandas as pd
from numpy.typing import ArrayLike

from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_START, Day
from trajllm_graph.vocabulary import SCHOOLS, Category

Intervals = tuple[tuple[int, int], ...]  # the minutes at which a place opens and closes during one day

_WEEKDAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
_HOLIDAY = re.compile(r"\b[PS]H\b")
_COMMENTED_RULE = re.compile(r'(?:^|;|\|\||(?<=:\d\d|off),|(?<="),)([^;|":]*)"[^"]*"|"[^"]*"')  # without a clock time
_STATE = re.compile(r"24/7|open|off|closed|unknown|sunrise|sunset|dawn|dusk")
_CLOSED_IN_BREAKS = [category for category in SCHOOLS if category != Category.PRESCHOOL]


@dataclass(frozen=True)
class DayHours:
    """One day's opening hours. Places that keep the same hours share a row of `closing`."""

    closing: np.ndarray  # [row, minute]: when the open interval that holds the minute ends, or 0 if closed
    place_row: np.ndarray
    category_row: np.ndarray

    def closes(self, places: ArrayLike, minute: ArrayLike) -> np.ndarray:
        """When the open interval that holds `minute` ends: at most the day's length, and `<= minute` if closed."""
        return self._lookup(self.place_row[np.asarray(places)], minute)

    def usual_closes(self, categories: ArrayLike, minute: ArrayLike) -> np.ndarray:
        """The same, for a category's usual hours."""
        return self._lookup(self.category_row[np.asarray(categories)], minute)

    def _lookup(self, rows: np.ndarray, minute: ArrayLike) -> np.ndarray:
        return np.asarray(self.closing[rows, np.minimum(minute, self.closing.shape[1] - 1)], np.int64)


class OpeningHours:
    """A city's opening hours: each place's own, or else its category's. Workplaces never close.

    A place's own hours follow the date, and a category's follow the day type. Schools close in a school break.
    """

    def __init__(self, city: City) -> None:
        codes, texts = pd.factorize(city.places["opening_hours"])
        readable = [readable_hours(text) for text in texts]
        own = np.array(list(map(bool, readable)), bool)[codes] & (city.category != Category.WORKPLACE)
        self._city, self._place_schedule = city, np.where(own, len(city.categories) + codes, city.category)
        self._usual = [facts.hours for facts in city.categories.facts.values()]
        self._own = [text or "off" for text in readable]
        self._parse = cache(partial(_schedule, city=city))
        self.on = lru_cache(maxsize=4)(self._on)

    def _on(self, day: Day) -> DayHours:
        rows: dict[Intervals, int] = {(): 0}
        row = np.array([rows.setdefault(intervals, len(rows)) for intervals in self._open_intervals(day)])
        closing = np.zeros((len(rows), day.length + 1), np.int16)
        for intervals, index in rows.items():
            for opens, closes in intervals:
                closing[index, opens:closes] = closes
        place_row, category_row = row[self._place_schedule], row[: len(self._usual)]
        if day.school_break:
            place_row[np.isin(self._city.category, _CLOSED_IN_BREAKS)] = category_row[_CLOSED_IN_BREAKS] = 0
        return DayHours(closing, place_row, category_row)

    def _open_intervals(self, day: Day) -> list[Intervals]:
        """Of each category, then of each distinct text."""
        days = self._city.day(day.date - dt.timedelta(1)), day, self._city.day(day.date + dt.timedelta(1))
        weekday = {"weekday": min(day.date.weekday(), 4), "saturday": 5, "sunday": 6}[day.type]
        same_type = day.date + dt.timedelta(weekday - day.date.weekday())
        usual = [_intervals(self._parse(_with_holidays(text, [], same_type)), same_type, day) for text in self._usual]
        return usual + [
            _intervals(self._parse(_with_holidays(text, days, day.date)), day.date, day) for text in self._own
        ]


def readable_hours(text: str) -> str:
    """A source's hours without the rules that are only a remark, or "" if they cannot be read or nothing is left.

    The opening-hours library takes a rule such as `Sa "by appointment"` to mean open all day.
    """
    rules = _COMMENTED_RULE.sub(lambda rule: rule[0] if rule[1] is None or _STATE.search(rule[1]) else "", text)
    rules = rules.strip(";|, ")
    return next(filter(is_readable, (rules, rules.replace("–", "-"))), "")


def is_readable(text: str) -> bool:
    """Whether a text is in OpenStreetMap's opening_hours syntax."""
    return bool(text) and opening_hours.validate(text)


def _with_holidays(text: str, days: Sequence[Day], date: dt.date) -> str:
    """Hours in which PH and SH are replaced by the weekdays of those `days` that are public and school holidays.

    The opening-hours library takes no calendar but its own national one, which is left to rules such as "PH +1 day".
    """

    def weekdays(match: re.Match[str]) -> str:
        dates = [day.date for day in days if (day.holiday if match[0] == "PH" else day.school_break)]
        return ",".join(_WEEKDAYS[each.weekday()] for each in dates or [date + dt.timedelta(3)])  # or a far day

    replaced = _HOLIDAY.sub(weekdays, text)
    return replaced if replaced == text or is_readable(replaced) else text


def _schedule(text: str, city: City) -> opening_hours.OpeningHours:
    zone, centre = ZoneInfo(city.timezone), (city.plane.lat, city.plane.lon)
    try:
        return opening_hours.OpeningHours(text, zone, city.country, centre, auto_country=False)
    except opening_hours.UnknownCountryError:  # type: ignore[attr-defined]
        return opening_hours.OpeningHours(text, zone, None, centre, auto_country=False)


def _intervals(schedule: opening_hours.OpeningHours, date: dt.date, day: Day) -> Intervals:
    """The hours that hold on `date`, in the minutes of `day`."""
    dawn = dt.datetime.combine(date, DAY_START)

    def minute(time: dt.datetime) -> int:
        return min(day.elapsed((time.replace(tzinfo=None) - dawn) // dt.timedelta(minutes=1)), day.length)

    intervals: list[tuple[int, int]] = []
    for start, end, state, _ in schedule.intervals(dawn, dawn + dt.timedelta(days=1)):
        if state == opening_hours.State.OPEN:
            continues = intervals and intervals[-1][1] == minute(start)  # only the comment changed
            intervals.append((intervals.pop()[0] if continues else minute(start), minute(end)))
    return tuple(intervals)
