"""Plans as a model reads and writes them, and how one is made to suit a person."""

import datetime as dt
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.feasibility import SUITS
from trajllm_graph.city.categories import minimum_ages
from trajllm_graph.city.model import City
from trajllm_graph.clock import MINUTES_PER_DAY, Day, since_day_start
from trajllm_graph.llm import schema
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import pick, uniform
from trajllm_graph.vocabulary import SCHOOLS, Activity, Category, Decider

MOST_ENTRIES = 24
PLAN_TOKENS = 200

ENTRY = {
    "activity": schema.choice(Activity.labels()),
    "category": schema.choice(Category.labels()),
    "until": schema.CLOCK,
}
PLAN = schema.fields(reason=schema.text(120), plan=schema.listing(schema.fields(**ENTRY), MOST_ENTRIES))


class Entry(NamedTuple):
    activity: Activity
    category: Category
    until: int  # minutes on the wall clock since 04:00


class Plan(NamedTuple):
    entries: list[Entry]
    reason: str


def read_entry(written: dict[str, Any], after: int) -> Entry:
    """An entry that follows the minute `after`. A night's sleep or work may run on to the next morning."""
    activity, until = Activity.parse(written["activity"]), clock_minutes(written["until"])
    overnight = activity in (Activity.SLEEP, Activity.WORK) and until < MINUTES_PER_DAY // 2 <= after
    return Entry(activity, Category.parse(written["category"]), MINUTES_PER_DAY if overnight or not until else until)


def read_plan(reply: dict[str, Any], after: int = 0) -> Plan:
    """The entries that end after the minute `after`. They must be in order."""
    entries: list[Entry] = []
    for written in reply["plan"]:
        reached = entries[-1].until if entries else 0
        entry = read_entry(written, reached)
        if entry.until < reached and written is not reply["plan"][-1]:
            raise ValueError("the times must rise through the day")
        entries.append(entry._replace(until=MINUTES_PER_DAY) if entry.until < reached else entry)
    return Plan([entry for entry in entries[:-1] if entry.until > after] + entries[-1:], reply["reason"])


def clock_minutes(time: str) -> int:
    hour, _, minute = time.partition(":")
    if not (hour.isdecimal() and minute.isdecimal() and int(hour) <= 24 and int(minute) < 60):
        raise ValueError("until must be a time, as HH:MM")
    return since_day_start(dt.time(int(hour) % 24, int(minute)))


def as_agenda(entries: list[Entry], width: int) -> Agenda:
    """One row, in wall-clock minutes. A day that would end out of doors gets a night's sleep, as a fallback."""
    rows = [(*entry, Decider.LLM) for entry in entries[: width - 1]]
    activity, category, until, _ = rows[-1]
    if category == Category.HOME or (activity, category, until) == (Activity.WORK, Category.WORKPLACE, MINUTES_PER_DAY):
        rows[-1] = (activity, category, MINUTES_PER_DAY, Decider.LLM)
    else:
        rows.append((Activity.SLEEP, Category.HOME, MINUTES_PER_DAY, Decider.FALLBACK))
    return Agenda(*np.array(rows + rows[-1:] * (width - len(rows))).T[:, None].copy())


def on_day(agenda: Agenda, day: Day) -> Agenda:
    """Turn wall-clock minutes into elapsed ones, which differ when the clocks change."""
    if day.length != MINUTES_PER_DAY:
        elapsed = np.maximum.accumulate([day.elapsed(minute) for minute in range(MINUTES_PER_DAY + 1)])
        agenda.until = np.minimum(elapsed, day.length)[agenda.until]
    return agenda


def in_words(entries: Iterable[tuple[int, int, int]], day: Day) -> str:
    """Such as "sleep@home to 07:10, work@workplace to 18:00". An entry that takes no time is left out."""
    ends: dict[int, str] = {}
    for activity, category, until in entries:
        if until not in ends:
            ends[until] = f"{doing(activity, category)} to {day.label(until)}"
    return ", ".join(ends.values())


def doing(activity: int, category: int) -> str:
    return f"{Activity(activity).label}@{Category(category).label}"


def draft_in_words(agenda: Agenda, row: int, day: Day, first: int = 0) -> str:
    activity, category, until, _ = (column[row, first:].tolist() for column in vars(agenda).values())
    return in_words(zip(activity, category, until, strict=True), day)


class Possible:
    """The categories of place at which each person can do each activity: with `listed`, only those on their list."""

    def __init__(self, city: City, people: People, listed: bool) -> None:
        self._people = people
        exists = np.bincount(city.category, minlength=len(Category)) > 0
        exists[Category.HOME] = True
        self._own_list = (people.listed[:, :, None] >> np.arange(len(Category)) & 1).astype(bool)
        possible = (SUITS & exists) & (people.age[:, None] >= minimum_ages())[:, None]
        possible[people.work < 0, :, Category.WORKPLACE] = False
        possible[~people.employed, Activity.WORK] = False
        possible[:, Activity.EDUCATION, SCHOOLS] &= (people.school >= 0)[:, None]
        self._possible = possible & self._own_list if listed else possible

    def repair(self, agenda: Agenda, rows: np.ndarray, day: Day) -> int:
        """Move each impossible entry to a category on the person's list, or else spend it at home. Returns how many."""
        index, entry = np.nonzero(~self._possible[rows[:, None], agenda.activity, agenda.category])
        if not len(index):
            return 0
        row, activity, at = rows[index], agenda.activity[index, entry], (index, entry)
        options = self._possible[row, activity] & self._own_list[row, activity]
        options[options[:, Category.HOME + 1 :].any(axis=1) & agenda.away[at], Category.HOME] = False
        draw = uniform(self._people.key[row], "repair", day.number, agenda.until[at])
        agenda.category[at] = pick(options, draw)
        hopeless = np.zeros(agenda.until.shape, bool)
        hopeless[at] = ~options.any(axis=1)
        agenda.activity[hopeless] = Activity.HOME
        agenda.move_home(hopeless, Decider.FALLBACK)
        return int((agenda.until > agenda.begins)[at].sum())
