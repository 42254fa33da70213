"""Households go out together: one member's drafted stop becomes everyone's, there and back by the same trip."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns
from trajllm_graph.destination.choice import Destinations
from trajllm_graph.schedule.commitments import Planning
from trajllm_graph.together.care import Families, mind_children, plan_preschool, small_children
from trajllm_graph.together.joint import (
    SHORTEST_SOCIAL_STOP,
    SOCIAL,
    best_in_group,
    cancel_stops,
    free_around,
    joint_id,
    place_stop,
)
from trajllm_graph.vocabulary import ADULT_AGE, AT_HOME, ESCORTED_UNDER_AGE, Activity, Category

JOINS = {"weekday": 0.2, "saturday": 0.5, "sunday": 0.55}  # the chance that a free member comes along
AGREEABLENESS_EFFECT = 0.2  # on the log of that chance, per standard deviation
SHORTEST_OUTING = 20
CHILDREN_HOME_BY = 1020  # 21:00
AT_HOME_AROUND = 15  # minutes, before leaving and after coming back
WITH_SMALL_CHILDREN = (*SOCIAL, Activity.SHOPPING, Activity.ERRAND, Activity.WORSHIP)


@dataclass
class Outings(Columns):
    host: np.ndarray
    entry: np.ndarray  # of the host's draft
    activity: np.ndarray
    place: np.ndarray
    leave: np.ndarray
    start: np.ndarray
    end: np.ndarray
    back: np.ndarray
    mode_out: np.ndarray
    mode_back: np.ndarray


def plan_households(planning: Planning, destinations: Destinations) -> None:
    """Commit the preschool runs, the outings, and the care of the small children who stay at home."""
    minded = plan_preschool(planning)
    mind_children(planning, minded, *_plan_outings(planning, destinations, minded))


def _plan_outings(planning: Planning, destinations: Destinations, minded: Families) -> tuple[np.ndarray, np.ndarray]:
    """Commit the outings. Returns when each agent leaves for one and is back; the day's end if it has none."""
    bound = np.zeros(len(planning.schedule), bool)  # minders and their children go together or not at all
    bound[minded.morning] = bound[small_children(planning, minded)[0]] = True
    hosts, entry = _hosts(planning, minded)
    has_company = np.bincount(_members(planning, hosts, bound)[1], minlength=len(hosts)) > 1
    outings = _timetable(planning, destinations, hosts[has_company], entry[has_company])

    members, outing = _members(planning, outings.host, bound)
    theirs = outings[outing]
    needed = bound[members] | (members == theirs.host)
    can = _may_go(planning, members, theirs) & (needed | _free(planning, members, theirs))
    happens = (np.bincount(outing, needed & ~can, len(outings)) == 0) & (np.bincount(outing, can, len(outings)) > 1)
    members, theirs = members[can & happens[outing]], theirs[can & happens[outing]]
    _commit(planning, members, theirs)
    leave, back = np.full((2, len(bound)), planning.day.length)
    leave[members], back[members] = theirs.leave, theirs.back
    return leave, back


def _timetable(planning: Planning, destinations: Destinations, hosts: np.ndarray, entry: np.ndarray) -> Outings:
    """A place for each host's stop, and the trips there and back."""
    travel, home = planning.travel, np.full(len(hosts), AT_HOME)
    stop, leave = (
        place_stop(planning, destinations, hosts, entry, home, "outing"),
        planning.schedule.sets_off(hosts, entry),
    )
    mode_out, minutes_out = travel.trip(hosts, home, stop.place, stop.activity, leave, shared=True)
    start = leave + minutes_out
    end = np.minimum(
        np.maximum(stop.until, start + SHORTEST_OUTING), planning.constraints.closes(hosts, stop.place, start)
    )
    mode_back, minutes_back = travel.trip(hosts, stop.place, home, stop.activity, end, shared=True)
    back = end + minutes_back
    return Outings(hosts, entry, stop.activity, stop.place, leave, start, end, back, mode_out, mode_back)


