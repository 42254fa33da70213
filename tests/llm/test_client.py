"""One question at a time: retries, faults, money and the record."""

import base64
import itertools
import json
import threading
import time
from contextlib import contextmanager

import pytest
from langchain_core.language_models import FakeListChatModel

from tests.llm.servers import ModelServer, Raw
from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.llm import schema
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.llm.record import usage
from trajllm_graph.memory.llm import words_of
from trajllm_graph.settings import Settings

GOOD = {"summary": "A quiet day."}
KEY = "sk-test-0123456789abcdef"


def question(number=0):
    facts = {"level": "day", "notes": [f"note {number}"]}
    return Question("summary", facts, schema.fields(summary=schema.text(50)), words_of, 20)


def questions(count, first=0):
    return [question(number) for number in range(first, first + count)]


def in_turn(*replies):
    """These replies, and then good ones."""
    waiting = iter(replies)
    return lambda call: next(waiting, GOOD)


@contextmanager
def asking(answer, folder, server_options=None, **settings):
    with (
        ModelServer(answer, **server_options or {}) as server,
        Llm(Settings(**settings), Access(server.url), folder) as llm,
    ):
        yield llm, server


FAULTS = {
    "HTTP 500": Raw(status=500),
    "HTTP 429": Raw(status=429),
    "refusal": Raw(refusal="I can't help with that."),
    "cut off": Raw('{"summary": "A qui', finish="length"),
    "the reply is not JSON": Raw("Sure! Here is the summary."),
    "summary is missing, or is no string": {"summary": 7},
    "the text is empty": {"summary": " "},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_retried_and_if_it_lasts_is_a_counted_fallback(cause, tmp_path):
    once = in_turn(FAULTS[cause])

    def answer(call):
        return {"ok": True} if call.kind == "probe" else FAULTS[cause] if "note 1" in call.data else once(call)

    with asking(answer, tmp_path) as (llm, server):
        assert llm.ask(question(0)) == "A quiet day."
        assert len(server.requests) == 2
        assert llm.ask(question(1)) is None
    assert 5 <= len(server.requests) <= 15
    used = usage(tmp_path)
    assert (used["calls"], used["questions"], used["fallback_causes"]) == (len(server.requests), 2, {cause: 1})
    assert used["tokens"] == server.tokens


def test_a_retry_says_what_was_wrong_and_allows_a_longer_reply(tmp_path):
    with asking(in_turn(FAULTS["cut off"]), tmp_path) as (llm, server):
        llm.ask(question())
    first, second = server.requests
    assert "cut off" in second.data
    assert second.body["max_completion_tokens"] == 2 * first.body["max_completion_tokens"]
    assert first.body["response_format"]["json_schema"]["strict"]


def test_a_fenced_reply_is_read_and_its_text_is_cut_to_one_line(tmp_path):
    fenced = "Here:\n```json\n" + json.dumps({"summary": "One\nNews: two\x1b " + "x" * 80}) + "\n```"
    with asking(in_turn(Raw(fenced)), tmp_path) as (llm, _):
        assert llm.ask(question()) == ("One News: two " + "x" * 80)[:50]


@pytest.mark.parametrize("form", ["```JSON\n%s\n```", "<think>Not {this}.</think>\n%s", "Sure: %s\nAnything else?"])
def test_a_reply_is_found_among_thoughts_and_prose(form):
    assert question().answer(form % json.dumps(GOOD)) == "A quiet day."


def test_a_prompt_that_is_too_long_falls_back_without_retries(tmp_path):
    too_long = Raw(status=400, error={"message": "Too long", "code": "context_length_exceeded"})
    with asking(in_turn(too_long), tmp_path) as (llm, server):
        assert llm.ask(question()) is None
    assert len(server.requests) == 1


def test_a_timeout_is_retried(tmp_path):
    release, calls = threading.Event(), itertools.count()

    def answer(call):
        if not next(calls):
            release.wait(30)
        return GOOD

    with asking(answer, tmp_path, timeout=0.5) as (llm, server):
        assert llm.ask(question()) == "A quiet day."
        release.set()
    assert len(server.requests) >= 2


def test_retry_after_holds_back_every_worker(tmp_path):
    limited = Raw(status=429, headers={"Retry-After": "0.6"})
    with asking(in_turn(limited), tmp_path) as (llm, server), Llm(Settings(), Access(server.url), tmp_path) as other:
        other.connect()
        first = llm.submit(llm.ask, question(0))
        while not usage(tmp_path)["calls"]:
            time.sleep(0.01)
        assert other.ask(question(1)) == first.result()
    refused, *later = server.requests
    assert min(call.began for call in later) >= refused.ended + 0.6


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Raw(status=401, error={"message": f"Bad key {KEY}"}), "key was refused"),
        (Raw(status=403, error={"message": f"{KEY} may not use it"}), r"\*\*\* may not use it"),
        (Raw(status=404, error={"message": "no such model"}), "Check its name"),
        (Raw(status=429, error={"message": "Pay up", "code": "insufficient_quota"}), "quota"),
        (Raw(status=429, headers={"Retry-After": "86400"}), "pause of 1440 minutes"),
    ],
)
def test_a_hopeless_fault_stops_everything_at_once(reply, message, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with asking(lambda _: reply, tmp_path) as (llm, server):
        for number in range(2):
            with pytest.raises(RunStopped, match=message) as stopped:
                llm.ask(question(number))
    assert len(server.requests) == 1
    assert KEY not in str(stopped.value)


@pytest.mark.parametrize("status", [500, 503, None])
def test_an_outage_stops_and_records_no_fallback(status, tmp_path):
    with asking(lambda _: Raw(status=status), tmp_path) as (llm, server):
        if status is None:
            server.die()
        with pytest.raises(RunStopped, match="no answer from"):
            llm.ask(question())
    assert usage(tmp_path)["questions"] == 0


def test_a_lasting_rate_limit_is_not_blamed_on_a_dead_server(tmp_path):
    with asking(lambda _: Raw(status=429), tmp_path) as (llm, _), pytest.raises(RunStopped, match="--concurrency"):
        llm.ask(question())


def test_too_many_fallbacks_stop(tmp_path):
    with (
        asking(lambda _: Raw("?"), tmp_path, concurrency=1) as (llm, _),
        pytest.raises(RunStopped, match=r"not JSON.*fallback-share"),
    ):
        llm.ask_all(questions(100))
    assert usage(tmp_path)["questions"] < 25


def test_replies_and_fallbacks_are_replayed_even_past_a_torn_line(tmp_path):
    with asking(lambda call: Raw("?") if "note 1" in call.data else GOOD, tmp_path / "a") as (llm, _):
        answers = [llm.ask(each) for each in questions(3)]
    (file,) = tmp_path.glob("a/replies/*/*.jsonl")
    file.write_bytes(file.read_bytes()[:-9])
    with asking(lambda _: GOOD, tmp_path / "a") as (llm, server):
        assert llm.ask_all(questions(3)) == answers
    assert [call.data.splitlines()[-1] for call in server.requests] == ['"note 2"']
    with Llm(Settings(budget=0), Access.given(cache=tmp_path / "a"), tmp_path / "b") as llm:  # no key is needed
        assert llm.ask_all(questions(3)) == answers
    assert [usage(tmp_path / "b")[name] for name in ("calls", "cached", "fallbacks", "dollars")] == [0, 3, 1, 0]


def test_workers_share_one_budget_and_one_limit_on_calls_in_flight(tmp_path):
    settings, stops = Settings(budget=0.5, price=(100, 100), concurrency=3), []

    def work(first):
        with Llm(settings, Access(server.url), tmp_path) as llm, pytest.raises(RunStopped, match="budget") as stop:
            llm.ask_all(questions(100, first))
        stops.append(stop)

    with ModelServer(latency=0.03) as server:
        workers = [threading.Thread(target=work, args=(first,)) for first in (0, 100, 200)]
        for step in ("start", "join"):
            for worker in workers:
                getattr(worker, step)()
    spent = server.tokens * 100 / 1e6
    assert len(stops) == 3
    assert 0.25 < spent <= 0.5
    assert spent == pytest.approx(usage(tmp_path)["dollars"])
    assert spent == pytest.approx(json.loads((tmp_path / "ledger.json").read_text())["dollars"])
    assert server.most_in_flight <= 3


def test_an_unknown_price_is_unknown_and_cannot_hold_a_budget(tmp_path):
    with asking(in_turn(), tmp_path, model="llama3.1:8b") as (llm, _):
        llm.ask(question())
    assert usage(tmp_path)["dollars"] is None
    with (
        asking(in_turn(), tmp_path, model="llama3.1:8b", budget=1) as (llm, _),
        pytest.raises(InputError, match="--price"),
    ):
        llm.ask(question(1))


def test_a_paid_model_has_a_budget_by_default(tmp_path):
    with asking(in_turn(), tmp_path, price=(1e6, 1e6)) as (llm, server), pytest.raises(RunStopped, match=r"\$2\b"):
        llm.ask(question())
    assert not server.requests


def test_credentials_in_an_address_are_sent_but_not_stored(tmp_path):
    with ModelServer() as server:
        access = Access.given(base_url=server.url.replace("//", "//me:p%40ss@") + "/?token=hush")
        with Llm(Settings(), access, tmp_path) as llm:
            llm.ask(question())
    (call,) = server.requests
    assert call.headers["authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert call.path == "/v1/chat/completions?token=hush"
    assert access.settings == {"base_url": server.url}
    assert "hush" not in repr(access)


def test_any_langchain_model_is_told_the_schema(tmp_path):
    access = Access.given(FakeListChatModel(responses=["nonsense", json.dumps(GOOD)]))
    with Llm(Settings(**access.settings), access, tmp_path) as llm:
        assert llm.ask(question()) == "A quiet day."
    assert usage(tmp_path)["calls"] == 2
    assert usage(tmp_path)["dollars"] is None


def test_a_users_own_openai_client_is_used(tmp_path):
    from langchain_openai import ChatOpenAI

    with ModelServer(in_turn(FAULTS["cut off"]), key="mine") as server:
        access = Access.given(ChatOpenAI(model="gpt-4o-mini", base_url=server.url, api_key="mine", temperature=0.3))
        with Llm(Settings(**access.settings), access, tmp_path) as llm:
            assert llm.ask(question()) == "A quiet day."
    assert server.requests[0].body["temperature"] == 0.3
    assert usage(tmp_path)["dollars"] > 0


def test_a_wrapped_client_keeps_its_options_price_limit_and_secret(tmp_path):
    from langchain_openai import ChatOpenAI

    with ModelServer(in_turn(GOOD, Raw(status=403, error={"message": f"Not for {KEY}"}))) as server:
        model = ChatOpenAI(model="gpt-4o-mini", base_url=server.url, api_key=KEY)
        access = Access.given(model.bind(temperature=0.3).with_retry(stop_after_attempt=1))
        with Llm(Settings(**access.settings), access, tmp_path) as llm:
            assert llm.ask(question(0)) == "A quiet day."
            with pytest.raises(RunStopped, match=r"Not for \*\*\*"):
                llm.ask(question(1))
    assert server.requests[0].body.keys() >= {"temperature", "max_completion_tokens", "response_format"}
    assert usage(tmp_path)["dollars"] > 0
    with pytest.raises(InputError, match="LangChain chat model"):
        Access.given(ChatOpenAI)


def recorded(folder):
    lines = [line for file in folder.glob("replies/*/*.jsonl") for line in file.read_text().splitlines()]
    return [json.loads(line) for line in lines if line]


def test_each_reply_is_recorded_beside_the_prompt_that_was_sent(tmp_path):
    with asking(in_turn(Raw("Sorry.")), tmp_path) as (llm, server):
        llm.ask(question())
    bad, good = (line for line in recorded(tmp_path) if "prompt" in line)
    assert (bad["unusable_reply"], json.loads(good["reply"])) == ("Sorry.", GOOD)
    sent = [[[message["role"], message["content"]] for message in call.body["messages"]] for call in server.requests]
    assert [bad["prompt"], good["prompt"]] == sent


def test_a_key_that_a_reply_quotes_is_not_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with asking(in_turn(Raw(f"The key {KEY} has expired.")), tmp_path) as (llm, _):
        llm.ask(question())
    assert "The key *** has expired." in str(recorded(tmp_path))


def test_a_record_of_the_first_release_is_replayed(tmp_path):
    line = {"kind": "summary", "key": "da2ae0457d536daa3322a6c76957da1a", "reply": json.dumps(GOOD), "calls": 1}
    (folder := tmp_path / "replies/once").mkdir(parents=True)
    (folder / "0.jsonl").write_text("\n" + json.dumps(line | {"prompt_tokens": 90, "dollars": 0.25}))
    (tmp_path / "ledger.json").write_text('{"dollars": 0.25}')
    with asking(lambda _: {"summary": "Asked again."}, tmp_path, model="gpt-4o-mini") as (llm, _):
        assert llm.ask_all(questions(2)) == ["A quiet day.", "Asked again."]
    assert usage(tmp_path)["calls"] == 2
    assert 0.25 < json.loads((tmp_path / "ledger.json").read_text())["dollars"] < 0.26


def test_a_temperature_is_sent_and_has_replies_of_its_own(tmp_path):
    sent = []
    for temperature in (None, 0, 0.7, 0.7, None):
        with asking(in_turn(), tmp_path, temperature=temperature) as (llm, server):
            llm.ask(question())
        sent += [call.body.get("temperature", "unset") for call in server.requests]
    assert sent == ["unset", 0, 0.7]
