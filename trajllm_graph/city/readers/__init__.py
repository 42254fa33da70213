"""Reads places from any supported file into one form, `Source`."""

from collections.abc import Mapping
from pathlib import Path

from trajllm_graph.city.columns import CHECKIN_LAYOUT, VENUE_LAYOUT
from trajllm_graph.city.readers import features, osm
from trajllm_graph.city.readers.source import Source, place_aliases, source_of
from trajllm_graph.tabular import existing_file, read_table

__all__ = ["Source", "read_places"]


def read_places(path: str | Path, columns: Mapping[str, str] | None = None, crs: str | None = None) -> Source:
    """`columns` names the file's own columns where they are unusual, and `crs` its coordinate system if it has none."""
    path, named = existing_file(path), columns or {}
    if osm.is_extract(path):
        return osm.read_extract(path)
    if osm.is_overpass(path):
        return osm.read_overpass(path)
    aliases = place_aliases(named)
    if features.is_spatial(path):
        return features.read_source(path, aliases, named, crs)
    table = read_table(path, aliases, required=named, layouts=[CHECKIN_LAYOUT, VENUE_LAYOUT])
    return source_of(table, *features.positions(table, crs))
