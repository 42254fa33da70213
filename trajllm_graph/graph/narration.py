"""A layer that tells in plain words what each node did for one agent, for Studio and for traces."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trajllm_graph.graph.state import AgentDay, Lines, Node, State, Update, read_changes
from trajllm_graph.memory.episodes import companions
from trajllm_graph.runs.stays import Stays
from trajllm_graph.schedule.commitments import Commitments
from trajllm_graph.schedule.progress import Choice
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.text import doing, plan_in_words
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import AT_HOME, NONE, NOWHERE, Activity, Decider, Mode


class NarratedDay(AgentDay, total=False):
    story: Lines
    memories: list[str]
    plan: str | None  # the rest of the day
    activity: str | None  # these three are the pending choice
    category: str | None
    until: str | None
    shown: dict[str, Any]  # the words as they were last written, to tell an edit by


def narrated(name: str, node: Node) -> Node:
    """The layer for `agent_day` with a cohort of one."""

    def run(state: State, today: Today) -> Update:
        update = node(state, today)
        story = _TELLERS.get(name, _tell_change)(state, update, today) if update else []
        return update | shown(in_words({**state, **update}, today)) | {"story": story}

    return run


def shown(words: Update) -> Update:
    return words | {"shown": words}


def in_words(state: State, today: Today) -> Update:
    """The agent's memories, plan and pending choice."""
    (row,), choice, categories = state["rows"], _choice(state), today.city.categories
    entry = next(iter(state["position"]["entry"]), None)
    words = {
        "memories": today.memories(today.people.agent_id[row]) if today.world.journaled[row] else [],
        "plan": "" if entry is None else plan_in_words(Schedule.of(state["schedule"]), 0, today.day, categories, entry),
    }
    if not choice:
        return words | dict.fromkeys(("activity", "category", "until"))
    activity, category = Activity(choice.activity[0]).label, categories.labels[choice.category[0]]
    return words | {"activity": activity, "category": category, "until": today.day.label(choice.until[0])}


def introduce(today: Today, row: int) -> str:
    agent = today.world.agents.iloc[row]
    who = f"{agent['name']}, {agent['age']}, {agent['occupation']}"
    return f"{who}: a synthetic {today.date:%A %d %B %Y} in {today.city.name}."


def tell_planning(name: str, before: State, update: Update, today: Today, row: int) -> list[str]:
    """What a node before `agent_day` did to one agent's plan and commitments."""
    after, first = {**before, **update}, name == "draft"
    plan, fixed = planned(after, today, row), commitments_in_words(after, today, row)
    lines = [f"Hears: {news}" for news in today.news_by_row.get(row, ()) if name == "respond_to_events"]
    lines += [f"Commits to {each}." for each in fixed if first or each not in commitments_in_words(before, today, row)]
    if first or plan != planned(before, today, row):
        lines.append(f"Plans {plan}." if first else f"After {name}, plans {plan}.")
    return lines + [words for of, _, _, words in update.get("reasons", ()) if of == row]


def planned(state: State, today: Today, row: int) -> str:
    return plan_in_words(Schedule.of(state["schedule"]), row, today.day, today.city.categories)


def commitments_in_words(state: State, today: Today, row: int) -> list[str]:
    """An agent's joint plans and curfews. Being home by night goes without saying."""
    held, clock = Commitments.of(state["commitments"]), today.day.labels
    own = held[(held.row == row) & held.special]
    company = _company(today, row, held.row, held.joint, own.joint)
    return [
        f"{clock[own.start[i]]}–{clock[own.end[i]]} {_what(today, own.activity[i], own.place[i])}{company[i]}"
        for i in range(len(own))
    ]


def _choice(state: State) -> Choice | None:
    return Choice.of(state["choice"]) if state.get("choice") else None


def _place_name(today: Today, place: int) -> str:
    return {AT_HOME: "home", NOWHERE: "nowhere that is open"}.get(place) or str(today.city.places["name"].iloc[place])


def _what(today: Today, activity: int, place: int) -> str:
    return f"{'being' if activity == NONE else Activity(activity).label} at {_place_name(today, place)}"


def _company(today: Today, row: int, rows: np.ndarray, joint: np.ndarray, wanted: np.ndarray) -> list[str]:
    """For each of the `wanted` joint ids, " with" the names of the others who have it."""
    others = np.isin(joint, wanted) & (rows != row)
    sharing = companions(today.world.agents, rows[others], joint[others])
    names = (", ".join(name for _, name in sharing.get(each, ())) for each in wanted.tolist())
    return [each and f" with {each}" for each in names]


def _with_reasons(line: str, state: State, update: Update) -> list[str]:
    new = update.get("reasons", [])[len(state["reasons"]) :]
    return [" ".join([line, *(words for *_, words in new)]).strip()]


def _tell_recall(state: State, update: Update, today: Today) -> list[str]:
    return [f"Recalls {len(changes.accesses)} memories." for changes in read_changes(update).values()]


def _tell_choice(state: State, update: Update, today: Today) -> list[str]:
    if not (choice := _choice(update)):
        return []
    what, until = doing(choice.activity[0], choice.category[0], today.city.categories), today.day.label(choice.until[0])
    line = f"Chooses {what} until {until}, decided by {Decider(choice.decided_by[0]).label}."
    return _with_reasons(line, state, update)


def _tell_change(state: State, update: Update, today: Today) -> list[str]:
    """For an extra node."""
    same = all(np.array_equal(column, state["choice"][name]) for name, column in update["choice"].items())
    return [] if same else _tell_choice(state, update, today)


def _tell_place(state: State, update: Update, today: Today) -> list[str]:
    return _with_reasons(f"Heads for {_place_name(today, update['choice']['place'][0])}.", state, update)


def _tell_stays(state: State, update: Update, today: Today) -> list[str]:
    clock, lines = today.day.labels, ["That is not possible now."] * (update["repairs"] > state["repairs"])
    rows, joint = np.asarray(state["company"], int)
    for stays in map(Stays.of, update["steps"]):
        for i, company in enumerate(_company(today, state["rows"][0], rows, joint, stays.joint)):
            if stays.mode[i] != NONE:
                lines.append(
                    f"{clock[stays.depart[i]]}–{clock[stays.start[i]]} travels by {Mode(stays.mode[i]).label}."
                )
            what = _what(today, stays.activity[i], stays.place[i])
            lines.append(f"{clock[stays.start[i]]}–{clock[stays.end[i]]} {what}{company}.")
    return lines


def _tell_summaries(state: State, update: Update, today: Today) -> list[str]:
    return [f"Remembers: {memory.text}" for changes in read_changes(update).values() for memory in changes.added]


def _tell_pruning(state: State, update: Update, today: Today) -> list[str]:
    return [
        f"Holds {len(today.journal.of(agent_id).after(changes).records)} memories after pruning {len(changes.pruned)}."
        for agent_id, changes in read_changes(update).items()
    ]


_TELLERS: dict[str, Callable[[State, Update, Today], list[str]]] = {
    "recall_memories": _tell_recall,
    "choose_activity": _tell_choice,
    "physical_destination": _tell_place,
    "llm_destination": _tell_place,
    "choose_mode": lambda *_: [],  # the trip is told once it is made
    "travel_and_stay": _tell_stays,
    "summarize_memory": _tell_summaries,
    "prune_memory": _tell_pruning,
}
