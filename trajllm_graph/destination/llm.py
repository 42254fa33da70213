"""The paper's two steps: a recommendation from past visits, then a pick among real, open places within a radius."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Annotated, Any, NamedTuple

import numpy as np
from langchain_core.tools import InjectedToolArg, tool

from trajllm_graph.city.model import City
from trajllm_graph.destination.choice import Destinations
from trajllm_graph.llm import schema
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.memory.llm import within, words_of
from trajllm_graph.memory.visits import Visits
from trajllm_graph.randomness import derive
from trajllm_graph.schedule.progress import Choice, Position

RADIUS_KM = 10  # or less, if there is no time to go so far
MOST_KNOWN, MOST_OFFERED, DRAWS = 4, 8, 12
MEMORY_CHARACTERS = 500

_RECOMMENDATION = schema.fields(recommendation=schema.text(160))


class Candidate(NamedTuple):
    place: int
    name: str
    km: float
    visits: int


@dataclass(frozen=True)
class Offer:
    visited: list[Candidate]  # the most visited places of the category, open or not
    places: list[Candidate]  # open and within the radius, nearest first


def offers(destinations: Destinations, visits: Visits, position: Position, choice: Choice) -> list[Offer]:
    """For each choice, the agent's favourite places, and others that the physical model draws without its habits."""
    city, model, day_number = destinations.travel.city, destinations.model, destinations.travel.day.number
    request, allowed = destinations.request(position, choice)
    radius, asker = np.minimum(request.reach_km, RADIUS_KM), np.arange(len(request)).repeat(DRAWS)
    draws = replace(request[asker], reach_km=radius[asker])
    draws.key = derive(draws.key, "offer", np.arange(len(asker)) % DRAWS)
    drawn = model.sample(draws, None, day_number, lambda i, places: allowed(asker[i], places)).reshape(-1, DRAWS)
    knower, known = visits.known(request.row, request.category)
    may_return = allowed(knower, known.place) & (
        np.abs(city.point[known.place] - request.origin[knower]) <= radius[knower]
    )

    def offer(i: int) -> Offer:
        own = np.arange(*np.searchsorted(knower, [i, i + 1]))
        counts = dict(zip(known.place[own].tolist(), known.count[own].tolist(), strict=True))
        favourites = own[np.argsort(-known.count[own], kind="stable")][:MOST_KNOWN]
        places = dict.fromkeys(
            [*known.place[favourites[may_return[favourites]]].tolist(), *drawn[i][drawn[i] >= 0].tolist()]
        )
        visited, offered = (
            [_candidate(city, place, request.origin[i], counts.get(place, 0)) for place in some]
            for some in (known.place[favourites].tolist(), list(places)[:MOST_OFFERED])
        )
        return Offer(visited, sorted(offered, key=lambda candidate: candidate.km))

    return [offer(i) for i in range(len(request))]


@tool
def llm_destination(
    person: str,
    outing: str,
    memories: list[str],
    offer: Any,
    llm: Annotated[Any, InjectedToolArg],
    filing: Annotated[Any, InjectedToolArg],
) -> tuple[int, str] | None:
    """Ask the model for a recommendation, then for one of the places on offer. Gives the place and the reason."""
    facts = {
        "person": person,
        "outing": outing,
        "visited": offer.visited,
        "memories": within(memories, MEMORY_CHARACTERS),
    }
    advice = llm.ask(Question("recommend", facts, _RECOMMENDATION, words_of, 35, **filing))
    return _pick(llm, outing, advice or "none", offer, filing)


def _pick(llm: Llm, outing: str, advice: str, offer: Offer, filing: Mapping[str, Any]) -> tuple[int, str] | None:
    """The reply is a letter, so it cannot name a place that was not offered."""
    offered = dict(zip(ascii_uppercase, offer.places, strict=False))
    facts = {"outing": outing, "recommendation": advice, "offered": offered}
    utility = schema.fields(reason=schema.text(100), place=schema.choice(offered))
    return llm.ask(
        Question("pick", facts, utility, lambda reply: (offered[reply["place"]].place, reply["reason"]), 30, **filing)
    )


def _candidate(city: City, place: int, origin: complex, visits: int) -> Candidate:
    return Candidate(
        place, city.places["name"].iat[place][:80], round(float(abs(city.point[place] - origin)), 1), visits
    )
