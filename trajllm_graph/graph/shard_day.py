"""A shard's whole day.

    draft → respond_to_events → plan_together → agent_day → commit

Every node but `commit` only returns changes. A user's extra nodes go between them.
"""

import contextvars
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from langgraph.graph import START, StateGraph

from trajllm_graph import plugins
from trajllm_graph.errors import blamed_on
from trajllm_graph.graph import tracing
from trajllm_graph.graph.agent_day import agent_day_graph, summarizing_early
from trajllm_graph.graph.extra_nodes import all_reasons, all_stays, on_plans, on_stays
from trajllm_graph.graph.state import (
    Builder,
    FindToday,
    Graph,
    Layer,
    Node,
    ShardDay,
    State,
    Update,
    add_nodes,
    from_context,
    read_changes,
)
from trajllm_graph.planners.protocol import Plans
from trajllm_graph.scenario.responses import gather_crowds, respond
from trajllm_graph.schedule.commitments import Commitments, Planning
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.tables import with_table
from trajllm_graph.today import Outcome, Today
from trajllm_graph.together.meetings import plan_meetings
from trajllm_graph.together.outings import plan_households
from trajllm_graph.vocabulary import NONE, NOWHERE, Decider

STEPS_PER_AGENT = 10_000  # agents that wait for a model take steps of their own


def nodes_of_day(extra: Sequence[plugins.Node], until: str = "commit") -> dict[str, Node]:
    """The day's nodes in order, or only those up to `until` and the extra nodes that follow it."""
    nodes: dict[str, Node] = {}
    for ours in (draft, respond_to_events, plan_together, agent_day, commit):
        as_node = on_stays if ours is agent_day else on_plans
        nodes |= {ours.__name__: ours} | {node.name: as_node(node) for node in extra if node.after == ours.__name__}
        if ours.__name__ == until:
            break
    return nodes


def add_in_order(graph: Builder, nodes: Mapping[str, Node], find_today: FindToday, layers: Sequence[Layer]) -> None:
    add_nodes(graph, nodes, find_today, layers)
    for node, then in pairwise(nodes):
        graph.add_edge(node, then)


@lru_cache(maxsize=8)
def shard_day_graph(
    extra: tuple[plugins.Node, ...] = (), layers: tuple[Layer, ...] = (), until: str = "commit"
) -> Graph:
    graph: Builder = StateGraph(ShardDay, Today)
    add_in_order(graph, nodes_of_day(extra, until), from_context, layers)
    graph.add_edge(START, "draft")
    return graph.compile(name="shard_day", checkpointer=False)


def with_agent_day_inside(graph: Graph, extra: tuple[plugins.Node, ...]) -> Graph:
    """Declare the subgraph that the `agent_day` node runs, so that Studio can draw it and step into it."""
    graph.nodes["agent_day"].subgraphs = [agent_day_graph(extra)]
    return graph


def run_day(today: Today, start: State | None = None, until: str = "commit") -> Update:
    """Run the graph apart from any graph or trace that the caller is in. The sampled agents get traces of their own."""
    graph, traces = shard_day_graph(today.world.plugins.nodes, (tracing.traced,), until), tracing.Traces(today)

    def run() -> Update:
        with traces:
            return graph.invoke({"lived": [], **(start or {})}, context=today)

    return contextvars.Context().run(run)


def draft(state: ShardDay, today: Today) -> Update:
    """The survey drafts everyone's day, the planner changes what it likes, and the constraints check the result."""
    plans = today.world.planner.plan(today.survey_draft.copy(), today)
    if not isinstance(plans, Plans):
        with blamed_on("The planner"):
            plans = Plans(with_table(today.survey_draft, plans, today.constraints, Decider.PLUGIN))
    repairs = today.constraints.enforce(plans.schedule, np.arange(len(today.people)))
    return {
        "schedule": vars(plans.schedule),
        "commitments": vars(Commitments.home_by_night(len(today.people), today.day.length)),
        "reasons": [(row, 0, NOWHERE, reason) for row, reason in plans.reasons.items()],
        "repairs": repairs,
        "tables": {},
    }


def respond_to_events(state: ShardDay, today: Today) -> Update:
    """People change their plans for the scenario's closures, weather and curfews."""
    if not today.rules.scopes:
        return {}
    respond(planning := _planning(state, today), today.rules, today.visits.last_day)
    return {"schedule": vars(planning.schedule), "commitments": vars(planning.commitments)}


def plan_together(state: ShardDay, today: Today) -> Update:
    """Settle escorts, household outings, crowds and meetings, in that order. Each is made only where it fits."""
    planning, ties = _planning(state, today), today.world.ties
    # A joint plan whose place is shut falls through, so that a closure creates no plan that the baseline lacks.
    as_usual = replace(today.destinations, constraints=replace(today.constraints, closures=today.rules.unopened))
    if ties is not None:
        plan_households(planning, as_usual)
    gather_crowds(planning, today.rules)
    if ties is not None:
        plan_meetings(planning, as_usual, ties)
    return {"schedule": vars(planning.schedule), "commitments": vars(planning.commitments)}


def agent_day(state: ShardDay, today: Today) -> Update:
    """Everyone who has not yet lived the day does so, as one cohort. Each traced agent is a cohort of its own."""
    layers = (summarizing_early,) if today.asking.any() else ()
    graph = agent_day_graph(today.world.plugins.nodes, layers)
    done = [row for cohort in state["lived"] for row in cohort["rows"]]

    def live(rows: np.ndarray, graph: Any = graph) -> Update:
        config = {"recursion_limit": STEPS_PER_AGENT * len(rows)}
        return dict(graph.invoke(cohort_of(state, rows), config, context=today))

    return {"lived": state["lived"] + tracing.in_cohorts(live, np.delete(np.arange(len(today.people)), done), today)}


def commit(state: ShardDay, today: Today) -> Update:
    """Store the day: its tables, its visits as habits, and the changes to each journal."""
    stays, lived = all_stays(state), state["lived"]
    tables = today.world.tabulator.tables(stays, today.day, all_reasons(state))
    tables |= {name: pq.read_table(pa.BufferReader(stored)) for name, stored in state["tables"].items()}
    memories = {agent_id: changes for cohort in lived for agent_id, changes in read_changes(cohort).items()}
    today.store(Outcome(stays, tables, memories, state["repairs"] + sum(cohort["repairs"] for cohort in lived)))
    return {}


def cohort_of(state: State, rows: np.ndarray) -> Update:
    """The input of `agent_day` for some of the shard's rows."""
    schedule, held, members = Schedule.of(state["schedule"]), Commitments.of(state["commitments"]), set(rows.tolist())
    own = held[np.isin(held.row, rows)]
    shared = np.isin(held.joint, own.joint[own.joint != NONE])
    return {
        "rows": rows,
        "schedule": vars(schedule if len(rows) == len(schedule) else schedule[rows]),
        "commitments": vars(own),
        "company": np.array([held.row[shared], held.joint[shared]]),
        "reasons": [reason for reason in state["reasons"] if reason[0] in members],
        "repairs": 0,
    }


def _planning(state: ShardDay, today: Today) -> Planning:
    schedule, commitments = Schedule.of(state["schedule"]), Commitments.of(state["commitments"])
    return Planning(schedule, commitments, today.constraints, today.travel, today.start_place)
