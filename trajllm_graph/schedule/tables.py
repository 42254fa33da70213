"""Plans as plain tables, which is how plugins read and write them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trajllm_graph.clock import MINUTES_PER_DAY, Day, clock_minutes, ordinary_labels, row_and_minute
from trajllm_graph.errors import InputError
from trajllm_graph.schedule.constraints import Constraints
from trajllm_graph.schedule.schedule import MAX_ENTRIES, Schedule
from trajllm_graph.schedule.text import ending
from trajllm_graph.vocabulary import Activity, Category, Decider

PLAN_COLUMNS = ("agent_id", "activity", "category", "until")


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

    activity, category = (
        _parsed(table["activity"], Activity.parse),
        _parsed(table["category"], constraints.city.categories.code),
    )
    return [rows, activity, category, constraints.day.minutes_at[_parsed(table["until"], ending)]]


def with_table(schedule: Schedule, table: Any, constraints: Constraints, decided_by: Decider) -> Schedule:
    """A shard's schedule with the plans of a table, in which each agent's rows are in order of time.

    An agent with no row keeps its plan, and an entry that is unchanged keeps its `decided_by`. A plan that stops
    before 04:00 ends with a night's sleep.
    """
    rows, activity, category, until = read_table(table, constraints)
    until = as_meant(rows, until, schedule.until[rows], constraints.day)
    _check_order(table, rows, until)
    planned = np.unique(rows)
    night = np.array([Activity.SLEEP, Category.HOME, constraints.day.length]).repeat(len(planned)).reshape(3, -1)
    entries = np.concatenate([np.array([rows, activity, category, until]), np.vstack([planned, night])], axis=1)
    _, taking_time = np.unique(row_and_minute(entries[0], entries[3]), return_index=True)
    rows, activity, category, until = entries[:, taking_time]
    count = np.bincount(rows)[planned]
    if (count > MAX_ENTRIES).any():
        agent = constraints.people.agent_id[planned[count.argmax()]]
        raise InputError(f"Agent {agent} has {count.max()} entries, and a day holds {MAX_ENTRIES} at most.")
    written = Schedule.of_entries(count, activity, category, until, np.full(len(rows), decided_by))
    changed = schedule.copy()
    changed[planned] = written.keeping_authors(schedule[planned])
    if np.array_equal(changed.until, schedule.until) and (changed.decided_by == schedule.decided_by).all():
        _refuse_idle_edits(table, plan_table(schedule, constraints))
    return changed


def as_meant(rows: np.ndarray, minutes: np.ndarray, known: np.ndarray, day: Day) -> np.ndarray:
    """When the clocks go back, a time names two minutes of the day, of which `minutes` has the first.

    The second is meant if it is among the row's `known` times, and the first is not or has been used already.
    """
    if day.length <= MINUTES_PER_DAY:
        return minutes
    later = np.minimum(minutes + day.length - MINUTES_PER_DAY, day.length)
    first_is_out = (known != minutes[:, None]).all(axis=1) | pd.Index(row_and_minute(rows, minutes)).duplicated()
    only_later = (known == later[:, None]).any(axis=1) & first_is_out
    return np.where(only_later & (day.labels[later] == day.labels[minutes]), later, minutes)


def shifted(times: ArrayLike, minutes: ArrayLike) -> np.ndarray:
    """Times of day, moved later or earlier. None is moved past either end of the day, at 04:00.

    Args:
        times: Times as "HH:MM", such as a table's `start` or `until`.
        minutes: How far to move them all, or each one. Negative is earlier.

    Example:
        >>> tg.shifted(["07:30", "23:45"], 30)
    """
    now, by = _parsed(pd.Series(np.atleast_1d(times)), clock_minutes), np.asarray(minutes).round().astype(int)
    now = np.where((now == 0) & (by < 0), MINUTES_PER_DAY, now)
    return np.asarray(ordinary_labels()[np.clip(now + by, 0, MINUTES_PER_DAY)])


def with_entries(plans: pd.DataFrame, entries: pd.DataFrame) -> pd.DataFrame:
    """A table of plans with new entries in it. What they overlap is shortened, split or dropped.

    Args:
        plans: A table of plans.
        entries: A table with `agent_id`, `activity`, `category`, `start` and `until`. Of an agent's entries that
            overlap each other, the later row wins.

    Example:
        >>> plans = pd.DataFrame([(0, "home", "home", "04:00")], columns=["agent_id", "activity", "category", "until"])
        >>> tg.with_entries(plans, plans.assign(activity="sport", category="gym", start="18:00", until="19:30"))
    """
    if missing := {*PLAN_COLUMNS, "start"} - set(entries):
        raise InputError(f"Each new entry needs its {min(missing)!r}.")
    plans = plans[list(PLAN_COLUMNS)].assign(until=_parsed(plans["until"], ending)).reset_index(drop=True)
    times = {"start": _parsed(entries["start"], clock_minutes), "until": _parsed(entries["until"], ending)}
    entries = entries[list(PLAN_COLUMNS)].assign(**times).reset_index(drop=True)
    if len(backwards := entries[entries["start"] >= entries["until"]]):
        raise InputError(f"Agent {backwards['agent_id'].iloc[0]}'s new entry does not end after it starts.")
    for _, new in entries.groupby(entries.groupby("agent_id").cumcount()):
        start, until = (plans["agent_id"].map(new.set_index("agent_id")[name]) for name in ("start", "until"))
        before = plans.assign(until=np.fmin(plans["until"], start))[~(_starts(plans) >= start)]
        plans = pd.concat([before, new[list(PLAN_COLUMNS)], plans[plans["until"] > until]])
        plans = plans.astype({"until": int}).sort_values("agent_id", kind="stable", ignore_index=True)
    start, until = _starts(plans), plans.pop("until")
    return plans.assign(start=ordinary_labels()[start], until=ordinary_labels()[until], minutes=until - start)


def _starts(plans: pd.DataFrame) -> pd.Series:
    return plans.groupby("agent_id")["until"].shift(fill_value=0)


def _parsed(column: pd.Series, parse: Callable[[str], int]) -> np.ndarray:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return np.asarray(np.array([parse(str(value)) for value in values], int)[codes])


def _check_order(table: pd.DataFrame, rows: np.ndarray, until: np.ndarray) -> None:
    order = np.argsort(rows, kind="stable")
    backwards = (np.diff(rows[order]) == 0) & (np.diff(until[order]) < 0)
    if backwards.any():
        first, then = (table.iloc[order[backwards.argmax() + step]] for step in (0, 1))
        raise InputError(
            f"Agent {first['agent_id']} has {first['activity']} until {first['until']}, and then {then['activity']} "
            f"until {then['until']}. Times must rise from 04:00 to 04:00. To add or move an entry, use tg.with_entries."
        )


def _refuse_idle_edits(table: pd.DataFrame, given: pd.DataFrame) -> None:
    """A table that changes no plan must not have been edited only in the columns that are not read."""
    for column in {"start", "minutes"} & set(table):
        if (
            table.index.equals(given.index)
            and (table["agent_id"] == given["agent_id"]).all()
            and (table[column] != given[column]).any()
        ):
            raise InputError(f"Changing `{column}` does nothing. Change `until`, or use tg.with_entries.")
