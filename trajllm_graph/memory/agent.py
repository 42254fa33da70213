"""One agent's memories, and the rules for recalling, folding and pruning them."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import replace

from trajllm_graph.errors import InputError
from trajllm_graph.memory.importance import THRESHOLD, Experience, ImportanceRule
from trajllm_graph.memory.record import LEVELS, Changes, Level, Memory
from trajllm_graph.memory.summaries import summarize_month, summarize_week

MAX_RECORDS = 100
RECENT_DAYS = 3
_ADDED_BETWEEN_PRUNINGS = 9  # seven days, their week and at most one month


class AgentMemory:
    """All of its state follows from the changes applied to it, in order, so a log of them restores it."""

    def __init__(self, agent_id: int, rule: ImportanceRule) -> None:
        self.agent_id, self._rule = agent_id, rule
        self.records: dict[str, Memory] = {}  # by key, oldest first
        self._keys: dict[Level, list[str]] = {level: [] for level in LEVELS}
        self._experience = Experience()
        self._days_of: dict[Level, list[Memory]] = {"week": [], "month": []}  # those under way, pruned days included

    def apply(self, changes: Changes) -> None:
        for memory in changes.added:
            self._add(memory)
        if unheld := [key for key in (*changes.accesses, *changes.pruned) if key not in self.records]:
            raise ValueError(f"agent {self.agent_id} has no memory {unheld[0]!r}")
        for key, count in changes.accesses.items():
            self.records[key].accesses = count
        for key in changes.pruned:
            self._keys[self.records.pop(key).level].remove(key)

    def after(self, changes: Changes) -> "AgentMemory":
        """A copy with the changes applied. This one is left as it is."""
        other = AgentMemory(self.agent_id, self._rule)
        other.records = self.records | {key: replace(self.records[key]) for key in changes.accesses}
        other._keys = {level: list(keys) for level, keys in self._keys.items()}
        other._days_of = {level: list(days) for level, days in self._days_of.items()}
        other._experience = self._experience.copy()
        other.apply(changes)
        return other

    def at_hand(self) -> list[Memory]:
        """What a day begins with: the last month, the last week and the last few days."""
        keys = self._keys["month"][-1:] + self._keys["week"][-1:] + self._keys["day"][-RECENT_DAYS:]
        return [self.records[key] for key in keys]

    def draft(self, level: Level, today: dt.date) -> Memory:
        """The summary of the week or month that ends today."""
        return (summarize_week if level == "week" else summarize_month)(self.agent_id, today, self._days_of[level])

    def sources(self, level: Level) -> list[Memory]:
        """The lower-level records that are not yet in a week, or in a month."""
        days = self._unfolded("day", "week")
        return days if level == "week" else self._unfolded("week", "month") + days

    def importance(self, memory: Memory, today: dt.date) -> float:
        score = self._rule(self._experience.facts(memory, today))
        if score is None or not 0 <= score <= 1:
            raise InputError(f"An importance rule must return a number from 0 to 1, not {score!r}.")
        return score

    def faded(self, today: dt.date) -> list[Memory]:
        """The days and weeks below the threshold, then the least important records until the next week has room.

        Nothing summarises a month, so it goes only for room.
        """
        needed = {*self.at_hand(), *self.sources("month")}
        scored = [(self.importance(memory, today), memory) for memory in self.records.values() if memory not in needed]
        scored.sort(key=lambda pair: pair[0])
        faded = [memory for score, memory in scored if score < THRESHOLD and memory.level != "month"]
        surplus = len(self.records) - len(faded) + _ADDED_BETWEEN_PRUNINGS - MAX_RECORDS
        return faded + [memory for _, memory in scored if memory not in faded][: max(surplus, 0)]

    def _add(self, memory: Memory) -> None:
        self.records[key := memory.key] = memory
        self._keys[memory.level].append(key)
        if memory.level == "day":
            self._experience.add(memory)
            for days in self._days_of.values():
                days.append(memory)
        else:
            self._days_of[memory.level] = []

    def _unfolded(self, level: Level, above: Level) -> list[Memory]:
        folded = self.records[self._keys[above][-1]].last if self._keys[above] else dt.date.min
        return [memory for key in self._keys[level] if (memory := self.records[key]).last > folded]


def ends(level: Level, date: dt.date) -> bool:
    """Whether a calendar week (Monday to Sunday) or month ends on this date."""
    return date.weekday() == 6 if level == "week" else (date + dt.timedelta(days=1)).day == 1


def wording(memories: Iterable[Memory], today: dt.date) -> list[str]:
    """Memories as a prompt shows them: a month comes with its line for today's weekday."""
    return [
        f"{memory.text} {memory.weekdays[today.weekday()]}".rstrip() if memory.weekdays else memory.text
        for memory in memories
    ]
