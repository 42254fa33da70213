"""The simulated day, which runs from 04:00 to 04:00 local time.

Inside the simulator a time is whole minutes elapsed since that day's 04:00.
"""

import datetime as dt
import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, get_args
from zoneinfo import ZoneInfo

import numpy as np

from trajllm_graph.errors import InputError

DAY_START = dt.time(4)
MINUTES_PER_DAY = 1440
DAY_TYPES = ("weekday", "saturday", "sunday")
WeekdayName = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
WEEKDAYS: tuple[str, ...] = get_args(WeekdayName)  # not strftime's, which follow the locale


def since_day_start(time: dt.time) -> int:
    """Where a clock time falls in an ordinary simulated day: 04:00 is 0, and 03:00 is 1380."""
    return ((time.hour - DAY_START.hour) * 60 + time.minute) % MINUTES_PER_DAY


def clock_minutes(time: object) -> int:
    """`since_day_start` for a time written as HH:MM."""
    if not (match := re.fullmatch(r"([01]?\d|2[0-4]):([0-5]\d)(:00)?", str(time).strip())):
        raise InputError(f"A time must be written as HH:MM, such as 18:30, not as {time!r}.")
    return since_day_start(dt.time(int(match[1]) % 24, int(match[2])))


def row_and_minute(rows: np.ndarray, minutes: np.ndarray) -> np.ndarray:
    """One number for each pair, which sorts by row and then by minute. A day has fewer than 2**11 minutes."""
    return np.asarray(rows << 11 | minutes)


@dataclass(frozen=True)
class Day:
    """One simulated day in one city. `City.day` makes it from the city's calendar."""

    date: dt.date
    timezone: str
    holiday: str | None = None
    type: str = "weekday"  # of DAY_TYPES: a working day, the lighter weekend day, or the day of rest or a holiday
    school_break: bool = False  # schools and colleges are closed, and preschools are open

    @property
    def number(self) -> int:
        """The day's ordinal, for hashing and for counting days between visits."""
        return self.date.toordinal()

    @property
    def student_type(self) -> str:
        """The day type that students follow: a weekday in a school break is like a Saturday."""
        return "saturday" if self.school_break and self.type == "weekday" else self.type

    @cached_property
    def start(self) -> dt.datetime:
        """The day's first instant, in UTC."""
        return dt.datetime.combine(self.date, DAY_START, ZoneInfo(self.timezone)).astimezone(dt.UTC)

    @cached_property
    def length(self) -> int:
        """Minutes in the day: 1440, except when the clocks change."""
        return self.elapsed(MINUTES_PER_DAY)

    def elapsed(self, clock_minutes: int) -> int:
        """Minutes really elapsed when the wall clock has moved `clock_minutes` past 04:00."""
        wall = dt.datetime.combine(self.date, DAY_START, ZoneInfo(self.timezone)) + dt.timedelta(minutes=clock_minutes)
        return int((wall.astimezone(dt.UTC) - self.start).total_seconds() // 60)

    def label(self, minute: int) -> str:
        """The wall clock, as HH:MM, `minute` minutes into the day."""
        return f"{(self.start + dt.timedelta(minutes=int(minute))).astimezone(ZoneInfo(self.timezone)):%H:%M}"

    @cached_property
    def labels(self) -> np.ndarray:
        """`label` for every minute."""
        if self.length == MINUTES_PER_DAY:
            return ordinary_labels()
        return np.array([self.label(minute) for minute in range(self.length + 1)])

    @cached_property
    def minutes_at(self) -> np.ndarray:
        """`elapsed` for every minute of the wall clock. A time that the clocks skip is when they jump."""
        if self.length == MINUTES_PER_DAY:
            return np.arange(MINUTES_PER_DAY + 1)
        backwards = [self.elapsed(minute) for minute in range(MINUTES_PER_DAY, -1, -1)]
        return np.asarray(np.minimum.accumulate(backwards)[::-1])


@cache
def ordinary_labels() -> np.ndarray:
    """HH:MM for every minute of a day on which the clocks do not change."""
    minutes = range(60 * DAY_START.hour, 60 * DAY_START.hour + MINUTES_PER_DAY + 1)
    return np.array([f"{minute // 60 % 24:02d}:{minute % 60:02d}" for minute in minutes])
