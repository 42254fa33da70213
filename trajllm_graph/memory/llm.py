"""Memory and the model: summaries that it writes, and interviews that it answers from them."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from trajllm_graph.llm import schema
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.memory.summaries import SummaryRequest, Writer

SUMMARY_CHARACTERS = 210
NOTES_CHARACTERS = 1700
INTERVIEW_CHARACTERS = 6000


def summary_writer(llm: Llm) -> Writer:
    return lambda request: llm.ask(_summary(request))


def interview(llm: Llm, person: str, today: dt.date, memories: Sequence[str], question: str) -> str:
    facts = {"person": person, "today": today, "memories": within(memories, INTERVIEW_CHARACTERS), "question": question}
    return llm.insist(Question("interview", facts, schema.fields(answer=schema.text(800)), words_of, 150))


def within(memories: Sequence[str], characters: int) -> list[str]:
    """Memories cut to a total length, the longest first, so that prompts do not grow with the days."""
    left, most = characters, characters
    for done, length in enumerate(sorted(map(len, memories))):
        most = left // (len(memories) - done)
        left -= min(length, most)
    return [memory if len(memory) <= most else memory[: max(most - 1, 0)] + "…" for memory in memories]


def words_of(reply: dict[str, Any]) -> str:
    """The text of a reply that has one field."""
    (words,) = reply.values()
    if not any(map(str.isalpha, words)):
        raise ValueError("the text is empty")
    return str(words)


def _summary(request: SummaryRequest) -> Question[str]:
    facts = {"level": request.level, "notes": within(request.text.splitlines(), NOTES_CHARACTERS)}
    form = schema.fields(summary=schema.text(SUMMARY_CHARACTERS))
    return Question("summary", facts, form, words_of, 70, str(request.date), str(request.agent_id))
