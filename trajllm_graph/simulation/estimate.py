"""What a run would cost: a sample of it is simulated with the real prompts, and scaled up."""

import datetime as dt
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from trajllm_graph.city.model import City
from trajllm_graph.graph.shard_day import run_day
from trajllm_graph.graph.tracing import untraced
from trajllm_graph.llm.budget import Price, Tokens, embedding_price, price_of
from trajllm_graph.llm.chat import thinks
from trajllm_graph.llm.client import DryRun
from trajllm_graph.llm.prompts import Prompts
from trajllm_graph.memory.embeddings import ENDPOINT
from trajllm_graph.persona.backgrounds import write_backgrounds
from trajllm_graph.planners.shared import PARTITION as POOL
from trajllm_graph.plugins import Plugins
from trajllm_graph.scenario.events import Scenario
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import Shard

SAMPLE_AGENTS, SAMPLE_DAYS = 30, 14
POOL_DAYS = 92
ALLOWANCE = 1.1  # for what a dry run lacks: retries, second plans, and a model's fuller days
THINKING_TOKENS = 1000  # assumed for each call to a model that thinks
EMBEDDED_TOKENS = 100  # assumed for each journaled agent-day

_TYPICAL_BACKGROUND = "words " * 30
_MEASURES = ("calls", "prompt_tokens", "reply_tokens")


@dataclass(frozen=True)
class Estimate:
    model: str | None  # None if the run needs none
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0  # thinking included
    thinking_tokens: int = 0
    tokens: int = 0
    dollars: float | None = 0.0  # None if the price is unknown
    dollars_if_thinking: float | None = None  # for a model that may think, as far as its name tells
    embedding_tokens: int = 0  # at an endpoint; `dollars` includes them, and `tokens` does not


def estimate_run(
    city: City,
    settings: Settings,
    scenario: Scenario,
    agents: pd.DataFrame,
    sampled: bool,
    plugins: Plugins,
    prompts: Prompts,
) -> Estimate:
    """`agents` are the run's first shard; if they were `sampled`, the model would write their personas."""
    shard_of = partial(Shard, city, settings, scenario=scenario, plugins=plugins)
    chat = _chat(settings, shard_of, prompts, agents, sampled) if settings.uses_model else Estimate(None)
    if not settings.embeddings.startswith(ENDPOINT):
        return chat
    agent_days = min(settings.journaled_agents, settings.agents) * settings.days
    price = embedding_price(settings.embeddings.removeprefix(ENDPOINT), settings, settings.base_url)
    more = _dollars(price, agent_days, tokens := EMBEDDED_TOKENS * agent_days, 0)
    dollars, dearer = (
        None if amount is None or more is None else round(amount + more, 4)
        for amount in (chat.dollars, chat.dollars_if_thinking)
    )
    model = chat.model or settings.embeddings
    return replace(chat, model=model, embedding_tokens=tokens, dollars=dollars, dollars_if_thinking=dearer)


def _chat(
    settings: Settings, shard_of: Callable[..., Shard], prompts: Prompts, agents: pd.DataFrame, sampled: bool
) -> Estimate:
    total = np.zeros(len(_MEASURES))
    with untraced():
        if settings.planner == "llm-shared":
            total += _pools(settings, shard_of, prompts, agents)
        if settings.own_model:
            few = _some_households(agents)
            total += ALLOWANCE * _own_calls(settings, shard_of, prompts, few, sampled) * settings.agents / len(few)
    calls, prompt, reply = (round(amount) for amount in total)
    price, thinking = price_of(settings), thinks(settings.model)
    thoughts = THINKING_TOKENS * calls
    counted = thoughts if thinking else 0
    dollars, dearer = (_dollars(price, calls, prompt, reply + more) for more in (counted, thoughts))
    tokens = prompt, reply + counted, counted, prompt + reply + counted
    return Estimate(settings.model, calls, *tokens, dollars, dearer if thinking is None else None)


def _dollars(price: Price | None, calls: int, prompt: int, reply: int) -> float | None:
    """Priced as so many average calls, since one very long prompt has a higher rate."""
    each = Tokens(round(prompt / (calls or 1)), round(reply / (calls or 1)))
    return round(calls * price(each), 4) if price else None


def _pools(settings: Settings, shard_of: Callable[..., Shard], prompts: Prompts, agents: pd.DataFrame) -> np.ndarray:
    with DryRun(settings, prompts) as dry_run:
        shard = shard_of(agents, llm=dry_run)
        for shard.days_done in range(min(settings.days, POOL_DAYS)):
            run_day(shard.today(), until="draft")
    return _amounts(dry_run.by_partition[POOL])


def _own_calls(
    settings: Settings, shard_of: Callable[..., Shard], prompts: Prompts, agents: pd.DataFrame, sampled: bool
) -> np.ndarray:
    """Days beyond the sample repeat its last week."""
    days = min(settings.days, SAMPLE_DAYS)
    with DryRun(settings, prompts) as dry_run:
        if sampled:
            agents = write_backgrounds(agents, settings.city, dry_run).assign(background=_TYPICAL_BACKGROUND)
        shard = shard_of(agents, llm=dry_run)
        for _ in range(days):
            shard.simulate_day()
    daily = np.array([_amounts(dry_run.by_partition[str(settings.start + dt.timedelta(day))]) for day in range(days)])
    later = (settings.days - days) * daily[-7:].mean(axis=0)
    return np.asarray(_amounts(dry_run.by_partition["personas"]) + daily.sum(axis=0) + later)


def _some_households(agents: pd.DataFrame) -> pd.DataFrame:
    households = agents["household_id"].unique()[:: max(len(agents) // SAMPLE_AGENTS, 1)]
    return agents[agents["household_id"].isin(households)].reset_index(drop=True)


def _amounts(counts: Counter[str]) -> np.ndarray:
    return np.array([counts[measure] for measure in _MEASURES], float)
