"""Checks every choice, whoever made it, and turns it into a trip and a stay.

One invariant makes every day feasible: an agent only takes on a stay from which it can still reach its next
commitment, the last of which is to be home when the day ends.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trajllm_graph.activity.commitments import Commitments
from trajllm_graph.activity.planner import Choice, Position
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import AT_HOME, NONE, NOWHERE, PLACES_FOR, Activity, Category, Decider

SHORTEST_STAY = np.array([{"meal": 10, "sport": 10, "escort": 2}.get(activity.label, 4) for activity in Activity])
SHORTEST_HOMECOMING = 25  # an agent does not go home for less, on its way to a commitment
LEAVE_EARLY = 4  # a trip to a commitment may take this much longer than it needs
WAITS_FOR_OPENING = 90  # an agent waits at home for a workplace or school that opens within this time,
TRIES_EVERY = 15  # and tries again this often
MAX_REFUSALS = 3  # after so many in a row, the agent goes home

SUITS = np.array([[category in PLACES_FOR[activity] for category in Category] for activity in Activity])
_HOME, _WORK, _SCENARIO = int(Activity.HOME), int(Activity.WORK), int(Decider.SCENARIO)


@dataclass
class Outcome:
    position: Position
    stays: Stays
    repairs: int  # choices that could not be carried out


@dataclass
class Feasibility:
    terrain: Terrain
    commitments: Commitments

    def begin(self, rows: np.ndarray, place: np.ndarray) -> Position:
        """Agents at 04:00."""
        activity = np.where(place == AT_HOME, int(Activity.SLEEP), _WORK)
        minute, step, entry, refused = np.zeros((4, len(rows)), int)
        return Position(
            rows, place, minute, activity, step, entry, np.searchsorted(self.commitments.row, rows), refused
        )

    def due(self, position: Position) -> np.ndarray:
        """Whether each agent has no choice now, because a commitment is at hand."""
        held, due = self.commitments, np.zeros(len(position), bool)
        there = held.place[position.commitment] == position.place
        fixed = held.activity[position.commitment] != NONE
        due[there] = (fixed & (held.start[position.commitment] <= position.minute))[there]
        if not there.all():
            now = position[~there]
            coming = held[now.commitment]
            lead = self.terrain.lead(now.row, now.place, coming.place, coming.purpose(now.activity), coming.start)
            on_shift = self._may_work_overnight(now, now.place)
            due[~there] = (coming.mode != NONE) | ((now.minute + lead + LEAVE_EARLY >= coming.start) & ~on_shift)
        return due

    def keep_commitment(self, position: Position) -> Outcome:
        """Go to the next commitment, arriving exactly when it starts."""
        coming = self.commitments[position.commitment]
        purpose = coming.purpose(position.activity)
        there, time_left = coming.place, coming.start - position.minute
        mode, minutes = self.terrain.trip(position.row, position.place, there, purpose, position.minute, time_left)
        shared, free = coming.mode != NONE, coming.activity == NONE
        # Only home can be reached early or late: by night workers whom a scenario catches at work.
        start = np.where(free & ~shared, position.minute + minutes, coming.start)
        start = np.where(position.place == coming.place, position.minute, np.minimum(start, self._length - 1))
        end = np.where(free, np.minimum(start + LEAVE_EARLY, np.maximum(coming.end, start + 1)), coming.end)
        activity, mode = np.where(free, _HOME, coming.activity), np.where(shared, coming.mode, mode)
        stays = self._stays(position, coming.place, activity, mode, start, end, coming.decided_by)
        stays.joint = coming.joint
        return Outcome(self._after(position, stays, position.entry, 0), stays, 0)

    def carry_out(self, position: Position, choice: Choice) -> Outcome:
        """Do as chosen where that is feasible, and else the nearest thing that is."""
        senseless = ~SUITS[choice.activity, choice.category] | (choice.place == NOWHERE)
        place = np.where(senseless, AT_HOME, choice.place)
        stays, shut, late = self._attempt(position, place, choice.activity, choice.until, choice.decided_by)
        shut |= senseless
        # An outing is tried once; home, work and school are taken up again after an interruption.
        outing = self.terrain.anchor(choice.row, choice.activity, choice.category) == NOWHERE
        if (shut | late).any():
            return self._repair(position, choice, stays, shut, late, outing)
        entry = choice.entry + (outing | (stays.end >= choice.until))
        return Outcome(self._after(position, stays, entry, 0), stays, 0)

    def _repair(
        self, position: Position, choice: Choice, stays: Stays, shut: np.ndarray, late: np.ndarray, outing: np.ndarray
    ) -> Outcome:
        """An agent who is out and finds a place shut passes on to its next entry; other failures get another stay."""
        failed = shut | late
        passes = shut & (position.place != AT_HOME) & (position.refused < MAX_REFUSALS)
        stuck = np.flatnonzero(failed & ~passes)
        stays[stuck] = self._instead(position[stuck], choice[stuck], shut[stuck], outing[stuck])
        stays.place[passes], stays.end[passes] = position.place[passes], position.minute[passes]
        stays.activity[passes] = position.activity[passes]
        entry = choice.entry + (passes | outing | (stays.end >= choice.until))
        after = self._after(position, stays, entry, np.where(failed, position.refused + 1, 0))
        called_away = late & ~shut & self._committed(position)  # which is no fault of the choice
        return Outcome(after, stays[~passes], int((failed & ~called_away).sum()))

    def _attempt(
        self, position: Position, place: np.ndarray, activity: np.ndarray, until: np.ndarray, decided_by: np.ndarray
    ) -> tuple[Stays, np.ndarray, np.ndarray]:
        """The stay at `place`, whether the place is shut, and whether there is no time for it."""
        terrain, rows = self.terrain, position.row
        mode, start = np.full(len(rows), NONE), position.minute.copy()
        if len(go := np.flatnonzero(place != position.place)):
            purpose = np.where(place == AT_HOME, position.activity, activity)[go]
            mode[go], minutes = terrain.trip(rows[go], position.place[go], place[go], purpose, start[go])
            start[go] += minutes
        leave_by, home_in_time = self._leave_by(position, place, activity, start)
        overnight = self._may_work_overnight(position, place) & (until >= self._length)
        leave_by = np.where(overnight, self._length, leave_by)
        closes, shortest = terrain.closes(rows, place, start), SHORTEST_STAY[activity]
        overnight_cut = overnight & (closes < self._length)
        if overnight_cut.any():  # the workplace closes in the night, so the shift ends like any other
            return self._attempt(position, place, activity, np.where(overnight_cut, closes, until), decided_by)
        end = np.minimum(np.maximum(until, start + shortest), np.minimum(closes, leave_by))
        needed = np.where(place == AT_HOME, SHORTEST_HOMECOMING, shortest)
        needed = np.where(home_in_time | (place == position.place), 1, needed)
        stays = self._stays(position, place, activity, mode, start, end, decided_by)
        return stays, (closes - start < needed) & (place != AT_HOME), leave_by - start < needed

    def _leave_by(
        self, position: Position, place: np.ndarray, activity: np.ndarray, start: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """When commitments end a stay at `place`, and whether the stay keeps the next one, by being at home."""
        held, index = self.commitments, position.commitment
        leave_by, keeps = self._limit(position, held[index], place, activity, start)
        # A curfew does not cut a stay at home in two, since an extra step would change the agent's later draws.
        passes = keeps
        while (passes := passes & (held.decided_by[index] == _SCENARIO) & ~self._last[index]).any():
            index = index + passes
            later, keeps_later = self._limit(position, held[index], place, activity, start)
            leave_by, passes = np.where(passes, np.maximum(leave_by, later), leave_by), passes & keeps_later
        return leave_by, keeps

    def _limit(
        self, position: Position, coming: Commitments, place: np.ndarray, activity: np.ndarray, start: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `_leave_by`, for one commitment each."""
        keeps = (place == AT_HOME) & (coming.activity == NONE) & (start <= np.maximum(coming.start, position.minute))
        lead = self.terrain.lead(position.row, place, coming.place, coming.purpose(activity), coming.start)
        return np.where(keeps, coming.end, coming.start - lead), keeps

    def _instead(self, position: Position, choice: Choice, shut: np.ndarray, outing: np.ndarray) -> Stays:
        """Be at home; failing that, stay on here; failing that, set off for the next commitment."""
        decided_by = np.where(choice.decided_by == Decider.LLM, Decider.FALLBACK, choice.decided_by)
        coming = self.commitments[position.commitment]
        decided_by = np.where(~shut & self._committed(position), coming.decided_by, decided_by)
        soon = position.minute + WAITS_FOR_OPENING
        opens_soon = shut & ~outing & (self.terrain.closes(choice.row, choice.place, soon) > soon)
        until = np.where(opens_soon, position.minute + TRIES_EVERY, choice.until)
        all_day = shut | (coming.end >= choice.until)
        can_do_at_home = SUITS[choice.activity, Category.HOME] & ~opens_soon & all_day
        activity = np.where(can_do_at_home, choice.activity, _HOME)
        stays, _, late = self._attempt(position, np.full(len(position), AT_HOME), activity, until, decided_by)
        if late.any():
            now = position[late]
            linger, shut, no_time = self._attempt(now, now.place, now.activity, coming.start[late], decided_by[late])
            linger[shut | no_time] = self.keep_commitment(now[shut | no_time]).stays
            stays[late] = linger
        return stays

    def _stays(
        self,
        position: Position,
        place: np.ndarray,
        activity: np.ndarray,
        mode: np.ndarray,
        start: np.ndarray,
        end: np.ndarray,
        decided_by: np.ndarray,
    ) -> Stays:
        mode, category = np.where(place == position.place, NONE, mode), self.terrain.category(place)
        columns = position.row, activity, category, place, position.place, mode, position.minute, start, end, decided_by
        return Stays(*np.array([*columns, np.full(len(place), NONE)]))

    def _after(self, position: Position, stays: Stays, entry: np.ndarray, refused: np.ndarray | int) -> Position:
        commitment = position.commitment.copy()
        while (over := (self.commitments.end[commitment] <= stays.end) & (stays.end < self._length)).any():
            commitment += over
        refused = np.zeros_like(entry) + refused
        return Position(
            position.row, stays.place, stays.end, stays.activity, position.step + 1, entry, commitment, refused
        )

    def _committed(self, position: Position) -> np.ndarray:
        """Whether each agent has more ahead than getting home by the end of the day."""
        return np.asarray(~self._last[position.commitment])

    def _may_work_overnight(self, position: Position, place: np.ndarray) -> np.ndarray:
        return np.asarray(self._last[position.commitment] & (place == self.terrain.people.work[position.row]))

    @cached_property
    def _last(self) -> np.ndarray:
        return np.append(np.diff(self.commitments.row) > 0, True)

    @property
    def _length(self) -> int:
        return self.terrain.day.length
