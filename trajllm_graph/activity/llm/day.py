"""`llm-day`: the model revises the survey's draft in one call, and is asked again only if its plan fails."""

from collections import Counter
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
from trajllm_graph.llm.question import Question
from trajllm_graph.vocabulary import Category, Decider

MOST_CALLS = 2  # for one agent's day
WORTH_REPLANNING_MINUTES = 90  # of waking time left


class DayPlanner(AskingPlanner):
    def __init__(self, agenda: Agenda, briefing: Briefing, counts: Counter[str]) -> None:
        super().__init__(agenda, briefing, counts)
        self._calls, self._first_entry, self._last_entry = np.zeros((3, len(agenda)), int)

    def questions(self, position: Position) -> dict[int, Question[Any]]:
        calls, asked = self._calls[position.row], {}
        for agent in self._each(position, (calls == 0) | ((position.refused > 0) & (calls < MOST_CALLS))):
            if not self._calls[agent.row]:
                asked[agent.row] = self._question("day", agent, self.briefing.facts(agent.row))
            elif failed := self._failure(agent):
                facts = self.briefing.facts(agent.row, agent.minute, memories=False)
                now = self.briefing.now(agent.minute, agent.place)
                asked[agent.row] = self._question("replan", agent, facts | {"now": now, "failed": failed})
        return asked

    def accept(self, row: int, answer: Plan | None) -> None:
        first, rows = self._first_entry[row], np.array([row])
        if answer is None:
            if self._calls[row] == 1:
                deciders = self.agenda.decided_by[row]
                deciders[deciders == Decider.SURVEY] = Decider.FALLBACK
            return
        revised = self._adapt(plans.as_agenda(answer.entries, self.agenda.until.shape[1] - first), rows)
        for name, column in vars(self.agenda).items():
            column[row, first:] = getattr(revised, name)[0]
        self._reasons[row] = answer.reason and f"Plan for the day: {answer.reason}"

    def choose(self, position: Position) -> Choice:
        choice = super().choose(position)
        self._last_entry[choice.row] = choice.entry
        return choice

    def _failure(self, agent: SimpleNamespace) -> str | None:
        """The model's outing that has just proved impossible, unless a commitment was the cause or the day is over."""
        agenda, at = self.agenda, (agent.row, self._last_entry[agent.row])
        bedtime = agenda.until[agent.row][agenda.until[agent.row] < self.briefing.day.length].max(initial=0)
        ours = agenda.decided_by[at] == Decider.LLM and agenda.category[at] != Category.HOME
        time_left = bedtime - agent.minute >= WORTH_REPLANNING_MINUTES and agent.entry < agenda.until.shape[1] - 2
        if ours and time_left and not self.briefing.is_bound(agent.commitment, bedtime):
            return plans.doing(agenda.activity[at], agenda.category[at])
        return None

    def _question(self, kind: str, agent: SimpleNamespace, facts: dict[str, Any]) -> Question[Plan]:
        day = self.briefing.day
        self._calls[agent.row] += 1
        self._first_entry[agent.row] = agent.entry
        draft = plans.draft_in_words(self.agenda, agent.row, day, agent.entry)
        read = partial(plans.read_plan, after=plans.clock_minutes(day.label(agent.minute)))
        filing = self.briefing.filed_under(agent.row, agent.step)
        return Question(kind, facts | {"draft": draft}, plans.PLAN, read, plans.PLAN_TOKENS, **filing)
