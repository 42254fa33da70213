"""Drafts a day: first its kind, stops and times, then what each stop is, then the time at home."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.survey.chains import MAX_TRIPS, Stop
from trajllm_graph.activity.survey.habits import Draws
from trajllm_graph.activity.survey.options import Options
from trajllm_graph.activity.survey.outings import Kind, Outings
from trajllm_graph.activity.survey.parameters import SurveyParameters, first_match
from trajllm_graph.activity.survey.routine import Clocks, with_pauses
from trajllm_graph.activity.survey.timeline import SLIVER, Timeline
from trajllm_graph.activity.survey.timing import Departures
from trajllm_graph.activity.travel import TravelModel
from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import MINUTES_PER_DAY, Day
from trajllm_graph.columns import Columns
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import uniform
from trajllm_graph.vocabulary import NONE, Activity, Category

_USUAL_TRIP = 20  # minutes allowed for getting home from a place that is not chosen yet
_ARRIVING = 10  # minutes after a trip before a meal or anything else can begin
_GETTING_READY = 25, 70  # the least time between waking and leaving lies in this range
_SLEEP_AFTER_SHIFT = 7 * 60  # from getting home to getting up
_LATEST_OUTING = 17 * 60  # nobody who is kept in until 21:00 goes out
_LAST_DEPARTURE = 30  # minutes before the day ends
_MID_MORNING = 6 * 60


@dataclass
class History(Columns):
    at_work: np.ndarray  # whether the day begins at the workplace, on last night's shift
    last_day: np.ndarray  # [agent, category]: the day number of the last visit, or 0


@dataclass
class Sketch(Columns):
    """The choices that shape each person's day."""

    group: np.ndarray
    kind: np.ndarray
    chain: np.ndarray
    leaves: np.ndarray  # [person, stop]: when each stop of the chain is left
    commute: np.ndarray  # minutes between home and the day's workplace or school
    shift_ends: np.ndarray  # last night's; 0 for those who begin the day at home
    desk: np.ndarray  # [person, 2]: the hours of work at home
    sleeper: np.ndarray  # the person's group in the sleep tables
    wake: np.ndarray  # as the person would like it, like `bed`
    bed: np.ndarray