def _free(planning: Planning, members: np.ndarray, outing: Outings) -> np.ndarray:
    """Whether each member's own draft leaves time for its outing."""
    since, till, _ = free_around(planning, members, outing.leave)
    duty_begins, duty_ends = planning.schedule.duty(members)
    back_from_duty = duty_ends + planning.travel.model.home_from_duty
    off_duty = (back_from_duty <= outing.leave) | (duty_begins >= outing.back + AT_HOME_AROUND)
    return np.asarray(off_duty & (since + AT_HOME_AROUND <= outing.leave) & (till >= outing.back))


def _may_go(planning: Planning, members: np.ndarray, outing: Outings) -> np.ndarray:
    """Whether each member's outing suits its age, the place's hours and its earlier commitments."""
    age = planning.people.age[members]
    at_home = np.full(len(members), AT_HOME), np.full(len(members), Activity.HOME)
    return np.asarray(
        (outing.place >= 0)
        & (outing.end >= outing.start + SHORTEST_OUTING)
        & ((age >= ESCORTED_UNDER_AGE) | (outing.back <= CHILDREN_HOME_BY))
        & planning.constraints.admits(members, outing.activity, outing.place, outing.start, outing.end)
        & planning.fits(members, *at_home, outing.leave - AT_HOME_AROUND, outing.back + AT_HOME_AROUND)
        & (planning.start_place[members] == AT_HOME)
    )


def _commit(planning: Planning, members: np.ndarray, outing: Outings) -> None:
    """The outing replaces the host's stop, and each other member's longest social one."""
    there = {"place": outing.place, "activity": outing.activity, "joint": joint_id(planning, outing.host, "outing")}
    planning.book(members, outing.leave - AT_HOME_AROUND, outing.leave)
    planning.book(members, outing.start, outing.end, mode=outing.mode_out, **there)
    planning.book(members, outing.back, outing.back + AT_HOME_AROUND, mode=outing.mode_back)
    cancel_stops(
        planning,
        members,
        np.where(members == outing.host, outing.entry, planning.schedule.longest_stop(members, SOCIAL, 1)),
    )


def _hosts(planning: Planning, minded: Families) -> tuple[np.ndarray, np.ndarray]:
    """In each shared household, an adult (the minder, if any) who plans to go out from home, and that entry."""
    people = planning.people
    household = people.household - people.household[0]
    shares_home, has_minder = np.bincount(household)[household] > 1, np.isin(household, household[minded.morning])
    adults = np.flatnonzero(shares_home & ~has_minder & (people.age >= ADULT_AGE))
    social = planning.schedule.longest_stop(adults, SOCIAL, SHORTEST_SOCIAL_STOP)
    social[planning.schedule.category[adults, social - 1] != int(Category.HOME)] = -1
    rows = np.concatenate([adults, minded.morning])
    entry = np.concatenate(
        [social, planning.schedule.longest_stop(minded.morning, WITH_SMALL_CHILDREN, SHORTEST_OUTING)]
    )
    rows, entry = rows[entry > 0], entry[entry > 0]
    chosen = best_in_group(household[rows], planning.draw(rows, "host"))
    return rows[chosen], entry[chosen]


def _members(planning: Planning, hosts: np.ndarray, bound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those who would like to come, hosts included, and the index of each one's host."""
    people = planning.people
    rows = np.flatnonzero(np.isin(people.household, people.household[hosts]))
    host = np.searchsorted(people.household[hosts], people.household[rows])
    chance = JOINS[planning.day.type] * np.exp(AGREEABLENESS_EFFECT * people.trait("agreeableness")[rows])
    willing = (planning.draw(rows, "join") < chance) & (people.age[rows] >= ESCORTED_UNDER_AGE)
    comes = willing | bound[rows] | (rows == hosts[host])
    return rows[comes], host[comes]
