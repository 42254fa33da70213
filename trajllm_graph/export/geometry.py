"""Stays as points and trips as straight lines: GeoParquet, GeoJSON and kepler.gl's animated trips."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from trajllm_graph.export.sinks import arrow, as_text, chunks, opened, write_parquet
from trajllm_graph.export.source import Source, unix_seconds

_WKB_POINT = bytes([1, 1, 0, 0, 0])  # little-endian, then the type
_WKB_LINE = bytes([1, 2, 0, 0, 0, 2, 0, 0, 0])  # and two points


def write_geoparquet(source: Source, path: Path, table: str = "stays") -> int:
    lines = table == "trips"
    kind, header, frames = ("LineString", _WKB_LINE, source.trips()) if lines else ("Point", _WKB_POINT, source.stays())
    coordinates = line_ends if lines else points
    column = {"encoding": "WKB", "geometry_types": [kind]}  # no "crs" means longitude and latitude
    geo = orjson.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}})
    tables = (arrow(frame).append_column("geometry", _wkb(header, coordinates(frame))) for frame in frames)
    return write_parquet(tables, path, source.credit, {"geo": geo})


def write_geojson(source: Source, path: Path, table: str = "stays") -> int:
    if table == "trips":
        return _write_features(source, path, source.trips(), "LineString", lambda trips: line_ends(trips).tolist())
    return _write_features(source, path, source.stays(), "Point", lambda stays: points(stays).tolist())


def write_kepler(source: Source, path: Path) -> int:
    return _write_features(source, path, source.trips(), "LineString", _timed_lines)


def points(stays: pd.DataFrame) -> np.ndarray:
    """The stays' positions, as an array of [stay, (lon, lat)]."""
    return np.asarray(stays[["lon", "lat"]].to_numpy(float).round(6))


def line_ends(trips: pd.DataFrame) -> np.ndarray:
    """[trip, end, (lon, lat)]. A trip over the date line goes on past 180°, and not back around the world."""
    columns = ["origin_lon", "origin_lat", "destination_lon", "destination_lat"]
    ends = trips[columns].to_numpy(float, copy=True).reshape(-1, 2, 2)
    ends[:, :, 0] = np.unwrap(ends[:, :, 0], period=360)
    return np.asarray(ends.round(6))


def _timed_lines(trips: pd.DataFrame) -> list:
    times = zip(unix_seconds(trips["depart"]).tolist(), unix_seconds(trips["arrive"]).tolist(), strict=True)
    return [
        [[*origin, 0, depart], [*destination, 0, arrive]]
        for (origin, destination), (depart, arrive) in zip(line_ends(trips).tolist(), times, strict=True)
    ]


def _wkb(header: bytes, coordinates: np.ndarray) -> pa.Array:
    rows = np.empty(len(coordinates), [("header", "u1", len(header)), ("coordinates", "<f8", coordinates.shape[1:])])
    rows["header"], rows["coordinates"] = list(header), coordinates
    return pa.Array.from_buffers(pa.binary(rows.itemsize), len(rows), [None, pa.py_buffer(rows.tobytes())]).cast(
        "binary"
    )


def _write_features(
    source: Source, path: Path, frames: Iterable[pd.DataFrame], kind: str, coordinates: Callable[[pd.DataFrame], list]
) -> int:
    rows = 0
    with opened(path) as file:
        file.write(
            b'{"type":"FeatureCollection","synthetic":true,"credit":%b,"features":[' % orjson.dumps(source.credit)
        )
        for frame in filter(len, chunks(frames)):
            positions = [name for name in frame if name.endswith(("lat", "lon"))]
            properties = as_text(frame.drop(columns=positions).assign(synthetic=True)).to_pylist()
            features = [
                orjson.dumps({"type": "Feature", "geometry": {"type": kind, "coordinates": where}, "properties": what})
                for where, what in zip(coordinates(frame), properties, strict=True)
            ]
            file.write((b",\n" if rows else b"\n") + b",\n".join(features))
            rows += len(frame)
        file.write(b"\n]}\n")
    return rows
