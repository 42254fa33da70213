"""Generated places, marked as such, for what a city's source lacks."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trajllm_graph.city.categories import nouns
from trajllm_graph.geo import Plane
from trajllm_graph.randomness import pick, seed_key, uniform
from trajllm_graph.vocabulary import Category


def scatter(
    category: Category, count: int, centres: np.ndarray, weights: ArrayLike, size_km: ArrayLike = 0.5
) -> np.ndarray:
    """`count` points in the squares of side `size_km` around `centres`, shared out in proportion to `weights`."""
    key = seed_key(0, "scatter", category, np.arange(count))
    cell = pick(np.asarray(weights, float), (np.arange(count) + uniform(key, "cell")) / max(count, 1))
    offset = uniform(key, "east") - 0.5 + 1j * (uniform(key, "north") - 0.5)
    return np.asarray(centres[cell] + offset * np.broadcast_to(size_km, centres.shape)[cell])


def stand_ins(
    category: ArrayLike,
    points: np.ndarray,
    plane: Plane,
    popularity: ArrayLike = np.nan,
    district: ArrayLike = "Stand-in",
) -> pd.DataFrame:
    """Rows for `City.places`, named like "Shibuya cafe 12". `category` is one code, or a code for each point."""
    codes = np.broadcast_to(category, points.shape)
    lat, lon = plane.unproject(points)
    label, noun = (
        pd.Series(words).take(codes).reset_index(drop=True) for words in (Category.labels(), [*nouns().values()])
    )
    name = pd.Series(district, noun.index, "str") + " " + noun
    return pd.DataFrame(
        {
            "place_id": "stand-in-" + label + "-" + _numbered(label),
            "name": name + " " + _numbered(name),
            "category": label,
            "lat": lat.round(6),
            "lon": lon.round(6),
            "popularity": np.asarray(popularity, float),
            "opening_hours": "",
            "stand_in": True,
        }
    )


def _numbered(words: pd.Series) -> pd.Series:
    return (words.groupby(words).cumcount() + 1).astype("int64[pyarrow]").astype("str")
