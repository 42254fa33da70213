"""What tokens cost. The only module that imports langchain-community, which keeps OpenAI's price list."""

import warnings
from typing import NamedTuple

from trajllm_graph.settings import Settings


class Price(NamedTuple):
    """Dollars for a million tokens."""

    prompt: float
    reply: float

    def of(self, prompt_tokens: float, reply_tokens: float) -> float:
        return (prompt_tokens * self.prompt + reply_tokens * self.reply) / 1e6


def price_of(settings: Settings) -> Price | None:
    """The user's price, else the listed one. None means unknown, which is not free."""
    if settings.price:
        return Price(*settings.price)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        from langchain_community.callbacks.openai_info import MODEL_COST_PER_1K_TOKENS as listed

    # Not through the list's own look-up, which bills some models' replies at their prompts' price.
    name = settings.model.rpartition(":")[2].lower()
    prompt, reply = listed.get(name), listed.get(f"{name}-completion")
    return Price(prompt * 1000, reply * 1000) if prompt and reply else None
