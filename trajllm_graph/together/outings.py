"""Households go out together: one member's drafted stop becomes everyone's, there and back by the same trip."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.city.categories import minimum_ages
from trajllm_graph.columns import Columns
from trajllm_graph.together.care import Families, small_children
from trajllm_graph.together.drafts import SHORTEST_SOCIAL_STOP, SOCIAL, Drafts, best_in_group
from trajllm_graph.vocabulary import ADULT_AGE, AT_HOME, ESCORTED_UNDER_AGE, Activity, Category

JOINS = {"weekday": 0.2, "saturday": 0.5, "sunday": 0.55}  # the chance that a free member comes along
AGREEABLENESS_EFFECT = 0.2  # on the log of that chance, per standard deviation
SHORTEST_OUTING = 20
HOME_FROM_DUTY = 90  # minutes allowed for coming home from work or school
CHILDREN_HOME_BY = 1020  # 21:00
AT_HOME_AROUND = 15  # minutes, before leaving and after coming back
WITH_SMALL_CHILDREN = (*SOCIAL, Activity.SHOPPING, Activity.ERRAND, Activity.WORSHIP)


@dataclass
class Outings(Columns):
    host: np.ndarray
    entry: np.ndarray  # of the host's draft
    activity: np.ndarray
    category: np.ndarray
    place: np.ndarray
    leave: np.ndarray
    start: np.ndarray
    end: np.ndarray
    back: np.ndarray
    mode_out: np.ndarray
    mode_back: np.ndarray


def plan_outings(drafts: Drafts, minded: Families) -> tuple[np.ndarray, np.ndarray]:
    """Commit the outings. Returns when each agent leaves for one and is back; the day's end if it has none."""
    bound = np.zeros(len(drafts.agenda), bool)  # minders and their children go together or not at all
    bound[minded.morning] = bound[small_children(drafts, minded)[0]] = True
    hosts, entry = _hosts(drafts, minded)
    has_company = np.bincount(_members(drafts, hosts, bound)[1], minlength=len(hosts)) > 1
    outings = _timetable(drafts, hosts[has_company], entry[has_company])

    members, outing = _members(drafts, outings.host, bound)
    theirs = outings[outing]
    needed = bound[members] | (members == theirs.host)
    can = _may_go(drafts, members, theirs) & (needed | _free(drafts, members, theirs))
    happens = (np.bincount(outing, needed & ~can, len(outings)) == 0) & (np.bincount(outing, can, len(outings)) > 1)
    members, theirs = members[can & happens[outing]], theirs[can & happens[outing]]
    _commit(drafts, members, theirs)
    leave, back = np.full((2, len(bound)), drafts.terrain.day.length)
    leave[members], back[members] = theirs.leave, theirs.back
    return leave, back


def _timetable(drafts: Drafts, hosts: np.ndarray, entry: np.ndarray) -> Outings:
    """A place for each host's stop, and the trips there and back."""
    terrain, home = drafts.terrain, np.full(len(hosts), AT_HOME)
    stop, leave = drafts.place_stop(hosts, entry, home, "outing"), drafts.sets_off(hosts, entry)
    mode_out, minutes_out = terrain.trip(hosts, home, stop.place, stop.activity, leave, shared=True)
    start = leave + minutes_out
    end = np.minimum(np.maximum(stop.until, start + SHORTEST_OUTING), terrain.closes(hosts, stop.place, start))
    mode_back, minutes_back = terrain.trip(hosts, stop.place, home, stop.activity, end, shared=True)
    back = end + minutes_back
    return Outings(hosts, entry, stop.activity, stop.category, stop.place, leave, start, end, back, mode_out, mode_back)


def _free(drafts: Drafts, members: np.ndarray, outing: Outings) -> np.ndarray:
    """Whether each member's own draft leaves time for its outing."""
    since, till, _ = drafts.free_around(members, outing.leave)
    duty_begins, duty_ends = drafts.duty(members)
    off_duty = (duty_ends + HOME_FROM_DUTY <= outing.leave) | (duty_begins >= outing.back + AT_HOME_AROUND)
    return np.asarray(off_duty & (since + AT_HOME_AROUND <= outing.leave) & (till >= outing.back))


def _may_go(drafts: Drafts, members: np.ndarray, outing: Outings) -> np.ndarray:
    """Whether each member's outing suits its age, the place's hours and its earlier commitments."""
    terrain, calendar, age = drafts.terrain, drafts.calendar, drafts.terrain.people.age[members]
    at_home = np.full(len(members), AT_HOME), np.full(len(members), Activity.HOME)
    return np.asarray(
        (outing.place >= 0)
        & (outing.end >= outing.start + SHORTEST_OUTING)
        & (age >= minimum_ages()[outing.category])
        & ((age >= ESCORTED_UNDER_AGE) | (outing.back <= CHILDREN_HOME_BY))
        & (terrain.closes(members, outing.place, outing.start) >= outing.end)
        & calendar.fits(members, *at_home, outing.leave - AT_HOME_AROUND, outing.back + AT_HOME_AROUND)
        & (calendar.start_place[members] == AT_HOME)
    )


def _commit(drafts: Drafts, members: np.ndarray, outing: Outings) -> None:
    """The outing replaces the host's stop, and each other member's longest social one."""
    there = {"place": outing.place, "activity": outing.activity, "joint": drafts.joint_id(outing.host, "outing")}
    drafts.calendar.add(members, outing.leave - AT_HOME_AROUND, outing.leave)
    drafts.calendar.add(members, outing.start, outing.end, mode=outing.mode_out, **there)
    drafts.calendar.add(members, outing.back, outing.back + AT_HOME_AROUND, mode=outing.mode_back)
    drafts.cancel(members, np.where(members == outing.host, outing.entry, drafts.stops(members, SOCIAL, 1)))


def _hosts(drafts: Drafts, minded: Families) -> tuple[np.ndarray, np.ndarray]:
    """In each shared household, an adult who plans to go out from home, and that entry. A minder has the say."""
    people = drafts.terrain.people
    household = people.household - people.household[0]
    shares_home, has_minder = np.bincount(household)[household] > 1, np.isin(household, household[minded.morning])
    adults = np.flatnonzero(shares_home & ~has_minder & (people.age >= ADULT_AGE))
    social = drafts.stops(adults, SOCIAL, SHORTEST_SOCIAL_STOP)
    social[drafts.agenda.category[adults, social - 1] != int(Category.HOME)] = -1
    rows = np.concatenate([adults, minded.morning])
    entry = np.concatenate([social, drafts.stops(minded.morning, WITH_SMALL_CHILDREN, SHORTEST_OUTING)])
    rows, entry = rows[entry > 0], entry[entry > 0]
    chosen = best_in_group(household[rows], drafts.draw(rows, "host"))
    return rows[chosen], entry[chosen]


def _members(drafts: Drafts, hosts: np.ndarray, bound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those who would like to come, hosts included, and the index of each one's host."""
    people = drafts.terrain.people
    rows = np.flatnonzero(np.isin(people.household, people.household[hosts]))
    host = np.searchsorted(people.household[hosts], people.household[rows])
    chance = JOINS[drafts.terrain.day.type] * np.exp(AGREEABLENESS_EFFECT * people.trait("agreeableness")[rows])
    willing = (drafts.draw(rows, "join") < chance) & (people.age[rows] >= ESCORTED_UNDER_AGE)
    comes = willing | bound[rows] | (rows == hosts[host])
    return rows[comes], host[comes]
