"""The day's graph for agents with a model of their own.

The cohort stays wide. Agents that wait for a reply sit out the graph's steps, and the others go on without them.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from trajllm_graph.activity.llm.briefing import Briefing
from trajllm_graph.activity.llm.day import DayPlanner
from trajllm_graph.activity.llm.planner import AskingPlanner
from trajllm_graph.activity.llm.plans import doing
from trajllm_graph.activity.llm.step import StepPlanner
from trajllm_graph.activity.planner import NO_CHOICE, Choice, Position
from trajllm_graph.destination.choosing import destination_request
from trajllm_graph.destination.llm import Offer, llm_destination, offers
from trajllm_graph.graph.context import Today
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.desk import Desk
from trajllm_graph.memory.llm import summary_writer
from trajllm_graph.memory.summaries import WEEKDAYS
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import ESCORTED_UNDER_AGE, NOWHERE, Decider

_PLANNERS = {"llm-day": DayPlanner, "llm-step": StepPlanner}


class Consultation:
    """One cohort's dealings with the model."""

    def __init__(self, today: Today, llm: Llm, planner: AskingPlanner | None = None) -> None:
        world = today.world
        kind = _PLANNERS.get(world.settings.planner, AskingPlanner)
        self._planner = planner or kind(today.agenda, Briefing(world.agents, today.feasibility), today.counts)
        self._today, self._world, self._briefing, self._llm = today, world, self._planner.briefing, llm
        self._desk = Desk(llm, len(world.people), today.turn, world.settings.concurrency)
        self._placed: dict[int, Choice] = {}  # choices whose place the model has picked, and that are yet to go
        self._reasons: dict[int, list[str]] = {}

    def for_cohort(self, narrate: bool = False) -> Today:
        """The context for another of the shard's cohorts."""
        return replace(self._today, narrate=narrate, consultation=Consultation(self._today, self._llm, self._planner))

    def recall(self, rows: np.ndarray, wait: bool) -> list[list[str]]:
        """What is at hand, and what the index finds nearest to today's news and drafted outings.

        Without `wait` nothing is returned: each agent sets about its day when its own memories are in.
        """
        memories = self._briefing.memories
        for row in rows.tolist():
            self._desk.fill_in(row, partial(self._recalled, row, self._query(row)), partial(memories.__setitem__, row))
        if wait:
            self._desk.finish()
        return [memories[row] for row in rows.tolist()] if wait else []

    def choose(self, free: Position, wait: bool) -> Choice:
        """The choices that are ready. With `wait` there is at least one, as the cohort has nothing else to do."""
        self._desk.collect()
        while not len(ready := self._ready(free)) and not self._placed and wait:
            self._desk.collect(wait=True)
        fresh = self._planner.choose(ready) if len(ready) else NO_CHOICE
        for row, decided_by in zip(fresh.row.tolist(), fresh.decided_by.tolist(), strict=True):
            self._reasons[row] = [self._planner.reason(row)] * (decided_by == Decider.LLM)
        choice = Choice.concat([fresh, *self._placed.values()])
        self._placed.clear()
        return choice[np.argsort(choice.row)]

    def place(self, position: Position, choice: Choice, wait: bool) -> Choice:
        """Ask for the places that are missing. Without `wait`, those choices are held back until they have one."""
        open_, world, terrain = np.flatnonzero(choice.place == NOWHERE), self._world, self._today.terrain
        choice.place[open_] = world.find_place(terrain, position[open_], choice[open_])  # the fallback
        request, allowed = destination_request(terrain, world.pace, position[open_], choice[open_])
        found = offers(world.city, world.physical, request, world.visits, terrain.day.number, allowed)
        for i, offer in zip(open_.tolist(), found, strict=True):
            if len(offer.places) > 1 and choice.place[i] != NOWHERE:
                self._ask_for_place(position[i : i + 1], choice[i : i + 1], offer)
        if wait:
            self._desk.finish()
            self._placed.clear()
        return choice[~self._desk.busy[choice.row]]

    def reason(self, row: int) -> str:
        return " ".join(filter(None, self._reasons.get(row, ())))

    def observe(self, stays: Stays, choice: Choice) -> None:
        """Note what was really done, and start on the summaries of those whose day is over."""
        chosen = dict(zip(choice.row.tolist(), zip(choice.activity, choice.place, strict=True), strict=True))
        for i, row in enumerate(stays.row.tolist()):
            if chosen.get(row) == (stays.activity[i], stays.place[i]) and (reason := self.reason(row)):
                self._today.reasons[row, int(stays.depart[i])] = reason
            self._briefing.note(row, stays[i : i + 1])
        if len(rows := np.sort(stays.row[stays.end == self._briefing.day.length])):
            days = Stays.concat([stay for row in rows.tolist() for stay in self._briefing.lived[row]]).finished()
            for row, record in zip(rows.tolist(), self._today.records(days), strict=True):
                writer = summary_writer(self._llm) if self._world.people.age[row] >= ESCORTED_UNDER_AGE else None
                self._desk.fill_in(row, partial(self._world.journal.remember, [record], writer), lambda _: None)

    def finish(self) -> None:
        self._desk.finish()

    def _ready(self, free: Position) -> Position:
        """Put each agent's question, if it has one, and return those who have none and are waiting for nothing."""
        idle = free[np.flatnonzero(~self._desk.busy[free.row] & ~np.isin(free.row, list(self._placed)))]
        for row, question in self._planner.questions(idle).items():
            self._desk.start(row, partial(self._llm.ask, question), partial(self._planner.accept, row))
        return idle[np.flatnonzero(~self._desk.busy[idle.row])]

    def _ask_for_place(self, position: Position, choice: Choice, offer: Offer) -> None:
        """`choice` is a view of one row, so the pick is written into the cohort's own."""
        row, briefing = int(choice.row[0]), self._briefing
        now, until = briefing.now(position.minute[0], position.place[0]), briefing.day.label(choice.until[0])
        arguments = {
            "person": briefing.person(row),
            "outing": f"{doing(choice.activity[0], choice.category[0])}, from {now}, until {until}",
            "memories": briefing.recalled(row),
            "offer": offer,
            "llm": self._llm,
            "filing": briefing.filed_under(row, position.step[0]),
        }

        def accept(picked: tuple[int, str] | None) -> None:
            if picked:
                choice.place[0] = picked[0]
                self._reasons.setdefault(row, []).append(picked[1])
            self._placed[row] = choice

        self._desk.start(row, partial(llm_destination.invoke, arguments), accept)

    def _recalled(self, row: int, query: str) -> list[str]:
        return self._world.journal.recall([self._world.people.agent_id[row]], self._briefing.day, [query])[0]

    def _query(self, row: int) -> str:
        own = self._today.agenda[row : row + 1]
        outings = dict.fromkeys(map(doing, own.activity[own.away], own.category[own.away]))
        words = [*self._briefing.events.get(row, ()), WEEKDAYS[self._briefing.day.date.weekday()], *outings]
        return " ".join(words).replace("@", " ").replace("_", " ")
