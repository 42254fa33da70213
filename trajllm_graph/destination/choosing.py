"""Asks the physical model for a place that suits the time of day and the time at hand."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.activity.feasibility import SHORTEST_STAY
from trajllm_graph.activity.planner import Choice, Position
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.activity.travel import TravelModel
from trajllm_graph.destination.request import Allowed, Request
from trajllm_graph.randomness import derive, seed_key
from trajllm_graph.vocabulary import Activity

TRAVEL_SHARE = 3 / 4  # at most this much of a stop's time goes on getting there
MIN_REACH_KM = 3.0


@dataclass(frozen=True)
class Pace:
    """The minutes that a trip of some length typically takes, for judging a place before the mode is known."""

    km: np.ndarray
    minutes: np.ndarray

    @classmethod
    def of(cls, travel: TravelModel, sample: int = 200) -> "Pace":
        km = np.geomspace(0.1, 2000, 30)
        trips, keys = np.repeat(km, sample), np.tile(seed_key(0, "pace", np.arange(sample)), len(km))
        modes = travel.mode(keys, np.full(len(trips), 40), 0, trips, np.full(len(trips), Activity.SHOPPING))
        return cls(km, np.maximum.accumulate(travel.minutes(modes, trips).reshape(len(km), sample).mean(axis=1)))


def destination_request(terrain: Terrain, pace: Pace, position: Position, choice: Choice) -> tuple[Request, Allowed]:
    """The question for the physical model, and the test that rules out places that will be closed."""
    people, rows = terrain.people, position.row
    origin = terrain.point(rows, position.place)
    reach = np.interp(TRAVEL_SHARE * (choice.until - position.minute), pace.minutes, pace.km)
    request = Request(
        row=rows,
        key=derive(people.key[rows], "destination", terrain.day.number, position.step),
        activity=choice.activity,
        category=choice.category,
        origin=origin,
        heading=terrain.point(rows, choice.heading),
        reach_km=np.maximum(reach, MIN_REACH_KM),
        openness=people.trait("openness")[rows],
    )

    def allowed(i: np.ndarray, places: np.ndarray) -> np.ndarray:
        km = np.abs(terrain.city.point[places] - origin[i])
        arrive = position.minute[i] + np.interp(km, pace.km, pace.minutes).astype(int)
        stays_open = terrain.closes(rows[i], places, arrive) >= arrive + 2 * SHORTEST_STAY[choice.activity[i]]
        return np.asarray(stays_open & (places != position.place[i]))

    return request, allowed
