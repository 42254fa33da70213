"""How much narrower pairing makes the intervals of a local closure, and whether those intervals are the right size."""

import argparse

import pandas as pd

import trajllm_graph as tg

CLOSURE = {
    "from": "2025-04-07",
    "area": {"lat": 35.69, "lon": 139.70, "radius_km": 2},  # Shinjuku
    "close": "all",
}
TARGET = 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    if options.seeds < 2:
        parser.error("give at least two seeds")

    def simulate(seed: int, scenario: dict | None = None) -> tg.Run:
        return tg.simulate(agents=options.agents, days=7, seed=seed, journal=0, scenario=scenario)

    baselines, tables = [simulate(seed) for seed in range(options.seeds)], []
    for seed, baseline in enumerate(baselines):
        closed = simulate(seed, {"event": [CLOSURE]})
        paired, independent = (tg.compare(each, closed).overall for each in (baseline, baselines[seed - 1]))
        margins = {"paired": paired.eval("high - change"), "independent": independent.eval("high - change")}
        tables.append(pd.DataFrame({"change": paired["change"], **margins}))
    by_measure = pd.concat(tables).eval("ratio = paired / independent").groupby("measure", sort=False)
    table = (
        by_measure.mean()
        .drop(columns="ratio")
        .assign(worst_ratio=by_measure["ratio"].max(), seeds_spread=1.96 * by_measure["change"].std())
    )
    print(f"Every place within 2 km of Shinjuku closed: {options.agents:,} agents, 7 days, {options.seeds} seeds.")
    print("The change per person and day, the half-widths of its 95% intervals, and 1.96 deviations over the seeds:\n")
    print(table.to_string(float_format="{:.4f}".format))
    print(f"\nWorst ratio of paired to independent width: {table['worst_ratio'].max():.2f} (target: at most {TARGET})")


if __name__ == "__main__":
    main()
