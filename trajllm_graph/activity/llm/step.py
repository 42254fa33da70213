"""`llm-step`: the paper's loop, with one call for each activity."""

from collections import Counter
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.llm import plans
from trajllm_graph.activity.llm.briefing import Briefing
from trajllm_graph.activity.llm.planner import AskingPlanner
from trajllm_graph.activity.llm.plans import Plan
from trajllm_graph.activity.planner import Choice, Position
from trajllm_graph.llm import schema
from trajllm_graph.llm.question import Question
from trajllm_graph.vocabulary import AT_HOME, Decider

MOST_CALLS = 30  # for one agent's day; the survey's draft finishes it
STAYS_SHOWN = 12

_STEP = schema.fields(reason=schema.text(100), **plans.ENTRY)


class StepPlanner(AskingPlanner):
    def __init__(self, agenda: Agenda, briefing: Briefing, counts: Counter[str]) -> None:
        super().__init__(agenda, briefing, counts)
        self._calls, self._asked_at = np.zeros(len(agenda), int), np.full(len(agenda), -1)
        self._answers: dict[int, Plan] = {}
        self._last_chosen: dict[int, str] = {}

    def questions(self, position: Position) -> dict[int, Question[Any]]:
        wanted = (self._asked_at[position.row] != position.step) & (self._calls[position.row] < MOST_CALLS)
        return {agent.row: self._question(agent) for agent in self._each(position, wanted)}

    def accept(self, row: int, answer: Plan | None) -> None:
        if answer:
            self._answers[row], self._reasons[row] = answer, answer.reason

    def choose(self, position: Position) -> Choice:
        """The model's answers, and for anyone without one what the survey's draft has at this hour."""
        asked = self._old_enough[position.row]
        at_this_hour = (self.agenda.until[position.row] <= position.minute[:, None]).sum(axis=1)
        at_this_hour = np.where(position.refused > 0, np.maximum(at_this_hour, position.entry), at_this_hour)
        choice = super().choose(replace(position, entry=np.where(asked, at_this_hour, position.entry)))
        choice.decided_by[asked & (choice.decided_by == Decider.SURVEY)] = Decider.FALLBACK
        if len(answered := np.flatnonzero([row in self._answers for row in position.row.tolist()])):
            choice[answered] = self._answered(position.row[answered])
        self._last_chosen.update(
            zip(choice.row.tolist(), map(plans.doing, choice.activity, choice.category), strict=True)
        )
        return choice

    def _answered(self, rows: np.ndarray) -> Choice:
        entries = np.array([(*self._answers.pop(row).entries[0], Decider.LLM) for row in rows.tolist()])
        steps = self._adapt(Agenda(*entries.T[:, :, None]), rows)
        activity, category, until, decided_by = (column[:, 0] for column in vars(steps).values())
        place, zeros = self.briefing.terrain.anchor(rows, activity, category), np.zeros(len(rows), int)
        return Choice(rows, activity, category, until, decided_by, zeros, place, zeros + AT_HOME)

    def _question(self, agent: SimpleNamespace) -> Question[Plan]:
        briefing, row = self.briefing, agent.row
        self._calls[row] += 1
        self._asked_at[row] = agent.step
        lived = [(stay.activity[0], stay.category[0], stay.end[0]) for stay in briefing.lived[row][-STAYS_SHOWN:]]
        facts = briefing.facts(row, agent.minute) | {
            "so_far": plans.in_words(lived, briefing.day) or "nothing",
            "failed": self._last_chosen.get(row) if agent.refused else None,
            "now": briefing.now(agent.minute, agent.place),
        }
        read = partial(_read, after=plans.clock_minutes(briefing.day.label(agent.minute)))
        return Question("step", facts, _STEP, read, 45, **briefing.filed_under(row, agent.step))


def _read(reply: dict[str, Any], after: int) -> Plan:
    entry = plans.read_entry(reply, after)
    if entry.until <= after:
        raise ValueError("until must be later than now")
    return Plan([entry], reply["reason"])
