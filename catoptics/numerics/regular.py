"""Sparse matrices whose rows are padded to one short length, so that their loops unroll.

Its length reaches a kernel as that of a tuple, `lanes`, which Numba knows when it compiles.
"""

from typing import TypeAlias

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions, Real
from catoptics.numerics.compiled import in_parallel, inner, kernel
from catoptics.numerics.kernels import fetch_ahead, row_dot
from catoptics.numerics.sparse import Matrix, Sparse

Rows: TypeAlias = tuple[Positions | None, tuple[int, ...] | None, Positions, Numbers]
"""`(starts, lanes, columns, weights)`, with just one of the first two."""

_WIDEST = 8
_FEWEST = 2_000
"""Rows below which a kernel for their length does not repay compiling."""


class Regular(Sparse):
    def __init__(self, shape: tuple[int, int], width: int) -> None:
        count = shape[0] * width
        starts = np.arange(0, count + 1, width)
        super().__init__(shape[1], np.zeros(count, np.int32), starts, np.zeros(count))
        self.lanes, self.width = (0,) * width, width

    @staticmethod
    def suits(matrix: Matrix) -> bool:
        """Whether many rows of `matrix` can be held so, with little padding."""
        rows, columns = matrix.shape
        is_short = isinstance(matrix, Sparse) and columns >= _FEWEST and 1 < matrix.width <= _WIDEST
        return is_short and rows * matrix.width <= 1.5 * matrix.count

    @property
    def cost(self) -> float:
        return 0.6 * self.count

    def fill(self, source: Sparse, rows: Positions, places: Positions) -> None:
        """Overwrite the rows at `places` with these `rows` of `source`."""
        given = source.starts, source.columns, source.weights, rows, places
        in_parallel(
            _fill,
            len(rows),
            3 * len(rows) * self.width,
            *given,
            self.width,
            self.columns,
            self.weights,
        )

    def affine(self, vector: Numbers, offset: Numbers | None = None, scale: Real = 1) -> Numbers:
        out = np.empty(self.shape[0])
        in_parallel(
            _affine, len(out), self.cost / 2, as_rows(self), offset, float(scale), vector, out
        )
        return out


def padded(matrix: Sparse) -> Sparse:
    """The same matrix, made regular if that suits it."""
    if isinstance(matrix, Regular) or not Regular.suits(matrix):
        return matrix
    rows, regular = np.arange(matrix.shape[0]), Regular(matrix.shape, matrix.width)
    regular.fill(matrix, rows.astype(np.int32), rows)
    return regular


def as_rows(matrix: Sparse) -> Rows:
    if isinstance(matrix, Regular):
        return None, matrix.lanes, matrix.columns, matrix.weights
    weights = np.ones(matrix.count) if matrix.is_function else matrix.weights
    return matrix.starts, None, matrix.columns, weights


@inner
def dot(
    starts: Positions | None,
    lanes: tuple[int, ...] | None,
    columns: Positions,
    weights: Numbers,
    row: int,
    vector: Numbers,
) -> float:
    """One of some `Rows` times `vector`."""
    total = 0.0
    if lanes is not None:
        first = uint64(row) * uint64(len(lanes))
        for lane in range(len(lanes)):
            j = first + uint64(lane)
            total += weights[j] * vector[np.uint32(columns[j])]
    if starts is not None:
        total = row_dot(starts, columns, weights, None, None, None, uint64(row), vector)
    return total


@kernel
def _affine(
    first: int,
    last: int,
    rows: Rows,
    offset: Numbers | None,
    scale: float,
    vector: Numbers,
    out: Numbers,
) -> None:
    starts, lanes, columns, weights = rows
    for k in range(first, last):
        total = scale * dot(starts, lanes, columns, weights, k, vector)
        out[uint64(k)] = total if offset is None else offset[uint64(k)] + total


@kernel
def _fill(
    first: int,
    last: int,
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    rows: Positions,
    places: Positions,
    width: int,
    new_columns: Positions,
    new_weights: Numbers,
) -> None:
    for k in range(first, last):
        fetch_ahead(starts, columns, weights, rows, k)
        begin, end = starts[uint64(rows[k])], starts[uint64(rows[k] + 1)]
        for lane in range(width):  # Padding repeats a column, and so adds no edge to the graph.
            j, to = uint64(min(begin + lane, end - 1)), uint64(places[k] * width + lane)
            new_columns[to] = columns[j] if begin < end else places[k]
            new_weights[to] = weights[j] if begin + lane < end else 0.0
