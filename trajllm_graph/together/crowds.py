"""A scenario's mass events: those who want to come, and are free, are committed to being there."""

import numpy as np

from trajllm_graph.scenario.rules import Spell
from trajllm_graph.together.drafts import Drafts
from trajllm_graph.vocabulary import Activity, Decider

SPREAD_MINUTES = 20  # of arrivals, and of departures


def gather_crowds(drafts: Drafts) -> None:
    for spell in drafts.terrain.rules.spells:
        if crowd := spell.event.crowd:
            rows = np.flatnonzero(spell.scope.residents)
            _attend(drafts, spell, rows[drafts.draw(rows, f"crowd {spell.scope.number}") < crowd.share])


def _attend(drafts: Drafts, spell: Spell, rows: np.ndarray) -> None:
    spread = min(SPREAD_MINUTES, (spell.end - spell.start) // 3)
    start = spell.start + (spread * drafts.draw(rows, "arrive")).astype(int)
    end = spell.end - (spread * drafts.draw(rows, "leave")).astype(int)
    place, activity = np.full(len(rows), spell.scope.added[-1]), np.full(len(rows), Activity.LEISURE)
    duty_begins, duty_ends = drafts.duty(rows)
    free = ((duty_ends <= start) | (duty_begins >= end)) & drafts.calendar.fits(rows, place, activity, start, end)
    there = {"place": place[free], "activity": activity[free], "decided_by": Decider.SCENARIO}
    drafts.calendar.add(rows[free], start[free], end[free], **there)
