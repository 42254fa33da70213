"""The physical destination model: an exact draw of a place for each chooser."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.columns import ranges
from trajllm_graph.destination.exploration import Explorer, Race
from trajllm_graph.destination.request import Allowed, Request
from trajllm_graph.destination.weights import Weights
from trajllm_graph.memory.visits import Visits

__all__ = ["Allowed", "PhysicalModel", "Request"]

_BATCH = 2048  # choosers at a time, which bounds the memory


class PhysicalModel:
    """`preset` is "physical" or "paper". Places from row `new_from` on were opened by a scenario, and the
    `popularity` of each is a multiple of its category's mean attraction."""

    def __init__(self, city: City, preset: str = "physical", new_from: int | None = None) -> None:
        self._new_from = len(city.places) if new_from is None else new_from
        self._weights = Weights(city, preset, self._new_from)
        new = self._weights.category[self._new_from :]
        self._new_places = self._new_from + np.argsort(new, kind="stable")
        self._first_new = np.append(0, np.bincount(new, minlength=len(city.categories)).cumsum())

    def sample(
        self, request: Request, visits: Visits | None = None, day_number: int = 0, allowed: Allowed | None = None
    ) -> np.ndarray:
        """A place for each chooser, or NOWHERE. It depends on that chooser's row alone, and ruling places out or
        opening new ones changes only the choices of those places."""
        request = replace(request, category=request.category.astype(np.intp))
        if len(request) <= _BATCH:
            return self._race(request, visits, day_number, allowed)
        batches = range(0, len(request), _BATCH)
        return np.concatenate(
            [self._race(request[at : at + _BATCH], visits, day_number, _shifted(allowed, at)) for at in batches]
        )

    def probabilities(
        self, request: Request, visits: Visits | None = None, day_number: int = 0, allowed: Allowed | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For a request of one, the places that `sample` can give, and the probability of each."""
        places = np.flatnonzero(self._weights.category == request.category.item())
        chooser = np.zeros(len(places), np.intp)
        weight = self._weights.exploring(request, chooser, places)
        if visits is not None:
            _, known, habit = self._weights.returning(request, visits, day_number)
            weight[places.searchsorted(known)] += habit
        if allowed is not None and len(places):
            weight *= allowed(chooser, places)
        possible = weight > 0
        return places[possible], weight[possible] / weight.sum()

    @cached_property
    def _explorer(self) -> Explorer:
        return Explorer(self._weights, self._new_from)

    def _race(self, request: Request, visits: Visits | None, day_number: int, allowed: Allowed | None) -> np.ndarray:
        race = Race(request.key, allowed)
        if visits is not None:
            chooser, places, weight = self._weights.returning(request, visits, day_number)
            race.enter(chooser, places, race.clocks(chooser, places, weight, "return"))
        self._explorer.run(request, race)
        if len(self._new_places):
            chooser, new = ranges(self._first_new[request.category], self._first_new[request.category + 1])
            places = self._new_places[new]
            weight = self._weights.exploring(request, chooser, places)
            race.enter(chooser, places, race.clocks(chooser, places, weight, "new"))
        return race.winner


def _shifted(allowed: Allowed | None, first: int) -> Allowed | None:
    return None if allowed is None else lambda chooser, places: allowed(chooser + first, places)
