"""How time and memory grow with agents, days and places: whole processes, default settings, real Tokyo venues."""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

import trajllm_graph as tg
from benchmarks.harness import real_tokyo, scratch, timed, trajllm


def with_ten_times_the_places(folder: Path) -> Path:
    """Each place ten times over, scattered by about 200 m."""
    city, random = tg.load_city(folder), np.random.default_rng(0)
    places = city.places.loc[city.places.index.repeat(10)].reset_index(drop=True)
    places[["lat", "lon"]] += random.normal(0, 0.002, (len(places), 2))
    places["place_id"] += "-" + (places.index % 10).astype(str)
    tg.save_city(replace(city, places=places), larger := scratch() / "city")
    return larger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--agents", type=int, default=10_000, help="the base size; the largest run has 100 times as many"
    )
    n, tokyo = parser.parse_args().agents, real_tokyo()
    cases = [
        ("base", tokyo, n, 30),
        ("10× agents", tokyo, 10 * n, 30),
        ("10× days", tokyo, n, 300),
        ("10× places", with_ten_times_the_places(tokyo), n, 30),
        ("a long run, short", tokyo, 10 * n, 7),
        ("a long run", tokyo, 10 * n, 75),
        ("a whole city", tokyo, 100 * n, 1),
    ]
    for name, city, agents, days in cases:
        folder = scratch()
        seconds, peak, _ = timed(trajllm("run", "--city", city, "--agents", agents, "--days", days, "--out", folder))
        shutil.rmtree(folder)
        each = f"{seconds / agents / days * 1e6:7.1f} µs per agent-day"
        print(f"{name:18}{agents:10,} × {days:<4}{seconds:7.1f} s{each}{peak:7,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
