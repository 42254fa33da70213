"""Turns a stop, such as leisure, into an activity and a category of place, such as a meal at a cafe."""

import numpy as np

from trajllm_graph.city.categories import Categories
from trajllm_graph.city.hours import DayHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import Day, since_day_start
from trajllm_graph.randomness import pick, uniform
from trajllm_graph.survey.chains import Stop
from trajllm_graph.survey.habits import Draws
from trajllm_graph.survey.parameters import Option
from trajllm_graph.survey.routine import Entries
from trajllm_graph.survey.timing import SLOT, SLOTS
from trajllm_graph.vocabulary import NONE, TRAITS, Activity

_LENGTH_SPREAD = 0.5  # of the logarithm of a stop's minutes around an option's own
_PEAK_SPREAD, _OFF_PEAK = 75, 0.06  # minutes around a peak, and the weight far from any
_TRAIT_EFFECT = 0.35  # on the logarithm of an option's weight, for each standard deviation
_CLOSES_EARLY = 0.03  # the weight of an option that closes before the stop should end
_SUBSTITUTE = 1e-12  # the weight of another kind of outing, which counts only when nothing else is possible
_OUTINGS = (Stop.SHOPPING, Stop.ERRAND, Stop.LEISURE)
_LENGTH_STEP, _LENGTH_STEPS = 5, 120


class Options:
    def __init__(self, options: list[Option], city: City) -> None:
        options, self._categories = options + _own_options(options, city.categories), city.categories
        self._activity = np.array([int(Activity.parse(option.activity)) for option in options])
        self._category = np.array([city.categories.code(option.category) for option in options])
        self._from_age = np.array([option.from_age for option in options])
        self._again_after = np.array([option.again_after for option in options]) + 1e-9
        self._traits = _TRAIT_EFFECT * np.array([[option.trait == trait for option in options] for trait in TRAITS])
        exists = np.bincount(city.category, minlength=len(city.categories))[self._category] > 0
        self._by_stop = exists * np.array([[_weight(option, stop) for option in options] for stop in Stop])
        self._by_clock = np.array([_by_clock(option) for option in options]).T
        ratio = _LENGTH_STEP * (np.arange(_LENGTH_STEPS)[:, None] + 0.5) / [option.minutes for option in options]
        self._by_length = np.exp(-0.5 * (np.log(ratio) / _LENGTH_SPREAD) ** 2)

    def choose(
        self, stop: np.ndarray, entries: Entries, draws: Draws, day: Day, hours: DayHours, last_day: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The activity and category of each entry. The activity is NONE where no option is possible."""
        slot, steps = (
            entries.begin // SLOT,
            np.minimum((entries.end - entries.begin) // _LENGTH_STEP, _LENGTH_STEPS - 1),
        )
        starts = SLOT * np.arange(SLOTS)[:, None]
        closes = hours.usual_closes(self._category, starts)
        weights = (self._by_clock * (closes >= starts + 3 * SLOT))[slot] * self._by_stop[stop] * self._by_length[steps]
        weights *= np.where(closes[slot] < entries.end[:, None], _CLOSES_EARLY, 1)
        weights *= self._taste(entries.row, draws, day, last_day)
        option = pick(weights, uniform(draws.key[entries.row], "option", entries.begin))
        possible = weights[np.arange(len(option)), option] > 0
        return np.where(possible, self._activity[option], NONE), self._category[option]

    def _taste(self, rows: np.ndarray, draws: Draws, day: Day, last_day: np.ndarray) -> np.ndarray:
        """How much each person wants each option today: by their own list, age, traits and last visit."""
        people = draws.people
        listed = (people.listed[rows][:, self._activity] & (1 << self._category)) > 0
        # Not `@`: BLAS would keep a second core spinning, and its rounding may depend on the number of threads.
        leaning = np.einsum("st,to->so", np.clip(people.traits[rows], -4, 4), self._traits)
        age = people.age[rows]
        old_enough = self._categories.of_age(age)[:, self._category] & (age[:, None] >= self._from_age)
        taste = np.exp(leaning) * (listed & old_enough)
        if draws.with_habits:
            taste *= np.clip((day.number - last_day[rows][:, self._category]) / self._again_after, 0.01, 1)
        return np.asarray(taste)


def _own_options(options: list[Option], categories: Categories) -> list[Option]:
    """A city's own category gets the options of the one that it is like, with their weights times its `visits`."""
    return [
        option.model_copy(update={"category": label, "weight": option.weight * facts.visits})
        for label, facts in categories.facts.items()
        for option in options
        if option.category == facts.like
    ]


def _weight(option: Option, stop: Stop) -> float:
    own = Stop.parse(option.stop)
    return option.weight * (1 if own == stop else _SUBSTITUTE * (own in _OUTINGS and stop in _OUTINGS))


def _by_clock(option: Option) -> np.ndarray:
    if not option.peaks:
        return np.ones(SLOTS)
    gap = SLOT * (np.arange(SLOTS)[:, None] + 0.5) - [since_day_start(peak) for peak in option.peaks]
    return np.asarray(_OFF_PEAK + np.exp(-0.5 * (gap / _PEAK_SPREAD) ** 2).max(axis=1))
