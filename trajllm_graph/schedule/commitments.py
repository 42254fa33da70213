"""Where agents have to be, and when: settled before the day runs, so that within it they are independent."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.randomness import uniform
from trajllm_graph.schedule.constraints import Constraints
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.travel.service import LevelOfService
from trajllm_graph.vocabulary import AT_HOME, NONE, Decider

LAST_MINUTES_AT_HOME = 5


@dataclass
class Commitments(Columns):
    """Stays that an agent must keep, whatever its schedule says. A settled day's are sorted by `row`, then `start`."""

    row: np.ndarray
    place: np.ndarray
    activity: np.ndarray  # NONE: at home, doing as the agent likes
    start: np.ndarray
    end: np.ndarray
    mode: np.ndarray  # if set, a shared trip that leaves when the previous commitment ends
    joint: np.ndarray
    decided_by: np.ndarray

    @classmethod
    def make(cls, rows: np.ndarray, start: Any, end: Any, **details: Any) -> "Commitments":
        """Commit `rows`, by default to being at home. Each value is one for all, or an array."""
        defaults = {"place": AT_HOME, "activity": NONE, "mode": NONE, "joint": NONE, "decided_by": Decider.HOUSEHOLD}
        values = defaults | details | {"row": rows, "start": start, "end": end}
        return cls(*(np.full(len(rows), values[field.name], np.int64) for field in fields(cls)))

    @classmethod
    def home_by_night(cls, agents: int, day_length: int) -> "Commitments":
        """The one commitment that everyone has: to be home when the day ends."""
        return cls.make(np.arange(agents), day_length - LAST_MINUTES_AT_HOME, day_length, decided_by=Decider.SURVEY)

    @property
    def special(self) -> np.ndarray:
        """Whether each is a joint plan or a curfew, and not just being home by night."""
        return np.asarray((self.decided_by != Decider.SURVEY) | (self.joint != NONE))

    def purpose(self, activity_left: np.ndarray) -> np.ndarray:
        """The activity that decides the mode of the trip to each commitment."""
        return np.where(self.place == AT_HOME, activity_left, self.activity)


class Planning:
    """A working copy of a shard's schedule and commitments, for the steps that change them before the day runs."""

    def __init__(
        self,
        schedule: Schedule,
        commitments: Commitments,
        constraints: Constraints,
        travel: LevelOfService,
        start_place: np.ndarray,
    ) -> None:
        self.schedule, self._parts = schedule.copy(), [commitments]
        self.constraints, self.travel, self.start_place = constraints, travel, start_place
        self.people, self.day = constraints.people, constraints.day

    @property
    def commitments(self) -> Commitments:
        held = Commitments.concat(self._parts)
        return held[np.lexsort((held.start, held.row))]

    def draw(self, rows: np.ndarray, purpose: str) -> np.ndarray:
        """Each agent's uniform draw of the day for a purpose."""
        return uniform(self.people.key[rows], purpose, self.day.number)

    def book(self, rows: np.ndarray, start: Any, end: Any, **details: Any) -> None:
        """Add commitments, given as for `Commitments.make`."""
        self._parts.append(Commitments.make(rows, start, end, **details))

    def fits(
        self, rows: np.ndarray, place: np.ndarray, activity: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> np.ndarray:
        """Whether each agent (none twice) may be at `place` for that time, and can still keep its commitments."""
        allowance = self.travel.allowance
        held, i = self._held_by(rows)
        before = held.end + allowance(held.row, held.place, place[i], activity[i], start[i]) <= start[i]
        after = end[i] + allowance(held.row, place[i], held.place, held.purpose(activity[i]), held.start) <= held.start
        clashes = np.bincount(i, ~(before | after), len(rows)) > 0
        reachable = allowance(rows, self.start_place[rows], place, activity, start) < start
        return np.asarray(~clashes & reachable & self.constraints.admits(rows, activity, place, start, end))

    def is_clear(self, rows: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each agent (none twice) has no commitment between those times."""
        held, i = self._held_by(rows)
        return np.asarray(np.bincount(i, (held.start < end[i]) & (held.end > start[i]), len(rows)) == 0)

    def _held_by(self, rows: np.ndarray) -> tuple[Commitments, np.ndarray]:
        """These agents' commitments, each with its agent's index in `rows`."""
        index = np.full(len(self.start_place), -1)
        index[rows] = np.arange(len(rows))
        held = Commitments.concat(self._parts)
        held = held[np.flatnonzero(index[held.row] >= 0)]
        return held, index[held.row]
