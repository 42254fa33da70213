"""Who knows whom, within a shard. Ties follow from the personas, so they are never stored."""

import numpy as np

from trajllm_graph.persona.people import People
from trajllm_graph.randomness import normal, uniform

FRIENDS = 3
FRIENDS_FROM_AGE = 13
FRIENDS_AGE_BAND = 12
FRIENDS_SCATTER_KM = 1.5


def ties(people: People) -> np.ndarray:
    """[kind, row]: each agent's colleague, then its friends (of like age, living near); -1 where it has none."""
    workers = np.flatnonzero(people.work >= 0)
    by_workplace = workers[np.lexsort((uniform(people.key[workers], "colleague"), people.work[workers]))]
    colleagues = _pair_up(people, by_workplace, people.work)
    return np.array([colleagues, *(_friends(people, n) for n in range(FRIENDS))])


def winding_order(points: np.ndarray, strip_km: float) -> tuple[np.ndarray, np.ndarray]:
    """Keys for `np.lexsort` that run to and fro across the map, so that neighbours in order are near."""
    strip = np.floor(points.imag / strip_km)
    return np.where(strip % 2, points.real, -points.real), strip


def _friends(people: People, n: int) -> np.ndarray:
    band = (people.age + n * FRIENDS_AGE_BAND // FRIENDS) // FRIENDS_AGE_BAND * 2 + (people.age >= 20)
    haunt = people.home + FRIENDS_SCATTER_KM * (normal(people.key, "east", n) + 1j * normal(people.key, "north", n))
    order = np.lexsort((*winding_order(haunt, 3 * FRIENDS_SCATTER_KM), band))
    return _pair_up(people, order[people.age[order] >= FRIENDS_FROM_AGE], band)


def _pair_up(people: People, order: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Pair neighbours in `order`, which is sorted by `group`, unless they already live together."""
    sorted_group = group[order]
    rank = np.arange(len(order)) - np.searchsorted(sorted_group, sorted_group)
    second = np.flatnonzero(rank % 2)
    a, b = order[second - 1], order[second]
    apart = people.household[a] != people.household[b]
    partner = np.full(len(people), -1)
    partner[a[apart]], partner[b[apart]] = b[apart], a[apart]
    return partner
