"""What each agent of a run did, added up a day at a time so that memory stays flat, and the groups to compare by."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from trajllm_graph.analysis.stops import changes, codes_of
from trajllm_graph.geo import Plane
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.vocabulary import Mode, Role

MEASURES = ("trips", "km", "travel_minutes", "hours_at_home", "visits")
MODES = tuple(Mode.labels())
SQUARES_ACROSS = 28

_STAYS = ("agent_id", "activity", "category", "place_id", "lat", "lon", "start", "end")
_TRIPS = ("agent_id", "depart", "arrive", "mode", "distance_km")
_SQUARE_SIDES_KM = (0.1, 0.25, 0.5, 1, 2, 5, 10, 25, 50, 100, 1000)

CENTRE_SHARE = 0.2  # of all homes
AGE_BANDS = {"age 0–17": (0, 17), "age 18–39": (18, 39), "age 40–64": (40, 64), "age 65+": (65, np.inf)}
COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")

Members = dict[str, np.ndarray]  # for each group, which agents are in it


@dataclass(frozen=True)
class Squares:
    """The squares of a grid that hold a place."""

    plane: Plane
    side_km: float
    centres: pd.Index  # as points on the plane

    @classmethod
    def over(cls, plane: Plane, points: np.ndarray) -> "Squares":
        width = max(np.ptp(np.quantile(axis, [0.01, 0.99])) for axis in (points.real, points.imag))
        side = min(_SQUARE_SIDES_KM, key=lambda km: abs(np.log(km * SQUARES_ACROSS / max(width, 1))))
        return cls(plane, side, pd.Index(np.unique(np.round(points / side) * side)))

    def of(self, lat: pd.Series, lon: pd.Series) -> np.ndarray:
        return np.asarray(
            self.centres.get_indexer(np.round(self.plane.project(lat, lon) / self.side_km) * self.side_km)
        )


@dataclass(frozen=True)
class Totals:
    """Each table has a row for every agent. A visit is an arrival anywhere but home."""

    measures: sparse.csr_array
    modes: sparse.csr_array  # trips
    categories: sparse.csr_array  # visits
    squares: sparse.csr_array  # visits

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(**{name: table + getattr(other, name) for name, table in vars(self).items()})


def day_totals(
    run: SavedRun, date: dt.date, squares: Squares, categories: tuple[str, ...]
) -> tuple[Totals, np.ndarray]:
    """One day's totals, and a hash of each agent's whole day."""
    stays, trips = run.read("stays", _STAYS, dates=[date]), run.read("trips", _TRIPS, dates=[date])
    agents, at_home = run.settings.agents, stays["category"] == "home"
    opens = changes(stays["agent_id"].to_numpy())
    arrived = stays["start"] > stays["end"].shift().mask(opens, run.city.day(date).start)
    visits = stays[arrived & ~at_home]

    def total(rows: pd.DataFrame, amount: pd.Series | None = None) -> np.ndarray:
        return np.bincount(rows["agent_id"], amount, minlength=agents)

    def counts(rows: pd.DataFrame, column: np.ndarray, columns: Sequence[object]) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(rows)), (rows["agent_id"], column)), (agents, len(columns)))

    measures = [
        total(trips),
        total(trips, trips["distance_km"]),
        total(trips, (trips["arrive"] - trips["depart"]) / pd.Timedelta(minutes=1)),
        total(stays, at_home * (stays["end"] - stays["start"]).dt.total_seconds()) / 3600,
        total(visits),
    ]
    totals = Totals(
        sparse.csr_array(np.column_stack(measures)),
        counts(trips, codes_of(trips["mode"], MODES), MODES),
        counts(visits, codes_of(visits["category"], categories), categories),
        counts(visits, squares.of(visits["lat"], visits["lon"]), squares.centres),
    )
    hashes = np.zeros(agents, np.uint64)
    for table in (stays, trips):
        np.add.at(hashes, table["agent_id"], pd.util.hash_pandas_object(table, index=False).to_numpy())
    return totals, hashes


def demographic_groups(agents: pd.DataFrame) -> Members:
    groups = {role: agents["role"] == role for role in Role.labels()}
    groups |= {sex: agents["sex"] == sex for sex in ("female", "male")}
    groups |= {name: agents["age"].between(*ages) for name, ages in AGE_BANDS.items()}
    return {name: members.to_numpy() for name, members in groups.items()}


def home_areas(homes: np.ndarray, reference: np.ndarray) -> Members:
    """A central disc around the mean of the `reference` homes, and eight sectors outside it."""
    offset, radius = homes - reference.mean(), np.quantile(abs(reference - reference.mean()), CENTRE_SHARE)
    central, sector = abs(offset) <= radius, np.round(np.angle(offset) / (2 * np.pi) * len(COMPASS)) % len(COMPASS)
    return {"centre": central} | {name: ~central & (sector == turn) for turn, name in enumerate(COMPASS)}
