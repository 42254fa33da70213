"""The two graphs that `langgraph dev` serves. They are the simulator's own nodes, with layers to read and edit them.

A thread's state says which world it is in, so it goes on as it began, whatever context a later call brings.
"""

import uuid
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Protocol

import numpy as np
import orjson
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from trajllm_graph import plugins
from trajllm_graph.errors import InputError, blamed_on
from trajllm_graph.graph.agent_day import add_agent_day
from trajllm_graph.graph.edits import editable, editable_plan, edited_words, with_plans
from trajllm_graph.graph.narration import (
    NarratedDay,
    commitments_in_words,
    introduce,
    narrated,
    planned,
    shown,
    tell_planning,
)
from trajllm_graph.graph.shard_day import add_in_order, cohort_of, nodes_of_day, with_agent_day_inside
from trajllm_graph.graph.state import Graph, Lines, Lived, Node, ShardDay, State, Update
from trajllm_graph.schedule.progress import NO_CHOICE, Position
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.settings import DEFAULT_MODEL, Destinations, Planner, validated
from trajllm_graph.today import Today

PLANS_SHOWN = 100  # of each shard
_NO_PLANS = shown({"plans": {}, "joint_plans": {}})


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
    opened: dict[str, Any]  # the input and the world as the day began
    planned_as: dict[str, Any]  # the agent's schedule as each planning node was given it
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
    shown: dict[str, Any]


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


class OneAgentsPlanning:
    """A layer that runs a shard's planning nodes while the state holds only one agent's part of their result.

    The rest follows from `Today` and the agent's edits, so it is cached here and computed again if it is missing.
    """

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self._nodes = nodes
        self._last: tuple[bytes, State] = b"", {}

    def __call__(self, name: str, node: Node) -> Node:
        def run(state: State, today: Today) -> Update:
            (row,), given = state["rows"], _plain(state["schedule"]) if name != "draft" else None
            before = self._with_own(self._after(state, state["planned_as"], today), row, given)
            after = {**before, **(update := node(before, today))}
            self._last = self._key(state, planned_as := state["planned_as"] | {name: given}), after
            story = [introduce(today, row)] * (name == "draft") + tell_planning(name, before, update, today, row)
            words = shown(state["shown"] | {"plan": planned(after, today, row), "memories": state["memories"]})
            return cohort_of(after, np.array([row])) | words | {"planned_as": planned_as, "story": story}

        return run

    def _after(self, state: State, planned_as: Mapping[str, Any], today: Today) -> State:
        key, shard = self._last
        if key != self._key(state, planned_as):
            shard = {}
            for name in (name for name in self._nodes if name in planned_as):
                shard = self._with_own(shard, state["rows"][0], planned_as[name])
                shard = {**shard, **self._nodes[name](shard, today)}
        return shard

    def _key(self, state: State, planned_as: Mapping[str, Any]) -> bytes:
        return orjson.dumps([state["session"], state["reminder"], planned_as])

    def _with_own(self, shard: State, row: int, own: Any) -> State:
        if own is None:
            return shard
        schedule = Schedule.of(shard["schedule"]).copy()
        schedule[row : row + 1] = Schedule.of(own)
        return {**shard, "schedule": vars(schedule)}


def context_of(state: State) -> StudioContext:
    """The thread's context. It is checked again, since a caller can edit the state."""
    return validated(StudioContext, state["world"], "Context")


def agent_day_graph(simulator: Simulator) -> Graph:
    """One agent's day. Run again, a thread goes on to the agent's next day."""

    def meet_agent(state: AgentState, runtime: Runtime[StudioContext]) -> Update:
        """Find the agent and its day."""
        world = _world(state, runtime, ("run", "personas", "agents"))
        goes_on = world == state.get("world")
        day = simulator.choose_day({**state, "world": world})
        history = [each for each in state["history"] if each["days_before"] < day["days_before"]] if goes_on else []
        opening = day | {"world": world, "history": history, "session": uuid.uuid4().hex, "date": None}
        today = simulator.agents_morning({**state, **opening})
        rows, words = (
            np.array([today.row_of(day["agent"])]),
            Update(memories=[], plan=None, activity=None, category=None, until=None),
        )
        position = Position.at(rows, today.start_place[rows], 0)
        fresh: Update = {"rows": rows, "position": vars(position), "choice": vars(NO_CHOICE), "planned_as": {}}
        fresh["opened"] = _inputs({**state, **opening})
        return opening | fresh | shown(words) | dict.fromkeys(("story", "steps", "reminder")) | {"synthetic": True}

    def morning(state: State, _: Any) -> Today:
        _check_unchanged(state)
        return simulator.agents_morning(state)

    def commit(state: AgentState) -> Update:
        """Keep the day, with any edits, for the thread's next one."""
        _check_unchanged(state)
        edited_words(state)
        lived = {key: state[key] for key in (*Lived.__annotations__, "agent", "days_before")}  # type: ignore[literal-required]
        stored = _plain(lived)
        update = {"history": [*state["history"], stored], "days_before": stored["days_before"] + 1}
        if not any(node.after == "agent_day" for node in simulator.nodes):
            return update
        tables = simulator.agents_morning({**state, **update, "session": uuid.uuid4().hex}).last_tables
        return update | {
            "story": [_rows_of(name, table.to_pandas(), stored["agent"]) for name, table in tables.items()]
        }

    graph = StateGraph(AgentState, StudioContext, input_schema=AgentInput, output_schema=AgentOutput)
    graph.add_node(meet_agent, input_schema=AgentState).add_node(commit, input_schema=AgentState)
    planning = nodes_of_day(simulator.nodes, until="plan_together")
    add_in_order(graph, planning, morning, (OneAgentsPlanning(planning), editable_plan))
    add_agent_day(graph, simulator.nodes, morning, (narrated, editable))
    graph.add_edge(START, "meet_agent").add_edge("meet_agent", "draft").add_edge([*planning][-1], "recall_memories")
    graph.add_edge("prune_memory", "commit").add_edge("commit", END)
    return graph.compile(name="agent_day")


