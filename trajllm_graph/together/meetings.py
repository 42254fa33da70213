"""Friends and colleagues who both plan to go out do it together, at a time and place that suit both."""

import numpy as np

from trajllm_graph.destination.choice import Destinations
from trajllm_graph.schedule.commitments import Planning
from trajllm_graph.schedule.progress import Choice
from trajllm_graph.together.joint import SHORTEST_SOCIAL_STOP, SOCIAL, cancel_stops, free_around, joint_id, place_stop
from trajllm_graph.vocabulary import Decider

AGREES = 0.6  # the chance that an average pair, both going out, tries to meet
WARMTH_EFFECT = 0.15  # on the log of that chance, per standard deviation of either's agreeableness or extraversion
SHORTEST_MEETING = 40
MEETS_ON = 5  # meetings begin on a multiple of so many minutes
MAX_DELAY = 150  # how much later than drafted a host will meet
GUEST_TRAVEL = (12, 60)  # a guest travels for up to a fifth of its free time, within these minutes
MAY_OVERRUN = 30  # into what either has to do next


def plan_meetings(planning: Planning, destinations: Destinations, ties: np.ndarray) -> None:
    """`ties` is [kind, row]: each agent's partner of that kind, or -1."""
    entry = planning.schedule.longest_stop(np.arange(len(planning.schedule)), SOCIAL, SHORTEST_SOCIAL_STOP)
    hosts, guests = _pairs(planning, ties, entry > 0)
    stop, start, end, suits = _propose(planning, destinations, hosts, guests, entry[hosts])
    for rows in (hosts, guests):
        suits &= planning.fits(rows, stop.place, stop.activity, start, end)
    stop, start, end = stop[suits], start[suits], end[suits]
    there = {"place": stop.place, "activity": stop.activity, "joint": joint_id(planning, stop.row, "meeting")}
    for rows in (hosts[suits], guests[suits]):
        planning.book(rows, start, end, decided_by=Decider.SURVEY, **there)
        cancel_stops(planning, rows, entry[rows])


def _propose(
    planning: Planning, destinations: Destinations, hosts: np.ndarray, guests: np.ndarray, entry: np.ndarray
) -> tuple[Choice, np.ndarray, np.ndarray, np.ndarray]:
    """The host's stop with a place, when both could begin and end it, and whether that suits their drafts."""
    travel, drafted = planning.travel, planning.schedule.sets_off(hosts, entry)
    host_since, host_till, _ = free_around(planning, hosts, drafted)
    host_base = free_around(planning, hosts, drafted - 1)[2]
    since, till, base = free_around(planning, guests, drafted)
    stop = place_stop(planning, destinations, hosts, entry, host_base, "meeting")

    host_leaves = np.maximum(drafted, host_since)
    host_arrives = host_leaves + travel.trip(hosts, host_base, stop.place, stop.activity, host_leaves)[1]
    guest_travel = travel.trip(guests, base, stop.place, stop.activity, np.maximum(since, drafted))[1]
    start = -(-np.maximum(host_arrives, since + guest_travel) // MEETS_ON) * MEETS_ON
    end = start + np.maximum(stop.until - host_arrives, SHORTEST_MEETING)
    end = np.minimum.reduce(
        [end, host_till + MAY_OVERRUN, till + MAY_OVERRUN, planning.constraints.closes(hosts, stop.place, start)]
    )
    suits = (stop.place >= 0) & (end - start >= SHORTEST_MEETING) & (start <= host_arrives + MAX_DELAY)
    suits &= guest_travel <= np.clip((till - since) // 5, *GUEST_TRAVEL)
    return stop, start, end, suits


def _pairs(planning: Planning, ties: np.ndarray, going_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hosts and their guests; nobody is in two pairs."""
    people, available = planning.people, going_out.copy()
    rows = np.arange(len(people))
    warmth, turn = people.trait("agreeableness") + people.trait("extraversion"), planning.draw(rows, "turn")
    hosts, guests = [], []
    for kind, partner in enumerate(ties):
        host = np.flatnonzero(available & (partner >= 0) & available[partner] & (turn > turn[partner]))
        chance = AGREES * np.exp(WARMTH_EFFECT * (warmth[host] + warmth[partner[host]]))
        host = host[planning.draw(host, f"meet {kind}") < chance]
        available[host] = available[partner[host]] = False
        hosts.append(host)
        guests.append(partner[host])
    return np.concatenate(hosts), np.concatenate(guests)
