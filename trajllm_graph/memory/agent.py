"""One agent's memories, and the rules for recalling, folding and pruning them."""

import datetime as dt
from collections.abc import Iterable

from trajllm_graph.memory.importance import THRESHOLD, Experience, importance
from trajllm_graph.memory.record import LEVELS, Level, Memory
from trajllm_graph.memory.summaries import Tally, summarize_month, summarize_week

MAX_RECORDS = 100
RECENT_DAYS = 3
_ADDED_BETWEEN_PRUNINGS = 9  # seven days, their week and at most one month


class AgentMemory:
    """All of its state follows from the records added and forgotten, in order, so a log of them restores it."""

    def __init__(self, agent_id: int) -> None:
        self.agent_id = agent_id
        self.records: dict[str, Memory] = {}  # by key, oldest first
        self._levels: dict[Level, list[Memory]] = {level: [] for level in LEVELS}
        self._experience = Experience()
        self._week, self._month = Tally(), Tally()
        self._weekdays = [Tally() for _ in range(7)]

    def add(self, memory: Memory) -> None:
        self.records[memory.key] = memory
        self._levels[memory.level].append(memory)
        if memory.level == "day":
            self._experience.add(memory)
            for tally in (self._week, self._month, self._weekdays[memory.last.weekday()]):
                tally.add(memory)
        elif memory.level == "week":
            self._week = Tally()
        else:
            self._month, self._weekdays = Tally(), [Tally() for _ in range(7)]

    def forget(self, key: str) -> None:
        memory = self.records.pop(key)
        self._levels[memory.level].remove(memory)

    def at_hand(self) -> list[Memory]:
        """What a day begins with: the last month, the last week and the last few days."""
        return self._levels["month"][-1:] + self._levels["week"][-1:] + self._levels["day"][-RECENT_DAYS:]

    def draft(self, level: Level, today: dt.date) -> Memory:
        """The summary of the week or month that ends today."""
        if level == "week":
            return summarize_week(self.agent_id, today, self._week)
        return summarize_month(self.agent_id, today, self._month, self._weekdays)

    def sources(self, level: Level) -> list[Memory]:
        """The lower-level records that are not yet in a week, or in a month."""
        days = self._unfolded("day", "week")
        return days if level == "week" else self._unfolded("week", "month") + days

    def importance(self, memory: Memory, today: dt.date) -> float:
        return importance(memory, self._experience, today)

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

    def _unfolded(self, level: Level, above: Level) -> list[Memory]:
        folded = self._levels[above][-1].last if self._levels[above] else dt.date.min
        return [memory for memory in self._levels[level] if memory.last > folded]


def ends(level: Level, date: dt.date) -> bool:
    """Whether a calendar week (Monday to Sunday) or month ends on this date."""
    return date.weekday() == 6 if level == "week" else (date + dt.timedelta(days=1)).day == 1


def wording(memories: Iterable[Memory], today: dt.date) -> list[str]:
    """Memories as a prompt shows them: a month comes with its line for today's weekday."""
    return [
        f"{memory.text} {memory.weekdays[today.weekday()]}".rstrip() if memory.weekdays else memory.text
        for memory in memories
    ]
