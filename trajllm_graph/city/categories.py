"""A city's categories of place: those of `data/categories.toml`, followed by its own."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any

import numpy as np
import opening_hours
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import resource
from trajllm_graph.settings import validated
from trajllm_graph.vocabulary import MAX_CATEGORIES, PLACES_FOR, SCHOOLS, Activity, Category, as_label


def _venue(text: str) -> str:
    if (category := Category.parse(text)) in (Category.HOME, Category.WORKPLACE, *SCHOOLS):
        raise ValueError("should be a kind of place that people choose, not a home, workplace or school")
    return category.label


class Facts(BaseModel):
    """One category. `data/categories.toml` explains each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    noun: str
    hours: str
    min_age: int = Field(0, ge=0, le=120)
    serves: int | None = None
    like: Annotated[str, AfterValidator(_venue)] | None = None
    visits: float = Field(1, gt=0, le=100)

    @field_validator("hours")
    @classmethod
    def _readable(cls, hours: str) -> str:
        if not opening_hours.validate(hours):
            raise ValueError('should be opening hours such as "10:00-22:00" or "Mo-Fr 09:00-17:00"')
        return hours


class Categories:
    """Labels and facts by category code. The built-in categories have the codes of `Category`."""

    def __init__(self, own: Mapping[str, Any] | None = None, source: str = "categories.toml") -> None:
        self.facts = dict(_built_in())
        for name, values in (own or {}).items():
            self.facts[name] = _own_facts(name, values, source)
        if len(self.facts) > MAX_CATEGORIES:
            raise InputError(f"{source}: a city can add at most {MAX_CATEGORIES - len(Category)} categories.")
        self.labels = list(self.facts)
        # The built-in category that each one follows in people's plans: itself, if it is built in.
        self.like = np.array([Category.parse(facts.like or label) for label, facts in self.facts.items()])
        self.suits = np.array([np.isin(self.like, PLACES_FOR[activity]) for activity in Activity])  # [activity, code]
        self._min_age = np.array([facts.min_age for facts in self.facts.values()])

    def __len__(self) -> int:
        return len(self.labels)

    def code(self, text: str) -> int:
        """The code of a label, however it is capitalised or spaced."""
        if as_label(text) not in self.facts:
            raise unknown("category", text, self.labels)
        return self.labels.index(as_label(text))

    def among(self, labels: Iterable[str]) -> np.ndarray:
        """[code]: whether each category is one of these, or is like one of them."""
        codes = [self.code(label) for label in labels]
        return np.asarray(np.isin(np.arange(len(self)), codes) | np.isin(self.like, codes))

    def of_age(self, age: np.ndarray) -> np.ndarray:
        """[person, code]: whether each person is old enough for such a place."""
        return np.asarray(age[:, None] >= self._min_age)


@cache
def built_in_categories() -> Categories:
    return Categories()


def nouns() -> dict[Category, str]:
    """What a place without a name is called."""
    return {category: _built_in()[category.label].noun for category in Category}


def residents_served() -> dict[Category, int]:
    """For the categories that every city must have, the residents for each place."""
    return {category: served for category in Category if (served := _built_in()[category.label].serves)}


@cache
def _built_in() -> dict[str, Facts]:
    table = tomllib.loads(resource("data", "categories.toml").read_text(encoding="utf-8"))
    return {label: Facts(**table[label]) for label in Category.labels()}


def _own_facts(name: str, values: Any, source: str) -> Facts:
    """What is left out is as for the category that it is `like`."""
    if name in _built_in() or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise InputError(f"{source}: {name!r} should be a new name, in lower-case letters, digits and underscores.")
    if not isinstance(values, dict) or not isinstance(values.get("like"), str):
        raise InputError(f'{source}: {name} needs the built-in category that it resembles, such as like = "gym".')
    inherited = _built_in()[Category.parse(values["like"]).label].model_dump(include={"hours", "min_age"})
    return validated(Facts, inherited | {"noun": name.replace("_", " ")} | values, f"{source}: {name}")
