"""The graphs' state, and how a node joins a graph.

A node is a function of the state and `Today` that returns its changes and alters nothing. So a graph can be replayed
from any checkpoint. The state holds only what a checkpoint can store: arrays, lists and dicts.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any

import orjson
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from pydantic import TypeAdapter
from typing_extensions import TypedDict  # Pydantic, and so Studio's form, needs this one before Python 3.12

from trajllm_graph.memory.record import Changes
from trajllm_graph.runs.stays import Stays
from trajllm_graph.today import Today

Builder = StateGraph[Any, Any, Any, Any]
Graph = CompiledStateGraph[Any, Any, Any, Any]
Arrays = dict[str, Any]  # `vars()` of a `Columns`
State = Mapping[str, Any]
Update = dict[str, Any]
Node = Callable[[Any, Today], Update]
Layer = Callable[[str, Node], Node]  # wraps the node of that name, for instance to tell what it did
FindToday = Callable[[Any, Runtime[Any]], Today]

_MOST_STEPS_HELD = 64
_CHANGES = TypeAdapter(dict[int, Changes])


def _append(held: list[Any], new: list[Any] | None) -> list[Any]:
    """With None, start afresh, as when a thread goes on to its next day."""
    return [] if new is None else held + new


def _append_stays(held: list[Arrays], new: list[Arrays] | None) -> list[Arrays]:
    steps = _append(held, new)
    return steps if len(steps) <= _MOST_STEPS_HELD else [vars(Stays.concat([Stays.of(step) for step in steps]))]


Lines = Annotated[list[str], _append]


class ShardDay(TypedDict, total=False):
    schedule: Arrays
    commitments: Arrays
    reasons: list[Any]  # for the plans; each is a `Reason`
    repairs: int
    lived: list[dict[str, Any]]  # each cohort's `Lived`
    tables: dict[str, bytes]  # of extra nodes, as Parquet


class Lived(TypedDict, total=False):
    """What a cohort's day comes to."""

    rows: Any  # the cohort, as ascending rows of the shard
    stays: Arrays
    reasons: list[Any]
    repairs: int
    memory_changes: dict[str, Any]  # by agent id


class AgentDay(Lived, total=False):
    schedule: Arrays  # one row for each of `rows`
    commitments: Arrays
    company: Any  # [2, n]: the row and joint id of everyone who shares a stay with the cohort
    position: Arrays  # of the agents whose day is not over
    choice: Arrays  # of those who have chosen, and not yet gone
    unplaced: Arrays  # the choices for which the model is still picking a place
    revisions: Any  # for each of `rows`, how often its planner has been asked again
    steps: Annotated[list[Arrays], _append_stays]  # the stays so far
    model_picks_places: bool  # for routing, which has no context when a paused thread is edited
    reminded: bool  # the agent's memories were edited since its last choice


def read_changes(state: State) -> dict[int, Changes]:
    return _CHANGES.validate_python(state["memory_changes"])


def write_changes(changes: Mapping[int, Changes]) -> Update:
    return {"memory_changes": orjson.loads(orjson.dumps(changes, option=orjson.OPT_NON_STR_KEYS))}


def from_context(_: State, runtime: Runtime[Today]) -> Today:
    return runtime.context


def add_nodes(graph: Builder, nodes: Mapping[str, Node], find_today: FindToday, layers: Sequence[Layer]) -> None:
    """Add each node, inside the layers, the first of which is innermost."""

    def run(node: Node, state: State, runtime: Runtime[Any]) -> Update:
        return node(state, find_today(state, runtime))

    for name, node in nodes.items():
        for layer in layers:
            node = layer(name, node)
        graph.add_node(name, partial(run, node), input_schema=graph.state_schema)
