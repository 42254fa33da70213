"""A city's calendar: its weekend, public holidays and school breaks, as `calendar.toml` states them."""

import datetime as dt
import re
import tomllib
import unicodedata
from collections.abc import Container
from functools import cache
from typing import Annotated, Any, Self

import numpy as np
import tomlkit
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from trajllm_graph.city.location import Region, region_at
from trajllm_graph.clock import WEEKDAYS, Day, WeekdayName
from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import resource

_FULL_YEAR_OF_BREAKS = 60  # days; with fewer, the library lists only some of a year's school holidays
_A_MONDAY = dt.date(2025, 4, 7)

_TEMPLATE = """\
# The city's calendar. A date is "MM-DD" for every year, or "YYYY-MM-DD" for one.

# Whose public holidays and working weekend days apply, in the codes of the holidays library. "" is nobody's.
country = {country}
subdivisions = {subdivisions}

# On the rest day and on holidays, people follow the "sunday" of survey.toml. On other weekend days, its "saturday".
weekend = {weekend}
rest_day = {rest_day}

# Days that are worked, although they are holidays or at the weekend.
working_days = []

# In a year for which the library lists the subdivision's school holidays, those replace school_breaks.
official_school_breaks = true

# More days off, such as "06-24" = "Midsummer".
[holidays]
{holidays}
# The first and last day of each. These dates are assumptions: put in the city's own.
[school_breaks]
{school_breaks}"""


def _checked_date(date: object) -> str:
    text = str(date)
    try:
        if re.fullmatch(r"(\d{4}-)?\d\d-\d\d", text):
            dt.date.fromisoformat(f"2000-{text}"[-10:])
            return text
    except ValueError:
        pass
    raise ValueError('should be a date, as "MM-DD" or "YYYY-MM-DD"')


def _checked_span(span: tuple[str, str]) -> tuple[str, str]:
    first, last = span
    if len(first) != len(last) or (len(first) > len("MM-DD") and first > last):
        raise ValueError("should be a first and a last day, both with a year or both without")
    return span


Weekday = Annotated[WeekdayName, BeforeValidator(lambda name: str(name).strip().capitalize())]
Date = Annotated[str, BeforeValidator(_checked_date)]


