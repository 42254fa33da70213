"""The shapes of the two graphs that `langgraph dev` serves. What they run is in `trajllm_graph.studio`."""

import uuid
from collections.abc import Callable
from typing import Any, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel, Field

from trajllm_graph.graph.context import Today
from trajllm_graph.graph.day import add_day
from trajllm_graph.graph.state import DayState, Lines
from trajllm_graph.settings import DEFAULT_MODEL, Destinations, Planner

Graph = CompiledStateGraph[Any, Any, Any, Any]


class StudioContext(BaseModel, frozen=True):
    """The settings that Studio shows beside a graph."""

    city: str = Field("tokyo", description="tokyo, or a city's folder.")
    seed: int = 0
    planner: Planner = Field("survey", description="survey needs no key; the others call the model.")
    destinations: Destinations = "physical"
    scenario: str | None = Field(None, description="A scenario file, or an example's name.")
    model: str = Field(DEFAULT_MODEL, description="Its key is OPENAI_API_KEY, and its server OPENAI_BASE_URL.")
    base_url: str | None = Field(
        None,
        description="A server on this machine instead, such as http://localhost:11434/v1.",
        pattern=r"^(https?://(localhost|127\.0\.0\.1)(:\d+)?(/[\w/.-]*)?)?$",  # so no caller can send the key away
    )


class AgentInput(TypedDict, total=False):
    agent: int  # 0 to 99; by default the first who works
    days_before: int  # days lived beforehand, which give habits and memories; by default 7


class AgentOutput(TypedDict, total=False):
    synthetic: bool
    story: Lines
    memories: list[str]


class AgentState(DayState, AgentInput, total=False):
    synthetic: bool
    session: str


class SimulationInput(TypedDict, total=False):
    agents: int
    days: int
    out: str


class SimulationState(SimulationInput, total=False):
    path: str
    days_done: int
    story: Lines
    summary: dict[str, Any]


def agent_day_graph(
    today_of: Callable[[str, StudioContext, int], Today], default_agent: Callable[[Today], int]
) -> Graph:
    """One agent's day, narrated. `today_of` gives the same `Today` again for the same session."""

    def find_today(state: AgentState, runtime: Runtime[StudioContext]) -> Today:
        return today_of(state["session"], runtime.context or StudioContext(), state.get("days_before", 7))

    def meet_agent(state: AgentState, runtime: Runtime[StudioContext]) -> dict[str, Any]:
        session = uuid.uuid4().hex
        today = find_today({**state, "session": session}, runtime)
        agent = state.get("agent", default_agent(today))
        if not 0 <= agent < len(today.start_place):
            raise ValueError(f"agent must be from 0 to {len(today.start_place) - 1}.")
        return {"session": session, "rows": [agent], "synthetic": True, "steps": None, "story": None}

    graph = StateGraph(AgentState, StudioContext, input_schema=AgentInput, output_schema=AgentOutput)
    graph.add_node(meet_agent)
    graph.add_edge(START, "meet_agent")
    add_day(graph, "meet_agent", find_today)
    return graph.compile(name="agent_day")


def simulation_graph(
    begin: Callable[[SimulationState, StudioContext], dict[str, Any]],
    step: Callable[[SimulationState, StudioContext], dict[str, Any]],
) -> Graph:
    """A whole population, one step for each day."""

    def create_population(state: SimulationState, runtime: Runtime[StudioContext]) -> dict[str, Any]:
        return begin(state, runtime.context or StudioContext())

    def simulate_day(state: SimulationState, runtime: Runtime[StudioContext]) -> dict[str, Any]:
        return step(state, runtime.context or StudioContext())

    def more_days(state: SimulationState) -> Literal["simulate_day", "__end__"]:
        return "simulate_day" if state["days_done"] < state["days"] else END  # type: ignore[return-value]

    graph = StateGraph(SimulationState, StudioContext, input_schema=SimulationInput)
    graph.add_sequence([create_population, simulate_day])
    graph.add_edge(START, "create_population")
    graph.add_conditional_edges("simulate_day", more_days)
    return graph.compile(name="simulation")
