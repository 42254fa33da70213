"""Chains of stops: the common ones as counted, and in place of the rare ones a sample from a Markov chain."""

import math
import random
from collections import Counter, defaultdict

import pandas as pd

from trajllm_graph.fitting.respondents import Respondents
from trajllm_graph.survey.chains import MAX_TRIPS, Chain, Stop, chain_text, duty_of

MIN_HOUSEHOLDS = 5  # nothing that fewer households share is written out
MOST_COMMON, GENERATED, _TRIES = 400, 450, 15_000
_END, _SMOOTHING = -1, 0.05
_ANCHORS = (Stop.HOME, Stop.WORK, Stop.EDUCATION)

State = tuple[int, bool, int]  # the day's duty, whether it has begun, and the last stop


def fit_chains(days: Respondents) -> dict[str, float]:
    """Each chain's share of the days out, in percent, commonest first."""
    table = pd.DataFrame({"chain": days.chain, "weight": days.weight, "household": days.household})
    table = table[(table["chain"].map(len) > 0) & (table["weight"] > 0)]
    seen = table.groupby("chain", sort=False).agg(weight=("weight", "sum"), households=("household", "nunique"))
    common = seen[seen["households"] >= MIN_HOUSEHOLDS].nlargest(MOST_COMMON, "weight")["weight"].to_dict()
    rare = {chain: weight for chain, weight in seen["weight"].items() if chain not in common}
    weights = Counter(common) + _in_place_of(rare, common)
    return {chain_text(chain): 100 * weight / weights.total() for chain, weight in weights.most_common()}


def _in_place_of(rare: dict[Chain, float], common: dict[Chain, float]) -> Counter[Chain]:
    """Generated chains to replace the rare ones, with the same total weight for each duty and length."""
    wanted: dict[tuple[int, int], float] = defaultdict(float)
    for chain, weight in rare.items():
        wanted[duty_of(chain), len(chain)] += weight
    pool, transitions, rng = defaultdict(list), _transitions(rare), random.Random(0)
    for duty in rng.choices([duty for duty, _ in wanted], k=_TRIES) if wanted else ():
        if (chain := _generate(transitions, duty, rng)) and chain not in common:
            pool[duty_of(chain), len(chain)].append(chain)
    weights: Counter[Chain] = Counter()
    for stratum, weight in wanted.items():
        sample = pool[stratum][: math.ceil(GENERATED * weight / sum(wanted.values()))]
        weights.update({chain: weight * count / len(sample) for chain, count in Counter(sample).items()})
    return weights


def _transitions(chains: dict[Chain, float]) -> dict[State, dict[int, float]]:
    outings = {stop for chain in chains for stop in chain if stop not in _ANCHORS}
    following: dict[State, dict[int, float]] = defaultdict(lambda: dict.fromkeys([*sorted(outings), _END], _SMOOTHING))
    for chain, weight in chains.items():
        state = duty_of(chain), False, int(Stop.HOME)
        for stop in (*chain, _END):
            following[state][stop] = following[state].get(stop, 0) + weight
            state = _after(state, stop)
    return following


def _generate(transitions: dict[State, dict[int, float]], duty: int, rng: random.Random) -> Chain:
    """A chain, or none if it comes out too long or ends at home."""
    chain: Chain = ()
    state = duty, False, int(Stop.HOME)
    while len(chain) < MAX_TRIPS:
        (stop,) = rng.choices(list(transitions[state]), list(transitions[state].values()))
        if stop == _END:
            return chain if state[-1] != Stop.HOME else ()
        chain, state = (*chain, stop), _after(state, stop)
    return ()


def _after(state: State, stop: int) -> State:
    duty, begun, _ = state
    return duty, begun or stop == duty, stop
