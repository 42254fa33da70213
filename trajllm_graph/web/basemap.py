"""A map of a city drawn from its own homes and places, so that the page needs no tiles."""

from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from scipy.spatial import Delaunay

from trajllm_graph.city.categories import nouns
from trajllm_graph.city.model import City
from trajllm_graph.vocabulary import Category
from trajllm_graph.web.days import beside, sample_ids

GRID_CELLS = 400  # along the city's longer side
LONGEST_LINK = 7  # cells
MOST_PLACES = 70_000
MOST_LABELS = 20_000
SETTLED_SHARES = (0.998, 0.93, 0.7, 0.35)  # each outline holds this share of the residents
BUSY_SHARES = (0.5, 0.3, 0.14)  # and of the places
GREEN = (Category.OUTDOORS, Category.FIELD)


def view_bounds(city: City) -> list[list[float]]:
    """South-west and north-east corners of where nearly all the places are."""
    corners = np.quantile(_degrees(city, city.point), [0.02, 0.98], axis=0)
    return list((corners + np.array([[-0.002], [0.002]])).tolist())


def draw_basemap(city: City) -> dict[str, Any]:
    """Outlines of where people live and where places crowd, the places themselves, and names to print."""
    homes = city.plane.project(city.homes["lat"], city.homes["lon"])
    grid = _Grid.around(np.concatenate([homes, city.point]))
    residents = grid.density(homes, city.homes["residents"].to_numpy(), float(city.homes["size_km"].median()) * 0.55)
    places = grid.density(city.point, np.ones(len(city.point)), 0)
    shown = sample_ids(len(city.point), MOST_PLACES)
    return {
        "settled": _outlines(city, grid, residents + places, SETTLED_SHARES),
        "busy": _outlines(city, grid, places, BUSY_SHARES),
        "places": _degrees(city, city.point[shown]).ravel().tolist(),
        "parks": np.flatnonzero(np.isin(city.category[shown], GREEN)).tolist(),
        "links": _links(city.point[shown], grid.cell_km).ravel().tolist(),
        "districts": _districts(city),
        "landmarks": _landmarks(city),
    }


@dataclass(frozen=True)
class _Grid:
    east: np.ndarray  # the cells' edges, in km
    north: np.ndarray
    cell_km: float

    @classmethod
    def around(cls, points: np.ndarray) -> "_Grid":
        side = max(np.ptp(points.real), np.ptp(points.imag), 1.0)
        cell, margin = side / GRID_CELLS, side / 10 + 1
        east, north = (np.arange(axis.min() - margin, axis.max() + margin, cell) for axis in (points.real, points.imag))
        return cls(east, north, cell)

    def density(self, points: np.ndarray, weights: np.ndarray, blur_km: float) -> np.ndarray:
        counts = np.histogram2d(points.imag, points.real, (self.north, self.east), weights=weights)[0]
        spacing_km = self.cell_km * GRID_CELLS / np.sqrt(len(points))  # few points need more blur to join up
        blur_km = max(blur_km, self.cell_km, spacing_km / 2)
        return np.pad(gaussian_filter(counts, blur_km / self.cell_km)[1:-1, 1:-1], 1)  # a zero rim closes every ring


def _outlines(city: City, grid: _Grid, density: np.ndarray, shares: tuple[float, ...]) -> list[list[list[float]]]:
    """For each share, the rings (as lat, lon, lat, lon...) around the densest cells that together hold it."""
    descending = np.sort(density, axis=None)[::-1]
    levels = descending[np.searchsorted(np.cumsum(descending), np.multiply(shares, descending.sum()))]
    east, north = (edges[1:] - grid.cell_km / 2 for edges in (grid.east, grid.north))
    contours = contourpy.contour_generator(east, north, density)
    return [
        [_degrees(city, np.asarray(ring) @ np.array([1, 1j])).ravel().tolist() for ring in contours.lines(level)]
        for level in levels
    ]


def _links(points: np.ndarray, spacing_km: float) -> np.ndarray:
    """Neighbours, by index: a triangulation less each triangle's longest side (the Urquhart graph).

    Real places line the streets, so the links often follow them; but they are not streets.
    """
    thinned = np.unique(np.round(points / spacing_km), return_index=True)[1]
    nodes = points[thinned]
    if len(nodes) < 4:
        return np.zeros((0, 2), int)
    corners = np.sort(Delaunay(np.column_stack([nodes.real, nodes.imag]), qhull_options="QJ").simplices).astype(int)
    one, other = corners[:, [0, 0, 1]], corners[:, [1, 2, 2]]
    sides, km = one * len(nodes) + other, np.abs(nodes[one] - nodes[other])
    short = km < max(LONGEST_LINK * spacing_km, 4 * float(np.median(km)))  # the second, where places are few
    kept = np.setdiff1d(sides[short], sides[np.arange(len(sides)), km.argmax(axis=1)])
    return np.asarray(thinned[np.column_stack(np.divmod(kept, len(nodes)))])


def _districts(city: City) -> list[tuple[str, float, float]]:
    """The districts that generated places are named after ("Shibuya cafe 12"), largest first."""
    generated = _located(city)[city.places["stand_in"].to_numpy()]
    kinds = "|".join(sorted(nouns().values(), key=len, reverse=True))
    district = generated["name"].str.replace(rf" ({kinds}) \d+$", "", regex=True)
    named = (district != generated["name"]) & ~district.str.lower().isin(["stand-in", city.name.lower()])
    groups = generated[named].groupby(district[named])[["lat", "lon"]]
    return list(groups.median().round(5).loc[groups.size().nlargest(MOST_LABELS).index].itertuples(name=None))


def _landmarks(city: City) -> list[tuple[str, float, float]]:
    """The most visited of the real places."""
    visited = city.places.loc[~city.places["stand_in"], "popularity"].fillna(0).nlargest(MOST_LABELS)
    return list(_located(city).loc[visited.index].itertuples(index=False, name=None))


def _located(city: City) -> pd.DataFrame:
    lat, lon = _degrees(city, city.point).T
    return city.places[["name"]].assign(lat=lat, lon=lon)


def _degrees(city: City, points: np.ndarray) -> np.ndarray:
    lat, lon = city.plane.unproject(points)
    return np.column_stack([lat, beside(lon, city.plane.lon)]).round(5)
