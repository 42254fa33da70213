"""The laws of mobility that a run shows: jumps, radii, returns and daily motifs."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from trajllm_graph.analysis.day_scores import spelled
from trajllm_graph.analysis.stops import changes, gyration_km, trip_km

COMMON_MOTIFS = 17
JUMP_OFFSET_KM = 1.5
FEWEST_OBSERVATIONS = 30  # behind a point of a curve
FEWEST_POINTS = 3  # behind a fitted slope
KM_EDGES = np.geomspace(0.125, 512, 37)

MOST_PLACES = 6  # as in Schneider et al. (2013); a larger day has no motif
NO_MOTIF = -1

_RELABELLINGS = np.array(list(permutations(range(MOST_PLACES))))


@dataclass(frozen=True)
class Laws:
    curves: dict[str, pd.Series]
    measures: dict[str, float]  # NaN where the run is too small to tell


def measure_laws(stops: pd.DataFrame) -> Laws:
    """`stops` come from `stops_of_run`. A visit is an arrival, so a night at home counts once."""
    visits = stops[changes(stops["person"].to_numpy()) | changes(stops["place"].to_numpy())]
    person, km = pd.factorize(visits["person"])[0], trip_km(stops)
    km, radii = km[km > 0], gyration_km(person, visits["lat"].to_numpy(), visits["lon"].to_numpy())
    motif, places = daily_motifs(stops)
    curves = {
        "jump": _density(km),
        "radius": _density(radii),
        "rank": _share_by_rank(visits),
        "exploration": _chance_of_new_place(visits),
        "growth": _places_by_day(stops),
        "places": pd.Series(places).value_counts(normalize=True).sort_index(),
    }
    exploration_scale, exploration_slope = power_law(curves["exploration"])
    measures = {
        "jump_exponent": _truncated_exponent(km),
        "median_jump_km": float(pd.Series(km).median()),
        "median_radius_km": float(np.median(radii)),
        "rank_exponent": -power_law(curves["rank"])[1],
        "exploration_scale": exploration_scale,
        "exploration_exponent": -exploration_slope,
        "growth_exponent": power_law(curves["growth"])[1],
        "motif_share": float(
            pd.Series(motif[motif != NO_MOTIF]).value_counts().iloc[:COMMON_MOTIFS].sum() / len(motif)
        ),
        "places_mu": float(np.log(places).mean()),
        "places_sigma": float(np.log(places).std()),
    }
    return Laws(curves, measures)


def power_law(curve: pd.Series) -> tuple[float, float]:
    """The scale and slope of a least-squares line in log-log space."""
    curve = curve[curve > 0]
    if len(curve) < FEWEST_POINTS:
        return np.nan, np.nan
    slope, intercept = np.polyfit(np.log(curve.index.to_numpy(float)), np.log(curve.to_numpy()), 1)
    return float(np.exp(intercept)), float(slope)


def _density(km: np.ndarray) -> pd.Series:
    counts = np.histogram(km, KM_EDGES)[0]
    return pd.Series(counts / np.diff(KM_EDGES) / max(len(km), 1), np.sqrt(KM_EDGES[1:] * KM_EDGES[:-1]))[counts > 0]


def _truncated_exponent(km: np.ndarray) -> float:
    """β of (d + 1.5 km)^-β · exp(-d / κ), by maximum likelihood."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    if len(km) < FEWEST_OBSERVATIONS:
        return np.nan
    edges = np.r_[0, np.geomspace(0.01, 20_000, 2000)]
    middles = (edges[1:] + edges[:-1]) / 2
    observed, grid = (
        np.array([np.log(km + JUMP_OFFSET_KM).mean(), km.mean()]),
        [np.log(middles + JUMP_OFFSET_KM), middles],
    )

    def loss(beta_and_rate: np.ndarray) -> float:
        return float(beta_and_rate @ observed + logsumexp(-beta_and_rate @ grid, b=np.diff(edges)))

    return float(minimize(loss, [1.5, 0.05], method="Nelder-Mead", bounds=[(None, None), (0, None)]).x[0])


def _share_by_rank(visits: pd.DataFrame) -> pd.Series:
    """The mean share of a person's visits that go to their k-th place, up to the median number of places."""
    shares = visits.groupby("person")["place"].value_counts(normalize=True)
    by_rank = shares.groupby(shares.groupby("person").cumcount().to_numpy() + 1).agg(["sum", "size"])
    people = by_rank["size"].iloc[0]
    return (by_rank["sum"] / people)[by_rank["size"] >= people / 2]


def _chance_of_new_place(visits: pd.DataFrame) -> pd.Series:
    """The chance that a move is to a new place, by the number of places known so far (two or more)."""
    new = ~visits.duplicated(["person", "place"])
    chance = new.groupby(new.groupby(visits["person"]).cumsum() - new).agg(["mean", "size"])
    return chance["mean"][(chance.index >= 2) & (chance["size"] >= FEWEST_OBSERVATIONS)]


def _places_by_day(stops: pd.DataFrame) -> pd.Series:
    """The mean number of distinct places visited by the end of each day."""
    day = stops["day"] - stops.groupby("person")["day"].transform("first")
    first_visits = np.bincount(day, ~stops.duplicated(["person", "place"]))
    return pd.Series(first_visits.cumsum() / stops["person"].nunique(), np.arange(len(first_visits)) + 1)


def daily_motifs(stops: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each day's motif (its trips as a directed graph over its places) as a number, and its count of places."""
    day = stops["day"].to_numpy()
    opens = changes(day)
    seen = pd.factorize(day * (stops["place"].max() + 1) + stops["place"].to_numpy())[0]
    node = seen - seen[opens][np.cumsum(opens) - 1]  # a day's places, numbered as they first appear
    path, distinct = pd.factorize(spelled(np.minimum(node, MOST_PLACES), opens))
    return np.array([motif_of(each) for each in distinct])[path], np.maximum.reduceat(node, np.flatnonzero(opens)) + 1


def motif_of(path: str) -> int:
    """The same number for all paths, such as "0120", whose graphs have one shape."""
    if str(MOST_PLACES) in path:
        return NO_MOTIF
    return _canonical(frozenset(pairwise(map(int, path))))


@cache
def _canonical(edges: frozenset[tuple[int, int]]) -> int:
    origins, destinations = np.array(list(edges), int).reshape(-1, 2).T
    return int((1 << (_RELABELLINGS[:, origins] * MOST_PLACES + _RELABELLINGS[:, destinations])).sum(axis=1).min())
