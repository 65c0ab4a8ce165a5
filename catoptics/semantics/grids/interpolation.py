"""A function between the points of a grid: multilinear, plus a parabola along each axis.

A cell's curvature is van Albada's mean of the second differences at its ends, which follows the
smaller. So it is exact on quadratics, and does not ring beside a kink or a pole. Beyond the grid it
is linear, unless it is flattening there, and then it levels off: a line would be worth an infinite
total wherever the state can grow faster than it is discounted.

>>> from catoptics import R
>>> Interpolant(Grid(R, [0, 1, 3]), np.array([0.0, 1, 9]))(np.array([[2.0, 4.0]])).tolist()
[4.0, 13.0]
"""

from functools import cached_property
from itertools import product
from typing import Generic, Self, TypeVar

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.models.grids import Grid
from catoptics.models.transitions import Steps

X = TypeVar("X")


class Interpolant(Generic[X]):
    def __init__(self, grid: Grid[X], values: Numbers) -> None:
        self.grid, self.values = grid, values

    @cached_property
    def _sags(self) -> list[Numbers]:
        """For each continuous axis, four times the sag of the edge that starts at each point."""
        grid, found = self.grid, []
        for k in np.flatnonzero(~grid.is_finite):
            table, widths = (
                np.moveaxis(self.values.reshape(grid.lengths), k, -1),
                np.diff(grid.axes[k]),
            )
            bends = np.diff(np.diff(table) / widths) / (widths[1:] + widths[:-1])
            ends = np.concatenate([bends[..., :1], bends, bends[..., -1:]], axis=-1)
            left, right, sags = ends[..., :-1], ends[..., 1:], np.zeros_like(table)
            size = np.hypot(left, right) + 1e-300
            sags[..., :-1] = widths**2 * (left / size) * (right / size) * (left + right)
            found.append(np.moveaxis(sags, -1, k).ravel())
        return found

    def pulled(self, moves: Steps) -> Self:
        """K of these moves from the grid's points, which keep the continuous coordinates."""
        values, *sags = (
            moves.worth(self.grid.interpolated(each, moves.results))
            for each in (self.values, *self._sags)
        )
        found = type(self)(self.grid, values)
        found._sags = sags
        return found

    def __call__(self, points: Numbers) -> Numbers:
        first, strides, shares = self.grid.cells(points)
        total = np.zeros(len(first))
        for corner in product((0, 1), repeat=len(strides)):
            at = first + strides @ np.array(corner, int)
            height = self.values[at]
            for is_far, stride, share, sags in zip(
                corner, strides, shares, self._sags, strict=True
            ):
                height -= self._sag(sags, at - is_far * stride, stride, share)
            for is_far, share in zip(corner, shares, strict=True):
                height *= share if is_far else 1 - share
            total += height
        return total

    def _sag(self, sags: Numbers, start: Positions, stride: int, share: Numbers) -> Numbers:
        """How far below the line it lies, at this share of the edges from these points."""
        arch, sag = share * (1 - share), sags[start]
        if len(out := np.flatnonzero(arch < 0)):
            rise = self.values[start[out] + stride] - self.values[start[out]]
            is_flattening = rise * share[out] * sag[out] < 0
            reach = np.maximum(share[out], 1 - share[out])
            sag[out] *= is_flattening * abs(rise) / (abs(rise) + reach * abs(sag[out]) + 1e-300)
        return np.asarray(arch * sag)
