"""The paper's activity-location list: the kinds of place that a persona uses for each activity."""

import numpy as np
import pandas as pd

from trajllm_graph.city.categories import built_in_categories
from trajllm_graph.persona.people import TRAIT_MEAN
from trajllm_graph.randomness import Key, uniform
from trajllm_graph.vocabulary import PLACES_FOR, Activity, Category

LISTS_CATEGORY = 0.75  # the chance that a category is on an average persona's list
ON_EVERY_LIST = (
    Category.HOME,
    Category.WORKPLACE,
    Category.GROCERY,
    Category.MEDICAL,
    Category.OUTDOORS,
    Category.WORSHIP,
)


def own_list(activity: Activity, age: np.ndarray, openness: np.ndarray, keys: Key) -> np.ndarray:
    """A persona's place categories for one activity: never none away from home, and more for open minds."""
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
