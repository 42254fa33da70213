"""A MATSim population, version 6. Each agent has one plan, which spans all the exported days."""

import itertools
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pandas as pd

from trajllm_graph.city.readers.features import WGS84, coordinate_system
from trajllm_graph.errors import InputError, require
from trajllm_graph.export.sinks import opened
from trajllm_graph.export.source import VISIT_COLUMNS, Source, begins_anew, merged, purposes, unix_seconds
from trajllm_graph.geo import Plane
from trajllm_graph.runs.tables import own_columns
from trajllm_graph.text import one_line

_AGENT_DAYS_AT_ONCE = 20_000
_MODES = {"walk": "walk", "bike": "bike", "transit": "pt", "car": "car"}
_PERSON = {"age": "Integer", "sex": "String", "employed": "Boolean", "role": "String", "household_id": "Integer"}
_JAVA_TYPES = {"b": "Boolean", "i": "Double", "f": "Double"}  # by NumPy's kind of a user's own column
_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE population SYSTEM "http://www.matsim.org/files/dtd/population_v6.dtd">
<population desc={credit}>
<attributes>{attributes}</attributes>
"""


def write_matsim(source: Source, path: Path, crs: str | None = None) -> int:
    if (source.dates[-1] - source.dates[0]).days >= len(source.dates):
        raise InputError("A MATSim plan has no gaps, so its dates must follow each other.")
    crs, projection = _projection(crs or _utm_zone(source.run.city.plane))
    attributes = _attribute("coordinateReferenceSystem", "String", crs) + _attribute("synthetic", "Boolean", True)
    agents = source.run.read("agents")
    kinds = _PERSON | {name: _JAVA_TYPES.get(agents[name].dtype.kind, "String") for name in own_columns(agents)}
    block = max(_AGENT_DAYS_AT_ONCE // len(source.dates), 1)
    with opened(path) as file:
        file.write(_HEAD.format(credit=quoteattr(source.credit), attributes=attributes).encode())
        for start in range(0, len(agents), block):
            some = agents.iloc[start : start + block][["agent_id", *kinds]]
            plans = _plans(source, some["agent_id"].tolist(), projection)
            file.write("".join(map(partial(_person, kinds), some.to_dict("records"), plans)).encode())
            source.progress(start + len(some), len(agents))
        file.write(b"</population>\n")
    return len(agents)


def _person(kinds: dict[str, str], agent: dict[Any, Any], plan: str) -> str:
    agent["sex"] = agent["sex"][0]
    attributes = "".join(_attribute(name, kind, agent[name]) for name, kind in kinds.items() if pd.notna(agent[name]))
    return (
        f'<person id="{agent["agent_id"]}">\n <attributes>{attributes}</attributes>\n'
        f' <plan selected="yes">\n{plan} </plan>\n</person>\n'
    )


def _plans(source: Source, agent_ids: list[int], projection: Any) -> Iterator[str]:
    """Each agent's activities, with a leg between each two: every change of place is one trip."""
    stays = source.run.read("stays", VISIT_COLUMNS, agents=agent_ids, dates=source.dates)
    trips = source.run.read("trips", agents=agent_ids, dates=source.dates)
    visits = merged(
        pd.concat([_left_at_once(source, trips)[VISIT_COLUMNS], stays]).sort_values("agent_id", kind="stable")
    )
    legs = _legs(source, trips)
    first = begins_anew(visits, ["agent_id"])
    x, y = projection.transform(visits["lon"].to_numpy(), visits["lat"].to_numpy())
    if not np.isfinite([x, y]).all():
        raise InputError("The city lies outside the area of --crs.")
    starts = _times(source, visits["start"], "start_time", omit=first)
    ends = _times(source, visits["end"], "end_time", omit=np.roll(first, -1))
    lines = [
        f'{next(legs) if start else ""}  <activity type="{kind}" x="{east:.1f}" y="{north:.1f}"{start}{end}/>\n'
        for kind, east, north, start, end in zip(purposes(visits), x.tolist(), y.tolist(), starts, ends, strict=True)
    ]
    bounds = [*np.flatnonzero(first).tolist(), len(lines)]
    return ("".join(lines[begin:end]) for begin, end in itertools.pairwise(bounds))


def _left_at_once(source: Source, trips: pd.DataFrame) -> pd.DataFrame:
    """A plan begins with an activity, so a trip at the very first minute gets one at its origin, of no length."""
    opening = trips[trips["depart"] == source.run.city.day(source.dates[0]).start]
    origins = source.places.iloc[source.rows(opening["origin_id"])].reset_index()
    times = opening["depart"].array
    return origins.assign(agent_id=opening["agent_id"].array, activity="home", start=times, end=times)


def _legs(source: Source, trips: pd.DataFrame) -> Iterator[str]:
    depart, arrive = (unix_seconds(trips[column]) - source.midnight for column in ("depart", "arrive"))
    for mode, begins, takes in zip(trips["mode"].tolist(), depart.tolist(), (arrive - depart).tolist(), strict=True):
        yield f'  <leg mode="{_MODES[mode]}" dep_time="{_clock(begins)}" trav_time="{_clock(takes)}"/>\n'


def _times(source: Source, times: pd.Series, name: str, omit: np.ndarray) -> list[str]:
    seconds = (unix_seconds(times) - source.midnight).tolist()
    return ["" if left_out else f' {name}="{_clock(time)}"' for time, left_out in zip(seconds, omit, strict=True)]


@lru_cache(maxsize=2**14)
def _clock(seconds: int) -> str:
    """A time as HH:MM:SS, in which hours go on past 24."""
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"


def _attribute(name: str, kind: str, value: object) -> str:
    text = str(value).lower() if kind == "Boolean" else escape(str(value))
    return f'<attribute name={quoteattr(one_line(name))} class="java.lang.{kind}">{text}</attribute>'


def _utm_zone(centre: Plane) -> str:
    return f"EPSG:{(32601 if centre.lat >= 0 else 32701) + int((centre.lon + 180) // 6) % 60}"


def _projection(name: str) -> tuple[str, Any]:
    """A coordinate system's standard name, and the transformer into it."""
    crs = coordinate_system(name)
    if not crs.is_projected or crs.axis_info[0].unit_name != "metre":
        raise InputError(f"MATSim needs coordinates in metres, and --crs {name} has {crs.axis_info[0].unit_name}.")
    return crs.to_string(), require("pyproj", "geo").Transformer.from_crs(WGS84, crs, always_xy=True)
