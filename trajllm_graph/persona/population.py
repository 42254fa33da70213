"""Makes the agents table: draws whatever a user's own table leaves blank, one shard at a time."""

import tomllib
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from trajllm_graph.city.categories import minimum_ages
from trajllm_graph.city.model import City
from trajllm_graph.persona.census import Census
from trajllm_graph.persona.households import form_households
from trajllm_graph.persona.people import TRAIT_MEAN, TRAIT_SPREAD, list_column
from trajllm_graph.persona.ties import winding_order
from trajllm_graph.randomness import Key, derive, normal, pick, seed_key, uniform
from trajllm_graph.resources import resource
from trajllm_graph.runs.tables import AGENT_COLUMNS
from trajllm_graph.vocabulary import ESCORTED_UNDER_AGE, LISTED_ACTIVITIES, PLACES_FOR, TRAITS, Activity, Category, Role

SHARD_SIZE = 5000
LISTS_CATEGORY = 0.75  # the chance that a category is on an average persona's list
ON_EVERY_LIST = (
    Category.HOME,
    Category.WORKPLACE,
    Category.GROCERY,
    Category.MEDICAL,
    Category.OUTDOORS,
    Category.WORSHIP,
)
COLLEAGUES_WITHIN_KM = 0.6
VOCATIONAL_SHARE = 0.2

# Draws a workplace or school, given (activity, category, home, key) arrays.
FindAnchor = Callable[[np.ndarray, np.ndarray, np.ndarray, Key], np.ndarray]


