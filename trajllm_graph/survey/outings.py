"""The kind of day that each person has, and its chain of stops."""

import numpy as np

from trajllm_graph.survey.chains import Chain, Chains, Stop, duty_of, parse_chain
from trajllm_graph.survey.habits import Draws
from trajllm_graph.survey.parameters import Group, SurveyParameters
from trajllm_graph.vocabulary import Word

_SHORT_DAY = 0.6  # after a night shift or work at home, people keep to the shortest 60% of free days


class Kind(Word):
    NIGHT_SHIFT = 0
    WORK_AT_HOME = 1
    WORK = 2
    EDUCATION = 3
    HOME = 4
    OUT = 5


class Outings:
    def __init__(self, parameters: SurveyParameters) -> None:
        weights: dict[Chain, float] = {(): 1.0}
        weights |= {(int(stop),): 1e-12 for stop in (Stop.WORK, Stop.EDUCATION, Stop.LEISURE)}  # every duty needs one
        weights |= {parse_chain(text): weight + 1e-12 for text, weight in parameters.chains.items()}
        ordered = sorted(weights, key=lambda chain: (duty_of(chain), len(chain)))
        self.chains, self._bare_work = Chains.of(ordered), ordered.index((Stop.WORK,))
        kinds = np.array([[getattr(group.kinds, label) for label in Kind.labels()] for group in parameters.group])
        self._kinds = kinds / kinds.sum(axis=1, keepdims=True)
        duty, base = np.array([duty_of(chain) for chain in ordered]), np.array([weights[chain] for chain in ordered])
        counts = self.chains.counts()
        # Each group's free, work and school days take up one unit of this scale, shortest chains first.
        self._scale = np.cumsum([_chances(group, base, counts, duty) for group in parameters.group])

    def kind(self, group: np.ndarray, draws: Draws, weekend: bool) -> np.ndarray:
        """Each person's kind of day, with `OUT` for any free day. Who works weekends tends to take weekdays off."""
        night, at_home, away, education = self._kinds[group, : Kind.HOME].T
        works, off = night + at_home + away, draws.quantile("days off", reverse=weekend)
        by_day = np.where(draws.quantile("commuting") * (at_home + away) < at_home, Kind.WORK_AT_HOME, Kind.WORK)
        work = np.where(draws.quantile("day shifts") * works < night, Kind.NIGHT_SHIFT, by_day)
        return np.where(off < works, work, np.where(off < works + education, Kind.EDUCATION, Kind.OUT))

    def chain(self, group: np.ndarray, kind: np.ndarray, short: np.ndarray, draws: Draws) -> np.ndarray:
        """Each person's index into `chains`."""
        duty = np.where(kind == Kind.WORK, Stop.WORK, np.where(kind == Kind.EDUCATION, Stop.EDUCATION, Stop.HOME))
        quantile = draws.quantile("going out") * np.where(short, _SHORT_DAY, 1)
        chain = np.searchsorted(self._scale, 3 * group + duty + quantile) % len(self.chains.trips)
        return np.where(kind == Kind.NIGHT_SHIFT, self._bare_work, chain)


def _chances(group: Group, base: np.ndarray, counts: np.ndarray, duty: np.ndarray) -> np.ndarray:
    """The chance of each chain, given its duty. The first chain is the day at home."""
    tilts = np.array([group.stops.get(label, 1) for label in Stop.labels()])
    weights = base * np.exp(counts @ np.log(tilts + 1e-12))
    weights[0] = 0
    chances = weights / np.bincount(duty, weights)[duty]
    stays_home = (group.kinds.home + 1e-12) / (group.kinds.home + group.kinds.out + 1e-12)
    chances[duty == Stop.HOME] *= 1 - stays_home
    chances[0] = stays_home
    return np.asarray(chances)
