"""Finds a place for each choice: one that is of its category, open, and within reach in the time at hand."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.destination.request import Allowed, DestinationModel, Request
from trajllm_graph.memory.visits import Visits
from trajllm_graph.randomness import derive
from trajllm_graph.schedule.constraints import SHORTEST_STAY, Constraints
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.travel.service import LevelOfService

TRAVEL_SHARE = 3 / 4  # at most this much of a stop's time goes on getting there
MIN_REACH_KM = 3.0


@dataclass(frozen=True)
class Destinations:
    """A destination model, as a shard's agents use it on one day."""

    model: DestinationModel
    constraints: Constraints
    travel: LevelOfService
    habits: Visits | None

    def find(self, position: Position, choice: Choice) -> np.ndarray:
        """A place for each choice, or NOWHERE."""
        request, allowed = self.request(position, choice)
        return self.model.sample(request, self.habits, self.travel.day.number, allowed)

    def request(self, position: Position, choice: Choice) -> tuple[Request, Allowed]:
        """The question for the model, and the test that rules out places that will be closed."""
        travel, rows = self.travel, position.row
        origin = travel.point(rows, position.place)
        request = Request(
            row=rows,
            key=derive(travel.people.key[rows], "destination", travel.day.number, position.step),
            activity=choice.activity,
            category=choice.category,
            origin=origin,
            next_anchor=travel.point(rows, choice.next_anchor),
            reach_km=np.maximum(travel.model.reach_km(TRAVEL_SHARE * (choice.until - position.minute)), MIN_REACH_KM),
            openness=travel.people.trait("openness")[rows],
        )

        def allowed(i: np.ndarray, places: np.ndarray) -> np.ndarray:
            arrive = position.minute[i] + travel.model.typical_minutes(np.abs(travel.city.point[places] - origin[i]))
            leave = arrive + 2 * SHORTEST_STAY[choice.activity[i]]
            return np.asarray(
                (self.constraints.closes(rows[i], places, arrive) >= leave) & (places != position.place[i])
            )

        return request, allowed