def simulation_graph(simulator: Simulator) -> Graph:
    """A whole run: the shard's day graph, once for each day and shard."""

    def create_population(state: SimulationState, runtime: Runtime[StudioContext]) -> Update:
        world = _world(state, runtime, ())
        created = simulator.create_run({**state, "world": world})
        return created | {"world": world, "days_done": 0, "shard": 0, "out": None} | _NO_PLANS

    def simulate_day(state: SimulationState) -> Update:
        """Begin a shard's day."""
        _edited_plans(state)
        return {"lived": []}

    def advancing(name: str, node: Node) -> Node:
        return (
            (lambda state, today: node(state, today) | simulator.next_shard(state) | _NO_PLANS)
            if name == "commit"
            else node
        )

    def more_days(state: SimulationState) -> Literal["simulate_day", "__end__"]:
        return "simulate_day" if state["days_done"] < (state["days"] or 0) else END  # type: ignore[return-value]

    graph = StateGraph(SimulationState, StudioContext, input_schema=SimulationInput, output_schema=SimulationOutput)
    graph.add_node(create_population).add_node(simulate_day)
    add_in_order(
        graph, nodes_of_day(simulator.nodes), lambda state, _: simulator.shards_morning(state), (_in_words, advancing)
    )
    graph.add_edge(START, "create_population").add_edge("create_population", "simulate_day")
    graph.add_edge("simulate_day", "draft")
    graph.add_conditional_edges("commit", more_days)
    return with_agent_day_inside(graph.compile(name="simulation"), simulator.nodes)


def _inputs(state: State) -> dict[str, Any]:
    return {name: state.get(name) for name in (*AgentInput.__annotations__, "world")}


def _check_unchanged(state: State) -> None:
    if changed := [name for name, value in _inputs(state).items() if value != state["opened"][name]]:
        raise InputError(
            f"`{changed[0]}` cannot change during a day. Undo that, and give it as the input of a new run."
        )


def _world(state: State, runtime: Runtime[StudioContext], inputs: Sequence[str]) -> dict[str, Any]:
    """The thread's world, with whatever this call sets."""
    context = runtime.context.model_dump(exclude_unset=True) if runtime.context else {}
    return StudioContext().model_dump() | state.get("world", {}) | context | {name: state.get(name) for name in inputs}


def _in_words(name: str, node: Node) -> Node:
    """The layer that shows a shard's plans in words until the day is lived, and applies edits to them."""

    def run(state: State, today: Today) -> Update:
        edits = {}
        if edited := {today.row_of(int(agent)): plan for agent, plan in _edited_plans(state).items()}:
            with blamed_on("plans"):
                schedule = with_plans(Schedule.of(state["schedule"]), np.arange(len(today.people)), edited, today)
            edits["schedule"] = vars(schedule)
        update = edits | node({**state, **edits}, today)
        if "schedule" not in update:
            return update
        now, ids = {**state, **update}, enumerate(map(str, today.people.agent_id[:PLANS_SHOWN]))
        words = {agent: (planned(now, today, row), commitments_in_words(now, today, row)) for row, agent in ids}
        joint = {agent: fixed for agent, (_, fixed) in words.items() if fixed}
        return update | shown({"plans": {agent: plan for agent, (plan, _) in words.items()}, "joint_plans": joint})

    return run


def _edited_plans(state: State) -> dict[str, str]:
    """By agent id, the plans that are no longer as they were shown."""
    before = state["shown"]
    if state["joint_plans"] != before["joint_plans"]:
        raise InputError("`joint_plans` follow from the plans. Undo that edit, and edit `plans` before plan_together.")
    edited = {agent: plan for agent, plan in state["plans"].items() if plan != before["plans"].get(agent)}
    if edited and (not before["plans"] or state["lived"]):
        raise InputError("`plans` can be edited after draft and before agent_day. Undo that edit here.")
    return edited


def _plain(value: Any) -> Any:
    """With lists for arrays."""
    return orjson.loads(orjson.dumps(value, default=np.ndarray.tolist))


def _rows_of(name: str, table: Any, agent: int) -> str:
    own = table[table["agent_id"] == agent] if "agent_id" in table else table
    return f"{name} saves: {own.drop(columns='date').head(20).to_dict('records')}"
