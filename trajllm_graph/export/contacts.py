"""Who was with whom, where and for how long.

A crowd of n has n²/2 pairs. So where a visit overlaps more than `max_contacts` later arrivals, that many are sampled,
evenly from a hashed offset, and `weight` says how many each stands for. Weighted totals are unbiased.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajllm_graph.errors import InputError
from trajllm_graph.export.sinks import write_table
from trajllm_graph.export.source import Source, merged, unix_seconds
from trajllm_graph.randomness import seed_key, uniform
from trajllm_graph.vocabulary import NONE

KINDS = ("joint", "household", "copresence")
DEFAULT_MAX_CONTACTS = 20
_LARGEST_PARTY = 100  # households and joint stays up to this size are never sampled
_PAIRS_AT_ONCE = 200_000


class Pairs(NamedTuple):
    """Rows of visits that overlap."""

    earlier: np.ndarray
    later: np.ndarray
    weight: np.ndarray


def write_contacts(source: Source, path: Path, max_contacts: int = DEFAULT_MAX_CONTACTS) -> int:
    if not 0 <= max_contacts < 2**31:
        raise InputError(f"--max-contacts must be from 0 to {2**31 - 1:,} (got {max_contacts}).")
    days = source.days("stays", ["agent_id", "date", "category", "place_id", "start", "end", "joint_id"])
    frames = (frame for stays in days for frame in _contacts(stays, source.run.settings.seed, max_contacts))
    return write_table(frames, path, source.credit)


def _contacts(stays: pd.DataFrame, seed: int, max_contacts: int) -> Iterator[pd.DataFrame]:
    visits = merged(stays, same=("agent_id", "place_id", "joint_id"))
    joint, place = pd.factorize(visits["joint_id"])[0], pd.factorize(visits["place_id"])[0]
    start, end = unix_seconds(visits["start"]), unix_seconds(visits["end"])
    at_home = (visits["category"] == "home").to_numpy()
    draw = uniform(seed_key(seed, "contacts", visits["agent_id"].to_numpy(), start))
    whole = max(max_contacts, _LARGEST_PARTY)

    party = pd.factorize(place * (joint.max() + 2) + joint)[0]
    for pairs in overlaps(party, start, end, np.where(joint == NONE, 0, whole), draw):
        yield _table(visits, pairs, np.zeros(len(pairs.weight), int))
    for pairs in overlaps(place, start, end, np.where(at_home, whole, max_contacts), draw):
        apart = (joint[pairs.earlier] == NONE) | (joint[pairs.earlier] != joint[pairs.later])
        pairs = Pairs(*(column[apart] for column in pairs))
        yield _table(
            visits, pairs, np.where(at_home[pairs.earlier], KINDS.index("household"), KINDS.index("copresence"))
        )


def overlaps(
    group: np.ndarray, start: np.ndarray, end: np.ndarray, limit: np.ndarray, draw: np.ndarray
) -> Iterator[Pairs]:
    """Each interval with up to `limit` of the later ones in its group that overlap it, in pieces of a bounded size."""
    timeline = group * (end.max() - start.min() + 1)  # on which groups follow one another
    lasting = np.flatnonzero(end > start)
    order = lasting[np.argsort((timeline + start)[lasting], kind="stable")]
    later = np.searchsorted((timeline + start)[order], (timeline + end)[order]) - np.arange(len(order)) - 1
    kept = np.minimum(later, limit[order])
    ends = np.cumsum(kept)
    for first in range(0, max(int(kept.sum()), 1), _PAIRS_AT_ONCE):
        pair = np.arange(first, min(first + _PAIRS_AT_ONCE, kept.sum()))
        owner = np.searchsorted(ends, pair, side="right")
        nth, offset = pair - ends[owner] + kept[owner], (draw[order[owner]] * later[owner]).astype(int)
        partner = owner + 1 + (nth * later[owner] + offset) // kept[owner]
        yield Pairs(order[owner], order[partner], later[owner] / kept[owner])


def _table(visits: pd.DataFrame, pairs: Pairs, kind: np.ndarray) -> pd.DataFrame:
    agent, end = visits["agent_id"].to_numpy(), unix_seconds(visits["end"])
    a, b = agent[pairs.earlier], agent[pairs.later]
    first_to_leave = np.where(end[pairs.earlier] < end[pairs.later], pairs.earlier, pairs.later)
    met = visits.iloc[pairs.later].reset_index(drop=True)
    return pd.DataFrame(
        {
            "date": met["date"],
            "agent_a": np.minimum(a, b),
            "agent_b": np.maximum(a, b),
            "kind": pd.Categorical.from_codes(kind, pd.Index(KINDS)),
            "place_id": met["place_id"],
            "category": met["category"],
            "start": met["start"],
            "end": visits["end"].array[first_to_leave],
            "minutes": (end[first_to_leave] - unix_seconds(met["start"])) // 60,
            "joint_id": met["joint_id"].astype("Int64").where(kind == KINDS.index("joint")),
            "weight": pairs.weight,
        }
    )
