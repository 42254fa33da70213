"""What tokens cost, and a hard limit on spending that every process of a run shares.

This is the only module that imports langchain-community, whose price list has OpenAI names that genai-prices lacks.
"""

import json
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.files import write_json
from trajllm_graph.llm.access import OPENAI_URL, OWN_MODEL, Access
from trajllm_graph.settings import DEFAULT_BUDGET, Settings

CALLS_PER_DRAW = 8
UNKNOWN_RATE = 1.0  # dollars for a million tokens: it bounds a run on someone's server, and is never reported


class Tokens(NamedTuple):
    prompt: int = 0
    reply: int = 0  # thinking included
    cache_read: int = 0  # the parts of the prompt that have a price of their own
    cache_write: int = 0


Price = Callable[[Tokens], float]  # the dollars for one call


def price_of(settings: Settings) -> Price | None:
    """The user's price for the chat model, else the listed one. None means unknown, which is not free."""
    if settings.price:
        return flat_price(*settings.price)
    return listed_price(settings.model.removeprefix(OWN_MODEL), settings.base_url)


def embedding_price(model: str, settings: Settings, url: str | None) -> Price | None:
    """The listed price, else the user's price for a prompt."""
    return listed_price(model, url) or (flat_price(*settings.price) if settings.price else None)


def flat_price(prompt: float, reply: float) -> Price:
    """A price from dollars for a million tokens."""
    return lambda tokens: (tokens.prompt * prompt + tokens.reply * reply) / 1e6


def listed_price(model: str, url: str | None) -> Price | None:
    """The price at the server's provider or, since the server may be a proxy, at the model's maker."""
    from genai_prices import Usage, calc_price

    providers: list[dict[str, Any]] = [{"provider_api_url": url or OPENAI_URL}]
    if ":" not in model.removeprefix("ft:"):  # a tag, as in deepseek-r1:8b, marks open weights on one's own server
        providers += [{}, {"provider_id": "openai"}]

    def price(tokens: Tokens) -> float:
        cached = {"cache_read_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write}
        used = Usage(input_tokens=tokens.prompt, output_tokens=tokens.reply, **cached)
        return float(calc_price(used, model, **providers[0]).total_price)

    while providers:
        with suppress(LookupError):
            price(Tokens())
            return price
        del providers[0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        from langchain_community.callbacks.openai_info import MODEL_COST_PER_1K_TOKENS as listed

    # Not through the list's own look-up, which bills some models' replies at their prompts' price.
    prompt, reply = listed.get(model.lower()), listed.get(f"{model.lower()}-completion")
    return flat_price(prompt * 1000, reply * 1000) if prompt and reply else None


class Ledger(NamedTuple):
    dollars: float = 0.0  # spent, perhaps spent, or held by a process
    overrun: float = 0.0  # the cost of the dearest call that went past its limits


def read_ledger(folder: Path) -> Ledger:
    """What counts against the budget of the run whose `llm/` folder this is."""
    if not (path := folder / "ledger.json").exists():
        return Ledger()
    try:
        return Ledger(**{name: max(0.0, float(value)) for name, value in json.loads(path.read_bytes()).items()})
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is damaged. Delete it to count the budget from zero.") from error


class Budget:
    """Each call's greatest possible cost is reserved before it is sent, and the rest is given back afterwards.

    A process draws money from the run's ledger for a few calls at a time. What a killed process held counts as spent.
    """

    def __init__(self, folder: Path, settings: Settings, access: Access, model: str, price: Price | None) -> None:
        if price is None and (settings.budget is not None or (access.url == OPENAI_URL and access.chat is None)):
            raise InputError(
                f"No price is known for the model {model!r}, so no budget can hold. Check its name, or give "
                "--price PROMPT REPLY, in dollars for a million tokens."
            )
        rate = 0 if access.is_local else UNKNOWN_RATE
        self._price, self._known = price or flat_price(rate, rate), price is not None
        self._limit = DEFAULT_BUDGET if settings.budget is None else settings.budget
        self._folder = folder
        self._changed = threading.Condition()
        self._in_hand, self._open_calls, self._overrun = 0.0, 0, read_ledger(folder).overrun

    def reserve(self, most: Tokens) -> float:
        """Wait until the money for a call is free. Raises `RunStopped` if it never will be."""
        bound = self._price(most)
        with self._changed:
            while self._in_hand < (dollars := max(bound, 2 * self._overrun)):
                if not self._draw(CALLS_PER_DRAW * dollars - self._in_hand):
                    if not self._open_calls:
                        raise RunStopped(self._spent_message())
                    self._changed.wait()
            self._in_hand -= dollars
            self._open_calls += 1
        return dollars

    def settle(self, reserved: float, most: Tokens, used: Tokens, confirmed: bool) -> float:
        """Charge for a call, and return the dollars. Unless the server `confirmed` its use, all is kept."""
        cost, bound = self._price(used), self._price(most)
        charged = cost if confirmed else max(cost, reserved)
        with self._changed:
            if cost > bound:  # the server does not keep to the limit on a reply
                self._overrun = max(self._overrun, cost)
            self._in_hand += reserved - charged
            self._open_calls -= 1
            self._changed.notify_all()
        return charged

    def release(self) -> None:
        """Return to the ledger what no call has reserved."""
        with self._changed:
            if self._in_hand:
                self._draw(-self._in_hand, past_limit=True)

    def _draw(self, wanted: float, past_limit: bool = False) -> float:
        with FileLock(self._folder / "ledger.lock"):
            ledger = read_ledger(self._folder)
            self._overrun = max(self._overrun, ledger.overrun)
            granted = wanted if past_limit else min(wanted, max(round(self._limit - ledger.dollars, 12), 0))
            if granted:
                write_json(self._folder / "ledger.json", Ledger(ledger.dollars + granted, self._overrun)._asdict())
        self._in_hand += granted
        return granted

    def _spent_message(self) -> str:
        if self._known:
            return f"The next call could pass the budget of ${self._limit:g}. To go on, give a larger --budget."
        return (
            f"A model of unknown price is limited to {self._limit / UNKNOWN_RATE:g} million tokens. "
            "To go on, give its --price (0 0 if it is free) and a --budget."
        )
