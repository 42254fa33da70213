"""A long Tokyo run against the published laws of mobility, and the same without habits and without traits."""

import argparse

import pandas as pd

import trajllm_graph as tg
from benchmarks.harness import real_tokyo
from trajllm_graph.analysis.sections.known_laws import MEASURES

VARIANTS = {"full": (), "without habits": ("habits",), "without traits": ("traits",)}


def measure(run: tg.Run) -> pd.Series:
    """The laws, and two links between a trait and behaviour, which the laws' averages would hide."""
    laws = tg.evaluate(run).sections["laws"].scores["simulated"].rename(lambda name: MEASURES[name][0])
    adults, trips = run.agents.query("age >= 18"), run.trips
    places = trips.groupby("agent_id")["destination_id"].nunique().reindex(adults.index, fill_value=0)
    outings = (
        trips.query("purpose in ['meal', 'leisure']").groupby("agent_id").size().reindex(adults.index, fill_value=0)
    )
    links = {
        "Distinct places per adult": places.mean(),
        "Correlation of openness with distinct places": adults["openness"].corr(places),
        "Correlation of extraversion with meal and leisure trips": adults["extraversion"].corr(outings),
    }
    return pd.concat([laws, pd.Series(links)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=2000)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--real", action="store_true", help="use the real venues, and not the built-in city")
    options = parser.parse_args()
    size = {"city": real_tokyo() if options.real else "tokyo", "agents": options.agents, "days": options.days}
    table = {}
    for name, without in VARIANTS.items():
        runs = (tg.simulate(**size, seed=seed, without=without, journal=0) for seed in range(options.seeds))
        seeds = pd.DataFrame(map(measure, runs))
        table[name] = seeds.mean().map("{:.2f}".format) + seeds.std().map(" ± {:.2f}".format, "ignore").fillna("")
    published = pd.Series(dict(MEASURES.values())).dropna()
    print(f"{options.agents:,} agents, {options.days} days: mean ± standard deviation over {options.seeds} seeds\n")
    print(pd.DataFrame(table).assign(published=published).to_string(na_rep="–"))


if __name__ == "__main__":
    main()
