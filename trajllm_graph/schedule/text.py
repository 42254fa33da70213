"""Plans in words, which is how people and models read and write them."""

import re
from collections.abc import Iterable
from typing import Any

from trajllm_graph.city.categories import Categories
from trajllm_graph.clock import MINUTES_PER_DAY, Day, clock_minutes
from trajllm_graph.errors import InputError
from trajllm_graph.schedule.schedule import MAX_ENTRIES, Entry, Schedule
from trajllm_graph.vocabulary import Activity, Decider

_ENTRY = re.compile(r"\s*([\w -]+?)\s*@\s*([\w -]+?)\s+(?:to|until)\s+(\S+)\s*")


def doing(activity: int, category: int, categories: Categories) -> str:
    """Such as "meal@cafe"."""
    return f"{Activity(activity).label}@{categories.labels[category]}"


def in_words(entries: Iterable[tuple[int, int, int]], day: Day, categories: Categories) -> str:
    """Such as "sleep@home to 07:10, work@workplace to 18:00". An entry that takes no time is left out."""
    ends: dict[int, str] = {}
    for activity, category, until in entries:
        if until not in ends:
            ends[until] = f"{doing(activity, category, categories)} to {day.label(until)}"
    return ", ".join(ends.values())


def plan_in_words(schedule: Schedule, index: int, day: Day, categories: Categories, first: int = 0) -> str:
    """One agent's schedule, from its entry `first` on."""
    activity, category, until, _ = (
        column[index, min(first, MAX_ENTRIES - 1) :].tolist() for column in vars(schedule).values()
    )
    return in_words(zip(activity, category, until, strict=True), day, categories)


def read_words(words: str, categories: Categories, decided_by: Decider) -> list[Entry]:
    """The inverse of `in_words`."""
    entries: list[Entry] = []
    for part in str(words).split(","):
        if not (match := _ENTRY.fullmatch(part)):
            raise InputError(f'Write a plan as "meal@cafe to 13:00, home@home to 18:30", not as {part.strip()!r}.')
        entry = Entry(Activity.parse(match[1]), categories.code(match[2]), ending(match[3]), decided_by)
        if entries and entry.until <= entries[-1].until:
            raise InputError(f"A plan's times must rise from 04:00 to 04:00, but {match[3]} does not.")
        entries.append(entry)
    return entries


def ending(time: Any) -> int:
    """The clock minutes at which something ends, so that 04:00 is the end of the day."""
    return clock_minutes(time) or MINUTES_PER_DAY
