"""Tokens for each agent-day, counted by a loopback server that answers with the days that TrajLLM's authors recorded.

python -m benchmarks.tokens [--days 30] [--crowd 100000]
"""

import argparse
import json
from functools import lru_cache

import bpe_openai
import pandas as pd

from benchmarks.harness import dataset, scratch, timed, trajllm
from tests.llm.replies import Recorded
from tests.llm.servers import ModelServer
from trajllm_graph.cli.output import print_table
from trajllm_graph.vocabulary import ESCORTED_UNDER_AGE

TOKENIZER = "o200k_base"
HEADERS = ("planner", "places", "size", "tokens", "target", "calls", "$ / 1,000", "fallbacks", "growth", "dry run")


def measure(planner: str, destinations: str, agents: int, days: int, target: int) -> list[str]:
    encoding, out = bpe_openai.get_encoding(TOKENIZER), scratch() / "run"
    count = lru_cache(1000)(lambda text: len(encoding.encode(text)))
    with ModelServer(Recorded(dataset("recorded_llm_days.csv")), count=count) as server:
        options = ("--planner", planner, "--destinations", destinations, "--agents", agents, "--days", days)
        command = trajllm("run", *options, "--base-url", server.url, "--json")
        estimate = json.loads(timed([*command, "--dry-run"]).stdout)
        usage = json.loads(timed([*command, "--out", str(out)]).stdout)["model"]
    # Small children make no calls, so they do not count.
    agent_days = days * (pd.read_parquet(out / "agents.parquet")["age"] >= ESCORTED_UNDER_AGE).sum()
    return [
        planner,
        destinations,
        f"{agents:,} × {days}",
        f"{server.tokens / agent_days:,.{0 if target > 100 else 2}f}",
        f"{target:,}",
        f"{len(server.requests) / agent_days:.3g}",
        f"{usage['dollars'] / agent_days * 1000:.3g}",
        f"{usage['fallbacks'] / usage['questions']:.1%}",
        growth(server) if planner != "llm-shared" else "",
        f"{estimate['tokens'] / server.tokens - 1:+.0%}",
    ]


def growth(server: ModelServer) -> str:
    """The mean planning prompt of the last week against that of the second, when memory has filled."""
    calls = [call for call in server.requests if call.kind in ("day", "step")]
    daily = (
        pd.Series([call.prompt_tokens for call in calls])
        .groupby([call.lines("Today")[0].split()[1] for call in calls])
        .mean()
    )
    return f"{daily.iloc[-7:].mean() / daily.iloc[7:14].mean() - 1:+.1%}" if len(daily) > 14 else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--crowd", type=int, default=100_000, help="agents for llm-shared")
    size = parser.parse_args()
    cases = [
        ("llm-step", "physical", 10, size.days, 8000),
        ("llm-step", "llm", 10, size.days, 12000),
        ("llm-day", "physical", 10, size.days, 1600),
        ("llm-shared", "physical", size.crowd, 7, 20),
    ]
    print_table(HEADERS, [measure(*case) for case in cases], f"For each agent-day, by the {TOKENIZER} tokenizer")


if __name__ == "__main__":
    main()
