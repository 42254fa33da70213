"""An index that totals, draws from and lists the places of a category inside any square, at a cost free of its size.

A place's attraction is rounded up to whole units, called tickets, so that a draw is a random integer. Each
category has a grid whose lines are closest where its places are, with a summed-area table of tickets, which are
numbered row by row.
"""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.columns import Columns, ranges

TICKETS_PER_PLACE = 4  # at its category's mean attraction
_LATTICE = 4096  # grid lines lie on this many even steps across the city
_MOST_LINES = 511
_FINEST_KM = 0.02


@dataclass
class Boxes(Columns):
    """Rectangles of grid cells. A row is given as its offset in the tables, and upper limits are exclusive."""

    left: np.ndarray
    bottom: np.ndarray
    right: np.ndarray
    top: np.ndarray


class Grid:
    def __init__(self, point: np.ndarray, category: np.ndarray, attraction: np.ndarray, categories: int) -> None:
        xy = np.stack([point.real, point.imag])
        low, high = xy.min(axis=1, initial=0), xy.max(axis=1, initial=0)
        self._step = max((high - low).max() / (_LATTICE - 4), _FINEST_KM)
        self._corner = low - 1.5 * self._step  # so that the lattice's first and last steps stay empty
        sizes = np.bincount(category, minlength=categories)
        self.ticket_value = np.bincount(category, attraction, categories) / np.maximum(sizes, 1) / TICKETS_PER_PLACE
        tickets = np.ceil(attraction / self.ticket_value[category]).astype(np.intp)
        cell, shapes = self._lay_out(self._steps(xy), category, sizes)
        self._table = _summed_areas(cell, tickets, shapes)
        self._places = np.argsort(cell * len(cell) + np.arange(len(cell)))  # by category, row and column
        self._tickets = tickets[self._places]
        self._holder = np.arange(len(cell) + 1, dtype=np.int32).repeat(np.append(self._tickets, 1))

    def around(self, centre: np.ndarray, km: np.ndarray, category: np.ndarray) -> Boxes:
        """Boxes that hold every place within `km` of each centre, and little more than that square."""
        steps, first = km / self._step, category * _LATTICE
        sides = np.empty((2, 2, *steps.shape))
        for axis, position in enumerate((centre.real, centre.imag)):
            middle = (position - self._corner[axis]) / self._step
            np.subtract(middle, steps, out=sides[0, axis])
            np.add(middle, steps, out=sides[1, axis])
        at = sides.clip(0, _LATTICE - 1, out=sides).astype(np.intp).reshape(4, *steps.shape)
        at += first
        return Boxes(*(lines.take(side) for lines, side in zip(self._lines, at, strict=True)))

    def tickets(self, boxes: Boxes) -> np.ndarray:
        return self._below(boxes.top, boxes) - self._below(boxes.bottom, boxes)

    def draw(self, boxes: Boxes, category: np.ndarray, draw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The holder of a uniformly drawn ticket in each box, and how many tickets it holds."""
        stride, row = self._stride[category], boxes.bottom
        ticket = self._below(row, boxes) + (draw * self.tickets(boxes)).astype(np.int32)
        for bit in reversed(range(int(((boxes.top - row) // stride).max(initial=1) - 1).bit_length())):
            higher = np.minimum(row + (stride << bit), boxes.top)
            row = np.where(self._below(higher, boxes) <= ticket, higher, row)
        holder = self._holder[self._first_ticket(row, boxes.left, stride) + ticket - self._below(row, boxes)]
        return self._places[holder], self._tickets[holder]

    def contents(self, boxes: Boxes, category: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every place in each box: the index of its box, and the place."""
        stride = self._stride[category]
        box, rows = ranges(np.zeros_like(stride), (boxes.top - boxes.bottom) // stride)
        stride = stride[box]
        row = boxes.bottom[box] + rows * stride
        start, stop = (self._holder[self._first_ticket(row, side[box], stride)] for side in (boxes.left, boxes.right))
        strip, holders = ranges(start, stop)
        return box[strip], self._places[holders]

    def _below(self, row: np.ndarray, boxes: Boxes) -> np.ndarray:
        """The tickets between each box's sides, in the rows below `row`."""
        return self._table.take(row + boxes.right) - self._table.take(row + boxes.left)

    def _first_ticket(self, row: np.ndarray, column: np.ndarray, stride: np.ndarray) -> np.ndarray:
        above = row + stride
        return self._table.take(above - 1) + (self._table.take(above + column) - self._table.take(row + column))

    def _steps(self, xy: np.ndarray) -> np.ndarray:
        return ((xy - self._corner[:, None]) / self._step).astype(np.intp)

    def _lay_out(self, steps: np.ndarray, category: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draw every category's lines. Gives each place's entry in the tables, and each table's rows and columns."""
        most = np.minimum(4 * np.sqrt(sizes), _MOST_LINES)
        (left, right), (bottom, top) = (_lines(category * _LATTICE + along, most) for along in steps)
        shapes = np.stack([top[:, -1], right[:, -1]], axis=1) + 1
        self._stride = shapes[:, 1]
        offset = shapes.prod(axis=1).cumsum() - shapes.prod(axis=1)
        bottom, top = (offset[:, None] + row * self._stride[:, None] for row in (bottom, top))
        self._lines = np.stack([left, bottom, right, top]).reshape(4, -1)
        return top[category, steps[1]] + right[category, steps[0]], shapes


def _lines(steps: np.ndarray, most: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis, by category and lattice step: the grid line before the places from there on, and the one
    after the places up to there. Lines are spaced by the root of the density, which serves small towns too."""
    density = np.sqrt(np.bincount(steps, minlength=len(most) * _LATTICE).reshape(-1, _LATTICE))
    passed = density.cumsum(axis=1)
    band = np.ceil(passed / np.maximum(passed[:, -1:], 1) * most[:, None])
    after = (np.diff(band, prepend=0) > 0).cumsum(axis=1)
    before = np.where(density > 0, after - 1, after[:, -1:])
    return np.minimum.accumulate(before[:, ::-1], axis=1)[:, ::-1], after


def _summed_areas(cell: np.ndarray, tickets: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The categories' tables end to end, each counting on from the last."""
    ends = shapes.prod(axis=1).cumsum()
    tables, issued = np.zeros(ends[-1], np.int32), 0
    np.add.at(tables, cell, tickets.astype(np.int32))
    for flat, shape in zip(np.split(tables, ends[:-1]), shapes, strict=True):
        table = flat.reshape(shape)
        table[0, 0] = issued
        np.cumsum(table.cumsum(axis=0, dtype=np.int32), axis=1, out=table)
        issued = table[-1, -1]
    return tables
