"""Factorising `I - W` in floats.

The matrix is diagonally dominant by rows, so its transpose needs no row exchanges. Without them, a
state's value takes no rounding error from states that it cannot reach.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from catoptics.categories.matrices.dense import Dense
from catoptics.categories.matrices.sparse import Sparse
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers, Positions
from catoptics.optics.backup import Layer

Solver: TypeAlias = Callable[[Numbers], Numbers]
"""From `r` to the `x` with `x = r + W x`."""

_WIDEST_BAND = 12


def dense_solver(layer: Layer) -> Solver:
    from scipy.linalg import lapack

    matrix = layer.matrix if isinstance(layer.matrix, Dense) else layer.matrix.sparse()
    system = np.eye(matrix.shape[0]) - layer.discount * matrix.array().astype(float)
    factors, pivots, failed = lapack.dgetrf(system.T, overwrite_a=True)
    _require_regular(failed)
    return lambda right: lapack.dgetrs(factors, pivots, right, trans=1)[0]


def narrow_numbering(layer: Layer) -> Positions | None:
    """A new number for each state that puts the matrix in a narrow band, if one is found."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    matrix = layer.matrix.sparse()
    numbers = np.arange(matrix.shape[0])
    if matrix.width > 2 * _WIDEST_BAND + 1:
        return None
    if not is_narrow(matrix, numbers):
        numbers[reverse_cuthill_mckee(matrix.scipy())] = numbers.copy()
    return numbers if is_narrow(matrix, numbers) else None


def is_narrow(matrix: Sparse, numbers: Positions) -> bool:
    offsets = numbers[matrix.columns] - np.repeat(numbers, matrix.lengths)
    return bool(abs(offsets).max(initial=0) <= _WIDEST_BAND)


def banded_solver(layer: Layer, numbers: Positions) -> Solver | None:
    """`None` if the matrix is not in a narrow band under this numbering."""
    from scipy.linalg import lapack

    matrix, size = layer.matrix.sparse(), len(numbers)
    rows = np.repeat(numbers, matrix.lengths)
    offsets = numbers[matrix.columns] - rows
    below, above = max(int(offsets.max(initial=0)), 1), max(-int(offsets.min(initial=0)), 1)
    if max(below, above) > _WIDEST_BAND:
        return None
    height, weights = 2 * below + above + 1, None if matrix.is_function else matrix.weights
    band = np.bincount(rows * height + (offsets + below + above), weights, size * height)
    band = (band * -layer.discount).reshape(size, height).T
    band[below + above] += 1
    factors, pivots, failed = lapack.dgbtrf(band, below, above, overwrite_ab=True)
    _require_regular(failed)

    def solve(right: Numbers) -> Numbers:
        renumbered = np.empty(size)
        renumbered[numbers] = right
        solved: Numbers = lapack.dgbtrs(factors, below, above, renumbered, pivots, trans=1)[0]
        return solved[numbers]

    return solve


def sparse_solver(layer: Layer) -> Solver:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    matrix = layer.matrix.sparse()
    system: Any = eye_array(matrix.shape[0], format="csr") - layer.discount * matrix.scipy()
    try:
        factors: Any = splu(system.T, diag_pivot_thresh=0.0)
    except RuntimeError:
        _require_regular(True)
    return lambda right: factors.solve(right, trans="T")


def _require_regular(failed: int) -> None:
    if failed:
        raise ConvergenceError("a policy ends so rarely that floats cannot hold its value")
