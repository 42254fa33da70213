"""What agents still remember after a simulated year, and what keeping a journal costs."""

import argparse
import datetime as dt
import time

import pandas as pd

import trajllm_graph as tg
from benchmarks.harness import scratch
from trajllm_graph.memory.journal import Journal
from trajllm_graph.simulation.recall import past_days

TYPHOON = dt.date(2025, 4, 10)
OLD_DAYS, OFTEN, TIMED_AGENTS, TIMED_DAYS = 60, 12, 100, 30


def days_kept(run: tg.Run) -> pd.DataFrame:
    """For each agent-day: whether it is still held, and how often the agent goes to its rarest kind of place."""
    held = pd.concat([run.memories(agent).assign(agent_id=agent) for agent in run.agents["agent_id"]])
    counts = held.groupby("agent_id").size()
    print(f"Records held: median {counts.median():.0f}, at most {counts.max()}")
    kinds = run.stays[["agent_id", "date", "category"]].drop_duplicates()
    kinds["rarest"] = kinds.groupby(["agent_id", "category"])["date"].transform("size")
    days = kinds.groupby(["agent_id", "date"])[["rarest"]].min()
    days["kept"] = days.index.isin(held[held["level"] == "day"].set_index(["agent_id", "date"]).index)
    return days.reset_index()


def print_retention(run: tg.Run) -> None:
    days = days_kept(run)
    old = days[days["date"] <= run.dates[-1] - dt.timedelta(OLD_DAYS)]
    groups = {
        "the typhoon": old["date"] == TYPHOON,
        "a kind of place visited once": old["rarest"] == 1,
        "a kind visited 2 or 3 times": old["rarest"].between(2, 3),
        f"only kinds visited {OFTEN}+ times": (old["rarest"] >= OFTEN) & (old["date"] != TYPHOON),
    }
    print(f"{f'Days at least {OLD_DAYS} days old, with':36}{'days':>7}{'kept':>8}")
    for name, chosen in groups.items():
        print(f"{name:36}{chosen.sum():7}{old['kept'][chosen].mean():8.1%}")


def print_cost() -> None:
    run = tg.simulate(agents=TIMED_AGENTS, days=TIMED_DAYS, journal=0)
    agents = range(TIMED_AGENTS)
    days = list(zip(*(past_days(run, agent) for agent in agents), strict=True))
    journal, began = Journal(scratch()), time.process_time()
    for index, records in enumerate(days):
        journal.commit(index, {record.agent_id: journal.changes_of(record) for record in records})
    lived = time.process_time()
    print(f"CPU for a journaled agent-day: {(lived - began) / (TIMED_AGENTS * TIMED_DAYS) * 1e6:.0f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=100)
    parser.add_argument("--days", type=int, default=365)
    options = parser.parse_args()
    print_cost()
    print_retention(tg.simulate(agents=options.agents, days=options.days, journal="all", scenario="typhoon"))


if __name__ == "__main__":
    main()
