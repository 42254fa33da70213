"""`--destinations llm`: what the model is told when it picks an agent's place."""

from collections.abc import Callable
from functools import partial

from trajllm_graph.destination.llm import Offer, llm_destination, offers
from trajllm_graph.planners import briefing
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.schedule.text import doing
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import NOWHERE


def place_jobs(today: Today, position: Position, choice: Choice) -> dict[int, Callable[[], tuple[int, str]]]:
    """By row, a job that gives the place and the reason. The destination model's draw is the fallback."""
    if not len(choice):
        return {}
    drawn, offered = (
        today.destinations.find(position, choice),
        offers(today.destinations, today.visits, position, choice),
    )
    return {
        row: partial(_pick, today, position[i : i + 1], choice[i : i + 1], offered[i], int(drawn[i]))
        for i, row in enumerate(choice.row.tolist())
    }


def _pick(today: Today, position: Position, choice: Choice, offer: Offer, fallback: int) -> tuple[int, str]:
    if len(offer.places) < 2 or fallback == NOWHERE:
        return fallback, ""
    row, clock, categories = int(choice.row[0]), today.day.labels, today.city.categories
    now = f"{clock[position.minute[0]]} at {categories.labels[today.city.category_of(position.place)[0]]}"
    what = doing(choice.activity[0], choice.category[0], categories)
    arguments = {
        "person": briefing.person(today, row),
        "outing": f"{what}, from {now}, until {clock[choice.until[0]]}",
        "memories": briefing.recalled(today, row),
        "offer": offer,
        "llm": today.llm,
        "filing": briefing.filed_under(today, row, position.step[0]),
    }
    picked: tuple[int, str] | None = llm_destination.invoke(arguments)
    return picked or (fallback, "")
