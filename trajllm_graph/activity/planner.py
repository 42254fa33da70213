"""The one question that every planner answers: what next, in which kind of place, and until when?"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.columns import Columns
from trajllm_graph.vocabulary import AT_HOME, NOWHERE

LATE_MINUTES = 40  # an agent still sets off for an entry that should have ended this long ago


@dataclass
class Position(Columns):
    """How far each agent has come in its day."""

    row: np.ndarray
    place: np.ndarray
    minute: np.ndarray
    activity: np.ndarray
    step: np.ndarray  # choices made so far
    entry: np.ndarray  # the first entry of the agenda that is not yet done
    commitment: np.ndarray  # the next one, as an index into the shard's commitments
    refused: np.ndarray  # choices in a row that were not feasible


@dataclass
class Choice(Columns):
    row: np.ndarray
    activity: np.ndarray
    category: np.ndarray
    until: np.ndarray
    decided_by: np.ndarray
    entry: np.ndarray  # which entry of the agenda this is
    place: np.ndarray  # NOWHERE until a destination is chosen
    heading: np.ndarray  # the home, workplace or school that the agent is bound for afterwards


NO_CHOICE = Choice(*np.zeros((8, 0), int))


class Planner(Protocol):
    def choose(self, position: Position) -> Choice:
        """The next activity of these agents, or of those among them whose answer is ready."""


@dataclass
class AgendaPlanner:
    """Follows an agenda, passing over entries whose time has gone."""

    agenda: Agenda
    terrain: Terrain

    def choose(self, position: Position) -> Choice:
        agenda, rows = self.agenda, position.row
        last = agenda.until.shape[1] - 1
        entry, here = np.minimum(position.entry, last), self.terrain.category(position.place)
        pending = np.arange(len(rows))
        while len(pending):
            at = rows[pending], entry[pending]
            grace = np.where(agenda.category[at] == here[pending], 0, LATE_MINUTES)
            pending = pending[(agenda.until[at] + grace <= position.minute[pending]) & (entry[pending] < last)]
            entry[pending] += 1
        activity, category, until, decided_by = agenda.entries(rows, entry)
        place = self.terrain.anchor(rows, activity, category)
        heading = self._next_anchor(rows, entry, np.flatnonzero(place == NOWHERE))
        return Choice(rows, activity, category, until, decided_by, entry, place, heading)

    def _next_anchor(self, rows: np.ndarray, entry: np.ndarray, pending: np.ndarray) -> np.ndarray:
        heading = np.full(len(rows), AT_HOME)
        for ahead in range(1, self.agenda.until.shape[1]):
            pending = pending[entry[pending] + ahead < self.agenda.until.shape[1]]
            if not len(pending):
                break
            at = rows[pending], entry[pending] + ahead
            anchor = self.terrain.anchor(at[0], self.agenda.activity[at], self.agenda.category[at])
            heading[pending] = np.maximum(anchor, AT_HOME)
            pending = pending[anchor == NOWHERE]
        return heading
