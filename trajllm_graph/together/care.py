"""Small children are always at preschool or with an adult of their household."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.together.drafts import Drafts, best_in_group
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


def small_children(drafts: Drafts, families: Families) -> tuple[np.ndarray, np.ndarray]:
    """The small children of these families, and the index of each one's family."""
    people = drafts.terrain.people
    households = people.household[families.child]
    rows = np.flatnonzero((people.age < ESCORTED_UNDER_AGE) & np.isin(people.household, households))
    return rows, np.searchsorted(households, people.household[rows])


def plan_preschool(drafts: Drafts) -> Families:
    """Commit the preschool runs, and return the families whose children spend the day with an adult instead."""
    families, all_adults_busy = _families(drafts)
    runs = _timetable(drafts, families)
    children, family = small_children(drafts, families)
    has_class = drafts.duty(families.child)[1] > 0
    goes = (has_class | all_adults_busy) & _adults_can_go(drafts, families, runs)
    goes[family[~_may_attend(drafts, children, runs[family])]] = False

    _commit(drafts, families.morning[goes], families.evening[goes], runs[goes], Activity.ESCORT)
    children, theirs = children[goes[family]], runs[family[goes[family]]]
    _commit(drafts, children, children, theirs, Activity.EDUCATION)
    in_class = {"place": theirs.school, "activity": Activity.EDUCATION}
    drafts.calendar.add(children, theirs.drop + HANDOVER_MINUTES, theirs.fetch, **in_class)
    return families[~goes]


def mind_children(drafts: Drafts, families: Families, leave: np.ndarray, back: np.ndarray) -> None:
    """Keep these families' children and their minder at home, apart from an outing from `leave` to `back` [row]."""
    rows = np.concatenate([families.morning, small_children(drafts, families)[0]])
    drafts.calendar.add(rows, 0, leave[rows])
    out = rows[leave[rows] < drafts.terrain.day.length]
    drafts.calendar.add(out, back[out] + 1, drafts.terrain.day.length)
    minding = np.zeros(drafts.agenda.until.shape, bool)
    minding[rows] = drafts.agenda[rows].away
    drafts.agenda.move_home(minding, Decider.HOUSEHOLD)


def _families(drafts: Drafts) -> tuple[Families, np.ndarray]:
    """Choose the adults whose own plans suffer least, and drop the drafted escorts that real ones replace."""
    people = drafts.terrain.people
    children = np.flatnonzero(people.age < ESCORTED_UNDER_AGE)
    in_family = np.isin(people.household, people.household[children])
    drafts.agenda.cancel(drafts.agenda.doing(Activity.ESCORT) & in_family[:, None], Decider.SURVEY)

    adults = np.flatnonzero(in_family & (people.age >= ADULT_AGE))
    duty_begins, duty_ends = drafts.duty(adults)
    willing = CARER_CHANCE_MINUTES * drafts.draw(adults, "carer")
    willing += CARER_AGREEABLE_MINUTES * people.trait("agreeableness")[adults]
    # Last evening's carer is at home now, so every family has an adult for the morning.
    still_at_work = 10_000 * (drafts.calendar.start_place[adults] != AT_HOME)
    morning = best_in_group(people.household[adults], duty_begins + willing - still_at_work)
    evening = best_in_group(people.household[adults], willing - duty_ends - still_at_work)
    eldest = children[best_in_group(people.household[children], people.age[children])]
    return Families(eldest, adults[morning], adults[evening]), duty_ends[morning] > 0


def _timetable(drafts: Drafts, families: Families) -> PreschoolRuns:
    """Take the children before class or work begins, and fetch them when both have ended."""
    terrain, (child, morning, evening) = drafts.terrain, (families.child, families.morning, families.evening)
    school = terrain.people.school[child]
    home, escort = np.full(len(child), AT_HOME), np.full(len(child), Activity.ESCORT)
    class_begins, class_ends = drafts.duty(child)

    leave = np.clip(np.minimum(class_begins, drafts.duty(morning)[0]), *LEAVE_BETWEEN)
    mode_out, minutes_out = terrain.trip(morning, home, school, escort, leave, shared=True)
    drop, off_duty = leave + minutes_out, drafts.duty(evening)[1]
    base = drafts.free_around(evening, np.maximum(off_duty - 1, 0))[2]
    from_work = terrain.trip(evening, base, school, escort, off_duty)[1]
    fetch = np.clip(np.maximum(class_ends, off_duty + from_work), *FETCH_BETWEEN)
    fetch = np.minimum(fetch, terrain.closes(child, school, drop) - HANDOVER_MINUTES)
    mode_back, minutes_back = terrain.trip(evening, school, home, escort, fetch + HANDOVER_MINUTES, shared=True)
    back = fetch + HANDOVER_MINUTES + minutes_back
    ids = drafts.joint_id(child, "drop-off"), drafts.joint_id(child, "pick-up")
    return PreschoolRuns(school, leave, drop, fetch, back, mode_out, mode_back, *ids)


def _adults_can_go(drafts: Drafts, families: Families, runs: PreschoolRuns) -> np.ndarray:
    calendar, escort = drafts.calendar, np.full(len(families), Activity.ESCORT)
    return np.asarray(
        (runs.school >= 0)
        & (runs.fetch > runs.drop + SHORTEST_ATTENDANCE)
        & calendar.fits(families.morning, runs.school, escort, runs.drop, runs.drop + HANDOVER_MINUTES)
        & calendar.fits(families.evening, runs.school, escort, runs.fetch, runs.fetch + HANDOVER_MINUTES)
        & calendar.is_clear(families.morning, runs.leave, runs.drop)
        & calendar.is_clear(families.evening, runs.fetch, runs.back)
    )


def _may_attend(drafts: Drafts, children: np.ndarray, runs: PreschoolRuns) -> np.ndarray:
    stays_open = drafts.terrain.closes(children, runs.school, runs.drop) >= runs.fetch + HANDOVER_MINUTES
    return np.asarray(stays_open & drafts.calendar.is_clear(children, runs.leave, runs.back))


def _commit(drafts: Drafts, morning: np.ndarray, evening: np.ndarray, runs: PreschoolRuns, activity: Activity) -> None:
    """`morning` are at home until the run and then make it; `evening` make the run back and then stay at home."""
    calendar, there = drafts.calendar, {"place": runs.school, "activity": activity}
    calendar.add(morning, 0, runs.leave)
    calendar.add(morning, runs.drop, runs.drop + HANDOVER_MINUTES, mode=runs.mode_out, joint=runs.drop_id, **there)
    calendar.add(evening, runs.fetch, runs.fetch + HANDOVER_MINUTES, joint=runs.fetch_id, **there)
    calendar.add(evening, runs.back, drafts.terrain.day.length, mode=runs.mode_back)
