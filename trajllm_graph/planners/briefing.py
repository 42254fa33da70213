"""What a model is told about an agent and its day, and how its plans are read."""

from functools import partial
from typing import Any

import numpy as np

from trajllm_graph.city.categories import Categories
from trajllm_graph.clock import MINUTES_PER_DAY, WEEKDAYS, Day, clock_minutes
from trajllm_graph.columns import from_bits
from trajllm_graph.llm import schema
from trajllm_graph.llm.question import Question
from trajllm_graph.memory.llm import within
from trajllm_graph.persona.backgrounds import describe
from trajllm_graph.planners.protocol import Agent, Revision
from trajllm_graph.schedule.schedule import Entry, to_end_of_day
from trajllm_graph.schedule.text import doing
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import ESCORTED_UNDER_AGE, LISTED_ACTIVITIES, NONE, Activity, Category, Decider

MEMORY_CHARACTERS = 780
NEWS_CHARACTERS = 1200
MOST_ENTRIES = 24
PLAN_TOKENS = 200


def plans_for_itself(today: Today) -> np.ndarray:
    """[row]: whether the model is asked for the agent's plans. A small child's day is its household's."""
    return np.asarray(today.asking & (today.people.age >= ESCORTED_UNDER_AGE))


def person(today: Today, row: int) -> str:
    return describe(today.world.agents.iloc[row].to_dict())


def recalled(today: Today, row: int) -> list[str]:
    """The agent's memories, whose dates leave out this year."""
    return [memory.replace(f" {today.date.year}", "", 1) for memory in today.memories(today.people.agent_id[row])]


def facts(today: Today, row: int) -> dict[str, Any]:
    """The fields of prompts/person.md, in the morning."""
    return {
        "person": person(today, row),
        "places": _places(today, row),
        "memories": within(recalled(today, row), MEMORY_CHARACTERS),
        "today": day_in_words(today.day),
        "events": within(today.news_by_row.get(row, []), NEWS_CHARACTERS),
        "fixed": "",
    }


def facts_now(agent: Agent) -> dict[str, Any]:
    """`facts`, with the time, the place, a failed choice and the commitments ahead."""
    today, held = agent.today, agent.commitments[agent.commitments.special]
    what = [
        "stay home" if activity == NONE else doing(activity, category, today.city.categories)
        for activity, category in zip(held.activity, today.city.category_of(held.place), strict=True)
    ]
    fixed = map("{} {}-{}".format, what, today.day.labels[held.start], today.day.labels[held.end])
    now = {"fixed": ", ".join(fixed), "now": f"{agent.now} at {agent.at}", "failed": agent.failed}
    return facts(today, agent.row) | now


def filed_under(today: Today, row: int, step: int) -> dict[str, Any]:
    """The `partition` and `asker` of a `Question`."""
    return {"partition": str(today.date), "asker": f"{today.people.agent_id[row]}/{step}"}


def entry_fields(categories: Categories) -> dict[str, Any]:
    activity, category = schema.choice(Activity.labels()), schema.choice(categories.labels)
    return {"activity": activity, "category": category, "until": schema.CLOCK}


def plan_question(
    prompt: str, told: dict[str, Any], categories: Categories, after: int = 0, **filing: Any
) -> Question[Revision]:
    """Asks for a plan from the clock minute `after` to the end of the day."""
    entries = schema.listing(schema.fields(**entry_fields(categories)), MOST_ENTRIES)
    form, read = schema.fields(reason=schema.text(120), plan=entries), partial(_read_plan, categories, after)
    return Question(prompt, told, form, read, PLAN_TOKENS, **filing)


def read_entry(written: dict[str, Any], categories: Categories, after: int) -> Entry:
    """An entry that follows the minute `after`. A night's sleep or work may run on to the next morning."""
    activity, until = Activity.parse(written["activity"]), clock_minutes(written["until"])
    overnight = activity in (Activity.SLEEP, Activity.WORK) and until < MINUTES_PER_DAY // 2 <= after
    until = MINUTES_PER_DAY if overnight or not until else until
    return Entry(activity, categories.code(written["category"]), until, Decider.LLM)


def _read_plan(categories: Categories, after: int, reply: dict[str, Any]) -> Revision:
    """The entries that end after the minute `after`. They must be in order."""
    entries: list[Entry] = []
    for written in reply["plan"]:
        reached = entries[-1].until if entries else 0
        entry = read_entry(written, categories, reached)
        if entry.until < reached and written is not reply["plan"][-1]:
            raise ValueError("the times must rise through the day")
        entries.append(entry._replace(until=MINUTES_PER_DAY) if entry.until < reached else entry)
    ahead = [entry for entry in entries[:-1] if entry.until > after] + entries[-1:]
    return Revision(to_end_of_day(ahead), reply["reason"] and f"Plan for the day: {reply['reason']}")


def _places(today: Today, row: int) -> str:
    """The persona's kinds of place, for each activity that has a choice of them."""
    categories, lines = today.city.categories, []
    for activity in LISTED_ACTIVITIES:
        if categories.suits[activity].sum() > 1:
            listed = np.flatnonzero(from_bits(today.people.listed[row, activity], len(categories)))
            venues = [categories.labels[code] for code in listed if code > Category.WORKPLACE]
            lines.append(f"{activity.label}: {' '.join(venues) or 'home'}")
    return "; ".join(lines)


def day_in_words(day: Day) -> str:
    """The date, and whatever a reader who expects a weekend of Saturday and Sunday would not know of it."""
    words = [f"{WEEKDAYS[day.date.weekday()]} {day.date}"]
    if day.holiday:
        words.append(f"a public holiday ({day.holiday})")
    elif (day.type == "weekday") != (day.date.weekday() < 5):
        words.append("a working day" if day.type == "weekday" else "a weekend day")
    return ", ".join([*words, "schools are on holiday"] if day.school_break else words)
