"""The city as a shard's people find it on one day: where places are, when they close, and how long trips take."""

from dataclasses import dataclass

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
        depart: np.ndarray | None,
        at_least: np.ndarray | int = 0,
        shared: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mode and minutes of each trip. With no time of departure, the longest that it could take today.

        A trip that will take `at_least` so long, or is `shared` by a household, meets more of a scenario's events.
        """
        a, b = self.point(rows, origin), self.point(rows, place)
        to_or_from_work = np.where(place == AT_HOME, origin, place) == self.people.work[rows]
        km, purpose = np.abs(a - b), np.where(to_or_from_work, int(Activity.WORK), purpose)
        usual = mode = self.mode(rows, km, purpose)
        undisturbed = minutes = self.travel.minutes(usual, km)
        spells = [spell for spell in self.rules.spells if _disrupts(spell)]
        concerned = [
            (scope.households if shared else scope.group)[rows] & (scope.covers(a) | scope.covers(b))
            for scope in (spell.scope for spell in spells)
        ]
        each, longest = np.arange(len(rows)), np.maximum(minutes, at_least)
        for _ in spells:  # a delayed trip may run into another event
            hits = [
                hit if depart is None else hit & spell.overlaps(depart, depart + longest)
                for spell, hit in zip(spells, concerned, strict=True)
            ]
            stopped, speed = _disruption(spells, hits)
            mode = np.where(stopped[each, usual], self.mode(rows, km, purpose, stopped), usual)
            minutes = np.ceil(self.travel.minutes(mode, km) / speed[each, mode]).astype(int)
            if depart is None:
                minutes = np.maximum(minutes, np.ceil(undisturbed / speed[each, usual]).astype(int))
            if depart is None or (minutes <= longest).all():
                break
            longest = np.maximum(longest, minutes)
        return mode, np.where(origin == place, 0, minutes)

    def lead(self, rows: np.ndarray, origin: np.ndarray, place: np.ndarray, purpose: np.ndarray) -> np.ndarray:
        """The minutes to allow for each trip, whenever it is made."""
        lead, moves = np.zeros(len(rows), int), np.flatnonzero(origin != place)
        if len(moves):
            lead[moves] = self.trip(rows[moves], origin[moves], place[moves], purpose[moves], None)[1]
        return lead


def _disrupts(spell: Spell) -> bool:
    return bool(spell.event.stop or spell.event.slow or spell.event.weather >= NO_CYCLING_FROM_WEATHER)


def _disruption(spells: list[Spell], hits: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Which modes are stopped for each trip, and their speed as a share of the usual, given the spells that hit it."""
    stopped, speed = np.zeros((len(hits[0]), len(Mode)), bool), np.ones((len(hits[0]), len(Mode)))
    for event, hit in zip((spell.event for spell in spells), hits, strict=True):
        for name in event.stop + ["bike"] * (event.weather >= NO_CYCLING_FROM_WEATHER):
            stopped[hit, Mode.parse(name)] = True
        for name, share in event.slow.items():
            speed[hit, Mode.parse(name)] = np.minimum(speed[hit, Mode.parse(name)], share)
    return stopped, speed
