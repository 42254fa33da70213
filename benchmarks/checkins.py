"""Held-out prediction of check-ins by both presets and the baselines, and how soon new agents form habits."""

import click
import pandas as pd

from benchmarks.harness import dataset
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.city.folder import load_city
from trajllm_graph.fitting.checkins_choices import DAY_BEGINS, mapped_categories
from trajllm_graph.fitting.checkins_score import score_checkins
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames
from trajllm_graph.vocabulary import SCHOOLS


def return_shares(visits: pd.DataFrame) -> pd.Series:
    """The share of outings that go back to a place, by the person's visits to its category on earlier days."""
    code = mapped_categories(visits["category"].astype(str))
    visits = visits.assign(category=code)[code > max(SCHOOLS)].sort_values("date", kind="stable")
    in_category, at_place = (
        visits.groupby(["user", key]).cumcount() - visits.groupby(["user", key, "date"]).cumcount()
        for key in ("category", "venue_id")
    )
    return (at_place > 0).groupby(in_category).mean().reindex([1, 2, 3])


def habits(agents: int) -> pd.DataFrame:
    real = {name: read_checkins(dataset(name)) for name in ("nyc_checkins.csv.gz", "tokyo_checkins_first_days.csv")}
    visits = {name: table.assign(date=(table["time"] - DAY_BEGINS).dt.date) for name, table in real.items()}
    for preset in ("physical", "paper"):
        stays = simulate_frames(load_city("tokyo"), Settings(agents=agents, days=7, destinations=preset))[1]
        visits[f"simulated, {preset}"] = stays.rename(columns={"agent_id": "user", "place_id": "venue_id"})
    return pd.DataFrame({name: return_shares(table) for name, table in visits.items()}).T


@click.command()
@click.option("--file", default="nyc_checkins.csv.gz", show_default=True, help="A file of check-ins in TRAJLLM_DATA.")
@click.option("--seeds", default=3, show_default=True, help="Each fits on another sample of the earlier choices.")
@click.option("--agents", default=5000, show_default=True, help="In the simulated week of the built-in Tokyo.")
def main(file: str, seeds: int, agents: int) -> None:
    checkins = read_checkins(dataset(file))
    scores = [score_checkins(checkins, seed) for seed in range(seeds)]
    for title, parts in (("All", scores), ("Destinations only", [score["destinations_only"] for score in scores])):
        by_model = pd.concat(pd.DataFrame(part["models"]).T for part in parts).groupby(level=0, sort=False)
        table = by_model.mean().assign(worst_perplexity=by_model["perplexity"].max(), worst_top1=by_model["top1"].min())
        print(f"\n{title}: {parts[0]['scored']:,} held-out check-ins, mean of {seeds} seeds")
        print(table.round(3).to_string())
    print("\nTarget on New York, for physical: perplexity at most 5.5, top 1 at least 0.56")
    print(f"\nReturns after 1, 2 and 3 visits to a category\n{habits(agents).round(2).to_string()}")


if __name__ == "__main__":
    main()
