"""What `data/categories.toml` says about each category of place."""

import tomllib
from functools import cache
from typing import Any

import numpy as np

from trajllm_graph.resources import resource
from trajllm_graph.vocabulary import Category


def usual_hours() -> dict[Category, str]:
    """When a place is open if its source does not say, in OpenStreetMap syntax."""
    return {category: facts["hours"] for category, facts in _facts().items()}


def minimum_ages() -> np.ndarray:
    """The youngest visitor, by category code."""
    return np.array([facts.get("min_age", 0) for facts in _facts().values()])


def nouns() -> dict[Category, str]:
    """What a place without a name is called."""
    return {category: facts["noun"] for category, facts in _facts().items()}


def residents_served() -> dict[Category, int]:
    """For the categories that every city must have, the residents for each place."""
    return {category: facts["serves"] for category, facts in _facts().items() if "serves" in facts}


@cache
def _facts() -> dict[Category, dict[str, Any]]:
    table = tomllib.loads(resource("data", "categories.toml").read_text(encoding="utf-8"))
    return {category: table[category.label] for category in Category}
