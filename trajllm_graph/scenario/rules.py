"""A scenario's events on one day, as masks over a shard's people and the city's places."""

import copy
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import uniform
from trajllm_graph.scenario.events import Event, Scenario
from trajllm_graph.scenario.places import first_new_place, new_places
from trajllm_graph.vocabulary import SCHOOLS, Category, Role

_DUTY_PLACES = {"work": (Category.WORKPLACE,), "education": SCHOOLS}


@dataclass(frozen=True)
class Scope:
    """Whom and where an event concerns, on any of its days."""

    event: Event
    number: int
    group: np.ndarray  # [row]: in the event's `who`
    households: np.ndarray  # [row]: living with someone of the group, or in it
    residents: np.ndarray  # [row]: in the group, and living in the area
    centre: complex
    radius_km: float
    added: np.ndarray  # the places that the event adds

    def covers(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(points - self.centre) <= self.radius_km)


@dataclass(frozen=True)
class Spell:
    """An event in force from `start` to `end`."""

    scope: Scope
    start: int
    end: int

    @property
    def event(self) -> Event:
        return self.scope.event

    def overlaps(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return np.asarray((start < self.end) & (end > self.start))


@dataclass(frozen=True)
class Closure:
    people: np.ndarray  # [row]
    places: np.ndarray  # [place]
    start: int
    end: int


def scopes(scenario: Scenario, city: City, people: People) -> list[Scope]:
    found, next_place = [], first_new_place(city, scenario)
    for number, event in enumerate(scenario.events):
        area, group = event.area, _members(event, number, people)
        centre, radius = (complex(city.plane.project(area.lat, area.lon)), area.radius_km) if area else (0j, np.inf)
        added = next_place + np.arange(len(new_places(event)))
        households = np.isin(people.household, people.household[group])
        residents = group & (np.abs(people.home - centre) <= radius)
        found.append(Scope(event, number, group, households, residents, centre, radius, added))
        next_place += len(added)
    return found


class Rules:
    """What a scenario lays down for one day. With no scenario it is empty, and costs nothing."""

    def __init__(self, scopes: list[Scope], city: City, day: Day) -> None:
        self.scopes = scopes
        self.spells = [
            Spell(scope, day.elapsed(start), day.elapsed(end))
            for scope in scopes
            for start, end in scope.event.spans(day.date)
        ]
        self._unopened = [closure for scope in scopes for closure in self._not_yet_open(scope, city, day)]
        self.closures = self._unopened + [closure for spell in self.spells for closure in _closures(spell, city)]

    def with_nothing_shut(self) -> "Rules":
        """These rules as if no event closed anything; new places still keep to their dates."""
        rules = copy.copy(self)
        rules.closures = self._unopened
        return rules

    def closes(self, rows: np.ndarray, places: np.ndarray, minute: np.ndarray) -> np.ndarray:
        """When each venue is next closed to each agent: at or before `minute` if it is closed then."""
        closes = np.full(len(rows), np.iinfo(np.int32).max)
        for closure in self.closures:
            hit = closure.people[rows] & closure.places[places] & (closure.end > minute)
            closes = np.where(hit, np.minimum(closes, closure.start), closes)
        return closes

    def descriptions(self, rows: np.ndarray) -> dict[int, list[str]]:
        """What each agent is told of today's events."""
        told = defaultdict(list)
        for scope in {spell.scope.number: spell.scope for spell in self.spells if spell.event.description}.values():
            event = scope.event
            concerns = scope.group if event.close or event.stop or event.slow else scope.residents
            for row in rows[concerns[rows]].tolist():
                told[row].append(event.description)
        return dict(told)

    def _not_yet_open(self, scope: Scope, city: City, day: Day) -> list[Closure]:
        """New places are closed whenever their event is not in force, and always to those outside its group."""
        if not len(scope.added):
            return []
        places = np.zeros(len(city.places), bool)
        places[scope.added] = True
        edges = [0, *(edge for s in self.spells if s.scope is scope for edge in (s.start, s.end)), day.length]
        gaps = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
        return [Closure(~scope.group, places, 0, day.length), *(Closure(scope.group, places, *gap) for gap in gaps)]


def _members(event: Event, number: int, people: People) -> np.ndarray:
    who = event.who
    member = (people.age >= who.min_age) & (people.age <= who.max_age)
    member &= uniform(people.key, "event", number) < who.share
    if who.roles:
        member &= np.isin(people.role, [Role.parse(role) for role in who.roles])
    if who.sex:
        member &= people.female == (who.sex == "female")
    if who.employed is not None:
        member &= people.employed == who.employed
    return np.asarray(member)


def _closures(spell: Spell, city: City) -> list[Closure]:
    """`close` shuts places in the area; `at_home` shuts every workplace or school to the area's residents."""
    event, scope, found = spell.event, spell.scope, []
    if event.close:
        places = np.isin(city.category, [Category.parse(name) for name in event.close]) & scope.covers(city.point)
        found.append(Closure(scope.group, places, spell.start, spell.end))
    for duty in event.at_home:
        found.append(Closure(scope.residents, np.isin(city.category, _DUTY_PLACES[duty]), spell.start, spell.end))
    return found
