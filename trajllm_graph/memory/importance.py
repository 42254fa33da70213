"""How much a memory matters: weighted information density, access count and recency, through a sigmoid."""

import datetime as dt
import math
from collections import Counter

from trajllm_graph.memory.record import Memory

# The weights of the authors' code.
EVENTS, ENTITIES, ACTIONS, ATTRIBUTES = 0.5, 0.2, 0.2, 0.1
DENSITY, ACCESS, RECENCY = 0.6, 0.2, 0.2
RECENCY_DAYS = 30

# Ours, set so that routine days fade within weeks and unusual ones last. docs/memory.md gives the effect.
MIDPOINT, STEEPNESS = 0.36, 12
THRESHOLD = 0.5
EVENT_NEWS_DAYS = 7  # a scenario's event that lasts longer becomes routine
RARE_ONCE_IN_DAYS = 120


class Experience:
    """All that an agent has lived through, pruned or not, against which a memory is ordinary or unusual."""

    def __init__(self) -> None:
        self.days = 0
        self._traits: Counter[str] = Counter()
        self._events: Counter[str] = Counter()
        self._began: dict[str, dt.date] = {}

    def add(self, day: Memory) -> None:
        self.days += 1
        for trait in day.traits:
            self._traits[trait] += 1
        for event in day.events:
            self._events[event] += 1
            self._began.setdefault(event, day.last)

    def unusualness(self, memory: Memory) -> float:
        """From 0 to 1, by the rarest thing in it. The day on which an event began stays unusual."""
        rarest = min([self._traits[trait] for trait in memory.traits], default=math.inf)
        score = (1 + self.days / RARE_ONCE_IN_DAYS) / rarest
        for event in memory.events:
            began = memory.first <= self._began[event]
            score = max(score, 1 if began else EVENT_NEWS_DAYS / self._events[event])
        return min(score, 1)


def density(memory: Memory, experience: Experience) -> float:
    """Weighted information in a record, from 0 to 1. Per word, a bare day at home would outweigh a typhoon."""
    return (
        EVENTS * experience.unusualness(memory)
        + ENTITIES * _saturated(len(memory.places) + len(memory.people), half=4)
        + ACTIONS * _saturated(len(memory.actions), half=3)
        + ATTRIBUTES * _saturated(memory.attributes, half=8)
    )


def importance(memory: Memory, experience: Experience, today: dt.date) -> float:
    """From 0 to 1. Recency is in simulated time."""
    recency = math.exp(-(today - memory.last).days / RECENCY_DAYS)
    score = DENSITY * density(memory, experience) + ACCESS * _saturated(memory.accesses, half=5) + RECENCY * recency
    return 1 / (1 + math.exp(-STEEPNESS * (score - MIDPOINT)))


def _saturated(count: int, half: int) -> float:
    return count / (count + half)
