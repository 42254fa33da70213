"""`llm-step`: the paper's loop, with one call for each activity."""

from functools import partial
from typing import Any

from trajllm_graph.city.categories import Categories
from trajllm_graph.clock import clock_minutes
from trajllm_graph.llm import schema
from trajllm_graph.llm.question import Question
from trajllm_graph.planners import briefing
from trajllm_graph.planners.protocol import Agent, Planner, Plans, Revision
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.text import in_words
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import Decider

MOST_CALLS = 30  # for one agent's day; the survey's draft finishes it
STAYS_SHOWN = 12


class StepPlanner(Planner):
    def plan(self, draft: Schedule, today: Today) -> Plans:
        """The draft is followed only where the model gives no usable answer."""
        draft.decided_by[briefing.plans_for_itself(today)] = Decider.FALLBACK
        return Plans(draft)

    def reconsiders(self, agent: Agent) -> bool:
        return bool(agent.revisions < MOST_CALLS and briefing.plans_for_itself(agent.today)[agent.row])

    def revise(self, agent: Agent) -> Revision | None:
        today, categories, stays = agent.today, agent.today.city.categories, agent.stays()[-STAYS_SHOWN:]
        so_far = in_words(zip(stays.activity, stays.category, stays.end, strict=True), today.day, categories)
        told = briefing.facts_now(agent) | {"so_far": so_far or "nothing"}
        form = schema.fields(reason=schema.text(100), **briefing.entry_fields(categories))
        read = partial(_read, categories, clock_minutes(agent.now))
        return today.ask(Question("step", told, form, read, 45, **briefing.filed_under(today, agent.row, agent.step)))


def _read(categories: Categories, after: int, reply: dict[str, Any]) -> Revision:
    entry = briefing.read_entry(reply, categories, after)
    if entry.until <= after:
        raise ValueError("until must be later than now")
    return Revision([entry], reply["reason"])
