"""Turns a source's rows into a city's places, counting every row that is left out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.city.categories import nouns
from trajllm_graph.city.extent import Box, densest_box, outliers
from trajllm_graph.city.hours import readable_hours
from trajllm_graph.city.mapping import NO_DESTINATION, CategoryMap, kind_label
from trajllm_graph.city.model import PLACE_COLUMNS
from trajllm_graph.city.readers import Source
from trajllm_graph.errors import InputError
from trajllm_graph.geo import Plane
from trajllm_graph.vocabulary import Category

MAX_PLACES = 10_000_000
MAX_NAME_LENGTH = 120
_KINDS_REPORTED = 100
_SAME_SITE_KM = 0.03  # besides the side of the building or of the grounds
_PRIVATE_UNLESS_NAMED = ("leisure=swimming_pool", "leisure=garden")


@dataclass
class Selection:
    """The destinations and the dwellings among a source's rows, and an account of the rest."""

    source: Source
    mapping: CategoryMap
    box: Box | None
    dropped: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rows = self._located(self.source.rows)
        rows = rows.assign(category=_per_value(rows["kind"], self.mapping.category))
        self.dwellings = rows[(rows["category"] == Category.HOME.label) & rows["kind"].str.contains("building=")]
        self._unmapped = _per_value(rows["kind"][rows["category"].isna()], kind_label).replace("", "(empty)")
        rows = self._destinations(rows)
        rows = self._drop(rows, "far outlier", outliers(self.source.name, rows["lat"].values, rows["lon"].values))
        rows = self._drop(rows, "building of another place", _houses_another(rows))
        self._rows = self._drop(rows, "repeated", rows.duplicated(["place_id", "lat", "lon"]) & rows["place_id"].ne(""))
        self.places = _as_places(self._rows)

    def report(self) -> dict[str, Any]:
        own_hours = int(self.places["opening_hours"].ne("").sum())
        ids = self._rows["place_id"]
        return {
            "read": len(self.source.rows),
            "kept": len(self.places),
            "dropped": self.dropped,
            "unmapped": self._unmapped.value_counts().head(_KINDS_REPORTED).to_dict(),
            "renamed_ids": int((ids.ne("") & ids.ne(self.places["place_id"].array)).sum()),
            "own_hours": own_hours,
            "unreadable_hours": int(self._rows["opening_hours"].ne("").sum()) - own_hours,
        }

    def _located(self, rows: pd.DataFrame) -> pd.DataFrame:
        on_globe = (rows["lat"].abs() <= 90) & np.isfinite(rows["lon"]) & (rows[["lat", "lon"]] != 0).any(axis=1)
        rows = self._drop(rows, "no position", ~on_globe)
        if self.box is None or rows.empty:
            return rows
        inside = self.box.holds(rows["lat"], rows["lon"])
        if not inside.any():
            raise InputError(
                f"No place in {self.source.name} lies within --bbox {self.box} (WEST,SOUTH,EAST,NORTH). "
                f"They are densest in {densest_box(rows['lat'].values, rows['lon'].values)}."
            )
        return self._drop(rows, "outside the box", ~inside)

    def _destinations(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = self._drop(rows, "unmapped", rows["category"].isna())
        rows = self._drop(rows, "no destination", rows["category"] == NO_DESTINATION)
        rows = self._drop(rows, "dwelling", rows["category"] == Category.HOME.label)
        private = rows["kind"].isin(_PRIVATE_UNLESS_NAMED) & rows["name"].eq("")
        rows = self._drop(rows, "private or closed", rows["shut"] | private)
        if rows.empty:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.items())
            kinds = ", ".join(map(repr, self._unmapped.value_counts().index[:5]))
            hint = f" Map kinds such as {kinds} with --categories FILE, or try --column category=NAME." if kinds else ""
            raise InputError(f"{self.source.name} has no place that people could visit ({reasons}).{hint}")
        if len(rows) > MAX_PLACES:
            raise InputError(f"{self.source.name} has more places than the limit of {MAX_PLACES:,}. Use --bbox.")
        return rows

    def _drop(self, rows: pd.DataFrame, reason: str, unwanted: pd.Series | np.ndarray) -> pd.DataFrame:
        if not unwanted.any():
            return rows
        self.dropped[reason] = int(unwanted.sum())
        return rows[~unwanted]


def _houses_another(rows: pd.DataFrame) -> np.ndarray:
    """Which rows are only a building, such as `building=school`, beside or within a tagged place of that category."""
    building = rows["kind"].str.contains(r"^(?:historic=[^|]*\|)?building=").to_numpy()
    found = np.zeros(len(rows), bool)
    if building.any():
        from scipy.spatial import KDTree

        points = Plane.around(rows["lat"].to_numpy(), rows["lon"].to_numpy()).project(rows["lat"], rows["lon"])
        xy = np.column_stack([points.real, points.imag])
        reach_km = _SAME_SITE_KM + np.sqrt(rows["area_m2"].fillna(0).to_numpy()) / 1000
        for category in rows["category"][building].unique():
            same = (rows["category"] == category).to_numpy()
            own, tagged = same & building, same & ~building
            if tagged.any():
                km, nearest = KDTree(xy[tagged]).query(xy[own])
                found[own] = km < np.maximum(reach_km[own], reach_km[tagged][nearest])
    return found


def _as_places(rows: pd.DataFrame) -> pd.DataFrame:
    ids = _unique_ids(rows["place_id"])
    places = rows.assign(
        place_id=ids,
        name=_names(rows, ids),
        opening_hours=_per_value(rows["opening_hours"], readable_hours),
        stand_in=False,
    )
    return places[list(PLACE_COLUMNS)].reset_index(drop=True)


def _unique_ids(ids: pd.Series) -> pd.Series:
    """The source's ids. A missing one is the row's number, and one that is taken or reserved gets that added."""
    number = (ids.index.to_series() + 1).astype("int64[pyarrow]").astype("str")
    ids = ids.mask(ids == "", "place-" + number).str.replace("^(home|stand-in)-", r"place-\1-", regex=True)
    while (taken := ids.duplicated()).any():
        ids = ids.mask(taken, ids + "~" + number)
    return ids


def _names(rows: pd.DataFrame, ids: pd.Series) -> pd.Series:
    """A place without a name is called by its kind and a mark of its id, such as "Ramen restaurant 4b7b88"."""
    names, nameless = rows["name"].str.slice(0, MAX_NAME_LENGTH), rows["name"] == ""
    usual = rows["category"][nameless].map({category.label: noun for category, noun in nouns().items()})
    noun = _per_value(rows["kind"][nameless], _noun).fillna(usual).str.capitalize()
    marks = [f" {mark:06x}" for mark in (pd.util.hash_pandas_object(ids[nameless], index=False) % 2**24).tolist()]
    return names.mask(nameless, noun + pd.Series(marks, noun.index, "str"))


def _noun(kind: str) -> str | None:
    """The source's own words for a kind, unless it is a tag, whose values ("yes", "fuel") make poor names."""
    words = " ".join(kind_label(kind).replace("_", " ").split())
    return None if "=" in words or not words else words[:60]


def _per_value(values: pd.Series, function: Callable[[str], str | None]) -> pd.Series:
    """`function` of each value, called once for each distinct one."""
    codes, distinct = pd.factorize(values)
    return pd.Series([function(value) for value in distinct], dtype="str").take(codes).set_axis(values.index)
