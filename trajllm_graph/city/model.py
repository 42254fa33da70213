"""What a city is."""

import datetime as dt
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.city.calendar import Calendar, calendar_file
from trajllm_graph.city.location import Region
from trajllm_graph.clock import Day
from trajllm_graph.geo import Plane
from trajllm_graph.resources import resource
from trajllm_graph.settings import validated
from trajllm_graph.tabular import parse_toml
from trajllm_graph.vocabulary import Category

PARAMETER_FILES = ("census", "survey", "travel", "destinations")
PLACE_COLUMNS = ("place_id", "name", "category", "lat", "lon", "popularity", "opening_hours", "stand_in")
HOME_COLUMNS = ("lat", "lon", "residents", "size_km")


def default_parameters() -> dict[str, str]:
    """The parameter files that a city borrows until it has its own."""
    return {path.stem: path.read_text(encoding="utf-8") for path in resource("data", "defaults").glob("*.toml")}


@dataclass(frozen=True, eq=False)
class City:
    """Places, homes and parameters. Arrays refer to a place by its row in `places`.

    `places` has `place_id`, `name`, `category`, `lat`, `lon`, `popularity` (visits, or NaN where unknown),
    `opening_hours` (OpenStreetMap syntax, or "" for the category's usual hours) and `stand_in`.
    `homes` has `lat`, `lon`, `residents` and `size_km`, the side of the square in which they live.
    """

    name: str
    timezone: str
    plane: Plane
    places: pd.DataFrame
    homes: pd.DataFrame
    country: str | None = None  # ISO 3166-1
    parameter_files: dict[str, str] = field(default_factory=default_parameters)  # TOML text by name
    borrowed: tuple[str, ...] = PARAMETER_FILES
    credits: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    report: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "calendar" not in self.parameter_files:
            national = calendar_file(Region(self.country, self.plane.lat) if self.country else None)
            object.__setattr__(self, "parameter_files", self.parameter_files | {"calendar": national})

    @cached_property
    def point(self) -> np.ndarray:
        """Each place's position on the city's plane."""
        return self.plane.project(self.places["lat"], self.places["lon"])

    @cached_property
    def category(self) -> np.ndarray:
        """Each place's `Category` code."""
        return np.asarray(pd.Index(Category.labels()).get_indexer(self.places["category"]), np.int8)

    def parameters(self, name: str) -> dict[str, Any]:
        return parse_toml(self.parameter_files[name], f"{name}.toml of the city {self.name}")

    def with_parameters(self, **files: str) -> "City":
        """This city with parameter files of its own."""
        borrowed = tuple(name for name in self.borrowed if name not in files)
        return replace(self, parameter_files=self.parameter_files | files, borrowed=borrowed)

    def located_in(self, region: Region | None) -> "City":
        """This city with a region's country and calendar."""
        country = region.country if region else None
        return replace(self, country=country).with_parameters(calendar=calendar_file(region))

    @cached_property
    def calendar(self) -> Calendar:
        return validated(Calendar, self.parameters("calendar"), f"calendar.toml of the city {self.name}")

    def day(self, date: dt.date) -> Day:
        return self.calendar.day(date, self.timezone)
