"""Solving `x = r + W x` by BiCGSTAB, for chains that mix too slowly for sweeps.

A good policy mostly moves to better states, so in the order of their values `W` is nearly
triangular. Write `I - W = A - L - U`, with `A` diagonal. The preconditioner is
`(D - L) D⁻¹ (D - U)`, whose pivots `D` give it the same row sums. So it is exact on constants,
which sweeps are slowest to mend, and on a birth-death chain it is exact altogether.

That treats each state as if it moved with its neighbours, which a hub does not. Hubs are left out
of the sums. The error then has low rank, and a few steps remove it.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Mask, Numbers, Positions
from catoptics.numerics.compiled import in_parallel, kernel
from catoptics.numerics.kernels import fetch_ahead, starts_of_rows
from catoptics.numerics.layers import Layers
from catoptics.numerics.regular import Rows, as_rows, dot, padded
from catoptics.numerics.solvers.bicgstab import bicgstab
from catoptics.numerics.sparse import Sparse

Result: TypeAlias = tuple[Numbers | None, int]
Method: TypeAlias = Callable[[Layers, Numbers, Numbers, float, int], Result]

_SAMPLE = 1_000

_UNEVEN = 10


def plain(loop: Layers, values: Numbers, right: Numbers, reduction: float, most: int) -> Result:
    """For a graph with no order to it, or one too large to write."""
    linear, scales = loop.paying(None), _scales(loop)

    def scaled(vector: Numbers) -> Numbers:
        return vector if scales is None else vector / scales

    def system(vector: Numbers, out: Numbers) -> None:
        np.subtract(vector := scaled(vector), linear(vector), out)

    found, steps = bicgstab(system, right, reduction, most)
    return None if found is None else scaled(found), steps


def _scales(loop: Layers) -> Numbers | None:
    """Jacobi's preconditioner, where some states stay put far longer than others."""
    (matrix, _, discount, *_), *rest = loop.layers
    if rest or not isinstance(matrix, Sparse) or matrix.is_function:
        return None

    def diagonal(rows: Positions) -> Numbers:
        some = matrix.take(rows)
        return 1 - discount * some.row_sums(some.weights * (some.columns == rows[some.rows]))

    sample = diagonal(np.arange(0, count := matrix.shape[0], count // _SAMPLE + 1))
    if sample.max() <= _UNEVEN * sample.min():
        return None
    return scales if (scales := diagonal(np.arange(count))).min() > 0 else None


class Ordered:
    """With the states in the order of their values, up or down, so that most moves go forward.

    It keeps its arrays from one loop to the next, and its order while that still serves.
    """

    def __init__(self, lumping: float) -> None:
        """Matching the row sums in full can leave pivots near 0, where moves go round in circles.
        A `lumping` below 1 matches only that share."""
        self._lumping = lumping
        self._order = self._ranks = self._columns = np.empty(0, np.int32)

    def __call__(
        self, loop: Layers, values: Numbers, right: Numbers, reduction: float, most: int
    ) -> Result:
        matrix, count = padded(loop.written.matrix.sparse()), len(values)
        starts, lanes, columns, weights = as_rows(matrix)
        self._sort(matrix, weights, values)
        if len(self._columns) < matrix.count:
            self._columns, self._weights = np.empty_like(columns), np.empty_like(weights)
            self._vectors = np.empty((7, count))
        new_starts = matrix.starts if starts is None else starts_of_rows(starts, self._order)
        rows = None if starts is None else new_starts, lanes, self._columns, self._weights
        inverses, diagonal, above, pivots, scaled, back, forth = self._vectors
        given = matrix.starts, columns, weights, float(loop.written.discount), right
        made = new_starts, self._columns, self._weights, diagonal, above, scaled
        numbering = self._order, self._ranks, _hubs(matrix.starts, columns, weights)
        in_parallel(_renumber, count, 5 * matrix.count, *given, *numbering, *made)
        _factorise(rows, self._lumping, diagonal, above, pivots, inverses, back)

        def system(vector: Numbers, out: Numbers) -> None:
            _backward(rows, inverses, vector, back)
            _forward(rows, inverses, pivots, diagonal, vector, back, forth, out)

        back[:] = 0
        _forward(rows, inverses, pivots, diagonal, scaled, back, forth, above)
        found, steps = bicgstab(system, above, reduction, most)
        if found is None:
            return None, steps
        _backward(rows, inverses, found, back)
        in_parallel(_gather, count, 3 * count, back, self._ranks, found)
        return found, steps

    def _sort(self, matrix: Sparse, weights: Numbers, values: Numbers) -> None:
        arrays = matrix.starts, matrix.columns, weights
        if _is_birth_death(matrix.starts, matrix.columns):  # Its own order is exact, and no other.
            values = np.arange(len(values), dtype=float)
        climb = _climb(*arrays, values)
        if len(self._ranks) and _climb(*arrays, self._ranks) >= abs(climb):
            return
        order = _ascending(values)
        self._order = (order if climb >= 0 else order[::-1]).astype(np.int32)
        self._ranks = np.empty_like(self._order)
        in_parallel(_invert, len(order), 3 * len(order), self._order, self._ranks)


def _ascending(values: Numbers) -> Positions:
    """Nearly `argsort`, and several times as fast: each position rides in its key's last bits."""
    bits, least = len(values).bit_length(), values.min()
    keys = _keys(values, least, 2.0 ** (62 - bits) / max(values.max() - least, 1e-280), bits)
    keys.sort()
    keys &= 2**bits - 1
    return keys


@kernel
def _keys(values: Numbers, least: float, scale: float, bits: int) -> Positions:
    keys = np.empty(len(values), np.int64)
    for k in range(len(values)):
        keys[k] = np.int64(min((values[k] - least) * scale, 2.0 ** (62 - bits))) << bits | k
    return keys


@kernel
def _hubs(starts: Positions, columns: Positions, weights: Numbers) -> Mask:
    """The absorbing states and, in a long chain, those that a sample shows 1% of moves to enter."""
    is_hub = np.zeros(len(starts) - 1, np.bool_)
    for state in range(len(is_hub)):
        j = starts[state]
        if j < starts[state + 1]:
            is_hub[state] = (weights[j] > 1 - 1e-9) & (columns[j] == state)
    if len(is_hub) > _SAMPLE:
        visits = np.zeros(len(is_hub), np.uint16)
        for k in range(_SAMPLE):
            column = columns[k * 2654435761 % len(columns)]
            visits[column] = visits[column] + 1
            if visits[column] > _SAMPLE // 100:
                is_hub[column] = True
    return is_hub


@kernel
def _is_birth_death(starts: Positions, columns: Positions) -> bool:
    """Whether a sample of states moves only to neighbours."""
    for state in range(0, len(starts) - 1, len(starts) // _SAMPLE + 1):
        for j in range(starts[state], starts[state + 1]):
            if abs(columns[j] - state) > 1:
                return False
    return True


@kernel
def _climb(starts: Positions, columns: Positions, weights: Numbers, values: Numbers) -> float:
    """How much likelier a move is to raise the value than to lower it, in a sample of states."""
    total = 0.0
    for state in range(0, len(values), len(values) // _SAMPLE + 1):
        for j in range(starts[state], starts[state + 1]):
            total += weights[j] * np.sign(values[columns[j]] - values[state])
    return total


@kernel
def _invert(first: int, last: int, order: Positions, ranks: Positions) -> None:
    for k in range(first, last):
        ranks[uint64(order[k])] = k


@kernel
def _gather(first: int, last: int, source: Numbers, places: Positions, out: Numbers) -> None:
    for k in range(first, last):
        out[k] = source[uint64(places[k])]


@kernel
def _renumber(
    first: int,
    last: int,
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    discount: float,
    right: Numbers,
    order: Positions,
    ranks: Positions,
    is_hub: Mask,
    new_starts: Positions,
    new_columns: Positions,
    new_weights: Numbers,
    diagonal: Numbers,
    above: Numbers,
    new_right: Numbers,
) -> None:
    """The system in the new order, with `A`, and the row sums of `U` away from the hubs."""
    for k in range(first, last):
        fetch_ahead(starts, columns, weights, order, k)
        i, state, own, later = uint64(k), uint64(order[uint64(k)]), 1.0, 0.0
        j = uint64(starts[state])
        for to in range(uint64(new_starts[i]), uint64(new_starts[i + uint64(1)])):
            column, weight = uint64(columns[j]), discount * weights[j]
            new_columns[to], new_weights[to] = (target := ranks[column]), weight
            own -= weight * (column == state)
            later += weight * ((uint64(target) > i) & ~is_hub[column])
            j += uint64(1)
        diagonal[i], above[i], new_right[i] = own, later * ~is_hub[state], right[state]


# Each pass below starts from zeros, so a whole row reads only the triangle that is already done.


@kernel
def _factorise(
    rows: Rows,
    lumping: float,
    diagonal: Numbers,
    above: Numbers,
    pivots: Numbers,
    inverses: Numbers,
    shares: Numbers,
) -> None:
    starts, lanes, columns, weights = rows
    shares[:] = 0
    for i in range(len(pivots)):
        pivot = diagonal[i] - lumping * dot(starts, lanes, columns, weights, i, shares)
        pivots[i] = pivot = pivot if pivot > 1e-14 else 1.0
        inverses[i] = 1 / pivot
        shares[i] = above[i] * inverses[i]


@kernel
def _backward(rows: Rows, inverses: Numbers, vector: Numbers, back: Numbers) -> None:
    """`back = (D - U)⁻¹ vector`."""
    starts, lanes, columns, weights = rows
    back[:] = 0
    for k in range(len(back) - 1, -1, -1):
        i = uint64(k)
        back[i] = inverses[i] * (vector[i] + dot(starts, lanes, columns, weights, k, back))


@kernel
def _forward(
    rows: Rows,
    inverses: Numbers,
    pivots: Numbers,
    diagonal: Numbers,
    vector: Numbers,
    back: Numbers,
    forth: Numbers,
    out: Numbers,
) -> None:
    """`out = D (D - L)⁻¹ (I - W) back`, by Eisenstat's trick, which needs no product with `W`."""
    starts, lanes, columns, weights = rows
    forth[:] = 0
    for i in range(len(out)):
        own = vector[i] - (2 * pivots[i] - diagonal[i]) * back[i]
        total = own + dot(starts, lanes, columns, weights, i, forth)
        forth[i], out[i] = inverses[i] * total, total + pivots[i] * back[i]
