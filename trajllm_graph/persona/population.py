"""Makes the agents table: draws whatever a user's own table leaves blank, one shard at a time."""

import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from trajllm_graph.files import resource
from trajllm_graph.persona.anchors import Anchors
from trajllm_graph.persona.census import Census, HouseholdRates
from trajllm_graph.persona.people import TRAIT_MEAN, TRAIT_SPREAD, list_column, own_list
from trajllm_graph.randomness import Key, derive, normal, pick, seed_key, uniform
from trajllm_graph.runs.tables import AGENT_COLUMNS, own_columns
from trajllm_graph.vocabulary import ADULT_AGE, LISTED_ACTIVITIES, TRAITS, Role

SHARD_SIZE = 5000

PARTNER_AGE_GAP = 2


def shard_edges(count: int, household: np.ndarray | None = None) -> list[int]:
    """Where shards begin, and the last one ends: evenly sized blocks of whole households."""
    shards = -(-count // SHARD_SIZE)
    edges = np.arange(shards) * count // shards
    if household is not None:
        edges = np.unique(np.searchsorted(household, household[edges]))
    return [*edges.tolist(), count]


class _Blanks(dict[str, np.ndarray]):
    """Columns of the agents table, of which any cell may still be empty."""

    def fill(self, name: str, drawn: np.ndarray) -> np.ndarray:
        if name in self:
            drawn = np.where(pd.isna(self[name]), drawn, self[name]).astype(drawn.dtype)
        self[name] = drawn
        return drawn

    def fill_only(self, name: str, who: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """For a column that applies to `who` alone, for whom values were `drawn`."""
        column = np.full(len(who), None, object)
        column[who] = drawn
        self.fill(name, column)[~who] = None
        return self[name]


class Population:
    def __init__(self, anchors: Anchors, seed: int) -> None:
        self.city, self.anchors, self.seed, self.census = anchors.city, anchors, seed, Census.of(anchors.city)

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
            given = table.iloc[first:end].reset_index(drop=True)
            yield self._complete(given, first).join(given[own_columns(given)])

    def _complete(self, given: pd.DataFrame, first: int) -> pd.DataFrame:
        table = _Blanks({name: given[name].to_numpy() for name in given}, agent_id=first + np.arange(len(given)))
        keys = seed_key(self.seed, "persona", table["agent_id"])
        home_keys = seed_key(self.seed, "home", table["household_id"])
        self._fill_person(table, keys, home_keys)
        self._fill_places(table, keys, home_keys)
        return pd.DataFrame(table).reindex(columns=list(AGENT_COLUMNS)).astype(AGENT_COLUMNS)

    def _fill_person(self, table: _Blanks, keys: Key, home_keys: Key) -> None:
        age, female = table["age"], table["sex"] == "female"
        employed = table.get("employed", np.full(len(age), np.nan)).astype(float)
        role = table.fill("role", np.array(Role.labels(), object)[self.census.draw_roles(age, female, keys, employed)])
        works = table["employed"] = role == Role.WORKER.label
        industry = table.fill_only("industry", works, self.census.draw_industries(keys[works]))
        table.fill("occupation", np.where(works, self._occupations(industry, keys), role))
        table.fill("name", self._names(female, keys, home_keys))
        for trait in TRAITS:
            table.fill(trait, np.clip(TRAIT_MEAN + TRAIT_SPREAD * normal(keys, trait), 0, 1).round(2))
        for activity in LISTED_ACTIVITIES:
            table.fill(list_column(activity), own_list(activity, age, table["openness"], keys))

    def _fill_places(self, table: _Blanks, keys: Key, home_keys: Key) -> None:
        lat, lon = self.anchors.homes(home_keys)
        home = self.city.plane.project(table.fill("home_lat", lat), table.fill("home_lon", lon))
        table["home_id"] = np.char.add("home-", table["household_id"].astype(str))
        works, pupils = table["employed"], np.isin(table["role"], [Role.CHILD.label, Role.STUDENT.label])
        table.fill_only("work_id", works, self.anchors.workplaces(home[works], keys[works]))
        schools = self.anchors.schools(table["age"][pupils], home[pupils], keys[pupils], home_keys[pupils])
        table.fill_only("school_id", pupils, schools)

    def _names(self, female: np.ndarray, keys: Key, home_keys: Key) -> np.ndarray:
        names = _name_lists().get(self.city.country or "", _name_lists()["default"])
        male_name, female_name = (_any_of(names[sex].split(), keys) for sex in ("male", "female"))
        return np.asarray(np.where(female, female_name, male_name) + " " + _any_of(names["family"].split(), home_keys))

    def _occupations(self, industry: np.ndarray, keys: Key) -> np.ndarray:
        titles = industry.copy()
        for name, options in self.census.occupations.items():
            titles[industry == name] = _any_of(options or [name], derive(keys[industry == name], "title"))
        return titles


def _any_of(options: list[str], keys: Key) -> np.ndarray:
    return np.asarray(np.array(options, object)[(uniform(keys, "name") * len(options)).astype(int)])


@cache
def _name_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(resource("data", "names.toml").read_text(encoding="utf-8"))


def form_households(age: np.ndarray, female: np.ndarray, keys: Key, rates: HouseholdRates) -> np.ndarray:
    """For each person, the row of the adult who heads their household."""
    head, adult, spread = np.arange(len(age)), age >= ADULT_AGE, normal(keys, "age gap")
    women = np.flatnonzero(adult & female)

    children = np.flatnonzero(~adult)
    children = children[np.argsort((age + 2.5 * spread)[children], kind="stable")]
    sizes = 1 + pick(np.array(rates.siblings), uniform(keys[children], "siblings"))
    family = np.searchsorted(np.cumsum(sizes), np.arange(len(children)), side="right")
    firstborn = children[np.unique(family, return_index=True)[1]]
    wanted = age[firstborn] + rates.mother_age_at_birth + 4 * normal(keys[firstborn], "birth")
    mothers = _nearest_in_age(wanted, women if len(women) else np.flatnonzero(adult), age, keys)
    head[children] = mothers[family]

    is_mother = np.isin(np.arange(len(age)), mothers)
    partnered = uniform(keys, "partner") < np.where(is_mother, rates.two_parents, rates.couples * (age >= 25))
    men = np.flatnonzero(adult & ~female & ~is_mother)
    wives = women[partnered[women]]
    wives = wives[np.argsort(~is_mother[wives], kind="stable")][: len(men) * 9 // 10 or len(men)]
    head[_nearest_in_age(age[wives] + PARTNER_AGE_GAP + 3 * spread[wives], men, age, keys)] = wives

    alone = np.bincount(head, minlength=len(age))[head] == 1
    young = np.flatnonzero(alone & (age < 40) & (uniform(keys, "nest") < rates.living_with_parents * (1 + (age < 23))))
    parents = women[(age[women] >= 45) & ~is_mother[women]]
    young = young[: len(parents)]
    head[young] = _nearest_in_age(age[young] + rates.mother_age_at_birth + 3 * spread[young], parents, age, keys)
    return head


def _nearest_in_age(wanted: np.ndarray, pool: np.ndarray, age: np.ndarray, keys: Key) -> np.ndarray:
    """One of `pool` for each wanted age, nobody twice unless the pool is too small."""
    pool = pool[np.lexsort((keys[pool], age[pool]))]
    order, rank = np.argsort(wanted, kind="stable"), np.arange(len(wanted))
    nearest = np.searchsorted(age[pool], wanted[order] - 0.5)
    distinct = np.minimum(np.maximum.accumulate(nearest - rank), len(pool) - len(wanted)) + rank
    chosen = np.empty(len(wanted), int)
    chosen[order] = pool[distinct % max(len(pool), 1)]
    return chosen
