"""Small children are always at preschool or with an adult of their household."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.schedule.commitments import Planning
from trajllm_graph.together.joint import best_in_group, free_around, joint_id
from trajllm_graph.vocabulary import ADULT_AGE, AT_HOME, ESCORTED_UNDER_AGE, Activity, Decider

HANDOVER_MINUTES = 5
LEAVE_BETWEEN = (195, 330)  # 07:15 to 09:30
FETCH_BETWEEN = (480, 900)  # 12:00 to 19:00
SHORTEST_ATTENDANCE = 60
CARER_CHANCE_MINUTES = 45  # when choosing a carer, luck counts for up to so many minutes of its working hours,
CARER_AGREEABLE_MINUTES = 15  # and a standard deviation of agreeableness for so many


@dataclass
class Families(Columns):
    """One entry per household with small children."""

    child: np.ndarray  # the eldest, whose preschool and hours its small siblings share
    morning: np.ndarray  # the adult who takes them, or who minds them on a day at home
    evening: np.ndarray  # the adult who fetches them


@dataclass
class PreschoolRuns(Columns):
    """A family's two trips. Each handover begins at `drop` or `fetch`."""

    school: np.ndarray
    leave: np.ndarray
    drop: np.ndarray
    fetch: np.ndarray
    back: np.ndarray
    mode_out: np.ndarray
    mode_back: np.ndarray
    drop_id: np.ndarray
    fetch_id: np.ndarray


def small_children(planning: Planning, families: Families) -> tuple[np.ndarray, np.ndarray]:
    """The small children of these families, and the index of each one's family."""
    people = planning.people
    households = people.household[families.child]
    rows = np.flatnonzero((people.age < ESCORTED_UNDER_AGE) & np.isin(people.household, households))
    return rows, np.searchsorted(households, people.household[rows])


def plan_preschool(planning: Planning) -> Families:
    """Commit the preschool runs, and return the families whose children spend the day with an adult instead."""
    families, all_adults_busy = _families(planning)
    runs = _timetable(planning, families)
    children, family = small_children(planning, families)
    has_class = planning.schedule.duty(families.child)[1] > 0
    goes = (has_class | all_adults_busy) & _adults_can_go(planning, families, runs)
    goes[family[~_may_attend(planning, children, runs[family])]] = False

    _commit(planning, families.morning[goes], families.evening[goes], runs[goes], Activity.ESCORT)
    children, theirs = children[goes[family]], runs[family[goes[family]]]
    _commit(planning, children, children, theirs, Activity.EDUCATION)
    in_class = {"place": theirs.school, "activity": Activity.EDUCATION}
    planning.book(children, theirs.drop + HANDOVER_MINUTES, theirs.fetch, **in_class)
    return families[~goes]


def mind_children(planning: Planning, families: Families, leave: np.ndarray, back: np.ndarray) -> None:
    """Keep these families' children and their minder at home, apart from an outing from `leave` to `back` [row]."""
    rows = np.concatenate([families.morning, small_children(planning, families)[0]])
    planning.book(rows, 0, leave[rows])
    out = rows[leave[rows] < planning.day.length]
    planning.book(out, back[out] + 1, planning.day.length)
    minding = np.zeros(planning.schedule.until.shape, bool)
    minding[rows] = planning.schedule[rows].away
    planning.schedule.move_home(minding, Decider.HOUSEHOLD)


