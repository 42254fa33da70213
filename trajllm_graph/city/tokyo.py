"""The built-in Tokyo, generated from the fitted figures in `data/tokyo`."""

from functools import cache

import numpy as np
import pandas as pd

from trajllm_graph.city.model import City
from trajllm_graph.city.stand_ins import stand_ins
from trajllm_graph.geo import Plane
from trajllm_graph.randomness import normal, seed_key
from trajllm_graph.resources import resource
from trajllm_graph.vocabulary import Category


@cache
def built_in_tokyo() -> City:
    plane = Plane(35.68, 139.71)
    clusters = pd.read_csv(resource("data", "tokyo", "clusters.csv"))
    counts = clusters[Category.labels()].to_numpy().T
    category, cluster = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(clusters))
    key = seed_key(0, "tokyo", np.arange(len(cluster)))
    centre = plane.project(clusters["lat"], clusters["lon"])[cluster]
    points = centre + clusters["km"].to_numpy()[cluster] * (normal(key, "east") + 1j * normal(key, "north"))
    places = stand_ins(category, points, plane, np.ceil(np.exp(0.5 + 1.2 * normal(key, "visits"))), "Tokyo")
    home = category == Category.HOME
    homes = places.loc[home, ["lat", "lon"]].assign(residents=1000.0, size_km=0.5)
    places = places[~home].reset_index(drop=True)
    return City("tokyo", "Asia/Tokyo", plane, places, homes, "JP", notes=("Its venues are generated.",))
