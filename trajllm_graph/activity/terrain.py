"""The city as a shard's people find it on one day: where places are, when they close, and how long trips take."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajllm_graph.activity.travel import TravelModel
from trajllm_graph.city.hours import DayHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.persona.people import People
from trajllm_graph.scenario.rules import Rules, Spell
from trajllm_graph.vocabulary import AT_HOME, NOWHERE, SCHOOLS, Activity, Category, Mode

NO_CYCLING_FROM_WEATHER = 0.3
_IS_SCHOOL = np.isin(np.arange(len(Category)), SCHOOLS)


class _Legs(NamedTuple):
    """Trips as they are on an ordinary day, and which of them each disruption concerns."""

    rows: np.ndarray
    km: np.ndarray
    purpose: np.ndarray
    mode: np.ndarray
    minutes: np.ndarray
    exposed: list[tuple[Spell, np.ndarray]]


@dataclass(frozen=True)
class Terrain:
    """Every method takes the agents' rows first, and arrays of the same length after."""

    city: City
    people: People
    day: Day
    hours: DayHours
    travel: TravelModel
    rules: Rules

    def point(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        return np.where(places >= 0, self.city.point[np.maximum(places, 0)], self.people.home[rows])

    def category(self, places: np.ndarray) -> np.ndarray:
        return np.where(places >= 0, self.city.category[np.maximum(places, 0)], int(Category.HOME))

    def anchor(self, rows: np.ndarray, activity: np.ndarray, category: np.ndarray) -> np.ndarray:
        """The agent's own home, workplace or school where that is what is meant, else NOWHERE."""
        studies = _IS_SCHOOL[category] & (activity == int(Activity.EDUCATION))
        own = np.where(studies, self.people.school[rows], NOWHERE)
        own = np.where(category == int(Category.WORKPLACE), self.people.work[rows], own)
        return np.where(category == int(Category.HOME), AT_HOME, own)

    def closes(self, rows: np.ndarray, places: np.ndarray, minute: np.ndarray) -> np.ndarray:
        """When the agent must be out of each place: at or before `minute` if it is closed then."""
        venues, minute = np.maximum(places, 0), np.minimum(minute, self.day.length - 1)
        closes = self.hours.closes(venues, minute)
        if self.rules.closures:
            closes = np.minimum(closes, self.rules.closes(rows, venues, minute))
        return np.where(places == AT_HOME, self.day.length, closes)

    def mode(
        self, rows: np.ndarray, km: np.ndarray, purpose: np.ndarray, without: np.ndarray | None = None
    ) -> np.ndarray:
        return self.travel.mode(self.people.key[rows], self.people.age[rows], self.day.number, km, purpose, without)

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

        A trip that will take `at_least` so long, or is `shared` by a household, meets more of a scenario's events.
        """
        legs = self._legs(rows, origin, place, purpose, shared)
        mode, minutes, longest = legs.mode, legs.minutes, np.maximum(legs.minutes, at_least)
        for _ in legs.exposed:  # a delayed trip may run into another event
            mode, minutes, _ = self._disrupted(legs, depart, depart + longest)
            if (minutes <= longest).all():
                break
            longest = np.maximum(longest, minutes)
        return mode, np.where(origin == place, 0, minutes)

    def lead(
        self, rows: np.ndarray, origin: np.ndarray, place: np.ndarray, purpose: np.ndarray, by: np.ndarray
    ) -> np.ndarray:
        """The minutes to allow for each trip to arrive `by` that minute, whichever events it may meet on the way."""
        lead, moves = np.zeros(len(rows), int), np.flatnonzero(origin != place)
        if len(moves):
            legs, by = self._legs(rows[moves], origin[moves], place[moves], purpose[moves]), by[moves]
            lead[moves] = legs.minutes
            if legs.exposed:
                worst = self._disrupted(legs, np.zeros_like(by), by)[2]
                lead[moves] = self._disrupted(legs, by - worst, by)[2]
        return lead

    def _legs(
        self, rows: np.ndarray, origin: np.ndarray, place: np.ndarray, purpose: np.ndarray, shared: bool = False
    ) -> _Legs:
        a, b = self.point(rows, origin), self.point(rows, place)
        to_or_from_work = np.where(place == AT_HOME, origin, place) == self.people.work[rows]
        km, purpose = np.abs(a - b), np.where(to_or_from_work, int(Activity.WORK), purpose)
        mode, exposed = self.mode(rows, km, purpose), []
        for spell in filter(_disrupts, self.rules.spells):
            travellers = spell.scope.households if shared else spell.scope.group
            exposed.append((spell, travellers[rows] & (spell.scope.covers(a) | spell.scope.covers(b))))
        return _Legs(rows, km, purpose, mode, self.travel.minutes(mode, km), exposed)

    def _disrupted(self, legs: _Legs, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Under the events between those times: the mode, its minutes, and the longer of it and the usual mode."""
        stopped, speed = _disruption([(spell, hit & spell.overlaps(start, end)) for spell, hit in legs.exposed])
        each = np.arange(len(legs.rows))
        mode = np.where(stopped[each, legs.mode], self.mode(legs.rows, legs.km, legs.purpose, stopped), legs.mode)
        minutes = np.ceil(self.travel.minutes(mode, legs.km) / speed[each, mode]).astype(int)
        return mode, minutes, np.maximum(minutes, np.ceil(legs.minutes / speed[each, legs.mode]).astype(int))


def _disrupts(spell: Spell) -> bool:
    return bool(spell.event.stop or spell.event.slow or spell.event.weather >= NO_CYCLING_FROM_WEATHER)


def _disruption(hits: list[tuple[Spell, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Which modes are stopped for each trip, and their speed as a share of the usual, given the spells that hit it."""
    shape = len(hits[0][1]), len(Mode)
    stopped, speed = np.zeros(shape, bool), np.ones(shape)
    for spell, hit in hits:
        event = spell.event
        for name in event.stop + ["bike"] * (event.weather >= NO_CYCLING_FROM_WEATHER):
            stopped[hit, Mode.parse(name)] = True
        for name, share in event.slow.items():
            speed[hit, Mode.parse(name)] = np.minimum(speed[hit, Mode.parse(name)], share)
    return stopped, speed
