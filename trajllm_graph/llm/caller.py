"""Gets one usable reply from a model, within the budget and the rate limits, or says why there is none."""

import time
from dataclasses import replace
from pathlib import Path

from trajllm_graph.errors import RunStopped
from trajllm_graph.llm import schema
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.budget import Budget
from trajllm_graph.llm.chat import Chat, Reply, Request
from trajllm_graph.llm.faults import Rejected, Transient
from trajllm_graph.llm.prices import price_of
from trajllm_graph.llm.question import Question
from trajllm_graph.llm.record import Entry, Record
from trajllm_graph.llm.throttle import Throttle
from trajllm_graph.settings import Settings

REPLY_ATTEMPTS = 3  # for a question whose replies are unusable
SERVER_ATTEMPTS = 4  # for a request that gets no reply; a rate limit uses up half an attempt
PROBES = 3
FIRST_BACKOFF_SECONDS = 0.5
REPLY_ALLOWANCE = 3  # times the usual length

_PROBE = Question("probe", {}, schema.fields(ok={"type": "boolean"}), bool, reply_tokens=8)


class Caller:
    def __init__(self, settings: Settings, access: Access, folder: Path, record: Record, throttle: Throttle) -> None:
        self._price = price_of(settings)
        self._chat = Chat(settings, access)
        self._budget = Budget(folder, settings, access, self._price)
        self._record = record
        self._tolerant = settings.max_fallback_share == 1
        self._last_answered = 0.0  # when the latest request to get a reply was sent
        self._throttle = throttle

    def resolve(self, question: Question, key: str) -> Entry:
        """The question's outcome, for the record. A call that gave none is recorded here."""
        request = first = self._request(question, seed=int(key[:7], 16))
        attempt = 1
        while True:
            try:
                reply = self._send_patiently(request, question.partition)
            except (Transient, Rejected) as fault:
                return Entry(kind=question.kind, key=key, fallback=str(fault))
            call, flaw = self._entry(question.kind, reply), _flaw(question, reply)
            if flaw is None or attempt == REPLY_ATTEMPTS:
                return call.model_copy(update={"key": key, "reply": None if flaw else reply.text, "fallback": flaw})
            self._record.add(question.partition, call)
            request, attempt = _corrected(first, request, flaw), attempt + 1

    def close(self) -> None:
        self._budget.close()
        self._chat.close()

    def _request(self, question: Question, seed: int) -> Request:
        max_tokens = REPLY_ALLOWANCE * question.reply_tokens + self._chat.spare_tokens
        return Request(question.kind, question.messages, question.schema, max_tokens, seed)

    def _send_patiently(self, request: Request, partition: str) -> Reply:
        failures = 0.0
        while True:
            try:
                return self._send(request, partition)
            except Transient as fault:
                failures += 0.5 if fault.status == 429 else 1
                if failures >= SERVER_ATTEMPTS:
                    self._stop_in_outage(fault, partition)
                    if failures >= SERVER_ATTEMPTS + 1:  # one more try, in case an outage has only just ended
                        raise
                elif fault.retry_after is None:
                    jitter = 0.75 + request.seed % 100 / 200
                    self._throttle.sleep(FIRST_BACKOFF_SECONDS * 2 ** (failures - 1) * jitter)

    def _stop_in_outage(self, fault: Transient, partition: str) -> None:
        """A request that keeps failing earns a fallback only if the server answers others."""
        if self._tolerant and not fault.unreachable:
            return
        since = time.monotonic()
        for probe in range(PROBES):
            self._throttle.sleep(FIRST_BACKOFF_SECONDS * 2**probe)
            if self._last_answered > since or self._answers_probe(partition):
                return
        advice = "Wait, or lower --concurrency." if fault.status == 429 else "Check that its server is running."
        raise RunStopped(f"There is no answer from {self._chat.where} ({fault}). {advice}")

    def _answers_probe(self, partition: str) -> bool:
        try:
            self._record.add(partition, self._entry(_PROBE.kind, self._send(self._request(_PROBE, 0), partition)))
        except Transient:
            return False
        return True

    def _send(self, request: Request, partition: str) -> Reply:
        most = request.most_prompt_tokens, request.max_tokens
        with self._throttle.slot():
            reserved, billed = self._budget.reserve(*most), (0, 0)
            try:
                self._throttle.sleep(0)
                sent, reply = time.monotonic(), self._chat.send(request)
                billed = reply.prompt_tokens, reply.reply_tokens
            except (Transient, Rejected) as fault:
                if isinstance(fault, Transient) and fault.timed_out:
                    billed = most  # the server may yet finish it, and charge for it
                if isinstance(fault, Transient) and fault.retry_after is not None:
                    self._throttle.pause(fault.retry_after)
                self._record.add(partition, Entry(kind=request.kind, calls=1))
                raise
            finally:
                self._budget.settle(reserved, *billed)
        self._last_answered = max(self._last_answered, sent)
        return reply

    def _entry(self, kind: str, reply: Reply) -> Entry:
        tokens = reply.prompt_tokens, reply.reply_tokens
        dollars = self._price.of(*tokens) if self._price else None
        return Entry(kind=kind, calls=1, prompt_tokens=tokens[0], reply_tokens=tokens[1], dollars=dollars)


def _flaw(question: Question, reply: Reply) -> str | None:
    """Why a reply cannot be used. One that was cut off in the white space after its answer still can."""
    try:
        question.answer(reply.text)
    except ValueError as error:
        return reply.flaw or str(error)
    return None


def _corrected(first: Request, last: Request, flaw: str) -> Request:
    *before, (role, data) = first.messages
    messages = [*before, (role, f"{data}\nYour last reply could not be used ({flaw}). Try again.")]
    max_tokens = last.max_tokens * (2 if flaw == "cut off" else 1)
    return replace(last, messages=messages, max_tokens=max_tokens, seed=last.seed + 1)
