"""Carries out choices and commitments, as trips and stays.

One invariant makes every day feasible: an agent only takes on a stay from which it can still reach its next
commitment, the last of which is to be home when the day ends.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trajllm_graph.runs.stays import Stays
from trajllm_graph.schedule.commitments import Commitments
from trajllm_graph.schedule.constraints import SHORTEST_STAY, Constraints
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.travel.service import LevelOfService
from trajllm_graph.vocabulary import AT_HOME, NONE, NOWHERE, Activity, Category, Decider

SHORTEST_HOMECOMING = 25  # an agent does not go home for less, on its way to a commitment
LEAVE_EARLY = 4  # a trip to a commitment may take this much longer than it needs
WAITS_FOR_OPENING = 90  # an agent waits at home for a workplace or school that opens within this time,
TRIES_EVERY = 15  # and tries again this often
MAX_REFUSALS = 3  # after so many in a row, the agent goes home

_HOME, _WORK, _SCENARIO = int(Activity.HOME), int(Activity.WORK), int(Decider.SCENARIO)
_NOT_OURS = Decider.LLM, Decider.PLUGIN, Decider.USER  # what replaces their choices is marked as a fallback


@dataclass
class Outcome:
    position: Position
    stays: Stays
    repairs: int  # choices that could not be carried out


@dataclass(frozen=True)
class Execution:
    """`commitments` are those of the agents that it is asked about, sorted."""

    constraints: Constraints
    travel: LevelOfService
    commitments: Commitments

    def begin(self, rows: np.ndarray, place: np.ndarray) -> Position:
        """Agents at 04:00."""
        activity = np.where(place == AT_HOME, int(Activity.SLEEP), _WORK)
        first = np.searchsorted(self.commitments.row, rows)
        return replace(Position.at(rows, place, 0), activity=activity, commitment=first)

    def with_trip(self, position: Position, choice: Choice) -> Choice:
        """The choices, with the mode and minutes of the trip to each one's place."""
        mode, minutes = self._trip(position, np.maximum(choice.place, AT_HOME), choice.activity)
        return replace(choice, mode=mode, minutes=minutes)

    def due(self, position: Position) -> np.ndarray:
        """Whether each agent has no choice now, because a commitment is at hand."""
        held, due = self.commitments, np.zeros(len(position), bool)
        there = held.place[position.commitment] == position.place
        fixed = held.activity[position.commitment] != NONE
        due[there] = (fixed & (held.start[position.commitment] <= position.minute))[there]
        if not there.all():
            now = position[~there]
            coming = held[now.commitment]
            allowance = self.travel.allowance(
                now.row, now.place, coming.place, coming.purpose(now.activity), coming.start
            )
            on_shift = self._may_work_overnight(now, now.place)
            due[~there] = (coming.mode != NONE) | ((now.minute + allowance + LEAVE_EARLY >= coming.start) & ~on_shift)
        return due

    def keep_commitment(self, position: Position) -> Outcome:
        """Go to the next commitment, arriving exactly when it starts."""
        coming = self.commitments[position.commitment]
        purpose = coming.purpose(position.activity)
        there, time_left = coming.place, coming.start - position.minute
        mode, minutes = self.travel.trip(position.row, position.place, there, purpose, position.minute, time_left)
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
        position, place = replace(position, tried=choice.entry), np.maximum(choice.place, AT_HOME)
        stays, shut, late = self._attempt(
            position, place, choice.activity, choice.until, choice.decided_by, (choice.mode, choice.minutes)
        )
        category = np.where(place == AT_HOME, choice.category, stays.category)
        shut |= (choice.place == NOWHERE) | ~self.constraints.allows(choice.row, choice.activity, category)
        # An outing is tried once; home, work and school are taken up again after an interruption.
        outing = self.constraints.people.anchor(choice.row, choice.activity, choice.category) == NOWHERE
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

    def _trip(self, position: Position, place: np.ndarray, activity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mode and minutes of going to `place` now."""
        mode, minutes = np.full(len(position), NONE), np.zeros(len(position), int)
        if len(go := np.flatnonzero(place != position.place)):
            purpose = np.where(place == AT_HOME, position.activity, activity)[go]
            origin, depart = position.place[go], position.minute[go]
            mode[go], minutes[go] = self.travel.trip(position.row[go], origin, place[go], purpose, depart)
        return mode, minutes

    def _attempt(
        self,
        position: Position,
        place: np.ndarray,
        activity: np.ndarray,
        until: np.ndarray,
        decided_by: np.ndarray,
        trip: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> tuple[Stays, np.ndarray, np.ndarray]:
        """The stay at `place`, whether the place is shut, and whether there is no time for it."""
        mode, minutes = trip = trip or self._trip(position, place, activity)
        start = position.minute + minutes
        leave_by, home_in_time = self._leave_by(position, place, activity, start)
        overnight = self._may_work_overnight(position, place) & (until >= self._length)
        leave_by = np.where(overnight, self._length, leave_by)
        closes, shortest = self.constraints.closes(position.row, place, start), SHORTEST_STAY[activity]
        overnight_cut = overnight & (closes < self._length)
        if overnight_cut.any():  # the workplace closes in the night, so the shift ends like any other
            return self._attempt(position, place, activity, np.where(overnight_cut, closes, until), decided_by, trip)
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
        allowance = self.travel.allowance(position.row, place, coming.place, coming.purpose(activity), coming.start)
        return np.where(keeps, coming.end, coming.start - allowance), keeps

    def _instead(self, position: Position, choice: Choice, shut: np.ndarray, outing: np.ndarray) -> Stays:
        """Be at home; failing that, stay on here; failing that, set off for the next commitment."""
        decided_by = np.where(np.isin(choice.decided_by, _NOT_OURS), Decider.FALLBACK, choice.decided_by)
        coming = self.commitments[position.commitment]
        decided_by = np.where(~shut & self._committed(position), coming.decided_by, decided_by)
        soon = position.minute + WAITS_FOR_OPENING
        opens_soon = shut & ~outing & (self.constraints.closes(choice.row, choice.place, soon) > soon)
        until = np.where(opens_soon, position.minute + TRIES_EVERY, choice.until)
        all_day = shut | (coming.end >= choice.until)
        can_do_at_home = self.constraints.city.categories.suits[choice.activity, Category.HOME] & ~opens_soon & all_day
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
        mode, category = np.where(place == position.place, NONE, mode), self.constraints.city.category_of(place)
        columns = position.row, activity, category, place, position.place, mode, position.minute, start, end, decided_by
        return Stays(*np.array([*columns, np.full(len(place), NONE)]))

    def _after(self, position: Position, stays: Stays, entry: np.ndarray, refused: np.ndarray | int) -> Position:
        commitment = position.commitment.copy()
        while (over := (self.commitments.end[commitment] <= stays.end) & (stays.end < self._length)).any():
            commitment += over
        now = stays.place, stays.end, stays.activity, position.step + 1
        return Position(position.row, *now, entry, commitment, np.zeros_like(entry) + refused, position.tried)

    def _committed(self, position: Position) -> np.ndarray:
        """Whether each agent has more ahead than getting home by the end of the day."""
        return np.asarray(~self._last[position.commitment])

    def _may_work_overnight(self, position: Position, place: np.ndarray) -> np.ndarray:
        return np.asarray(self._last[position.commitment] & (place == self.constraints.people.work[position.row]))

    @cached_property
    def _last(self) -> np.ndarray:
        return np.append(np.diff(self.commitments.row) > 0, True)

    @property
    def _length(self) -> int:
        return self.constraints.day.length
