"""Whether a person may be at a place, and when. Every planner's answer and every destination passes these tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trajllm_graph.city.hours import DayHours
from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.columns import from_bits, to_bits
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import pick, uniform
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.vocabulary import AT_HOME, SCHOOLS, Activity, Category, Decider

WORKING_AGE = 15
SHORTEST_STAY = np.array([{"meal": 10, "sport": 10, "escort": 2}.get(activity.label, 4) for activity in Activity])


@dataclass(frozen=True)
class Closure:
    """Some places are closed to some people from `start` to `end`."""

    people: np.ndarray  # [row]
    places: np.ndarray  # [place]
    start: int
    end: int

    def ahead(self, rows: np.ndarray, places: np.ndarray, minute: np.ndarray) -> np.ndarray:
        """Whether it concerns each agent and place, and is not over at `minute`."""
        return np.asarray(self.people[rows] & self.places[places] & (self.end > minute))


def permitted_categories(city: City, people: People) -> np.ndarray:
    """[row, activity]: a bit for each category of place at which the person may do the activity.

    The category suits the activity, the city has such a place, and the person is old enough for it. Only those who
    have a workplace go to one, and children do not work.
    """
    exists = np.bincount(city.category, minlength=len(city.categories)) > 0
    exists[Category.HOME] = True
    open_to = city.categories.of_age(people.age) & exists
    open_to[people.work < 0, Category.WORKPLACE] = False
    permitted = np.asarray(to_bits(open_to)[:, None] & to_bits(city.categories.suits))
    permitted[(people.age < WORKING_AGE) & ~people.employed, Activity.WORK] = 0
    return permitted


@dataclass(frozen=True)
class Constraints:
    """One shard's constraints on one day. Every method takes the agents' rows first."""

    city: City
    people: People
    day: Day
    permitted: np.ndarray  # of `permitted_categories`
    hours: DayHours
    closures: Sequence[Closure] = ()

    def allows(self, rows: np.ndarray, activity: np.ndarray, category: np.ndarray) -> np.ndarray:
        """Whether each agent may do the activity at a place of the category."""
        return np.asarray(self.permitted[rows, activity] >> category & 1, bool)

    def options(self, rows: np.ndarray, activity: np.ndarray) -> np.ndarray:
        """[agent, category]: the kinds of place on the agent's own list for the activity that are allowed."""
        return from_bits(self.permitted[rows, activity] & self.people.listed[rows, activity], len(self.city.categories))

    def closes(self, rows: np.ndarray, places: np.ndarray, minute: np.ndarray) -> np.ndarray:
        """When the agent must be out of each place: at or before `minute` if it is closed then."""
        venues, minute = np.maximum(places, 0), np.minimum(minute, self.day.length - 1)
        closes = self.hours.closes(venues, minute)
        for closure in self.closures:
            closes = np.where(closure.ahead(rows, venues, minute), np.minimum(closes, closure.start), closes)
        return np.where(places == AT_HOME, self.day.length, closes)

    def admits(
        self, rows: np.ndarray, activity: np.ndarray, places: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> np.ndarray:
        """Whether each agent may do the activity at the place for all of that time."""
        allowed = (places >= AT_HOME) & self.allows(rows, activity, self.city.category_of(places))
        return np.asarray(allowed & (self.closes(rows, places, start) >= end))

    def enforce(self, schedule: Schedule, rows: np.ndarray) -> int:
        """Repair the entries that are not allowed, in the schedule of `rows`, and return how many there were."""
        refused = ~self.allows(rows[:, None], schedule.activity, schedule.category)
        if not refused.any():
            return 0
        self.substitute(schedule, rows, refused)
        schedule.decided_by[refused] = Decider.FALLBACK
        return int((refused & (schedule.until > schedule.begins)).sum())

    def substitute(self, schedule: Schedule, rows: np.ndarray, entries: np.ndarray) -> None:
        """Move these entries to another kind of place on the agent's list. Without one, they are spent at home."""
        at = np.nonzero(entries)
        row = rows[at[0]]
        options = self.options(row, schedule.activity[at])
        options[:, [Category.WORKPLACE, *SCHOOLS]] = False
        options[options[:, Category.HOME + 1 :].any(axis=1) & schedule.away[at], Category.HOME] = False
        options[schedule.activity[at] == Activity.WORK, Category.HOME + 1 :] = False
        schedule.category[at] = pick(
            options, uniform(self.people.key[row], "repair", self.day.number, schedule.until[at])
        )
        idle = tuple(index[~options.any(axis=1)] for index in at)
        schedule.activity[idle], schedule.category[idle] = Activity.HOME, Category.HOME
        schedule.decided_by[idle] = Decider.FALLBACK
