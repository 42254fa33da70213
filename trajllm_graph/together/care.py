"""Small children are always at preschool or with an adult of their household."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.together.drafts import Drafts, best_in_group
from trajllm_graph.vocabulary import ADULT_AGE, AT_HOME, ESCORTED_UNDER_AGE, Activity, Decider

HANDOVER_MINUTES = 5
LEAVE_BETWEEN = (195, 330)  # 07:15 to 09:30
FETCH_BETWEEN = (480, 900)  # 12:00 to 19:00


@dataclass
class Families(Columns):
    """One entry per household with small children."""

    child: np.ndarray  # the eldest, whose preschool and hours its small siblings share
    morning: np.ndarray  # the adult who takes them, or who minds them on a day at home
    evening: np.ndarray  # the adult who fetches them


def small_children(drafts: Drafts, families: Families) -> tuple[np.ndarray, np.ndarray]:
    """The small children of these families, and the index of each one's family."""
    people = drafts.terrain.people
    households = people.household[families.child]
    rows = np.flatnonzero((people.age < ESCORTED_UNDER_AGE) & np.isin(people.household, households))
    return rows, np.searchsorted(households, people.household[rows])


def plan_preschool(drafts: Drafts) -> Families:
    """Commit the preschool runs, and return the families whose children spend the day with an adult instead."""
    families, all_adults_busy = _families(drafts)
    terrain, calendar, home = drafts.terrain, drafts.calendar, np.full(len(families), AT_HOME)
    school, escort = terrain.people.school[families.child], np.full(len(families), Activity.ESCORT)
    class_begins, class_ends = drafts.duty(families.child)

    leave = np.clip(np.minimum(class_begins, drafts.duty(families.morning)[0]), *LEAVE_BETWEEN)
    mode_out, minutes_out = terrain.trip(families.morning, home, school, escort, leave, shared=True)
    drop = leave + minutes_out
    off_duty = drafts.duty(families.evening)[1]
    base = drafts.free_around(families.evening, np.maximum(off_duty - 1, 0))[2]
    fetch = np.clip(
        np.maximum(class_ends, off_duty + terrain.lead(families.evening, base, school, escort)), *FETCH_BETWEEN
    )
    fetch = np.minimum(fetch, terrain.closes(families.child, school, drop) - HANDOVER_MINUTES)
    mode_back, minutes_back = terrain.trip(
        families.evening, school, home, escort, fetch + HANDOVER_MINUTES, shared=True
    )
    back = fetch + HANDOVER_MINUTES + minutes_back

    children, family = small_children(drafts, families)
    goes = ((class_ends > 0) | all_adults_busy) & (school >= 0) & (fetch > drop + 60)
    goes &= calendar.fits(families.morning, school, escort, drop, drop + HANDOVER_MINUTES)
    goes &= calendar.fits(families.evening, school, escort, fetch, fetch + HANDOVER_MINUTES)
    for rows, start, end in ((families.morning, leave, drop), (families.evening, fetch, back)):
        goes &= calendar.is_clear(rows, start, end)
    may_attend = calendar.is_clear(children, leave[family], back[family])
    may_attend &= terrain.closes(children, school[family], drop[family]) >= fetch[family] + HANDOVER_MINUTES
    goes[family[~may_attend]] = False

    going, length = np.flatnonzero(goes), terrain.day.length
    children, family = children[goes[family]], family[goes[family]]
    drop_id, fetch_id = drafts.joint_id(families.child, "drop-off"), drafts.joint_id(families.child, "pick-up")
    adults = families.morning[going], families.evening[going], going, Activity.ESCORT
    for morning, evening, i, activity in (adults, (children, children, family, Activity.EDUCATION)):
        there = {"place": school[i], "activity": activity}
        calendar.add(morning, 0, leave[i])
        calendar.add(morning, drop[i], drop[i] + HANDOVER_MINUTES, mode=mode_out[i], joint=drop_id[i], **there)
        calendar.add(evening, fetch[i], fetch[i] + HANDOVER_MINUTES, joint=fetch_id[i], **there)
        calendar.add(evening, back[i], length, mode=mode_back[i])
    calendar.add(
        children, drop[family] + HANDOVER_MINUTES, fetch[family], place=school[family], activity=Activity.EDUCATION
    )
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
    willing = 45 * drafts.draw(adults, "carer") + 15 * people.trait("agreeableness")[adults]
    # Last evening's carer is at home now, so every family has an adult for the morning.
    still_at_work = 10_000 * (drafts.calendar.start_place[adults] != AT_HOME)
    morning = best_in_group(people.household[adults], duty_begins + willing - still_at_work)
    evening = best_in_group(people.household[adults], willing - duty_ends - still_at_work)
    eldest = children[best_in_group(people.household[children], people.age[children])]
    return Families(eldest, adults[morning], adults[evening]), duty_ends[morning] > 0
