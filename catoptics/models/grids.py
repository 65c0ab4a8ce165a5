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

from collections.abc import Sequence
from math import prod
from typing import Any, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.euc.arrays import read
from catoptics.categories.euc.coordinates import dimension, elements, flattened
from catoptics.core.alignment import is_labelled
from catoptics.core.display import grouped
from catoptics.core.errors import ModelError
from catoptics.core.finite import Listed
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Positions, Scalar, floats
from catoptics.core.tables import Array, is_constant

X = TypeVar("X")

Axis: TypeAlias = Sequence[Scalar] | Array
Axes: TypeAlias = Sequence[Axis] | Axis
"""The values of each coordinate, evenly spaced or not. A line needs no outer list."""


class Grid(Listed[X]):
    """Every combination of the values of the axes, with the last varying fastest."""

    size: int

    def __init__(self, space: Ob[X], axes: Axes) -> None:
        super().__init__(f"{grouped(space)} grid")
        if is_constant(axes) or len(axes) == 0:
            raise ModelError(f"a grid on {space} needs a list of values for each coordinate")
        given: Any = [axes] if is_constant(next(iter(axes))) else axes
        if len(given) != dimension(space):
            raise ModelError(
                f"{space} has {dimension(space)} coordinates, and its grid has {len(given)} axes"
            )
        self.space = space
        self.axes = [_axis(axis, f"axis {k} of the {self}") for k, axis in enumerate(given)]
        self.lengths = tuple(map(len, self.axes))
        self.size = prod(self.lengths)

    def points(self, positions: Positions) -> Numbers:
        """The coordinates of these elements, as columns."""
        places = np.unravel_index(positions, self.lengths)
        return np.array([axis[place] for axis, place in zip(self.axes, places, strict=True)])

    def labels(self, positions: Positions) -> list[X]:
        return elements(self.space, self.points(positions))

    def _index(self, label: Any) -> int:
        try:
            point = flattened(self.space, label)
        except ModelError:
            raise KeyError(label) from None
        position = 0
        for axis, coordinate in zip(self.axes, map(float, point), strict=True):
            place = _near(axis, coordinate)
            if not abs(axis[place] - coordinate) <= _slack(axis):
                raise KeyError(label)
            position = position * len(axis) + place
        return position

    def covers(self, points: Numbers) -> Positions:
        """Which columns lie in the box, up to rounding."""
        is_inside = np.ones(points.shape[1], bool)
        for axis, row in zip(self.axes, points, strict=True):
            is_inside &= (row >= axis[0] - _slack(axis)) & (row <= axis[-1] + _slack(axis))
        return is_inside

    def barycentric(self, points: Numbers) -> tuple[Positions, Numbers]:
        """A row of corners and one of weights for each column, or for the box's nearest point."""
        strides = np.array([prod(self.lengths[k + 1 :]) for k in range(len(self.axes))])
        first, shares = np.zeros(points.shape[1], np.int64), np.zeros(points.shape[::-1])
        for k, (axis, row) in enumerate(zip(self.axes, points, strict=True)):
            if len(axis) == 1:
                strides[k] = 0
                continue
            cell = (axis.searchsorted(row, "right") - 1).clip(0, len(axis) - 2)
            shares[:, k] = ((row - axis[cell]) / (axis[cell + 1] - axis[cell])).clip(0, 1)
            first += cell * strides[k]
        order = np.argsort(-shares, axis=1)
        weights = -np.diff(np.take_along_axis(shares, order, 1), prepend=1, append=0)
        return np.column_stack([first, strides[order]]).cumsum(axis=1), weights + 0.0

    def interpolated(self, values: Numbers, points: Numbers) -> Numbers:
        """A function on the grid, at the columns of `points`."""
        corners, weights = self.barycentric(points)
        found: Numbers = (values[corners] * weights).sum(axis=1)
        return found

    @property
    def box(self) -> str:
        return " × ".join(f"[{axis[0]:.6g}, {axis[-1]:.6g}]" for axis in self.axes)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Grid)
            and self.space == other.space
            and all(map(np.array_equal, self.axes, other.axes))
        )

    def __hash__(self) -> int:
        return hash((self.space, self.lengths))


def _axis(given: Any, what: str) -> Numbers:
    if is_constant(given) or len(given) == 0:
        raise ModelError(f"{what} is {given!r}, and needs a list of values")
    given = given.to_numpy() if is_labelled(given) else given  # Its order does not matter.
    return np.unique(floats(read(given, (len(given),), what)))


def _near(axis: Numbers, coordinate: float) -> int:
    after = min(int(axis.searchsorted(coordinate)), len(axis) - 1)
    return after - bool(after and coordinate - axis[after - 1] < axis[after] - coordinate)


def _slack(axis: Numbers) -> float:
    """How far rounding may have moved a coordinate."""
    return 1e-14 * float(max(-axis[0], axis[-1]))
