"""Solving `x = r + W x` by BiCGSTAB, for chains that mix too slowly for sweeps.

A good policy mostly moves to better states, so in the order of their values `W` is nearly
triangular. Write `I - W = A - L - U`, with `A` diagonal. The preconditioner is
`(D - L) D⁻¹ (D - U)`, whose pivots `D` give it the same row sums. So it is exact on constants,
which sweeps are slowest to mend, and on a birth-death chain it is exact altogether.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel
from catoptics.numerics.kernels import fetch_ahead, row_dot
from catoptics.numerics.layers import Layers
from catoptics.numerics.solvers.bicgstab import bicgstab

Result: TypeAlias = tuple[Numbers | None, int]
Method: TypeAlias = Callable[[Layers, Numbers, Numbers, float, int], Result]


def plain(loop: Layers, values: Numbers, right: Numbers, reduction: float, most: int) -> Result:
    """With no preconditioner, for a graph with no order to it, or one too large to write."""
    linear = loop.paying(None)
    return bicgstab(lambda x: x - linear(x), right, reduction, most)


def relaxed(loop: Layers, values: Numbers, right: Numbers, reduction: float, most: int) -> Result:
    """Matching the row sums in full can leave pivots near 0, where moves go round in circles."""
    return ordered(loop, values, right, reduction, most, lumping=0.97)


def ordered(
    loop: Layers, values: Numbers, right: Numbers, reduction: float, most: int, lumping: float = 1.0
) -> Result:
    """With the states in the order of `values`, up or down, so that most moves go forward."""
    matrix, order = loop.written.matrix.sparse(), _ascending(values)
    weights = np.ones(matrix.count) if matrix.is_function else matrix.weights
    arrays = matrix.starts, matrix.columns, weights
    if _climb(*arrays, values) < 0:
        order = order[::-1].copy()
    lower, upper, pivots, excess = _split(*arrays, float(loop.written.discount), order, lumping)
    system = partial(_preconditioned, lower, upper, pivots, excess)
    found, steps = bicgstab(system, _substituted(lower, right[order]), reduction, most)
    if found is None:
        return None, steps
    solution = np.empty(len(order))
    solution[order] = _substituted(upper, found / pivots)
    return solution, steps


def _ascending(values: Numbers) -> Positions:
    """Nearly `argsort`, and several times as fast: each position rides in its key's last bits."""
    bits, least = len(values).bit_length(), values.min()
    keys: Positions = ((values - least) / (values.max() - least or 1) * 2.0 ** (62 - bits)).astype(
        np.int64
    )
    keys <<= bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= 2**bits - 1
    return keys


@kernel
def _climb(starts: Positions, columns: Positions, weights: Numbers, values: Numbers) -> float:
    """How much likelier a move is to raise the value than to lower it, in a sample of states."""
    total = 0.0
    for state in range(0, len(values), len(values) // 300 + 1):
        for j in range(starts[state], starts[state + 1]):
            total += weights[j] * np.sign(values[columns[j]] - values[state])
    return total


@kernel
def _split(
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    discount: float,
    order: Positions,
    lumping: float,
) -> Any:
    """`L D⁻¹` from its first row and `D⁻¹ U` from its last, as lists of entries; `D`; `2D - A`."""
    count, total = len(order), len(columns)
    rank = np.empty(count, np.uint32)
    for i in range(count):
        rank[uint64(order[i])] = i
    rows, targets = np.empty(total, np.uint32), np.empty(total, np.uint32)
    entries = np.empty(total)
    pivots, excess = np.empty(count), np.empty(count)
    inverses, shares = np.empty(count), np.empty(count)
    low, high, one = uint64(0), uint64(total), uint64(1)
    lows, highs = np.zeros(count + 1, np.int64), np.full(count + 1, total)
    for i in range(count):
        fetch_ahead(starts, columns, weights, order, i)
        state, own, above, lumped = uint64(order[i]), 1.0, 0.0, 0.0
        j, end = uint64(starts[state]), uint64(starts[state + one])
        while j < end:
            target, weight = rank[uint64(columns[j])], discount * weights[j]
            if target < i:
                rows[low], targets[low], entries[low] = i, target, weight * inverses[target]
                low, lumped = low + one, lumped + lumping * weight * shares[target]
            elif target > i:
                high, above = high - one, above + weight
                rows[high], targets[high], entries[high] = i, target, weight
            else:
                own -= weight
            j += one
        pivot = own - lumped if own - lumped > 1e-14 else 1.0
        pivots[i], excess[i] = pivot, 2 * pivot - own
        inverses[i], shares[i] = 1 / pivot, above / pivot
        lows[i + 1], highs[count - 1 - i] = low, high
    for place in range(high, uint64(total)):
        entries[place] *= inverses[rows[place]]
    lower = lows, rows[:low], targets[:low], entries[:low]
    upper = highs - highs[0], rows[high:], targets[high:], entries[high:]
    return lower, upper, pivots, excess


@kernel
def _substituted(triangle: Any, vector: Numbers) -> Numbers:
    """`(I - triangle)⁻¹ vector`, in place."""
    starts, rows, columns, entries = triangle
    if len(rows) < 3 * len(vector):  # Where a short row ends would be mispredicted.
        for j in range(len(rows)):
            vector[rows[j]] += entries[j] * vector[columns[j]]
        return vector
    for k in range(len(vector)):
        if starts[k] < starts[k + 1]:
            total = row_dot(starts, columns, entries, None, None, None, uint64(k), vector)
            vector[rows[starts[k]]] += total
    return vector


@kernel
def _preconditioned(
    lower: Any, upper: Any, pivots: Numbers, excess: Numbers, vector: Numbers
) -> Numbers:
    """`D (D - L)⁻¹ (I - W) (D - U)⁻¹ vector`. Eisenstat's trick reads each entry only once."""
    back = _substituted(upper, vector / pivots)
    out = _substituted(lower, vector - excess * back)
    for i in range(len(out)):
        out[i] += pivots[i] * back[i]
    return out
