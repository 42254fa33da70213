"""When places are open, as tables that answer for many places at once."""

import datetime as dt
from dataclasses import dataclass
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import opening_hours
import pandas as pd
from numpy.typing import ArrayLike

from trajllm_graph.city.categories import usual_hours
from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_START, Day
from trajllm_graph.vocabulary import Category

Spells = tuple[tuple[int, int], ...]  # the minutes at which a place opens and closes during one day


@dataclass(frozen=True)
class DayHours:
    """One day's opening hours. Places that keep the same hours share a row of `closing`."""

    closing: np.ndarray  # [row, minute]: when the open spell that holds the minute ends, or 0 if closed
    place_row: np.ndarray
    category_row: np.ndarray

    def closes(self, places: ArrayLike, minute: ArrayLike) -> np.ndarray:
        """When the open spell that holds `minute` ends: at most the day's length, and `<= minute` if closed."""
        return self._lookup(self.place_row[np.asarray(places)], minute)

    def usual_closes(self, categories: ArrayLike, minute: ArrayLike) -> np.ndarray:
        """The same, for a category's usual hours."""
        return self._lookup(self.category_row[np.asarray(categories)], minute)

    def _lookup(self, rows: np.ndarray, minute: ArrayLike) -> np.ndarray:
        return np.asarray(self.closing[rows, np.minimum(minute, self.closing.shape[1] - 1)], np.int64)


class OpeningHours:
    """A city's opening hours: each place's own, or else its category's. Workplaces never close."""

    def __init__(self, city: City) -> None:
        codes, texts = pd.factorize(city.places["opening_hours"])
        own = np.array([is_readable(text) for text in texts], bool)[codes] & (city.category != Category.WORKPLACE)
        self._place_schedule = np.where(own, len(Category) + codes, city.category)
        self._schedules = [
            _schedule(text if is_readable(text) else "off", city) for text in (*usual_hours().values(), *texts)
        ]
        self.on = lru_cache(maxsize=4)(self._on)

    def _on(self, day: Day) -> DayHours:
        rows: dict[Spells, int] = {}
        row = np.array([rows.setdefault(_spells(schedule, day), len(rows)) for schedule in self._schedules])
        closing = np.zeros((len(rows), day.length + 1), np.int16)
        for spells, index in rows.items():
            for opens, closes in spells:
                closing[index, opens:closes] = closes
        return DayHours(closing, row[self._place_schedule], row[: len(Category)])


def is_readable(text: str) -> bool:
    """Whether a text is in OpenStreetMap's opening_hours syntax."""
    return bool(text) and opening_hours.validate(text)


def _schedule(text: str, city: City) -> opening_hours.OpeningHours:
    zone, centre = ZoneInfo(city.timezone), (city.plane.lat, city.plane.lon)
    try:
        return opening_hours.OpeningHours(text, zone, city.country, centre, auto_country=False)
    except opening_hours.UnknownCountryError:  # type: ignore[attr-defined]
        return opening_hours.OpeningHours(text, zone, None, centre, auto_country=False)


def _spells(schedule: opening_hours.OpeningHours, day: Day) -> Spells:
    dawn = dt.datetime.combine(day.date, DAY_START)

    def minute(time: dt.datetime) -> int:
        return min(day.elapsed((time.replace(tzinfo=None) - dawn) // dt.timedelta(minutes=1)), day.length)

    spells: list[tuple[int, int]] = []
    for start, end, state, _ in schedule.intervals(dawn, dawn + dt.timedelta(days=1)):
        if state == opening_hours.State.OPEN:
            continues = spells and spells[-1][1] == minute(start)  # only the comment changed
            spells.append((spells.pop()[0] if continues else minute(start), minute(end)))
    return tuple(spells)
