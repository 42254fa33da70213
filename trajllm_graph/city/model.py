"""What a city is."""

import datetime as dt
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from trajllm_graph.city.calendar import Calendar, calendar_file
from trajllm_graph.city.categories import Categories
from trajllm_graph.city.location import Region
from trajllm_graph.clock import Day
from trajllm_graph.errors import InputError
from trajllm_graph.files import resource
from trajllm_graph.geo import Plane
from trajllm_graph.settings import validated
from trajllm_graph.tabular import parse_toml
from trajllm_graph.vocabulary import AT_HOME, Category

PARAMETER_FILES = ("census", "survey", "travel", "destinations")
PLACE_COLUMNS = ("place_id", "name", "category", "lat", "lon", "popularity", "opening_hours", "stand_in")
MAX_KM_OUTSIDE = 20  # from a place that is added to the nearest that the city has
HOME_COLUMNS = ("lat", "lon", "residents", "size_km")


def default_parameters() -> dict[str, str]:
    """The parameter files that a city borrows until it has its own."""
    return {path.stem: path.read_text(encoding="utf-8") for path in resource("data", "defaults").glob("*.toml")}


@dataclass(frozen=True, eq=False)
class City:
    """Places, homes and parameters. Arrays refer to a place by its row in `places`.

    Attributes:
        name: Its name.
        timezone: Its time zone, such as "Asia/Tokyo".
        places: A DataFrame with `place_id`, `name`, `category`, `lat`, `lon`, `popularity` (visits, or NaN where
            unknown), `opening_hours` (OpenStreetMap syntax, or "" for the category's usual hours) and `stand_in`.
        homes: A DataFrame with `lat`, `lon`, `residents` and `size_km`, the side of the square in which they live.
        report: What its build or fit kept, dropped and could not map.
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
        """Each place's code in `categories`."""
        return np.asarray(pd.Index(self.categories.labels).get_indexer(self.places["category"]), np.int8)

    @cached_property
    def categories(self) -> Categories:
        own = self.parameters("categories") if "categories" in self.parameter_files else {}
        return Categories(own, f"categories.toml of the city {self.name}")

    def place_index(self, place_id: str) -> int:
        """The row of a place, or AT_HOME for "home"."""
        found = np.flatnonzero(self.places["place_id"] == place_id)
        if not len(found) and place_id != "home":
            raise InputError(f"{self.name} has no place with the id {place_id!r}.")
        return int(found[0]) if len(found) else AT_HOME

    def category_of(self, places: np.ndarray) -> np.ndarray:
        """`category` for places that may be an agent's home."""
        return np.where(places >= 0, self.category[np.maximum(places, 0)], int(Category.HOME))

    def parameters(self, name: str) -> dict[str, Any]:
        return parse_toml(self.parameter_files[name], f"{name}.toml of the city {self.name}")

    def with_parameters(self, **files: str) -> "City":
        """This city with parameter files of its own."""
        borrowed = tuple(name for name in self.borrowed if name not in files)
        return replace(self, parameter_files=self.parameter_files | files, borrowed=borrowed)

    def with_category(self, name: str, places: pd.DataFrame, like: str, **facts: Any) -> "City":
        """This city with a new category of place, and its places.

        Args:
            name: In lower-case letters, digits and underscores.
            places: A table with `lat` and `lon`, and optionally `name`, `popularity` and `opening_hours`.
            like: The built-in category that it resembles. People go to it for the same activities, at the same
                times of day, and a scenario that closes that category closes this one too.
            **facts: `hours` and `min_age`, by default those of `like`; `visits`, how often it is chosen as a
                multiple of `like` (1); and `noun`, what a place without a name is called.

        Example:
            >>> saunas = pd.DataFrame({"name": ["Steam", "Birch"], "lat": [35.69, 35.66], "lon": [139.70, 139.75]})
            >>> city = tg.load_city("tokyo").with_category("sauna", saunas, like="gym", min_age=16, visits=0.5)
        """
        own = tomlkit.parse(self.parameter_files.get("categories", ""))
        if name in own:
            raise InputError(f"{self.name} has the category {name!r} already.")
        own[name] = {"like": like, **facts}
        city = self.with_parameters(categories=tomlkit.dumps(own))
        noun, given = city.categories.facts[name].noun, places.reset_index(drop=True)
        lat, lon = (pd.to_numeric(given.reindex(columns=[axis])[axis], errors="coerce") for axis in ("lat", "lon"))
        km = [np.abs(self.point - point).min() for point in self.plane.project(lat, lon)]
        if not km or not np.less_equal(km, MAX_KM_OUTSIDE).all():
            raise InputError(
                f"Each {noun} needs a `lat` and a `lon` within {MAX_KM_OUTSIDE} km of {self.name}'s places."
            )
        numbers = (given.index + 1).astype(str)
        defaults = pd.DataFrame({"name": noun + " " + numbers, "popularity": np.nan, "opening_hours": ""})
        added = given.combine_first(defaults).assign(
            place_id=name + "-" + numbers, category=name, lat=lat, lon=lon, stand_in=False
        )
        added = added[list(PLACE_COLUMNS)].astype({"name": "str", "popularity": float, "opening_hours": "str"})
        return replace(city, places=pd.concat([self.places, added], ignore_index=True))

    def located_in(self, region: Region | None) -> "City":
        """This city with a region's country and calendar."""
        country = region.country if region else None
        return replace(self, country=country).with_parameters(calendar=calendar_file(region))

    @cached_property
    def calendar(self) -> Calendar:
        return validated(Calendar, self.parameters("calendar"), f"calendar.toml of the city {self.name}")

    def day(self, date: dt.date) -> Day:
        return self.calendar.day(date, self.timezone)
