"""The choices that shape a day: its kind, its chain of stops, and when it starts and ends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.columns import Columns
from trajllm_graph.persona.people import People
from trajllm_graph.survey.chains import Chain, Chains, Stop, duty_of, parse_chain
from trajllm_graph.survey.habits import Draws
from trajllm_graph.survey.parameters import CLOCK_STEP, CLOCK_STEPS, Group, SurveyParameters, Who, first_match
from trajllm_graph.survey.timing import Departures
from trajllm_graph.travel.model import TravelModel
from trajllm_graph.travel.service import LevelOfService
from trajllm_graph.vocabulary import Role, Word

_SHORT_DAY = 0.6  # after a night shift or work at home, people keep to the shortest 60% of free days

GETTING_READY = 25, 70  # the least time between waking and leaving lies in this range
LATEST_OUTING = 17 * 60  # nobody who is kept in until 21:00 goes out
_SLEEP_AFTER_SHIFT = 7 * 60  # from getting home to getting up
_SHIFTS_END_BETWEEN = 30, 600
_MID_MORNING = 6 * 60


class Kind(Word):
    NIGHT_SHIFT = 0
    WORK_AT_HOME = 1
    WORK = 2
    EDUCATION = 3
    HOME = 4
    OUT = 5


class Outings:
    def __init__(self, parameters: SurveyParameters) -> None:
        weights: dict[Chain, float] = {(): 1.0}
        weights |= {(int(stop),): 1e-12 for stop in (Stop.WORK, Stop.EDUCATION, Stop.LEISURE)}  # every duty needs one
        weights |= {parse_chain(text): weight + 1e-12 for text, weight in parameters.chains.items()}
        ordered = sorted(weights, key=lambda chain: (duty_of(chain), len(chain)))
        self.chains, self._bare_work = Chains.of(ordered), ordered.index((Stop.WORK,))
        kinds = np.array([[getattr(group.kinds, label) for label in Kind.labels()] for group in parameters.group])
        self._kinds = kinds / kinds.sum(axis=1, keepdims=True)
        duty, base = np.array([duty_of(chain) for chain in ordered]), np.array([weights[chain] for chain in ordered])
        counts = self.chains.counts()
        # Each group's free, work and school days take up one unit of this scale, shortest chains first.
        self._scale = np.cumsum([_chances(group, base, counts, duty) for group in parameters.group])

    def kind(self, group: np.ndarray, draws: Draws, weekend: bool) -> np.ndarray:
        """Each person's kind of day, with `OUT` for any free day. Who works weekends tends to take weekdays off."""
        night, at_home, away, education = self._kinds[group, : Kind.HOME].T
        works, off = night + at_home + away, draws.quantile("days off", reverse=weekend)
        by_day = np.where(draws.quantile("commuting") * (at_home + away) < at_home, Kind.WORK_AT_HOME, Kind.WORK)
        work = np.where(draws.quantile("day shifts") * works < night, Kind.NIGHT_SHIFT, by_day)
        return np.where(off < works, work, np.where(off < works + education, Kind.EDUCATION, Kind.OUT))

    def chain(self, group: np.ndarray, kind: np.ndarray, short: np.ndarray, draws: Draws) -> np.ndarray:
        """Each person's index into `chains`."""
        duty = np.where(kind == Kind.WORK, Stop.WORK, np.where(kind == Kind.EDUCATION, Stop.EDUCATION, Stop.HOME))
        quantile = draws.quantile("going out") * np.where(short, _SHORT_DAY, 1)
        chain = np.searchsorted(self._scale, 3 * group + duty + quantile) % len(self.chains.trips)
        return np.where(kind == Kind.NIGHT_SHIFT, self._bare_work, chain)


def _chances(group: Group, base: np.ndarray, counts: np.ndarray, duty: np.ndarray) -> np.ndarray:
    """The chance of each chain, given its duty. The first chain is the day at home."""
    tilts = np.array([group.stops.get(label, 1) for label in Stop.labels()])
    weights = base * np.exp(counts @ np.log(tilts + 1e-12))
    weights[0] = 0
    chances = weights / np.bincount(duty, weights)[duty]
    stays_home = (group.kinds.home + 1e-12) / (group.kinds.home + group.kinds.out + 1e-12)
    chances[duty == Stop.HOME] *= 1 - stays_home
    chances[0] = stays_home
    return np.asarray(chances)


@dataclass
class DayPattern(Columns):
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


class PatternModel:
    def __init__(self, parameters: SurveyParameters, city: City, hours: OpeningHours, travel: TravelModel) -> None:
        self._parameters, self._city, self._hours, self._travel = parameters, city, hours, travel
        self.outings = Outings(parameters)
        self._departures = Departures(parameters, self.outings.chains)
        self._wake = _Clocks([sleep.wake for sleep in parameters.sleep])
        self._bed = _Clocks([sleep.bed for sleep in parameters.sleep])

    def pattern(self, draws: Draws, day: Day, at_work: np.ndarray) -> DayPattern:
        parameters, people = self._parameters, draws.people
        group, sleeper = (_groups(groups, people, day) for groups in (parameters.group, parameters.sleep))
        kind, morning = self._kind(group, draws, day, at_work), draws.quantile("late mornings")
        travel = LevelOfService(self._city, people, day, self._travel)
        _, commute = travel.commute(np.arange(len(people)), studies=(kind == Kind.EDUCATION))
        early, late = ndtri(morning), ndtri(draws.quantile("long hours"))
        shift_ends = np.where(at_work, np.clip(parameters.night_shift.ends.minute(early), *_SHIFTS_END_BETWEEN), 0)
        wake = np.where(at_work, shift_ends + commute + _SLEEP_AFTER_SHIFT, self._wake.minute(sleeper, morning))
        desk = np.column_stack(
            [parameters.work_at_home.begins.minute(early), parameters.work_at_home.ends.minute(late)]
        )
        not_before = np.where(kind == Kind.WORK_AT_HOME, desk[:, 1], np.where(at_work, wake + GETTING_READY[1], 0))
        chain = self.outings.chain(group, kind, not_before > 0, draws)
        chain[(not_before > LATEST_OUTING) & (kind != Kind.NIGHT_SHIFT)] = 0
        leaves = self._departures.draw(group, chain, np.maximum(not_before, 0), morning, draws)
        night = kind == Kind.NIGHT_SHIFT
        leaves[night, 0] = np.maximum(parameters.night_shift.begins.minute(early), not_before)[night]
        bed = self._bed.minute(sleeper, draws.quantile("late nights"))
        return DayPattern(group, kind, chain, leaves, commute, shift_ends, desk, sleeper, wake, bed)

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


def _groups(groups: Sequence[Who], people: People, day: Day) -> np.ndarray:
    """Each person's group today. Students follow `day.student_type`."""
    index = first_match(groups, people, day.type)
    if day.student_type == day.type:
        return index
    return np.where(people.role == Role.STUDENT, first_match(groups, people, day.student_type), index)


class _Clocks:
    """Distributions over the time of day, each given as 48 weights."""

    def __init__(self, weights: list[list[float]]) -> None:
        table = np.array(weights)
        cumulative = np.cumsum(np.pad(table / table.sum(axis=1, keepdims=True), ((0, 0), (1, 0))), axis=1)
        self._scale = (cumulative + 2 * np.arange(len(table))[:, None]).ravel()
        self._minutes = np.tile(CLOCK_STEP * np.arange(CLOCK_STEPS + 1), len(table))

    def minute(self, clock: np.ndarray, quantile: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(2 * clock + quantile, self._scale, self._minutes), int)
