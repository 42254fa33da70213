"""A scenario file: events, each with dates, a scope and effects."""

import datetime as dt
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from trajllm_graph.clock import MINUTES_PER_DAY, since_day_start
from trajllm_graph.errors import InputError
from trajllm_graph.files import resource
from trajllm_graph.settings import Date, one_or_many, validated
from trajllm_graph.tabular import read_toml
from trajllm_graph.vocabulary import Category, Mode, Role, as_label

MAX_EVENTS = 1000
EFFECTS = ("close", "open", "at_home", "curfew", "slow", "stop", "weather", "crowd")

_TIME = r"\s*([01]?\d|2[0-4])(?:[:.]([0-5]\d))?\s*(?:([ap])\.?m\.?\s*)?"  # hour, minute, and a or p
_HOURS = re.compile(f"{_TIME}(?:-|–|to){_TIME}", re.IGNORECASE)


def _venue_category(text: str) -> str:
    """The label of a category other than home. `with_new_places` checks that the city has it."""
    if as_label(text) == Category.HOME.label:
        raise ValueError("home is not a venue; use curfew or at_home to keep people in")
    return as_label(text)


_lower_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
CategoryName = Annotated[str, AfterValidator(_venue_category)]
ModeName = Annotated[str, AfterValidator(lambda text: Mode.parse(text).label)]
RoleName = Annotated[str, AfterValidator(lambda text: Role.parse(text).label)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, values: Any) -> Any:
        return {str(key).lower(): value for key, value in values.items()} if isinstance(values, dict) else values


class Point(_Part):
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)


class Area(Point):
    radius_km: float = Field(gt=0)


class Group(_Part):
    """The people who meet every condition given."""

    roles: Annotated[list[RoleName], one_or_many] = []
    sex: Annotated[Literal["male", "female"] | None, _lower_case] = None
    employed: bool | None = None
    min_age: int = 0
    max_age: int = 200
    share: Share = 1.0  # the same people on every day of the event


class NewPlace(Point):
    name: str = Field(min_length=1)
    category: CategoryName
    attraction: float = Field(10, gt=0, le=1e6)  # as a multiple of the category's average place


class Crowd(Point):
    name: str = Field(min_length=1)
    share: Share  # of the people in scope, who come if they are free


class Event(_Part):
    description: str = ""
    first: Date = Field(alias="from")
    last: Date | None = Field(None, alias="to")  # inclusive; without it the event never ends
    hours: str | None = None
    area: Area | None = None
    who: Group = Group()

    close: Annotated[list[CategoryName], one_or_many] = []
    open: Annotated[list[NewPlace], one_or_many] = []
    at_home: Annotated[list[Annotated[Literal["work", "education"], _lower_case]], one_or_many] = []
    curfew: bool = False
    slow: dict[ModeName, Annotated[float, Field(ge=0.1, le=1)]] = {}  # speed, as a share of the usual
    stop: Annotated[list[ModeName], one_or_many] = []
    weather: Share = 0.0  # severity
    crowd: Crowd | None = None

    @field_validator("close", mode="before")
    @classmethod
    def _all_venues(cls, value: Any) -> Any:
        return Category.labels()[1:] if str(value).lower() in ("all", "['all']") else value

    @field_validator("hours")
    @classmethod
    def _readable_hours(cls, hours: str | None) -> str | None:
        _span(hours)
        return hours

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.last and self.last < self.first:
            raise ValueError(f"'to' ({self.last}) is before 'from' ({self.first})")
        if self.who.min_age > self.who.max_age:
            raise ValueError("min_age is above max_age")
        if self.crowd and not self.hours:
            raise ValueError('a crowd needs hours, such as hours = "18:00-21:00"')
        if "walk" in self.stop:
            raise ValueError("walking cannot be stopped; use slow or curfew")
        return self

    def on(self, date: dt.date) -> bool:
        return self.first <= date <= (self.last or date)

    def spans(self, date: dt.date) -> list[tuple[int, int]]:
        """When the event is in force on a simulated day, in clock minutes after 04:00."""
        start, end = _span(self.hours)
        overnight = [(0, end - MINUTES_PER_DAY)] if end > MINUTES_PER_DAY and self.on(date - dt.timedelta(1)) else []
        return overnight + ([(start, min(end, MINUTES_PER_DAY))] if self.on(date) else [])


