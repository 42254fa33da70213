"""Flattens the nested attributes of Overture places, and of OpenStreetMap data converted by other tools."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa

from trajllm_graph.city.readers.source import OSM_DETAILS, OSM_KEYS, OSM_OTHER_KEYS

NESTED_COLUMNS = ("names", "categories", "taxonomy", "basic_category", "tags", "other_tags")
_TAGS = (*OSM_KEYS, *OSM_OTHER_KEYS, *OSM_DETAILS)


def is_overture(layer: pd.DataFrame) -> bool:
    return "names" in layer and any(column in layer for column in ("categories", "taxonomy", "basic_category"))


def flatten(layer: Any) -> pd.DataFrame:
    """A layer's attributes as plain columns."""
    flat = pd.DataFrame(layer.drop(columns=layer.geometry.name))
    if is_overture(flat):
        return flat.assign(name=_field(flat["names"], "primary"), category=_overture_kinds(flat))
    for tag in _TAGS:
        if "tags" in flat:
            _fill(flat, tag, _field(flat["tags"], tag))
        if "other_tags" in flat:  # as GDAL writes them: "key"=>"value","key"=>"value"
            quoted = flat["other_tags"].astype("str").str.extract(rf'"{tag}"=>"((?:[^"\\]|\\.)*)"')[0]
            _fill(flat, tag, quoted.str.replace(r"\\(.)", r"\1", regex=True))
    return flat


def _overture_kinds(flat: pd.DataFrame) -> pd.Series:
    """From general to specific, whichever of Overture's old and new schemas the file has."""
    levels = [_field(flat["categories"], "alternate")] if "categories" in flat else []
    levels += [_field(flat["taxonomy"], "hierarchy")] if "taxonomy" in flat else []
    levels += [flat["basic_category"].astype("str")] if "basic_category" in flat else []
    levels += [_field(flat[column], "primary") for column in ("categories", "taxonomy") if column in flat]
    kinds = pd.Series("", flat.index, "str")
    for level in levels:
        kinds += (" > " + level).fillna("")
    return kinds.str.removeprefix(" > ")


def _fill(flat: pd.DataFrame, tag: str, values: pd.Series) -> None:
    if values.notna().any():
        flat[tag] = flat[tag].astype("str").fillna(values) if tag in flat else values


def _field(column: pd.Series, name: str) -> pd.Series:
    """One field of a column of structs, maps or JSON objects, as text. A list's items are joined as a hierarchy."""
    if isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_struct(column.dtype.pyarrow_dtype):
        if column.dtype.pyarrow_dtype.get_field_index(name) < 0:
            return pd.Series(None, column.index, "str")
        values = column.struct.field(name).tolist()
    else:
        values = [_mapping(cell).get(name) for cell in column]
    texts = [" > ".join(map(str, value)) or None if isinstance(value, list) else value for value in values]
    return pd.Series(texts, column.index, "str")


def _mapping(cell: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(cell) if isinstance(cell, str) else cell)
    except (TypeError, ValueError):
        return {}
