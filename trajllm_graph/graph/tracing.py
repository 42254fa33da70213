"""A layer that gives each sampled agent-day one LangSmith trace. Arrays of thousands of agents are never traced."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import Context, ContextVar
from functools import partial
from typing import Any

import numpy as np
from langchain_core.tracers.langchain import wait_for_all_tracers
from langsmith import RunTree, get_tracing_context, tracing_context
from langsmith.utils import tracing_is_enabled

from trajllm_graph.graph.agent_day import agent_day_graph
from trajllm_graph.graph.narration import NarratedDay, introduce, narrated, tell_planning
from trajllm_graph.graph.state import Node, State, Update
from trajllm_graph.llm.queue import RUN_JOB
from trajllm_graph.today import Today

_TRACES: ContextVar["Traces | None"] = ContextVar("traces", default=None)


class Traces:
    """The traces of one shard's day. It takes the caller's tracing settings when it is made."""

    def __init__(self, today: Today) -> None:
        settings, ids = today.world.settings, today.people.agent_id.astype(np.int64)
        self._today, self._on = today, bool(today.llm and tracing_is_enabled())
        self._settings: dict[str, Any] = get_tracing_context() | {"enabled": self._on}
        self.rows = np.flatnonzero(self._on & (ids * settings.traced % settings.agents < settings.traced)).tolist()
        self.open_runs: dict[int, RunTree] = {}  # the innermost of each sampled agent
        self._cleanup = ExitStack()

    def __enter__(self) -> None:
        self._cleanup.enter_context(tracing_context(enabled=False))
        _TRACES.set(self)
        self._cleanup.enter_context(self.spans("agent_day"))

    def __exit__(self, *error: Any) -> None:
        self._cleanup.__exit__(*error)

    @contextmanager
    def spans(self, name: str) -> Iterator[None]:
        """Open a run of that name for each sampled agent, inside the one that is open."""
        outer = self.open_runs
        self.open_runs = {row: outer[row].create_child(name) if outer else self._root(name, row) for row in self.rows}
        for run in self.open_runs.values():
            run.post()
        failure = None
        try:
            yield
        except BaseException as error:
            failure = repr(error)
            raise
        finally:
            for run in self.open_runs.values():
                run.end(error=failure)
                run.patch()
            self.open_runs = outer

    def run_job(self, key: Any, job: Callable[[], Any]) -> Any:
        """Run an agent's job in its trace, if it is sampled. A job that is no one agent's starts a trace."""
        if isinstance(key, int) and key not in self.open_runs:
            return job()

        settings: dict[str, Any] = self._settings | {"parent": self.open_runs.get(key, False)}

        def run() -> Any:
            with tracing_context(**settings):
                return job()

        return Context().run(run)

    def _root(self, name: str, row: int) -> RunTree:
        today, given = self._today, self._settings
        run = today.llm and today.llm.folder.absolute().parent.name
        about = {"agent": int(today.people.agent_id[row]), "date": str(today.date), "run": run}
        metadata = (given["metadata"] or {}) | about | {"planner": today.world.settings.planner, "synthetic": True}
        chosen = {option: given[option] for option in ("project_name", "client") if given[option]}
        tags = [*(given["tags"] or ()), "trajllm"]
        return RunTree(
            name=name, inputs={"who": introduce(today, row)}, extra={"metadata": metadata}, tags=tags, **chosen
        )


def traced(name: str, node: Node) -> Node:
    """The layer for the shard's nodes. Each one that plans becomes a run in every sampled agent's trace."""

    def run(state: State, today: Today) -> Update:
        traces = _TRACES.get()
        if traces is None or name in (
            "agent_day",
            "commit",
            *(each.name for each in today.world.plugins.after("agent_day")),
        ):
            return node(state, today)
        RUN_JOB.set(traces.run_job)
        with traces.spans(name):
            update = node(state, today)
            for row, span in traces.open_runs.items():
                span.add_outputs({"story": tell_planning(name, state, update, today, row)})
        return update

    return run


def in_cohorts(live: Callable[..., Update], rows: np.ndarray, today: Today) -> list[Update]:
    """Call `live` for the rows that are not sampled, and beside it, in a thread each, for every one that is."""
    traces = _TRACES.get()
    if not (traces and traces.rows and today.llm):
        return [live(rows)] if len(rows) else []
    graph = agent_day_graph(today.world.plugins.nodes, (narrated,), NarratedDay)
    alone = partial(live, graph=graph.with_config(run_name="live_day"))
    with ThreadPoolExecutor(2 * today.world.settings.concurrency, "traced") as threads:
        singles = [threads.submit(traces.run_job, row, partial(alone, np.array([row]))) for row in traces.rows]
        try:
            others = np.setdiff1d(rows, traces.rows)
            return ([live(others)] if len(others) else []) + [single.result() for single in singles]
        except BaseException as error:
            today.llm.stop(error)
            threads.shutdown(wait=False, cancel_futures=True)
            raise


def untraced(unless: bool = False) -> AbstractContextManager[Any]:
    return nullcontext() if unless else tracing_context(enabled=False)


def flush() -> None:
    if tracing_is_enabled():
        wait_for_all_tracers()
