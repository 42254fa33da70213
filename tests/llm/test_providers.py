"""Servers and models that differ from OpenAI's. Each mock follows its provider's documentation or reported errors."""

import json
import re

import pytest
from langchain_openai import ChatOpenAI

import trajllm_graph as tg
from tests.llm.replies import sensible
from tests.llm.servers import ModelServer, Raw
from tests.llm.test_client import GOOD, asking, in_turn, question, questions
from tests.llm.test_commands import command
from trajllm_graph.errors import RunStopped
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.chat import Chat, Request
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.record import usage
from trajllm_graph.settings import Settings

ANSWERS = ["A quiet day."] * 17


def thinker(tokens, form):
    """Thinks for so many tokens before it answers: out of sight, in tags, or after a tag that its template opened."""

    def answer(call):
        spent = min(tokens, limit := call.body["max_tokens"])
        thoughts = ('Perhaps {"summary": "A draft."} will do. ' * spent)[: 4 * spent]
        before = {"hidden": "", "tagged": f"<think>{thoughts}", "untagged": "Hmm " * spent}[form]
        hidden = spent if form == "hidden" else 0
        if limit < tokens + 10:
            return Raw(before, finish="length", thinking=hidden)
        return Raw((before and f"{before}</think>") + json.dumps(GOOD), thinking=hidden)

    return answer


@pytest.mark.parametrize("form", ["hidden", "tagged", "untagged"])
@pytest.mark.parametrize(("tokens", "wasted"), [(900, 1), (10_000, 35)])
def test_an_unknown_thinking_model_is_given_room_after_its_first_cut_off(form, tokens, wasted, tmp_path):
    with asking(thinker(tokens, form), tmp_path, model="qwen3:8b") as (llm, server):
        assert llm.ask_all(questions(17)) == ANSWERS
    assert 17 < len(server.requests) <= 17 + wasted


def test_a_model_that_never_stops_thinking_is_blamed_for_that(tmp_path):
    with (
        asking(thinker(10**6, "hidden"), tmp_path, model="qwen3:8b") as (llm, server),
        pytest.raises(RunStopped, match=r"cut off while thinking.*thinking turned off"),
    ):
        llm.ask_all(questions(40))
    assert max(call.body["max_tokens"] for call in server.requests) == 16_060


def test_a_known_model_that_must_think_has_room_and_no_temperature(tmp_path):
    with asking(thinker(900, "hidden"), tmp_path, model="openai/gpt-6-astra", temperature=0) as (llm, server):
        llm.ask(question())
    (call,) = server.requests
    assert call.body["reasoning_effort"] == "low"
    assert "temperature" not in call.body
    assert usage(tmp_path)["unsupported"] == ["temperature"]


