"""Groups people who already match the census into plausible households."""

import numpy as np

from trajllm_graph.persona.census import HouseholdRates
from trajllm_graph.randomness import Key, normal, pick, uniform
from trajllm_graph.vocabulary import ADULT_AGE

PARTNER_AGE_GAP = 2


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
