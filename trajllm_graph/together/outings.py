"""Households go out together: one member's drafted stop becomes everyone's, there and back by the same trip."""

import numpy as np

from trajllm_graph.city.categories import minimum_ages
from trajllm_graph.together.care import Families, small_children
from trajllm_graph.together.drafts import SOCIAL, Drafts, best_in_group
from trajllm_graph.vocabulary import ADULT_AGE, AT_HOME, ESCORTED_UNDER_AGE, Activity

JOINS = {"weekday": 0.2, "saturday": 0.5, "sunday": 0.55}  # the chance that a free member comes along
SHORTEST_OUTING = 20
HOME_FROM_DUTY = 90  # minutes allowed for coming home from work or school
CHILDREN_HOME_BY = 1020  # 21:00
AT_HOME_AROUND = 15  # minutes, before leaving and after coming back


def plan_outings(drafts: Drafts, minded: Families) -> tuple[np.ndarray, np.ndarray]:
    """Commit the outings. Returns when each agent leaves for one and is back; the day's end if it has none."""
    terrain, calendar, people = drafts.terrain, drafts.calendar, drafts.terrain.people
    bound = np.zeros(len(people), bool)  # minders and their children go together or not at all
    bound[minded.morning] = bound[small_children(drafts, minded)[0]] = True
    hosts, entry = _hosts(drafts, minded)
    members, host = _members(drafts, hosts, bound)
    company = np.bincount(host, minlength=len(hosts)) > 1
    hosts, entry = hosts[company], entry[company]
    members, host = _members(drafts, hosts, bound)

    home = np.full(len(hosts), AT_HOME)
    stop, leave = drafts.place_stop(hosts, entry, home, purpose=1), drafts.agenda.until[hosts, entry - 1].astype(int)
    mode_out, minutes_out = terrain.trip(hosts, home, stop.place, stop.activity, leave, shared=True)
    start = leave + minutes_out
    end = np.minimum(np.maximum(stop.until, start + SHORTEST_OUTING), terrain.closes(hosts, stop.place, start))
    mode_back, minutes_back = terrain.trip(hosts, stop.place, home, stop.activity, end, shared=True)
    back = end + minutes_back

    ready, settled_in = leave[host] - AT_HOME_AROUND, back[host] + AT_HOME_AROUND
    since, till, _ = drafts.free_around(members, leave[host])
    free = (since + AT_HOME_AROUND <= leave[host]) & (till >= back[host])
    duty_begins, duty_ends = drafts.duty(members)
    free &= (duty_ends + HOME_FROM_DUTY <= leave[host]) | (duty_begins >= settled_in)
    needed = bound[members] | (members == hosts[host])
    can = (stop.place >= 0)[host] & (end >= start + SHORTEST_OUTING)[host]
    can &= needed | free
    can &= people.age[members] >= minimum_ages()[stop.category[host]]
    can &= (people.age[members] >= ESCORTED_UNDER_AGE) | (back[host] <= CHILDREN_HOME_BY)
    can &= terrain.closes(members, stop.place[host], start[host]) >= end[host]
    can &= calendar.fits(members, home[host], np.full(len(members), Activity.HOME), ready, settled_in)
    can &= calendar.start_place[members] == AT_HOME
    happens = (np.bincount(host, needed & ~can, len(hosts)) == 0) & (np.bincount(host, can, len(hosts)) > 1)
    members, host = members[can & happens[host]], host[can & happens[host]]

    there = {
        "place": stop.place[host],
        "activity": stop.activity[host],
        "joint": drafts.joint_id(hosts, "outing")[host],
    }
    calendar.add(members, leave[host] - AT_HOME_AROUND, leave[host])
    calendar.add(members, start[host], end[host], mode=mode_out[host], **there)
    calendar.add(members, back[host], back[host] + AT_HOME_AROUND, mode=mode_back[host])
    drafts.cancel(members, np.where(members == hosts[host], entry[host], drafts.stops(members, SOCIAL, 1)))
    times = np.full((2, len(people)), terrain.day.length)
    times[:, members] = leave[host], back[host]
    return times[0], times[1]


def _hosts(drafts: Drafts, minded: Families) -> tuple[np.ndarray, np.ndarray]:
    """In each shared household, an adult who plans to go out from home, and that entry. A minder has the say."""
    people = drafts.terrain.people
    shares_home = np.bincount(people.household - people.household[0])[people.household - people.household[0]] > 1
    others = shares_home & (people.age >= ADULT_AGE) & ~np.isin(people.household, people.household[minded.morning])
    others = np.flatnonzero(others)
    rows = np.concatenate([others, minded.morning])
    errands_too = (*SOCIAL, Activity.SHOPPING, Activity.ERRAND, Activity.WORSHIP)
    entry = np.concatenate([drafts.stops(others, SOCIAL, 45), drafts.stops(minded.morning, errands_too, 20)])
    from_home = (drafts.agenda.category[rows, entry - 1] == 0) | (np.arange(len(rows)) >= len(others))
    rows, entry = rows[(entry > 0) & from_home], entry[(entry > 0) & from_home]
    chosen = best_in_group(people.household[rows], drafts.draw(rows, "host"))
    return rows[chosen], entry[chosen]


def _members(drafts: Drafts, hosts: np.ndarray, bound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those who would like to come, hosts included, and the index of each one's host."""
    people = drafts.terrain.people
    rows = np.flatnonzero(np.isin(people.household, people.household[hosts]))
    host = np.searchsorted(people.household[hosts], people.household[rows])
    chance = JOINS[drafts.terrain.day.type] * np.exp(0.2 * people.trait("agreeableness")[rows])
    willing = (drafts.draw(rows, "join") < chance) & (people.age[rows] >= ESCORTED_UNDER_AGE)
    comes = willing | bound[rows] | (rows == hosts[host])
    return rows[comes], host[comes]
