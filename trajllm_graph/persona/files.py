"""Personas as a file that a user can edit. Only age and sex are required; blanks are drawn afresh."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.files import new_file
from trajllm_graph.persona.people import list_column
from trajllm_graph.runs.tables import AGENT_COLUMNS, own_columns
from trajllm_graph.tabular import as_table, booleans, check, coordinates, numbers, read_table
from trajllm_graph.text import FORMULA, NOTICE
from trajllm_graph.vocabulary import (
    ADULT_AGE,
    ESCORTED_UNDER_AGE,
    LISTED_ACTIVITIES,
    PLACES_FOR,
    SCHOOLS,
    TRAITS,
    Activity,
    Category,
    Role,
)

MAX_HOUSEHOLD = 1000
MAX_HOME_KM_OUTSIDE = 50

_ALIASES = dict.fromkeys(AGENT_COLUMNS, ()) | {
    "household_id": ("household", "hh_id"),
    "sex": ("gender",),
    "home_lat": ("lat", "latitude", "home_latitude"),
    "home_lon": ("lon", "lng", "longitude", "home_lng", "home_longitude"),
}
_SEXES = {"male": "male", "m": "male", "man": "male", "female": "female", "f": "female", "woman": "female"}
_CODE = r"^[+(]|^0\d|^\d{16,}$|[-%°]$"  # digits that a number would not keep, as in a postcode or a long id
_TEXT = ("name", "occupation", "industry", "background", "work_id", "school_id")


def write_personas(agents: pd.DataFrame, path: Path) -> None:
    """Write a new Parquet file, or a CSV file in which no text can pass for a formula."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: personas are written as .csv or .parquet.")
    agents = agents.drop(columns="home_id").assign(synthetic=True)
    with new_file(path) as scratch:
        if path.suffix.lower() == ".parquet":
            agents.to_parquet(scratch, index=False)
        else:
            quoted = agents.assign(**{name: _quoted(agents[name]) for name in agents.select_dtypes("str")})
            header = _quoted(agents.columns.to_series()).tolist()
            quoted.to_csv(scratch, header=header, index=False, encoding="utf-8-sig")


def read_personas(source: str | Path | pd.DataFrame, city: City) -> pd.DataFrame:
    """What the user gave, checked, with each household's rows together and blanks as missing values."""
    if isinstance(source, pd.DataFrame):
        cells = as_table(source, "The personas", _ALIASES, required=("age", "sex"), keep_others=True)
    else:
        cells = read_table(source, _ALIASES, required=("age", "sex"), keep_others=True)
    for name in _ALIASES.keys() - set(cells):
        cells[name] = ""
    table = pd.DataFrame({"age": numbers(cells, "age", low=0, high=120, whole=True).astype(int)}, cells.index)
    table["sex"] = cells["sex"].str.normalize("NFKC").str.lower().str.rstrip(".").map(_SEXES)
    check(cells, "sex", table["sex"].notna(), "is neither male nor female")
    for name in _TEXT:
        table[name] = _unquoted(cells[name])
    for trait in TRAITS:
        table[trait] = numbers(cells, trait, np.nan, low=0, high=1)
    for activity in LISTED_ACTIVITIES:
        table[list_column(activity)] = _place_list(cells, activity)
    _read_roles(cells, table)
    _read_households(cells, table, city)
    _check_anchors(cells, table, city)
    for name in own_columns(cells):
        if name != "synthetic" and not cells[name].str.startswith(NOTICE).any():  # the marks on our own files
            table[re.sub(f"^'({FORMULA})", r"\1", name)] = _own_column(cells, name)
    return table.sort_values("household_id", kind="stable")


def _quoted(text: pd.Series) -> pd.Series:
    return text.str.replace(f"^({FORMULA})", r"'\1", regex=True)


def _unquoted(text: pd.Series) -> pd.Series:
    return text.str.replace(f"^'({FORMULA})", r"\1", regex=True).replace("", None)


def _own_column(cells: pd.DataFrame, name: str) -> np.ndarray | pd.Series:
    """A user's own column: as truth values or numbers if every filled cell is one, and otherwise as text."""
    truths = cells[name].str.lower().map({"true": True, "false": False})
    if truths.notna().any() and (truths.notna() | (cells[name] == "")).all():
        return truths.astype(bool if truths.notna().all() else "boolean")
    if not cells[name].str.contains(_CODE).any():
        with suppress(InputError):
            values = numbers(cells, name, np.nan)
            if not np.isnan(values).all():
                return values.astype(int) if ((values % 1 == 0) & (abs(values) < 2**53)).all() else values
    return _unquoted(cells[name]).astype("str")


