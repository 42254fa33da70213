"""A travel survey's days in the planner's terms: a kind, a chain of stops and the times of leaving them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.analysis.stops import changes
from trajllm_graph.clock import DAY_START, DAY_TYPES
from trajllm_graph.columns import Columns
from trajllm_graph.geo import haversine_km
from trajllm_graph.survey.chains import MAX_TRIPS, Chain, Stop, duty_of
from trajllm_graph.survey.pattern import Kind
from trajllm_graph.vocabulary import NONE

_SAME_SITE_KM = 1.0  # surveys blur positions
_NIGHT_SHIFT_FROM = 10 * 60  # who sets off for work after 14:00 and is still there at the end works nights
_HOME, _WORK, _EDUCATION = int(Stop.HOME), int(Stop.WORK), int(Stop.EDUCATION)
_ELSEWHERE = {_WORK: int(Stop.WORK_CALL), _EDUCATION: int(Stop.STUDY_VISIT)}
_KIND = {_HOME: Kind.OUT, _WORK: Kind.WORK, _EDUCATION: Kind.EDUCATION}


@dataclass
class Respondents(Columns):
    """One row a person-day. What the survey did not ask is NaN or NONE."""

    household: np.ndarray
    weight: np.ndarray  # with a mean of 1
    day_type: np.ndarray  # an index into DAY_TYPES
    age: np.ndarray
    female: np.ndarray
    employed: np.ndarray
    kind: np.ndarray
    chain: np.ndarray  # of `Chain` tuples
    leaves: np.ndarray  # [day, MAX_TRIPS]: minutes since 04:00


def respondents_of(stops: pd.DataFrame) -> Respondents:
    opens = np.flatnonzero(changes(stops["day"].to_numpy()))
    first, unknown = stops.iloc[opens], np.full(len(opens), NONE)
    codes, minutes = _stop_codes(stops).tolist(), (stops["depart_min"] - 60 * DAY_START.hour).tolist()
    kind, chain, leaves = unknown.copy(), np.empty(len(opens), object), np.full((len(opens), MAX_TRIPS), np.nan)
    for day, (start, end) in enumerate(zip(opens, [*opens[1:], len(stops)], strict=True)):
        kind[day], chain[day], times = _day(codes[start:end], minutes[start:end])
        leaves[day, : len(times)] = times
    return Respondents(
        household=first["household"].to_numpy(),
        weight=(first["weight"] / first["weight"].mean()).to_numpy(),
        day_type=pd.Index(DAY_TYPES).get_indexer(first["day_type"]) if "day_type" in first else unknown,
        age=first["age"].to_numpy(float) if "age" in first else np.full(len(opens), np.nan),
        female=first["sex"].cat.codes.to_numpy() if "sex" in first else unknown,
        employed=first["employed"].to_numpy(int) if "employed" in first else unknown,
        kind=kind,
        chain=chain,
        leaves=leaves,
    )


def _stop_codes(stops: pd.DataFrame) -> np.ndarray:
    """Each stop's `Stop`. A day's longest work stop is at the workplace, and so is any return to that site."""
    code, day = stops["activity"].cat.codes.to_numpy().astype(int), stops["day"].to_numpy()
    length = stops["depart_min"].diff().fillna(np.inf).to_numpy()
    lat, lon = stops["lat"].to_numpy(), stops["lon"].to_numpy()
    code[(code == _EDUCATION) & np.isin(day, day[code == _WORK])] = Stop.STUDY_VISIT
    for duty, elsewhere in _ELSEWHERE.items():
        at = np.flatnonzero(code == duty)
        main = pd.Series(length[at], at).groupby(day[at]).transform("idxmax").to_numpy(int)
        code[at[haversine_km(lat[at], lon[at], lat[main], lon[main]) > _SAME_SITE_KM]] = elsewhere
        repeats = (code == duty) & ~changes(code) & ~changes(day)
        code[at[(repeats | np.roll(repeats, -1))[at] & (at != main)]] = elsewhere
    return code


def _day(codes: list[int], minutes: list[float]) -> tuple[Kind, Chain, list[float]]:
    """A day's kind, chain and departures, as if it began and ended at home."""
    if len(codes) > 1 and codes[-1] in (_WORK, Stop.WORK_CALL) and minutes[-2] >= _NIGHT_SHIFT_FROM:
        return Kind.NIGHT_SHIFT, (), []
    chain, leaves = [_HOME], [minutes[0]]
    for code, minute in zip(codes[1:], minutes[1:], strict=True):
        if code == chain[-1] == _HOME:
            leaves[-1] = minute
        elif len(chain) < MAX_TRIPS:
            chain.append(code)
            leaves.append(minute)
    if chain[-1] == _HOME:
        chain, leaves = chain[:-1], leaves[:-1]
    stops = tuple(chain[1:])
    return _KIND[duty_of(stops)] if stops else Kind.HOME, stops, leaves
