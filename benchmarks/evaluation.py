"""The time that `trajllm evaluate` and `trajllm compare` take on a million stays, reports included."""

import argparse
import json

from benchmarks.harness import dataset, scratch, timed, trajllm

TARGET_SECONDS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=16_000)
    size, folder = ("--agents", parser.parse_args().agents, "--journal", 0, "--json"), scratch()
    base, typhoon = folder / "base", folder / "typhoon"
    stays = json.loads(timed(trajllm("run", *size, "--out", base)).stdout)["stays"]
    timed(trajllm("run", *size, "--out", typhoon, "--scenario", "typhoon"))
    files = ("--diaries", dataset("victoria_diaries.csv.gz"), "--checkins", dataset("nyc_checkins.csv.gz"))
    commands = {
        "evaluate": ("evaluate", base),
        "evaluate, with diaries and check-ins": ("evaluate", base, *files),
        "compare": ("compare", base, typhoon),
    }
    print(f"{stays:,} stays. The target for evaluating a million is {TARGET_SECONDS} s.")
    for name, command in commands.items():
        timing = timed(trajllm(*command, "--out", scratch() / "report.html"))
        print(f"{name:<40}{timing.seconds:6.1f} s{timing.peak_mb:7.0f} MB")


if __name__ == "__main__":
    main()
