"""Choice as a race: each weight runs an exponential clock at that rate, and the first allowed place to ring wins.

The winner is an exact draw in proportion to the weights, with no need to add them up. A clock depends only on the
chooser's key, so taking places out or putting new ones in leaves every other clock as it was.
"""

import numpy as np

from trajllm_graph.destination.request import Allowed
from trajllm_graph.randomness import Key, uniform
from trajllm_graph.vocabulary import NOWHERE


class Race:
    def __init__(self, key: Key, allowed: Allowed | None) -> None:
        self.key, self._allowed = key, allowed
        self.time = np.full(len(key), np.inf)
        self.winner = np.full(len(key), NOWHERE, np.intp)

    def clocks(self, chooser: np.ndarray, places: np.ndarray, weight: np.ndarray, purpose: str) -> np.ndarray:
        """When each place rings; never, if its weight is zero."""
        with np.errstate(divide="ignore", over="ignore"):
            return -np.log(uniform(self.key[chooser], purpose, places)) / weight

    def permitted(self, chooser: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The indices of the allowed pairs."""
        return (
            np.flatnonzero(self._allowed(chooser, places)) if self._allowed and len(places) else np.arange(len(places))
        )

    def enter(self, chooser: np.ndarray, places: np.ndarray, time: np.ndarray) -> None:
        ahead = np.flatnonzero(time < self.time[chooser])
        ahead = ahead[self.permitted(chooser[ahead], places[ahead])]
        self.finish(chooser[ahead], places[ahead], time[ahead])

    def finish(self, chooser: np.ndarray, places: np.ndarray, time: np.ndarray) -> None:
        """Like `enter`, for places that are known to be allowed."""
        np.minimum.at(self.time, chooser, time)
        first = np.flatnonzero((time == self.time[chooser]) & (time < np.inf))
        self.winner[chooser[first]] = places[first]
