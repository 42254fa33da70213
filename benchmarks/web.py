"""The live map, as a real server process and real Chromium: python -m benchmarks.web [--scale 0.1]"""

import argparse
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Page, sync_playwright

import trajllm_graph as tg
from benchmarks.harness import scratch, timed, trajllm

VISITORS = 20
COUNT_FRAMES = """seconds => new Promise(resolve => {
  let frames = 0, first;
  const count = now => {
    first ??= now;
    if (now - first >= 1000 * seconds) return resolve(1000 * frames / (now - first));
    frames++;
    requestAnimationFrame(count);
  };
  requestAnimationFrame(count);
})"""


@contextmanager
def serving(run: Path) -> Iterator[str]:
    with subprocess.Popen(trajllm("serve", run, "--port", 0), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for word in server.stdout.readline().split() if word.startswith("http"))
        finally:
            server.terminate()


@contextmanager
def browsing() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1440, "height": 900})


def saved_run(agents: int) -> Path:
    folder = scratch() / "run"
    timed(trajllm("run", "--agents", agents, "--days", 2, "--journal", 0, "--out", folder))
    return folder


def start_day_seconds(url: str) -> float:
    """The median of five requests after a first, each with a seed of its own."""
    answers = [httpx.post(f"{url}start_day", json={"numAgents": 100, "seed": seed}, timeout=60) for seed in range(6)]
    return statistics.median(answer.raise_for_status().elapsed.total_seconds() for answer in answers[1:])


def open_seconds(page: Page, url: str) -> float:
    """From asking for the page until the city, the agents and the updates are all drawn."""
    began = time.perf_counter()
    page.goto(url)
    for part in ("#map[data-run]", "#followed li"):
        page.wait_for_selector(part)
    page.evaluate("new Promise(requestAnimationFrame)")
    return time.perf_counter() - began


def frames_per_second(page: Page) -> float:
    """Over five seconds of the morning rush, from 07:45."""
    page.fill("#time", "225")
    before = page.inner_text("#clock")
    rate = page.evaluate(COUNT_FRAMES, 5)
    assert page.inner_text("#clock") > before, "the map was not playing"
    return rate


def visit(url: str, seed: int) -> tuple[list[str], int]:
    """One visitor asks for /start_day, then simulates. Returns the first's names, and the size of the second."""
    with httpx.Client(base_url=url, timeout=300, event_hooks={"response": [httpx.Response.raise_for_status]}) as client:
        agents = client.post("start_day", json={"numAgents": 100, "seed": seed}).json()["agents"]
        job = client.post("api/jobs", json={"agents": 100 + seed, "seed": seed}).json()
        while client.get(f"api/jobs/{job['id']}").json()["state"] in ("queued", "running"):
            time.sleep(0.25)
        date = client.get(f"api/runs/{job['id']}").json()["calendar"][0]["date"]
        day = client.get(f"api/runs/{job['id']}/days/{date}").content
    return [agent["name"] for agent in agents.values()], int(np.frombuffer(day, "<u4", 1)[0])


def crowd_of_visitors(url: str) -> tuple[int, int]:
    """How many got an error, and how many got a result that was not their own."""
    with ThreadPoolExecutor(VISITORS) as pool:
        visits = [pool.submit(visit, url, seed) for seed in range(VISITORS)]
    answered = {seed: each.result() for seed, each in enumerate(visits) if not each.exception()}
    own = {seed: (list(tg.make_personas(agents=100, seed=seed)["name"]), 100 + seed) for seed in answered}
    return VISITORS - len(answered), sum(answered[seed] != own[seed] for seed in answered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the two runs' sizes")
    playing, large = (round(agents * parser.parse_args().scale) for agents in (10_000, 100_000))

    def show(measure: str, result: object, target: str) -> None:
        print(f"{measure:<44}{result!s:<12}{target}", flush=True)

    show("Measure", "Result", "Target")
    with serving(saved_run(playing)) as url:
        show("/start_day, 100 agents, warm", f"{start_day_seconds(url):.2f} s", "under 1 s")
        with browsing() as page:
            open_seconds(page, url)
            show(f"{playing:,} agents playing", f"{frames_per_second(page):.0f} fps", "30 fps")
        errors, mixed = crowd_of_visitors(url)
        show(f"{VISITORS} visitors at once: errors", errors, "0")
        show(f"{VISITORS} visitors at once: others' results", mixed, "0")
    with serving(saved_run(large)) as url, browsing() as page:
        show(f"Opening {large:,} agents, first visit", f"{open_seconds(page, url):.2f} s", "under 3 s")
        print(f"The page says: {page.text_content('#notice') or 'nothing of a sample'}")


if __name__ == "__main__":
    main()
