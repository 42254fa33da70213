"""The day's state machine. The same graph runs one agent in Studio and thousands in a city."""

import contextvars
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import numpy as np
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from trajllm_graph.graph import nodes
from trajllm_graph.graph.context import Today
from trajllm_graph.graph.state import DayState
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import NOWHERE

STEPS_PER_AGENT = 10_000

Node = Callable[[DayState, Today], DayState]
FindToday = Callable[[Any, Runtime[Any]], Today]

NODES: tuple[Node, ...] = (
    nodes.recall_memories,
    nodes.choose_activity,
    nodes.physical_destination,
    nodes.llm_destination,
    nodes.travel_and_stay,
    nodes.summarize_memory,
    nodes.prune_memory,
)


def add_day(graph: StateGraph[Any, Any, Any, Any], after: str, find_today: FindToday) -> None:
    """Add the day's nodes and edges to `graph`. `find_today` gives each node its context."""

    def with_context(node: Node) -> Any:
        def run(state: Any, runtime: Runtime[Any]) -> DayState:
            today = find_today(state, runtime)
            with today.turn:
                return node(state, today)

        return run

    for node in NODES:
        graph.add_node(node.__name__, with_context(node), input_schema=graph.state_schema)
    graph.add_edge(after, "recall_memories")
    graph.add_edge("recall_memories", "choose_activity")
    graph.add_conditional_edges("choose_activity", needs_destination)
    graph.add_edge("physical_destination", "travel_and_stay")
    graph.add_edge("llm_destination", "travel_and_stay")
    graph.add_conditional_edges("travel_and_stay", day_goes_on)
    graph.add_edge("summarize_memory", "prune_memory")
    graph.add_edge("prune_memory", END)


def needs_destination(state: DayState) -> Literal["physical_destination", "llm_destination", "travel_and_stay"]:
    if not (np.asarray(state["choice"]["place"]) == NOWHERE).any():
        return "travel_and_stay"
    return "llm_destination" if state["model_picks_places"] else "physical_destination"


def day_goes_on(state: DayState) -> Literal["choose_activity", "summarize_memory"]:
    return "choose_activity" if len(state["position"]["row"]) else "summarize_memory"


@cache
def day_graph() -> CompiledStateGraph[DayState, Today, DayState, DayState]:
    graph = StateGraph(DayState, context_schema=Today)
    add_day(graph, START, lambda _, runtime: runtime.context)
    return graph.compile(name="agent_day", checkpointer=False)


def live_day(today: Today, rows: np.ndarray) -> Stays:
    """Run one cohort through the day, untraced and apart from any graph that the caller is in."""

    def run() -> Stays:
        with tracing_context(enabled=False):
            steps = STEPS_PER_AGENT * len(rows)  # agents that wait for a model take steps of their own
            return Stays.of(day_graph().invoke({"rows": rows}, {"recursion_limit": steps}, context=today)["stays"])

    return contextvars.Context().run(run)
