"""LangSmith and Studio with a model."""

import collections

import pytest
from langsmith.utils import get_env_var

import trajllm_graph as tg
from tests.invariants import assert_same_tables
from tests.llm.replies import sensible
from tests.llm.servers import ModelServer, Raw, TraceServer

KEY = "sk-test-0123456789abcdef"
OPTIONS = {"planner": "llm-step", "destinations": "llm", "agents": 4, "days": 2, "traced": 2}


@pytest.fixture
def langsmith(monkeypatch):
    """A LangSmith on loopback, named by the usual variables. Its client caches them, and itself."""
    with TraceServer() as server:
        monkeypatch.setenv("LANGSMITH_ENDPOINT", server.address)
        monkeypatch.setenv("LANGSMITH_API_KEY", "mock")
        monkeypatch.setattr("langsmith.run_trees._CLIENT", None)
        get_env_var.cache_clear()
        yield server
    get_env_var.cache_clear()


def test_each_sampled_agent_day_is_one_trace_without_the_key(langsmith, tmp_path, monkeypatch):
    traced, errors = tg.make_personas(agents=4).name[0], []

    def answer(call):
        return errors.pop() if errors and call.kind == "step" and traced in call.data else sensible(call)

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(answer) as server:
        options = OPTIONS | {"base_url": f"{server.url}?token=hush"}
        plain = tg.simulate(**options, out=tmp_path / "plain")
        assert not langsmith.received

        monkeypatch.setenv("LANGSMITH_TRACING", "true")
        get_env_var.cache_clear()
        errors.append(Raw(status=500, error={"message": f"Failed for {KEY}"}))
        assert_same_tables(plain, tg.simulate(**options, out=tmp_path / "traced"))
        tg.simulate(agents=30, days=1, journal=0)  # the survey planner has nothing to trace

    runs = langsmith.runs()
    roots = {run["id"]: run for run in runs if not run.get("parent_run_id")}
    labels = [(run["name"], *map(run["extra"]["metadata"].get, ("agent", "date", "run"))) for run in roots.values()]
    assert sorted(labels) == [("agent_day", agent, f"2025-04-0{day}", "traced") for agent in (0, 2) for day in (7, 8)]
    names = collections.defaultdict(set)
    for run in runs:
        names[run["trace_id"]].add((run["run_type"], run["name"]))
    nodes = (
        "draft",
        "respond_to_events",
        "plan_together",
        "recall_memories",
        "choose_activity",
        "llm_destination",
        "travel_and_stay",
        "summarize_memory",
    )
    expected = {("chain", node) for node in nodes} | {("tool", "llm_destination")}
    expected |= {("llm", f"model:{kind}") for kind in ("step", "recommend", "pick", "summary")}
    assert names.keys() == roots.keys()
    assert all(expected <= found for found in names.values())
    parents = {run["id"]: run["name"] for run in runs}
    assert {parents[run["parent_run_id"]] for run in runs if run["name"] == "model:summary"} == {"summarize_memory"}
    assert any("HTTP 500" in str(run.get("error")) for run in runs)
    assert not any(secret in body for _, body in langsmith.received for secret in (KEY.encode(), b"hush"))


def test_studio_shows_why_a_model_stopped():
    from langgraph_api.serde import default

    assert default(tg.RunStopped("The key was refused."))["message"] == "The key was refused."


@pytest.mark.parametrize("planner", ["llm-day", "llm-shared"])
def test_the_mornings_decisions_are_in_each_agents_trace(langsmith, planner, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    get_env_var.cache_clear()
    with ModelServer() as server:
        options = {"agents": 4, "days": 5, "traced": 1, "scenario": "typhoon", "base_url": server.url}
        tg.simulate(planner=planner, **options, out=tmp_path / "run")
    runs = {run["id"]: run for run in langsmith.runs()}
    inside = {(runs.get(run.get("parent_run_id"), {}).get("name"), run["name"]) for run in runs.values()}
    assert sum(run["name"] == "agent_day" for run in runs.values()) == 5
    assert {("agent_day", "draft"), ("agent_day", "live_day"), ("live_day", "choose_mode")} <= inside
    own = {("draft", "model:day"), ("draft", "chroma_memories")}
    assert (own if planner == "llm-day" else {(None, "model:day")}) <= inside
    assert any(b"Hears: A typhoon" in body for _, body in langsmith.received)
