"""Tokyo's clock against the Kanto time-use tables, which it is fitted to, and its ages against the census."""

import argparse

import numpy as np
import pandas as pd
from scipy.stats import chisquare

import trajllm_graph as tg
from benchmarks.harness import dataset, real_tokyo
from trajllm_graph.analysis.time_use import read_time_use, score_time_use, time_use_of_run
from trajllm_graph.persona.census import Census
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames

TARGETS = {"sleep": 2.5, "work": 3.0, "travel": 1.5}
TRAVEL_MINUTES_WITHIN = 0.2
GROUP = ["day", "sex", "employed"]


def census_p_value(agents: pd.DataFrame, city: tg.City) -> float:
    """The chance that a random sample would stray further from the census's ages and sexes."""
    table = Census.of(city).age_sex
    cell = np.digitize(agents["age"], table.from_age) - 1 + len(table.from_age) * (agents["sex"] == "female")
    shares = np.array(table.male + table.female)
    return float(chisquare(np.bincount(cell, minlength=len(shares)), shares / shares.sum() * len(agents)).pvalue)


def by_group(scores: pd.DataFrame) -> pd.DataFrame:
    """Each group's worst seed."""
    table = scores.pivot_table("score", GROUP, "activity", "max", sort=False)[list(TARGETS)]
    travel = scores[scores["activity"] == "travel"]
    travel = travel.assign(gap=100 * (travel["simulated_minutes"] / travel["real_minutes"] - 1)).groupby(
        GROUP, sort=False
    )
    return table.assign(
        flat_travel=travel["baseline"].mean(),
        real_minutes=travel["real_minutes"].mean(),
        minutes=travel["simulated_minutes"].mean(),
        gap_percent=travel["gap"].agg(lambda gaps: max(gaps, key=abs)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=20_000)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    real = read_time_use(dataset("kanto_time_use_2021.csv"))
    for name, city in (("built-in", tg.load_city("tokyo")), ("real", tg.load_city(real_tokyo()))):
        scores, p_values = [], []
        for seed in range(options.seeds):
            agents, stays, trips = simulate_frames(city, Settings(agents=options.agents, days=options.days, seed=seed))
            scores.append(score_time_use(real, time_use_of_run(agents, stays, trips, city)))
            p_values.append(census_p_value(agents, city))
        table = by_group(every := pd.concat(scores))
        met = (table[list(TARGETS)] <= pd.Series(TARGETS)).all(axis=None)
        met &= (table["gap_percent"].abs() <= 100 * TRAVEL_MINUTES_WITHIN).all()
        print(f"\nTokyo, {name} venues: points of difference, worst of {options.seeds} seeds (fitted, not held out)")
        print(table.round(2).to_string())
        print("Mean floor:", every.groupby("activity")["floor"].mean().round(2).to_dict())
        print("Modes, last seed:", trips["mode"].value_counts(normalize=True).round(3).to_dict())
        print(f"Age and sex against the census: chi-squared p = {min(p_values):.3f} at least")
        print(f"Targets {TARGETS}, travel minutes within {TRAVEL_MINUTES_WITHIN:.0%}:", "met" if met else "MISSED")


if __name__ == "__main__":
    main()
