"""What survey.toml holds. The descriptions here are the comments in that file."""

import datetime as dt
from collections.abc import Sequence
from typing import Annotated, Literal, Protocol, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_TYPES, since_day_start
from trajllm_graph.errors import unknown
from trajllm_graph.settings import validated
from trajllm_graph.survey.chains import Leg, Stop, parse_chain, row_names
from trajllm_graph.vocabulary import PLACES_FOR, TRAITS, Activity, Category, Role

CLOCK_STEP, CLOCK_STEPS = 30, 48
LENGTH_EDGES = np.array([15, 30, 45, 60, 90, 120, 150, 180, 240, 300, 360, 420, 480, 510, 540, 570, 600, 660, 720, 840])


def _one_of(kind: str, choices: Sequence[str]) -> AfterValidator:
    def check(label: str) -> str:
        if label not in choices:
            raise unknown(kind, label, choices)
        return label

    return AfterValidator(check)


def _not_all_zero(weights: list[float]) -> list[float]:
    if not any(weights):
        raise ValueError("needs a weight above 0")
    return weights


Weight = Annotated[float, Field(ge=0, le=1e9)]
Minutes = Annotated[int, Field(ge=0, le=1440)]
Row = Annotated[list[Weight], AfterValidator(_not_all_zero)]
Clock = Annotated[Row, Field(min_length=CLOCK_STEPS, max_length=CLOCK_STEPS)]
Lengths = Annotated[Row, Field(min_length=len(LENGTH_EDGES) + 1, max_length=len(LENGTH_EDGES) + 1)]
StopLabel = Annotated[str, _one_of("stop", Stop.labels())]
ActivityLabel = Annotated[str, _one_of("activity", Activity.labels())]


class Persons(Protocol):
    """What groups are told apart by."""

    age: np.ndarray
    female: np.ndarray
    employed: np.ndarray
    role: np.ndarray


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Who(Table):
    """Some people on some days. Whatever is left out does not matter."""

    name: str
    days: list[Annotated[str, _one_of("day type", DAY_TYPES)]] = Field(default_factory=lambda: list(DAY_TYPES))
    roles: list[Annotated[str, _one_of("role", Role.labels())]] | None = None
    sex: Literal["male", "female"] | None = None
    employed: bool | None = None
    under_age: int | None = None

    def matches(self, people: Persons, day_type: str) -> np.ndarray:
        found = np.full(len(people.age), day_type in self.days)
        if self.roles is not None:
            found &= np.array([label in self.roles for label in Role.labels()])[people.role]
        if self.sex is not None:
            found &= people.female == (self.sex == "female")
        if self.employed is not None:
            found &= people.employed == self.employed
        return found if self.under_age is None else found & (people.age < self.under_age)


def first_match(groups: Sequence[Who], people: Persons, day_type: str) -> np.ndarray:
    """The index of each person's group: the first that fits, or else the last."""
    index = np.full(len(people.age), len(groups) - 1)
    for position, group in reversed(list(enumerate(groups))):
        if day_type in group.days:
            index[group.matches(people, day_type)] = position
    return index


class Kinds(Table):
    """Weights of the kinds of day."""

    night_shift: Weight = 0
    work_at_home: Weight = 0
    work: Weight = 0
    education: Weight = 0
    home: Weight = 0
    out: Weight = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        _not_all_zero(list(vars(self).values()))
        return self


class Group(Who):
    kinds: Kinds
    stops: dict[StopLabel, Annotated[float, Field(ge=0, le=100)]] = Field(default_factory=dict)
    clocks: dict[Annotated[str, _one_of("clock", Leg.labels())], Clock] = Field(default_factory=dict)


class Sleep(Who):
    wake: Clock
    bed: Clock


class Around(Table):
    at: dt.time
    spread: Minutes

    def minute(self, deviate: np.ndarray) -> np.ndarray:
        """The minute of the day for each standard normal `deviate`."""
        return (since_day_start(self.at) + self.spread * np.clip(deviate, -2.5, 2.5)).astype(int)


