"""One agent's day in plain words, for Studio and for traces."""

import datetime as dt

import numpy as np

from trajllm_graph.activity.feasibility import SUITS
from trajllm_graph.activity.planner import Choice
from trajllm_graph.clock import since_day_start
from trajllm_graph.errors import InputError
from trajllm_graph.graph.context import Today
from trajllm_graph.graph.state import DayState
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import AT_HOME, NONE, NOWHERE, PLACES_FOR, Activity, Category, Decider, Mode


def introduce(today: Today, row: int) -> str:
    agent, day = today.world.agents.iloc[row], today.terrain.day
    who = f"{agent['name']}, {agent['age']}, {agent['occupation']}"
    return f"{who}: a synthetic {day.date:%A %d %B %Y} in {today.world.city.name}."


def place_name(today: Today, place: int) -> str:
    return {AT_HOME: "home", NOWHERE: "nowhere that is open"}.get(place) or str(
        today.world.city.places["name"].iloc[place]
    )


def choice_in_words(today: Today, choice: Choice) -> DayState:
    activity, category = Activity(choice.activity[0]).label, Category(choice.category[0]).label
    until = today.terrain.day.label(choice.until[0])
    line = f"Chooses {activity} ({category}) until {until}, decided by {Decider(choice.decided_by[0]).label}."
    if today.consultation and (reason := today.consultation.reason(choice.row[0])):
        line += f" {reason}"
    return {"activity": activity, "category": category, "until": until, "story": [line]}


def with_edits(today: Today, choice: Choice, state: DayState) -> Choice:
    """The choice as the words now have it. An activity that doesn't suit the category gets its first venue instead."""
    words, day = choice_in_words(today, choice), today.terrain.day
    if state["until"] != words["until"]:
        try:
            minutes = since_day_start(dt.datetime.strptime(state["until"].strip(), "%H:%M").time())
        except ValueError:
            raise InputError(f"until must be a time such as 18:30, not {state['until']!r}.") from None
        choice.until[:] = day.elapsed(minutes) or day.length
    activity, category = Activity.parse(state["activity"]), Category.parse(state["category"])
    if (activity, category) != (choice.activity[0], choice.category[0]):
        if not SUITS[activity, category]:
            category = next((kind for kind in PLACES_FOR[activity] if kind != Category.HOME), Category.HOME)
        if category != choice.category[0]:
            choice.place[:] = today.terrain.anchor(choice.row, np.array([activity]), np.array([category]))
        choice.activity[:], choice.category[:] = activity, category
    return choice


def stays_in_words(today: Today, stays: Stays) -> list[str]:
    label, lines = today.terrain.day.label, []
    for i in range(len(stays)):
        if stays.mode[i] != NONE:
            lines.append(f"{label(stays.depart[i])}–{label(stays.start[i])} travels by {Mode(stays.mode[i]).label}.")
        agent_id = today.world.people.agent_id[stays.row[i]]
        company = ", ".join(name for other, name in today.companions.get(stays.joint[i], ()) if other != agent_id)
        what = f"{Activity(stays.activity[i]).label} at {place_name(today, stays.place[i])}"
        lines.append(f"{label(stays.start[i])}–{label(stays.end[i])} {what}{company and ' with ' + company}.")
    return lines or ["That is not possible now, so chooses again."]
