"""Eight distributions that describe days of travel, and how far two sets of days differ in each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.analysis.histograms import Observed, Sample
from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES, changes, gyration_km, trip_km
from trajllm_graph.geo import DISTANCE_EDGES_KM, distance_band

MOST_TRIPS = 10
COMMON_CHAINS = 50
INTERVAL_EDGES_MIN = np.array([15, 30, 60, 120, 240, 480])
BANDS = len(DISTANCE_EDGES_KM) + 1


@dataclass(frozen=True)
class Days(Sample):
    """Person-days, clustered by household. A joint histogram's second axis is `SURVEY_ACTIVITIES`."""

    chains: list[str]  # the chains that have a bin of their own, commonest first; the last bin holds the rest

    @classmethod
    def of(cls, stops: pd.DataFrame, like: "Days | None" = None) -> "Days":
        """Bin some stops. Pass the survey as `like` to bin a run on the survey's chains."""
        opens = changes(stops["day"].to_numpy())
        day, weight = np.cumsum(opens) - 1, stops["weight"].to_numpy(float)[opens]
        chain, distinct = pd.factorize(spelled(stops["activity"].cat.codes.to_numpy(), opens))
        commonest = np.argsort(-np.bincount(chain, weight), kind="stable")[:COMMON_CHAINS]
        chains = list(distinct[commonest]) if like is None else like.chains
        chain_bin, every_day = pd.Index(chains).get_indexer(distinct) % (len(chains) + 1), np.arange(len(weight))
        hour, length, joint = _trip_observations(stops, day, opens)
        observed = {
            "trips": Observed(every_day, np.minimum(np.bincount(day) - 1, MOST_TRIPS), (MOST_TRIPS + 1,)),
            "hour": hour,
            "length": length,
            "radius": _radii(stops, day),
            "chain": Observed(every_day, chain_bin[chain], (len(chains) + 1,)),
        }
        return cls(weight, pd.factorize(stops["household"].to_numpy()[opens])[0], observed | joint, chains)


def score_days(real: pd.DataFrame, simulated: pd.DataFrame) -> dict[str, float]:
    """The eight scores of simulated stops against real ones."""
    survey = Days.of(real)
    return survey.scores(Days.of(simulated, like=survey))


def spelled(codes: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """Each day's codes, from 0 to 9, as a string of digits."""
    letters = np.insert(codes.astype(np.uint8) + ord("0"), np.flatnonzero(opens), ord(" "))
    return np.array(letters.tobytes().decode().split(), object)


def _trip_observations(
    stops: pd.DataFrame, day: np.ndarray, opens: np.ndarray
) -> tuple[Observed, Observed, dict[str, Observed]]:
    activity, leaves = stops["activity"].cat.codes.to_numpy(), stops["depart_min"].to_numpy(float)
    set_off, km, width = np.where(opens, np.nan, np.roll(leaves, 1)), trip_km(stops), len(SURVEY_ACTIVITIES)
    interval = leaves - set_off
    binned = {
        "hour": (set_off, np.floor(set_off / 60) % 24, 24),
        "length": (km, distance_band(km), BANDS),
        "interval": (interval, np.digitize(interval, INTERVAL_EDGES_MIN), len(INTERVAL_EDGES_MIN) + 1),
    }
    hour, length, _ = (Observed.where_known(values, day, cell, bins) for values, cell, bins in binned.values())
    joint = {
        f"{name}_activity": Observed.where_known(values, day, cell * width + activity, bins, width)
        for name, (values, cell, bins) in binned.items()
    }
    return hour, length, joint


def _radii(stops: pd.DataFrame, day: np.ndarray) -> Observed:
    points = pd.DataFrame({"day": day, "lat": stops["lat"].to_numpy(), "lon": stops["lon"].to_numpy()})
    points = points[np.bincount(day)[day] > 1].dropna().drop_duplicates()
    group, days = pd.factorize(points["day"].to_numpy())
    radii = gyration_km(group, points["lat"].to_numpy(), points["lon"].to_numpy())
    return Observed(days, distance_band(radii), (BANDS,))
