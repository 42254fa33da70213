"""Drafts a day: first its kind, stops and times, then what each stop is, then the time at home."""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.survey.chains import MAX_TRIPS, Stop
from trajllm_graph.activity.survey.habits import Draws
from trajllm_graph.activity.survey.options import Options
from trajllm_graph.activity.survey.outings import Kind
from trajllm_graph.activity.survey.parameters import SurveyParameters
from trajllm_graph.activity.survey.routine import with_pauses, with_sleep, with_work_at_home
from trajllm_graph.activity.survey.sketch import Sketch, Sketcher
from trajllm_graph.activity.survey.timeline import Timeline
from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import MINUTES_PER_DAY, Day
from trajllm_graph.columns import Columns
from trajllm_graph.persona.people import People
from trajllm_graph.vocabulary import NONE, Activity, Category

_USUAL_TRIP = 20  # minutes allowed for getting home from a place that is not chosen yet
_ARRIVING = 10  # minutes after a trip before a meal or anything else can begin
_LAST_DEPARTURE = 30  # minutes before the day ends


@dataclass
class History(Columns):
    at_work: np.ndarray  # whether the day begins at the workplace, on last night's shift
    last_day: np.ndarray  # [agent, category]: the day number of the last visit, or 0


class SurveyPlanner:
    """A pure function of the persona, the day and the agent's history. Without `habits`, days are independent."""

    def __init__(self, city: City, habits: bool = True) -> None:
        self._city, self._habits, self._hours = city, habits, OpeningHours(city)
        self._parameters = SurveyParameters.of(city)
        self._sketcher = Sketcher(self._parameters, city, self._hours)
        self._options = Options(self._parameters.option, city)
        self.chains = self._sketcher.outings.chains

    def draft(self, people: People, day: Day, history: History) -> Agenda:
        sketch, draws = self.sketch(people, day, history.at_work), Draws.on(day, people, self._habits)
        timeline, wake = with_sleep(self._stops(sketch, draws, day, history), sketch, draws, day)
        timeline = with_pauses(with_work_at_home(timeline, sketch), self._parameters.pause, wake, draws, day)
        return timeline.agenda(len(people), day.length)

    def sketch(self, people: People, day: Day, at_work: np.ndarray) -> Sketch:
        """The choices behind `draft`, for calibration."""
        return self._sketcher.sketch(Draws.on(day, people, self._habits), day, at_work)

    def _stops(self, sketch: Sketch, draws: Draws, day: Day, history: History) -> Timeline:
        """One entry for each stop that is possible, in order, and then those for last night's shifts."""
        chains, night = self.chains, sketch.kind == Kind.NIGHT_SHIFT
        row, k = np.nonzero(np.arange(MAX_TRIPS + 1) <= np.where(night, 1, chains.trips[sketch.chain])[:, None])
        stop, last = chains.stops[sketch.chain[row], k], min(day.length, MINUTES_PER_DAY) - _LAST_DEPARTURE
        begin = np.where(k == 0, sketch.shift_ends[row], np.minimum(sketch.leaves[row, k - 1], last))
        duty = (stop == Stop.WORK) | (stop == Stop.EDUCATION)
        commutes = duty | np.where(k == 0, begin > 0, np.roll(duty, 1))
        ready = begin + (begin > 0) * (np.where(commutes, sketch.commute[row], _USUAL_TRIP) + _ARRIVING)
        school = self._city.category[np.maximum(draws.people.school[row], 0)]
        activity = np.select([stop == Stop.WORK, duty], [Activity.WORK, Activity.EDUCATION], Activity.HOME)
        category = np.select([stop == Stop.WORK, duty], [Category.WORKPLACE, school], Category.HOME).astype(int)
        timeline = Timeline(row, begin, ready, _ends(row, begin, day), activity, category)
        out = np.flatnonzero(stop > Stop.EDUCATION)
        chosen = self._options.choose(stop[out], timeline[out], draws, day, self._hours.on(day), history.last_day)
        timeline.activity[out], timeline.category[out] = chosen
        return Timeline.concat([_without_impossible(timeline, day), _last_night(sketch)])


def _ends(row: np.ndarray, begin: np.ndarray, day: Day) -> np.ndarray:
    """Each of some ordered entries ends when the next begins, and a person's last ends with the day."""
    return np.where(np.diff(row, append=-1) == 0, np.roll(begin, -1), day.length)


def _without_impossible(timeline: Timeline, day: Day) -> Timeline:
    """The time of a stop that found no option goes to the stop before it."""
    kept = timeline[np.flatnonzero(timeline.activity != NONE)]
    still_home = (kept.category == 0) & (np.roll(kept.category, 1) == 0) & (np.diff(kept.row, prepend=-1) == 0)
    kept = kept[np.flatnonzero(~still_home)]
    kept.end = _ends(kept.row, kept.begin, day)
    return kept


def _last_night(sketch: Sketch) -> Timeline:
    rows = np.flatnonzero(sketch.shift_ends)
    zero = np.zeros(len(rows), int)
    return Timeline(rows, zero, zero, sketch.shift_ends[rows], zero + Activity.WORK, zero + Category.WORKPLACE)
