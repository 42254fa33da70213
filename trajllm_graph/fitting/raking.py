"""Corrects the planner's groups towards a time-use survey.

Each round reweights simulated days, as little as it can, until their clock matches the survey's. Whatever the planner
chose more often on the days that gained weight is then made likelier.
"""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.analysis.stops import codes_of
from trajllm_graph.analysis.time_use import GROUPS, QUARTER_HOURS, SURVEYED_FROM_AGE, USES, TimeUse
from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_START, Day
from trajllm_graph.columns import Columns
from trajllm_graph.persona.people import People
from trajllm_graph.survey import SurveyModel
from trajllm_graph.survey.chains import MAX_TRIPS, Leg, Stop
from trajllm_graph.survey.parameters import CLOCK_STEP, CLOCK_STEPS, Group, Kinds, SurveyParameters
from trajllm_graph.survey.pattern import DayPattern, Kind

_MATTERS = {"sleep": 1.0, "work": 1.0, "travel": 2.0, "shopping": 0.5}  # how much a gap in each use counts
_RIDGE = 0.25
_PRIOR_DAYS = 40.0  # a choice that few days made is barely corrected
_DAWN = DAY_START.hour * 4
_MORNING_AFTER = {"weekday": "weekday", "saturday": "sunday", "sunday": "weekday"}
_TILTED = (Stop.HOME, Stop.SHOPPING, Stop.ERRAND, Stop.LEISURE)


@dataclass
class Trial(Columns):
    """Simulated days of people whom the survey covers."""

    surveyed: np.ndarray  # an index into the time-use survey's groups
    use: np.ndarray  # [day, quarter-hour from 04:00]: an index into USES, or -1


def trial_of(
    city: City, planner: SurveyModel, people: People, stays: pd.DataFrame, date: dt.date
) -> tuple[Trial, DayPattern]:
    """One date's days: what people did, and what the planner had chosen."""
    day, stays = city.day(date), stays[stays["date"] == date]
    at_work = (stays.loc[stays["seq"] == stays["seq"].min(), "category"] != "home").to_numpy()
    keys = [np.full(len(people), day.type), np.where(people.female, "female", "male"), people.employed]
    trial = Trial(GROUPS.get_indexer(pd.MultiIndex.from_arrays(keys)), _uses(stays, day, len(people)))
    adults = np.flatnonzero(people.age >= SURVEYED_FROM_AGE)
    return trial[adults], planner.pattern(people, day, at_work)[adults]


def rake(
    parameters: SurveyParameters, planner: SurveyModel, trial: Trial, pattern: DayPattern, real: TimeUse, step: float
) -> None:
    """Correct `parameters` in place. Students keep their kinds of day, which the survey does not show apart."""
    gain, chains = step * _gains(trial, real), planner.chains
    kind = np.where((pattern.kind == Kind.OUT) & (pattern.chain == 0), Kind.HOME, pattern.kind)
    counts, legs = chains.counts(), np.array([moment.leg for moment in chains.moments])[chains.moment]
    legs[np.arange(MAX_TRIPS) >= chains.trips[:, None]] = -1
    for index, group in enumerate(parameters.group):
        if len(days := np.flatnonzero(pattern.group == index)):
            if not group.kinds.education:
                group.kinds = _raked_kinds(group.kinds, kind[days], gain[days])
            days = days[(pattern.chain[days] > 0) & (kind[days] != Kind.NIGHT_SHIFT)]
            rest = _within(kind[days], gain[days])
            _rake_stops(group, _within(kind[days], counts[pattern.chain[days]]), rest)
            _rake_clocks(group, legs[pattern.chain[days]], pattern.leaves[days], rest)
    for index, sleep in enumerate(parameters.sleep):
        if len(days := np.flatnonzero((pattern.sleeper == index) & (pattern.shift_ends == 0))):
            sleep.wake = _raked_clock(sleep.wake, pattern.wake[days], gain[days])
            sleep.bed = _raked_clock(sleep.bed, pattern.bed[days], gain[days])


