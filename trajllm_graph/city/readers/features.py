"""Reads files of shapes in any coordinate system: GeoJSON, GeoPackage, shapefiles, GeoParquet and their like."""

import json
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from trajllm_graph.city.columns import PLACE_ALIASES
from trajllm_graph.city.readers import shapefiles
from trajllm_graph.city.readers.nested import NESTED_COLUMNS, flatten, is_overture
from trajllm_graph.city.readers.source import OVERTURE_CREDIT, Source, has_kinds, source_of
from trajllm_graph.errors import InputError, TrajLLMError, require
from trajllm_graph.tabular import (
    Aliases,
    as_table,
    check,
    column_key,
    column_keys,
    coordinates,
    missing_column,
    numbers,
)

WGS84 = "EPSG:4326"
_GEOJSON_SUFFIXES, _GEOJSON_LINES_SUFFIXES = (".geojson", ".json"), (".geojsonl", ".geojsons", ".geojsonseq")
_LAYERED_SUFFIXES = (".gpkg", ".zip", ".kml")
_GDAL_SUFFIXES = (*_GEOJSON_SUFFIXES, *_GEOJSON_LINES_SUFFIXES, *_LAYERED_SUFFIXES, ".shp", ".fgb")
_PARQUET_SUFFIXES = (".parquet", ".geoparquet")
_EQUAL_AREA = "EPSG:6933"

Layer = Any  # a GeoDataFrame, from an optional dependency


def is_spatial(path: Path) -> bool:
    """Whether a file holds shapes, rather than columns of coordinates."""
    if path.suffix.lower() not in _PARQUET_SUFFIXES:
        return path.suffix.lower() in _GDAL_SUFFIXES
    with _reading(path):
        return _shape_column(pq.read_schema(path)) is not None


def read_source(path: Path, aliases: Aliases, required: Collection[str], crs: str | None) -> Source:
    """The places in every layer that says what kind its features are."""
    if path.suffix.lower() in (".shp", ".zip"):
        aliases = shapefiles.with_short_names(aliases)
    layers = [(layer, flatten(layer)) for layer in read_layers(path, aliases, crs)]
    if len(layers) > 1:
        layers = [pair for pair in layers if has_kinds(as_table(pair[1].head(1), path, aliases))] or layers
    sources = [layer_source(layer, as_table(flat, path, aliases, required)) for layer, flat in layers]
    credits = (OVERTURE_CREDIT,) if is_overture(layers[0][0]) else sources[0].credits
    return replace(sources[0], rows=pd.concat([each.rows for each in sources], ignore_index=True), credits=credits)


def layer_source(layer: Layer, table: pd.DataFrame) -> Source:
    """A layer in WGS 84, with its attributes as a table of text, as a source. A shape becomes a point within it."""
    shapely = require("shapely", "geo")
    shapes = layer.geometry.to_numpy().copy()
    is_shape = shapely.get_type_id(shapes) > 0
    area = np.full(len(shapes), np.nan)
    area[is_shape] = area_m2(layer.geometry[is_shape])
    shapes[is_shape] = shapely.point_on_surface(shapes[is_shape])
    lon, lat = shapely.bounds(shapes)[:, :2].T
    return source_of(table, lat, lon, np.where(area > 0, area, np.nan))


def area_m2(shapes: Any) -> np.ndarray:
    return np.asarray(shapes.to_crs(_EQUAL_AREA).area)


def read_layers(path: Path, aliases: Aliases | None, crs: str | None) -> list[Layer]:
    """A file's layers in WGS 84. Of a Parquet file, which may be large, only the columns in `aliases` are read."""
    geopandas = require("geopandas", "geo")
    if path.suffix.lower() == ".shp":
        shapefiles.check_companions(path)
    with _reading(path), warnings.catch_warnings(action="ignore"):  # GDAL warns of mixed types and repeated ids
        shapefiles.check_whole(path)
        layers = [_parquet_layer(path, aliases)] if path.suffix.lower() in _PARQUET_SUFFIXES else _gdal_layers(path)
    layers = [layer for layer in layers if len(layer) and isinstance(layer, geopandas.GeoDataFrame)]
    if not layers:
        raise InputError(f"{path} holds no features with shapes.")
    return [_in_degrees(path, _without_origin(layer), crs) for layer in layers]


def positions(table: pd.DataFrame, crs: str | None) -> tuple[np.ndarray, np.ndarray]:
    """A table's latitudes and longitudes, from two columns or from one of points in well-known text."""
    if "geometry" in table and not ("lat" in table and "lon" in table):
        points = table["geometry"].str.extract(r"(?i)POINT\s*Z?\s*\(\s*(\S+)\s+([^\s)]+)")
        check(table, "geometry", points[0].notna() | (table["geometry"] == ""), "is not a POINT (longitude latitude)")
        table = table.assign(lon=points[0].fillna(""), lat=points[1].fillna(""))
    for column in ("lat", "lon"):
        if column not in table:
            raise missing_column(table, column, PLACE_ALIASES[column], f"Name yours with --column {column}=NAME.")
    if crs is None or coordinate_system(crs).equals(WGS84):
        return coordinates(table, projected="If these are projected metres, name their system, as in --crs EPSG:3067")
    transformer = require("pyproj", "geo").Transformer.from_crs(coordinate_system(crs), WGS84, always_xy=True)
    x, y = numbers(table, "lon", np.nan), numbers(table, "lat", np.nan)
    lon, lat = transformer.transform(*np.where((x == 0) & (y == 0), np.nan, (x, y)))
    return lat, lon


