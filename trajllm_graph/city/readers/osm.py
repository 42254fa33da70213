"""Reads OpenStreetMap extracts and Overpass replies. A way or a multipolygon becomes the point in its middle."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from trajllm_graph.city.readers.source import OSM_DETAILS, OSM_KEYS, Source, place_aliases, source_of
from trajllm_graph.errors import InputError, require
from trajllm_graph.geo import EARTH_RADIUS_KM
from trajllm_graph.tabular import as_table, existing_file

MAX_OVERPASS_BYTES = 2**30
_KEYS = (*OSM_KEYS, "building")
TAGS = (*_KEYS, *OSM_DETAILS)
_METRES_PER_DEGREE = math.radians(1000 * EARTH_RADIUS_KM)

Outline = Sequence[tuple[float, float]]  # latitudes and longitudes
Element = tuple[str, Mapping[str, str], Outline]  # an id such as "way/12", tags, and a shape


def is_extract(path: Path) -> bool:
    return path.name.lower().endswith((".pbf", ".osm", ".osm.gz", ".osm.bz2", ".osm.xml"))


def is_overpass(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"elements"' in head


def read_extract(path: Path) -> Source:
    try:
        return _source(path, _extract_elements(path))
    except RuntimeError as error:
        raise InputError(f"{path} cannot be read as OpenStreetMap data: {error}.") from None


def read_overpass(path: Path) -> Source:
    try:
        reply = json.loads(existing_file(path, MAX_OVERPASS_BYTES).read_bytes())
        return reply_source(reply, str(path))
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read as an Overpass reply: {error}.") from None


def reply_source(reply: Mapping[str, Any], name: str) -> Source:
    refuse_cut_short(reply, name)
    return _source(name, _overpass_elements(reply["elements"]))


def refuse_cut_short(reply: Mapping[str, Any], source: str) -> None:
    """Overpass reports a timeout only in a remark beside the part that it had found."""
    if "error" in reply.get("remark", ""):
        raise InputError(f"{source} is incomplete. Overpass says: {reply['remark'][:200]} Try a smaller area.")


def _extract_elements(path: Path) -> Iterator[Element]:
    osmium = require("osmium", "geo")
    suffix = path.suffix.lower()
    file = osmium.io.File(str(path), {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}.get(suffix, "osm"))
    wanted = osmium.filter.KeyFilter(*_KEYS)
    for each in osmium.FileProcessor(file).with_locations().with_areas(wanted).with_filter(wanted):
        if each.is_node():
            yield f"node/{each.id}", each.tags, _located([each])
        elif each.is_way():
            yield f"way/{each.id}", each.tags, _located(each.nodes)
        elif each.is_area() and not each.from_way():
            yield f"relation/{each.orig_id()}", each.tags, max(map(_located, each.outer_rings()), key=len, default=[])


def _located(nodes: Iterable[Any]) -> Outline:
    """The positions of those nodes that the extract holds: a way at its edge may be cut."""
    return [(place.lat, place.lon) for place in (node.location for node in nodes) if place.valid()]


def _overpass_elements(elements: Sequence[dict[str, Any]]) -> Iterator[Element]:
    known = {(each["type"], each["id"]): each for each in elements}

    def outline(each: Mapping[str, Any]) -> Outline:
        """The shape under any of Overpass's output modes: geom, center, bb, or members listed apart."""
        points = each.get("geometry") or [each.get("center", each)]
        found = [(point["lat"], point["lon"]) for point in points if point and "lat" in point]
        if not found and "bounds" in each:
            return [(each["bounds"][f"{end}lat"], each["bounds"][f"{end}lon"]) for end in ("min", "max")]
        parts = [("node", node) for node in each.get("nodes", ())]
        parts += [(part["type"], part["ref"]) for part in each.get("members", ()) if part["type"] != "relation"]
        return found or [point for part in parts if part in known for point in outline(known[part])]

    tagged = {(each["type"], each["id"]): each for each in elements if each.get("tags", {}).keys() & _KEYS}
    for (kind, number), each in tagged.items():
        yield f"{kind}/{number}", each["tags"], outline(each)


def _source(path: str | Path, elements: Iterable[Element]) -> Source:
    rows = [(place_id, *map(tags.get, TAGS), *_measure(outline)) for place_id, tags, outline in elements]
    if not rows:
        raise InputError(f"{path} has nothing tagged as a place ({', '.join(OSM_KEYS)}).")
    frame = pd.DataFrame(rows, columns=["place_id", *TAGS, "lat", "lon", "area_m2"])
    table = as_table(frame[["place_id", *TAGS]], path, place_aliases({}))
    return source_of(table, *(frame[column].to_numpy() for column in ("lat", "lon", "area_m2")))


def _measure(outline: Outline) -> tuple[float, float, float]:
    """An outline's middle, and the square metres that it encloses if it is closed."""
    if not outline:
        return math.nan, math.nan, math.nan
    lats, lons = zip(*outline, strict=True)
    lat, lon = (min(lats) + max(lats)) / 2, (min(lons) + max(lons)) / 2
    if len(outline) < 4 or outline[0] != outline[-1]:
        return lat, lon, math.nan
    shoelace = sum((x0 - lon) * (y1 - lat) - (x1 - lon) * (y0 - lat) for (y0, x0), (y1, x1) in pairwise(outline))
    return lat, lon, abs(shoelace) / 2 * _METRES_PER_DEGREE**2 * math.cos(math.radians(lat))