def _uses(stays: pd.DataFrame, day: Day, people: int) -> np.ndarray:
    """What each person does in the middle of each quarter-hour. Between stays they travel."""
    start, end = (
        1440 * stays["agent_id"] + (stays[edge] - day.start).dt.total_seconds() // 60 for edge in ("start", "end")
    )
    middles = 15 * np.arange(people * QUARTER_HOURS) + 7
    stay = np.searchsorted(start, middles, side="right") - 1
    use = np.where(middles < end.to_numpy()[stay], codes_of(stays["activity"], USES)[stay], USES.index("travel"))
    return use.reshape(people, QUARTER_HOURS).astype(np.int8)


def _gains(trial: Trial, real: TimeUse) -> np.ndarray:
    """The weight that each day gains, by ridge regression within each of the survey's groups."""
    gain, uses = np.zeros(len(trial)), np.array([USES.index(use) for use in _MATTERS])
    for index, (day_type, *who) in enumerate(GROUPS):
        days, after = np.flatnonzero(trial.surveyed == index), GROUPS.get_loc((_MORNING_AFTER[day_type], *who))
        wanted = np.hstack([real.percent[index, uses, _DAWN:], real.percent[after, uses, :_DAWN]]) / 100
        found = _measures(trial.use[days, None] == uses[:, None], wanted)
        gap, spread = _measures(wanted[None], wanted)[0] - found.mean(axis=0), found - found.mean(axis=0)
        gain[days] = spread @ np.linalg.solve(spread.T @ spread / len(days) + _RIDGE * np.eye(len(gap)), gap)
    return gain


def _measures(doing: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """What should match, from [day, use, quarter-hour]: each half-hour of each use, and the day's travel in all."""
    halves = doing.reshape(len(doing), len(_MATTERS), CLOCK_STEPS, -1).mean(axis=3) * np.c_[[*_MATTERS.values()]]
    travel = list(_MATTERS).index("travel")
    return np.c_[halves.reshape(len(doing), -1), 3 * doing[:, travel].sum(axis=1) / wanted[travel].sum()]


def _means(choice: np.ndarray, gain: np.ndarray, choices: int) -> np.ndarray:
    return np.asarray(np.bincount(choice, gain, choices) / (np.bincount(choice, minlength=choices) + _PRIOR_DAYS))


def _within(kind: np.ndarray, values: np.ndarray) -> np.ndarray:
    """What is left of `values` once each kind of day's mean is taken off."""
    table = pd.DataFrame(values)
    return np.asarray(table - table.groupby(kind).transform("mean")).reshape(values.shape)


def _raked_kinds(kinds: Kinds, kind: np.ndarray, gain: np.ndarray) -> Kinds:
    """Work at home keeps its share of day work, so that it does not stand in for a shorter commute."""
    means = _means(np.where(kind == Kind.WORK_AT_HOME, Kind.WORK, kind), gain, len(Kind))
    means[Kind.WORK_AT_HOME] = means[Kind.WORK]
    shares = np.array([getattr(kinds, label) for label in Kind.labels()]) * np.exp(means)
    return Kinds(**dict(zip(Kind.labels(), 100 * shares / shares.sum(), strict=True)))


def _rake_stops(group: Group, counts: np.ndarray, gain: np.ndarray) -> None:
    counts = counts[:, _TILTED]
    slopes = np.linalg.solve(counts.T @ counts + 4 * _PRIOR_DAYS * np.eye(len(_TILTED)), counts.T @ gain)
    for stop, slope in zip(_TILTED, slopes, strict=True):
        group.stops[stop.label] = float(group.stops.get(stop.label, 1) * np.exp(slope))


def _rake_clocks(group: Group, legs: np.ndarray, leaves: np.ndarray, gain: np.ndarray) -> None:
    for label, clock in group.clocks.items():
        day, k = np.nonzero(legs == Leg.parse(label))
        group.clocks[label] = _raked_clock(clock, leaves[day, k], gain[day] / np.bincount(day)[day] ** 0.5)


def _raked_clock(clock: list[float], minute: np.ndarray, gain: np.ndarray) -> list[float]:
    means = _means(
        np.minimum(minute // CLOCK_STEP, CLOCK_STEPS - 1), gain - gain.sum() / max(len(gain), 1), CLOCK_STEPS
    )
    raked = np.array(clock) * np.exp(np.convolve(np.clip(means, -0.3, 0.3), [0.15, 0.7, 0.15], "same"))
    return [float(weight) for weight in 100 * raked / raked.max()]
