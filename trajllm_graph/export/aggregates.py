"""Counts by hour: people at each place, and origin-destination matrices on H3 cells or the user's zones."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h3
import numpy as np
import pandas as pd

from trajllm_graph.city.readers.features import read_layers
from trajllm_graph.errors import InputError, require, unknown
from trajllm_graph.export.sinks import write_table
from trajllm_graph.export.source import Source, merged, unix_seconds
from trajllm_graph.tabular import existing_file

DEFAULT_RESOLUTION = 8  # cells of about 0.7 km²
OUTSIDE = "outside"
_AREAS = ("Polygon", "MultiPolygon")
_USUAL_IDS = ("zone_id", "zone", "taz", "id", "code", "geoid", "name")


def write_occupancy(source: Source, path: Path) -> int:
    days = source.days("stays", ["agent_id", "date", "place_id", "start", "end"])
    return write_table((frame for stays in days for frame in _hours(source, merged(stays))), path, source.credit)


def _hours(source: Source, visits: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A table for each hour that really passes, so a day on which the clocks change has 23 or 25."""
    agent, place = visits["agent_id"].to_numpy(np.int64), source.rows(visits["place_id"])
    start, end, agents = unix_seconds(visits["start"]), unix_seconds(visits["end"]), agent.max() + 1
    day = source.run.city.day(visits["date"].iloc[0])
    for hour in pd.date_range(day.start, periods=math.ceil(day.length / 60), freq="h").tz_convert(source.zone):
        seconds = np.minimum(end, hour.timestamp() + 3600) - np.maximum(start, hour.timestamp())
        there = seconds > 0
        rows, people = np.unique(np.unique(place[there] * agents + agent[there]) // agents, return_counts=True)
        minutes = np.bincount(place[there], seconds[there])[rows].astype(np.int64) // 60
        table = source.places.iloc[rows][["category", "lat", "lon"]].reset_index()
        table = table.assign(date=day.date, hour=hour.hour, start=hour, people=people, person_minutes=minutes)
        yield table[["date", "hour", "start", "place_id", "category", "lat", "lon", "people", "person_minutes"]]


def write_od(
    source: Source,
    path: Path,
    resolution: int | None = None,
    zones: str | Path | None = None,
    zone_id: str | None = None,
    crs: str | None = None,
) -> int:
    if zones is not None and resolution is not None:
        raise InputError("--resolution sizes H3 cells, and --zones replaces them. Give one or the other.")
    if zones is None and (zone_id or crs):
        raise InputError(f"{'--zone-id' if zone_id else '--crs'} describes the --zones file. Give that too.")
    if zones is None:
        zone_of = pd.Categorical(_cells(source.places, DEFAULT_RESOLUTION if resolution is None else resolution))
    else:
        zone_of = pd.Categorical(_zones(source.places, Path(zones), zone_id, crs))
    return write_table((_matrix(source, trips, zone_of) for trips in source.days("trips")), path, source.credit)


def _matrix(source: Source, trips: pd.DataFrame, zone_of: pd.Categorical) -> pd.DataFrame:
    ends = {end: zone_of[source.rows(trips[f"{end}_id"])] for end in ("origin", "destination")}
    keyed = trips.assign(hour=trips["depart"].dt.hour, **ends)
    groups = keyed.groupby(["date", "hour", "origin", "destination", "mode"], observed=True, as_index=False)
    return groups.agg(trips=("distance_km", "size"), distance_km=("distance_km", "sum"))


def _cells(places: pd.DataFrame, resolution: int) -> list[str]:
    if resolution not in range(16):
        raise InputError(f"--resolution must be from 0 to 15 (got {resolution}).")
    return [h3.latlng_to_cell(lat, lon, resolution) for lat, lon in zip(places["lat"], places["lon"], strict=True)]


def _zones(places: pd.DataFrame, path: Path, column: str | None, crs: str | None) -> np.ndarray:
    """Each place's zone: the first in the file that holds it."""
    zones = _read_zones(path, crs)
    column = _id_column(zones, column, path)
    ids = zones[column].convert_dtypes().astype(str).fillna("").str.strip()
    if (blank := ids == "").any():
        raise InputError(f"{path}: zone {blank.argmax() + 1} has no {column}. Name another column with --zone-id.")
    points = require("geopandas", "geo").points_from_xy(places["lon"], places["lat"])
    zone, place = points.sindex.query(zones.geometry.make_valid(), predicate="intersects")
    if not len(place):
        raise InputError(f"No place of the run is in any zone of {path}. Are they this city's, with longitude first?")
    first = np.full(len(places), len(zones))
    np.minimum.at(first, place, zone)
    return np.array([*ids, OUTSIDE], object)[first]


def _read_zones(path: Path, crs: str | None) -> Any:
    """The first layer that has areas."""
    layers = read_layers(existing_file(path), None, crs)
    zones = next((layer for layer in layers if layer.geom_type.isin(_AREAS).any()), layers[0])
    if (shapeless := ~zones.geom_type.isin(_AREAS)).any():
        raise InputError(f"{path}: zone {shapeless.argmax() + 1} is not a readable polygon, and zones must be areas.")
    return zones


def _id_column(zones: pd.DataFrame, given: str | None, path: Path) -> str:
    columns = {str(name).strip().lower(): str(name) for name in zones if name != "geometry"}
    for name in [given.strip().lower()] if given else _USUAL_IDS:
        if name in columns:
            return columns[name]
    if given:
        raise unknown(f"column of {path.name}", given, columns.values())
    if len(columns) == 1:
        return next(iter(columns.values()))
    raise InputError(
        f"Say with --zone-id which column of {path} names a zone: {', '.join(columns.values()) or 'it has none'}."
    )
