"""What happened to one agent on one day: the facts from which its journal is written."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.memory.visits import Visits
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import NONE, Activity, Category, Decider, Mode

_ACTIVITIES = np.array(Activity.labels(), object)
_MODES = np.array([*Mode.labels(), None], object)  # NONE picks the last
_DUTIES = (Activity.WORK, Activity.EDUCATION, Activity.ESCORT)  # their places are never a discovery


class Episode(NamedTuple):
    """One stay, in words. Times are minutes into the day."""

    activity: str
    category: str
    place: str  # its name, or "home"
    start: int
    end: int
    mode: str | None = None  # of the trip that led here
    unfamiliar: bool = False  # not among the places that the agent's habits knew that morning
    companions: tuple[str, ...] = ()
    with_family: bool = False  # otherwise any companions are friends or colleagues


@dataclass
class DayRecord:
    agent_id: int
    day: Day
    episodes: Sequence[Episode]
    events: Sequence[str] = ()  # the descriptions of the scenario's events that touched the agent


def companions(agents: pd.DataFrame, rows: np.ndarray, joint: np.ndarray) -> dict[int, list[tuple[int, str]]]:
    """Agent ids and names by joint id, given each stay's row of `agents` and its joint id."""
    shared, together = joint != NONE, defaultdict(list)
    sharing = agents[["agent_id", "name"]].iloc[rows[shared]]
    for joint_id, *who in zip(
        joint[shared].tolist(), sharing["agent_id"].tolist(), sharing["name"].tolist(), strict=True
    ):
        together[joint_id].append(tuple(who))
    return dict(together)


def day_records(
    stays: Stays,
    agent_ids: np.ndarray,
    city: City,
    day: Day,
    visits_before: Visits,
    companions: Mapping[int, Sequence[tuple[int, str]]],
    events: Mapping[int, Sequence[str]],
) -> list[DayRecord]:
    """A record for each agent in a finished day's `stays`, whose `row` indexes `agent_ids`, the visits and `events`."""
    agent_ids = agent_ids[stays.row]
    columns = (
        _ACTIVITIES[stays.activity],
        np.array(city.categories.labels, object)[stays.category],
        _place_names(stays, city),
        stays.start,
        stays.end,
        _MODES[stays.mode],
        _unfamiliar(stays, visits_before),
    )
    company = [
        () if joint == NONE else tuple(name for other, name in companions.get(joint, ()) if other != agent_id)
        for joint, agent_id in zip(stays.joint.tolist(), agent_ids.tolist(), strict=True)
    ]
    with_family = (stays.decided_by == Decider.HOUSEHOLD).tolist()
    episodes = list(map(Episode, *(column.tolist() for column in columns), company, with_family))
    rows, firsts, counts = np.unique(stays.row, return_index=True, return_counts=True)
    return [
        DayRecord(int(agent_ids[first]), day, episodes[first : first + count], tuple(events.get(row, ())))
        for row, first, count in zip(rows.tolist(), firsts.tolist(), counts.tolist(), strict=True)
    ]


def _place_names(stays: Stays, city: City) -> np.ndarray:
    names, away = np.full(len(stays), "home", object), stays.place >= 0
    names[away] = city.places["name"].array.take(stays.place[away])
    return names


def _unfamiliar(stays: Stays, visits_before: Visits) -> np.ndarray:
    chosen = (stays.place >= 0) & (stays.category != Category.WORKPLACE) & ~np.isin(stays.activity, _DUTIES)
    chosen[chosen] = visits_before.count(stays.row[chosen], stays.place[chosen]) == 0
    return np.asarray(chosen)
