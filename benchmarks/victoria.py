"""Fits `trajllm fit` on some of Victoria's households and scores it on the others, with DITRAS beside it."""

import argparse

import numpy as np
import pandas as pd

import trajllm_graph as tg
from benchmarks import ditras
from benchmarks.harness import dataset, scratch, timed, trajllm
from trajllm_graph.analysis.day_scores import Days, score_days
from trajllm_graph.analysis.diaries import read_diaries
from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES, changes, stops_of_run
from trajllm_graph.geo import Plane
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames

HELD_OUT = 1 / 3
TILE_KM = 0.5
MARGINAL, JOINT = (
    ("trips", "hour", "length", "radius"),
    ("chain", "hour_activity", "length_activity", "interval_activity"),
)
TARGETS = dict.fromkeys(MARGINAL, 0.004) | dict.fromkeys(JOINT, 0.012)


def ditras_stops(fitted_on: pd.DataFrame, agents: int, seed: int) -> pd.DataFrame:
    """One day of DITRAS on tiles that weigh as much as the stops in them, from homes drawn among the diaries'."""
    stops = fitted_on.dropna(subset="lat")
    plane = Plane.around(stops["lat"], stops["lon"])
    centres, tile = np.unique(np.round(plane.project(stops["lat"], stops["lon"]) / TILE_KM), return_inverse=True)
    lat, lon = plane.unproject(centres * TILE_KM)
    tiles = pd.DataFrame({"lat": lat, "lng": lon, "relevance": np.bincount(tile).astype(float)})
    homes = np.random.default_rng(seed).choice(tile[stops["seq"] == 0], agents).tolist()
    found = ditras.generate(ditras.diary_generator(fitted_on), tiles, agents, 1, seed, homes)
    found = found[
        changes(found["uid"].to_numpy()) | changes(found["lat"].to_numpy()) | changes(found["lng"].to_numpy())
    ]
    minute = (found["datetime"] - ditras.START).dt.total_seconds() / 60
    return pd.DataFrame(
        {
            "day": found["uid"],
            "household": found["uid"],
            "activity": pd.Categorical(["home"] * len(found), SURVEY_ACTIVITIES),  # it has no activities
            "depart_min": minute.groupby(found["uid"]).shift(-1),
            "lat": found["lat"],
            "lon": found["lng"],
            "weight": 1.0,
        }
    )


def scores_of_seed(seed: int, agents: int) -> tuple[dict[str, dict[str, float]], float]:
    """Each row's scores on one random split of the households, and the seconds that fitting took."""
    table, folder = pd.read_csv(dataset("victoria_diaries.csv.gz")), scratch()
    household = pd.factorize(table["household"])[0]
    held_out = (np.random.default_rng(seed).random(household.max() + 1) < HELD_OUT)[household]
    table[~held_out].to_csv(folder / "fitted_on.csv", index=False)
    table[held_out].to_csv(folder / "held_out.csv", index=False)
    seconds = timed(trajllm("fit", "--diaries", folder / "fitted_on.csv", "--out", folder / "city")).seconds
    city, fitted_on, real = (
        tg.load_city(folder / "city"),
        *(read_diaries(folder / f"{n}.csv") for n in ("fitted_on", "held_out")),
    )
    rows = {"floor (the fitted-on households)": score_days(real, fitted_on)}
    for people, days in ((agents, 1), (agents // 2, 7)):
        population, stays, trips = simulate_frames(city, Settings(agents=people, days=days, seed=seed))
        rows[f"{people:,} agents × {days}"] = score_days(real, stops_of_run(stays, trips, population))
    survey = Days.of(real)
    baseline = survey.scores(Days.of(ditras_stops(fitted_on, agents, seed), like=survey))
    return rows | {"DITRAS": {name: baseline[name] for name in MARGINAL}}, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    results, seconds = zip(*(scores_of_seed(seed, options.agents) for seed in range(options.seeds)), strict=True)
    scores = pd.concat(pd.DataFrame(rows).T for rows in results).groupby(level=0, sort=False)
    for title, table in (("mean", scores.mean()), ("worst", scores.max())):
        print(f"\nJensen-Shannon divergence from held-out households, {title} of {options.seeds} seeds")
        print(
            pd.concat([table, pd.DataFrame([TARGETS], ["target"])]).to_string(float_format="{:.4f}".format, na_rep="–")
        )
    met = (scores.max().filter(like="agents", axis=0) <= pd.Series(TARGETS)).all(axis=None)
    print(f"\nTargets {'met' if met else 'MISSED'}. Fitting took {max(seconds):.0f} s at most.")


if __name__ == "__main__":
    main()
