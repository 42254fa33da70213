"""`ask`, `scenario`, and the model's options and reports in `run`."""

import json

import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from tests.llm.replies import sensible
from tests.llm.servers import ModelServer, Raw
from trajllm_graph.cli import trajllm
from trajllm_graph.scenario.events import load_scenario

NOTHING = {"to": None, "hours": None, "area": None, "crowd": None, "share": 1, "curfew": False, "weather": 0}
NOTHING |= {name: [] for name in ("roles", "close", "at_home", "stop", "slow", "open")}
TYPHOON = NOTHING | {
    "description": 'A "typhoon" stops the trains',
    "from": "2025-04-09",
    "to": "2025-04-10",
    "stop": ["transit"],
    "slow": [{"mode": "car", "speed": 0.5}],
    "weather": 0.9,
    "area": {"lat": 35.68, "lon": 139.7, "radius_km": 30},
}


def command(*args):
    result = CliRunner().invoke(trajllm, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_an_agent_answers_from_its_own_memories_and_the_run_is_unchanged(week):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in week.path.rglob("*")}

    before = snapshot()
    with ModelServer(lambda _: {"answer": "Noodles, mostly."}) as server:
        printed = command("ask", week.path, "--agent", 200, "What do you eat?", "--base-url", server.url)
    assert printed.startswith(week.agents.name[200])
    assert printed.endswith("Noodles, mostly.\n")
    shown = [json.loads(line) for line in server.requests[0].lines("Memory")]
    assert shown and set(shown) <= set(week.memories(200).text)
    assert snapshot() == before


def test_an_interview_has_no_fallback(week):
    with ModelServer(lambda _: Raw("No.")) as server, pytest.raises(tg.TrajLLMError, match="no usable answer"):
        week.ask(0, "Hello?", base_url=server.url)
    with pytest.raises(tg.InputError, match="needs a model"):
        week.ask(0, "Hello?")


def test_a_sentence_becomes_a_file_that_runs_after_a_wrong_reply_is_corrected(tmp_path):
    elsewhere = TYPHOON | {"area": {"lat": 51.5, "lon": 0, "radius_km": 3}}
    with ModelServer(lambda call: {"events": [TYPHOON if "km from" in call.data else elsewhere]}) as server:
        printed = command("scenario", "A typhoon\non Wednesday", "--out", tmp_path / "a.toml", "--base-url", server.url)
    assert (tmp_path / "a.toml").read_text() in printed
    assert "from = 2025-04-09" in printed
    (event,) = load_scenario(tmp_path / "a.toml").events
    assert (event.description, event.stop, event.slow) == (TYPHOON["description"], ["transit"], {"car": 0.5})
    assert len(server.requests) == 2


def test_a_scenario_with_no_effect_is_not_written(tmp_path):
    idle = NOTHING | {"description": "Nothing", "from": "2025-04-09"}
    with ModelServer(lambda _: {"events": [idle]}) as server, pytest.raises(tg.TrajLLMError, match="no effect"):
        tg.write_scenario("Hello", tmp_path / "a.toml", base_url=server.url)
    assert not list(tmp_path.iterdir())


def test_run_reports_the_estimate_and_then_the_spending(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ModelServer(lambda call: Raw("No.") if call.kind == "personas" else sensible(call)) as server:
        run = ("run", "--planner", "llm-day", "--agents", 2, "--days", 1, "--base-url", server.url, "--model", "llama")
        assert "cost unknown" in command(*run, "--dry-run")
        assert json.loads(command(*run, "--dry-run", "--price", 1, 2, "--json"))["dollars"] > 0
        assert not server.requests and not list(tmp_path.iterdir())
        printed = command(*run)
    assert f"llama: {len(server.requests)} calls, {server.tokens:,} tokens, cost unknown" in printed
    assert "1 of 5 questions fell back: the reply is not JSON (1)" in printed


def test_personas_can_be_written_by_a_model(tmp_path):
    with ModelServer() as server:
        command("personas", "--agents", 3, "--model", "llama", "--base-url", server.url, "--out", tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text().count("Likes quiet mornings") >= 3
