"""Counts the questions that a run would ask, without asking them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from trajllm_graph.llm.access import Access
from trajllm_graph.llm.client import Llm, Result
from trajllm_graph.llm.question import Question, rough_tokens, wire_text
from trajllm_graph.settings import Settings


class DryRun(Llm):
    """Every question falls back, so the survey planner and the summaries' templates stand in for the replies."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, Access())
        self.by_partition: dict[str, Counter[str]] = defaultdict(Counter)

    def ask(self, question: Question[Any]) -> None:
        prompt_tokens = rough_tokens(wire_text(question.messages, question.schema))
        self.by_partition[question.partition].update(
            calls=1, prompt_tokens=prompt_tokens, reply_tokens=question.reply_tokens
        )

    def submit(self, work: Callable[..., Result], *args: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(work(*args))
        return future
