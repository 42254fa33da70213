"""The nodes of the day's graph. Each works on a whole cohort at once."""

import numpy as np

from trajllm_graph.activity.planner import NO_CHOICE, Choice, Position
from trajllm_graph.graph import story
from trajllm_graph.graph.context import Today
from trajllm_graph.graph.state import DayState
from trajllm_graph.memory.habits import learn_habits
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import NOWHERE


def recall_memories(state: DayState, today: Today) -> DayState:
    """Wake the cohort, and bring to mind the last days, the week and the month."""
    rows, world = np.asarray(state["rows"]), today.world
    if today.consultation:
        recalled = today.consultation.recall(rows, wait=today.narrate)
    else:
        recalled = world.journal.recall(world.people.agent_id[rows[world.journaled[rows]]], today.terrain.day)
    update: DayState = {
        "position": vars(today.feasibility.begin(rows, today.start_place[rows])),
        "model_picks_places": today.consultation is not None and world.settings.destinations == "llm",
    }
    if today.narrate:
        update |= {"memories": recalled[0] if recalled else [], "story": [story.introduce(today, rows[0])]}
    return update


def choose_activity(state: DayState, today: Today) -> DayState:
    """Ask the planner what comes next, for every agent that no commitment is calling away."""
    position = Position.of(state["position"])
    free = position[np.flatnonzero(~today.feasibility.due(position))]
    if today.consultation:
        choice = today.consultation.choose(free, wait=len(free) == len(position))
    else:
        choice = today.planner.choose(free) if len(free) else NO_CHOICE
    if today.narrate and len(choice):
        return {"choice": vars(choice), **story.choice_in_words(today, choice)}
    return {"choice": vars(choice)}


def physical_destination(state: DayState, today: Today) -> DayState:
    """Draw a place for each choice that is not for home, work or school."""
    choice, position = _chosen(state, today)
    open_ = np.flatnonzero(choice.place == NOWHERE)
    choice.place[open_] = today.world.find_place(today.terrain, position[open_], choice[open_])
    if today.narrate:
        line = f"The physical model picks {story.place_name(today, choice.place[0])}."
        return {**story.choice_in_words(today, choice), "choice": vars(choice), "story": [line]}
    return {"choice": vars(choice)}


def llm_destination(state: DayState, today: Today) -> DayState:
    """Have the model pick those places instead. In a wide cohort, their agents go when the answers are in."""
    assert today.consultation
    choice, position = _chosen(state, today)
    choice = today.consultation.place(position, choice, wait=today.narrate)
    if today.narrate:
        line = f"Heads for {story.place_name(today, choice.place[0])}. {today.consultation.reason(choice.row[0])}"
        return {**story.choice_in_words(today, choice), "choice": vars(choice), "story": [line.strip()]}
    return {"choice": vars(choice)}


def travel_and_stay(state: DayState, today: Today) -> DayState:
    """Check each choice, and carry it out; agents with a commitment at hand keep that instead."""
    choice, choosers = _chosen(state, today)
    position, feasibility = Position.of(state["position"]), today.feasibility
    others = position[np.flatnonzero(~np.isin(position.row, choice.row, kind="table"))]
    outcomes = [feasibility.carry_out(choosers, choice)] if len(choice) else []
    if len(called := others[np.flatnonzero(feasibility.due(others))]):
        outcomes.append(feasibility.keep_commitment(called))
    for outcome in outcomes:
        position[np.searchsorted(position.row, outcome.position.row)] = outcome.position
        today.counts.update(repairs=outcome.repairs)
        if today.consultation:
            today.consultation.observe(outcome.stays, choice)
    awake = position[np.flatnonzero(position.minute < today.terrain.day.length)]
    update: DayState = {"position": vars(awake), "choice": vars(NO_CHOICE), "steps": [vars(o.stays) for o in outcomes]}
    if today.narrate:
        update["story"] = [line for outcome in outcomes for line in story.stays_in_words(today, outcome.stays)]
    return update


def summarize_memory(state: DayState, today: Today) -> DayState:
    """Write the day into the journal, and count its visits into the agents' habits."""
    stays, world, day = (
        Stays.concat([Stays.of(step) for step in state["steps"]]).finished(),
        today.world,
        today.terrain.day,
    )
    kept = stays[np.flatnonzero(world.journaled[stays.row])]
    if today.consultation:
        today.consultation.finish()  # each summary was queued as soon as its agent's day was over
    elif len(kept):
        world.journal.remember(today.records(kept))
    learn_habits(world.visits, stays, day)
    update: DayState = {"stays": vars(stays)}
    if today.narrate and len(kept):
        records = world.journal.of(world.people.agent_id[kept.row[0]]).records.values()
        update["story"] = [f"Remembers: {memory.text}" for memory in records if memory.last == day.date]
    return update


def prune_memory(state: DayState, today: Today) -> DayState:
    """Forget what has faded."""
    rows, world = np.asarray(state["rows"]), today.world
    agent_ids = world.people.agent_id[rows[world.journaled[rows]]]
    world.journal.prune(agent_ids, today.terrain.day)
    if today.narrate and len(agent_ids):
        return {"story": [f"Holds {len(world.journal.of(agent_ids[0]).records)} memories after pruning."]}
    return {}


def _chosen(state: DayState, today: Today) -> tuple[Choice, Position]:
    """The pending choices, with any edits made during a pause, and where those agents are."""
    choice, position = Choice.of(state["choice"]), Position.of(state["position"])
    if today.narrate and len(choice):
        choice = story.with_edits(today, choice, state)
    return choice, position[np.searchsorted(position.row, choice.row)]
