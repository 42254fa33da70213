"""fastmob's DITRAS, the baseline for realism and speed. As a command it simulates on the Tokyo venues.

The command prints JSON that gives the seconds of fitting and of generating apart. It imports nothing of ours.
"""

import argparse
import json
import time

import numpy as np
import pandas as pd
from fastmob import Locations
from fastmob.models import Ditras, Gravity, MarkovDiaryGenerator

from benchmarks.harness import dataset

SLOT_MINUTES = 15
DISTANCE_EXPONENT = -1.5
START = pd.Timestamp("2025-04-07")


def diary_generator(stops: pd.DataFrame) -> MarkovDiaryGenerator:
    """Fitted on where each person is at the start of every slot. `stops` has one row a stop, person by person."""
    person, people = pd.factorize(stops["person"])
    leaves = person * 10_000 + stops["depart_min"].fillna(9_999).groupby(person).cummax().to_numpy()
    uid, minute = np.divmod(np.arange(0, len(people) * 1440, SLOT_MINUTES), 1440)
    stop = np.searchsorted(leaves, uid * 10_000 + minute, side="right")
    location = np.where(stops["activity"] == "home", 0, stops["seq"])[stop]
    samples = pd.DataFrame({"uid": uid, "datetime": START + minute.astype("timedelta64[m]"), "location": location})
    generator = MarkovDiaryGenerator(granularity_minutes=SLOT_MINUTES)
    generator.fit(samples, len(people))
    return generator


def generate(
    generator: MarkovDiaryGenerator,
    tiles: pd.DataFrame,
    agents: int,
    days: int,
    seed: int,
    homes: list[int] | None = None,
) -> pd.DataFrame:
    """`uid, datetime, lat, lng` of each position. `tiles` has `lat`, `lng` and `relevance`; `homes` are its rows."""
    locations = Locations.from_tessellation(tiles.assign(tile_id=np.arange(len(tiles))))
    gravity = Gravity(deterrence_func_args=[DISTANCE_EXPONENT])
    end = START + pd.Timedelta(days=days)
    return Ditras(generator).generate(START, end, locations, gravity, agents, homes, random_state=seed).df


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=7)
    options = parser.parse_args()
    began = time.perf_counter()
    generator = diary_generator(pd.read_csv(dataset("victoria_diaries.csv.gz")))
    fitted = time.perf_counter()
    venues = pd.read_csv(dataset("tokyo_venues.csv.gz")).rename(columns={"lon": "lng", "checkins": "relevance"})
    positions = generate(generator, venues[["lat", "lng", "relevance"]], options.agents, options.days, seed=0)
    seconds = {"fit_seconds": round(fitted - began, 2), "generate_seconds": round(time.perf_counter() - fitted, 2)}
    print(json.dumps(vars(options) | {"positions": len(positions)} | seconds))


if __name__ == "__main__":
    main()
