"""Plans as people, models and plugins read and write them: in words, and as plain tables."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.city.categories import Categories
from trajllm_graph.clock import MINUTES_PER_DAY, Day, clock_minutes
from trajllm_graph.errors import InputError
from trajllm_graph.schedule.constraints import Constraints
from trajllm_graph.schedule.schedule import MAX_ENTRIES, Entry, Schedule
from trajllm_graph.vocabulary import Activity, Category, Decider

PLAN_COLUMNS = ("agent_id", "activity", "category", "until")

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


def plan_table(schedule: Schedule, constraints: Constraints) -> pd.DataFrame:
    """One row for each entry of a shard's schedule: `PLAN_COLUMNS`, and its `start` and `minutes`."""
    at = np.nonzero(schedule.until > schedule.begins)
    return entry_table(
        at[0], schedule.activity[at], schedule.category[at], schedule.begins[at], schedule.until[at], constraints
    )


def entry_table(
    rows: np.ndarray,
    activity: np.ndarray,
    category: np.ndarray,
    start: np.ndarray,
    until: np.ndarray,
    constraints: Constraints,
) -> pd.DataFrame:
    clock = pd.array(constraints.day.labels, "str")
    columns = {
        "agent_id": constraints.people.agent_id[rows],
        "activity": pd.array(Activity.labels(), "str").take(activity),
        "category": pd.array(constraints.city.categories.labels, "str").take(category),
        "start": clock.take(start),
        "until": clock.take(until),
        "minutes": until - start,
    }
    return pd.DataFrame(columns)


def read_table(table: Any, constraints: Constraints) -> list[np.ndarray]:
    """The row, activity, category and until of each row of a table with `PLAN_COLUMNS`."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Return a DataFrame with the columns {', '.join(PLAN_COLUMNS)}, not {type(table).__name__}.")
    for column in PLAN_COLUMNS:
        if column not in table or table[column].isna().any():
            raise InputError(f"Every row of the table needs its {column!r}.")
    rows = pd.Index(constraints.people.agent_id).get_indexer(table["agent_id"])
    if (rows < 0).any():
        raise InputError(f"Agent {table['agent_id'].iloc[rows.argmin()]} is not among today.agents.")

    def read(column: str, parse: Callable[[str], int]) -> np.ndarray:
        codes, values = pd.factorize(table[column])
        return np.array([parse(str(value)) for value in values], int)[codes]

    until = constraints.day.minutes_at[read("until", ending)]
    return [rows, read("activity", Activity.parse), read("category", constraints.city.categories.code), until]


def with_table(schedule: Schedule, table: Any, constraints: Constraints, decided_by: Decider) -> Schedule:
    """A shard's schedule with the plans of a table, whose rows may be in any order.

    An agent with no row keeps its plan, and an entry that is unchanged keeps its `decided_by`. Of entries that end
    at the same time the last counts. A plan that stops before 04:00 ends with a night's sleep.
    """
    rows, activity, category, until = read_table(table, constraints)
    planned = np.unique(rows)
    night = np.array([Activity.SLEEP, Category.HOME, constraints.day.length]).repeat(len(planned)).reshape(3, -1)
    entries = np.concatenate([np.vstack([planned, night]), np.array([rows, activity, category, until])], axis=1)
    _, last = np.unique((entries[0] << 11 | entries[3])[::-1], return_index=True)
    rows, activity, category, until = entries[:, ::-1][:, last]
    count = np.bincount(rows)[planned]
    if (count > MAX_ENTRIES).any():
        agent = constraints.people.agent_id[planned[count.argmax()]]
        raise InputError(f"Agent {agent} has {count.max()} entries, and a day holds {MAX_ENTRIES} at most.")
    written = Schedule.of_entries(count, activity, category, until, np.full(len(rows), decided_by))
    changed = schedule.copy()
    changed[planned] = written.keeping_authors(schedule[planned])
    return changed
