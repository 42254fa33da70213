"""Every command and Python entry point, small and large: as a whole process, and as a call in a warm interpreter."""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

import trajllm_graph as tg
from benchmarks.harness import dataset, real_tokyo, scratch, timed, trajllm
from tests.llm.servers import ModelServer
from tests.llm.test_commands import TYPHOON

# A row's name, the command's arguments, and the same job in Python. Both are given a path that is free to write.
Job = tuple[str, Callable[[Path], list[object]] | None, Callable[[Path], object]]
QUERY = "dinner with friends"


def run_jobs(city: object, agents: int, url: str) -> Iterator[Job]:
    """The jobs whose size is that of a run: a week of `agents`."""
    size, last = ["--city", city, "--agents", agents], agents - 1
    run, other = (tg.simulate(city, agents=agents, scenario=name, out=scratch()).path for name in (None, "typhoon"))
    longer = iter([tg.load_run(run).save(scratch()).path for _ in range(2)])
    diaries, model = dataset("victoria_diaries.csv.gz"), ["--base-url", url]
    yield "run", lambda out: ["run", *size, "--out", out], lambda out: tg.simulate(city, agents=agents, out=out)
    yield (
        "run --scenario pandemic",
        lambda out: ["run", *size, "--scenario", "pandemic", "--out", out],
        lambda out: tg.simulate(city, agents=agents, scenario="pandemic", out=out),
    )
    yield (
        "run --dry-run, llm-day",
        lambda _: ["run", *size, "--planner", "llm-day", "--dry-run"],
        lambda _: tg.estimate(city, agents=agents, planner="llm-day"),
    )
    yield "resume, one more day", lambda _: ["resume", next(longer), "--days", 8], lambda _: tg.resume(next(longer), 8)
    yield (
        "fork, four days",
        lambda out: ["fork", run, "--at", "2025-04-10", "--scenario", "typhoon", "--out", out],
        lambda out: tg.fork(run, "2025-04-10", "typhoon", out=out),
    )
    yield (
        "personas",
        lambda out: ["personas", *size, "--out", f"{out}.csv"],
        lambda out: tg.make_personas(city, agents=agents, out=f"{out}.csv"),
    )
    yield "load_run, stays and trips", None, lambda _: ((opened := tg.load_run(run)).stays, opened.trips)
    yield "recall", lambda _: ["recall", run, "--agent", last, QUERY], lambda _: tg.load_run(run).recall(last, QUERY)
    yield (
        "ask, a mock model",
        lambda _: ["ask", run, "--agent", last, QUERY, *model],
        lambda _: tg.load_run(run).ask(last, QUERY, base_url=url),
    )
    yield (
        "evaluate --diaries, with its report",
        lambda out: ["evaluate", run, "--diaries", diaries, "--out", f"{out}.html"],
        lambda out: tg.evaluate(run, diaries=diaries).save(f"{out}.html"),
    )
    yield (
        "compare, with its report",
        lambda out: ["compare", run, other, "--out", f"{out}.html"],
        lambda out: tg.compare(run, other).save(f"{out}.html"),
    )
    yield (
        "export --format csv",
        lambda out: ["export", run, "--format", "csv", "--out", f"{out}.csv"],
        lambda out: tg.load_run(run).export("csv", f"{out}.csv"),
    )
    yield "Run.plot and Run.map", None, lambda _: ((opened := tg.load_run(run)).plot(), opened.map())
    yield "city show", lambda _: ["city", "show", city], lambda _: tg.load_city(city)


def file_jobs(places: Path, checkins: Path, diaries: Path) -> Iterator[Job]:
    yield (
        "city build",
        lambda out: ["city", "build", "--places", places, "--out", out],
        lambda out: tg.build_city(places, out=out),
    )
    yield (
        "fit --checkins",
        lambda out: ["fit", "--city", "tokyo", "--checkins", checkins, "--out", out],
        lambda out: tg.fit(city="tokyo", checkins=checkins, out=out),
    )
    yield (
        "evaluate --checkins",
        lambda _: ["evaluate", "--checkins", checkins, "--no-report"],
        lambda _: tg.evaluate(checkins=checkins),
    )
    yield (
        "fit --diaries",
        lambda out: ["fit", "--diaries", diaries, "--out", out],
        lambda out: tg.fit(diaries=diaries, out=out),
    )


def seconds(job: Job) -> tuple[str, str]:
    _, arguments, call = job
    folder = scratch()
    command = f"{timed(trajllm(*arguments(folder / 'command'))).seconds:.1f}" if arguments else "–"
    began = time.perf_counter()
    call(folder / "python")
    python = f"{time.perf_counter() - began:.2f}"
    shutil.rmtree(folder)
    return command, python


def first_diaries(lines: int) -> Path:
    stops = pd.read_csv(dataset("victoria_diaries.csv.gz"))
    stops[stops["household"].isin(stops["household"][:lines])].to_csv(path := scratch() / "diaries.csv", index=False)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=20_000, help="in the large run")
    agents = parser.parse_args().agents
    small_files = dataset("helsinki.osm.pbf"), dataset("tokyo_checkins_first_days.csv"), first_diaries(8000)
    large_files = dataset("tokyo_venues.csv.gz"), dataset("nyc_checkins.csv.gz"), dataset("victoria_diaries.csv.gz")
    print("| Seconds | Small: command | Python | Large: command | Python |\n|---|--:|--:|--:|--:|")
    print(f"| --help | {timed(trajllm('--help')).seconds:.2f} | | | |")
    with ModelServer() as server:
        small = [*run_jobs("tokyo", 100, server.url), *file_jobs(*small_files)]
        large = [*run_jobs(real_tokyo(), agents, server.url), *file_jobs(*large_files)]
        for jobs in zip(small, large, strict=True):
            print("|", " | ".join([jobs[0][0], *seconds(jobs[0]), *seconds(jobs[1])]), "|", flush=True)
    with ModelServer(lambda _: {"events": [TYPHOON]}) as server:
        sentence = trajllm(
            "scenario", "A typhoon on Wednesday", "--base-url", server.url, "--out", scratch() / "a.toml"
        )
        print(f"| scenario, a mock model | {timed(sentence).seconds:.1f} | | | |")


if __name__ == "__main__":
    main()
