"""How far agents have come in their day, and what their schedule has them do next."""

from dataclasses import dataclass, fields

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.columns import Columns
from trajllm_graph.persona.people import People
from trajllm_graph.schedule.schedule import MAX_ENTRIES, Schedule
from trajllm_graph.vocabulary import AT_HOME, NONE, NOWHERE

LATE_MINUTES = 40  # an agent still sets off for an entry that should have ended this long ago


@dataclass
class Position(Columns):
    """Where each agent is, and when."""

    row: np.ndarray
    place: np.ndarray
    minute: np.ndarray
    activity: np.ndarray
    step: np.ndarray  # choices made so far
    entry: np.ndarray  # the first entry of the schedule that is not yet done
    commitment: np.ndarray  # the next one, as an index into the cohort's commitments
    refused: np.ndarray  # choices in a row that were not feasible
    tried: np.ndarray  # the entry that was chosen last

    @classmethod
    def at(cls, rows: np.ndarray, place: np.ndarray, minute: np.ndarray | int, step: int = 0) -> "Position":
        """Agents at those places, with nothing done yet."""
        activity, entry, commitment, refused, tried = zeros = np.zeros((5, len(rows)), int)
        return cls(rows, place, zeros[0] + minute, activity, zeros[0] + step, entry, commitment, refused, tried)


@dataclass
class Choice(Columns):
    """What each agent has chosen to do next. The day's nodes fill in the place, and then the trip."""

    row: np.ndarray
    activity: np.ndarray
    category: np.ndarray
    until: np.ndarray
    decided_by: np.ndarray
    entry: np.ndarray  # which entry of the schedule this is
    place: np.ndarray  # NOWHERE until a destination is chosen
    next_anchor: np.ndarray  # the home, workplace or school that the agent is bound for afterwards
    mode: np.ndarray  # NONE if there is no trip
    minutes: np.ndarray  # of the trip

    @classmethod
    def of_entries(cls, rows: np.ndarray, entry: np.ndarray, values: list[np.ndarray], people: People) -> "Choice":
        """`values` are as `Schedule.entries` gives them. The place is set if it is the agent's own."""
        activity, category, until, decided_by = values
        anchor, mode, minutes = np.array([AT_HOME, NONE, 0]).repeat(len(rows)).reshape(3, -1)
        place = people.anchor(rows, activity, category)
        return cls(rows, activity, category, until, decided_by, entry, place, anchor, mode, minutes)

    def changed(self, rows: np.ndarray, values: list[np.ndarray], by: int, people: People) -> "Choice":
        """These choices, with another activity, category and until for some of their `rows`."""
        at, edited = np.searchsorted(self.row, rows), self.copy()
        old = self[at]
        new = Choice.of_entries(rows, old.entry, [*values, np.full(len(rows), by)], people)
        same_place = (new.category == old.category) & (new.place == NOWHERE)
        new.place, new.next_anchor = np.where(same_place, old.place, new.place), old.next_anchor
        differs = (np.array(values) != [old.activity, old.category, old.until]).any(axis=0)
        edited[at[differs]] = new[differs]
        return edited


NO_CHOICE = Choice(*np.zeros((len(fields(Choice)), 0), int))


def follow(schedule: Schedule, index: np.ndarray, position: Position, city: City, people: People) -> Choice:
    """Each agent's next entry, passing over those whose time has gone. `index` is its row of `schedule`."""
    last = MAX_ENTRIES - 1
    entry, here = np.minimum(position.entry, last), city.category_of(position.place)
    pending = np.arange(len(index))
    while len(pending):
        at = index[pending], entry[pending]
        grace = np.where(schedule.category[at] == here[pending], 0, LATE_MINUTES)
        pending = pending[(schedule.until[at] + grace <= position.minute[pending]) & (entry[pending] < last)]
        entry[pending] += 1
    choice = Choice.of_entries(position.row, entry, schedule.entries(index, entry), people)

    pending = np.flatnonzero(choice.place == NOWHERE)
    for ahead in range(1, MAX_ENTRIES):
        if not len(pending := pending[entry[pending] + ahead < MAX_ENTRIES]):
            break
        at = index[pending], entry[pending] + ahead
        anchor = people.anchor(position.row[pending], schedule.activity[at], schedule.category[at])
        choice.next_anchor[pending] = np.maximum(anchor, AT_HOME)
        pending = pending[anchor == NOWHERE]
    return choice
