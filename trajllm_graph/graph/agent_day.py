"""An agent's day. The same graph runs one agent in Studio, and a cohort of thousands in a city."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Literal

import numpy as np
from langgraph.graph import END, START, StateGraph

from trajllm_graph import plugins
from trajllm_graph.destination.tool import find_with_tool
from trajllm_graph.graph.extra_nodes import on_choices
from trajllm_graph.graph.state import (
    AgentDay,
    Builder,
    FindToday,
    Graph,
    Layer,
    Lived,
    Node,
    State,
    Update,
    add_nodes,
    from_context,
    read_changes,
    write_changes,
)
from trajllm_graph.memory.episodes import DayRecord, companions, day_records
from trajllm_graph.memory.journal import accessed
from trajllm_graph.memory.record import Changes, Memory
from trajllm_graph.planners.protocol import Agent, Revision
from trajllm_graph.runs.stays import NO_STAYS, Stays
from trajllm_graph.schedule.commitments import Commitments
from trajllm_graph.schedule.execution import Execution
from trajllm_graph.schedule.progress import NO_CHOICE, Choice, Position, follow
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.text import read_words
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import ESCORTED_UNDER_AGE, NOWHERE, Decider


def add_agent_day(
    graph: Builder,
    extra: Sequence[plugins.Node],
    find_today: FindToday,
    layers: Sequence[Layer],
) -> None:
    """Add the day, from `recall_memories` to `prune_memory`. `extra` are the user's nodes."""
    choosing = choosing_nodes(extra)
    going = physical_destination, llm_destination, choose_mode, travel_and_stay, summarize_memory, prune_memory
    nodes = {"recall_memories": recall_memories, **choosing, **{node.__name__: node for node in going}}
    add_nodes(graph, nodes, find_today, layers)
    for node, then in pairwise(["recall_memories", *choosing]):
        graph.add_edge(node, then)
    graph.add_conditional_edges([*choosing][-1], needs_destination)
    graph.add_edge("physical_destination", "choose_mode")
    graph.add_edge("llm_destination", "choose_mode")
    graph.add_edge("choose_mode", "travel_and_stay")
    graph.add_conditional_edges("travel_and_stay", day_goes_on)
    graph.add_edge("summarize_memory", "prune_memory")


def choosing_nodes(extra: Sequence[plugins.Node]) -> dict[str, Node]:
    """`choose_activity`, and the extra nodes that follow it."""
    theirs = {node.name: on_choices(node) for node in extra if node.after == "choose_activity"}
    return {"choose_activity": choose_activity, **theirs}


@lru_cache(maxsize=8)
def agent_day_graph(
    extra: tuple[plugins.Node, ...] = (), layers: tuple[Layer, ...] = (), state: type = AgentDay
) -> Graph:
    graph: Builder = StateGraph(state, Today, output_schema=Lived)
    add_agent_day(graph, extra, from_context, layers)
    graph.add_edge(START, "recall_memories").add_edge("prune_memory", END)
    return graph.compile(name="agent_day")


def needs_destination(state: State) -> Literal["physical_destination", "llm_destination", "choose_mode"]:
    if not (np.asarray(state["choice"]["place"]) == NOWHERE).any():
        return "choose_mode"
    return "llm_destination" if state["model_picks_places"] else "physical_destination"


def day_goes_on(state: AgentDay) -> Literal["choose_activity", "summarize_memory"]:
    return "choose_activity" if len(state["position"]["row"]) else "summarize_memory"


def recall_memories(state: AgentDay, today: Today) -> Update:
    """Wake the cohort, and recall what each journal holds for today."""
    rows = np.asarray(state["rows"])
    journaled = rows[today.world.journaled[rows]].tolist()
    changes = {int(today.people.agent_id[row]): Changes(accesses=accessed(today.recall(row))) for row in journaled}
    return write_changes(changes) | {
        "position": vars(_execution(state, today).begin(rows, today.start_place[rows])),
        "choice": vars(NO_CHOICE),
        "unplaced": vars(NO_CHOICE),
        "revisions": np.zeros(len(rows), int),
        "model_picks_places": bool(today.world.settings.destinations == "llm" and today.asking[rows].any()),
    }


