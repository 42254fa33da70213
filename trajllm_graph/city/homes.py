"""Where people live: from a population grid or zones, from residential buildings, or by an estimate."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.city.columns import GEOMETRY_ALIASES, PLACE_ALIASES
from trajllm_graph.city.readers import features
from trajllm_graph.errors import InputError, require
from trajllm_graph.geo import Plane, haversine_km
from trajllm_graph.tabular import as_table, existing_file, missing_column, numbers, read_table

# Assumptions, for a city without a population file.
RESIDENTS_PER_PLACE = 100
FLOOR_M2_PER_RESIDENT = 50
USUAL_FOOTPRINT_M2 = 100
USUAL_LEVELS = {"apartments": 4, "other": 2}
UNSTATED_USE_LIVED_IN = 0.5  # the share of the floor of `building=yes`
DWELLING_FOOTPRINTS_M2 = 30, 3000  # smaller buildings of no stated use are sheds, and larger ones halls
MIN_DWELLINGS = 20  # with fewer buildings than this, an estimate is better
PLACES_PER_DWELLING = 10  # and so it is with more places than this for each of them
LEAST_COVERED = 0.75  # or with under this share of places within 1 km of one
MOST_UNLOCATED = 0.01  # the share of a file's residents who may have no position

_RESIDENTS = (
    *("population", "pop", "total_population", "population_total", "total_pop", "tot_pop", "tot_p", "pop_total"),
    *("population_count", "inhabitants", "people", "persons", "count", "weight", "value", "z"),
)
_CELLS_PER_ZONE = 25


def homes_from_file(path: str | Path, plane: Plane, column: str | None = None, crs: str | None = None) -> pd.DataFrame:
    """Residents by grid cell, point or zone. `column` names the one that counts them, if it is unusual."""
    homes = _read_homes(existing_file(path), plane, column, crs)
    if not homes["residents"].any():
        raise InputError(f"{path} counts no residents. Name the column that does: --column residents=NAME.")
    unlocated = homes[~np.isfinite(homes["lat"] + homes["lon"]) & (homes["residents"] > 0)]
    if (lost := unlocated["residents"].sum()) > MOST_UNLOCATED * homes["residents"].sum():
        raise InputError(
            f"{path}: {lost:,.0f} of its {homes['residents'].sum():,.0f} residents have no position (it is empty, or "
            f"0, 0), first in row {unlocated.index[0] + 1} of the data. Fill those in, or remove the rows."
        )
    return homes


def _read_homes(path: Path, plane: Plane, column: str | None, crs: str | None) -> pd.DataFrame:
    """Homes, indexed by the file's rows. A position may be NaN."""
    aliases: dict[str, Sequence[str]] = {"residents": column or _RESIDENTS, "geometry": GEOMETRY_ALIASES}
    aliases |= {name: PLACE_ALIASES[name] for name in ("lat", "lon")}
    if features.is_spatial(path):
        layers = features.read_layers(path, aliases, crs)
        tables = [(layer, as_table(layer.drop(columns=layer.geometry.name), path, aliases)) for layer in layers]
        layer, table = next((pair for pair in tables if "residents" in pair[1]), tables[0])
        return _spread_over(layer, _residents(table, column), plane)
    table = read_table(path, aliases)
    projected = "lat" in table and table["lat"].str.match(r"-?\d{4}").any()  # `crs` may be for the places alone
    lat, lon = features.positions(table, crs if projected else None)
    return _point_homes(lat, lon, _residents(table, column), plane)


def homes_from_buildings(dwellings: pd.DataFrame) -> pd.DataFrame:
    """Residents in proportion to floor area, in residential buildings and in part of those of no stated use."""
    usual = np.where(dwellings["kind"].str.contains("apartments"), USUAL_LEVELS["apartments"], USUAL_LEVELS["other"])
    levels = np.where(dwellings["levels"].between(1, 200), dwellings["levels"], usual)
    footprint = dwellings["area_m2"].fillna(USUAL_FOOTPRINT_M2)
    unstated = UNSTATED_USE_LIVED_IN * (footprint.between(*DWELLING_FOOTPRINTS_M2) & dwellings["name"].eq(""))
    lived_in = np.where(dwellings["kind"].str.endswith("building=yes"), unstated, 1)
    residents = lived_in * footprint * levels / FLOOR_M2_PER_RESIDENT
    return dwellings[["lat", "lon"]].assign(residents=residents, size_km=np.sqrt(footprint) / 1000)


def are_well_mapped(homes: pd.DataFrame, places: np.ndarray, plane: Plane) -> bool:
    """Whether the buildings are many enough, and spread widely enough, to house the city."""
    if len(homes) < max(MIN_DWELLINGS, len(places) / PLACES_PER_DWELLING):
        return False
    return bool(np.mean(_nearest_km(places, plane.project(homes["lat"], homes["lon"]), 1) < 1) >= LEAST_COVERED)


