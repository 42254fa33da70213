"""Prices, and a budget that holds however a server bills."""

import json
from functools import cached_property
from typing import ClassVar

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI
from langchain_openai.data._profiles import _PROFILES

import trajllm_graph as tg
from tests.llm.servers import DROPPED, ModelServer, Raw
from tests.llm.test_client import GOOD, asking, in_turn, question, questions
from tests.llm.test_commands import command
from trajllm_graph.errors import RunStopped
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.budget import Tokens, price_of, read_ledger
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.record import usage
from trajllm_graph.settings import DEFAULT_MODEL, Settings

RATE = 5  # dollars for a million tokens
LIMITS = {"budget": 0.05, "price": (RATE, RATE), "max_fallback_share": 1}
ANSWER = json.dumps(GOOD)


def rates(model, base_url=None):
    price = price_of(Settings(model=model, base_url=base_url))
    return price and (round(price(Tokens(1000, 0)) * 1000, 4), round(price(Tokens(0, 1000)) * 1000, 4))


def test_the_default_model_is_current_and_is_asked_not_to_reason(tmp_path):
    assert _PROFILES[DEFAULT_MODEL].get("status") != "deprecated"
    assert DEFAULT_MODEL in command("run", "--help")
    with asking(in_turn(), tmp_path) as (llm, server):
        llm.ask(question())
    assert server.requests[0].body["reasoning_effort"] == "none"
    assert server.requests[0].body["max_completion_tokens"] == 60


def test_current_openai_models_have_a_price():
    assert all(map(rates, [DEFAULT_MODEL, "gpt-5.4-mini", "gpt-5.6-terra", "gpt-6.2-sol", "gpt-6.3-astra"]))


@pytest.mark.parametrize(
    ("model", "base_url", "expected"),
    [
        ("gpt-4o-mini", None, (0.15, 0.6)),
        ("ft:gpt-4o-mini-2024-07-18:org::id", None, (0.3, 1.2)),
        ("gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai", (0.3, 2.5)),
        ("claude-haiku-4-5", "http://localhost:4000/v1", (1, 5)),  # through a proxy
        ("langchain:claude-haiku-4-5", None, (1, 5)),
        ("gpt-35-turbo-0125", "http://localhost:4000/v1", (0.5, 1.5)),  # only in langchain-community's list
        ("deepseek-r1:8b", "http://localhost:11434/v1", None),
    ],
)
def test_a_price_is_looked_up_by_server_and_then_by_name(model, base_url, expected):
    assert rates(model, base_url) == expected


def rambling(field):
    """Writes 3,000 tokens, unless this field of the request stops it."""
    return lambda call: Raw(ANSWER + " " * (4 * call.body.get(field, 3000) - len(ANSWER)), finish="length")


def failing(status):
    return lambda call: Raw(ANSWER, status=status if call.body["seed"] % 8 == 1 else 200, billed=True, thinking=50)


BILLING = {
    "reads only max_tokens": rambling("max_tokens"),
    "reads only max_completion_tokens": rambling("max_completion_tokens"),
    "reads no limit": rambling("neither"),
    "thinks past the limit, in the total alone": lambda _: Raw(ANSWER, thinking=900),
    "bills, then drops the connection": failing(DROPPED),
    "bills, then answers 504": failing(504),
}


@pytest.mark.parametrize("own", [False, True], ids=["by name", "as an object"])
@pytest.mark.parametrize("habit", BILLING)
def test_a_budget_is_a_hard_stop_even_over_resumes(habit, own, tmp_path):
    with ModelServer(BILLING[habit], latency=0.01) as server:
        model = ChatOpenAI(model="mock", base_url=server.url, api_key="mine").with_retry() if own else None
        access = Access.given(model, server.url)
        for _ in range(3):
            with (
                Llm(Settings(**LIMITS | access.settings), access, tmp_path) as llm,
                pytest.raises(RunStopped, match="budget"),
            ):
                llm.ask_all(questions(500))
    spent, used = server.tokens * RATE / 1e6, usage(tmp_path)
    assert 0.01 < spent <= read_ledger(tmp_path).dollars + 1e-9 <= 0.05 + 2e-9
    assert used["calls"] == len(server.requests)
    assert used["dollars"] + used["unconfirmed_dollars"] == pytest.approx(read_ledger(tmp_path).dollars, abs=1e-5)


def test_a_call_that_cannot_have_been_billed_costs_nothing(tmp_path):
    with asking(in_turn(Raw(status=429)), tmp_path, **LIMITS) as (llm, server):
        llm.ask(question(0))
    with Llm(Settings(**LIMITS), Access(server.url), tmp_path) as llm, pytest.raises(RunStopped, match="no connection"):
        llm.ask(question(1))
    assert read_ledger(tmp_path).dollars == pytest.approx(server.tokens * RATE / 1e6)


class Wordy(BaseChatModel):
    """Another provider's model, which writes up to its limit."""

    num_predict: int | None = None
    temperature: float | None = None
    max_retries: int = 2
    calls: ClassVar[list] = []
    _llm_type: ClassVar[str] = "wordy"

    @cached_property
    def client(self):
        return {"max_retries": self.max_retries}

    def _generate(self, messages, stop=None, run_manager=None):
        written = self.num_predict or 20_000
        self.calls.append((100 + written, self.temperature, self.client["max_retries"]))
        used = {"input_tokens": 100, "output_tokens": written, "total_tokens": 100 + written}
        return ChatResult(generations=[ChatGeneration(message=AIMessage(ANSWER, usage_metadata=used))])


@pytest.mark.parametrize(("theirs", "limit"), [(None, 60), (2000, 2000), (64_000, 60)])
def test_another_providers_model_gets_a_limit_or_keeps_its_own(theirs, limit, tmp_path):
    Wordy.calls.clear()
    access = Access.given(model := Wordy(num_predict=theirs, profile={"max_output_tokens": 64_000}))
    assert model.client["max_retries"] == 2
    settings = Settings(**LIMITS | access.settings, temperature=0.2)
    with Llm(settings, access, tmp_path) as llm, pytest.raises(RunStopped, match="budget"):
        llm.ask_all(questions(500))
    assert set(Wordy.calls) == {(100 + limit, 0.2, 0)}
    assert 0.03 < sum(tokens for tokens, *_ in Wordy.calls) * RATE / 1e6 <= 0.05
    assert model.num_predict == theirs


def test_a_dry_run_allows_for_thinking():
    options = {"planner": "llm-day", "agents": 3, "days": 1, "price": (1, 1)}
    plain, always, unknown = (tg.estimate(model=name, **options) for name in (DEFAULT_MODEL, "gpt-6-astra", "qwen3:8b"))
    assert (plain.thinking_tokens, plain.dollars_if_thinking) == (0, None)
    assert always.tokens - plain.tokens == always.thinking_tokens == 1000 * plain.calls
    assert unknown.dollars == plain.dollars < always.dollars == unknown.dollars_if_thinking
