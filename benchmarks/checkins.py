"""Held-out prediction of check-ins by both presets and the baselines."""

import click
import pandas as pd

from benchmarks.harness import dataset
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.fitting.checkins_score import score_checkins


@click.command()
@click.option("--file", default="nyc_checkins.csv.gz", show_default=True, help="A file of check-ins in TRAJLLM_DATA.")
@click.option("--seeds", default=3, show_default=True, help="Each fits on another sample of the earlier choices.")
def main(file: str, seeds: int) -> None:
    checkins = read_checkins(dataset(file))
    scores = [score_checkins(checkins, seed) for seed in range(seeds)]
    for title, parts in (("All", scores), ("Destinations only", [score["destinations_only"] for score in scores])):
        by_model = pd.concat(pd.DataFrame(part["models"]).T for part in parts).groupby(level=0, sort=False)
        table = by_model.mean().assign(worst_perplexity=by_model["perplexity"].max(), worst_top1=by_model["top1"].min())
        print(f"\n{title}: {parts[0]['scored']:,} held-out check-ins, mean of {seeds} seeds")
        print(table.round(3).to_string())
    print("\nTarget on New York, for physical: perplexity at most 5.5, top 1 at least 0.56")


if __name__ == "__main__":
    main()