def _families(planning: Planning) -> tuple[Families, np.ndarray]:
    """Choose the adults whose own plans suffer least, and drop the drafted escorts that real ones replace."""
    people = planning.people
    children = np.flatnonzero(people.age < ESCORTED_UNDER_AGE)
    in_family = np.isin(people.household, people.household[children])
    planning.schedule.cancel(planning.schedule.doing(Activity.ESCORT) & in_family[:, None], Decider.SURVEY)

    adults = np.flatnonzero(in_family & (people.age >= ADULT_AGE))
    duty_begins, duty_ends = planning.schedule.duty(adults)
    willing = CARER_CHANCE_MINUTES * planning.draw(adults, "carer")
    willing += CARER_AGREEABLE_MINUTES * people.trait("agreeableness")[adults]
    # Last evening's carer is at home now, so every family has an adult for the morning.
    still_at_work = 10_000 * (planning.start_place[adults] != AT_HOME)
    morning = best_in_group(people.household[adults], duty_begins + willing - still_at_work)
    evening = best_in_group(people.household[adults], willing - duty_ends - still_at_work)
    eldest = children[best_in_group(people.household[children], people.age[children])]
    return Families(eldest, adults[morning], adults[evening]), duty_ends[morning] > 0


def _timetable(planning: Planning, families: Families) -> PreschoolRuns:
    """Take the children before class or work begins, and fetch them when both have ended."""
    travel, (child, morning, evening) = planning.travel, (families.child, families.morning, families.evening)
    school = planning.people.school[child]
    home, escort = np.full(len(child), AT_HOME), np.full(len(child), Activity.ESCORT)
    class_begins, class_ends = planning.schedule.duty(child)

    leave = np.clip(np.minimum(class_begins, planning.schedule.duty(morning)[0]), *LEAVE_BETWEEN)
    mode_out, minutes_out = travel.trip(morning, home, school, escort, leave, shared=True)
    drop, off_duty = leave + minutes_out, planning.schedule.duty(evening)[1]
    base = free_around(planning, evening, np.maximum(off_duty - 1, 0))[2]
    from_work = travel.trip(evening, base, school, escort, off_duty)[1]
    fetch = np.clip(np.maximum(class_ends, off_duty + from_work), *FETCH_BETWEEN)
    fetch = np.minimum(fetch, planning.constraints.closes(child, school, drop) - HANDOVER_MINUTES)
    mode_back, minutes_back = travel.trip(evening, school, home, escort, fetch + HANDOVER_MINUTES, shared=True)
    back = fetch + HANDOVER_MINUTES + minutes_back
    ids = joint_id(planning, child, "drop-off"), joint_id(planning, child, "pick-up")
    return PreschoolRuns(school, leave, drop, fetch, back, mode_out, mode_back, *ids)


def _adults_can_go(planning: Planning, families: Families, runs: PreschoolRuns) -> np.ndarray:
    escort = np.full(len(families), Activity.ESCORT)
    return np.asarray(
        (runs.school >= 0)
        & (runs.fetch > runs.drop + SHORTEST_ATTENDANCE)
        & planning.fits(families.morning, runs.school, escort, runs.drop, runs.drop + HANDOVER_MINUTES)
        & planning.fits(families.evening, runs.school, escort, runs.fetch, runs.fetch + HANDOVER_MINUTES)
        & planning.is_clear(families.morning, runs.leave, runs.drop)
        & planning.is_clear(families.evening, runs.fetch, runs.back)
    )


def _may_attend(planning: Planning, children: np.ndarray, runs: PreschoolRuns) -> np.ndarray:
    education = np.full(len(children), Activity.EDUCATION)
    admitted = planning.constraints.admits(children, education, runs.school, runs.drop, runs.fetch + HANDOVER_MINUTES)
    return np.asarray(admitted & planning.is_clear(children, runs.leave, runs.back))


def _commit(
    planning: Planning, morning: np.ndarray, evening: np.ndarray, runs: PreschoolRuns, activity: Activity
) -> None:
    """Book `morning` at home and then on the trip to preschool, and `evening` on the trip back and then at home."""
    there = {"place": runs.school, "activity": activity}
    planning.book(morning, 0, runs.leave)
    planning.book(morning, runs.drop, runs.drop + HANDOVER_MINUTES, mode=runs.mode_out, joint=runs.drop_id, **there)
    planning.book(evening, runs.fetch, runs.fetch + HANDOVER_MINUTES, joint=runs.fetch_id, **there)
    planning.book(evening, runs.back, planning.day.length, mode=runs.mode_back)
