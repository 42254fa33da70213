"""One day of many agents as flat arrays, which the page animates without parsing."""

import datetime as dt

import numpy as np
import pandas as pd

from trajllm_graph.clock import Day
from trajllm_graph.randomness import seed_key, uniform
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.vocabulary import Activity


def sample_ids(size: int, at_most: int) -> np.ndarray:
    """A simple random sample of 0 to `size` - 1, in order, and the same every time."""
    ids = np.arange(size)
    return ids if size <= at_most else np.sort(np.argsort(uniform(seed_key(0, "shown", ids)))[:at_most])


def minutes_into(day: Day, times: pd.Series) -> np.ndarray:
    return np.asarray((times - day.start) // pd.Timedelta(minutes=1))


def beside(lon: np.ndarray | pd.Series, centre: float) -> np.ndarray:
    """Longitudes that run on past 180, so that a city on the date line stays in one piece."""
    lon = np.asarray(lon, float)
    return np.asarray(lon - 360 * np.round((lon - centre) / 360))


def pack_day(run: SavedRun, date: dt.date, agents: np.ndarray | None) -> bytes:
    """The layout is in docs/map.md. Wider types come first, so that every array is aligned."""
    columns = ["agent_id", "activity", "lat", "lon", "start", "end"]
    stays = run.read("stays", columns=columns, agents=agents, dates=[date])
    day = run.city.day(date)
    ids, first = np.unique(stays["agent_id"], return_index=True)
    arrays = (
        ([len(ids), len(stays)], "<u4"),
        (ids, "<u4"),
        (np.append(first, len(stays)), "<u4"),
        (stays["lat"], "<f4"),
        (beside(stays["lon"], run.city.plane.lon), "<f4"),
        (minutes_into(day, stays["start"]), "<u2"),
        (minutes_into(day, stays["end"]), "<u2"),
        (pd.Index(Activity.labels()).get_indexer(stays["activity"]), "u1"),
    )
    return b"".join(np.asarray(values).astype(kind).tobytes() for values, kind in arrays)
