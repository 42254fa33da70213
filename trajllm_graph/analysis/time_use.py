"""Time use: the share of people who sleep, work or travel at each time of day, in a survey and in a run."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.analysis.stops import codes_of, date_of, wall_minutes
from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_TYPES, MINUTES_PER_DAY
from trajllm_graph.errors import InputError
from trajllm_graph.tabular import booleans, check, numbers, read_table

SURVEYED_FROM_AGE = 15
QUARTER_HOURS = 96
SEXES = ("male", "female")
USES = ("sleep", "work", "travel", "education", "shopping", "sport")
SCORED_USES = USES[:3]
GROUPS = pd.MultiIndex.from_product([DAY_TYPES, SEXES, (True, False)], names=["day", "sex", "employed"])

_AS_SIMULATED = {"commute": "travel", "other_travel": "travel", "school": "education", "sports": "sport"}
_COLUMNS = ("day", "sex", "employed", "sample", "activity", "minute", "percent")


@dataclass(frozen=True)
class TimeUse:
    percent: np.ndarray  # [group, use, slot], with slots from midnight; NaN where nobody was observed
    people: np.ndarray  # [group]: the person-days behind it

    def in_slots(self, slots: int) -> "TimeUse":
        """The shares averaged over longer time slots."""
        return TimeUse(self.percent.reshape(len(GROUPS), len(USES), slots, -1).mean(axis=-1), self.people)


def read_time_use(path: str | Path) -> TimeUse:
    """Read a table of `day, sex, employed, sample, activity, minute, percent`, by quarter-hour, half-hour or hour."""
    table = read_table(path, dict.fromkeys(_COLUMNS, ()), required=_COLUMNS)
    day, sex, activity = (table[name].str.lower() for name in ("day", "sex", "activity"))
    check(table, "day", day.isin(DAY_TYPES), f"is not one of {', '.join(DAY_TYPES)}")
    check(table, "sex", sex.isin(SEXES), "is neither male nor female")
    group = GROUPS.get_indexer(pd.MultiIndex.from_arrays([day, sex, booleans(table, "employed")]))
    repeated = pd.DataFrame({"group": group, "activity": activity, "minute": table["minute"]}).duplicated()
    check(table, "minute", ~repeated, "is repeated for this group and activity")
    minutes, slot = np.unique(numbers(table, "minute", whole=True), return_inverse=True)
    if (
        len(minutes) not in (24, 48, 96)
        or (minutes != np.arange(0, MINUTES_PER_DAY, MINUTES_PER_DAY / len(minutes))).any()
    ):
        raise InputError(f"{path}: minute must run from 0 through the whole day, in steps of 15, 30 or 60.")
    use = codes_of(activity, USES, _AS_SIMULATED)
    if (use < 0).all():
        raise InputError(f"{path}: none of its activities is among {', '.join([*USES, *_AS_SIMULATED])}.")
    rows = pd.DataFrame(
        {"group": group, "use": use, "slot": slot, "percent": numbers(table, "percent", low=0, high=100)}
    )
    cells = rows[use >= 0].groupby(["group", "use", "slot"])["percent"].sum(min_count=1)
    percent, people = np.full((len(GROUPS), len(USES), len(minutes)), np.nan), np.zeros(len(GROUPS))
    percent[tuple(np.array(list(cells.index)).T)], people[group] = cells, numbers(table, "sample", low=1, whole=True)
    return TimeUse(percent, people)


def time_use_of_run(agents: pd.DataFrame, stays: pd.DataFrame, trips: pd.DataFrame, city: City) -> TimeUse:
    """What agents aged 15 and over do at the middle of each quarter-hour.

    Diaries run from midnight, so the small hours count for their calendar day, not for the evening before.
    """
    kind = np.where(agents["age"] >= SURVEYED_FROM_AGE, 2 * (agents["sex"] == "female") + ~agents["employed"], -1)
    kind = kind[np.r_[stays["agent_id"], trips["agent_id"]]]
    use = np.r_[codes_of(stays["activity"], USES) % (len(USES) + 1), np.full(len(trips), USES.index("travel"))]
    begin = np.r_[_next_slot(stays["start"]), _next_slot(trips["depart"])]
    end = np.r_[_next_slot(stays["end"]), _next_slot(trips["arrive"])]
    first, days = begin.min() // QUARTER_HOURS, end.max() // QUARTER_HOURS - begin.min() // QUARTER_HOURS + 1
    shape = (4, len(USES) + 1, days * QUARTER_HOURS)
    offset = (kind * shape[1] + use) * shape[2] - first * QUARTER_HOURS
    starts, ends = (np.bincount((offset + slot)[kind >= 0], minlength=np.prod(shape)) for slot in (begin, end))
    doing = (starts - ends).reshape(shape).cumsum(axis=-1).reshape(*shape[:2], days, QUARTER_HOURS)
    types = np.array([city.day(date_of(first + day)).type for day in range(days)])
    counts = np.concatenate([doing[:, :, types == day_type].sum(axis=2) for day_type in DAY_TYPES])
    present = counts.sum(axis=1)
    people = np.median(present, axis=-1)  # 0 for a day type of which the run has only the small hours
    present = np.where((present > 0) & (people[:, None] > 0), present, np.nan)
    return TimeUse(100 * counts[:, :-1] / present[:, None], people)


def score_time_use(real: TimeUse, simulated: TimeUse, uses: tuple[str, ...] = SCORED_USES) -> pd.DataFrame:
    """One row for each group and use that both have.

    `score` is the mean absolute difference in percentage points, `floor` what sampling noise alone would give, and
    `baseline` what a flat line at the survey's mean gives. The minutes are each side's daily total.
    """
    simulated, rows = simulated.in_slots(real.percent.shape[-1]), []
    for group, name in enumerate(GROUPS):
        for use in uses:
            p, q = real.percent[group, USES.index(use)], simulated.percent[group, USES.index(use)]
            both = ~np.isnan(p + q)
            if both.any():
                scores = _difference(
                    p[both], q[both], real.people[group], simulated.people[group], MINUTES_PER_DAY / len(p)
                )
                rows.append((*name, use, *scores, int(simulated.people[group])))
    measures = ["score", "floor", "baseline", "real_minutes", "simulated_minutes", "simulated_days"]
    return pd.DataFrame(rows, columns=[*GROUPS.names, "activity", *measures])


def _difference(p: np.ndarray, q: np.ndarray, n: float, m: float, slot_minutes: float) -> tuple[float, ...]:
    noise = np.sqrt(2 / np.pi * p * np.maximum(100 - p, 0) * (1 / n + 1 / m))  # the mean gap between two samples
    gaps = (np.abs(p - q).mean(), noise.mean(), np.abs(p - p.mean()).mean())
    return (*gaps, p.sum() * slot_minutes / 100, q.sum() * slot_minutes / 100)


def _next_slot(times: pd.Series) -> np.ndarray:
    """The first quarter-hour since 1970 whose middle is not before each time."""
    return (wall_minutes(times) + 7) // 15
