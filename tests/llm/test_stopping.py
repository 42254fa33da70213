"""Runs that are stopped and resumed, and what happens to the user's key."""

import collections
import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest

import trajllm_graph as tg
from tests.invariants import assert_same_tables
from tests.llm.replies import sensible
from tests.llm.servers import ModelServer

KEY = "sk-test-0123456789abcdef"
OPTIONS = {"planner": "llm-day", "agents": 5, "days": 2}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with ModelServer() as server:
        return tg.simulate(**OPTIONS, base_url=server.url, out=tmp_path_factory.mktemp("llm") / "run")


def repeats(server):
    return sum(count - 1 for count in collections.Counter(json.dumps(call.body) for call in server.requests).values())


def assert_same_run(run, unbroken):
    assert_same_tables(run, unbroken)
    assert run.memories(1).equals(unbroken.memories(1))
    assert run.manifest["model"]["fallbacks"] == 0


def test_a_budget_is_a_hard_stop_and_a_resume_pays_nothing_twice(unbroken, tmp_path):
    budget = unbroken.manifest["model"]["dollars"] * 0.8
    with ModelServer() as server:
        with pytest.raises(tg.RunStopped, match=r"larger --budget.*trajllm resume"):
            tg.simulate(**OPTIONS, base_url=server.url, budget=budget, out=tmp_path / "run")
        stopped = tg.Run(tmp_path / "run")
        assert not stopped.finished
        assert 0 < stopped.manifest["model"]["dollars"] <= budget
        assert stopped.manifest["model"]["tokens"] == server.tokens
        run = tg.resume(stopped, budget=1)
    assert_same_run(run, unbroken)
    assert run.manifest["model"] == unbroken.manifest["model"]


def test_after_a_dead_server_a_resume_equals_an_unbroken_run(unbroken, tmp_path):
    calls = itertools.count()

    def dying(call):
        if next(calls) == 13:
            server.die()
        return sensible(call)

    with ModelServer(dying) as server, pytest.raises(tg.RunStopped, match="no answer"):
        tg.simulate(**OPTIONS, base_url=server.url, out=tmp_path / "run", max_fallback_share=1)
    with ModelServer() as moved:
        assert_same_run(tg.resume(tmp_path / "run", base_url=moved.url), unbroken)
    assert len(moved.requests) < unbroken.manifest["model"]["calls"] - 10


def test_after_kill_9_only_the_call_in_flight_is_made_again(unbroken, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    calls = itertools.count()

    def killing(call):
        if next(calls) == 14:
            process.kill()
        return sensible(call)

    with ModelServer(killing) as server:
        options = [
            f"--{name}={value}" for name, value in (OPTIONS | {"base-url": server.url, "concurrency": 1}).items()
        ]
        process = subprocess.Popen(
            [Path(sys.executable).with_name("trajllm"), "run", *options, "--out", tmp_path / "run"]
        )
        assert process.wait(300) != 0
        files = list(filter(Path.is_file, tmp_path.rglob("*")))
        assert not [file for file in files if KEY.encode() in file.read_bytes() or "chroma" in file.parts]
        assert_same_run(tg.resume(tmp_path / "run"), unbroken)
    assert 1 <= repeats(server) <= 2  # and perhaps one whose reply had not yet been written


def test_workers_ask_for_each_pooled_day_once_and_give_the_same_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("trajllm_graph.persona.population.SHARD_SIZE", 20)
    options = {"planner": "llm-shared", "agents": 40, "days": 1, "journal": 0, "concurrency": 2}
    with ModelServer() as server:
        pooled = tg.simulate(**options, base_url=server.url, workers=2, out=tmp_path / "two")
        assert (pooled.shards, repeats(server)) == (2, 0)
        assert server.most_in_flight <= 2
        assert_same_tables(pooled, tg.simulate(**options, base_url=server.url, out=tmp_path / "one"))


def test_a_fork_reuses_its_parents_replies(unbroken, tmp_path):
    with ModelServer() as server:
        assert_same_run(tg.fork(unbroken, "2025-04-08", base_url=server.url, out=tmp_path / "fork"), unbroken)
    assert not server.requests


def test_a_missing_or_wrong_key_leaves_no_folder(tmp_path, monkeypatch):
    with pytest.raises(tg.InputError, match="OPENAI_API_KEY"):
        tg.simulate(**OPTIONS, out=tmp_path / "run")
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with ModelServer(key=KEY) as server, pytest.raises(tg.InputError, match="key was refused"):
        tg.simulate(**OPTIONS, base_url=server.url, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_the_key_is_in_no_file_and_goes_only_where_its_owner_sent_it(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(key=KEY) as server:
        options = {"planner": "llm-day", "agents": 1, "days": 1, "budget": 1000, "price": (0, 0)}
        run = tg.simulate(**options, base_url=f"{server.url}?token=hush", out=tmp_path / "run")
        assert tg.resume(run, 2).finished
        for file in filter(Path.is_file, run.path.rglob("*")):
            assert not any(secret in file.read_bytes() for secret in (KEY.encode(), b"hush")), file

        monkeypatch.setenv("OPENAI_API_KEY", theirs := "sk-someone-who-was-given-the-run")
        server.key = theirs
        for use in (lambda: tg.resume(run, 3), lambda: run.ask(0, "How are you?")):
            with pytest.raises(tg.RunStopped, match="--base-url"):
                use()
        assert not any(theirs in str(call.headers) for call in server.requests)
        resumed = tg.resume(run, 3, base_url=server.url)
    assert resumed.finished
    assert (resumed.settings.budget, resumed.settings.price) == (2, None)


def test_a_model_object_runs_and_must_be_given_again_to_resume(tmp_path):
    from langchain_core.language_models import FakeListChatModel

    plan = [{"activity": "sleep", "category": "home", "until": "04:00"}]
    model = FakeListChatModel(responses=[json.dumps({"reason": "tired", "plan": plan, "summary": "Slept."})])
    personas = tg.make_personas(agents=1)
    run = tg.simulate(planner="llm-day", personas=personas, days=1, model=model, out=tmp_path / "run")
    assert list(run.stays.decided_by) == ["llm"]
    with pytest.raises(tg.InputError, match="Pass it again"):
        tg.resume(run, 2)
    assert len(tg.resume(run, 2, model=model).dates) == 2


def test_a_survey_run_loads_no_client_even_with_a_key():
    code = "import sys, trajllm_graph as tg; tg.simulate(agents=2, days=1, journal=0); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env={"OPENAI_API_KEY": KEY}, text=True).split()
    assert not {"openai", "langchain_openai", "langchain_community", "trajllm_graph.llm.client"} & set(loaded)