def shard_edges(count: int, household: np.ndarray | None = None) -> list[int]:
    """Where shards begin, and the last one ends: evenly sized blocks of whole households."""
    shards = -(-count // SHARD_SIZE)
    edges = np.arange(shards) * count // shards
    if household is not None:
        edges = np.unique(np.searchsorted(household, household[edges]))
    return [*edges.tolist(), count]


class Population:
    def __init__(self, city: City, seed: int, find_anchor: FindAnchor) -> None:
        self.city, self.seed, self.find_anchor, self.census = city, seed, find_anchor, Census.of(city)

    def generate(self, count: int) -> Iterator[pd.DataFrame]:
        """`count` agents, in shards."""
        households = 0
        for first, end in pairwise(shard_edges(count)):
            key = seed_key(self.seed, "census", first)
            table = self.census.draw_people(end - first, key)
            age, female = table["age"].to_numpy(), (table["sex"] == "female").to_numpy()
            head = form_households(age, female, derive(key, "household", np.arange(len(age))), self.census.households)
            table["household_id"] = households + np.unique(head, return_inverse=True)[1]
            households = table["household_id"].max() + 1
            table = table.sort_values(["household_id", "age"], ascending=[True, False], kind="stable")
            yield self._complete(table, first)

    def complete(self, table: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """A user's personas, sorted by household, in shards and with their blanks filled."""
        for first, end in pairwise(shard_edges(len(table), table["household_id"].to_numpy())):
            yield self._complete(table.iloc[first:end], first)

    def _complete(self, given: pd.DataFrame, first: int) -> pd.DataFrame:
        table = {name: given[name].to_numpy() for name in given}

        def fill(name: str, drawn: np.ndarray) -> np.ndarray:
            table[name] = (
                np.where(pd.isna(table[name]), drawn, table[name]).astype(drawn.dtype) if name in table else drawn
            )
            return table[name]

        table["agent_id"] = first + np.arange(len(given))
        keys, home_keys = (
            seed_key(self.seed, "persona", table["agent_id"]),
            seed_key(self.seed, "home", table["household_id"]),
        )
        age, female = table["age"], table["sex"] == "female"
        employed = table.get("employed", np.full(len(age), np.nan)).astype(float)
        role = fill("role", np.array(Role.labels(), object)[self.census.draw_roles(age, female, keys, employed)])
        works = table["employed"] = role == Role.WORKER.label
        industry = np.full(len(age), None, object)
        industry[works] = self.census.draw_industries(keys[works])
        table["industry"] = np.where(works, fill("industry", industry), None)
        fill("occupation", np.where(works, self._occupations(table["industry"], keys), role))
        fill("name", self._names(female, keys, home_keys))
        for trait in TRAITS:
            fill(trait, np.clip(TRAIT_MEAN + TRAIT_SPREAD * normal(keys, trait), 0, 1).round(2))
        for activity in LISTED_ACTIVITIES:
            fill(list_column(activity), _own_list(activity, age, table["openness"], keys))

        lat, lon = self._homes(home_keys)
        home = self.city.plane.project(fill("home_lat", lat), fill("home_lon", lon))
        table["home_id"] = np.char.add("home-", table["household_id"].astype(str))
        table["work_id"] = np.where(works, fill("work_id", self._workplaces(works, home, keys)), None)
        pupils = (role == Role.STUDENT.label) | (age < ESCORTED_UNDER_AGE)
        table["school_id"] = np.where(
            pupils, fill("school_id", self._schools(pupils, age, home, keys, home_keys)), None
        )
        return pd.DataFrame(table).reindex(columns=list(AGENT_COLUMNS)).astype(AGENT_COLUMNS)

    def _names(self, female: np.ndarray, keys: Key, home_keys: Key) -> np.ndarray:
        names = _name_lists().get(self.city.country or "", _name_lists()["default"])
        male_name, female_name = (_any_of(names[sex].split(), keys) for sex in ("male", "female"))
        return np.asarray(np.where(female, female_name, male_name) + " " + _any_of(names["family"].split(), home_keys))

    def _occupations(self, industry: np.ndarray, keys: Key) -> np.ndarray:
        titles = industry.copy()
        for name, options in self.census.occupations.items():
            titles[industry == name] = _any_of(options or [name], derive(keys[industry == name], "title"))
        return titles

    def _homes(self, keys: Key) -> tuple[np.ndarray, np.ndarray]:
        cells = self.city.homes.iloc[pick(self.city.homes["residents"].to_numpy(float), uniform(keys, "cell"))]
        offset = (uniform(keys, "east") - 0.5 + 1j * (uniform(keys, "north") - 0.5)) * cells["size_km"].to_numpy()
        lat, lon = self.city.plane.unproject(self.city.plane.project(cells["lat"], cells["lon"]) + offset)
        return lat.round(6), lon.round(6)

    def _workplaces(self, works: np.ndarray, home: np.ndarray, keys: Key) -> np.ndarray:
        count = works.sum()
        places = self.find_anchor(
            np.full(count, Activity.WORK), np.full(count, Category.WORKPLACE), home[works], keys[works]
        )
        # A sample of a city would seldom hold two colleagues, so next-door workplaces count as one.
        order = np.lexsort(winding_order(self.city.point[places], COLLEAGUES_WITHIN_KM))
        a, b = order[:-1:2], order[1::2]
        near = np.abs(self.city.point[places[a]] - self.city.point[places[b]]) < COLLEAGUES_WITHIN_KM
        places[b[near]] = places[a[near]]
        return self._ids(works, places)

    def _schools(self, pupils: np.ndarray, age: np.ndarray, home: np.ndarray, keys: Key, home_keys: Key) -> np.ndarray:
        small = age < ESCORTED_UNDER_AGE
        kind = np.select(
            [small, age < 18, uniform(keys, "vocational") < VOCATIONAL_SHARE],
            [Category.PRESCHOOL, Category.SCHOOL, Category.VOCATIONAL_SCHOOL],
            Category.COLLEGE,
        )
        keys = np.where(age < 13, home_keys, keys)  # young siblings go to the same one
        return self._ids(
            pupils,
            self.find_anchor(np.full(pupils.sum(), Activity.EDUCATION), kind[pupils], home[pupils], keys[pupils]),
        )

    def _ids(self, who: np.ndarray, places: np.ndarray) -> np.ndarray:
        ids = np.full(len(who), None, object)
        ids[who] = np.where(places >= 0, self.city.places["place_id"].iloc[np.maximum(places, 0)].to_numpy(), None)
        return ids


def _own_list(activity: Activity, age: np.ndarray, openness: np.ndarray, keys: Key) -> np.ndarray:
    """A persona's place categories for one activity: never none away from home, and more for open minds."""
    options = PLACES_FOR[activity]
    draws = np.column_stack([uniform(keys, "list", category) for category in options])
    permitted = age[:, None] >= minimum_ages()[list(options)]
    venue = permitted & ~np.isin(options, (Category.HOME, Category.WORKPLACE))
    favourite = np.where(venue, draws, 2).argmin(axis=1)[:, None] == np.arange(len(options))
    chance = LISTS_CATEGORY + 0.6 * (openness[:, None] - TRAIT_MEAN)
    listed = permitted & (draws < chance) | favourite | np.isin(options, ON_EVERY_LIST)
    codes, masks = pd.factorize(listed @ (1 << np.arange(len(options))))
    texts = [" ".join(category.label for i, category in enumerate(options) if mask >> i & 1) for mask in masks]
    return np.asarray(np.array(texts, object)[codes])


def _any_of(options: list[str], keys: Key) -> np.ndarray:
    return np.asarray(np.array(options, object)[(uniform(keys, "name") * len(options)).astype(int)])


@cache
def _name_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(resource("data", "names.toml").read_text(encoding="utf-8"))
