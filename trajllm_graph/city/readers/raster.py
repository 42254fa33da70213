"""Reads the part of a population raster, such as WorldPop's or GHSL's, that lies around a city."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.city.readers.features import WGS84, coordinate_system
from trajllm_graph.errors import InputError, require
from trajllm_graph.geo import Plane

_SUFFIXES = (".tif", ".tiff", ".vrt", ".asc", ".img")
_MARGIN_KM = 6
_MOST_OUTSIDE = 0.05  # the share of places that may lie beyond the raster's edge


def is_raster(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.is_file()


def read_cells(path: Path, places: np.ndarray, plane: Plane, band: str | None, crs: str | None) -> pd.DataFrame:
    """`lat`, `lon`, `residents` and `size_km` of the inhabited cells around `places`, which are points on `plane`."""
    rasterio, pyproj = require("rasterio", "geo"), require("pyproj", "geo")
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path) as raster:  # it warns of no georeference
            if raster.transform.is_identity:
                raise InputError(f"{path} is a plain image: it does not say where its cells are.")
            if not (system := raster.crs or (crs and coordinate_system(crs))):
                raise InputError(f"{path} names no coordinate system. Name it, as in --crs EPSG:4326.")
            grid = _Grid(raster, pyproj.Transformer.from_crs(WGS84, system, always_xy=True), plane)
            if (outside := 1 - grid.holds(places).mean()) > _MOST_OUTSIDE:
                raise InputError(
                    f"{outside:.0%} of the places lie beyond the edge of {path}. Is it another city's file? If the "
                    "city spans several tiles, join them with gdalbuildvrt; or keep to one with --bbox."
                )
            number = _band(path, raster, band)
            return pd.concat([grid.cells(number, window) for window in grid.windows(places)], ignore_index=True)
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path} cannot be read as a raster: {error.__cause__ or error}") from None


def _band(path: Path, raster: Any, name: str | None) -> int:
    bands = {str(number): number for number in raster.indexes}
    bands |= {text: number for number, text in zip(raster.indexes, raster.descriptions, strict=True) if text}
    if raster.count > 1 and name not in bands:
        raise InputError(
            f"{path} has {raster.count} bands. Name the one that counts people with --column residents=NAME, "
            f"from: {', '.join(bands)}."
        )
    return bands.get(name or "", 1)


class _Grid:
    """A raster's rows and columns, against points on a city's plane."""

    def __init__(self, raster: Any, transformer: Any, plane: Plane) -> None:
        self._raster, self._transformer, self._plane = raster, transformer, plane

    def holds(self, points: np.ndarray) -> np.ndarray:
        column, row = self._index(points)
        return np.asarray((column >= 0) & (column <= self._raster.width) & (row >= 0) & (row <= self._raster.height))

    def windows(self, places: np.ndarray) -> list[tuple[tuple[int, int], ...]]:
        """The rows and columns around the places: one window, or one on each side of a world map's seam."""
        corners = _MARGIN_KM * np.array([0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        around = (np.unique(places.round())[:, None] + corners).ravel()
        (column, row), width = self._index(around), self._raster.width
        rows, right = _span(row, self._raster.height), column > width / 2
        if np.ptp(column) > width / 2 and np.ptp(column) > 100 * np.ptp(row) and 0 < right.mean() < 1:
            return [(rows, (0, _span(column[~right], width)[1])), (rows, (_span(column[right], width)[0], width))]
        return [(rows, _span(column, width))]

    def cells(self, band: int, window: tuple[tuple[int, int], ...]) -> pd.DataFrame:
        """Cells without data are empty, and so are negative ones, by which some files mean the same."""
        values = self._raster.read(band, window=window, masked=True).astype(float).filled(np.nan)
        values = values * self._raster.scales[band - 1] + self._raster.offsets[band - 1]
        inhabited = np.isfinite(values) & (values > 0)
        row, column = (np.argwhere(inhabited) + np.array(window)[:, 0] + 0.5).T
        lat, lon = self._position(column, row)
        middle = self._plane.project(lat, lon)
        across, down = (self._plane.project(*self._position(column + x, row + y)) - middle for x, y in np.eye(2) / 4)
        size_km = 4 * np.sqrt(np.abs((across.conj() * down).imag))
        return pd.DataFrame({"lat": lat, "lon": lon, "residents": values[inhabited], "size_km": size_km})

    def _index(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lat, lon = self._plane.unproject(points)
        column, row = ~self._raster.transform * self._transformer.transform(lon, lat)
        return column, row

    def _position(self, column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lon, lat = self._transformer.transform(*(self._raster.transform * (column, row)), direction="INVERSE")
        return lat, lon


def _span(indexes: np.ndarray, size: int) -> tuple[int, int]:
    first, last = np.clip([np.floor(indexes.min()), np.ceil(indexes.max())], 0, size).astype(int)
    return first, last