class Scenario(_Part):
    events: Annotated[list[Event], one_or_many] = Field([], alias="event", max_length=MAX_EVENTS)

    def warn_if_idle(self, first: dt.date, last: dt.date) -> None:
        """A scenario that is dated for other days would pass for one with no effect."""
        if self.events and not any(event.first <= last and (event.last or last) >= first for event in self.events):
            warnings.warn(f"No event of the scenario falls on the days simulated, {first} to {last}.", stacklevel=3)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


ScenarioSource = Scenario | Mapping[str, Any] | str | Path | None


def example_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(resource("data", "scenarios").glob("*.toml"))}


def load_scenario(source: ScenarioSource) -> Scenario:
    """A user's scenario, from a TOML file, the name of a shipped example, or the same structure in Python."""
    if source is None:
        return Scenario()
    name = "Scenario"
    if isinstance(source, str | Path):
        examples, name = example_scenarios(), str(source)
        path = Path(source) if Path(source).is_file() else examples.get(name)
        if path is None:
            raise InputError(f"No scenario file {source}. The examples are: {', '.join(examples)}.")
        source = read_toml(path)
    scenario = source if isinstance(source, Scenario) else validated(Scenario, source, name)
    if not scenario.events:
        raise InputError(f"{name} has no events. Begin each with [[event]], or leave the scenario out.")
    for number, event in enumerate(scenario.events, 1):
        if not event.description.strip() and not any(getattr(event, effect) for effect in EFFECTS):
            raise InputError(f"{name}: event {number} does nothing. Give it a description or {', '.join(EFFECTS)}.")
        if event.hours and _could_be_twelve_hour(event.hours):
            raise InputError(
                f"{name}: event {number} hours: {event.hours!r} could be before or after noon. "
                'Write hours as "09:00-17:00" or "9am-5pm".'
            )
    return scenario


def stored_scenario(stored: Mapping[str, Any]) -> Scenario:
    """The scenario in a run's manifest. It may be empty, and is read as it was when the run began."""
    return validated(Scenario, stored, "The run's scenario")


def _could_be_twelve_hour(hours: str) -> bool:
    """True of "9-5", "9:00-5:00", "6-9" and "6-9pm", but not of "9-17", "9:00-12:00" or "09:00-05:00"."""
    start, end = _times(hours)
    unmarked = [hour for hour, _, half in (start, end) if not half and hour[0] != "0" and int(hour) <= 12]
    if start[2] or end[2]:
        return bool(unmarked)
    backwards = _clock_time(*end) <= _clock_time(*start)
    return (backwards and int(start[0]) in range(1, 13) and end[0] in unmarked) or (
        len(unmarked) == 2 and not (start[1] or end[1])
    )


def _times(hours: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if not (match := _HOURS.fullmatch(hours)):
        raise ValueError('write hours on the 24-hour clock, as "20:00-05:00", or as "8pm-5am"')
    return match.groups("")[:3], match.groups("")[3:]


def _clock_time(hour: str, minute: str, half: str) -> dt.time:
    if half and int(hour) not in range(1, 13):
        raise ValueError("an hour with am or pm is from 1 to 12")
    return dt.time(int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour) % 24, int(minute or 0))


def _span(hours: str | None) -> tuple[int, int]:
    if hours is None:
        return 0, MINUTES_PER_DAY
    start, end = (since_day_start(_clock_time(*time)) for time in _times(hours))
    return start, end if end > start else end + MINUTES_PER_DAY