def test_openai_itself_is_sent_only_the_limit_that_it_accepts(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-never-sent")
    options = Chat(Settings(), Access())._request_options(Request("probe", [], {}, 10, 0))
    assert (options.get("max_tokens"), options["max_completion_tokens"]) == (None, 10)


def test_a_server_that_ignores_response_format_is_told_the_schema(tmp_path):
    def claude(call):
        told = '"required":["summary"]' in call.body["messages"][0]["content"]
        return GOOD if told else {"diary": "A quiet day."}

    with asking(claude, tmp_path, model="claude-haiku-4-5") as (llm, server):
        assert llm.ask_all(questions(17)) == ANSWERS
    assert len(server.requests) == 18
    assert "JSON" in server.requests[0].body["messages"][0]["content"]


def invalid(message):
    return Raw(status=400, error={"message": message})


def google_error(status, message, *details):
    return Raw(status=status, body=[{"error": {"code": status, "message": message, "details": details}}])


def gemini(call):
    if "seed" in call.body:
        return google_error(400, 'Invalid JSON payload received. Unknown name "seed": Cannot find field.')
    if call.body.keys() >= {"max_tokens", "max_completion_tokens"}:
        return google_error(400, "max_tokens and max_completion_tokens cannot both be set")


def azure(call):
    if "max_tokens" in call.body:
        return invalid("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if "temperature" in call.body:
        return invalid("Unsupported value: 'temperature' does not support 0.5 with this model.")
    if keyword := re.search('"(maxLength|pattern|minItems|maxItems)"', json.dumps(call.schema)):
        return invalid(f"Invalid schema for response_format '{call.kind}': '{keyword[1]}' is not permitted.")


def strict(call):
    if "max_completion_tokens" in call.body:
        return Raw(status=422, body={"detail": [{"type": "extra_forbidden", "loc": ["max_completion_tokens"]}]})
    if "response_format" in call.body:
        return invalid("This response_format type is unavailable now")


@pytest.mark.parametrize(
    ("provider", "left_out"),
    [
        (gemini, ["max_tokens", "seed"]),
        (azure, ["max_tokens", "schema limits", "temperature"]),
        (strict, ["max_completion_tokens", "response_format"]),
    ],
)
def test_what_a_server_refuses_is_left_out_once_and_for_all(provider, left_out, tmp_path):
    with asking(lambda call: provider(call) or GOOD, tmp_path, model="mine", temperature=0.5) as (llm, server):
        assert llm.ask_all(questions(17)) == ANSWERS
    assert len(server.requests) == 17 + len(left_out)
    assert usage(tmp_path)["unsupported"] == left_out
    last = server.requests[-1].body
    assert last.keys() & {"max_tokens", "max_completion_tokens"}
    assert ('"maxLength":50' in last["messages"][0]["content"]) == (provider is not gemini)


def test_a_whole_run_on_azure_keeps_the_schemas_limits_and_says_what_was_left_out(tmp_path):
    def answer(call):
        if refusal := azure(call):
            return refusal
        told = call.body["messages"][0]["content"].partition("JSON Schema: ")[2]
        call.body["response_format"]["json_schema"]["schema"] = json.loads(told)
        return sensible(call)

    with ModelServer(answer) as server:
        options = ("--planner", "llm-day", "--agents", 3, "--days", 1, "--temperature", 0.5, "--model", "mine")
        printed = command("run", *options, "--base-url", server.url, "--out", tmp_path / "run")
    assert "does not take it: max_tokens, schema limits, temperature." in printed
    run = tg.load_run(tmp_path / "run")
    assert (run.manifest["model"]["fallbacks"], run.settings.temperature) == (0, 0.5)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (google_error(400, "API key not valid."), "API key not valid."),
        (Raw(status=400, body={"error": "model is required"}), "model is required"),
        (Raw(status=400, body={"detail": "No such route"}), "No such route"),
        (invalid("Invalid max_tokens value, the valid range is [1, 50]"), "the valid range"),
        (invalid("Neither max_tokens nor max_completion_tokens is supported"), "Neither"),
    ],
)
def test_a_bad_request_shows_the_servers_words_and_never_loses_its_limit(reply, said, tmp_path):
    with asking(lambda _: reply, tmp_path) as (llm, server), pytest.raises(RunStopped, match=f"HTTP 400.*{said}"):
        llm.ask(question())
    assert all(call.body.keys() & {"max_tokens", "max_completion_tokens"} for call in server.requests)


def gemini_quota(period):
    violation = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]}
    return google_error(429, "You exceeded your current quota.", violation, {"retryDelay": "0.3s"})


def test_geminis_quota_for_a_minute_is_waited_for_and_its_quota_for_a_day_stops(tmp_path):
    with asking(in_turn(gemini_quota("Minute"), GOOD, gemini_quota("Day")), tmp_path) as (llm, server):
        assert llm.ask(question(0)) == "A quiet day."
        with pytest.raises(RunStopped, match="quota"):
            llm.ask(question(1))
    limited, answered, _ = server.requests
    assert answered.began >= limited.ended + 0.3


def test_a_users_client_for_the_responses_api_gets_a_limit_and_a_schema(tmp_path):
    with ModelServer(lambda _: invalid("Not here")) as server, pytest.raises(RunStopped, match="Not here"):
        model = ChatOpenAI(model="gpt-6-luna", base_url=server.url, api_key="mine", reasoning={"effort": "low"})
        access = Access.given(model)
        with Llm(Settings(**access.settings), access, tmp_path) as llm:
            llm.ask(question())
    (call,) = server.requests
    assert (call.body["max_output_tokens"], call.body["text"]["format"]["name"]) == (4060, "summary")
