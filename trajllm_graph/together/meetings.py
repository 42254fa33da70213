"""Friends and colleagues who both plan to go out do it together, at a time and place that suit both."""

import numpy as np

from trajllm_graph.city.categories import minimum_ages
from trajllm_graph.together.drafts import SOCIAL, Drafts
from trajllm_graph.vocabulary import Decider

AGREES = 0.6  # the chance that an average pair, both going out, tries to meet
SHORTEST_MEETING = 40
MAX_DELAY = 150  # how much later than drafted a host will meet
GUEST_TRAVEL = (12, 60)  # a guest travels for up to a fifth of its free time, within these minutes
MAY_OVERRUN = 30  # into what either has to do next


def plan_meetings(drafts: Drafts, ties: np.ndarray) -> None:
    """`ties` is [kind, row]: each agent's partner of that kind, or -1."""
    terrain, calendar = drafts.terrain, drafts.calendar
    entry = drafts.stops(np.arange(len(terrain.people)), SOCIAL, 45)
    hosts, guests = _pairs(drafts, ties, entry > 0)
    drafted = drafts.agenda.until[hosts, entry[hosts] - 1].astype(int)
    host_since, host_till, _ = drafts.free_around(hosts, drafted)
    host_base = drafts.free_around(hosts, drafted - 1)[2]
    since, till, base = drafts.free_around(guests, drafted)
    stop = drafts.place_stop(hosts, entry[hosts], host_base, purpose=2)

    host_arrives = np.maximum(drafted, host_since) + terrain.lead(hosts, host_base, stop.place, stop.activity)
    guest_travel = terrain.lead(guests, base, stop.place, stop.activity)
    start = -(-np.maximum(host_arrives, since + guest_travel) // 5) * 5
    end = start + np.maximum(stop.until - host_arrives, SHORTEST_MEETING)
    end = np.minimum.reduce(
        [end, host_till + MAY_OVERRUN, till + MAY_OVERRUN, terrain.closes(hosts, stop.place, start)]
    )
    suits = (stop.place >= 0) & (end - start >= SHORTEST_MEETING) & (start <= host_arrives + MAX_DELAY)
    suits &= guest_travel <= np.clip((till - since) // 5, *GUEST_TRAVEL)
    suits &= terrain.people.age[guests] >= minimum_ages()[stop.category]

    rows, pair = np.concatenate([hosts, guests]), np.tile(np.arange(len(hosts)), 2)
    suits &= (
        calendar.fits(rows, stop.place[pair], stop.activity[pair], start[pair], end[pair]).reshape(2, -1).all(axis=0)
    )
    rows, pair = rows[suits[pair]], pair[suits[pair]]
    there = {
        "place": stop.place[pair],
        "activity": stop.activity[pair],
        "joint": drafts.joint_id(hosts, "meeting")[pair],
    }
    calendar.add(rows, start[pair], end[pair], decided_by=Decider.SURVEY, **there)
    drafts.cancel(rows, entry[rows])


def _pairs(drafts: Drafts, ties: np.ndarray, going_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hosts and their guests; nobody is in two pairs."""
    people, available = drafts.terrain.people, going_out.copy()
    rows = np.arange(len(people))
    warmth, turn = people.trait("agreeableness") + people.trait("extraversion"), drafts.draw(rows, "turn")
    hosts, guests = [], []
    for kind, partner in enumerate(ties):
        host = np.flatnonzero(available & (partner >= 0) & available[partner] & (turn > turn[partner]))
        host = host[drafts.draw(host, f"meet {kind}") < AGREES * np.exp(0.15 * (warmth[host] + warmth[partner[host]]))]
        available[host] = available[partner[host]] = False
        hosts.append(host)
        guests.append(partner[host])
    return np.concatenate(hosts), np.concatenate(guests)
