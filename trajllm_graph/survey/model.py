"""Drafts a day: first its kind, stops and times, then what each stop is, then the time at home."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import MINUTES_PER_DAY, Day
from trajllm_graph.columns import Columns
from trajllm_graph.persona.people import People
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.survey.chains import MAX_TRIPS, Stop
from trajllm_graph.survey.habits import Draws
from trajllm_graph.survey.options import Options
from trajllm_graph.survey.parameters import SurveyParameters
from trajllm_graph.survey.pattern import DayPattern, Kind, PatternModel
from trajllm_graph.survey.routine import Entries, with_pauses, with_sleep, with_work_at_home
from trajllm_graph.travel.model import TravelModel
from trajllm_graph.vocabulary import NONE, Activity, Category

_ARRIVING = 10  # minutes after a trip before a meal or anything else can begin
_LAST_DEPARTURE = 30  # minutes before the day ends


@dataclass
class History(Columns):
    at_work: np.ndarray  # whether the day begins at the workplace, on last night's shift
    last_day: np.ndarray  # [agent, category]: the day number of the last visit, or 0


class SurveyModel:
    """A pure function of the persona, the day and the agent's history. Without `habits`, days are independent."""

    def __init__(self, city: City, habits: bool = True) -> None:
        self._city, self._habits, self._hours, self._travel = city, habits, OpeningHours(city), TravelModel(city)
        self._parameters = SurveyParameters.of(city)
        self._patterns = PatternModel(self._parameters, city, self._hours, self._travel)
        self._options = Options(self._parameters.option, city)
        self.chains = self._patterns.outings.chains

    def draft(self, people: People, day: Day, history: History) -> Schedule:
        pattern, draws = self.pattern(people, day, history.at_work), Draws.on(day, people, self._habits)
        entries, wake = with_sleep(self._stops(pattern, draws, day, history), pattern, draws, day)
        entries = with_pauses(with_work_at_home(entries, pattern), self._parameters.pause, wake, draws, day)
        return entries.schedule(len(people), day.length)

    def pattern(self, people: People, day: Day, at_work: np.ndarray) -> DayPattern:
        """The choices behind `draft`, for calibration."""
        return self._patterns.pattern(Draws.on(day, people, self._habits), day, at_work)

    def _stops(self, pattern: DayPattern, draws: Draws, day: Day, history: History) -> Entries:
        """One entry for each stop that is possible, in order, and then those for last night's shifts."""
        chains, night = self.chains, pattern.kind == Kind.NIGHT_SHIFT
        row, k = np.nonzero(np.arange(MAX_TRIPS + 1) <= np.where(night, 1, chains.trips[pattern.chain])[:, None])
        stop, last = chains.stops[pattern.chain[row], k], min(day.length, MINUTES_PER_DAY) - _LAST_DEPARTURE
        begin = np.where(k == 0, pattern.shift_ends[row], np.minimum(pattern.leaves[row, k - 1], last))
        duty = (stop == Stop.WORK) | (stop == Stop.EDUCATION)
        commutes = duty | np.where(k == 0, begin > 0, np.roll(duty, 1))
        ready = begin + (begin > 0) * (
            np.where(commutes, pattern.commute[row], self._travel.to_unknown_place) + _ARRIVING
        )
        school = self._city.category[np.maximum(draws.people.school[row], 0)]
        activity = np.select([stop == Stop.WORK, duty], [Activity.WORK, Activity.EDUCATION], Activity.HOME)
        category = np.select([stop == Stop.WORK, duty], [Category.WORKPLACE, school], Category.HOME).astype(int)
        entries = Entries(row, begin, ready, _ends(row, begin, day), activity, category)
        out = np.flatnonzero(stop > Stop.EDUCATION)
        chosen = self._options.choose(stop[out], entries[out], draws, day, self._hours.on(day), history.last_day)
        entries.activity[out], entries.category[out] = chosen
        return Entries.concat([_without_impossible(entries, day), _last_night(pattern)])


def _ends(row: np.ndarray, begin: np.ndarray, day: Day) -> np.ndarray:
    """Each of some ordered entries ends when the next begins, and a person's last ends with the day."""
    return np.where(np.diff(row, append=-1) == 0, np.roll(begin, -1), day.length)


def _without_impossible(entries: Entries, day: Day) -> Entries:
    """The time of a stop that found no option goes to the stop before it."""
    kept = entries[np.flatnonzero(entries.activity != NONE)]
    still_home = (kept.category == 0) & (np.roll(kept.category, 1) == 0) & (np.diff(kept.row, prepend=-1) == 0)
    kept = kept[np.flatnonzero(~still_home)]
    kept.end = _ends(kept.row, kept.begin, day)
    return kept


def _last_night(pattern: DayPattern) -> Entries:
    rows = np.flatnonzero(pattern.shift_ends)
    zero = np.zeros(len(rows), int)
    return Entries(rows, zero, zero, pattern.shift_ends[rows], zero + Activity.WORK, zero + Category.WORKPLACE)
