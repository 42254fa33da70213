"""CPU time of the destination sampler alone, by the city's size and shape and in the awkward cases."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import click
import numpy as np
import pandas as pd

from trajllm_graph.city.model import City
from trajllm_graph.destination.physical import PhysicalModel, Request
from trajllm_graph.geo import Plane
from trajllm_graph.randomness import seed_key
from trajllm_graph.vocabulary import LISTED_ACTIVITIES, PLACES_FOR, Category

CHOOSERS = 1000
OUTINGS = np.array([(activity, category) for activity in LISTED_ACTIVITIES for category in PLACES_FOR[activity]])


def points(random: np.random.Generator, count: int, region: bool) -> np.ndarray:
    """A metropolis of 200 neighbourhoods; in a region, a third of them are towns up to 150 km away."""
    fixed = np.random.default_rng(0)
    centres = fixed.normal(0, 9, (200, 2))
    if region:
        centres[:67] = fixed.uniform(-150, 150, (67, 2))
    spread = random.choice([0.3, 1.5], (count, 1))
    return (centres[random.integers(200, size=count)] + spread * random.normal(size=(count, 2))) @ np.array([1, 1j])


def made_up_city(random: np.random.Generator, places: int, region: bool) -> City:
    plane = Plane(35.0, 135.0)
    lat, lon = plane.unproject(points(random, places, region))
    category = random.choice(Category.labels()[1:], places)
    table = pd.DataFrame({"category": category, "lat": lat, "lon": lon, "popularity": random.lognormal(1, 1.3, places)})
    return City("benchmark", "Asia/Tokyo", plane, table, pd.DataFrame())


def made_up_request(random: np.random.Generator, region: bool) -> Request:
    """Mixed activities, with a third of the choosers on their way somewhere else."""
    rows, origin = np.arange(CHOOSERS), points(random, CHOOSERS, region)
    next_anchor = origin + (rows % 3 == 0) * (random.normal(0, 7, (CHOOSERS, 2)) @ np.array([1, 1j]))
    outings = OUTINGS[OUTINGS[:, 1] > Category.WORKPLACE]
    activity, category = outings[random.integers(len(outings), size=CHOOSERS)].T
    far, average = np.full(CHOOSERS, np.inf), np.zeros(CHOOSERS)
    return Request(rows, seed_key(0, rows), activity, category, origin, next_anchor, far, average)


def cpu_seconds(job: Callable[[], object], repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return min(times)


def measure(places: int, region: bool) -> dict[str, float]:
    random = np.random.default_rng(1)
    city, request = made_up_city(random, places, region), made_up_request(random, region)
    tight = replace(request, reach_km=random.uniform(0.5, 3, CHOOSERS))
    centre = np.abs(city.point) < 8
    start = cpu_seconds(lambda: PhysicalModel(city).sample(request[:1]), 1)
    sample = PhysicalModel(city).sample
    cases = {
        "any distance": partial(sample, request),
        "tight reach": partial(sample, tight),
        "centre closed": partial(sample, request, allowed=lambda _, places: ~centre[places]),
        "all in reach closed": partial(sample, tight, allowed=lambda _, places: places < 0),
    }
    each = {f"{name}, µs": cpu_seconds(job) / CHOOSERS * 1e6 for name, job in cases.items()}
    return {"start-up, ms": start * 1e3, "one chooser, µs": cpu_seconds(partial(sample, request[:1])) * 1e6, **each}


@click.command()
@click.option("--places", default=1_000_000, show_default=True, help="The largest city.")
def main(places: int) -> None:
    sizes = [("city", 200), *((shape, places // cut) for shape in ("city", "region") for cut in (100, 10, 1))]
    table = pd.DataFrame({(shape, size): measure(size, shape == "region") for shape, size in sizes}).T
    print(f"Per choice in calls of {CHOOSERS:,}, with no habits\n{table.round(1).to_string()}")


if __name__ == "__main__":
    main()
