"""Building cities: a million places from CSV and from Overture-style Parquet, and Helsinki from .pbf to a week."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from benchmarks.harness import dataset, scratch, timed, trajllm


def made_up_places(size: int) -> pd.DataFrame:
    """Tokyo's venues, each repeated some 300 m away, with names and many different opening hours."""
    random = np.random.default_rng(0)
    places = pd.read_csv(dataset("tokyo_venues.csv.gz")).sample(size, replace=True, random_state=0, ignore_index=True)
    places[["lat", "lon"]] = (places[["lat", "lon"]] + random.normal(0, 0.003, (size, 2))).round(6)
    hours = [f"Mo-Fr {a:02}:{b * 5:02}-{c + 12}:00; Sa 10:00-{d + 12}:00" for a, b, c, d in np.ndindex(12, 12, 12, 12)]
    return places.assign(
        venue_id=[f"{number:024x}" for number in range(size)],
        name=[f"店 {number}" for number in range(size)],
        opening_hours=np.where(random.random(size) < 0.3, random.choice(np.array(hours, object), size), ""),
    )


def write_overture(places: pd.DataFrame, path: Path) -> None:
    columns = {
        "id": places["venue_id"],
        "geometry": shapely.to_wkb(shapely.points(places["lon"], places["lat"])),
        "names": pa.array({"primary": name} for name in places["name"]),
        "categories": pa.array({"primary": kind, "alternate": ["shopping"]} for kind in places["category"]),
    }
    pq.write_table(pa.table(columns), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=int, default=1_000_000)
    size, folder = parser.parse_args().places, scratch()
    places = made_up_places(size)
    places.to_csv(folder / "places.csv", index=False)
    write_overture(places, folder / "places.parquet")
    homes = ("--homes", dataset("tokyo_pop_500m_2015.csv.gz"))
    builds = {
        "CSV, with a population grid": (folder / "places.csv", *homes),
        "Overture Parquet, homes estimated": (folder / "places.parquet",),
        "The real Tokyo venues": (dataset("tokyo_venues.csv.gz"), *homes),
        "Helsinki .pbf": (dataset("helsinki.osm.pbf"),),
    }
    print(f"{'':36}{'rows':>10}{'seconds':>9}{'peak MB':>9}")
    for label, arguments in builds.items():
        city = scratch() / "city"
        build = timed(trajllm("city", "build", "--places", *arguments, "--out", city, "--json"))
        print(f"{label:36}{json.loads(build.stdout)['report']['read']:>10,}{build.seconds:>9.1f}{build.peak_mb:>9.0f}")
    week = timed(trajllm("run", "--city", city, "--out", scratch() / "run"))
    seconds, peak_mb = build.seconds + week.seconds, max(build.peak_mb, week.peak_mb)
    print(f"{'Helsinki .pbf, then a simulated week':46}{seconds:>9.1f}{peak_mb:>9.0f}")


if __name__ == "__main__":
    main()
