"""A city's fitted models, built once per process and shared by its shards."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from trajllm_graph.activity.survey import SurveyPlanner
from trajllm_graph.activity.travel import TravelModel
from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.city.model import City
from trajllm_graph.destination.choosing import Pace
from trajllm_graph.destination.physical import PhysicalModel, Request
from trajllm_graph.persona.anchors import Anchors
from trajllm_graph.persona.population import Population
from trajllm_graph.randomness import Key, derive
from trajllm_graph.scenario.events import Scenario
from trajllm_graph.scenario.places import first_new_place
from trajllm_graph.settings import Settings


@dataclass(frozen=True)
class Models:
    survey: SurveyPlanner
    physical: PhysicalModel
    travel: TravelModel
    pace: Pace
    hours: OpeningHours


def models_of(city: City, settings: Settings, scenario: Scenario) -> Models:
    """`city` includes the scenario's new places."""
    preset = "paper" if settings.destinations == "paper" else "physical"
    return _models(city, first_new_place(city, scenario), preset, "habits" not in settings.without)


def population_of(city: City, seed: int) -> Population:
    """Personas depend on the city and the seed alone, so runs that differ in anything else are paired."""
    physical = models_of(city, Settings(), Scenario()).physical

    def find_anchor(activity: np.ndarray, category: np.ndarray, home: np.ndarray, key: Key) -> np.ndarray:
        zeros = np.zeros(len(home), int)
        request = Request(
            row=zeros,
            key=derive(key, "anchor"),
            activity=activity,
            category=category,
            origin=home,
            heading=home,
            reach_km=zeros + np.inf,
            openness=zeros + 0.0,
        )
        return physical.sample(request, None, 0, None)

    return Population(Anchors(city, find_anchor), seed)


@lru_cache(maxsize=4)
def _models(city: City, new_from: int, preset: str, habits: bool) -> Models:
    grown = new_from < len(city.places)
    before = replace(city, places=city.places.iloc[:new_from]) if grown else city
    travel = TravelModel(city)
    physical = PhysicalModel(city, preset, new_from if grown else None)
    return Models(SurveyPlanner(before, habits=habits), physical, travel, Pace.of(travel), OpeningHours(city))
