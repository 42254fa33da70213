"""What a model is told about an agent and its day."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.activity.feasibility import Feasibility
from trajllm_graph.activity.llm.plans import Possible, doing
from trajllm_graph.clock import Day
from trajllm_graph.memory.llm import within
from trajllm_graph.memory.summaries import WEEKDAYS
from trajllm_graph.persona.backgrounds import describe
from trajllm_graph.persona.people import list_column
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import AT_HOME, LISTED_ACTIVITIES, NONE, PLACES_FOR, Activity, Decider

MEMORY_CHARACTERS = 780
NEWS_CHARACTERS = 1200

_WITH_A_CHOICE = [activity for activity in LISTED_ACTIVITIES if len(PLACES_FOR[activity]) > 1]


class Briefing:
    """One for a shard's day. Its cohorts share it, each using only its own rows."""

    def __init__(self, agents: pd.DataFrame, feasibility: Feasibility) -> None:
        self.terrain, self._held = feasibility.terrain, feasibility.commitments
        self.day, people = self.terrain.day, self.terrain.people
        self.possible = Possible(self.terrain.city, people, listed=False)
        self.events = self.terrain.rules.descriptions(np.arange(len(people)))
        self.memories: dict[int, list[str]] = {}
        self.lived: dict[int, list[Stays]] = defaultdict(list)
        self._personas = agents.to_dict("records")

    def note(self, row: int, stay: Stays) -> None:
        """Add a stay to the day so far, dropping any later ones, since Studio can go back to an earlier step."""
        self.lived[row] = [*(before for before in self.lived[row] if before.end[0] <= stay.depart[0]), stay]

    def person(self, row: int) -> str:
        return describe(self._personas[row])

    def recalled(self, row: int) -> list[str]:
        """The agent's memories, whose dates leave out this year."""
        return [memory.replace(f" {self.day.date.year}", "", 1) for memory in self.memories.get(row, [])]

    def facts(self, row: int, minute: int = 0, memories: bool = True) -> dict[str, Any]:
        """The fields of prompts/person.md."""
        persona = self._personas[row]
        return {
            "person": self.person(row),
            "places": "; ".join(
                f"{listed.label}: {_venues(persona[list_column(listed)])}" for listed in _WITH_A_CHOICE
            ),
            "memories": within(self.recalled(row), MEMORY_CHARACTERS) if memories else [],
            "today": day_in_words(self.day),
            "events": within(self.events.get(row, []), NEWS_CHARACTERS),
            "fixed": ", ".join(self._fixed(row, minute)),
        }

    def filed_under(self, row: int, step: int) -> dict[str, Any]:
        """The `partition` and `asker` of a `Question`."""
        return {"partition": str(self.day.date), "asker": f"{self.terrain.people.agent_id[row]}/{step}"}

    def now(self, minute: int, place: int) -> str:
        where = "home" if place == AT_HOME else self.terrain.city.places["category"].iloc[place]
        return f"{self.day.label(minute)} at {where}"

    def is_bound(self, commitment: int, until: int) -> bool:
        """Whether a joint plan or a curfew has a claim on the agent before `until`."""
        return bool(self._held.decided_by[commitment] != Decider.SURVEY and self._held.start[commitment] < until)

    def _fixed(self, row: int, minute: int) -> list[str]:
        held, label = self._held[slice(*np.searchsorted(self._held.row, [row, row + 1]))], self.day.label
        what = [
            "stay home" if activity == NONE else doing(Activity(activity), category)
            for activity, category in zip(held.activity, self.terrain.category(held.place), strict=True)
        ]
        ahead = np.flatnonzero((held.decided_by != Decider.SURVEY) & (held.end > minute))
        return [f"{what[i]} {label(held.start[i])}-{label(held.end[i])}" for i in ahead]


def _venues(categories: str) -> str:
    return " ".join(name for name in categories.split() if name not in ("home", "workplace")) or "home"


def day_in_words(day: Day) -> str:
    """The date, and whatever a reader who expects a weekend of Saturday and Sunday would not know of it."""
    words = [f"{WEEKDAYS[day.date.weekday()]} {day.date}"]
    if day.holiday:
        words.append(f"a public holiday ({day.holiday})")
    elif (day.type == "weekday") != (day.date.weekday() < 5):
        words.append("a working day" if day.type == "weekday" else "a weekend day")
    return ", ".join([*words, "schools are on holiday"] if day.school_break else words)
