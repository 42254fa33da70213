"""Fits the figures in `data/tokyo`, from which the built-in Tokyo is generated.

python -m trajllm_graph.fitting.tokyo_geography VENUES POPULATION_GRID STATIONS
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2
from scipy.special import ndtri, softmax

from trajllm_graph.city.build import build_city
from trajllm_graph.city.model import City
from trajllm_graph.city.tokyo import PLANE, Clusters
from trajllm_graph.files import resource
from trajllm_graph.tabular import coordinates, read_table, read_toml
from trajllm_graph.vocabulary import Category

VENUE_CLUSTERS, HOME_CLUSTERS = 450, 220
VENUE_SHARE = 0.8  # of the real number: enough for real distances, and quick to generate
ROUNDS = 60


def fit_tokyo(venues: Path, grid: Path, stations: Path, folder: Path) -> None:
    city = build_city(venues, grid)
    real = city.places[~city.places["stand_in"]]
    points = PLANE.project(real["lat"], real["lon"])
    cells, cell, counts = np.unique(np.round(points * 10) / 10, return_inverse=True, return_counts=True)
    clusters, membership = _mixture(cells, counts, VENUE_CLUSTERS, least_km=0.1)
    visits, lift = _visit_laws(real)
    districts = _districts(clusters, stations)
    counts = _counts(real["category"], cell, membership)
    cluster_lift = np.bincount(cell, lift) @ membership / (np.bincount(cell) @ membership + 20)
    table = pd.concat([districts, clusters.table(), pd.Series(cluster_lift.round(2), name="lift"), counts], axis=1)
    table.sort_values(["district", "lat"]).to_csv(folder / "venues.csv", index=False)
    visits.round(2).to_csv(folder / "visits.csv")
    _homes(city).sort_values(["lat", "lon"]).to_csv(folder / "homes.csv", index=False)


def _homes(city: City) -> pd.DataFrame:
    residents = city.homes["residents"].to_numpy()
    clusters, membership = _mixture(PLANE.project(city.homes["lat"], city.homes["lon"]), residents, HOME_CLUSTERS, 0.3)
    return clusters.table().assign(residents=(residents @ membership).round(-2).astype(int))


def _mixture(points: np.ndarray, weights: np.ndarray, size: int, least_km: float) -> tuple[Clusters, np.ndarray]:
    """A Gaussian mixture by expectation-maximisation, and each point's share in each cluster.

    No cluster is narrower than `least_km`, so none stands for a single venue or grid cell.
    """
    random = np.random.default_rng(0)
    tempered = weights**0.7 / (weights**0.7).sum()  # the suburbs get clusters too
    sample = random.choice(points, 15_000, p=tempered)
    centres, _ = kmeans2(np.column_stack([sample.real, sample.imag]), size, minit="++", seed=random)
    clusters = Clusters(centres @ [1, 1j], np.full(size, 0.5), np.full(size, 0.5), np.zeros(size))
    mass = np.ones(size)
    for _ in range(ROUNDS):
        membership = softmax(clusters.log_density(points) + np.log(mass), axis=1)
        mass = weights @ membership + 1e-9
        mean, square, twist = ((weights * z) @ membership / mass for z in (points, abs(points) ** 2, points**2))
        square, twist = square - abs(mean) ** 2, twist - mean**2  # the sum of the two variances, and their difference
        long, short = (np.sqrt((square + sign * abs(twist)).clip(0) / 2 + least_km**2) for sign in (1, -1))
        clusters = Clusters(mean, long, short, np.angle(twist) / 2)
    return clusters, membership


def _counts(categories: pd.Series, cell: np.ndarray, membership: np.ndarray) -> pd.DataFrame:
    """Each category's venues in each cluster, rounded so that the category's total is kept."""
    expected = {
        label: VENUE_SHARE * np.bincount(cell, categories == label) @ membership
        for label in Category.labels()
        if label != Category.HOME.label
    }
    return pd.DataFrame(
        {label: np.diff(each.cumsum().round(), prepend=0) for label, each in expected.items()}, dtype=int
    )


def _visit_laws(venues: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Each category's check-ins as a lognormal rounded up, and each venue's standard score under it."""
    by_category = venues.groupby("category")["popularity"]
    size = by_category.transform("size")
    scores = ndtri((by_category.rank() - 0.5) / size)
    above_one = venues.assign(score=scores)[venues["popularity"] > 1].groupby("category")
    laws = {label: np.polyfit(each["score"], np.log(each["popularity"] - 0.5), 1) for label, each in above_one}
    table = pd.DataFrame.from_dict(laws, orient="index", columns=["sigma", "mu"]).rename_axis("category")
    return table[["mu", "sigma"]].assign(most=by_category.max().astype(int)), scores.to_numpy()


def _districts(clusters: Clusters, path: Path) -> pd.Series:
    """Each cluster is named after the nearest of the stations in districts.toml."""
    names = read_toml(resource("data", "tokyo", "districts.toml"))
    stations = read_table(path, {"station": (), "lat": (), "lon": ()}, required=("station", "lat", "lon"))
    stations = stations[stations["station"].isin(names)]
    nearest = abs(clusters.centre[:, None] - PLANE.project(*coordinates(stations))).argmin(axis=1)
    return pd.Series(stations["station"].map(names).to_numpy()[nearest], name="district")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    fit_tokyo(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), resource("data", "tokyo"))
