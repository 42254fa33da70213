"""Made-up towns for the tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.city.build import build_city
from trajllm_graph.geo import Plane

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
HELSINKI = Plane(60.2, 24.94)
KINDS = {"Ramen Restaurant": "casual_dining", "supermarket": "grocery", "Cafés": "cafe", "City Park": "outdoors"}


def town(size=200, plane=HELSINKI):
    """Places within a few kilometres, with no school and no workplace."""
    random = np.random.default_rng(0)
    lat, lon = plane.unproject(random.normal(size=size) + 1j * random.normal(size=size))
    ids = [f"p{number}" for number in range(size)]
    kinds = np.resize(list(KINDS), size)
    return pd.DataFrame({"id": ids, "name": ids, "category": kinds, "lat": lat.round(6), "lon": lon.round(6)})


def build(folder, places, **options):
    places.to_csv(folder / "places.csv", index=False)
    return build_city(folder / "places.csv", **options)


def real_places(city):
    return city.places[~city.places["stand_in"]]


def assert_is_town(city, places):
    """The city holds exactly these places of `town`."""
    kept = real_places(city)
    assert kept["name"].tolist() == places["name"].tolist()
    assert kept["category"].tolist() == places["category"].map(KINDS).tolist()
    np.testing.assert_allclose(kept[["lat", "lon"]], places[["lat", "lon"]], atol=1e-5)
