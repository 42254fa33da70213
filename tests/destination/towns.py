"""Made-up cities and requests for the destination model's tests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import tomlkit

from trajllm_graph.city.model import City
from trajllm_graph.destination.physical import Request
from trajllm_graph.geo import Plane
from trajllm_graph.memory.visits import Visits
from trajllm_graph.randomness import seed_key
from trajllm_graph.vocabulary import Activity, Category

PLANE = Plane(35.0, 135.0)
KINDS = (Category.CAFE, Category.GROCERY, Category.SCHOOL)
TODAY = 30
STEERING = {  # fixed, so that calibrating the defaults moves no test
    "distance": {"meal": [1, 1, 0.7, 0.4, 0.25, 0.15, 0.1, 0.05, 0.02], "shopping": [1] * 9, "education": [1] * 9},
    "detour": {"meal": 0.6, "shopping": 1.5, "education": 0},
}


def scattered(random, count, km=4.0):
    """Points in dense and sparse clusters."""
    centres = np.random.default_rng(0).normal(0, km, (8, 2))
    spread = random.choice([0.02, 0.1, 0.6], (count, 1)) * km
    return (centres[random.integers(8, size=count)] + spread * random.normal(size=(count, 2))) @ np.array([1, 1j])


def places_at(points, categories, popularity):
    lat, lon = PLANE.unproject(np.asarray(points, complex))
    labels = np.array(Category.labels())[np.broadcast_to(categories, len(lat))]
    return pd.DataFrame({"category": labels, "lat": lat, "lon": lon, "popularity": popularity})


def town(places=900, km=4.0, seed=0, **parameters):
    random = np.random.default_rng(seed)
    table = places_at(scattered(random, places, km), random.choice(KINDS, places), random.zipf(1.8, places) - 1.0)
    return edited(City("town", "Asia/Tokyo", PLANE, table, pd.DataFrame()), **STEERING | parameters)


def edited(city, **changes):
    """The city with some entries of its destination parameters replaced."""
    values = city.parameters("destinations")
    for name, change in changes.items():
        values[name] = values.get(name, {}) | change if isinstance(change, dict) else change
    return city.with_parameters(destinations=tomlkit.dumps(values))


def with_new(city, points, category, attraction):
    return replace(city, places=pd.concat([city.places, places_at(points, category, attraction)], ignore_index=True))


def request(count, seed=0, origin=0j, next_anchor=None, **columns):
    next_anchor = origin if next_anchor is None else next_anchor
    columns = {
        "row": 0,
        "key": seed_key(seed, np.arange(count)),
        "activity": np.int8(Activity.MEAL),
        "category": np.int8(Category.CAFE),
        "origin": origin,
        "next_anchor": next_anchor,
        "reach_km": np.inf,
        "openness": 0.0,
    } | columns
    return Request(**{name: np.broadcast_to(column, count).copy() for name, column in columns.items()})


def crowd(count, seed=0, km=4.0):
    """Choosers of every sort, all over a town."""
    random = np.random.default_rng(seed)
    origin = scattered(random, count, km)
    return request(
        count,
        seed,
        origin,
        np.where(random.random(count) < 0.5, origin, scattered(random, count, km)),
        row=np.arange(count),
        activity=random.choice([Activity.MEAL, Activity.SHOPPING, Activity.EDUCATION], count).astype(np.int8),
        category=random.choice(KINDS, count).astype(np.int8),
        reach_km=random.choice([0.3, 2, np.inf], count),
        openness=random.normal(size=count),
    )


def history(city, agents, each, seed=0):
    """Random visits on the days before `TODAY`, some of them repeated."""
    random, visits = np.random.default_rng(seed), Visits(agents)
    usual = random.integers(len(city.places), size=(agents, each))
    for day in range(TODAY - 2 * each, TODAY):
        places = usual[np.arange(agents), random.integers(each, size=agents)]
        visits.add(np.arange(agents), places, city.category[places], day)
    return visits
