"""A grid: a finite set of points of a space, which stands for the box that they span.

Each cell is cut into simplices, one for each order of the axes (Kuhn's triangulation). A point of
the box is then a distribution over the corners of its simplex, whose mean is that point.

>>> import numpy as np
>>> from catoptics import R
>>> grid = Grid(R @ R, [[0, 1], [0, 1, 3]])
>>> corners, weights = grid.barycentric(np.array([[0.25], [2.0]]))
>>> grid.labels(corners[0]), weights[0].tolist()
([(0.0, 1.0), (0.0, 3.0), (1.0, 3.0)], [0.5, 0.25, 0.25])
"""

from collections.abc import Collection, Iterable, Sequence, Sized
from functools import cached_property
from itertools import compress
from math import prod
from typing import TypeAlias, TypeGuard, TypeVar

import numpy as np

from catoptics.categories.euc.arrays import read
from catoptics.categories.euc.coordinates import (
    elements,
    finite_axes,
    finite_rows,
    flattened,
    nested,
    positions_of,
    require_element,
)
from catoptics.core.alignment import is_labelled
from catoptics.core.display import grouped
from catoptics.core.errors import ModelError, NoValueError
from catoptics.core.finite import Listed
from catoptics.core.objects import Ob
from catoptics.core.scalars import Mask, Numbers, Positions, Scalar, floats
from catoptics.core.tables import Array, is_constant
from catoptics.numerics.sparse import Sparse

X = TypeVar("X")

Axis: TypeAlias = Sequence[Scalar] | Array
Axes: TypeAlias = Sequence[Axis] | Axis
"""The values of each coordinate, evenly spaced or not. A line needs no outer list."""

_ROUNDING = 1e-14
"""How far, for its size, rounding may have moved a coordinate."""

_PROBES = 256
"""The fewest points that are tried between samples."""


