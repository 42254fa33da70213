"""Every kind of call against a real llama.cpp server. Its tiny model tests the protocol and our checks, not realism."""

import os
import socket
import subprocess
import time
import urllib.request

import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible
from trajllm_graph.activity.llm import plans, shared, step
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.llm.record import usage
from trajllm_graph.settings import Settings

# Replies that a server's grammar rules out. A small model may still ramble until it is cut off, or talk nonsense.
PROTOCOL_FAULTS = ("HTTP", "not JSON", "is missing", "not one of", "items", "HH:MM", "rejected", "timeout")


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """The options that reach a running server."""
    program, weights = os.environ.get("TRAJLLM_LLAMA_SERVER"), os.environ.get("TRAJLLM_GGUF")
    if not (program and weights):
        pytest.skip('llama.cpp is not set up: run eval "$(.ci/model-server FOLDER)"')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = f"--host 127.0.0.1 --port {port} --ctx-size 4096 --parallel 1 --threads 1 --jinja".split()
    with (log := tmp_path_factory.mktemp("llama") / "log").open("w") as output:
        server = subprocess.Popen([program, "--model", weights, *arguments], stdout=output, stderr=output)
    try:
        while not healthy(port):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield {"base_url": f"http://127.0.0.1:{port}/v1", "model": "smollm2", "timeout": 900}
    finally:
        server.kill()
        server.wait()


def healthy(port):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture(autouse=True)
def few_calls(monkeypatch):
    monkeypatch.setattr("trajllm_graph.llm.resolver.REPLY_ATTEMPTS", 1)
    monkeypatch.setattr(step, "MOST_CALLS", 2)
    monkeypatch.setattr(shared, "DAYS_PER_POOL", 1)


def assert_understood(used, *kinds):
    assert used["by_kind"].keys() >= set(kinds)
    assert all(used["by_kind"][kind]["reply_tokens"] for kind in kinds)
    assert not [cause for cause in used["fallback_causes"] if any(fault in cause for fault in PROTOCOL_FAULTS)]


def simulate(llama, tmp_path, **options):
    run = tg.simulate(**llama, days=1, max_fallback_share=1, out=tmp_path / "run", **options)
    assert_feasible(run)
    return run


def test_personas_days_summaries_and_an_interview(llama, tmp_path, monkeypatch):
    run = simulate(llama, tmp_path, planner="llm-day", agents=1, start="2025-08-31")  # a week and a month end
    assert_understood(run.manifest["model"], "personas", "day", "summary")
    assert run.manifest["model"]["by_kind"]["summary"]["questions"] == 3
    assert run.manifest["model"]["fallbacks"] < run.manifest["model"]["questions"]
    assert run.manifest["model"]["dollars"] is None
    monkeypatch.setattr("trajllm_graph.llm.resolver.REPLY_ATTEMPTS", 8)  # an interview has no fallback
    assert run.ask(0, "What did you do on Sunday?", timeout=900)["answer"]


def test_steps(llama, tmp_path):
    run = simulate(llama, tmp_path, planner="llm-step", personas=tg.make_personas(agents=1))
    assert_understood(run.manifest["model"], "step")


def test_the_pool(llama, tmp_path):
    assert_understood(simulate(llama, tmp_path, planner="llm-shared", agents=1).manifest["model"], "day")


def test_destinations(llama, tmp_path):
    personas = tg.make_personas(agents=1)
    trips = {seed: len(tg.simulate(personas=personas, days=1, seed=seed, journal=0).trips) for seed in range(8)}
    run = simulate(llama, tmp_path, destinations="llm", personas=personas, seed=max(trips, key=trips.get))
    assert_understood(run.manifest["model"], "recommend", "pick")
    assert run.manifest["model"]["by_kind"]["pick"]["fallbacks"] == 0


def test_a_replan(llama, tmp_path):
    facts = {"person": "A nurse, 40.", "today": "Monday", "now": "19:00 at home", "failed": "meal@restaurant"}
    facts |= {"draft": "sleep@home to 04:00", **dict.fromkeys(("places", "memories", "events", "fixed"), ())}
    with Llm(Settings(**llama), Access(llama["base_url"]), tmp_path) as llm:
        llm.ask(Question("replan", facts, plans.PLAN, plans.read_plan, plans.PLAN_TOKENS))
    assert_understood(usage(tmp_path), "replan")


def test_a_scenario_is_written_whole_or_refused_for_its_content(llama, tmp_path):
    try:
        written = tg.write_scenario("Bars are closed on 9 April.", tmp_path / "bars.toml", **llama)
    except tg.TrajLLMError as error:
        assert "no usable answer" in str(error)
        assert not any(fault in str(error) for fault in PROTOCOL_FAULTS)
        assert not (tmp_path / "bars.toml").exists()
    else:
        assert written.events
        assert (tmp_path / "bars.toml").exists()
