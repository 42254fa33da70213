"""LangSmith and Studio with a model."""

import collections

import pytest
from langsmith.utils import get_env_var

import trajllm_graph as tg
from tests.invariants import assert_same_tables
from tests.llm.replies import REASON, sensible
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
    nodes = ("recall_memories", "choose_activity", "llm_destination", "travel_and_stay", "summarize_memory")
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


def test_in_studio_a_models_choice_can_be_edited_before_its_destination():
    from langgraph.checkpoint.memory import InMemorySaver

    from trajllm_graph.studio import agent_day

    graph, thread = agent_day.copy({"checkpointer": InMemorySaver()}), {"configurable": {"thread_id": "1"}}
    with ModelServer() as server:
        context = {"planner": "llm-step", "destinations": "llm", "model": "llama", "base_url": server.url}
        graph.invoke({"days_before": 1}, thread, context=context, interrupt_before=["llm_destination"])
        assert graph.get_state(thread).values["activity"] == "shopping"
        graph.update_state(thread, {"activity": "sport", "category": "outdoors"})
        story = "\n".join(graph.invoke(None, thread, context=context)["story"])
    assert " sport at " in story
    assert f"decided by llm. {REASON}" in story
    assert "sport@outdoors" in server.of_kind("pick")[0].data
    assert {call.body["model"] for call in server.requests} == {"llama"}
    assert len(server.of_kind("summary")) == 1  # the day before was free
