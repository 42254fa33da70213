"""The built-in Tokyo, generated from the fitted figures in `data/tokyo`."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from trajllm_graph.city.model import City
from trajllm_graph.city.stand_ins import missing_places, stand_ins
from trajllm_graph.columns import Columns
from trajllm_graph.files import resource
from trajllm_graph.geo import Plane
from trajllm_graph.randomness import normal, seed_key, uniform
from trajllm_graph.vocabulary import Category

PLANE = Plane(35.68, 139.71)
HOME_CELL_KM = 0.5
_LEAST_RESIDENTS = 400  # in a cell; below this it is only a cluster's tail, over the bay or past the city's edge
_EDGE = 2.5  # standard deviations, beyond which a cluster has no venues

NOTE = (
    "The venues of the built-in Tokyo are generated, and none is a real place. "
    "Only their numbers, clustering and popularity are fitted to real ones."
)
CREDITS = (
    "Venue clusters fitted to Foursquare check-ins (Yang, Zhang, Zheng and Yu 2015)",
    "Homes fitted to the 2015 Census of Japan (e-Stat)",
    "District names placed by station data of Japan's land ministry (MLIT)",
)


@dataclass
class Clusters(Columns):
    """Gaussians on the plane, each with a long and a short standard deviation."""

    centre: np.ndarray
    long_km: np.ndarray
    short_km: np.ndarray
    angle: np.ndarray  # of the long axis, in radians from east

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Clusters":
        long_km, short_km, degrees = table[["long_km", "short_km", "angle"]].to_numpy().T
        return cls(PLANE.project(table["lat"], table["lon"]), long_km, short_km, np.radians(degrees))

    def table(self) -> pd.DataFrame:
        lat, lon = PLANE.unproject(self.centre)
        table = pd.DataFrame({"lat": lat, "lon": lon, "long_km": self.long_km, "short_km": self.short_km})
        table = table.round({"lat": 3, "lon": 3, "long_km": 2, "short_km": 2})
        return table.assign(angle=np.degrees(self.angle).round().astype(int))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """[point, cluster], per km²."""
        turned = (points[:, None] - self.centre) * np.exp(-1j * self.angle)
        squares = (turned.real / self.long_km) ** 2 + (turned.imag / self.short_km) ** 2
        return np.asarray(-squares / 2 - np.log(2 * np.pi * self.long_km * self.short_km))

    def draw(self, key: np.ndarray) -> np.ndarray:
        """One point from each cluster."""
        radius = np.sqrt(-2 * np.log1p(uniform(key, "radius") * np.expm1(-(_EDGE**2) / 2)))
        unit = radius * np.exp(2j * np.pi * uniform(key, "turn"))
        return np.asarray(
            self.centre + (unit.real * self.long_km + 1j * unit.imag * self.short_km) * np.exp(1j * self.angle)
        )


@cache
def built_in_tokyo() -> City:
    homes, table = _homes(), _figures("venues")
    clusters = Clusters.from_table(table)
    codes, cluster, points, visits = _venues(table, clusters)
    lat, lon = PLANE.unproject(points)
    labels = pd.Categorical.from_codes(codes, Category.labels())
    venues = pd.DataFrame({"category": labels, "lat": lat, "lon": lon, "popularity": visits})
    more_codes, more_points, sizes = missing_places(venues, homes, PLANE)
    cluster = np.append(cluster, _nearest(more_points, clusters.centre))
    places = stand_ins(
        np.append(codes, more_codes),
        np.append(points, more_points),
        PLANE,
        np.append(visits, sizes),
        table["district"].array.take(cluster),
    )
    return City("tokyo", "Asia/Tokyo", PLANE, places, homes, "JP", credits=CREDITS, notes=(NOTE,))


def _venues(table: pd.DataFrame, clusters: Clusters) -> tuple[np.ndarray, ...]:
    """Each venue's category, cluster, point and visits."""
    counts = table.reindex(columns=Category.labels(), fill_value=0).to_numpy().T
    codes, cluster = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(table))
    key = seed_key(0, "tokyo", np.arange(len(codes)))
    lift = table["lift"].to_numpy()[cluster]  # venues are busier in some districts
    score = lift + np.sqrt(1 - lift.var()) * normal(key, "visits")
    mu, sigma, most = _figures("visits").set_index("category").reindex(Category.labels()).to_numpy()[codes].T
    return codes, cluster, clusters[cluster].draw(key), np.minimum(np.ceil(np.exp(mu + sigma * score)), most)


def _homes() -> pd.DataFrame:
    table = _figures("homes")
    clusters = Clusters.from_table(table)
    east, north = (
        np.arange(np.floor(axis.min()) - 2, axis.max() + 2, HOME_CELL_KM)
        for axis in (clusters.centre.real, clusters.centre.imag)
    )
    cells = (east + 1j * north[:, None]).ravel()
    density = np.exp(clusters.log_density(cells).clip(-30))
    residents = (density * table["residents"].to_numpy()).sum(axis=1).round(-1) * HOME_CELL_KM**2
    lat, lon = PLANE.unproject(cells)
    homes = pd.DataFrame({"lat": lat.round(6), "lon": lon.round(6), "residents": residents, "size_km": HOME_CELL_KM})
    return homes[residents >= _LEAST_RESIDENTS].reset_index(drop=True)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The index of the centre nearest to each point, to within a kilometre."""
    cell, cells = pd.factorize(points.round())
    return np.asarray(abs(cells[:, None] - centres).argmin(axis=1)[cell])


def _figures(name: str) -> pd.DataFrame:
    return pd.read_csv(resource("data", "tokyo", f"{name}.csv"))
