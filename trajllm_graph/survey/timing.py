"""When people leave each stop: a product of weights for the time of day and for the length of the stay."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trajllm_graph.clock import MINUTES_PER_DAY
from trajllm_graph.randomness import pick, uniform
from trajllm_graph.survey.chains import MAX_TRIPS, Chains, Leg
from trajllm_graph.survey.habits import Draws
from trajllm_graph.survey.parameters import CLOCK_STEP, CLOCK_STEPS, LENGTH_EDGES, SurveyParameters

SLOT, SLOTS = 15, 96
LENGTH_BAND = np.searchsorted(LENGTH_EDGES, SLOT * np.arange(SLOTS), side="right")  # of a stay of so many whole slots
_SHORTEST = 6  # minutes from setting off for a stop to leaving it


def slot_of(minute: np.ndarray) -> np.ndarray:
    """The slot whose start is nearest to `minute`."""
    return np.minimum((minute + SLOT // 2) // SLOT, SLOTS)


class Departures:
    def __init__(self, parameters: SurveyParameters, chains: Chains) -> None:
        clock, length = (
            np.ones((len(chains.moments), CLOCK_STEPS)),
            np.ones((len(chains.moments), len(LENGTH_EDGES) + 1)),
        )
        rows = [moment.rows() for moment in chains.moments]
        for name, table in vars(parameters.timing).items():
            product, position = clock if name.startswith("clock") else length, {key: i for i, key in enumerate(table)}
            product *= _scaled([*table.values(), [1] * product.shape[1]])[[position.get(row[name], -1) for row in rows]]
        own = [group.clocks.get(leg, [1] * CLOCK_STEPS) for group in parameters.group for leg in Leg.labels()]
        self._chains, self._leg = chains, np.array([moment.leg for moment in chains.moments])
        self._clock, self._group_clock = _from_each_slot(_scaled(clock)), _from_each_slot(_scaled(own))
        self._length = _scaled(length)[:, LENGTH_BAND].astype(np.float32)

    def draw(
        self, group: np.ndarray, chain: np.ndarray, not_before: np.ndarray, morning: np.ndarray, draws: Draws
    ) -> np.ndarray:
        """The minute of each departure, as [person, trip], and the day's end after the last.

        `morning` is the quantile of the first departure on the way to work or school.
        """
        leaves, now = np.full((len(chain), MAX_TRIPS + 1), MINUTES_PER_DAY), not_before.copy()
        trips, evening = self._chains.trips[chain], draws.quantile("long hours")
        for k in range(trips.max(initial=0)):
            rows = np.flatnonzero(trips > k)
            moment, slot, key = self._chains.moment[chain[rows], k], slot_of(now[rows]), draws.key[rows]
            leg = self._leg[moment]
            weights = self._clock[moment, slot] * self._group_clock[len(Leg) * group[rows] + leg, slot]
            weights *= self._length[moment]
            habit, usual = (Leg.FROM_DUTY, evening) if k else (Leg.TO_DUTY, morning)
            whole = SLOT * pick(weights, np.where(leg == habit, usual[rows], uniform(key, 2 * k)).astype(np.float32))
            least = np.maximum(whole, _SHORTEST)
            now[rows] += least + ((whole + SLOT - least) * uniform(key, 2 * k + 1)).astype(int)
            leaves[rows, k] = now[rows]
        return leaves


def _scaled(rows: list[list[float]] | np.ndarray) -> np.ndarray:
    """Rows with a peak of 1 and no zero, so that every chain can be timed."""
    table = np.asarray(rows, float)
    return np.maximum(table / table.max(axis=1, keepdims=True), 1e-9)


def _from_each_slot(clocks: np.ndarray) -> np.ndarray:
    """A view as [clock, slot, slots later], which is 0 past the day's end."""
    by_slot = np.repeat(clocks, CLOCK_STEP // SLOT, axis=1).astype(np.float32)
    return sliding_window_view(np.pad(by_slot, ((0, 0), (0, SLOTS))), SLOTS, axis=1)
