"""What joint planning needs to know from people's own plans for the day."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.commitments import Calendar
from trajllm_graph.activity.planner import Choice, Position
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.randomness import uniform
from trajllm_graph.vocabulary import AT_HOME, NOWHERE, Activity, Category, Decider

SOCIAL = (Activity.MEAL, Activity.LEISURE, Activity.SPORT)
SHORTEST_SOCIAL_STOP = 45  # a shorter one is not worth asking anyone along to
JOINT_KINDS = ("drop-off", "pick-up", "outing", "meeting")
_STEPS = {"outing": -1, "meeting": -2}  # a place is drawn by the step of the day; an agent's own count from 0


@dataclass
class Drafts:
    """A shard's day while it is being settled."""

    agenda: Agenda
    calendar: Calendar
    find_place: Callable[[Position, Choice], np.ndarray]

    @property
    def terrain(self) -> Terrain:
        return self.calendar.terrain

    def draw(self, rows: np.ndarray, purpose: str) -> np.ndarray:
        return uniform(self.terrain.people.key[rows], purpose, self.terrain.day.number)

    def joint_id(self, hosts: np.ndarray, kind: str) -> np.ndarray:
        """Unique to the day, the host and the kind of stay, so the same in paired runs."""
        host_day = (self.terrain.day.number << 25) + self.terrain.people.agent_id[hosts]
        return np.asarray(host_day * len(JOINT_KINDS) + JOINT_KINDS.index(kind))

    def duty(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """When each agent leaves for work or school, and leaves it; (day's end, 0) if it does neither."""
        own = self.agenda[rows]
        duty = own.doing(Activity.WORK, Activity.EDUCATION) & own.away
        return np.where(duty, own.begins, self.terrain.day.length).min(axis=1), np.where(duty, own.until, 0).max(axis=1)

    def free_around(self, rows: np.ndarray, minute: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """When the last obligation begun by `minute` ends, when the next begins, and the agent's base in between."""
        own = self.agenda[rows]
        busy = own.doing(Activity.SLEEP, Activity.WORK, Activity.ESCORT) | own.doing(Activity.EDUCATION) & own.away
        begun = own.begins <= minute[:, None]
        since = np.where(busy & begun, own.until, 0).max(axis=1)
        till = np.where(busy & ~begun, own.begins, self.terrain.day.length).min(axis=1)
        at = np.arange(len(rows)), begun.sum(axis=1) - 1
        return since, till, np.maximum(self.terrain.anchor(rows, own.activity[at], own.category[at]), AT_HOME)

    def stops(self, rows: np.ndarray, activities: tuple[Activity, ...], minutes: int) -> np.ndarray:
        """Each agent's longest stop for these activities, of at least so many minutes, as an entry; else -1."""
        own = self.agenda[rows]
        length = own.until - own.begins
        length = length * (own.doing(*activities) & own.away & (own.category != int(Category.WORKPLACE)))
        return np.where(length.max(axis=1, initial=0) >= minutes, length.argmax(axis=1), -1)

    def sets_off(self, rows: np.ndarray, entry: np.ndarray) -> np.ndarray:
        """When each agent leaves for that entry, which is not its first."""
        return np.asarray(self.agenda.until[rows, entry - 1], int)

    def place_stop(self, hosts: np.ndarray, entry: np.ndarray, origin: np.ndarray, kind: str) -> Choice:
        """The hosts' drafted stops, each with a place near `origin`, or NOWHERE."""
        activity, category, until, decided_by = self.agenda.entries(hosts, entry)
        depart, zeros = self.sets_off(hosts, entry), np.zeros(len(hosts), int)
        position = Position(hosts, origin, depart, activity, zeros + _STEPS[kind], entry, zeros, zeros)
        choice = Choice(hosts, activity, category, until, decided_by, entry, zeros + NOWHERE, zeros + AT_HOME)
        choice.place = self.find_place(position, choice)
        return choice

    def cancel(self, rows: np.ndarray, entry: np.ndarray) -> None:
        """Drop the drafted stops that a joint plan replaces."""
        replaced = np.zeros(self.agenda.until.shape, bool)
        replaced[rows[entry >= 0], entry[entry >= 0]] = True
        self.agenda.cancel(replaced, Decider.SURVEY)


def best_in_group(group: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The index of the highest score in each group, in the groups' sorted order."""
    order = np.lexsort((-score, group))
    return order[np.unique(group[order], return_index=True)[1]]