def _read_roles(cells: pd.DataFrame, table: pd.DataFrame) -> None:
    role, small = cells["role"].str.lower(), table["age"] < ESCORTED_UNDER_AGE
    check(cells, "role", role.isin(["", *Role.labels()]), f"is not one of {', '.join(Role.labels())}")
    stated = (cells["employed"] != "").to_numpy()
    employed = np.full(len(cells), np.nan)
    employed[stated] = booleans(cells[stated], "employed")
    agrees = (role == "") | ~stated | ((role == "worker") == (employed == 1))
    check(cells, "employed", agrees, "contradicts the role: only a worker is employed. Change both, or empty one")
    check(cells, "role", (role == "") | ((role == "child") == small), "does not fit the age: a child is anyone under 7")
    check(cells, "employed", ~(small & (employed == 1)), "is not possible under the age of 7")
    employed[(role == "") & ~stated & ~small & table["work_id"].notna()] = 1
    studies = (role == "") & (employed != 1) & ~small & table["school_id"].notna()
    role = role.mask(studies, Role.STUDENT.label)
    table["role"], table["employed"] = role.replace("", None), employed
    # Those who don't work have their role as their occupation, which is out of date once the role is edited.
    outdated = table["occupation"].isin(set(Role.labels()) - {Role.WORKER.label}) & ((role != "") | stated)
    table["occupation"] = table["occupation"].mask(outdated, None)


def _read_households(cells: pd.DataFrame, table: pd.DataFrame, city: City) -> None:
    own = "\0" + cells.index.astype(str)  # a row with no household lives alone
    table["household_id"] = pd.factorize(cells["household_id"].where(cells["household_id"] != "", own))[0]
    table["home_lat"], table["home_lon"] = coordinates(cells, "home_lat", "home_lon")
    check(cells, "home_lat", table["home_lat"].isna() == table["home_lon"].isna(), "needs both latitude and longitude")
    households = table.groupby("household_id")
    check(
        cells, "household_id", households["age"].transform("size") <= MAX_HOUSEHOLD, f"has over {MAX_HOUSEHOLD} members"
    )
    minded = (table["age"] >= ESCORTED_UNDER_AGE) | (households["age"].transform("max") >= ADULT_AGE)
    check(cells, "age", minded, f"is under 7, and nobody of {ADULT_AGE} or over has the same household_id")
    for name in ("home_lat", "home_lon"):
        shared = households[name].transform("first")
        check(
            cells, name, ~(abs(table[name] - shared) > 1e-5), "differs from the home of another in the same household"
        )
        table[name] = shared
    km = np.abs(city.plane.project(table["home_lat"], table["home_lon"])) - np.abs(city.point).max()
    check(cells, "home_lat", ~(km > MAX_HOME_KM_OUTSIDE), f"puts the home far outside {city.name}")


def _check_anchors(cells: pd.DataFrame, table: pd.DataFrame, city: City) -> None:
    for name, kinds, what in (("work_id", [Category.WORKPLACE], "workplace"), ("school_id", SCHOOLS, "school")):
        known = table[name].isna() | table[name].isin(city.places["place_id"][np.isin(city.category, kinds)])
        check(cells, name, known, f"is no {what} of {city.name}. Empty the cell to have one drawn")
    is_small = table["age"] < ESCORTED_UNDER_AGE
    in_preschool = table["school_id"].isin(city.places["place_id"][city.category == Category.PRESCHOOL])
    fits = table["school_id"].isna() | (in_preschool == is_small)
    check(cells, "school_id", fits, "does not fit the age: under-7s alone go to preschool. Empty it to have one drawn")
    small = table[is_small]
    shared = small.groupby("household_id")["school_id"].transform("first")
    same = small["school_id"].isna() | (small["school_id"] == shared)
    check(
        cells.loc[small.index],
        "school_id",
        same,
        "differs from a sibling's: a household's under-7s share one preschool",
    )
    table.loc[small.index, "school_id"] = shared


def _place_list(cells: pd.DataFrame, activity: Activity) -> pd.Series:
    column, options = list_column(activity), [category.label for category in PLACES_FOR[activity]]
    either = "|".join(option.replace("_", "[ _-]") for option in options)
    lists = {}
    for text in cells[column].unique():
        named = {re.sub("[ -]", "_", found) for found in re.findall(rf"\b(?:{either})\b", text.lower())}
        if re.sub(rf"\b(?:{either})\b|\W", "", text.lower()):
            check(cells, column, cells[column] != text, f"names something other than {', '.join(options)}")
        lists[text] = " ".join(option for option in options if option in named) or None
    return cells[column].map(lists)
