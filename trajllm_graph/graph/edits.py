"""A layer that applies what a person changed while the graph was paused. An edit takes effect, or is refused."""

from collections.abc import Mapping
from dataclasses import replace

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
_APPENDED = ("story", "steps")


def editable(name: str, node: Node) -> Node:
    """The layer for `agent_day`, outside `narrated`. It redoes the steps whose result an edit has undone."""

    def run(state: State, today: Today) -> Update:
        edited, done = edited_words(state), Update()
        for words, edit in ((("memories",), _edit_memories), (("plan",), _edit_plan), (_CHOICE, _edit_choice)):
            if edited.intersection(words):
                done = _merged(done, edit(state, today))
        if (reminder := done.get("reminder", state["reminder"])) is not None:
            today = replace(today, reminders={int(state["rows"][0]): reminder})

        def then(step: Node) -> Update:
            return _merged(done, step({**state, **done}, today))

        def next_step() -> str:
            return agent_day.needs_destination({**state, **done})

        if edited and name not in ("recall_memories", "choose_activity"):
            if edited.isdisjoint(_CHOICE):
                done = then(_again("choose_activity"))
            if name in ("choose_mode", "travel_and_stay") and next_step() in _DESTINATION_NODES:
                done = then(_again(next_step()))
            if name == "travel_and_stay":
                done = then(_again("choose_mode"))
            if name in _DESTINATION_NODES and next_step() != name:  # the place is now the agent's own
                return then(narrated(name, lambda *_: {}))
        return then(node)

    return run


def edited_words(state: State) -> set[str]:
    """The keys whose words are no longer as they were shown."""
    edited = {key for key, words in state["shown"].items() if state[key] != words}
    if edited and not len(state["position"]["row"]):
        raise InputError(f"The day is over, so `{min(edited)}` cannot be changed. Go back to an earlier step.")
    return edited


def with_plans(schedule: Schedule, rows: np.ndarray, plans: Mapping[int, str], today: Today) -> Schedule:
    """The schedule of `rows`, with the plans in words that are given by index. They must be allowed."""
    schedule = schedule.copy()
    for index, words in plans.items():
        entries = read_words(words, today.city.categories, Decider.USER)
        for activity, category, _, _ in entries:
            _check_allowed(today, rows[index], activity, category)
        before = schedule[index : index + 1].copy()
        schedule.rewrite(index, entries, today.day)
        schedule[index : index + 1] = schedule[index : index + 1].keeping_authors(before)
    return schedule


def _again(name: str) -> Node:
    return narrated(name, getattr(agent_day, name))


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
    position = Position.of(state["position"])
    with blamed_on("plan"):
        schedule = with_plans(Schedule.of(state["schedule"]), position.row, {0: state["plan"]}, today)
    position = replace(position, entry=np.zeros(1, int), refused=np.zeros(1, int))
    return {
        "schedule": vars(schedule),
        "position": vars(position),
        "story": [f"You changed the plan to {state['plan']}."],
    }


def _edit_choice(state: State, today: Today) -> Update:
    """If only the activity or only the category was changed, the other follows where it must."""
    choice, categories, edited = Choice.of(state["choice"]), today.city.categories, edited_words(state)
    if not len(choice):
        raise InputError("No choice is pending here. Pause after choose_activity to edit one, or edit `plan`.")
    activity, category = int(Activity.parse(str(state["activity"]))), categories.code(str(state["category"]))
    if not categories.suits[activity, category] and "activity" not in edited:
        suitable = np.flatnonzero(categories.suits[:, category]).tolist()
        activity = min(suitable, key=lambda each: (each in (Activity.WORK, Activity.SLEEP), each))
    elif not categories.suits[activity, category] and "category" not in edited:
        allowed = today.constraints.allows(choice.row, np.array([activity]), np.arange(len(categories)))
        category = next((code for code in np.flatnonzero(allowed).tolist() if code != Category.HOME), Category.HOME)
    _check_allowed(today, choice.row[0], activity, category)
    until = today.day.minutes_at[ending(state["until"])] if "until" in edited else choice.until[0]
    if "until" in edited and until <= (now := state["position"]["minute"][0]):
        raise InputError(f"until must be later than now, which is {today.day.label(now)}.")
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
    return first | then | {key: first[key] + then[key] for key in _APPENDED if key in first and key in then}
