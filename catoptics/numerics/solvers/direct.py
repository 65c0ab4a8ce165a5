"""Factorising `I - W` in floats.

The matrix is diagonally dominant by rows, so its transpose needs no row exchanges. Without them, a
state's value takes no rounding error from states that it cannot reach.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import EPSILON, Numbers, Positions
from catoptics.numerics.compiled import kernel
from catoptics.numerics.dense import Dense
from catoptics.numerics.graphs import narrow_numbers
from catoptics.numerics.layers import Layer
from catoptics.numerics.solvers.superlu import SparseLU

Solver: TypeAlias = Callable[[Numbers], Numbers]
"""From `r` to the `x` with `x = r + W x`."""

_SMALL = 200

_NARROW = 64
"""The widest band that is factorised as one."""


def solver(layer: Layer) -> Solver:
    is_dense = isinstance(layer.matrix, Dense) or layer.matrix.shape[0] <= _SMALL
    if is_dense:
        return dense_solver(layer)
    return doubling_solver(layer) if layer.matrix.width <= 1 else sparse_solver(layer)


def work(layer: Layer) -> float:
    """Roughly what `solver` costs, in matrix entries, judged by the band that the graph fits."""
    size = layer.matrix.shape[0]
    if isinstance(layer.matrix, Dense):
        return size**3 / 40
    matrix = layer.matrix.sparse()
    degrees = matrix.lengths + np.bincount(matrix.columns, minlength=size)
    is_hub = degrees > 10 * size**0.5  # Each is eliminated last, and widens the band by only 1.
    rest = matrix.keeping(~(is_hub[matrix.rows] | is_hub[matrix.columns]))
    numbers = narrow_numbers(rest.scipy())
    band = abs(numbers[rest.columns] - numbers[rest.rows]).max(initial=0) + is_hub.sum()
    return size * (300 + 15 * float(band) + float(band) ** 2 / 10)


def doubling_solver(layer: Layer) -> Solver:
    """Where nothing is left to chance, `loop >> loop` is no larger than `loop`. So square it."""
    matrix = layer.matrix.sparse()
    targets, weights = np.zeros(matrix.shape[0], np.uint32), np.zeros(matrix.shape[0])
    moves = matrix.lengths > 0
    targets[moves] = matrix.columns
    weights[moves] = layer.discount * (1.0 if matrix.is_function else matrix.weights)
    return lambda right: _doubled(targets.copy(), weights.copy(), right.copy())


@kernel
def _doubled(targets: Positions, weights: Numbers, totals: Numbers) -> Numbers:
    """In place, so that a state may jump over a stretch that has already been doubled."""
    for _ in range(64):
        largest = 0.0
        for state in range(len(totals)):
            target, weight = targets[state], weights[state]
            totals[state] += weight * totals[target]
            targets[state], weights[state] = targets[target], weight * weights[target]
            largest = max(largest, weights[state])
        if largest < EPSILON:
            break
    return totals


def dense_solver(layer: Layer) -> Solver:
    from scipy.linalg import lapack

    matrix = layer.matrix if isinstance(layer.matrix, Dense) else layer.matrix.sparse()
    system = np.eye(matrix.shape[0]) - layer.discount * matrix.array().astype(float)
    factors, pivots, failed = lapack.dgetrf(system.T, overwrite_a=True)
    _require_regular(failed)
    return lambda right: lapack.dgetrs(factors, pivots, right, trans=1)[0]


def banded_solver(layer: Layer) -> Solver | None:
    """`None` unless each state leads only to those that are listed near it."""
    matrix = layer.matrix.sparse()
    cells = _banded(matrix.starts, matrix.columns, float(layer.discount) * matrix.weights)
    if not len(cells):
        return None
    _require_regular(not cells[:, cells.shape[1] // 2].min() > 0)
    return lambda right: _substituted(cells, right.copy())


@kernel
def _banded(starts: Positions, columns: Positions, weights: Numbers) -> Numbers:
    """The factors L and U of `I - W`, whose entry `(i, j)` is at `[i, band + j - i]`."""
    size, band = len(starts) - 1, 0
    for i in range(size):
        for entry in range(starts[i], starts[i + 1]):
            band = max(band, abs(columns[entry] - i))
    cells = np.zeros((size if band <= _NARROW else 0, 2 * band + 1))
    for i in range(len(cells)):
        cells[i, band] = 1
        for entry in range(starts[i], starts[i + 1]):
            cells[i, band + columns[entry] - i] -= weights[entry]
        for k in range(max(0, i - band), i):
            share = cells[i, band + k - i] = cells[i, band + k - i] / cells[k, band]
            for j in range(1, band + 1):
                cells[i, band + k - i + j] -= share * cells[k, band + j]
    return cells


@kernel
def _substituted(cells: Numbers, x: Numbers) -> Numbers:
    size, band = len(cells), cells.shape[1] // 2
    for i in range(size):
        for k in range(max(0, i - band), i):
            x[i] -= cells[i, band + k - i] * x[k]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, min(size, i + band + 1)):
            x[i] -= cells[i, band + k - i] * x[k]
        x[i] /= cells[i, band]
    return x


def sparse_solver(layer: Layer) -> Solver:
    from scipy.sparse import eye_array

    matrix = layer.matrix.sparse()
    system: Any = eye_array(matrix.shape[0], format="csr") - float(layer.discount) * matrix.scipy()
    try:
        factors = SparseLU(system)
    except RuntimeError:
        _require_regular(True)
    return factors.solve


def _require_regular(failed: int) -> None:
    if failed:
        raise ConvergenceError("a policy ends so rarely that floats cannot hold its value")
