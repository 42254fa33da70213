"""Draws ages, sexes and roles that match a city's census by construction."""

from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, NonNegativeFloat, model_validator

from trajllm_graph.city.model import City
from trajllm_graph.randomness import Key, derive, pick, uniform
from trajllm_graph.settings import validated
from trajllm_graph.vocabulary import ADULT_AGE, ESCORTED_UNDER_AGE, Role

OPEN_BAND_YEARS, OPEN_BAND_END = 10, 95  # the oldest band spans this many years, or reaches this age if that is more
# People for each year of age, from each age on. It shares out a wide band, such as 65+, and is an assumption.
SURVIVORS = {0: 1, 65: 0.9, 70: 0.8, 75: 0.65, 80: 0.45, 85: 0.17, 95: 0.02, 105: 0.001}
WORKING_AGE, RETIREMENT_AGE = 15, 65
HOMEMAKERS = {"male": 0.15, "female": 0.8}  # of adults who neither work, study nor have retired

Share = Annotated[float, Field(ge=0, le=1)]


class ByAgeAndSex(BaseModel):
    from_age: list[int] = Field(min_length=1)
    male: list[NonNegativeFloat]
    female: list[NonNegativeFloat]

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        if not len(self.from_age) == len(self.male) == len(self.female) or self.from_age != sorted(set(self.from_age)):
            raise ValueError("from_age must rise, with one male and one female value for each")
        return self

    def at(self, age: np.ndarray, female: np.ndarray) -> np.ndarray:
        band = np.searchsorted(self.from_age, age, side="right")
        return np.asarray(np.array([[0, *self.male], [0, *self.female]])[female.astype(int), band])


class HouseholdRates(BaseModel):
    siblings: list[NonNegativeFloat] = Field(min_length=1)
    two_parents: Share
    mother_age_at_birth: float
    couples: Share
    living_with_parents: Share


class Census(BaseModel):
    age_sex: ByAgeAndSex
    employment: ByAgeAndSex
    students: ByAgeAndSex
    industries: dict[str, NonNegativeFloat] = Field(min_length=1)
    households: HouseholdRates
    occupations: dict[str, list[str]] = {}

    @classmethod
    def of(cls, city: City) -> Self:
        return validated(cls, city.parameters("census"), f"census.toml of the city {city.name}")

    def draw_people(self, count: int, key: Key) -> pd.DataFrame:
        """`age` and `sex`, with every band within one person of its share."""
        edges = np.array([*self.age_sex.from_age, max(self.age_sex.from_age[-1] + OPEN_BAND_YEARS, OPEN_BAND_END)])
        keys = derive(key, np.arange(count))
        cell = pick(np.array(self.age_sex.male + self.age_sex.female), evenly(keys, key))
        female, band = np.divmod(cell, len(edges) - 1)
        age = _ages_between(edges[band], edges[band + 1], uniform(keys, "age"))
        if age.max() < ADULT_AGE:  # a handful of agents, all of them children: someone has to look after them
            age[age.argmax()] += 30
        return pd.DataFrame({"age": age, "sex": np.where(female, "female", "male")})

    def draw_roles(self, age: np.ndarray, female: np.ndarray, keys: Key, employed: np.ndarray) -> np.ndarray:
        """`Role` codes. `employed` is 1 or 0 where it is already known, else NaN."""
        rate = np.where(np.isnan(employed), self.employment.at(age, female) * (age >= WORKING_AGE), employed)
        order = np.lexsort((keys, age, female))
        works = np.empty(len(age), bool)
        works[order] = np.diff(np.floor(np.cumsum([uniform(keys[:1], "work")[0], *np.minimum(rate[order], 1)]))) > 0
        studies = uniform(keys, "study") < self.students.at(age, female)
        keeps_house = uniform(keys, "house") < np.where(female, HOMEMAKERS["female"], HOMEMAKERS["male"])
        return np.select(
            [age < ESCORTED_UNDER_AGE, works, studies, age >= RETIREMENT_AGE, keeps_house & (age >= 25)],
            [Role.CHILD, Role.WORKER, Role.STUDENT, Role.RETIRED, Role.HOMEMAKER],
            Role.UNEMPLOYED,
        )

    def draw_industries(self, keys: Key) -> np.ndarray:
        weights = np.array(list(self.industries.values()))
        return np.array(list(self.industries), object)[pick(weights, evenly(derive(keys, "industry"), keys[:1]))]


def _ages_between(first: np.ndarray, end: np.ndarray, quantile: np.ndarray) -> np.ndarray:
    """An age from each `first` up to `end`, in proportion to `SURVIVORS`."""
    step = np.searchsorted(list(SURVIVORS), np.arange(end.max()), side="right") - 1
    younger = np.append(0, np.cumsum(np.array(list(SURVIVORS.values()))[step]))
    return np.searchsorted(younger, younger[first] + quantile * (younger[end] - younger[first]), side="right") - 1


def evenly(keys: Key, offset_key: Key) -> np.ndarray:
    """A stratified sample: evenly spaced quantiles in random order."""
    return np.asarray((np.argsort(np.argsort(keys)) + uniform(offset_key, "offset")) / max(len(keys), 1))
