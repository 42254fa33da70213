"""Trajectories as mobility libraries read them: trackintel's tables, and plain timed points."""

import datetime as dt
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.export.geometry import line_ends, points
from trajllm_graph.export.sinks import chunks, write_table
from trajllm_graph.export.source import VISIT_COLUMNS, Source, merged, purposes


def write_trackintel(source: Source, path: Path, table: str = "stays") -> int:
    convert, frames = (_triplegs, source.trips()) if table == "trips" else (_staypoints, _visits(source))
    return write_table(_numbered(map(convert, chunks(frames))), path, source.credit)


def write_points(source: Source, path: Path) -> int:
    """One UTC offset serves throughout: mixed ones fail to parse, and local times repeat when the clocks go back."""
    offset = dt.timezone(dt.datetime.combine(source.dates[0], dt.time(12), source.zone).utcoffset() or dt.timedelta())
    return write_table((_arrivals_and_departures(visits, offset) for visits in _visits(source)), path, source.credit)


def _visits(source: Source) -> Iterator[pd.DataFrame]:
    """Unbroken spells at one place. Each agent's last is held back, since it goes on into the next day."""
    ongoing: list[pd.DataFrame] = []
    for stays in source.days("stays", VISIT_COLUMNS):
        visits = merged(pd.concat([*ongoing, stays]).sort_values("agent_id", kind="stable"))
        last = ~visits["agent_id"].duplicated(keep="last")
        ongoing = [visits[last]]
        yield visits[~last]
    yield from ongoing


def _staypoints(visits: pd.DataFrame) -> pd.DataFrame:
    geom = [f"POINT ({lon} {lat})" for lon, lat in points(visits).tolist()]
    return _spans(visits, "start", "end", geom).assign(
        purpose=purposes(visits), category=visits["category"], place_id=visits["place_id"], is_activity=True
    )


def _triplegs(trips: pd.DataFrame) -> pd.DataFrame:
    geom = [f"LINESTRING ({x0} {y0}, {x1} {y1})" for (x0, y0), (x1, y1) in line_ends(trips).tolist()]
    return _spans(trips, "depart", "arrive", geom).join(trips[["mode", "purpose", "distance_km"]])


def _spans(table: pd.DataFrame, begin: str, end: str, geom: list[str]) -> pd.DataFrame:
    started, finished = (table[column].dt.tz_convert("UTC") for column in (begin, end))
    return pd.DataFrame({"user_id": table["agent_id"], "started_at": started, "finished_at": finished, "geom": geom})


def _numbered(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    count = 0
    for frame in frames:
        frame.insert(0, "id", np.arange(count, count + len(frame)))
        count += len(frame)
        yield frame


def _arrivals_and_departures(visits: pd.DataFrame, offset: dt.timezone) -> pd.DataFrame:
    visits = visits.assign(purpose=purposes(visits)).rename(columns={"agent_id": "uid", "lon": "lng"})
    ends = [
        visits.assign(datetime=visits["start"], event="arrive"),
        visits.assign(datetime=visits["end"], event="depart"),
    ]
    both = pd.concat(ends).sort_index(kind="stable").drop_duplicates(["uid", "datetime"])
    both["datetime"] = both["datetime"].dt.tz_convert(offset)
    return both[["uid", "lat", "lng", "datetime", "event", "purpose", "place_id"]]
