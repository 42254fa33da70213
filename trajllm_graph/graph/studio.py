"""The two graphs that `langgraph dev` serves. They are the simulator's own nodes, with layers to read and edit them.

A thread's state says which world it is in, so it goes on as it began, whatever context a later call brings.
"""

import uuid
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Protocol

import numpy as np
import orjson
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from trajllm_graph import plugins
from trajllm_graph.errors import InputError, blamed_on
from trajllm_graph.graph.agent_day import add_agent_day, waking
from trajllm_graph.graph.edits import editable, edited_words, with_plans
from trajllm_graph.graph.narration import (
    NarratedDay,
    commitments_in_words,
    introduce,
    narrated,
    planned,
    shown,
    tell_planning,
)
from trajllm_graph.graph.shard_day import add_shard_day, cohort_of, shard_day_graph, with_agent_day_inside
from trajllm_graph.graph.state import Graph, Lines, Lived, Node, ShardDay, State, Update
from trajllm_graph.schedule.progress import NO_CHOICE
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.settings import DEFAULT_MODEL, Destinations, Planner, validated
from trajllm_graph.today import Today

PLANS_SHOWN = 100  # of each shard


class StudioContext(BaseModel, frozen=True):
    """The settings that Studio shows beside a graph."""

    city: str = Field("tokyo", description="tokyo, or a city's folder.")
    seed: int = 0
    planner: Planner = Field("survey", description="survey needs no key; the others call the model.")
    destinations: Destinations = "physical"
    scenario: str | None = Field(None, description="A scenario file, or an example's name.")
    model: str = Field(DEFAULT_MODEL, description="Its key is OPENAI_API_KEY, and its server OPENAI_BASE_URL.")
    temperature: float | None = Field(None, description="From 0 to 2. By default, the model's own.")
    prompts: str | None = Field(None, description="A folder of prompts that replace ours.")
    base_url: str | None = Field(
        None,
        description="A server on this machine instead, such as http://localhost:11434/v1.",
        pattern=r"^(https?://(localhost|127\.0\.0\.1)(:\d+)?(/[\w/.-]*)?)?$",  # so no caller can send the key away
    )


class AgentInput(TypedDict, total=False):
    agent: Annotated[int | None, Field(ge=0, description="An agent id. By default, the first who works.")]
    days_before: Annotated[int | None, Field(ge=0, description="Days lived beforehand: 7, or 0 in a saved run.")]
    date: Annotated[str | None, Field(description="The day as YYYY-MM-DD, instead of days_before.")]
    run: Annotated[str | None, Field(description="A saved run's folder, whose people, settings and past to use.")]
    personas: Annotated[str | None, Field(description="A file of your own people.")]
    agents: Annotated[int | None, Field(ge=1, description="The size of the population: 100, or enough for agent.")]


class AgentOutput(TypedDict, total=False):
    synthetic: bool
    story: Lines
    memories: list[str]


class AgentState(NarratedDay, AgentInput, total=False):
    synthetic: bool
    world: dict[str, Any]  # the context and input that decide the people and the city
    history: list[dict[str, Any]]  # the days lived on this thread, each a `Lived` with its `agent` and `days_before`
    session: str  # one for each day, so that each has a budget of its own
    reminder: list[str] | None  # the memories as a person edited them


class SimulationInput(TypedDict, total=False):
    agents: Annotated[int | None, Field(ge=1, description="How many people: 100.")]
    days: Annotated[int | None, Field(ge=1, description="How many days: 7.")]
    personas: Annotated[str | None, Field(description="A file of your own people.")]
    out: Annotated[str | None, Field(description="A new folder for the run. By default, a temporary one.")]


class SimulationOutput(TypedDict, total=False):
    path: str
    days: int | None
    days_done: int
    story: Lines
    summary: dict[str, Any]


class SimulationState(ShardDay, SimulationInput, SimulationOutput, total=False):
    world: dict[str, Any]
    shard: int
    plans: dict[str, str]  # by agent id, in words
    joint_plans: dict[str, list[str]]


class Morning(ShardDay, total=False):
    row: int  # the agent whose story is told
    story: Lines


class Simulator(Protocol):
    """What the graphs need from the layers above them."""

    nodes: tuple[plugins.Node, ...]

    def choose_day(self, state: State) -> Update:
        """The `agent` and `days_before` that an input means."""

    def agents_morning(self, state: State) -> Today:
        """The day of `agent` after `days_before` days, of which some are in `history`."""

    def create_run(self, state: State) -> Update:
        """Make the run's folder."""

    def shards_morning(self, state: State) -> Today:
        """The day of the run's `shard` after `days_done` days."""

    def next_shard(self, state: State) -> Update:
        """The `shard` and `days_done` after the one that was just committed."""


def context_of(state: State) -> StudioContext:
    """The thread's context. It is checked again, since a caller can edit the state."""
    return validated(StudioContext, state["world"], "Context")


