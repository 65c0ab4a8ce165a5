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

_NARROW = 16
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
    from scipy.linalg import lapack

    matrix = layer.matrix.sparse()
    size, offsets = matrix.shape[0], matrix.columns - matrix.rows
    if (band := int(abs(offsets).max())) > _NARROW:
        return None
    # LAPACK's storage of the transpose has a column for each state, with room above for fill.
    height = 3 * band + 1
    cells = matrix.rows * height + 2 * band + offsets
    system = np.bincount(cells, -float(layer.discount) * matrix.weights, size * height)
    system[2 * band :: height] += 1
    factors, pivots, failed = lapack.dgbtrf(system.reshape(size, -1).T, band, band, overwrite_ab=1)
    _require_regular(failed)
    return lambda right: lapack.dgbtrs(factors, band, band, right, pivots, trans=1)[0]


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