def estimated_homes(places: np.ndarray, plane: Plane) -> pd.DataFrame:
    """Homes in the grid cells that hold places, by the square root of their number: centres have fewer homes."""
    size_km = float(np.clip(2 * np.median(_gaps_km(places, 1)), 0.5, 2))
    cells, counts = np.unique(np.round(places / size_km), return_counts=True)
    residents = np.sqrt(counts) * RESIDENTS_PER_PLACE * len(places) / np.sqrt(counts).sum()
    return _homes(*plane.unproject(cells * size_km), residents, size_km)


def near_places(homes: pd.DataFrame, places: np.ndarray, plane: Plane) -> pd.DataFrame:
    """The inhabited homes in the area that the places cover: within 1 km of one, or more where they are sparse."""
    homes = homes[(homes["residents"] > 0) & (haversine_km(homes["lat"], homes["lon"], plane.lat, plane.lon) < 1000)]
    if homes.empty:
        return homes
    reach_km = np.clip(3 * np.quantile(_gaps_km(places, 1), 0.9, method="lower"), 1, 5)
    km = _nearest_km(plane.project(homes["lat"], homes["lon"]), places, 1)
    return homes[km <= np.maximum(reach_km, homes["size_km"] / np.sqrt(2))].reset_index(drop=True)


def _residents(table: pd.DataFrame, column: str | None) -> np.ndarray:
    if "residents" not in table:
        aliases = column or _RESIDENTS[:2]
        raise missing_column(table, "residents", aliases, "Name the one that counts people: --column residents=NAME.")
    return numbers(table, "residents", 0, low=0)


def _point_homes(lat: np.ndarray, lon: np.ndarray, residents: np.ndarray, plane: Plane) -> pd.DataFrame:
    """Points as the middles of squares as wide as the usual gap between them."""
    located = np.isfinite(lat + lon)
    points = np.unique(plane.project(lat[located], lon[located]))
    gap_km = np.median(_gaps_km(points, 3)) if len(points) >= 4 else 0.5
    return _homes(lat, lon, residents, round(float(min(gap_km, 5)), 3))


def _spread_over(layer: Any, residents: np.ndarray, plane: Plane) -> pd.DataFrame:
    """Each zone's residents, shared evenly among small squares inside it."""
    shapely = require("shapely", "geo")
    zones = layer.geometry.to_numpy()
    lon, lat = shapely.bounds(shapely.point_on_surface(zones))[:, :2].T
    side_km = np.sqrt(np.nan_to_num(features.area_m2(layer.geometry))) / 1000
    if not side_km.any():
        return _point_homes(lat, lon, residents, plane)
    homes = _homes(lat, lon, residents, side_km)
    _, south, _, north = shapely.bounds(zones).T
    nearby = haversine_km(np.clip(plane.lat, south, north), lon, plane.lat, plane.lon) < 300 + side_km
    large = np.flatnonzero((side_km > 0.3) & nearby)
    parts = [_squares_in(zones[at], homes.iloc[[at]]) for at in large]
    return pd.concat([homes.drop(index=large), *parts])


def _squares_in(zone: Any, home: pd.DataFrame) -> pd.DataFrame:
    lat, _, residents, side_km = home.iloc[0]
    size_km = float(np.clip(side_km / np.sqrt(_CELLS_PER_ZONE), 0.15, max(1, side_km / 100)))
    west, south, east, north = zone.bounds
    step = size_km / float(haversine_km(0, 0, 1, 0))
    lons, lats = np.meshgrid(_steps(west, east, step / np.cos(np.radians(lat))), _steps(south, north, step))
    inside = require("shapely", "geo").contains_xy(zone, lons, lats)
    return _homes(lats[inside], lons[inside], residents / inside.sum(), size_km) if inside.any() else home


def _steps(low: float, high: float, step: float) -> np.ndarray:
    """The middles of equal parts of a range, each about `step` long."""
    parts = int(np.clip(round((high - low) / step), 1, 2000))
    return np.asarray(low + (np.arange(parts) + 0.5) * (high - low) / parts)


def _homes(lat: np.ndarray, lon: np.ndarray, residents: Any, size_km: Any) -> pd.DataFrame:
    return pd.DataFrame({"lat": lat, "lon": lon, "residents": residents, "size_km": size_km})


def _gaps_km(points: np.ndarray, rank: int) -> np.ndarray:
    """For a sample of the points, the distance to the nearest other one (rank 1), and so on."""
    return _nearest_km(points[:: len(points) // 5000 + 1], points, rank + 1)


def _nearest_km(points: np.ndarray, others: np.ndarray, rank: int) -> np.ndarray:
    """Each point's distance to its nearest of `others` (rank 1), second nearest (rank 2), and so on."""
    from scipy.spatial import KDTree

    distinct = np.unique(others)  # a heap of equal points would make the tree quadratic
    tree = KDTree(np.column_stack([distinct.real, distinct.imag]), balanced_tree=False)
    return np.asarray(tree.query(np.column_stack([points.real, points.imag]), k=[rank])[0][:, 0])
