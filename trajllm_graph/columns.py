"""A base for records that are held as one array per field."""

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
        """A copy made from `vars()` of another, also after a trip through JSON."""
        return cls(**{name: np.array(column) for name, column in columns.items()})

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every integer of every range, end to end: the index of the range that each comes from, and the integers."""
    lengths = stops - starts
    owner = np.arange(len(lengths)).repeat(lengths)
    return owner, np.arange(len(owner)) + (stops - lengths.cumsum())[owner]
