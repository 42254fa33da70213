"""Which agent-days go to LangSmith. Each is a cohort of one, so that it is one trace; wide cohorts are never traced."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.langchain import wait_for_all_tracers
from langsmith import get_tracing_context, tracing_context
from langsmith.utils import tracing_is_enabled

from trajllm_graph.graph.context import Today
from trajllm_graph.settings import Settings


def untraced(unless: bool = False) -> AbstractContextManager[Any]:
    return nullcontext() if unless else tracing_context(enabled=False)


def sampled(agent_ids: np.ndarray, settings: Settings) -> np.ndarray:
    """Whether each agent is traced: `settings.traced` of them, spread evenly over the run, if tracing is on."""
    if not (settings.own_model and tracing_is_enabled()):
        return np.zeros(len(agent_ids), bool)
    return np.asarray(agent_ids.astype(np.int64) * settings.traced % settings.agents < settings.traced)


def as_root() -> AbstractContextManager[Any]:
    """The caller's tracing settings, to enter in another thread, where each run then starts a trace of its own."""
    settings: dict[str, Any] = get_tracing_context() | {"enabled": tracing_is_enabled(), "parent": False}
    return tracing_context(**settings)


def labels(today: Today, row: int, run: str) -> RunnableConfig:
    settings, agent = today.world.settings, int(today.world.people.agent_id[row])
    about = {"agent": agent, "date": str(today.terrain.day.date), "run": run, "planner": settings.planner}
    return RunnableConfig(metadata=about | {"synthetic": True}, tags=["trajllm"])


def flush() -> None:
    if tracing_is_enabled():
        wait_for_all_tracers()