def agent_day_graph(simulator: Simulator) -> Graph:
    """One agent's day. Run again, a thread goes on to the agent's next day."""
    planning = shard_day_graph(simulator.nodes, (_told,), "plan_together", Morning)

    def meet_agent(state: AgentState, runtime: Runtime[StudioContext]) -> Update:
        """Find the agent, and plan the morning of its shard."""
        world = _world(state, runtime, ("run", "personas", "agents"))
        goes_on = world == state.get("world")
        day = simulator.choose_day({**state, "world": world})
        history = [each for each in state["history"] if each["days_before"] < day["days_before"]] if goes_on else []
        opening = day | {"world": world, "history": history, "session": uuid.uuid4().hex, "date": None}
        today = simulator.agents_morning({**state, **opening})
        row = today.row_of(day["agent"])
        morning = planning.invoke({"row": row, "story": [introduce(today, row)]}, context=today)
        cohort = cohort_of(morning, np.array([row]))
        words: Update = {
            "plan": planned(morning, today, row),
            "memories": [],
            "activity": None,
            "category": None,
            "until": None,
        }
        fresh = {"position": vars(waking(cohort, today)), "choice": vars(NO_CHOICE), "steps": None, "reminder": None}
        return opening | cohort | shown(words) | fresh | {"morning": morning["story"], "story": None, "synthetic": True}

    def commit(state: AgentState) -> Update:
        """Keep the day, with any edits, for the thread's next one."""
        edited_words(state)
        lived = {key: state[key] for key in (*Lived.__annotations__, "agent", "days_before")}  # type: ignore[literal-required]
        stored = orjson.loads(orjson.dumps(lived, default=np.ndarray.tolist))
        update = {"history": [*state["history"], stored], "days_before": stored["days_before"] + 1}
        if not any(node.after == "agent_day" for node in simulator.nodes):
            return update
        tables = simulator.agents_morning({**state, **update}).last_tables
        return update | {
            "story": [_rows_of(name, table.to_pandas(), stored["agent"]) for name, table in tables.items()]
        }

    graph = StateGraph(AgentState, StudioContext, input_schema=AgentInput, output_schema=AgentOutput)
    graph.add_node(meet_agent, input_schema=AgentState).add_node(commit, input_schema=AgentState)
    on_choices = [node for node in simulator.nodes if node.after == "choose_activity"]
    add_agent_day(graph, on_choices, lambda state, _: simulator.agents_morning(state), (narrated, editable))
    graph.add_edge(START, "meet_agent").add_edge("meet_agent", "recall_memories")
    graph.add_edge("prune_memory", "commit").add_edge("commit", END)
    return graph.compile(name="agent_day")


def simulation_graph(simulator: Simulator) -> Graph:
    """A whole run: the shard's day graph, once for each day and shard."""

    def create_population(state: SimulationState, runtime: Runtime[StudioContext]) -> Update:
        world = _world(state, runtime, ())
        created = simulator.create_run({**state, "world": world})
        return created | {"world": world, "days_done": 0, "shard": 0, "out": None}

    def simulate_day(state: SimulationState) -> Update:
        """Begin a shard's day."""
        return {"lived": [], "plans": {}, "joint_plans": {}}

    def advancing(name: str, node: Node) -> Node:
        return (lambda state, today: node(state, today) | simulator.next_shard(state)) if name == "commit" else node

    def more_days(state: SimulationState) -> Literal["simulate_day", "__end__"]:
        return "simulate_day" if state["days_done"] < (state["days"] or 0) else END  # type: ignore[return-value]

    graph = StateGraph(SimulationState, StudioContext, input_schema=SimulationInput, output_schema=SimulationOutput)
    graph.add_node(create_population).add_node(simulate_day)
    add_shard_day(graph, simulator.nodes, lambda state, _: simulator.shards_morning(state), (_in_words, advancing))
    graph.add_edge(START, "create_population").add_edge("create_population", "simulate_day")
    graph.add_edge("simulate_day", "draft")
    graph.add_conditional_edges("commit", more_days)
    return with_agent_day_inside(graph.compile(name="simulation"), simulator.nodes)


def _world(state: State, runtime: Runtime[StudioContext], inputs: Sequence[str]) -> dict[str, Any]:
    """The thread's world, with whatever this call sets."""
    context = runtime.context.model_dump(exclude_unset=True) if runtime.context else {}
    return StudioContext().model_dump() | state.get("world", {}) | context | {name: state.get(name) for name in inputs}


def _told(name: str, node: Node) -> Node:
    def run(state: State, today: Today) -> Update:
        update = node(state, today)
        return update | {"story": tell_planning(name, state, update, today, state["row"])}

    return run


def _in_words(name: str, node: Node) -> Node:
    """The layer that shows a shard's plans in words until the day is lived, and applies edits to them."""

    def run(state: State, today: Today) -> Update:
        edits = _edited_plans(state, today) if state["plans"] else {}
        if edits and state["lived"]:
            raise InputError("This day has been lived, so its plans cannot be changed. Go back to before agent_day.")
        update = edits | node({**state, **edits}, today)
        if "schedule" not in update:
            return update
        now, ids = {**state, **update}, enumerate(map(str, today.people.agent_id[:PLANS_SHOWN]))
        words = {agent: (planned(now, today, row), commitments_in_words(now, today, row)) for row, agent in ids}
        joint = {agent: fixed for agent, (_, fixed) in words.items() if fixed}
        return update | {"plans": {agent: plan for agent, (plan, _) in words.items()}, "joint_plans": joint}

    return run


def _edited_plans(state: State, today: Today) -> Update:
    rows = {today.row_of(int(agent)): plan for agent, plan in state["plans"].items()}
    if not (edited := {row: plan for row, plan in rows.items() if plan != planned(state, today, row)}):
        return {}
    with blamed_on("plans"):
        return {
            "schedule": vars(with_plans(Schedule.of(state["schedule"]), np.arange(len(today.people)), edited, today))
        }


def _rows_of(name: str, table: Any, agent: int) -> str:
    own = table[table["agent_id"] == agent] if "agent_id" in table else table
    return f"{name} saves: {own.drop(columns='date').head(20).to_dict('records')}"
