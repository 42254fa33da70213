"""A city as a folder: city.json, places.parquet, homes.parquet and one TOML file for each set of parameters."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from trajllm_graph.city.location import region_at
from trajllm_graph.city.model import HOME_COLUMNS, PLACE_COLUMNS, City, default_parameters
from trajllm_graph.city.tokyo import built_in_tokyo
from trajllm_graph.errors import InputError
from trajllm_graph.files import new_folder, read_manifest, write_json
from trajllm_graph.geo import Plane
from trajllm_graph.settings import validated
from trajllm_graph.tabular import read_text
from trajllm_graph.vocabulary import Category

FORMAT_VERSION = 2
_OPTIONAL = ("calendar", "categories")
_RENAMED_SINCE_1 = {
    "fame": "size_exponent",
    "loyalty": "return_weight",
    "heading_decay": "anchor_decay",
    "pull": "detour",
}
_CALENDAR = "calendar.toml"


class _Manifest(BaseModel):
    name: str
    timezone: ZoneInfo
    country: str | None
    plane: Plane
    borrowed: tuple[str, ...]
    credits: tuple[str, ...]
    notes: tuple[str, ...]
    report: dict[str, Any]


def load_city(city: str | Path | City) -> City:
    """Open a city.

    Args:
        city: "tokyo", or a city's folder.

    Example:
        >>> tg.load_city("tokyo").places["category"].value_counts()
    """
    if isinstance(city, City):
        return city
    if isinstance(city, str) and city.lower() == "tokyo":
        return built_in_tokyo()
    folder = Path(city).expanduser()
    loaded = _read_city(folder)
    if not (folder / _CALENDAR).exists():
        return loaded.located_in(region_at(loaded.places["lat"].to_numpy(), loaded.places["lon"].to_numpy()))
    return loaded


def load_run_city(folder: Path) -> City:
    """A run's copy of its city. Without a calendar file it was simulated with national holidays alone, and still is."""
    loaded = _read_city(folder)
    if not (folder / _CALENDAR).exists():
        national = f'country = "{loaded.calendar.country}"\nofficial_school_breaks = false\n'
        return loaded.with_parameters(calendar=national)
    return loaded


def _read_city(folder: Path) -> City:
    if not folder.is_dir():
        raise InputError(
            f"There is no city folder {folder}. The built-in city is tokyo; make another with `trajllm city build` "
            "or `trajllm city fetch`."
        )
    stored = read_manifest(folder, "city", FORMAT_VERSION)
    manifest = validated(_Manifest, stored, f"{folder / 'city.json'} is damaged")
    files = _read_parameters(folder, manifest.borrowed)
    if int(stored["format_version"]) == 1:
        old_keys = rf"(?m)^(\s*\[?\s*(?:physical\.)?)({'|'.join(_RENAMED_SINCE_1)})\b"
        files["destinations"] = re.sub(old_keys, lambda key: key[1] + _RENAMED_SINCE_1[key[2]], files["destinations"])
    facts: dict[str, Any] = vars(manifest) | {"timezone": manifest.timezone.key}
    loaded = City(
        **facts,
        places=_read_table(folder / "places.parquet", PLACE_COLUMNS),
        homes=_read_table(folder / "homes.parquet", HOME_COLUMNS),
        parameter_files=files,
    )
    _check_tables(loaded, folder)
    _ = loaded.calendar  # a mistake in it is reported before a run begins
    return loaded


def save_city(city: City, folder: str | Path) -> None:
    """Write a city to a new folder, whole or not at all.

    Args:
        city: The city.
        folder: A new folder.

    Example:
        >>> tg.save_city(tg.load_city("tokyo"), "cities/tokyo")
    """
    manifest = {name: getattr(city, name) for name in _Manifest.model_fields} | {"plane": vars(city.plane)}
    with new_folder(Path(folder)) as scratch:
        write_json(scratch / "city.json", {"format_version": FORMAT_VERSION} | manifest)
        city.places.to_parquet(scratch / "places.parquet", index=False)
        city.homes.to_parquet(scratch / "homes.parquet", index=False)
        for name, text in city.parameter_files.items():
            (scratch / f"{name}.toml").write_text(text, encoding="utf-8")


def _read_table(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)[list(columns)]
    except (OSError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged or missing. Build the city again.") from error


def _check_tables(city: City, folder: Path) -> None:
    """Refuse tables that were edited into something that no run could use."""
    lat_lon, homes = city.places[["lat", "lon"]], city.homes
    problems = {
        "a place has an unknown category": (city.category <= Category.HOME).any(),
        "a place id is repeated": not city.places["place_id"].is_unique,
        "a place lacks its id, name or opening hours": city.places[["place_id", "name", "opening_hours"]]
        .isna()
        .any(axis=None),
        "a position or a count is not a number": not (_finite(lat_lon) and _finite(homes)),
        "it has no places, or no residents": city.places.empty or (_finite(homes) and homes["residents"].sum() <= 0),
    }
    for problem in filter(problems.__getitem__, problems):
        raise InputError(f"The city in {folder} is damaged: {problem}. Build it again.")


def _finite(table: pd.DataFrame) -> bool:
    return all(pd.api.types.is_numeric_dtype(table[name]) and np.isfinite(table[name]).all() for name in table)


def _read_parameters(folder: Path, borrowed: Sequence[str]) -> dict[str, str]:
    """The folder's parameter files. Only an optional or a borrowed one may be absent, and then the default stands."""
    files = default_parameters()
    for name in (*files, *_OPTIONAL):
        path = folder / f"{name}.toml"
        if path.exists() or name not in (*borrowed, *_OPTIONAL):
            files[name] = read_text(path)
    return files