def choose_activity(state: AgentDay, today: Today) -> Update:
    """Take the next entry of each agent's plan, unless a commitment calls it. Its planner may revise the plan first."""
    position, unplaced = Position.of(state["position"]), Choice.of(state["unplaced"])
    free = np.flatnonzero(~_execution(state, today).due(position) & ~np.isin(position.row, unplaced.row))
    update, waiting = _revise(state, today, position, free)
    now: State = {**state, **update}
    ready = Position.of(now["position"])[free[~waiting]]
    index = np.searchsorted(state["rows"], ready.row)
    choice = Choice.concat([follow(Schedule.of(now["schedule"]), index, ready, today.city, today.people), unplaced])
    return update | {"choice": vars(choice[np.argsort(choice.row)] if len(unplaced) else choice), "reminded": False}


def physical_destination(state: AgentDay, today: Today) -> Update:
    """Draw a place for each choice that is not for home, work or school."""
    choice, position = _chosen(state)
    open_, place = np.flatnonzero(choice.place == NOWHERE), choice.place.copy()
    find = partial(find_with_tool, today.destinations) if len(state["rows"]) == 1 else today.destinations.find
    place[open_] = find(position[open_], choice[open_])
    return {"choice": vars(replace(choice, place=place))}


def llm_destination(state: AgentDay, today: Today) -> Update:
    """Have the model pick those places instead. An agent goes on when its own answer is in."""
    from trajllm_graph.planners.places import place_jobs

    choice, position = _chosen(state)
    open_, place, reasons = np.flatnonzero(choice.place == NOWHERE), choice.place.copy(), list(state["reasons"])
    picks, waiting = today.queue.poll(
        choice.row[open_],
        lambda new: place_jobs(today, position[open_[new]], choice[open_[new]]),
        cohort=np.asarray(state["position"]["row"]),
    )
    for i in open_[~waiting].tolist():
        place[i], reason = picks[choice.row[i]]
        reasons += [(int(choice.row[i]), int(position.minute[i]), int(place[i]), reason)] * bool(reason)
    placed = replace(choice, place=place)[np.delete(np.arange(len(choice)), open_[waiting])]
    return {"choice": vars(placed), "unplaced": vars(choice[open_[waiting]]), "reasons": reasons}


def choose_mode(state: AgentDay, today: Today) -> Update:
    """Find the mode and the minutes of the trip to each chosen place."""
    choice, position = _chosen(state)
    return {"choice": vars(_execution(state, today).with_trip(position, choice))}


def travel_and_stay(state: AgentDay, today: Today) -> Update:
    """Carry out each choice, or the nearest thing that is feasible. Agents with a commitment at hand keep that."""
    (choice, choosers), execution = _chosen(state), _execution(state, today)
    position = Position.of(state["position"]).copy()
    others = position[np.flatnonzero(~np.isin(position.row, choice.row, kind="table"))]
    outcomes = [execution.carry_out(choosers, choice)] if len(choice) else []
    if len(called := others[np.flatnonzero(execution.due(others))]):
        outcomes.append(execution.keep_commitment(called))
    for outcome in outcomes:
        position[np.searchsorted(position.row, outcome.position.row)] = outcome.position
    return {
        "position": vars(position[np.flatnonzero(position.minute < today.day.length)]),
        "choice": vars(NO_CHOICE),
        "steps": [vars(outcome.stays) for outcome in outcomes],
        "repairs": state["repairs"] + sum(outcome.repairs for outcome in outcomes),
    }


def summarize_memory(state: AgentDay, today: Today) -> Update:
    """Summarise the day for each journal, and the week or month that ends with it."""
    stays, changes = stays_so_far(state).finished(), read_changes(state)
    for row, added in today.queue.map(_summary_jobs(state, today, stays)).items():
        changes[today.people.agent_id[row]].added = added
    return write_changes(changes) | {"stays": vars(stays)}


def prune_memory(state: AgentDay, today: Today) -> Update:
    """Mark the memories that have faded, for the commit to delete."""
    changes = read_changes(state)
    for agent_id, each in changes.items():
        each.pruned = today.journal.faded(agent_id, each, today.date)
    return write_changes(changes)


def stays_so_far(state: State) -> Stays:
    return Stays.concat([NO_STAYS, *map(Stays.of, state["steps"])])


def _execution(state: State, today: Today) -> Execution:
    return Execution(today.constraints, today.travel, Commitments.of(state["commitments"]))


def _chosen(state: State) -> tuple[Choice, Position]:
    """The pending choices, and where those agents are."""
    choice, position = Choice.of(state["choice"]), Position.of(state["position"])
    return choice, position[np.searchsorted(position.row, choice.row)]


