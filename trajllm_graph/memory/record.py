"""One record of a journal, and one day's changes to an agent's records."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal

Level = Literal["day", "week", "month"]
LEVELS: tuple[Level, ...] = ("day", "week", "month")


@dataclass(slots=True, eq=False)
class Memory:
    """A summary, and the facts that it was made from. Importance rests on the facts, whoever wrote the text."""

    agent_id: int
    level: Level
    first: dt.date
    last: dt.date
    text: str
    events: tuple[str, ...] = ()  # a scenario's descriptions
    traits: tuple[str, ...] = ()  # what kind of day it was: categories of place, and such as "a late night"
    places: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    attributes: int = 0  # how many further details it holds: times, modes, counts
    weekdays: tuple[str, ...] = ()  # a month's line for each weekday, Monday first; "" if it had none
    accesses: int = 0
    vector: str | None = None  # kept where a model made it, so that it is never paid for twice

    @property
    def key(self) -> str:
        """Unique within an agent's journal."""
        return f"{self.level}-{self.last}"

    @property
    def id(self) -> str:
        return f"{self.agent_id}-{self.key}"


@dataclass(slots=True)
class Changes:
    """What one day did to one agent's memory."""

    added: list[Memory] = field(default_factory=list)
    accesses: dict[str, int] = field(default_factory=dict)  # the new count of each record recalled
    pruned: list[str] = field(default_factory=list)
