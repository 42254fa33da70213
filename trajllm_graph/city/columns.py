"""What users' files call their columns."""

import re
from functools import cache

import pandas as pd

USER_ALIASES = ("user_id", "uid", "person_id", "agent_id")
GEOMETRY_ALIASES = ("wkt", "geom", "the_geom")
PLACE_ALIASES = {
    "place_id": ("venue_id", "fsq_place_id", "fsq_id", "poi_id", "location_id", "placekey", "id", "osm_id"),
    "name": (
        *("place_name", "venue_name", "poi_name", "location_name", "business_name", "facility_name", "display_name"),
        *("title", "label"),
    ),
    "category": (
        *("venue_category", "venue_category_name", "category_name", "fsq_category_labels", "categories"),
        *("primary_category", "main_category", "top_category", "poi_category", "place_category", "business_category"),
        *("place_type", "poi_type", "venue_type", "location_type", "business_type", "facility_type", "primary_type"),
        *("fclass", "type", "kind", "class"),
    ),
    "lat": (
        *("latitude", "lat_deg", "venue_lat", "poi_lat", "location_lat", "lat_dd", "decimal_latitude"),
        *("y", "point_y", "y_coord", "y_coordinate", "northing"),
    ),
    "lon": (
        *("longitude", "lng", "long", "lon_deg", "venue_lon", "venue_lng", "poi_lon", "poi_lng", "location_lon"),
        *("location_lng", "lon_dd", "long_dd", "decimal_longitude"),
        *("x", "point_x", "x_coord", "x_coordinate", "easting"),
    ),
    "popularity": ("checkins", "checkin_count", "checkins_count", "visits", "visit_count", "visitors", "weight"),
    "opening_hours": ("hours",),
}

# The publisher's tab-separated files have no header (Yang and others, 2015 and 2016).
CHECKIN_LAYOUT = ("user", "venue_id", "category_id", "category", "lat", "lon", "timezone_offset", "utc_time")
VENUE_LAYOUT = ("venue_id", "lat", "lon", "category", "country")


_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
# Foursquare's labels hold commas, so in a list without quotes the next one is known by its top level.
_NEXT_LABEL = re.compile(
    r"\s*[,;]\s*(?=(?:Arts and Entertainment|Business and Professional Services|Community and Government|Event|Retail"
    r"|Dining and Drinking|Health and Medicine|Landmarks and Outdoors|Sports and Recreation|Travel and Transportation)"
    r"\s*(?:[>,;]|$))"
)


def own_kinds(kinds: pd.Series) -> pd.Series:
    """A file's own categories, with the labels of a list joined by "|".

    Foursquare's research files do not spell Café in UTF-8, which is put right.
    """
    kinds = kinds.str.replace("Caf\ufffd+", "Café", regex=True)
    listed = kinds[kinds.str.contains(r"^[\[{].*[\]}]$|>.*[,;]")]
    return kinds.mask(kinds.index.isin(listed.index), listed.map(cache(_labels)).astype("str"))


def _labels(text: str) -> str:
    """A list as JSON, Python, NumPy, PostgreSQL or DuckDB writes it."""
    inner = text.strip("[]{} ")
    if not _QUOTED.sub("", inner).strip(", "):
        return "|".join(re.sub(r"\\(.)", r"\1", single or double) for single, double in _QUOTED.findall(inner))
    inner = re.sub(r"""(?:^|(?<=,)\s*)['"]|['"](?=,|$)""", "", inner)  # some programs quote only where they must
    return "|".join(_NEXT_LABEL.split(inner) if ">" in inner else map(str.strip, inner.split(",")))
