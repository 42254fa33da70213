"""`llm-day`: the model revises the survey's draft in one call, and is asked again only if its plan fails."""

from functools import partial

import numpy as np

from trajllm_graph.clock import clock_minutes
from trajllm_graph.planners import briefing
from trajllm_graph.planners.protocol import Agent, Planner, Plans, Revision
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.text import plan_in_words
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import Category, Decider

WORTH_REPLANNING_MINUTES = 90  # of waking time left


class DayPlanner(Planner):
    def plan(self, draft: Schedule, today: Today) -> Plans:
        rows = np.flatnonzero(briefing.plans_for_itself(today)).tolist()
        answers = today.queue.map({row: partial(self._ask, draft, today, row) for row in rows})
        for row, answer in answers.items():
            if answer:
                draft.rewrite(row, answer.entries, today.day)
            else:
                draft.decided_by[row] = Decider.FALLBACK
        return Plans(draft, {row: answer.reason for row, answer in answers.items() if answer})

    def reconsiders(self, agent: Agent) -> bool:
        """Once, if the model's own outing proved impossible, unless a commitment lies ahead or the day is over."""
        if agent.reminded:
            return True
        if agent.failed_entry is None or agent.revisions:
            return False
        schedule, held, failed = agent.schedule, agent.commitments, (0, agent.failed_entry)
        bedtime = schedule.until[schedule.until < agent.today.day.length].max(initial=0)
        its_outing = schedule.decided_by[failed] == Decider.LLM and schedule.category[failed] != Category.HOME
        bound = held.special[0] and held.start[0] < bedtime
        return bool(its_outing and not bound and bedtime - agent.minute >= WORTH_REPLANNING_MINUTES)

    def revise(self, agent: Agent) -> Revision | None:
        today, told = agent.today, briefing.facts_now(agent) | {"draft": agent.plan}
        prompt, told = ("day", told) if agent.reminded else ("replan", told | {"memories": []})
        filing = briefing.filed_under(today, agent.row, agent.step)
        return today.ask(
            briefing.plan_question(prompt, told, today.city.categories, clock_minutes(agent.now), **filing)
        )

    def _ask(self, draft: Schedule, today: Today, row: int) -> Revision | None:
        categories = today.city.categories
        told = briefing.facts(today, row) | {"draft": plan_in_words(draft, row, today.day, categories)}
        return today.ask(briefing.plan_question("day", told, categories, **briefing.filed_under(today, row, 0)))
