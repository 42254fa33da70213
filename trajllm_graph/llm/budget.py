"""A hard limit on spending, shared by every process that works on a run."""

import json
import threading
from pathlib import Path

from filelock import FileLock

from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.files import write_json
from trajllm_graph.llm.access import OPENAI_URL, Access
from trajllm_graph.llm.prices import Price
from trajllm_graph.settings import DEFAULT_BUDGET, Settings

UNKNOWN_PRICE = Price(1.0, 1.0)  # only to bound a run on someone's server; never reported as its cost
CALLS_PER_DRAW = 8


class Budget:
    """Each call's greatest possible cost is set aside before it is sent, and the rest is given back afterwards.

    A process draws money from the run's ledger for a few calls at a time. What a killed process held counts as spent.
    """

    def __init__(self, folder: Path, settings: Settings, access: Access, price: Price | None) -> None:
        if price is None and (settings.budget is not None or (access.url == OPENAI_URL and access.chat is None)):
            raise InputError(
                f"No price is known for the model {settings.model!r}, so no budget can hold. Check its name, or give "
                "--price PROMPT REPLY, in dollars for a million tokens."
            )
        self._known = price is not None
        self._price = price or (Price(0, 0) if access.is_local else UNKNOWN_PRICE)
        self._limit = DEFAULT_BUDGET if settings.budget is None else settings.budget
        self._ledger = folder / "ledger.json"
        self._changed = threading.Condition()
        self._in_hand, self._open_calls = 0.0, 0

    def reserve(self, prompt_tokens: int, reply_tokens: int) -> float:
        dollars = self._price.of(prompt_tokens, reply_tokens)
        with self._changed:
            if self._in_hand < dollars:
                self._in_hand += self._draw(CALLS_PER_DRAW * dollars)
            while self._in_hand < dollars:
                if not self._open_calls:
                    raise RunStopped(self._spent_message())
                self._changed.wait()
            self._in_hand -= dollars
            self._open_calls += 1
        return dollars

    def settle(self, reserved: float, prompt_tokens: int, reply_tokens: int) -> None:
        with self._changed:
            self._in_hand += reserved - self._price.of(prompt_tokens, reply_tokens)
            self._open_calls -= 1
            self._changed.notify_all()

    def close(self) -> None:
        if self._in_hand:
            self._in_hand += self._draw(-self._in_hand)

    def _draw(self, wanted: float) -> float:
        with FileLock(self._ledger.with_suffix(".lock")):
            drawn = self._drawn()
            granted = min(wanted, max(self._limit - drawn, 0))
            if granted:
                write_json(self._ledger, {"dollars": drawn + granted})
        return granted

    def _drawn(self) -> float:
        try:
            return max(0.0, float(json.loads(self._ledger.read_bytes())["dollars"])) if self._ledger.exists() else 0.0
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self._ledger} is damaged. Delete it to count the budget from zero.") from error

    def _spent_message(self) -> str:
        if self._known:
            return f"The next call could pass the budget of ${self._limit:g}. To go on, give a larger --budget."
        return (
            f"A model of unknown price is limited to {self._limit / UNKNOWN_PRICE.prompt:g} million tokens. "
            "To go on, give its --price (0 0 if it is free) and a --budget."
        )
