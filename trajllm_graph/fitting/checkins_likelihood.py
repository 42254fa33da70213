"""Fits a weight function to choices by maximum likelihood."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np

from trajllm_graph.destination.utility import Utility
from trajllm_graph.errors import InputError
from trajllm_graph.fitting.checkins_choices import FEWEST_VENUES, Checkins, Options, Weigher

FEWEST_CHOICES = 50
_OPTIONS_FOR = 12_000  # with fewer choices than this, each keeps more of its options
_OPTIONS_AT_ONCE, _MOST_THREADS = 2**16, 4  # a block of options fits in a core's cache
_PRIOR_SPREAD = 2.0  # of each log parameter around its starting value; it matters only to a small file

F = TypeVar("F", bound=Utility)


def require_choices(choices: int, where: str) -> None:
    if choices < FEWEST_CHOICES:
        raise InputError(
            f"Too few usable check-ins {where}: {choices}, and {FEWEST_CHOICES} are needed. One is usable if it "
            f"follows the same user's last within 24 hours, at another venue, in a category of {FEWEST_VENUES} or more."
        )


class Likelihood:
    """The likelihood of up to `most` choices. Far, unknown venues are sampled and weighted, to keep a fit quick.

    A file lists a venue only because somebody went there, which makes unpopular ones look like sure choices.
    `for_a_city` undoes that, by leaving out the venues that neither the chooser has yet visited nor anyone else ever.
    """

    def __init__(
        self, checkins: Checkins, choices: np.ndarray, most: int, for_a_city: bool = False, seed: int = 0
    ) -> None:
        random = np.random.default_rng(seed)
        options, chance = _sampled_options(checkins, np.sort(random.permutation(choices)[:most]), random)
        popularity = checkins.others_popularity(options)
        listed = (popularity > 0) | (options.count > 0) | (not for_a_city)
        kept = listed & np.isin(options.choice, options.choice[listed & options.chosen])
        options, popularity, stands_for = options[kept], popularity[kept], 1 / chance[kept]
        cuts = np.unique(options.choice.searchsorted(options.choice[::_OPTIONS_AT_ONCE]))
        self._blocks = [
            (Weigher(checkins, options[rows], popularity[rows]), np.flatnonzero(options.chosen[rows]), stands_for[rows])
            for rows in map(slice, cuts, [*cuts[1:], None])
        ]
        self.choices = int(options.chosen.sum())

    def fit(self, kind: type[F]) -> F:
        """Searches over the logarithms of the parameters, from their defaults and within their ranges."""
        from scipy.optimize import least_squares

        fields = kind.model_fields
        if not fields:
            return kind()
        start = np.log([field.default for field in fields.values()])
        low, high = np.array([[field.metadata[0].ge, field.metadata[1].le] for field in fields.values()]).T

        def utility(logs: np.ndarray) -> F:
            return kind(**dict(zip(fields, np.exp(logs).clip(low, high).tolist(), strict=True)))

        def residuals(logs: np.ndarray) -> np.ndarray:
            """Half their sum of squares is the negative log posterior, so Gauss-Newton steps apply."""
            surprise = np.concatenate(list(pool.map(partial(_surprise, utility(logs)), self._blocks)))
            return np.append(np.sqrt(2 * surprise + 1e-9), (logs - start) / _PRIOR_SPREAD)

        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            return utility(least_squares(residuals, start, bounds=np.log([np.maximum(low, 1e-4), high]), ftol=1e-5).x)


def _surprise(utility: Utility, block: tuple[Weigher, np.ndarray, np.ndarray]) -> np.ndarray:
    """The negative log-likelihood of each choice. A block is a weigher, the chosen options and their weights."""
    weigher, chosen, stands_for = block
    weight = weigher.weights(utility)
    return np.log(np.add.reduceat(weight * stands_for, weigher.starts)) - np.log(weight[chosen])


def _sampled_options(
    checkins: Checkins, choices: np.ndarray, random: np.random.Generator
) -> tuple[Options, np.ndarray]:
    """Some of the options of each choice, and the chance that each had of being among them."""
    parts, chances = [], []
    for options in checkins.options(choices):
        chance = _chance_of_keeping(checkins, options, room=max(_OPTIONS_FOR / len(choices), 1))
        kept = random.random(len(chance)) < chance
        parts.append(options[kept])
        chances.append(chance[kept])
    return Options.concat(parts), np.concatenate(chances)


def _chance_of_keeping(checkins: Checkins, options: Options, room: float) -> np.ndarray:
    """About 30 × `room` of each choice's options, mostly near or popular, and always the chosen and the known."""
    choice, popularity = options.choice - options.choice[0], checkins.popularity[options.venue]
    near = (options.km + 0.1) ** -1.2 * np.sqrt(popularity + 0.5)
    chance = 24 * near / np.bincount(choice, near)[choice] + 4 * (1 + popularity) / checkins.rivals[options.venue]
    return np.where(options.chosen | (options.count > 0), 1, np.minimum(room * chance, 1))