class Shift(Table):
    begins: Around
    ends: Around


class Pause(Who):
    activity: ActivityLabel
    during: Literal["home", "work"] = "home"
    chance: float = Field(ge=0, le=1)
    time: Around | Literal["on waking"]
    minutes: Annotated[Minutes, Field(ge=5)]
    slack: Minutes

    @model_validator(mode="after")
    def _check(self) -> Self:
        for place in (Category.HOME,) if self.during == "home" else (Category.HOME, Category.WORKPLACE):
            if place not in PLACES_FOR[Activity.parse(self.activity)]:
                raise ValueError(f"{self.activity} cannot be done during {self.during}")
        return self


class Option(Table):
    stop: StopLabel
    activity: ActivityLabel
    category: Annotated[str, _one_of("category", Category.labels())]
    weight: Weight
    minutes: Annotated[Minutes, Field(ge=5)]
    peaks: list[dt.time] = Field(default_factory=list)
    again_after: Weight = 0
    from_age: int = 0
    trait: Annotated[str, _one_of("trait", TRAITS)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        allowed = PLACES_FOR[Activity.parse(self.activity)]
        if Category.parse(self.category) not in allowed or self.category in ("home", "workplace"):
            raise ValueError(f"a stop for {self.activity} cannot be at a place of the category {self.category}")
        return self


class Timing(Table):
    clock_by_stay: dict[str, Clock] = Field(description="By the stop that is left; in the morning, by the first stop.")
    clock_by_heading: dict[str, Clock] = Field(description="By the next stop. A duty is work or education.")
    clock_by_progress: dict[str, Clock] = Field(description="By the trips still to be made; 6 stands for 6 or more.")
    length_by_stay: dict[str, Lengths] = Field(description="By the stop that is left.")
    length_by_progress: dict[str, Lengths] = Field(description="By the trips still to be made.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        for table, names in row_names().items():
            if strangers := getattr(self, table).keys() - set(names):
                raise unknown(f"row of {table}", min(strangers), names)
        return self


class SurveyParameters(Table):
    night_shift: Shift = Field(description="When night workers leave home, and leave work. `spread` is in minutes.")
    work_at_home: Shift = Field(description="The hours of a day of work at home.")
    group: list[Group] = Field(
        min_length=1,
        description="Who goes out. A person belongs to the first group that fits, or else to the last.\n"
        "`kinds` weighs the kinds of day. `stops` multiplies a chain's weight once for each such stop in it.\n"
        "`clocks` multiplies the timing tables. Every clock has 48 weights, one for each half-hour from 04:00.",
    )
    sleep: list[Sleep] = Field(min_length=1, description="When people wake and go to bed, if their outings allow it.")
    pause: list[Pause] = Field(
        max_length=12,
        description="What interrupts time at home or at work. It can move by `slack` minutes to find room.",
    )
    option: list[Option] = Field(
        min_length=1,
        description="What a stop becomes. An option is likelier for a stop of about `minutes` (trip included),\n"
        "near its `peaks`, once `again_after` days have passed since the last time, and for people high in `trait`.\n"
        "Nobody under `from_age` plans it on their own.",
    )
    timing: Timing = Field(
        description="The chance of leaving at some time is the product of a row from each table. A row that is left\n"
        "out is flat. Lengths run from setting off for a stop to leaving it, in bands that end at these minutes:\n"
        + ", ".join(map(str, LENGTH_EDGES))
        + "."
    )
    chains: dict[str, Weight] = Field(
        description="Weights of the chains of stops between leaving home and coming home for the last time.\n"
        "work_call and study_visit are work and education away from one's own workplace or school."
    )

    @field_validator("chains")
    @classmethod
    def _readable(cls, chains: dict[str, float]) -> dict[str, float]:
        for text in chains:
            parse_chain(text)
        return chains

    @classmethod
    def of(cls, city: City) -> Self:
        return validated(cls, city.parameters("survey"), f"survey.toml of the city {city.name}")
