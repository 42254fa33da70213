"""A scenario's events on one day, as masks over a shard's people and the city's places."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.geo import Circle
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import uniform
from trajllm_graph.scenario.events import Event, Scenario
from trajllm_graph.scenario.places import first_new_place, new_places
from trajllm_graph.schedule.constraints import Closure
from trajllm_graph.travel.service import Disruption
from trajllm_graph.vocabulary import SCHOOLS, Category, Mode, Role

NO_CYCLING_FROM_WEATHER = 0.3
_DUTY_PLACES = {"work": (Category.WORKPLACE,), "education": SCHOOLS}


@dataclass(frozen=True)
class Scope:
    """Whom and where an event concerns, on any of its days."""

    event: Event
    number: int
    group: np.ndarray  # [row]: in the event's `who`
    households: np.ndarray  # [row]: living with someone of the group, or in it
    residents: np.ndarray  # [row]: in the group, and living in the area
    area: Circle
    added: np.ndarray  # the places that the event adds


@dataclass(frozen=True)
class EventWindow:
    """An event in force from `start` to `end`."""

    scope: Scope
    start: int
    end: int

    @property
    def event(self) -> Event:
        return self.scope.event

    def overlaps(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return np.asarray((start < self.end) & (end > self.start))


def scopes(scenario: Scenario, city: City, people: People) -> list[Scope]:
    found, next_place = [], first_new_place(city, scenario)
    for number, event in enumerate(scenario.events):
        where, group = event.area, _members(event, number, people)
        area = Circle(complex(city.plane.project(where.lat, where.lon)), where.radius_km) if where else Circle()
        added = next_place + np.arange(len(new_places(event)))
        households = np.isin(people.household, people.household[group])
        found.append(Scope(event, number, group, households, group & area.covers(people.home), area, added))
        next_place += len(added)
    return found


class Rules:
    """What a scenario closes and disrupts on one day. With no scenario it is empty, and costs nothing."""

    def __init__(self, scopes: list[Scope], city: City, day: Day) -> None:
        self.scopes = scopes
        self.windows = [
            EventWindow(scope, day.elapsed(start), day.elapsed(end))
            for scope in scopes
            for start, end in scope.event.spans(day.date)
        ]
        self.unopened = [closure for scope in scopes for closure in self._not_yet_open(scope, city, day)]
        self.closures = self.unopened + [closure for window in self.windows for closure in _closures(window, city)]
        self.disruptions = [found for window in self.windows if (found := _disruption(window))]

    def news(self, rows: np.ndarray) -> dict[int, list[str]]:
        """What each agent is told of today's events."""
        told = defaultdict(list)
        for scope in {
            window.scope.number: window.scope for window in self.windows if window.event.description
        }.values():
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
        edges = [0, *(edge for s in self.windows if s.scope is scope for edge in (s.start, s.end)), day.length]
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


def _closures(window: EventWindow, city: City) -> list[Closure]:
    """`close` shuts places in the area; `at_home` shuts every workplace or school to the area's residents."""
    event, scope, found = window.event, window.scope, []
    if event.close:
        places = city.categories.among(event.close)[city.category] & scope.area.covers(city.point)
        found.append(Closure(scope.group, places, window.start, window.end))
    for duty in event.at_home:
        found.append(Closure(scope.residents, np.isin(city.category, _DUTY_PLACES[duty]), window.start, window.end))
    return found


def _disruption(window: EventWindow) -> Disruption | None:
    event, scope = window.event, window.scope
    stopped = event.stop + ["bike"] * (event.weather >= NO_CYCLING_FROM_WEATHER)
    if not (stopped or event.slow):
        return None
    stops, speed = np.isin(Mode.labels(), stopped), np.array([event.slow.get(mode, 1.0) for mode in Mode.labels()])
    return Disruption(window.start, window.end, scope.area, scope.group, scope.households, stops, speed)
