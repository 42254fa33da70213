"""What makes a person's days resemble one another, and differ from other people's.

Each choice is a quantile of a fitted distribution. A person keeps near a quantile of their own, which their traits
shift, so the population's distributions stay as they were fitted. The strengths are assumptions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajllm_graph.clock import Day
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import Key, derive, habitual, normal


class Habit(NamedTuple):
    share: float  # of the variance from day to day that the person explains
    traits: dict[str, float]  # correlations with the person's usual quantile


HABITS = {
    "days off": Habit(0.5, {"conscientiousness": -0.3}),
    "day shifts": Habit(0.97, {}),
    "commuting": Habit(0.7, {"extraversion": 0.25}),
    "going out": Habit(0.35, {"extraversion": 0.55, "neuroticism": -0.35}),
    "late mornings": Habit(0.8, {"conscientiousness": -0.4}),
    "late nights": Habit(0.65, {"conscientiousness": -0.4, "neuroticism": 0.25}),
    "long hours": Habit(0.55, {}),
    "late meals": Habit(0.5, {}),
}
_SAME_DISPOSITION = {"late nights": "late mornings"}


@dataclass(frozen=True)
class Draws:
    """Some people's random draws for one day."""

    people: People
    key: Key  # the root of each person's draws for the day
    with_habits: bool

    @classmethod
    def on(cls, day: Day, people: People, with_habits: bool) -> "Draws":
        return cls(people, derive(people.key, "survey", day.number), with_habits)

    def quantile(self, name: str, reverse: bool = False) -> np.ndarray:
        """A uniform draw that is high for people who have the habit, or with `reverse` for those who don't."""
        share, traits = HABITS[name]
        own = normal(self.people.key if self.with_habits else self.key, "usual", _SAME_DISPOSITION.get(name, name))
        own = -own if reverse else own
        usual = np.sqrt(1 - sum(r**2 for r in traits.values())) * own
        for trait, correlation in traits.items():
            usual += correlation * self.people.trait(trait)
        return np.clip(habitual(usual, share, self.key, name), 1e-9, 1 - 1e-9)
