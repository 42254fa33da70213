"""A day's chain of stops, and the moment that each of its departures is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from trajllm_graph.vocabulary import Word

MAX_TRIPS = 12  # each stop costs the whole cohort a step of the graph
_MANY_TRIPS = 6
_PHASES = ("free day", "before duty", "after duty", "between duties")


class Stop(Word):
    """What a stop is for. The first seven are the activities of a travel survey."""

    HOME = 0
    WORK = 1  # at one's own workplace
    EDUCATION = 2  # at one's own school
    SHOPPING = 3
    ERRAND = 4
    ESCORT = 5
    LEISURE = 6
    WORK_CALL = 7  # work elsewhere
    STUDY_VISIT = 8  # study elsewhere


class Leg(Word):
    """The three kinds of departure for which a group of people has a clock of its own."""

    TO_DUTY = 0
    FROM_DUTY = 1
    OTHER = 2


Chain = tuple[int, ...]  # the `Stop` codes between leaving home and coming back for the last time
_LABELS = Stop.labels()
_CODES = {label: code for code, label in enumerate(_LABELS)}
_HOME, _DUTIES = int(Stop.HOME), (int(Stop.WORK), int(Stop.EDUCATION))


def parse_chain(text: str) -> Chain:
    """Read a chain such as "work shopping home leisure"."""
    chain = tuple(_CODES[word] if word in _CODES else int(Stop.parse(word)) for word in text.split())
    if not 0 < len(chain) < MAX_TRIPS or _HOME in (chain[0], chain[-1]):
        raise ValueError(f"the chain {text!r} must have 1 to {MAX_TRIPS - 1} stops, and not begin or end with home")
    if all(duty in chain for duty in _DUTIES):
        raise ValueError(f"the chain {text!r} has both work and education; write study_visit for education")
    return chain


def chain_text(chain: Chain) -> str:
    return " ".join(_LABELS[stop] for stop in chain)


def duty_of(chain: Chain) -> int:
    """The stop that a day is built around: work, education, or on a free day home."""
    return next((duty for duty in _DUTIES if duty in chain), _HOME)


class Moment(NamedTuple):
    """What the time of a departure depends on."""

    leaving: int
    heading: int
    first: bool
    from_home: bool  # whether the stop that is being left was reached from home
    phase: str
    trips_left: int

    @property
    def leg(self) -> Leg:
        if self.phase == "before duty":
            return Leg.TO_DUTY
        return Leg.FROM_DUTY if self.phase == "after duty" and self.leaving in _DUTIES else Leg.OTHER

    def rows(self) -> dict[str, str]:
        """The row of each timing table that applies."""
        leaving, heading = _LABELS[self.leaving], _LABELS[self.heading]
        progress = f"{self.phase}, {self.trips_left} to go"
        if self.leaving == _HOME:
            stay = f"night, then {heading}" if self.first else f"home, then {heading}"
        elif self.leaving in _DUTIES:
            stay = f"{leaving}, {'unbroken' if self.from_home and self.phase == 'after duty' else self.phase}"
        else:
            stay = f"{leaving}, {'alone' if self.from_home and self.heading == _HOME else 'in a tour'}"
        return {
            "clock_by_stay": stay if self.first else leaving,
            "clock_by_heading": f"{heading}, {self.phase}",
            "clock_by_progress": progress,
            "length_by_stay": "" if self.first else stay,
            "length_by_progress": "" if self.first else progress,
        }


@cache
def row_names() -> dict[str, list[str]]:
    """The rows that each timing table can have."""
    stops, either = range(len(Stop)), (True, False)
    features = [*product(stops, stops, either, either, _PHASES, [1])]
    features += product([_HOME], [_HOME], [False], [False], _PHASES, range(1, _MANY_TRIPS + 1))
    rows = [Moment(*each).rows() for each in features]
    return {table: sorted({row[table] for row in rows} - {""}) for table in rows[0]}


@dataclass(frozen=True)
class Chains:
    """Some chains as arrays. Trip `k` of a chain goes from `stops[k]` to `stops[k + 1]`."""

    stops: np.ndarray  # [chain, MAX_TRIPS + 1], with home before and after
    trips: np.ndarray
    moment: np.ndarray  # [chain, MAX_TRIPS]: an index into `moments`
    moments: list[Moment]

    @classmethod
    def of(cls, chains: Sequence[Chain]) -> "Chains":
        stops = np.array([(_HOME, *chain) + (_HOME,) * (MAX_TRIPS - len(chain)) for chain in chains])
        trips = np.array([len(chain) + bool(chain) for chain in chains])
        leaving, heading, k = stops[:, :-1], stops[:, 1:], np.arange(MAX_TRIPS)
        done = np.cumsum(np.isin(stops, _DUTIES), axis=1)
        phase = 2 * (done[:, :-1] > 0) + (done[:, :-1] < done[:, -1:])
        features = np.broadcast_arrays(
            leaving,
            heading,
            k == 0,
            np.roll(leaving, 1, axis=1) == _HOME,
            phase,
            np.clip(trips[:, None] - k, 1, _MANY_TRIPS),
        )
        sizes = len(Stop), len(Stop), 2, 2, len(_PHASES), _MANY_TRIPS + 1
        codes, moment = np.unique(np.ravel_multi_index(features, sizes), return_inverse=True)
        distinct = np.array(np.unravel_index(codes, sizes)).T.tolist()
        moments = [Moment(a, b, bool(c), bool(d), _PHASES[e], f) for a, b, c, d, e, f in distinct]
        return cls(stops, trips, moment.reshape(leaving.shape), moments)

    def counts(self) -> np.ndarray:
        """How often each chain has each `Stop`, as [chain, stop]. Homes between tours count."""
        inner = np.arange(1, MAX_TRIPS + 1) < self.trips[:, None]
        return np.asarray(((self.stops[:, 1:, None] == np.arange(len(Stop))) & inner[..., None]).sum(axis=1))
