"""How much a memory matters: weighted information density, access count and recency, through a sigmoid."""

import copy
import datetime as dt
import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from trajllm_graph.memory.record import Level, Memory

# The weights of the authors' code.
EVENTS, ENTITIES, ACTIONS, ATTRIBUTES = 0.5, 0.2, 0.2, 0.1
DENSITY, ACCESS, RECENCY = 0.6, 0.2, 0.2
RECENCY_DAYS = 30

# Ours, set so that routine days fade within weeks and unusual ones last. docs/memory.md gives the effect.
MIDPOINT, STEEPNESS = 0.36, 12
THRESHOLD = 0.5
EVENT_NEWS_DAYS = 7  # a scenario's event that lasts longer becomes routine
RARE_ONCE_IN_DAYS = 120


class MemoryFacts(NamedTuple):
    """What an importance rule is told of one memory.

    Attributes:
        level: "day", "week" or "month".
        text: The summary.
        age_days: Simulated days since the last day that it covers.
        accesses: How many times it was recalled.
        unusualness: From 0 to 1, by how rare its rarest feature is in this agent's life.
        events: The descriptions of the scenario's events in it.
        places: The places that it names.
        people: The companions that it names.
        actions: Its different activities.
        attributes: How many further details it holds, such as times and modes.
    """

    level: Level
    text: str
    age_days: int
    accesses: int
    unusualness: float
    events: tuple[str, ...]
    places: tuple[str, ...]
    people: tuple[str, ...]
    actions: tuple[str, ...]
    attributes: int


ImportanceRule = Callable[[MemoryFacts], float]


def importance(memory: MemoryFacts) -> float:
    """The default importance rule, from 0 to 1. A day or week that scores under 0.5 is pruned.

    Args:
        memory: The facts of one memory.

    Example:
        >>> def never_forget_news(memory):
        ...     return 1.0 if memory.events else tg.importance(memory)
    """
    density = (  # for each record: for each word, a bare day at home would outweigh a typhoon
        EVENTS * memory.unusualness
        + ENTITIES * _saturated(len(memory.places) + len(memory.people), half=4)
        + ACTIONS * _saturated(len(memory.actions), half=3)
        + ATTRIBUTES * _saturated(memory.attributes, half=8)
    )
    recency = math.exp(-memory.age_days / RECENCY_DAYS)
    score = DENSITY * density + ACCESS * _saturated(memory.accesses, half=5) + RECENCY * recency
    return 1 / (1 + math.exp(-STEEPNESS * (score - MIDPOINT)))


class Experience:
    """Counts of all that an agent has lived through, pruned or not, against which a memory is ordinary or unusual."""

    def __init__(self) -> None:
        self.days = 0
        self._traits: Counter[str] = Counter()
        self._events: Counter[str] = Counter()
        self._began: dict[str, dt.date] = {}

    def copy(self) -> "Experience":
        other = Experience()
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        return other

    def add(self, day: Memory) -> None:
        self.days += 1
        for trait in day.traits:
            self._traits[trait] += 1
        for event in day.events:
            self._events[event] += 1
            self._began.setdefault(event, day.last)

    def facts(self, memory: Memory, today: dt.date) -> MemoryFacts:
        age, unusualness = (today - memory.last).days, self._unusualness(memory)
        content = memory.events, memory.places, memory.people, memory.actions, memory.attributes
        return MemoryFacts(memory.level, memory.text, age, memory.accesses, unusualness, *content)

    def _unusualness(self, memory: Memory) -> float:
        """From 0 to 1, by the rarest thing in it. The day on which an event began stays unusual."""
        rarest = min([self._traits[trait] for trait in memory.traits], default=math.inf)
        score = (1 + self.days / RARE_ONCE_IN_DAYS) / rarest
        for event in memory.events:
            began = memory.first <= self._began[event]
            score = max(score, 1 if began else EVENT_NEWS_DAYS / self._events[event])
        return min(score, 1)


def _saturated(count: int, half: int) -> float:
    return count / (count + half)
