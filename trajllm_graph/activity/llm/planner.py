"""What the planners with calls of their own share: they say what to ask, and someone else waits for the answer."""

from collections import Counter
from types import SimpleNamespace
from typing import Any

import numpy as np

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.llm.briefing import Briefing
from trajllm_graph.activity.llm.plans import on_day
from trajllm_graph.activity.planner import AgendaPlanner, Choice, Position
from trajllm_graph.llm.question import Question
from trajllm_graph.vocabulary import ESCORTED_UNDER_AGE


class AskingPlanner:
    """Follows the agenda, and asks nothing. Small children's days are their household's, so they are never asked."""

    def __init__(self, agenda: Agenda, briefing: Briefing, counts: Counter[str]) -> None:
        self.agenda, self.briefing = agenda, briefing
        self._counts = counts
        self._reasons: dict[int, str] = {}
        self._follower = AgendaPlanner(agenda, briefing.terrain)
        self._old_enough = briefing.terrain.people.age >= ESCORTED_UNDER_AGE

    def questions(self, position: Position) -> dict[int, Question[Any]]:
        """By row, what must be answered before these agents can choose."""
        return {}

    def accept(self, row: int, answer: Any) -> None:
        """Take the answer to this row's question; None is a fallback."""

    def choose(self, position: Position) -> Choice:
        return self._follower.choose(position)

    def reason(self, row: int) -> str:
        """Why the model made this agent's latest choice."""
        return self._reasons.get(row, "")

    def _adapt(self, written: Agenda, rows: np.ndarray) -> Agenda:
        """A model's entries as these agents can carry them out today."""
        agenda = on_day(written, self.briefing.day)
        self._counts.update(repairs=self.briefing.possible.repair(agenda, rows, self.briefing.day))
        return agenda

    def _each(self, position: Position, wanted: np.ndarray) -> list[SimpleNamespace]:
        """The positions of single agents, as plain integers."""
        return [
            SimpleNamespace(**{name: int(column[i]) for name, column in vars(position).items()})
            for i in np.flatnonzero(wanted & self._old_enough[position.row])
        ]
