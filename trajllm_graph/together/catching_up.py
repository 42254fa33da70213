"""Those whom a scenario's event kept from the grocer's go in the days after it. The rates are assumptions."""

import numpy as np

from trajllm_graph.together.drafts import Drafts
from trajllm_graph.vocabulary import ADULT_AGE, Activity, Category, Decider

CATCH_UP_DAYS = 2
CATCHES_UP = 0.35  # the chance on each of those days
SHOPS_BETWEEN = (300, 960)  # setting off from 09:00 to 20:00
SHOPPING_MINUTES, IDLE_MINUTES = 30, 45  # the stop, and the time at home that it needs


def catch_up(drafts: Drafts, last_day: np.ndarray) -> None:
    """Add the stop to their drafts, at the start of their first idle spell at home."""
    rows = np.flatnonzero(_behind(drafts, last_day) & (drafts.terrain.people.age >= ADULT_AGE))
    rows = rows[(drafts.draw(rows, "catch up") < CATCHES_UP) & (drafts.stops(rows, (Activity.SHOPPING,), 1) < 0)]
    own, (earliest, latest) = drafts.agenda[rows], SHOPS_BETWEEN
    idle = own.doing(Activity.HOME) & (own.until - own.begins >= IDLE_MINUTES)
    idle &= (own.begins >= earliest) & (own.begins <= latest)
    has_room = idle.any(axis=1) & (own.until[:, -2] == own.until[:, -1])
    rows, entry = rows[has_room], idle.argmax(axis=1)[has_room]
    until = drafts.sets_off(rows, entry) + SHOPPING_MINUTES
    drafts.agenda.insert(
        rows, entry, activity=Activity.SHOPPING, category=Category.GROCERY, until=until, decided_by=Decider.SCENARIO
    )


def _behind(drafts: Drafts, last_day: np.ndarray) -> np.ndarray:
    """Who has bought no groceries since the start of an event that kept them in, and has just ended."""
    behind, today = np.zeros(len(drafts.agenda), bool), drafts.terrain.day.date
    for scope in drafts.terrain.rules.scopes:
        event = scope.event
        kept_in = event.weather or (event.curfew and not event.hours) or ("grocery" in event.close and not event.area)
        if kept_in and event.last and 0 < (today - event.last).days <= CATCH_UP_DAYS:
            behind |= scope.residents & (last_day[:, Category.GROCERY] < event.first.toordinal())
    return behind
