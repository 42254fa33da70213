"""Records that are held as one array per field, and helpers for such arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np


class Columns:
    """For dataclasses whose fields are all arrays with the same first dimension."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def __setitem__(self, rows: np.ndarray | slice, other: Self) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(other, name)

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> Self:
        """From `vars()` of another, also after a trip through JSON. The arrays are shared, so copy before a change."""
        return cls(**{name: np.asarray(column, int) for name, column in columns.items()})

    def copy(self) -> Self:
        return type(self)(**{name: column.copy() for name, column in vars(self).items()})

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every integer of every range, end to end: the index of the range that each comes from, and the integers."""
    lengths = stops - starts
    owner = np.arange(len(lengths)).repeat(lengths)
    return owner, np.arange(len(owner)) + (stops - lengths.cumsum())[owner]


def to_bits(flags: np.ndarray) -> np.ndarray:
    """Each row of up to 63 booleans as one integer."""
    return np.asarray((flags << np.arange(flags.shape[-1])).sum(axis=-1))


def from_bits(bits: np.ndarray, count: int) -> np.ndarray:
    """The inverse of `to_bits`."""
    return np.asarray(bits[..., None] >> np.arange(count) & 1, bool)