class Calendar(BaseModel):
    """The contents of `calendar.toml`. An empty file means a weekend of Saturday and Sunday, and no holidays."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    country: Annotated[str, AfterValidator(str.upper)] = ""
    subdivisions: tuple[str, ...] = ()
    weekend: tuple[Weekday, ...] = ("Saturday", "Sunday")
    rest_day: Weekday = "Sunday"
    working_days: tuple[Date, ...] = ()
    official_school_breaks: bool = True
    holidays: dict[Date, str] = {}
    school_breaks: dict[str, Annotated[tuple[Date, Date], AfterValidator(_checked_span)]] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.weekend and self.rest_day not in self.weekend:
            raise ValueError(f"rest_day is {self.rest_day}, which is not in the weekend")
        if self.country and not _is_known(self.country):
            raise InputError(f"the holidays library knows no country {self.country!r}. Use a code such as FR.")
        known = _library(self.country).subdivisions if self.country else ()
        for code in self.subdivisions:
            if code not in known:
                raise unknown("subdivision", code, known)
        return self

    def day(self, date: dt.date, timezone: str) -> Day:
        """A date with its day type, holiday and school break."""
        if _listed(date, self.working_days):
            return Day(date, timezone, school_break=self._school_break(date))
        public, worked, _ = _official(self.country, self.subdivisions, date.year)
        holiday = self.holidays.get(_listed(date, self.holidays)) or public.get(date)
        day_type = "sunday" if holiday else "weekday" if date in worked else self.usual_type(WEEKDAYS[date.weekday()])
        return Day(date, timezone, holiday, day_type, self._school_break(date))

    def usual_type(self, weekday: str) -> str:
        """The day type of a day of the week, such as "Friday", when it is no holiday."""
        return "weekday" if weekday not in self.weekend else "sunday" if weekday == self.rest_day else "saturday"

    def _school_break(self, date: dt.date) -> bool:
        official = _official(self.country, self.subdivisions, date.year)[2] if self.official_school_breaks else set()
        if date in official or len(official) >= _FULL_YEAR_OF_BREAKS:
            return date in official
        return any(_within(date, *span) for span in self.school_breaks.values())


def calendar_at(lat: np.ndarray, lon: np.ndarray) -> Calendar:
    """The calendar of the place where most of the points lie. Positions may be NaN."""
    known = np.isfinite(lat) & np.isfinite(lon)
    return Calendar(**tomllib.loads(calendar_file(region_at(lat[known], lon[known]) if known.any() else None)))


def calendar_file(region: Region | None) -> str:
    """The `calendar.toml` that a city in this region starts with."""
    tables = _defaults()
    usual = tables["south" if region.lat < 0 else "north"] | tables.get(region.country, {}) if region else {}
    country = region.country if region and _is_known(region.country) else ""
    subdivisions = _subdivisions(region, usual) if region and country else []
    weekend = _weekend(country, subdivisions)
    values = {
        "country": country,
        "subdivisions": subdivisions,
        "weekend": weekend,
        "rest_day": usual.get("rest_day", "Sunday" if "Sunday" in weekend else "Friday"),
    }
    return _TEMPLATE.format(
        **{name: tomlkit.item(value).as_string() for name, value in values.items()},
        **{name: tomlkit.dumps(usual.get(name, {})) for name in ("holidays", "school_breaks")},
    )


def _weekend(country: str, subdivisions: list[str]) -> list[str]:
    """Where the law gives one day off a week, the day before it is a half day and counts as weekend too."""
    if not country:
        return ["Saturday", "Sunday"]
    library = _library(country, next(iter(subdivisions), None))
    days = [day for day in range(7) if library.is_weekend(_A_MONDAY + dt.timedelta(day))]
    return [WEEKDAYS[day] for day in (days if len(days) > 1 else (days[0] - 1, *days))]


def _subdivisions(region: Region, usual: dict[str, Any]) -> list[str]:
    """The library's codes for a region: from our table, or else by the longest name in the state's or the county's."""
    if not usual.get("regional", True):
        return []
    names, table = (region.state, region.county), usual.get("regions", {})
    if codes := [table[name] for name in names if name in table]:
        return codes
    aliases = _library(region.country).subdivisions_aliases
    for name in names:
        if found := [alias for alias in aliases if len(alias) > 2 and _words(alias) in _words(name)]:
            return [aliases[max(found, key=len)]]
    return []


def _words(name: str) -> str:
    """A name without case, accents or punctuation, and with a space at each end."""
    letters = "".join(char for char in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(char))
    return " " + re.sub(r"\W+", " ", letters).strip() + " "


def _listed(date: dt.date, dates: Container[str]) -> str:
    """The entry of `dates` that stands for a date, or ""."""
    return next((text for text in (date.isoformat(), f"{date:%m-%d}") if text in dates), "")


def _within(date: dt.date, first: str, last: str) -> bool:
    text = date.isoformat()[-len(first) :]
    return first <= text <= last if first <= last else not last < text < first


@cache
def _official(
    country: str, subdivisions: tuple[str, ...], year: int
) -> tuple[dict[dt.date, str], set[dt.date], set[dt.date]]:
    """A year's public holidays, working weekend days and school holidays, from the holidays library."""
    public: dict[dt.date, str] = {}
    worked: set[dt.date] = set()
    school: set[dt.date] = set()
    for code in (subdivisions or (None,)) if country else ():
        library = _library(country, code, years=(year, year + 1))  # New Year can be made up for in December
        public |= dict(library)
        worked |= library.weekend_workdays
        if "school" in library.supported_categories:
            school |= set(_library(country, code, years=year, categories="school"))
    return public, worked, school


def _library(country: str, subdivision: str | None = None, **options: Any) -> Any:
    import holidays

    return holidays.country_holidays(country, subdivision, language="en_US", **options)


def _is_known(country: str) -> bool:
    from holidays.registry import EntityLoader

    return country in EntityLoader.get_country_codes()


@cache
def _defaults() -> dict[str, Any]:
    return tomllib.loads(resource("data", "calendars.toml").read_text(encoding="utf-8"))
