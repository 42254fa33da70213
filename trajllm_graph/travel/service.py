"""The level of service: the modes and minutes of a shard's trips on one day, under that day's disruptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.geo import Circle
from trajllm_graph.persona.people import People
from trajllm_graph.travel.model import TravelModel
from trajllm_graph.vocabulary import AT_HOME, Activity, Mode

LONGEST_COMMUTE = 180  # minutes that a day is planned around


@dataclass(frozen=True)
class Disruption:
    """Modes that are stopped or slowed from `start` to `end`, for trips that begin or end in `area`."""

    start: int
    end: int
    area: Circle
    travellers: np.ndarray  # [row]: whose own trips it affects
    households: np.ndarray  # [row]: whose shared trips it affects
    stopped: np.ndarray  # [mode]
    speed: np.ndarray  # [mode], as a share of the usual


class _Trips(NamedTuple):
    """Trips as they are on an ordinary day, and which of them each disruption may affect."""

    rows: np.ndarray
    km: np.ndarray
    purpose: np.ndarray
    mode: np.ndarray
    minutes: np.ndarray
    exposed: list[tuple[Disruption, np.ndarray]]


@dataclass(frozen=True)
class LevelOfService:
    """Every method takes the agents' rows first, and arrays of the same length after."""

    city: City
    people: People
    day: Day
    model: TravelModel
    disruptions: Sequence[Disruption] = ()

    def point(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Where each place, or the agent's home, lies on the city's plane."""
        return np.where(places >= 0, self.city.point[np.maximum(places, 0)], self.people.home[rows])

    def commute(self, rows: np.ndarray, studies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The usual mode and minutes from home to the workplace, or to school for those who study."""
        place = np.where(studies, self.people.school[rows], self.people.work[rows])
        km = np.abs(self.point(rows, place) - self.people.home[rows])
        mode = self._mode(rows, km, np.where(studies, int(Activity.EDUCATION), int(Activity.WORK)))
        return mode, np.minimum(self.model.minutes(mode, km), LONGEST_COMMUTE)

    def trip(
        self,
        rows: np.ndarray,
        origin: np.ndarray,
        place: np.ndarray,
        purpose: np.ndarray,
        depart: np.ndarray,
        at_least: np.ndarray | int = 0,
        shared: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mode and minutes of each trip.

        A trip that will take `at_least` so long, or is `shared` by a household, meets more disruptions.
        """
        trips = self._usual(rows, origin, place, purpose, shared)
        mode, minutes, longest = trips.mode, trips.minutes, np.maximum(trips.minutes, at_least)
        for _ in trips.exposed:  # a delayed trip may run into another disruption
            mode, minutes, _ = self._disrupted(trips, depart, depart + longest)
            if (minutes <= longest).all():
                break
            longest = np.maximum(longest, minutes)
        return mode, np.where(origin == place, 0, minutes)

    def allowance(
        self, rows: np.ndarray, origin: np.ndarray, place: np.ndarray, purpose: np.ndarray, by: np.ndarray
    ) -> np.ndarray:
        """The minutes to allow for each trip to arrive `by` that minute, whichever disruptions it meets."""
        minutes, moves = np.zeros(len(rows), int), np.flatnonzero(origin != place)
        if len(moves):
            trips, by = self._usual(rows[moves], origin[moves], place[moves], purpose[moves]), by[moves]
            minutes[moves] = trips.minutes
            if trips.exposed:
                worst = self._disrupted(trips, np.zeros_like(by), by)[2]
                minutes[moves] = self._disrupted(trips, by - worst, by)[2]
        return minutes

    def _mode(
        self, rows: np.ndarray, km: np.ndarray, purpose: np.ndarray, without: np.ndarray | None = None
    ) -> np.ndarray:
        return self.model.mode(self.people.key[rows], self.people.age[rows], self.day.number, km, purpose, without)

    def _usual(
        self, rows: np.ndarray, origin: np.ndarray, place: np.ndarray, purpose: np.ndarray, shared: bool = False
    ) -> _Trips:
        a, b = self.point(rows, origin), self.point(rows, place)
        to_or_from_work = np.where(place == AT_HOME, origin, place) == self.people.work[rows]
        km, purpose = np.abs(a - b), np.where(to_or_from_work, int(Activity.WORK), purpose)
        mode, exposed = self._mode(rows, km, purpose), []
        for disruption in self.disruptions:
            travellers = disruption.households if shared else disruption.travellers
            exposed.append((disruption, travellers[rows] & (disruption.area.covers(a) | disruption.area.covers(b))))
        return _Trips(rows, km, purpose, mode, self.model.minutes(mode, km), exposed)

    def _disrupted(
        self, trips: _Trips, start: np.ndarray, end: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Under the disruptions between those times: the mode, its minutes, and the longer of it and the usual mode."""
        each, shape = np.arange(len(trips.rows)), (len(trips.rows), len(Mode))
        stopped, speed = np.zeros(shape, bool), np.ones(shape)
        for disruption, exposed in trips.exposed:
            hit = exposed & (start < disruption.end) & (end > disruption.start)
            stopped[hit] |= disruption.stopped
            speed[hit] = np.minimum(speed[hit], disruption.speed)
        mode = np.where(stopped[each, trips.mode], self._mode(trips.rows, trips.km, trips.purpose, stopped), trips.mode)
        minutes = np.ceil(self.model.minutes(mode, trips.km) / speed[each, mode]).astype(int)
        return mode, minutes, np.maximum(minutes, np.ceil(trips.minutes / speed[each, trips.mode]).astype(int))
