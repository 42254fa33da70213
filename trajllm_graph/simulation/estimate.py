"""What a run would cost: a sample of it is rehearsed with the real prompts, and scaled up."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.activity.llm.shared import PARTITION as POOL
from trajllm_graph.city.model import City
from trajllm_graph.graph.tracing import untraced
from trajllm_graph.llm.dry_run import DryRun
from trajllm_graph.llm.prices import price_of
from trajllm_graph.persona.backgrounds import write_backgrounds
from trajllm_graph.scenario.events import Scenario
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import Shard

SAMPLE_AGENTS, SAMPLE_DAYS = 30, 14
POOL_DAYS = 92
ALLOWANCE = 1.1  # for what a dry run lacks: retries, second plans, and a model's fuller days

_TYPICAL_BACKGROUND = "words " * 30
_MEASURES = ("calls", "prompt_tokens", "reply_tokens")


@dataclass(frozen=True)
class Estimate:
    model: str | None  # None if the run needs none
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    tokens: int = 0
    dollars: float | None = 0.0  # None if the price is unknown


def estimate_run(city: City, settings: Settings, scenario: Scenario, agents: pd.DataFrame, sampled: bool) -> Estimate:
    """`agents` are the run's first shard; if they were `sampled`, the model would write their personas."""
    if not settings.uses_model:
        return Estimate(None)
    total = np.zeros(len(_MEASURES))
    with untraced():
        if settings.planner == "llm-shared":
            total += _pools(city, settings, scenario, agents)
        if settings.own_model:
            few = _some_households(agents)
            total += ALLOWANCE * _own_calls(city, settings, scenario, few, sampled) * settings.agents / len(few)
    calls, prompt, reply = (round(amount) for amount in total)
    price = price_of(settings)
    return Estimate(
        settings.model, calls, prompt, reply, prompt + reply, round(price.of(prompt, reply), 4) if price else None
    )


def _pools(city: City, settings: Settings, scenario: Scenario, agents: pd.DataFrame) -> np.ndarray:
    with DryRun(settings) as dry_run:
        shard = Shard(city, settings, agents, scenario)
        shard.use_model(dry_run)
        for shard.days_done in range(min(settings.days, POOL_DAYS)):
            shard.prepare()
    return _amounts(dry_run.by_partition[POOL])


def _own_calls(city: City, settings: Settings, scenario: Scenario, agents: pd.DataFrame, sampled: bool) -> np.ndarray:
    """Days beyond the sample repeat its last week."""
    days = min(settings.days, SAMPLE_DAYS)
    with DryRun(settings) as dry_run:
        if sampled:
            agents = write_backgrounds(agents, city.name, dry_run).assign(background=_TYPICAL_BACKGROUND)
        shard = Shard(city, settings, agents, scenario)
        shard.use_model(dry_run)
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
