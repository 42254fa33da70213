"""A layer that applies what a person changed while the graph was paused. An edit takes effect, or is refused."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np

from trajllm_graph.errors import InputError, blamed_on
from trajllm_graph.graph import agent_day
from trajllm_graph.graph.narration import narrated
from trajllm_graph.graph.state import Node, State, Update
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.text import doing, ending, read_words
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import Activity, Category, Decider

_CHOICE = ("activity", "category", "until")
_DESTINATION_NODES = ("physical_destination", "llm_destination")
_NO_CHOICE = "No choice is pending here. Pause after choose_activity to edit one, or edit `plan`."


def editable(name: str, node: Node) -> Node:
    """The layer for `agent_day`, outside `narrated`. It redoes the steps whose result an edit has undone."""

    def run(state: State, today: Today) -> Update:
        edited, (done, today) = edited_words(state), _edit_memories_and_plan(state, today)

        def then(step: str, redo: Node) -> Update:
            return _merged(done, narrated(step, redo)({**state, **done}, today))

        choosing = agent_day.choosing_nodes(today.world.plugins.nodes)
        passed = list(takewhile(name.__ne__, choosing)) if name != "recall_memories" else []
        if "plan" in edited or edited == {"memories"}:
            for step in passed:
                done = then(step, choosing[step])
        if not edited.isdisjoint(_CHOICE):
            done = _merged(done, _edit_choice(state, {**state, **done}, today))
        if edited and passed and name not in choosing:
            finding = agent_day.needs_destination({**state, **done})
            if name in _DESTINATION_NODES and finding != name:  # the place is now the agent's own
                return then(name, lambda *_: {})
            if name not in _DESTINATION_NODES and finding in _DESTINATION_NODES:
                done = then(finding, getattr(agent_day, finding))
            if name == "travel_and_stay":
                done = then("choose_mode", agent_day.choose_mode)
        return _merged(done, node({**state, **done}, today))

    return run


def editable_plan(name: str, node: Node) -> Node:
    """The layer for the nodes that plan the day, before any choice is made."""

    def run(state: State, today: Today) -> Update:
        if not edited_words(state).isdisjoint(_CHOICE):
            raise InputError(_NO_CHOICE)
        done, today = _edit_memories_and_plan(state, today)
        return _merged(done, node({**state, **done}, today)) | ({"reminded": False} if name == "draft" else {})

    return run


def _edit_memories_and_plan(state: State, today: Today) -> tuple[Update, Today]:
    """The changes that those edits make to the state, and the context with any edited memories."""
    edited = edited_words(state)
    done = _edit_memories(state, today) if "memories" in edited else {}
    if (reminder := done.get("reminder", state["reminder"])) is not None:
        today = replace(today, reminders={int(state["rows"][0]): reminder})
    return _merged(done, _edit_plan(state, today) if "plan" in edited else {}), today


def edited_words(state: State) -> set[str]:
    """The keys whose words are no longer as they were shown."""
    edited = {key for key, words in state["shown"].items() if state[key] != words}
    if edited and not len(state["position"]["row"]):
        raise InputError(f"The day is over, so `{min(edited)}` cannot be changed. Go back to an earlier step.")
    return edited


def with_plans(schedule: Schedule, rows: np.ndarray, plans: Mapping[int, str], today: Today, now: int = 0) -> Schedule:
    """The schedule of `rows`, with the plans in words that are given by index. They must be allowed."""
    schedule = schedule.copy()
    for index, words in plans.items():
        entries = read_words(words, today.city.categories, Decider.USER)
        if not (entries := [entry for entry in entries if today.day.minutes_at[entry.until] > now]):
            raise InputError(f"All of it is over by now, which is {today.day.label(now)}.")
        for activity, category, _, _ in entries:
            _check_allowed(today, rows[index], activity, category)
        before = schedule[index : index + 1].copy()
        schedule.rewrite(index, entries, today.day)
        schedule[index : index + 1] = schedule[index : index + 1].keeping_authors(before)
    return schedule


def _edit_memories(state: State, today: Today) -> Update:
    memories = state["memories"]
    if not (isinstance(memories, list) and all(isinstance(memory, str) for memory in memories)):
        raise InputError("memories must be a list of texts.")
    if not (today.asking[state["rows"][0]] or today.world.planner.ever_reconsiders):
        raise InputError(
            f"The {today.world.settings.planner} planner reads no memories during the day, so this edit could change "
            "nothing. Undo it and edit `plan` instead, or start again with the planner llm-day or llm-step."
        )
    return {"reminder": memories, "reminded": True, "story": ["You changed what the agent recalls today."]}


def _edit_plan(state: State, today: Today) -> Update:
    if state["shown"]["plan"] is None:
        raise InputError("There is no plan yet. Pause after draft to edit it.")
    position = Position.of(state["position"])
    with blamed_on("plan"):
        schedule = with_plans(
            Schedule.of(state["schedule"]), position.row, {0: state["plan"]}, today, position.minute[0]
        )
    position = replace(position, entry=np.zeros(1, int), refused=np.zeros(1, int))
    return {
        "schedule": vars(schedule),
        "position": vars(position),
        "story": [f"You changed the plan to {state['plan']}."],
    }


def _edit_choice(state: State, now: State, today: Today) -> Update:
    """The choice in `now`, as the words in `state` have it. Of activity and category, an unedited one follows."""
    choice, categories, edited = Choice.of(now["choice"]), today.city.categories, edited_words(state)
    if not len(choice):
        raise InputError(_NO_CHOICE)
    activity, category = int(Activity.parse(str(state["activity"]))), categories.code(str(state["category"]))
    if not categories.suits[activity, category] and "activity" not in edited:
        suitable = np.flatnonzero(categories.suits[:, category]).tolist()
        activity = min(suitable, key=lambda each: (each in (Activity.WORK, Activity.SLEEP), each))
    elif not categories.suits[activity, category] and "category" not in edited:
        allowed = today.constraints.allows(choice.row, np.array([activity]), np.arange(len(categories)))
        category = next((code for code in np.flatnonzero(allowed).tolist() if code != Category.HOME), Category.HOME)
    _check_allowed(today, choice.row[0], activity, category)
    until = today.day.minutes_at[ending(state["until"])] if "until" in edited else choice.until[0]
    if "until" in edited and until <= (minute := state["position"]["minute"][0]):
        raise InputError(f"until must be later than now, which is {today.day.label(minute)}.")
    changed = choice.changed(choice.row, list(np.array([[activity], [category], [until]])), Decider.USER, today.people)
    line = f"You changed the choice to {doing(activity, category, categories)} until {today.day.label(until)}."
    return {"choice": vars(changed), "story": [line]}


def _check_allowed(today: Today, row: int, activity: int, category: int) -> None:
    if not today.constraints.allows(np.array([row]), np.array([activity]), np.array([category]))[0]:
        raise InputError(
            f"{doing(activity, category, today.city.categories)} is not possible for this person of "
            f"{today.people.age[row]}: the place must suit the activity and their age, and be in the city."
        )


def _merged(first: Update, then: Update) -> Update:
    """Later changes win, but both stories are kept."""
    story = {"story": first["story"] + then["story"]} if "story" in first and "story" in then else {}
    return first | then | story
