"""The model as the simulator sees it: ask a question, and get an answer or a counted fallback."""

import contextvars
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from filelock import FileLock

from trajllm_graph.errors import RunStopped, TrajLLMError
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.budget import Budget, price_of
from trajllm_graph.llm.caller import Caller, Throttle
from trajllm_graph.llm.prompts import Prompts
from trajllm_graph.llm.question import Answer, Question, rough_tokens, wire_text
from trajllm_graph.llm.record import OUT_OF_THINKING_ROOM, Entry, Record
from trajllm_graph.settings import Settings

if TYPE_CHECKING:
    from trajllm_graph.llm.resolver import Resolver

EARLY_LEEWAY = 4  # so that a few unlucky replies do not stop a run that would end within its limit

Result = TypeVar("Result")


class Llm:
    """Safe to use from many threads. `folder` holds the record, ledger and locks; without one they are temporary."""

    def __init__(self, settings: Settings, access: Access, folder: Path | None = None) -> None:
        self._settings = settings
        self._cleanup = ExitStack()
        self.folder = folder or Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trajllm-")))
        self._record = Record(self.folder)
        self._cache = Record(access.cache) if access.cache else None
        self._access = access
        self._throttle = Throttle(self.folder / "locks", settings.concurrency)
        self._resolver: Resolver | None = None
        # Twice the calls in flight, so that a call that is backing off leaves no slot idle.
        self._pool = ThreadPoolExecutor(2 * settings.concurrency, thread_name_prefix="llm")
        self._lock = threading.Lock()
        self._questions = 0
        self._fallbacks: Counter[str | None] = Counter()  # by cause
        self._stopped: BaseException | None = None

    def connect(self) -> "Resolver":
        """Check the key and the price. A run that is replayed from a record needs neither, so this waits for a call."""
        from trajllm_graph.llm.chat import Chat
        from trajllm_graph.llm.resolver import Resolver

        with self._lock:
            if self._resolver is None:
                settings, price = self._settings, price_of(self._settings)
                chat = Chat(settings, self._access)
                self._cleanup.callback(chat.close)
                budget = Budget(self.folder, settings, self._access, settings.model, price)
                self._cleanup.callback(budget.release)
                for part in chat.unsupported:
                    self._record.add("once", Entry(kind="options", unsupported=part))
                caller = Caller(budget, price, self._throttle, self._record)
                self._resolver = Resolver(chat, caller, tolerant=settings.max_fallback_share == 1)
            return self._resolver

    def ask(self, question: Question[Answer]) -> Answer | None:
        """The answer, from the record if it is there. None is a fallback: the caller decides without the model."""
        try:
            outcome = self._outcome(question)
            self._count(outcome)
        except (TrajLLMError, OSError) as error:
            self.stop(error)
            raise self._stopped or error from None
        try:
            return None if outcome.reply is None else question.answer(outcome.reply)
        except ValueError as error:
            raise RunStopped(f"A reply in {self.folder} was changed after it was recorded: {error}.") from None

    def ask_all(self, questions: Sequence[Question[Answer]]) -> list[Answer | None]:
        return [future.result() for future in [self.submit(self.ask, question) for question in questions]]

    def insist(self, question: Question[Answer]) -> Answer:
        """The answer to a question that has no fallback."""
        outcome = self._outcome(question)
        if outcome.reply is None:
            raise TrajLLMError(f"The model gave no usable answer ({outcome.fallback}). Reword it, or change --model.")
        return question.answer(outcome.reply)

    def submit(self, work: Callable[..., Result], *args: Any) -> Future[Result]:
        """Do work that asks questions in the background, within the caller's trace."""
        return self._pool.submit(contextvars.copy_context().run, work, *args)

    @contextmanager
    def alone(self, partition: str) -> Iterator[None]:
        """For questions that all workers share: one asks them, and the others then find them in the record."""
        with FileLock(self.folder / "locks" / f"{partition}.lock"):
            self._record.reread(partition)
            yield

    def check_fallbacks(self, leeway: float = 0) -> None:
        """Stop if the share of fallbacks is over the limit, by more than `leeway` standard errors."""
        limit, fallbacks = self._settings.max_fallback_share, self._fallbacks.total()
        if fallbacks > limit * self._questions + leeway * (limit * (1 - limit) * self._questions) ** 0.5:
            cause = self._fallbacks.most_common(1)[0][0]
            remedy = "the model's thinking turned off or down" if cause == OUT_OF_THINKING_ROOM else "a better model"
            raise RunStopped(
                f"{fallbacks} of {self._questions} questions got no usable reply and fell back (most often: {cause}), "
                f"which is more than --max-fallback-share {limit:g}. Start again with {remedy}, or raise the limit."
            )

    def stop(self, cause: BaseException) -> None:
        """Let no further call start. Whoever asks from now on is told the first cause."""
        with self._lock:
            self._stopped = self._stopped or cause
        self._throttle.close()

    @property
    def stopped(self) -> bool:
        return self._stopped is not None

    def close(self) -> None:
        """Wait for the calls in flight, so that what was paid for is recorded."""
        self._throttle.close()
        self._pool.shutdown(cancel_futures=True)
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _outcome(self, question: Question) -> Entry:
        question = replace(question, prompts=self._access.prompts)
        key = question.key(self._settings.model, self._settings.seed, self._settings.temperature)
        if outcome := self._record.find(question.partition, key):
            return outcome
        if self._cache and (found := self._cache.find(question.partition, key)):
            outcome = Entry(kind=found.kind, key=key, reply=found.reply, fallback=found.fallback, cached=True)
            return self._record.add(question.partition, outcome, asker=question.asker, prompt=question.messages)
        return self.connect().resolve(question, key)

    def _count(self, outcome: Entry) -> None:
        with self._lock:
            self._questions += 1
            if outcome.reply is None:
                self._fallbacks[outcome.fallback] += 1
            self.check_fallbacks(EARLY_LEEWAY)


class DryRun(Llm):
    """Counts the questions that a run would ask. Each falls back, so the survey planner and templates stand in."""

    def __init__(self, settings: Settings, prompts: Prompts) -> None:
        super().__init__(settings, Access(prompts=prompts))
        self.by_partition: dict[str, Counter[str]] = defaultdict(Counter)

    def ask(self, question: Question[Any]) -> None:
        question = replace(question, prompts=self._access.prompts)
        prompt = rough_tokens(wire_text(question.messages, question.schema))
        self.by_partition[question.partition].update(calls=1, prompt_tokens=prompt, reply_tokens=question.reply_tokens)

    def submit(self, work: Callable[..., Result], *args: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(work(*args))
        return future
