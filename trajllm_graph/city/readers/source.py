"""The form in which every reader hands over its places."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.city.columns import GEOMETRY_ALIASES, PLACE_ALIASES, USER_ALIASES, own_kinds
from trajllm_graph.errors import unknown
from trajllm_graph.tabular import missing_column, numbers

OSM_CREDIT = "© OpenStreetMap contributors, ODbL"
OVERTURE_CREDIT = "Overture Maps Foundation"
FOURSQUARE_CREDIT = "Foursquare (for its research check-ins, cite Yang, Zhang, Zheng and Yu 2015)"

OSM_KEYS = ("amenity", "shop", "leisure", "tourism", "healthcare", "office", "craft", "historic")
OSM_OTHER_KEYS = ("highway", "railway", "public_transport", "building")  # these count only where no other tells a use
OSM_DETAILS = ("name", "opening_hours", "building:levels", "access")
_DETAILS = {
    "user": USER_ALIASES,
    "time": ("utc_timestamp", "utc_time", "local_time", "checkin_time"),
    "geometry": GEOMETRY_ALIASES,
    "levels": ("building:levels", "num_floors"),
    "access": (),
    "operating_status": (),
    "date_closed": (),
}
_ELEMENT_TYPES = ("node", "way", "relation", "multipolygon", "place", "Feature")


@dataclass(frozen=True)
class Source:
    """A file's rows, before any is dropped.

    `rows` has `place_id` and `name` (either may be ""), `kind` (see `mapping`), `lat`, `lon`, `popularity`,
    `opening_hours`, `shut` (private, or closed for good), and a building's `area_m2` and `levels` (NaN if unknown).
    """

    name: str
    rows: pd.DataFrame
    credits: tuple[str, ...]


def place_aliases(named: Mapping[str, str]) -> dict[str, Sequence[str]]:
    """Every column that a table of places may have, with the user's own names in place of the usual ones."""
    for column in named.keys() - PLACE_ALIASES.keys():
        raise unknown("column", column, [*PLACE_ALIASES, "residents"])
    return {**PLACE_ALIASES, **dict.fromkeys((*OSM_KEYS, *OSM_OTHER_KEYS), ()), **_DETAILS, **named}


def source_of(table: pd.DataFrame, lat: np.ndarray, lon: np.ndarray, area_m2: np.ndarray | float = np.nan) -> Source:
    """A table of text cells under `place_aliases`, with its positions, as a source."""
    if not has_kinds(table):
        raise missing_column(table, "category", PLACE_ALIASES["category"], "Name yours with --column category=NAME.")
    rows = pd.DataFrame({column: _text(table, column) for column in ("place_id", "name", "opening_hours")}).assign(
        kind=_kinds(table),
        lat=lat,
        lon=lon,
        popularity=numbers(table, "popularity", np.nan, low=0),
        shut=_is_shut(table),
        area_m2=area_m2,
        levels=pd.to_numeric(table["levels"], errors="coerce") if "levels" in table else np.nan,
    )
    if "place_id" in table and "popularity" not in table and ("user" in table or "time" in table):
        rows = _count_checkins(rows)
    return Source(table.attrs["source"], rows.reset_index(drop=True), _credits(table))


def has_kinds(table: pd.DataFrame) -> bool:
    return any(column in table for column in ("category", *OSM_KEYS, *OSM_OTHER_KEYS))


def _text(table: pd.DataFrame, column: str) -> pd.Series:
    return table[column] if column in table else pd.Series("", table.index, "str")


def _kinds(table: pd.DataFrame) -> pd.Series:
    kinds = own_kinds(_text(table, "category"))
    kinds = kinds.mask(kinds.isin(_ELEMENT_TYPES), "")
    for keys in (OSM_KEYS, OSM_OTHER_KEYS):
        open_to_tags = kinds.str.fullmatch(r"(\|historic=[^|]*)?") | (keys is OSM_KEYS)
        for key in filter(table.columns.__contains__, keys):
            kinds = kinds.mask(open_to_tags & (table[key] != ""), kinds + f"|{key}=" + table[key])
    return kinds.str.removeprefix("|")


def _is_shut(table: pd.DataFrame) -> pd.Series:
    private = _text(table, "access").isin(("private", "no")) & _text(table, "leisure").ne("")
    closed = _text(table, "operating_status").isin(("closed", "permanently_closed"))
    return private | closed | _text(table, "date_closed").str.contains(r"\d{4}")


def _count_checkins(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each venue, as popular as it has check-ins. Rows that never repeat are no check-ins."""
    repeats = rows["place_id"].duplicated() & (rows["place_id"] != "")
    if not repeats.any():
        return rows
    venues, located = rows.groupby("place_id"), rows[["lat", "lon"]].dropna().groupby(rows["place_id"]).first()
    rows = rows.assign(popularity=venues["place_id"].transform("size").astype(float))[~repeats]
    lacking = rows[["lat", "lon"]].isna().any(axis=1) & (rows["place_id"] != "")
    rows.loc[lacking, ["lat", "lon"]] = located.reindex(rows["place_id"][lacking]).to_numpy()
    return rows


def _credits(table: pd.DataFrame) -> tuple[str, ...]:
    venue_ids = table.attrs["headers"].get("place_id", "").lower().startswith(("venue", "fsq"))
    if venue_ids and table["place_id"].head(100).str.fullmatch("[0-9a-f]{24}").all():
        return (FOURSQUARE_CREDIT,)
    tagged = "amenity" in table or "category" not in table or table.attrs["headers"]["category"] == "fclass"
    return (OSM_CREDIT,) if tagged else ()
