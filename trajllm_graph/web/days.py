"""Days as the page gets them: many agents as flat arrays to animate, and single agents in full."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.clock import Day
from trajllm_graph.persona.people import list_column
from trajllm_graph.randomness import seed_key, uniform
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.vocabulary import LISTED_ACTIVITIES, TRAITS, Activity

_CARD = ["id", "name", "age", "sex", "role", "occupation"]
_STAY = ["seq", "activity", "category", "place_id", "place", "lat", "lon", "start", "end", "decided_by"]


def sample_ids(size: int, at_most: int) -> np.ndarray:
    """A simple random sample of 0 to `size` - 1, in order, and the same every time."""
    ids = np.arange(size)
    return ids if size <= at_most else np.sort(np.argsort(uniform(seed_key(0, "shown", ids)))[:at_most])


def minutes_into(day: Day, times: pd.Series) -> np.ndarray:
    return np.asarray((times - day.start) // pd.Timedelta(minutes=1))


def beside(lon: np.ndarray | pd.Series, centre: float) -> np.ndarray:
    """Longitudes unwrapped past 180°, so that a city on the date line is drawn in one piece."""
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


def describe_agent(run: SavedRun, agent_id: int) -> dict[str, Any]:
    (agent,) = records(run.agents.iloc[[agent_id]])
    housemates = run.agents[
        (run.agents["household_id"] == agent["household_id"]) & (run.agents["agent_id"] != agent_id)
    ]
    names = _place_names(run, [agent["work_id"], agent["school_id"]])
    return _cards(run.agents.iloc[[agent_id]])[0] | {
        "industry": agent["industry"],
        "background": agent["background"],
        "work": names.get(agent["work_id"]),
        "school": names.get(agent["school_id"]),
        "traits": {trait: agent[trait] for trait in TRAITS},
        "places": {activity.label: agent[list_column(activity)].split() for activity in LISTED_ACTIVITIES},
        "household": _cards(housemates),
    }


def diaries(run: SavedRun, date: dt.date, agent_ids: Sequence[int]) -> list[dict[str, Any]]:
    """Each agent's stays, with the trip that led to each. Times are minutes since the day's 04:00."""
    day = run.city.day(date)
    stays, trips = (run.read(table, agents=agent_ids, dates=[date]) for table in ("stays", "trips"))
    names = _place_names(run, stays["place_id"])
    stays = stays.assign(
        start=minutes_into(day, stays["start"]),
        end=minutes_into(day, stays["end"]),
        lon=beside(stays["lon"], run.city.plane.lon),
        place=[names.get(place_id, "Home") for place_id in stays["place_id"]],
    )
    trips = trips.assign(depart=minutes_into(day, trips["depart"]), km=trips["distance_km"])
    arrivals = zip(trips["agent_id"], minutes_into(day, trips["arrive"]), strict=True)
    trip_to = dict(zip(arrivals, records(trips[["mode", "km", "depart"]]), strict=True))
    days: dict[int, list[dict[str, Any]]] = {agent_id: [] for agent_id in agent_ids}
    for agent_id, stay in zip(stays["agent_id"], records(stays[_STAY]), strict=True):
        days[agent_id].append(stay | {"trip": trip_to.get((agent_id, stay["start"]))})
    return [card | {"date": date, "stays": days[card["id"]]} for card in _cards(run.agents.iloc[list(days)])]


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows fit for JSON, with None for what is missing."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def _cards(agents: pd.DataFrame) -> list[dict[str, Any]]:
    return records(agents.assign(id=agents["agent_id"])[_CARD])


def _place_names(run: SavedRun, place_ids: Sequence[str | None] | pd.Series) -> dict[str, str]:
    places = run.city.places[run.city.places["place_id"].isin(place_ids)]
    return dict(zip(places["place_id"], places["name"], strict=True))