class Grid(Listed[X]):
    """Every combination of the values of the axes, with the last varying fastest.

    Only the continuous coordinates are given axes. That of a finite factor is all its elements.
    """

    size: int

    def __init__(self, space: Ob[X], axes: Axes | None, what: str = "the grid") -> None:
        super().__init__(f"{grouped(space)} grid")
        self.space, self.is_finite = space, finite_rows(space)
        needed, given = int((~self.is_finite).sum()), list[object]()
        if _is_list(axes):
            given = list(axes) if _is_list(next(iter(axes))) else [axes]
        elif needed:
            raise ModelError(f"{what} needs a list of values for each coordinate of {space}")
        if len(given) != needed:
            kind = "continuous " * bool(self.is_finite.any())
            raise ModelError(
                f"{space} has {needed} {kind}coordinates, and {what} has {len(given)} axes"
            )
        lines = (_axis(axis, f"axis {k} of {what}") for k, axis in enumerate(given))
        sets = (np.sort(floats(codes)) for codes in finite_axes(space))
        self.axes = [next(sets if is_finite else lines) for is_finite in self.is_finite]
        self.lengths = tuple(map(len, self.axes))
        self.size = prod(self.lengths)

    def points(self, positions: Positions) -> Numbers:
        """The coordinates of these elements, as columns."""
        places = np.unravel_index(positions, self.lengths)
        return np.array([axis[place] for axis, place in zip(self.axes, places, strict=True)])

    @cached_property
    def whole(self) -> Numbers:
        """The coordinates of all its elements."""
        points = self.points(np.arange(self.size))
        points.flags.writeable = False
        return points

    @cached_property
    def batch(self) -> X:
        """The same as one element, with an array for each coordinate."""
        return nested(self.space, self.whole)

    def thinned(self, counts: Iterable[int]) -> "Grid[X]":
        """With the same ends, and so many of the values on each continuous axis."""
        each = zip(self.lines, counts, strict=True)
        return Grid(
            self.space, [x[np.linspace(0, len(x) - 1, n).round().astype(int)] for x, n in each]
        )

    def labels(self, positions: Positions) -> list[X]:
        return elements(self.space, self.points(positions))

    def _index(self, label: object) -> int:
        try:
            point = list(map(float, flattened(self.space, label)))
        except (ModelError, TypeError, ValueError):
            raise KeyError(label) from None
        position = 0
        for axis, coordinate in zip(self.axes, point, strict=True):
            place = _near(axis, coordinate)
            if not abs(axis[place] - coordinate) <= _ROUNDING * _size(axis):
                raise KeyError(label)
            position = position * len(axis) + place
        return position

    def covers(self, points: Numbers, slack: float = _ROUNDING) -> Mask:
        """Which columns lie in the box, up to this share of its coordinates' size."""
        is_inside = np.ones(points.shape[1], bool)
        positions_of(self.space, points[self.is_finite])  # It refuses what is no label.
        for axis, row in zip(self.axes, points, strict=True):
            margin = slack * _size(axis)
            is_inside &= (row >= axis[0] - margin) & (row <= axis[-1] + margin)
        return is_inside

    def cells(self, points: Numbers) -> tuple[Positions, Positions, Numbers]:
        """The first corner of the cell nearest to each column; and for each continuous axis, the
        stride to the next corner and a row of how far across the cell each column lies."""
        first, strides, shares = np.zeros(points.shape[1], np.int64), [], []
        for k, (axis, row) in enumerate(zip(self.axes, points, strict=True)):
            stride = prod(self.lengths[k + 1 :])
            if self.is_finite[k]:
                first += stride * ((axis[1:] + axis[:-1]) / 2).searchsorted(row)
            elif len(axis) > 1:
                cell = axis[1:-1].searchsorted(row, "right")
                first += stride * cell
                strides.append(stride)
                shares.append((row - axis[cell]) / np.diff(axis)[cell])
        return first, np.array(strides, np.int64), np.reshape(shares, (len(strides), len(first)))

    def barycentric(self, points: Numbers) -> tuple[Positions, Numbers]:
        """A row of corners and one of weights for each column, or for the box's nearest point."""
        first, strides, shares = self.cells(points)
        shares = shares.T.clip(0, 1)
        order = np.argsort(-shares, axis=1)
        shares, weights = np.sort(shares, axis=1)[:, ::-1], np.ones((len(first), len(strides) + 1))
        weights[:, 1:] = shares
        weights[:, :-1] -= shares
        return np.column_stack([first, strides[order]]).cumsum(axis=1), weights

    def lottery(self, state: X, what: str) -> Sparse:
        """A row of chances over the points around a state, whose mean is that state."""
        require_element(self.space, state)
        point = floats(np.array(flattened(self.space, state), object))[:, None]
        if not self.covers(point).all():
            raise ModelError(f"{what} {state!r} is outside the grid {self.box}")
        corners, weights = (each[0] for each in self.barycentric(point))
        is_met = weights > 0
        return Sparse(self.size, corners[is_met], np.array([0, is_met.sum()]), weights[is_met])

    def interpolated(self, values: Numbers, points: Numbers) -> Numbers:
        """A function on the grid, at the columns of `points`. A corner of no weight is not read."""
        corners, weights = self.barycentric(points)
        with np.errstate(invalid="ignore"):
            found: Numbers = np.where(weights != 0, values[corners] * weights, 0).sum(axis=1)
        if (is_undefined := np.isnan(found)).any():
            [state] = elements(self.space, points[:, [is_undefined.argmax()]])
            raise NoValueError(f"state {state!r} lies between infinite values of both signs")
        return found

    def probes(self) -> Numbers:
        """Its points, and points within each of its cells, as columns."""
        points = self.whole
        first, strides, _ = self.cells(points)
        lows, highs = (self.points(np.unique(first) + step) for step in (0, strides.sum()))
        return np.hstack([points, within(lows, highs, is_box=True)])

    @property
    def lines(self) -> list[Numbers]:
        """The continuous axes."""
        return list(compress(self.axes, ~self.is_finite))

    @property
    def box(self) -> str:
        return " × ".join(f"[{axis[0]:.6g}, {axis[-1]:.6g}]" for axis in self.lines)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Grid)
            and self.space == other.space
            and all(map(np.array_equal, self.axes, other.axes))
        )

    def __hash__(self) -> int:
        return hash((self.space, self.lengths))


def within(lows: Numbers, highs: Numbers, is_box: bool) -> Numbers:
    """The middle of each segment or box, and other points in it, since errors can cancel there."""
    size, count = lows.shape
    each = np.resize(np.arange(count), max(count, _PROBES) if count else 0)
    shares = np.random.default_rng(0).random((size if is_box else 1, len(each)))
    return np.hstack([(lows + highs) / 2, lows[:, each] + shares * (highs - lows)[:, each]])


def _is_list(given: object) -> TypeGuard[Collection[object]]:
    return isinstance(given, Sized) and not is_constant(given) and len(given) > 0


def _axis(given: object, what: str) -> Numbers:
    if not _is_list(given):
        raise ModelError(f"{what} is {given!r}, and needs a list of values")
    values = given.to_numpy() if is_labelled(given) else given  # Its order does not matter.
    return np.unique(floats(read(values, (len(given),), what)))


def _near(axis: Numbers, coordinate: float) -> int:
    after = min(int(axis.searchsorted(coordinate)), len(axis) - 1)
    return after - bool(after and coordinate - axis[after - 1] < axis[after] - coordinate)


def _size(axis: Numbers) -> float:
    return float(max(-axis[0], axis[-1]))