class SurveyPlanner:
    """A pure function of the persona, the day and the agent's history. Without `habits`, days are independent."""

    def __init__(self, city: City, habits: bool = True) -> None:
        self._city, self._habits = city, habits
        self.parameters, self._hours, self._travel = SurveyParameters.of(city), OpeningHours(city), TravelModel(city)
        self.outings = Outings(self.parameters)
        self._departures = Departures(self.parameters, self.outings.chains)
        self._options = Options(self.parameters.option, city)
        self._wake = Clocks([sleep.wake for sleep in self.parameters.sleep])
        self._bed = Clocks([sleep.bed for sleep in self.parameters.sleep])

    def draft(self, people: People, day: Day, history: History) -> Agenda:
        sketch, draws = self.sketch(people, day, history.at_work), Draws.on(day, people, self._habits)
        timeline, wake = _with_sleep(self._stops(sketch, draws, day, history), sketch, draws, day)
        timeline = with_pauses(_with_work_at_home(timeline, sketch), self.parameters.pause, wake, draws, day)
        return timeline.agenda(len(people), day.length)

    def sketch(self, people: People, day: Day, at_work: np.ndarray) -> Sketch:
        parameters, draws = self.parameters, Draws.on(day, people, self._habits)
        group, sleeper = (first_match(groups, people, day.type) for groups in (parameters.group, parameters.sleep))
        kind, morning = self._kind(group, draws, day, at_work), draws.quantile("late mornings")
        commute = self._commute(people, day, studies=(kind == Kind.EDUCATION))
        early, late = ndtri(morning), ndtri(draws.quantile("long hours"))
        shift_ends = np.where(at_work, np.clip(parameters.night_shift.ends.minute(early), 30, 600), 0)
        wake = np.where(at_work, shift_ends + commute + _SLEEP_AFTER_SHIFT, self._wake.minute(sleeper, morning))
        desk = np.column_stack(
            [parameters.work_at_home.begins.minute(early), parameters.work_at_home.ends.minute(late)]
        )
        not_before = np.where(kind == Kind.WORK_AT_HOME, desk[:, 1], np.where(at_work, wake + _GETTING_READY[1], 0))
        chain = self.outings.chain(group, kind, not_before > 0, draws)
        chain[(not_before > _LATEST_OUTING) & (kind != Kind.NIGHT_SHIFT)] = 0
        leaves = self._departures.draw(group, chain, np.maximum(not_before, 0), morning, draws)
        night = kind == Kind.NIGHT_SHIFT
        leaves[night, 0] = np.maximum(parameters.night_shift.begins.minute(early), not_before)[night]
        bed = self._bed.minute(sleeper, draws.quantile("late nights"))
        return Sketch(group, kind, chain, leaves, commute, shift_ends, desk, sleeper, wake, bed)

    def _kind(self, group: np.ndarray, draws: Draws, day: Day, at_work: np.ndarray) -> np.ndarray:
        """The kind of day, among those that the person's workplace, school and last night allow."""
        people, kind = draws.people, self.outings.kind(group, draws, weekend=day.type != "weekday")
        kind[(kind <= Kind.WORK) & (people.work < 0)] = Kind.WORK_AT_HOME
        kind[(kind <= Kind.WORK) & ~people.employed] = Kind.OUT
        pupils = np.flatnonzero(kind == Kind.EDUCATION)
        school = people.school[pupils]
        kind[pupils[(school < 0) | (self._hours.on(day).closes(np.maximum(school, 0), _MID_MORNING) == 0)]] = Kind.OUT
        kind[at_work & (kind != Kind.NIGHT_SHIFT)] = Kind.OUT
        return kind

    def _commute(self, people: People, day: Day, studies: np.ndarray) -> np.ndarray:
        place = np.where(studies, people.school, people.work)
        km = np.where(place < 0, 0, np.abs(self._city.point[np.maximum(place, 0)] - people.home))
        purpose = np.where(studies, int(Activity.EDUCATION), int(Activity.WORK))
        return np.minimum(
            self._travel.minutes(self._travel.mode(people.key, people.age, day.number, km, purpose), km), 180
        )

    def _stops(self, sketch: Sketch, draws: Draws, day: Day, history: History) -> Timeline:
        """One entry for each stop that is possible, in order, and then those for last night's shifts."""
        chains, night = self.outings.chains, sketch.kind == Kind.NIGHT_SHIFT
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


def _first_at_home(timeline: Timeline, minute: np.ndarray) -> np.ndarray:
    """The entries at home that hold each person's `minute`."""
    at = minute[timeline.row]
    return np.flatnonzero((timeline.activity == Activity.HOME) & (timeline.begin <= at) & (at < timeline.end))


def _with_sleep(timeline: Timeline, sketch: Sketch, draws: Draws, day: Day) -> tuple[Timeline, np.ndarray]:
    """The timeline with the morning's and the evening's sleep, and the minute at which each person gets up."""
    least, most = _GETTING_READY
    ready = (least + (most - least) * uniform(draws.key, "getting ready")).astype(int)
    wake = np.where(sketch.kind == Kind.WORK_AT_HOME, np.minimum(sketch.wake, sketch.desk[:, 0] - ready), sketch.wake)
    first = _first_at_home(timeline, sketch.shift_ends)
    host = timeline[first]
    start = np.where(host.begin > 0, np.minimum(host.ready + 2 * SLIVER, host.end), 0)
    wake[host.row] = np.maximum(
        np.minimum(wake[host.row], np.minimum(host.end, _LATEST_OUTING) - ready[host.row]), start
    )
    timeline = timeline.with_part(first, start, wake[host.row], Activity.SLEEP)
    last = _first_at_home(timeline, np.full(len(sketch), day.length - 1))
    host = timeline[last]
    bed = np.minimum(np.maximum(sketch.bed[host.row], host.ready + ready[host.row] // 2), day.length - 1)
    return timeline.with_part(last, bed, host.end, Activity.SLEEP), wake


def _with_work_at_home(timeline: Timeline, sketch: Sketch) -> Timeline:
    entries = _first_at_home(timeline, np.where(sketch.kind == Kind.WORK_AT_HOME, sketch.desk[:, 0], -1))
    begins, ends = sketch.desk[timeline.row[entries]].T
    return timeline.with_part(entries, begins, np.clip(ends, begins, timeline.end[entries]), Activity.WORK)
