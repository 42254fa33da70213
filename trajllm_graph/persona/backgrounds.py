"""Personas in words: how a prompt describes one, and the background and list of places that a model writes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.city.categories import built_in_categories
from trajllm_graph.llm import schema
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.persona.people import TRAIT_MEAN, TRAIT_SPREAD, list_column
from trajllm_graph.vocabulary import LISTED_ACTIVITIES, PLACES_FOR, TRAITS, Activity, Category

PERSONAS_PER_CALL = 6
BACKGROUND_CHARACTERS = 180

Persona = Mapping[Any, Any]  # a row of the agents table

_LOW_AND_HIGH = (
    ("conventional", "curious"),
    ("easy-going", "organised"),
    ("reserved", "outgoing"),
    ("blunt", "warm"),
    ("calm", "anxious"),
)
_ALWAYS_LISTED = (Category.HOME, Category.WORKPLACE)
_CHOICES = {
    activity: [category.label for category in PLACES_FOR[activity] if category not in _ALWAYS_LISTED]
    for activity in LISTED_ACTIVITIES
    if len(PLACES_FOR[activity]) > 1
}
_WRITTEN = schema.fields(
    background=schema.text(BACKGROUND_CHARACTERS),
    **{activity.label: schema.listing(schema.choice(kinds), len(kinds), 0) for activity, kinds in _CHOICES.items()},
)


def describe(persona: Persona) -> str:
    """One line on who someone is."""
    background = persona["background"] if isinstance(persona["background"], str) else ""
    return " ".join(filter(None, [_sampled(persona), background[: 3 * BACKGROUND_CHARACTERS]]))


def character(traits: Iterable[float]) -> str:
    """The marked ones among the Big Five's standard scores, in words."""
    words = [pair[int(score > 0)] for pair, score in zip(_LOW_AND_HIGH, traits, strict=True) if abs(score) > 0.5]
    return f"{', '.join(words).capitalize()}." if words else ""


def write_backgrounds(agents: pd.DataFrame, city: str, llm: Llm) -> pd.DataFrame:
    """The table with everyone's background and lists of places written by the model.

    Demographics are never the model's, so the census still holds. A fallback keeps the sampled lists.
    """
    personas = agents.to_dict("records")
    groups = [personas[first : first + PERSONAS_PER_CALL] for first in range(0, len(personas), PERSONAS_PER_CALL)]
    answers = llm.ask_all([_question(group, city) for group in groups])
    for group, answer in zip(groups, answers, strict=True):
        for persona, written in zip(group, answer or [], strict=False):
            persona["background"] = written["background"]
            persona |= {list_column(activity): _own_list(persona, activity, written) for activity in _CHOICES}
    return pd.DataFrame(personas, index=agents.index).astype(agents.dtypes)


def _sampled(persona: Persona) -> str:
    who = f"{persona['name'][:60]}, {persona['age']}, {persona['sex']}, {persona['occupation'][:80]}."
    return f"{who} {character((persona[trait] - TRAIT_MEAN) / TRAIT_SPREAD for trait in TRAITS)}".strip()


def _question(group: list[dict[Any, Any]], city: str) -> Question[list[dict[str, Any]]]:
    facts = {"city": city, "choices": _CHOICES, "people": [_sampled(persona) for persona in group]}
    form = schema.fields(personas=schema.listing(_WRITTEN, len(group), len(group)))
    return Question("personas", facts, form, lambda reply: reply["personas"], 100 * len(group), "personas")


def _own_list(persona: Persona, activity: Activity, written: dict[str, Any]) -> str:
    """The model's choices that suit the persona's age, or the sampled list if none does."""
    old_enough = built_in_categories().of_age(np.array([persona["age"]]))[0]
    chosen = [kind for kind in PLACES_FOR[activity] if kind.label in written[activity.label] and old_enough[kind]]
    always = [kind for kind in PLACES_FOR[activity] if kind in _ALWAYS_LISTED]
    return " ".join(kind.label for kind in always + chosen) if chosen else str(persona[list_column(activity)])
