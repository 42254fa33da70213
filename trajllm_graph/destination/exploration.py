"""Runs the clocks of all of a city's places without looking at each.

Proposals arrive as a Poisson process under the envelope, and those that lie under the true weight ring. A chooser
who is still waiting after as many proposals as a scan would cost gets that scan, over the places within reach.
"""

import numpy as np

from trajllm_graph.destination.envelope import ON_HEADING, Envelope
from trajllm_graph.destination.grid import TICKETS_PER_PLACE, Boxes, Grid
from trajllm_graph.destination.race import Race
from trajllm_graph.destination.request import Request
from trajllm_graph.destination.weights import Weights
from trajllm_graph.randomness import derive, uniform

_PROPOSALS_ANYWAY = 32
_PLACES_PER_PROPOSAL = 16  # scanning this many costs about as much as one proposal
_SCAN_AT_ONCE = 2**17  # places
_STREAMS = np.arange(1, 4)[:, None]  # after the arrival time: a proposal's tier, ticket and height


class Explorer:
    def __init__(self, weights: Weights, places: int) -> None:
        self.weights = weights
        self.grid = Grid(weights.point[:places], weights.category[:places], weights.attraction[:places])
        self.envelope = Envelope(weights.form, weights.steering)

    def run(self, request: Request, race: Race) -> None:
        proposals = _Proposals(self, request, race.key)
        nearby = self.grid.tickets(proposals.in_reach) / TICKETS_PER_PLACE
        with np.errstate(divide="ignore", over="ignore"):
            patience = (_PROPOSALS_ANYWAY + nearby / _PLACES_PER_PROPOSAL) / proposals.rate
        _propose(proposals, race, patience)
        late = np.flatnonzero(race.time > patience)
        if len(late):
            work = (nearby[late] + _PLACES_PER_PROPOSAL).cumsum() // _SCAN_AT_ONCE
            for part in np.split(late, np.flatnonzero(np.diff(work)) + 1):
                self._scan(request, race, part, proposals.in_reach[part], patience)

    def _scan(self, request: Request, race: Race, late: np.ndarray, boxes: Boxes, since: np.ndarray) -> None:
        """Clocks have no memory, so each place's can start afresh where the proposals stopped."""
        box, places = self.grid.contents(boxes, request.category[late])
        permitted = race.permitted(late[box], places)
        chooser, places = late[box[permitted]], places[permitted]
        weight = self.weights.exploring(request, chooser, places)
        race.finish(chooser, places, since[chooser] + race.clocks(chooser, places, weight, "scan"))


def _propose(proposals: "_Proposals", race: Race, patience: np.ndarray) -> None:
    """Enter proposals, in rounds, until each chooser's next would come after its winner or its `patience`."""
    waiting = np.flatnonzero(patience < np.inf)
    clock, drawn = np.zeros(len(waiting)), 0
    while len(waiting):
        more = _round_size(len(waiting), drawn)
        times = proposals.arrivals(waiting, clock, drawn, more)
        row, turn = np.nonzero(times < np.minimum(race.time, patience)[waiting, None])
        kept, places = proposals.accepted(waiting[row], drawn + turn)
        race.enter(waiting[row[kept]], places, times[row[kept], turn[kept]])
        still = times[:, -1] < np.minimum(race.time, patience)[waiting]
        waiting, clock, drawn = waiting[still], times[still, -1], drawn + more


def _round_size(choosers: int, drawn: int) -> int:
    """Proposals for each chooser in the next round. It sets the speed, and never the result."""
    return min(max(4, 2 * drawn, min(2000 // choosers, 48 + 30 * drawn)), max(2**16 // choosers, 4))


class _Proposals:
    """Each chooser's numbered sequence of proposals."""

    def __init__(self, explorer: Explorer, request: Request, key: np.ndarray) -> None:
        self._grid, self._weights, self._request = explorer.grid, explorer.weights, request
        self._key = derive(key, "proposal")
        self._tiers = tiers = explorer.envelope.tiers(request, self._weights.profile(request))
        boxes = self._grid.around(tiers.centre, tiers.km, request.category[:, None])
        self._volume = (tiers.height * self._grid.tickets(boxes)).cumsum(axis=1)
        self._boxes = Boxes(*(side.ravel() for side in vars(boxes).values()))
        self.in_reach = self._boxes[ON_HEADING.argmax() - 1 :: len(ON_HEADING)]  # the origin's widest tier
        self.rate = self._volume[:, -1] * self._grid.ticket_value[request.category]

    def arrivals(self, chooser: np.ndarray, clock: np.ndarray, drawn: int, more: int) -> np.ndarray:
        """[chooser, turn]: the times of the next proposals."""
        gaps = np.log(uniform(self._key[chooser, None], 4 * np.arange(drawn, drawn + more))) / -self.rate[chooser, None]
        gaps[:, 0] += clock
        return gaps.cumsum(axis=1)

    def accepted(self, chooser: np.ndarray, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these proposals lie under the true weight, and their places."""
        which, ticket, lift = uniform(self._key[chooser], 4 * turn + _STREAMS)
        volume, tiers = self._volume[chooser], self._tiers
        tier = (volume >= (which * volume[:, -1])[:, None]).argmax(axis=1)
        at, category = chooser * len(ON_HEADING) + tier, self._request.category[chooser]
        places, tickets = self._grid.draw(self._boxes[at], category, ticket)
        on_heading = np.abs(self._weights.point[places] - self._request.heading[chooser]) < tiers.km[chooser, -1]
        attraction = self._weights.attraction[places]
        surface = self._weights.exploring(self._request, chooser, places) / attraction
        height = tiers.height.take(at)
        covered = np.minimum(surface - tiers.floor.take(at), height) * attraction
        kept = lift * height * tickets * self._grid.ticket_value[category] < covered
        kept &= on_heading == ON_HEADING[tier]  # each place belongs to one stack
        return np.flatnonzero(kept), places[kept]
