"""The places that a scenario adds to a city, and the check that the scenario is about this city at all."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trajllm_graph.city.model import MAX_KM_OUTSIDE, City
from trajllm_graph.errors import InputError, blamed_on
from trajllm_graph.geo import haversine_km
from trajllm_graph.scenario.events import Event, Point, Scenario


def new_places(event: Event) -> list[dict[str, object]]:
    """An event's rows of the places table. A crowd's venue comes last, and attracts nobody by itself."""
    places = [
        place.model_dump(exclude={"attraction"}) | {"popularity": place.attraction, "opening_hours": ""}
        for place in event.open
    ]
    if event.crowd:
        venue = {"category": "event_venue", "popularity": 0.0, "opening_hours": "24/7"}
        places.append(event.crowd.model_dump(exclude={"share"}) | venue)
    return places


def first_new_place(city: City, scenario: Scenario) -> int:
    """How many places `city`, which includes the scenario's, had before."""
    return len(city.places) - sum(len(new_places(event)) for event in scenario.events)


def with_new_places(city: City, scenario: Scenario) -> City:
    _check_against(city, scenario)
    added = pd.DataFrame([place for event in scenario.events for place in new_places(event)])
    if added.empty:
        return city
    added = added.assign(place_id=[f"scenario-{len(city.places) + n}" for n in range(len(added))], stand_in=True)
    return replace(city, places=pd.concat([city.places, added], ignore_index=True))


def _check_against(city: City, scenario: Scenario) -> None:
    for number, event in enumerate(scenario.events, 1):
        with blamed_on(f"Scenario event {number}"):
            city.categories.among([*event.close, *(place.category for place in event.open)])
        points: list[Point | None] = [event.area, event.crowd, *event.open]
        for point in filter(None, points):
            km = np.min(haversine_km(point.lat, point.lon, city.places["lat"], city.places["lon"]))
            if km > MAX_KM_OUTSIDE + getattr(point, "radius_km", 0):
                raise InputError(
                    f"Scenario event {number}: lat {point.lat}, lon {point.lon} is {km:,.0f} km from {city.name}. "
                    "Is the scenario for another city, or are latitude and longitude swapped?"
                )
