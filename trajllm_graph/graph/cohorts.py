"""Runs a shard's day with a model: one wide cohort, and beside it a thread for each agent that is traced."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from trajllm_graph.graph import tracing
from trajllm_graph.graph.consultation import Consultation
from trajllm_graph.graph.context import Today
from trajllm_graph.graph.day import day_graph, live_day
from trajllm_graph.llm.client import Llm
from trajllm_graph.runs.stays import Stays


def live_with_model(today: Today, cohorts: list[np.ndarray], llm: Llm) -> Stays:
    consultation = Consultation(today, llm)
    traced = tracing.sampled(today.world.people.agent_id, today.world.settings)

    def alone(row: int, trace: AbstractContextManager[Any]) -> Stays:
        with trace:
            config = tracing.labels(today, row, llm.folder.absolute().parent.name)
            state = day_graph().invoke({"rows": np.array([row])}, config, context=consultation.for_cohort(narrate=True))
        return Stays.of(state["stays"])

    with ThreadPoolExecutor(2 * today.world.settings.concurrency, "traced") as threads:
        singles = [threads.submit(alone, row, tracing.as_root()) for row in np.flatnonzero(traced).tolist()]
        try:
            wide = [rows[~traced[rows]] for rows in cohorts]
            days = [live_day(consultation.for_cohort(), rows) for rows in wide if len(rows)]
            return Stays.concat(days + [single.result() for single in singles]).finished()
        except BaseException as error:
            llm.stop(error)
            threads.shutdown(wait=False, cancel_futures=True)
            raise
