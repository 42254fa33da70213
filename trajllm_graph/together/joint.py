"""What every kind of joint plan needs: an id, people's free time, and a place for the host's stop."""

import numpy as np

from trajllm_graph.destination.choice import Destinations
from trajllm_graph.schedule.commitments import Planning
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.vocabulary import AT_HOME, Activity, Decider

SOCIAL = (Activity.MEAL, Activity.LEISURE, Activity.SPORT)
SHORTEST_SOCIAL_STOP = 45  # a shorter one is not worth asking anyone along to
JOINT_KINDS = ("drop-off", "pick-up", "outing", "meeting")
_STEPS = {"outing": -1, "meeting": -2}  # a place is drawn by the step of the day; an agent's own count from 0


def joint_id(planning: Planning, hosts: np.ndarray, kind: str) -> np.ndarray:
    """Unique to the day, the host and the kind of stay, so the same in paired runs."""
    host_day = (planning.day.number << 25) + planning.people.agent_id[hosts]
    return np.asarray(host_day * len(JOINT_KINDS) + JOINT_KINDS.index(kind))


def free_around(planning: Planning, rows: np.ndarray, minute: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """When the last obligation begun by `minute` ends, when the next begins, and the agent's base in between."""
    own = planning.schedule[rows]
    busy = own.doing(Activity.SLEEP, Activity.WORK, Activity.ESCORT) | own.doing(Activity.EDUCATION) & own.away
    begun = own.begins <= minute[:, None]
    since = np.where(busy & begun, own.until, 0).max(axis=1)
    till = np.where(busy & ~begun, own.begins, planning.day.length).min(axis=1)
    at = np.arange(len(rows)), begun.sum(axis=1) - 1
    return since, till, np.maximum(planning.people.anchor(rows, own.activity[at], own.category[at]), AT_HOME)


def place_stop(
    planning: Planning, destinations: Destinations, hosts: np.ndarray, entry: np.ndarray, origin: np.ndarray, kind: str
) -> Choice:
    """The hosts' planned stops, each with a place near `origin`, or NOWHERE."""
    stop = Choice.of_entries(hosts, entry, planning.schedule.entries(hosts, entry), planning.people)
    position = Position.at(hosts, origin, planning.schedule.sets_off(hosts, entry), step=_STEPS[kind])
    stop.place = destinations.find(position, stop)
    return stop


def cancel_stops(planning: Planning, rows: np.ndarray, entry: np.ndarray) -> None:
    """Drop the planned stops that a joint plan replaces."""
    replaced = np.zeros(planning.schedule.until.shape, bool)
    replaced[rows[entry >= 0], entry[entry >= 0]] = True
    planning.schedule.cancel(replaced, Decider.SURVEY)


def best_in_group(group: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The index of the highest score in each group, in the groups' sorted order."""
    order = np.lexsort((-score, group))
    return order[np.unique(group[order], return_index=True)[1]]
