"""Times each export of a million stays, and shows that memory does not grow with the days."""

import argparse

import trajllm_graph as tg
from benchmarks.harness import real_tokyo, scratch, timed, trajllm
from trajllm_graph.export import FORMATS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=16)
    options = parser.parse_args()
    path = scratch() / "run"
    size = ("--agents", options.agents, "--days", options.days)
    timed(trajllm("run", "--city", real_tokyo(), *size, "--journal", 0, "--out", path))
    run = tg.load_run(path)
    quarter = [word for date in run.dates[: max(options.days // 4, 1)] for word in ("--date", date)]
    print(f"{len(run.read('stays', ['seq'])):,} stays: {options.agents:,} agents × {options.days} days")
    print(f"{'format':12}{'seconds':>9}{'file MB':>9}{'peak MB':>9}{'peak MB, a quarter of the days':>32}")
    for name, format in FORMATS.items():
        out = scratch() / f"{name}{format.suffix}"
        command = trajllm("export", path, "--format", name, "--out", out)
        short = timed([*command, *map(str, quarter)])
        out.unlink()
        whole = timed(command)
        print(
            f"{name:12}{whole.seconds:9.1f}{out.stat().st_size / 2**20:9.0f}{whole.peak_mb:9.0f}{short.peak_mb:32.0f}"
        )
        out.unlink()


if __name__ == "__main__":
    main()
