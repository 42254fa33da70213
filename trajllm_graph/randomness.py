"""Randomness as a hash of (seed, agent, day, step, purpose).

No generator carries state, so a draw never depends on cohort width, order, worker count or a resume.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Key = NDArray[np.uint64]
Part = int | str | np.integer | np.ndarray

_GOLDEN, _MIX_1, _MIX_2 = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def seed_key(seed: int, *parts: Part) -> Key:
    """The root of every stream in a run, narrowed by `parts`."""
    return derive(np.zeros(1, np.uint64), seed, *parts)


def derive(key: Key, *parts: Part) -> Key:
    """Independent keys below `key`. A part is a purpose's name, an integer or an array of integers."""
    for part in parts:
        key = key + _spread(part)  # then the SplitMix64 finaliser
        key ^= key >> 30
        key *= _MIX_1
        key ^= key >> 27
        key *= _MIX_2
        key ^= key >> 31
    return key


def uniform(key: Key, *parts: Part) -> np.ndarray:
    """One draw strictly between 0 and 1 for each key."""
    return ((derive(key, *parts) >> 12).view(np.int64) + 0.5) * 2.0**-52


def normal(key: Key, *parts: Part) -> np.ndarray:
    """One standard normal draw for each key."""
    return np.asarray(ndtri(uniform(key, *parts)))


def habitual(usual: np.ndarray, share: float | np.ndarray, key: Key, *parts: Part) -> np.ndarray:
    """A uniform draw that stays near each person's `usual` (standard normal), which explains `share` of its variance.

    Over a population the draw is still uniform, so habits and traits leave fitted distributions intact.
    """
    return np.asarray(ndtr(np.sqrt(share) * usual + np.sqrt(1 - share) * normal(key, *parts)))


def pick(weights: np.ndarray, draw: np.ndarray) -> np.ndarray:
    """The index that each uniform `draw` selects from one shared row of `weights`, or from a row of its own."""
    cumulative = np.cumsum(weights, axis=-1)
    if cumulative.ndim == 1:
        return np.searchsorted(cumulative, draw * cumulative[-1])
    return (cumulative >= (draw * cumulative[:, -1])[:, None]).argmax(axis=1)


def _spread(part: Part) -> np.ndarray | np.uint64:
    if isinstance(part, np.ndarray):
        return (part.astype(np.uint64) + 1) * _GOLDEN
    if isinstance(part, str):
        return _purpose(part)
    return np.uint64((int(part) + 1) * int(_GOLDEN) % 2**64)


@cache
def _purpose(name: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()))
