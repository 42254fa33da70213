"""Generated places, marked as such, for what a city's source lacks."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trajllm_graph.city.categories import nouns, residents_served
from trajllm_graph.geo import Plane
from trajllm_graph.randomness import normal, pick, seed_key, uniform
from trajllm_graph.vocabulary import Category

# Assumptions about the workplaces that a source lacks.
JOBS_AMONG_PLACES = 0.7  # the share that lies among the city's other places; the rest lies among its homes
PLACES_PER_WORKPLACE = 10  # so that a small town has several
MAX_STAND_INS = 200_000  # of one category
_DISTRICT_KM = 2


def with_stand_ins(places: pd.DataFrame, homes: pd.DataFrame, plane: Plane) -> pd.DataFrame:
    """`places`, and after them the workplaces and schools of which there are far too few for these homes."""
    codes, points, popularity = missing_places(places, homes, plane)
    return pd.concat([places, stand_ins(codes, points, plane, popularity)], ignore_index=True)


def missing_places(places: pd.DataFrame, homes: pd.DataFrame, plane: Plane) -> tuple[np.ndarray, ...]:
    """The category codes, points and popularity of the stand-ins that a city needs."""
    place_points, home_points = (plane.project(table["lat"], table["lon"]) for table in (places, homes))
    parts = []
    for category, served in residents_served().items():
        own = (places["category"] == category.label).to_numpy()
        wanted = max(homes["residents"].sum() / served, 1)
        if category == Category.WORKPLACE:
            wanted = max(wanted, len(places) / PLACES_PER_WORKPLACE)
        count = min(round(wanted) - own.sum(), MAX_STAND_INS) if own.sum() < wanted / 2 else 0
        if category in (Category.PRESCHOOL, Category.SCHOOL):
            unserved = _unserved(home_points, homes["residents"].to_numpy(), place_points[own], served)
            points = scatter(category, count, home_points, unserved, homes["size_km"])
        else:
            points = _in_centres(category, count, place_points, home_points, homes)
        parts.append((np.full(count, category), points, _sizes(category, count, places["popularity"], own)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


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


def _unserved(homes: np.ndarray, residents: np.ndarray, schools: np.ndarray, served: int) -> np.ndarray:
    """Each home's residents beyond those for whom its district has schools."""
    district, distinct = pd.factorize(np.round(np.concatenate([homes, schools]) / _DISTRICT_KM))
    people = np.bincount(district[: len(homes)], residents, len(distinct))
    capacity = served * np.bincount(district[len(homes) :], minlength=len(distinct))
    return np.asarray(residents * np.maximum(1 - capacity / np.maximum(people, 1), 1e-6)[district[: len(homes)]])


def _in_centres(
    category: Category, count: int, places: np.ndarray, home_points: np.ndarray, homes: pd.DataFrame
) -> np.ndarray:
    among_homes = (1 - JOBS_AMONG_PLACES) * homes["residents"] / homes["residents"].sum()
    weights = np.concatenate([np.full(len(places), JOBS_AMONG_PLACES / len(places)), among_homes])
    size_km = np.concatenate([np.full(len(places), 0.15), homes["size_km"]])
    return scatter(category, count, np.concatenate([places, home_points]), weights, size_km)


def _sizes(category: Category, count: int, popularity: pd.Series, own: np.ndarray) -> np.ndarray:
    """Lognormal popularity with the mean of the category's real places. It is unknown if the source has none."""
    mean = popularity[own].mean() if popularity[own].notna().any() else popularity.mean()
    spread = 1.0 if category == Category.WORKPLACE else 0.3
    draw = normal(seed_key(0, "size", category, np.arange(count)))
    return np.asarray(np.ceil(mean * np.exp(spread * draw - spread**2 / 2)))


def _numbered(words: pd.Series) -> pd.Series:
    return (words.groupby(words).cumcount() + 1).astype("int64[pyarrow]").astype("str")
