"""How many people are at each place in each hour."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.export.sinks import write_table
from trajllm_graph.export.source import Source, merged, unix_seconds


def write_occupancy(source: Source, path: Path) -> int:
    days = source.days("stays", ["agent_id", "date", "place_id", "start", "end"])
    return write_table((frame for stays in days for frame in _hours(source, merged(stays))), path, source.credit)


def _hours(source: Source, visits: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A table for each hour that really passes, so a day on which the clocks change has 23 or 25."""
    agent, place = visits["agent_id"].to_numpy(np.int64), source.rows(visits["place_id"])
    start, end, agents = unix_seconds(visits["start"]), unix_seconds(visits["end"]), agent.max() + 1
    day = source.run.city.day(visits["date"].iloc[0])
    for hour in pd.date_range(day.start, periods=math.ceil(day.length / 60), freq="h").tz_convert(source.zone):
        seconds = np.minimum(end, hour.timestamp() + 3600) - np.maximum(start, hour.timestamp())
        there = seconds > 0
        rows, people = np.unique(np.unique(place[there] * agents + agent[there]) // agents, return_counts=True)
        minutes = np.bincount(place[there], seconds[there])[rows].astype(np.int64) // 60
        table = source.places.iloc[rows][["category", "lat", "lon"]].reset_index()
        table = table.assign(date=day.date, hour=hour.hour, start=hour, people=people, person_minutes=minutes)
        yield table[["date", "hour", "start", "place_id", "category", "lat", "lon", "people", "person_minutes"]]
