"""Who goes out: each respondent's group, and each group's kinds of day and taste for stops.

A survey seldom says all that groups are told apart by. What it leaves out is drawn from the census, given what it does
say and what the respondent did: a day of work goes to a worker, and a day at school to a child or student.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.clock import DAY_TYPES
from trajllm_graph.fitting.respondents import Respondents
from trajllm_graph.persona.census import Census
from trajllm_graph.randomness import derive, pick, seed_key, uniform
from trajllm_graph.survey.chains import Chains, Stop, duty_of, parse_chain
from trajllm_graph.survey.parameters import Group, Kinds, Who, first_match
from trajllm_graph.survey.pattern import Kind
from trajllm_graph.vocabulary import ESCORTED_UNDER_AGE, NONE, Role

MIN_DAYS = 15  # a group with fewer respondents keeps the parameters that it had
BORROWED = "borrowed: "  # begins the name of a group that is kept, and not fitted
_AGE_EDGES = (ESCORTED_UNDER_AGE, 15, 25, 65)
_CELLS = (len(_AGE_EDGES) + 2) * 9
_RESIDENTS = 20_000
_TILT_PRIOR, _TILT_ROUNDS = 5.0, 30
_FREE_ROLES = ["homemaker", "unemployed", "retired"]


@dataclass
class _Residents:
    age: np.ndarray
    female: np.ndarray
    employed: np.ndarray
    role: np.ndarray


def assign_groups(days: Respondents, census: Census) -> tuple[list[Who], np.ndarray]:
    """The groups that this survey can tell apart, and each respondent's."""
    people, residents = _kinds_of_people(days), _residents(census)
    in_cell = np.full((_CELLS, len(people)), 0.0)
    np.add.at(in_cell, (_cell(residents, days), first_match(people, residents, DAY_TYPES[0])), 1)
    in_cell[~in_cell.any(axis=1)] = in_cell.sum(axis=0)
    in_cell /= in_cell.sum(axis=1, keepdims=True)
    day_types = [[each] for each in DAY_TYPES] if (days.day_type != NONE).any() else [list(DAY_TYPES)]
    day_type = np.maximum(days.day_type, 0)
    chances = _chances(days, people, np.tile(in_cell, (len(DAY_TYPES), 1)), day_type * _CELLS + _cell(days, days))
    person = pick(chances, uniform(seed_key(0, "group", np.arange(len(days)))))
    groups = [
        who.model_copy(update={"days": types, "name": f"{who.name}, {types[0]}" if len(types) == 1 else who.name})
        for types in day_types
        for who in people
    ]
    return groups, day_type * len(people) + person


def fit_group(who: Who, days: Respondents, chains: dict[str, float], clocks: dict[str, list[float]]) -> Group:
    kinds = 100 * np.bincount(days.kind, days.weight, len(Kind)) / days.weight.sum()
    shares = Kinds(**dict(zip(Kind.labels(), kinds, strict=True)))
    return Group(**vars(who), kinds=shares, stops=_tilts(days, chains) if is_described(days) else {}, clocks=clocks)


def with_borrowed(whos: list[Who], fitted: dict[int, Group], before: list[Group]) -> list[Group]:
    """The groups fitted for some of `whos`, by index, and the old ones for everybody else."""
    old = [each.model_copy(update={"name": BORROWED + each.name.removeprefix(BORROWED)}) for each in before]
    groups = []
    for index, who in enumerate(whos):
        if index in fitted:
            groups.append(fitted[index])
        elif who.under_age:  # pupils, who would otherwise fall into the fitted group of older students
            pupil = _Residents(*np.array([[who.under_age - 1], [0], [0], [Role.STUDENT]]))
            for day in who.days:
                own = vars(who) | {"name": f"{BORROWED}pupils, {day}", "days": [day]}
                groups.append(old[first_match(old, pupil, day)[0]].model_copy(update=own))
    return groups + old


def is_described(days: Respondents) -> bool:
    """Whether the survey says anything about its people or days."""
    return bool(np.isfinite(days.age).any() or (np.stack([days.female, days.employed, days.day_type]) != NONE).any())


def _kinds_of_people(days: Respondents) -> list[Who]:
    young = [Who(name="children and students", roles=["child", "student"])]
    if np.isfinite(days.age).any():
        young = [
            Who(name="small children", roles=["child"]),
            Who(name="pupils", roles=["student"], under_age=15),
            Who(name="students", roles=["student"]),
        ]
    sexes = {"male": "men", "female": "women"} if (days.female != NONE).any() else {None: "people"}
    adults = (("working", ["worker"]), ("other", _FREE_ROLES))
    return young + [Who(name=f"{a} {b}", roles=roles, sex=sex) for a, roles in adults for sex, b in sexes.items()]


def _residents(census: Census) -> _Residents:
    key = seed_key(0, "residents")
    people = census.draw_people(_RESIDENTS, key)
    age, female = people["age"].to_numpy(), (people["sex"] == "female").to_numpy()
    role = census.draw_roles(age, female, derive(key, "role", np.arange(_RESIDENTS)), np.full(_RESIDENTS, np.nan))
    return _Residents(age, female, role == Role.WORKER, role)


def _cell(people: _Residents | Respondents, survey: Respondents) -> np.ndarray:
    """One number for all that the survey would know of each person."""
    age = np.where(np.isnan(people.age), 0, 1 + np.digitize(people.age, _AGE_EDGES)) * np.isfinite(survey.age).any()
    female = (1 + people.female) * (survey.female != NONE).any()
    return np.asarray(9 * age + 3 * female + (1 + people.employed) * (survey.employed != NONE).any())


def _chances(days: Respondents, people: list[Who], in_cell: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The chance that each respondent is each kind of person. Free days make up what work and school days do not."""
    works, studies = (
        np.array([bool(roles & set(who.roles or ())) for who in people]) for roles in ({"worker"}, {"child", "student"})
    )
    duty = days.kind <= Kind.EDUCATION
    chances = in_cell[cell] * (np.where((days.kind == Kind.EDUCATION)[:, None], studies, works) + 1e-9)
    chances /= chances.sum(axis=1, keepdims=True)
    room = in_cell * np.bincount(cell, days.weight, len(in_cell))[:, None]
    np.subtract.at(room, cell[duty], chances[duty] * days.weight[duty, None])
    return np.where(duty[:, None], chances, (np.maximum(room, 0) + 1e-6 * in_cell)[cell])


def _tilts(days: Respondents, chains: dict[str, float]) -> dict[str, float]:
    """Multipliers under which the shared chains hold as many of each stop as this group's days do."""
    out = days[np.flatnonzero([len(chain) > 0 for chain in days.chain])]
    if not len(out):
        return {}
    shared, base = [parse_chain(text) for text in chains], np.array(list(chains.values()))
    counts, duty = Chains.of(shared).counts(), np.array([duty_of(chain) for chain in shared])
    codes, distinct = pd.factorize(out.chain)
    observed = out.weight @ Chains.of(list(distinct)).counts()[codes]
    days_with = np.bincount([duty_of(chain) for chain in out.chain], out.weight, len(Stop))
    tilts = np.ones(len(Stop))
    for _ in range(_TILT_ROUNDS):
        weights = base * np.exp(counts @ np.log(tilts))
        expected = (weights * days_with[duty] / np.bincount(duty, weights)[duty]) @ counts
        tilts *= ((observed + _TILT_PRIOR) / (expected + _TILT_PRIOR * tilts)) ** 0.25
    return dict(zip(Stop.labels(), tilts.tolist(), strict=True))
