"""Calls to a real llama.cpp and a real Ollama. Their tiny model tests the protocol and our checks, not realism."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible
from trajllm_graph.llm import schema
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.llm.record import usage
from trajllm_graph.planners import briefing, shared, step
from trajllm_graph.settings import Settings

# Replies that a server's grammar rules out. A small model may still ramble until it is cut off, or talk nonsense.
PROTOCOL_FAULTS = ("HTTP", "not JSON", "is missing", "not one of", "items", "HH:MM", "rejected", "timeout")


def installed(variable):
    """The program that a variable names, the model's weights, and a free address."""
    program, weights = os.environ.get(variable), os.environ.get("TRAJLLM_GGUF")
    if not (program and weights):
        pytest.skip(f'{variable} is not set up: run eval "$(.ci/model-server FOLDER)"')
    with socket.create_server(("127.0.0.1", 0)) as free:
        return program, weights, free.getsockname()[1]


@contextmanager
def serving(command, port, folder, env=None):
    """The options that reach a server, once it is up."""
    with (log := folder / "log").open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, env=env)
    try:
        while not healthy(port):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield {"base_url": f"http://127.0.0.1:{port}/v1", "model": "smollm2", "timeout": 900}
    finally:
        server.terminate()  # so that Ollama stops its runner
        server.wait()


def healthy(port):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/v1/models", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    program, weights, port = installed("TRAJLLM_LLAMA_SERVER")
    arguments = f"--host 127.0.0.1 --port {port} --ctx-size 4096 --parallel 1 --threads 1 --jinja".split()
    with serving([program, "--model", weights, *arguments], port, tmp_path_factory.mktemp("llama")) as options:
        yield options


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    program, weights, port = installed("TRAJLLM_OLLAMA")
    home = tmp_path_factory.mktemp("ollama")
    env = {"HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    (home / "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_thread 1\n")
    with serving([program, "serve"], port, home, env) as options:
        subprocess.run([program, "create", options["model"]], cwd=home, env=env, check=True, capture_output=True)
        yield options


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
        llm.ask(briefing.plan_question("replan", facts, tg.load_city("tokyo").categories))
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


def test_a_day_on_ollama(ollama, tmp_path):
    run = simulate(ollama, tmp_path, planner="llm-day", personas=tg.make_personas(agents=1), temperature=0)
    assert_understood(run.manifest["model"], "day", "summary")
    assert run.manifest["model"]["unsupported"] == []


@pytest.mark.parametrize("server", ["llama", "ollama"])
def test_a_real_server_keeps_to_the_limit_on_a_reply(server, request, tmp_path):
    options = request.getfixturevalue(server)
    long = schema.fields(days=schema.listing(schema.choice(["Monday"]), 100, 100))
    with Llm(Settings(**options, max_fallback_share=1), Access(options["base_url"]), tmp_path) as llm:
        assert llm.ask(Question("probe", {}, long, list, reply_tokens=5)) is None
    assert (usage(tmp_path)["reply_tokens"], usage(tmp_path)["fallback_causes"]) == (15, {"cut off": 1})


def test_ollama_says_which_model_it_lacks(ollama, tmp_path):
    with pytest.raises(tg.InputError, match=r"There is no model 'absent'.*It said: .*not found"):
        simulate(ollama | {"model": "absent"}, tmp_path, planner="llm-day", agents=1)