def coordinate_system(name: str) -> Any:
    pyproj = require("pyproj", "geo")
    try:
        return pyproj.CRS(f"EPSG:{name}" if name.isdigit() else name)
    except pyproj.exceptions.CRSError:
        raise InputError(f"--crs {name!r} is not a coordinate system. Give one such as EPSG:3067.") from None


def _without_origin(layer: Layer) -> Layer:
    """A point at 0, 0 is no position."""
    return layer.set_geometry(layer.geometry.mask((layer.geometry.bounds == 0).all(axis=1), None))


def _in_degrees(path: Path, layer: Layer, crs: str | None) -> Layer:
    """A layer in WGS 84. `crs` serves where the file names no system, or claims degrees for numbers that are not."""
    if layer.crs is not None and layer.crs.is_projected:
        return layer.to_crs(WGS84)
    east, north = np.abs(layer.geometry.bounds[["minx", "miny"]]).median()
    if max(east, north) > 360:
        if crs is None:
            raise InputError(f"{path} holds projected numbers, not degrees. Name their system, as in --crs EPSG:3067.")
        return layer.set_crs(coordinate_system(crs), allow_override=True).to_crs(WGS84)
    if north > 90:
        raise InputError(f"{path} has latitudes beyond 90 degrees. Latitude and longitude look swapped.")
    has_datum = layer.crs is not None and layer.crs.is_geographic
    return layer.to_crs(WGS84) if has_datum else layer.set_crs(WGS84, allow_override=True)


def _gdal_layers(path: Path) -> list[Layer]:
    pyogrio = require("pyogrio", "geo")
    read = partial(pyogrio.read_dataframe, path, on_invalid="ignore")  # a broken shape is one place with no position
    if path.suffix.lower() in _LAYERED_SUFFIXES:  # listing layers would parse a GeoJSON file twice
        return [read(layer=name) for name, shape in pyogrio.list_layers(path) if shape]
    written, layer = _geojson_features(path), read()
    if len(layer) < written:
        raise InputError(
            f"{path}: {written - len(layer):,} of its {written:,} features cannot be read. "
            'Each must be a whole JSON object with "type": "Feature".'
        )
    return [layer]


def _geojson_features(path: Path) -> int:
    """How many features a GeoJSON file lists (0 for other files), since GDAL skips a malformed one in silence."""
    if path.suffix.lower() in _GEOJSON_LINES_SUFFIXES:
        with path.open("rb") as lines:  # a record begins with a separator, if the file has them, or else a line
            firsts = [line[:1] for line in lines if line.strip()]
        return firsts.count(b"\x1e") or len(firsts)
    if path.suffix.lower() in _GEOJSON_SUFFIXES:
        with suppress(ValueError):  # GDAL reads more than strict JSON
            return int(json.loads(path.read_bytes(), object_hook=_count_features))
    return 0


def _count_features(members: dict[str, Any]) -> int:
    """Stands for each JSON object, so that none is kept in memory."""
    return len(members["features"]) if isinstance(members.get("features"), list) else 0


def _parquet_layer(path: Path, aliases: Aliases | None) -> Layer:
    geopandas, schema = require("geopandas", "geo"), pq.read_schema(path)
    shape = _shape_column(schema)
    if shape is None:
        raise InputError(f"{path} has no geometry column.")
    wanted = column_keys({"all": schema.names} if aliases is None else {**aliases, "nested": NESTED_COLUMNS})
    table = pq.read_table(path, columns=[name for name in schema.names if name == shape or column_key(name) in wanted])
    described = json.loads((schema.metadata or {}).get(b"geo", "{}")).get("columns", {}).get(shape, {})
    attributes = table.drop_columns(shape).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    shapes = geopandas.GeoSeries.from_wkb(table[shape].to_numpy(), crs=described.get("crs"), on_invalid="ignore")
    return geopandas.GeoDataFrame(attributes, geometry=shapes)


def _shape_column(schema: pa.Schema) -> str | None:
    binary = (field.name for field in schema if "binary" in str(getattr(field.type, "storage_type", field.type)))
    return next((name for name in binary if name.lower() in ("geometry", "geom", "wkb_geometry")), None)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except TrajLLMError:
        raise
    except Exception as error:  # GDAL, GEOS and Arrow share no base class for a damaged file
        raise InputError(f"{path} cannot be read as a file of shapes: {str(error).split(';')[0]}") from error
