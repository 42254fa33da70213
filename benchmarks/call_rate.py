"""How busy a run keeps a model's server: calls a second against a loopback server with a fixed latency.

python -m benchmarks.call_rate [--agents 1000] [--days 2]
"""

import argparse

from benchmarks.harness import dataset, scratch, timed, trajllm
from tests.llm.replies import Recorded
from tests.llm.servers import ModelServer
from trajllm_graph.cli.output import print_table

LATENCY, IN_FLIGHT = 0.5, 64
HEADERS = (
    "planner",
    "places",
    "size",
    "calls",
    "most in flight",
    "calls a second",
    "of ideal",
    "of ideal, whole command",
)


def measure(planner: str, destinations: str, agents: int, days: int) -> list[object]:
    with ModelServer(Recorded(dataset("recorded_llm_days.csv")), LATENCY) as server:
        options = ("--planner", planner, "--destinations", destinations, "--agents", agents, "--days", days)
        model = ("--base-url", server.url, "--concurrency", IN_FLIGHT, "--price", 0, 0)
        whole = timed(trajllm("run", *options, *model, "--out", scratch() / "run")).seconds
    calls, ideal = server.requests, IN_FLIGHT / LATENCY
    rate = len(calls) / (max(call.ended for call in calls) - calls[0].began)
    size = f"{agents:,} × {days}"
    shares = (f"{share:.0%}" for share in (rate / ideal, len(calls) / whole / ideal))
    return [planner, destinations, size, f"{len(calls):,}", server.most_in_flight, f"{rate:.1f}", *shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--days", type=int, default=2)
    size = parser.parse_args()
    rows = [measure("llm-day", "physical", size.agents, size.days), measure("llm-step", "llm", size.agents, 1)]
    rows += [measure("llm-day", "physical", 256, 3), measure("llm-step", "physical", 128, 2)]
    print_table(
        HEADERS, rows, f"{LATENCY:g} s latency and {IN_FLIGHT} calls in flight, from the first call to the last"
    )


if __name__ == "__main__":
    main()