def _revise(state: AgentDay, today: Today, position: Position, free: np.ndarray) -> tuple[Update, np.ndarray]:
    """The changes from the planner's revisions that are in, and which of the free agents still wait for theirs."""
    planner, agent_at = today.world.planner, _agents(state, today, position)

    def jobs(new: np.ndarray) -> dict[int, Callable[[], Revision | str | None]]:
        agents = (agent for agent in map(agent_at, free[new].tolist()) if not _steered(agent))
        return {agent.row: partial(planner.revise, agent) for agent in agents if planner.reconsiders(agent)}

    if not planner.ever_reconsiders:
        return {}, np.zeros(len(free), bool)
    answers, waiting = today.queue.poll(position.row[free], jobs, cohort=position.row)
    if not answers:
        return {}, waiting
    schedule, position, reasons = Schedule.of(state["schedule"]).copy(), position.copy(), list(state["reasons"])
    for row, answer in answers.items():
        if isinstance(answer, str):
            answer = Revision(read_words(answer, today.city.categories, Decider.PLUGIN))
        if answer:
            at = np.searchsorted(position.row, row)
            schedule.rewrite(int(np.searchsorted(state["rows"], row)), answer.entries, today.day)
            position.entry[at] = 0
            reasons.append((row, int(position.minute[at]), NOWHERE, answer.reason))
    asked = np.searchsorted(state["rows"], rows := np.array(list(answers)))
    repairs = today.constraints.enforce(revised := schedule[asked], rows)
    schedule[asked], revisions = revised, state["revisions"] + np.bincount(asked, minlength=len(schedule))
    changed = {"schedule": vars(schedule), "position": vars(position), "revisions": revisions, "reasons": reasons}
    return changed | {"repairs": state["repairs"] + repairs}, waiting


def _steered(agent: Agent) -> bool:
    """Whether the agent has an entry ahead that a person wrote in Studio, which no planner may overrule."""
    return bool((agent.schedule.decided_by[0, agent.entry :] == Decider.USER).any()) and not agent.reminded


def _agents(state: AgentDay, today: Today, position: Position) -> Callable[[int], Agent]:
    """Gives the planner's view of the agent at an index of `position`."""
    schedule, held, lived = (
        Schedule.of(state["schedule"]),
        Commitments.of(state["commitments"]),
        cache(partial(stays_so_far, state)),
    )

    def agent(i: int) -> Agent:
        at = {name: int(column[i]) for name, column in vars(position).items()}
        row, index = at["row"], int(np.searchsorted(state["rows"], at["row"]))
        return Agent(
            today=today,
            **{name: at[name] for name in ("row", "place", "minute", "step", "entry")},
            failed_entry=at["tried"] if at["refused"] else None,
            revisions=int(state["revisions"][index]),
            reminded=state.get("reminded", False),
            schedule=schedule[index : index + 1],
            commitments=held[at["commitment"] : np.searchsorted(held.row, row + 1)],
            stays=lambda: lived()[lived().row == row],
        )

    return agent


def summarizing_early(name: str, node: Node) -> Node:
    """A layer for a wide cohort with a model: an agent's summary is asked for as soon as its own day is over."""

    def run(state: State, today: Today) -> Update:
        update = node(state, today)
        if len(finished := np.setdiff1d(state["position"]["row"], update["position"]["row"])):
            stays = stays_so_far({"steps": state["steps"] + update["steps"]})
            today.queue.start_early(_summary_jobs(state, today, stays[np.isin(stays.row, finished)].finished()))
        return update

    return run if name == "travel_and_stay" else node


def _summary_jobs(state: State, today: Today, stays: Stays) -> dict[int, Callable[[], list[Memory]]]:
    """By row, the job that summarises each of these finished days that goes into a journal."""
    if not len(stays := stays[np.flatnonzero(today.world.journaled[stays.row])]):
        return {}
    company = companions(today.world.agents, *np.asarray(state["company"], int))
    records = day_records(stays, today.people.agent_id, today.city, today.day, today.visits, company, today.news_by_row)
    rows = np.unique(stays.row).tolist()
    return {row: partial(_summaries, today, row, record) for row, record in zip(rows, records, strict=True)}


def _summaries(today: Today, row: int, record: DayRecord) -> list[Memory]:
    """An agent with a model words its own, unless it is a small child."""
    if today.llm and today.asking[row] and today.people.age[row] >= ESCORTED_UNDER_AGE:
        from trajllm_graph.memory.llm import summary_writer

        return today.journal.summarize(record, summary_writer(today.llm))
    return today.journal.summarize(record)
