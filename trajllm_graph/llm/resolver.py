"""Gets one usable reply to a question, or says why there is none."""

import time
from functools import partial

from trajllm_graph.errors import RunStopped
from trajllm_graph.llm import caller, schema
from trajllm_graph.llm.budget import Tokens
from trajllm_graph.llm.caller import Call, Caller
from trajllm_graph.llm.chat import Chat, Reply, Request
from trajllm_graph.llm.faults import Rejected, Transient
from trajllm_graph.llm.question import Question, after_thinking, rough_tokens, with_schema
from trajllm_graph.llm.record import OUT_OF_THINKING_ROOM, Entry

REPLY_ATTEMPTS = 3  # for a question whose replies are unusable
REPLY_ALLOWANCE = 3  # times the usual length
THINKING_ROOM, MOST_THINKING_ROOM = 4000, 16_000  # a model's thoughts count towards the limit on its reply
PROBES = 3

_PROBE = Question("probe", {}, schema.fields(ok={"type": "boolean"}), bool, reply_tokens=8)

Attempt = tuple[Request, Reply, str | None]  # and why the reply cannot be used


class Resolver:
    """It learns from each reply whether the model needs room to think, and whether it must be told the schema.

    With `tolerant`, a server that fails every request is an outage only if it cannot be reached.
    """

    def __init__(self, chat: Chat, caller: Caller, tolerant: bool) -> None:
        self._chat, self._caller, self._tolerant = chat, caller, tolerant
        self._thinking_room = THINKING_ROOM if chat.thinks else 0
        self._ignores_schema = False

    def resolve(self, question: Question, key: str) -> Entry:
        """The question's outcome, which is recorded with its prompt, as is each unusable reply before it."""
        flaws: list[str] = []
        record = partial(self._caller.record.add, question.partition, asker=question.asker)
        while True:
            try:
                request, reply, flaw = self._attempt(question, int(key[:7], 16), flaws)
            except (Transient, Rejected) as fault:
                return record(Entry(kind=question.kind, key=key, fallback=str(fault)), prompt=question.messages)
            if flaw is None:
                return record(Entry(kind=question.kind, key=key, reply=reply.text), prompt=request.messages)
            if flaw != OUT_OF_THINKING_ROOM or request.max_tokens > MOST_THINKING_ROOM:
                flaws.append(flaw)
            outcome = Entry(kind=question.kind)
            if len(flaws) == REPLY_ATTEMPTS or OUT_OF_THINKING_ROOM in flaws:
                outcome.key, outcome.fallback = key, flaw
            record(outcome, prompt=request.messages, unusable_reply=reply.text, flaw=flaw)
            if outcome.key:
                return outcome

    def _attempt(self, question: Question, seed: int, flaws: list[str]) -> Attempt:
        call = question.kind, question.partition, partial(self._prepare, question, seed, flaws)
        try:
            return self._caller.call(*call)
        except Transient as fault:
            self._stop_in_outage(fault, question.partition)
        return self._caller.call_once(*call)  # in case an outage has only just ended

    def _stop_in_outage(self, fault: Transient, partition: str) -> None:
        """A request that keeps failing earns a fallback only if the server answers others."""
        if self._tolerant and not fault.unreachable:
            return
        since = time.monotonic()
        for probe in range(PROBES):
            self._caller.throttle.sleep(caller.FIRST_BACKOFF_SECONDS * 2**probe)
            if self._caller.last_answered > since or self._answers_probe(partition):
                return
        advice = "Wait, or lower --concurrency." if fault.status == 429 else "Check that its server is running."
        raise RunStopped(f"There is no answer from {self._chat.where} ({fault}). {advice}")

    def _answers_probe(self, partition: str) -> bool:
        try:
            self._caller.call_once(_PROBE.kind, partition, partial(self._prepare, _PROBE, 0, []))
        except Transient:
            return False
        return True

    def _prepare(self, question: Question, seed: int, flaws: list[str]) -> Call[Attempt]:
        """The next request, from what is known by now of the model, and of this question's earlier replies."""
        (_, instructions), (_, data) = question.messages
        if flaws:
            data += f"\nYour last reply could not be used ({flaws[-1]}). Try again."
        length = REPLY_ALLOWANCE * question.reply_tokens * 2 ** flaws.count("cut off")
        messages, room = [("system", f"{instructions} Reply in JSON."), ("user", data)], self._thinking_room
        if self._ignores_schema or self._chat.unsupported & {"response_format", "schema limits"}:
            messages = with_schema(messages, question.schema)
        request = Request(question.kind, messages, question.schema, length + room, seed + len(flaws))
        return Call(self._chat.most_tokens(request), partial(self._send, question, request, room))

    def _send(self, question: Question, request: Request, room: int) -> tuple[Attempt, Tokens, bool]:
        reply = self._chat.send(request)
        flaw = self._flaw(question, reply)
        if flaw == OUT_OF_THINKING_ROOM:
            self._thinking_room = max(self._thinking_room, min(2 * room or THINKING_ROOM, MOST_THINKING_ROOM))
        return (request, reply, flaw), reply.tokens, reply.counted

    def _flaw(self, question: Question, reply: Reply) -> str | None:
        """Why a reply cannot be used. One that was cut off in the white space after its answer still can."""
        if reply.flaw == "cut off" and after_thinking(reply.text).lstrip().startswith("<think>"):
            return OUT_OF_THINKING_ROOM  # any JSON in it is a draft
        try:
            question.answer(reply.text)
        except ValueError as error:
            if reply.flaw is None and isinstance(error, schema.Mismatch):
                self._ignores_schema = True
            return OUT_OF_THINKING_ROOM if _cut_off_thinking(reply) else reply.flaw or str(error)
        return None


def _cut_off_thinking(reply: Reply) -> bool:
    """Whether a reply was cut off with most of its tokens spent before the answer began."""
    said = after_thinking(reply.text)
    answer = said if said.lstrip().startswith(("{", "```")) else ""
    length = max(rough_tokens(answer), sum(map(str.isspace, answer)))
    return reply.flaw == "cut off" and reply.tokens.reply >= 2 * length
