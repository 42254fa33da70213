"""Personas as arrays, and the paper's activity-location list: the kinds of place that each uses for an activity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.city.categories import built_in_categories
from trajllm_graph.city.model import City
from trajllm_graph.columns import Columns, from_bits, to_bits
from trajllm_graph.randomness import Key, seed_key, uniform
from trajllm_graph.vocabulary import (
    AT_HOME,
    LISTED_ACTIVITIES,
    MAX_CATEGORIES,
    NOWHERE,
    PLACES_FOR,
    SCHOOLS,
    TRAITS,
    Activity,
    Category,
    Role,
)

TRAIT_MEAN, TRAIT_SPREAD = 0.5, 0.15  # of the 0 to 1 scores in the agents table

_IS_SCHOOL = np.isin(np.arange(MAX_CATEGORIES), SCHOOLS)

LISTS_CATEGORY = 0.75  # the chance that a category is on an average persona's list
ON_EVERY_LIST = (
    Category.HOME,
    Category.WORKPLACE,
    Category.GROCERY,
    Category.MEDICAL,
    Category.OUTDOORS,
    Category.WORSHIP,
)


@dataclass
class People(Columns):
    agent_id: np.ndarray
    household: np.ndarray
    key: np.ndarray  # the root of each agent's random streams
    age: np.ndarray
    female: np.ndarray
    employed: np.ndarray
    role: np.ndarray
    traits: np.ndarray  # [agent, trait], as standard scores
    home: np.ndarray  # a point on the city's plane
    work: np.ndarray  # a place, or NOWHERE
    school: np.ndarray  # a place, or NOWHERE
    listed: np.ndarray  # [agent, activity]: bit c is set if category c is on the persona's list for the activity

    @classmethod
    def from_table(cls, agents: pd.DataFrame, city: City, seed: int) -> "People":
        agent_id = agents["agent_id"].to_numpy()
        places = pd.Index(city.places["place_id"])
        work, school = (places.get_indexer(agents[column]) for column in ("work_id", "school_id"))
        return cls(
            agent_id=agent_id,
            household=agents["household_id"].to_numpy(),
            key=seed_key(seed, "agent", agent_id),
            age=agents["age"].to_numpy(),
            female=(agents["sex"] == "female").to_numpy(),
            employed=agents["employed"].to_numpy(),
            role=pd.Index(Role.labels()).get_indexer(agents["role"]),
            traits=(agents[list(TRAITS)].to_numpy() - TRAIT_MEAN) / TRAIT_SPREAD,
            home=city.plane.project(agents["home_lat"], agents["home_lon"]),
            work=np.where(work < 0, NOWHERE, work),
            school=np.where(school < 0, NOWHERE, school),
            listed=np.column_stack([_listed(agents, activity, city) for activity in Activity]),
        )

    def trait(self, name: str) -> np.ndarray:
        return self.traits[:, TRAITS.index(name)]

    def anchor(self, rows: np.ndarray, activity: np.ndarray, category: np.ndarray) -> np.ndarray:
        """The agent's own home, workplace or school where that is what is meant, else NOWHERE."""
        studies = _IS_SCHOOL[category] & (activity == int(Activity.EDUCATION))
        own = np.where(studies, self.school[rows], NOWHERE)
        own = np.where(category == int(Category.WORKPLACE), self.work[rows], own)
        return np.where(category == int(Category.HOME), AT_HOME, own)


def list_column(activity: Activity) -> str:
    """The column of the agents table that lists an activity's place categories, separated by spaces."""
    return f"{activity.label}_places"


def _listed(agents: pd.DataFrame, activity: Activity, city: City) -> np.ndarray:
    """A city's own category is listed along with the one that it is like."""
    if activity not in LISTED_ACTIVITIES:
        return np.full(len(agents), to_bits(city.categories.suits[activity]))
    codes, lists = pd.factorize(agents[list_column(activity)])
    built_in = np.array([sum(1 << Category.parse(label) for label in set(text.split())) for text in lists], int)
    return np.asarray(to_bits(from_bits(built_in, len(Category))[:, city.categories.like])[codes])


def own_list(activity: Activity, age: np.ndarray, openness: np.ndarray, keys: Key) -> np.ndarray:
    """A persona's place categories for one activity: at least one away from home, and more with more openness."""
    options = PLACES_FOR[activity]
    draws = np.column_stack([uniform(keys, "list", category) for category in options])
    permitted = built_in_categories().of_age(age)[:, options]
    venue = permitted & ~np.isin(options, (Category.HOME, Category.WORKPLACE))
    favourite = np.where(venue, draws, 2).argmin(axis=1)[:, None] == np.arange(len(options))
    chance = LISTS_CATEGORY + 0.6 * (openness[:, None] - TRAIT_MEAN)
    listed = permitted & (draws < chance) | favourite | np.isin(options, ON_EVERY_LIST)
    codes, masks = pd.factorize(listed @ (1 << np.arange(len(options))))
    texts = [" ".join(category.label for i, category in enumerate(options) if mask >> i & 1) for mask in masks]
    return np.asarray(np.array(texts, object)[codes])
