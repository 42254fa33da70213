"""Whole processes on the real Tokyo venues, beside fastmob's DITRAS. Each figure is the median of the repeats."""

import argparse
import shutil
import statistics
import sys

from benchmarks.harness import Timing, real_tokyo, scratch, timed, trajllm


def simulate(agents: int, days: int, *options: object) -> Timing:
    folder = scratch()
    timing = timed(
        trajllm("run", "--city", real_tokyo(), "--agents", agents, "--days", days, "--out", folder, *options)
    )
    shutil.rmtree(folder)
    return timing


def ditras(agents: int, days: int) -> Timing:
    return timed([sys.executable, "-m", "benchmarks.ditras", "--agents", str(agents), "--days", str(days)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    alone = scratch() / "alone.toml"
    alone.write_text('without = ["together"]')

    def report(name: str, agents: int, days: int, timings: list[Timing], against: float | None = None) -> float:
        seconds, peak = statistics.median(t.seconds for t in timings), max(t.peak_mb for t in timings)
        ratio = f"{against / seconds:6.1f}× DITRAS" if against else ""
        rate = f"{agents * days / seconds:8,.0f} agent-days/s"
        print(f"{name:28}{agents:7,} × {days:<3}{seconds:7.1f} s{rate}{peak:7,.0f} MB{ratio}", flush=True)
        return seconds

    n, repeats = args.agents, range(args.repeats)
    for days in (7, 30):
        theirs, ours = zip(*((ditras(n, days), simulate(n, days)) for _ in repeats), strict=True)
        peer = report("DITRAS", n, days, list(theirs))
        report("default settings", n, days, list(ours), peer)
        report("--journal all (once)", n, days, [simulate(n, days, "--journal", "all")], peer)
    report("--workers 1", 2 * n, 7, [simulate(2 * n, 7, "--workers", 1) for _ in repeats])
    report(
        "the same, no joint plans", 2 * n, 7, [simulate(2 * n, 7, "--workers", 1, "--config", alone) for _ in repeats]
    )
    report("the default run", 100, 7, [timed(trajllm("run", "--out", scratch())) for _ in repeats])


if __name__ == "__main__":
    main()
