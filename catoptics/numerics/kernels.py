"""The compiled loops over matrices.

A matrix reaches a kernel as `(starts, columns, weights, function, dense, seals)`. Parts that its
storage lacks are `None`, and Numba compiles the branches on them away. Indices are cast to unsigned
integers, which spares the test for negative ones.
"""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import uint64

from catoptics.core.errors import ModelError
from catoptics.core.scalars import EPSILON, Numbers, Positions
from catoptics.numerics.compiled import in_parallel, inner, kernel, prefetch

if TYPE_CHECKING:
    from catoptics.numerics.sparse import Sparse

CHANGED = "the array of transitions was changed after this model was built from it. Build it again"


@inner
def row_dot(
    starts: Any,
    columns: Any,
    weights: Any,
    function: Any,
    dense: Any,
    seals: Any,
    row: Any,
    vector: Numbers,
) -> Any:
    """One row of the matrix times `vector`."""
    total = 0.0
    if starts is not None:
        j, last = uint64(starts[row]), uint64(starts[row + uint64(1)])
        while j < last:
            total += weights[j] * vector[uint64(columns[j])]
            j += uint64(1)
    if function is not None:
        total = vector[uint64(function[row])]
    if dense is not None:
        entries = dense[row]
        for k in range(len(entries)):
            total += entries[k] * vector[k]
        if seals is not None:
            check_seal(entries, seals[0], seals[1][row])
    return total


@inner
def fetch_ahead(starts: Any, columns: Any, weights: Any, rows: Positions, k: int) -> None:
    """In a loop over scattered `rows`, ask early for those that come after the k-th."""
    if starts is not None:
        prefetch(starts, rows[uint64(min(k + 24, len(rows) - 1))])
        begin = starts[uint64(rows[uint64(min(k + 12, len(rows) - 1))])]
        prefetch(columns, begin)
        prefetch(weights, begin)
        prefetch(weights, begin + 7)


@kernel
def affine(
    first: int,
    last: int,
    starts: Any,
    columns: Any,
    weights: Any,
    function: Any,
    dense: Any,
    seals: Any,
    offset: Any,
    scale: float,
    vector: Numbers,
    out: Numbers,
) -> None:
    """`out = offset + scale * (matrix @ vector)`."""
    for k in range(first, last):
        row = uint64(k)
        total = scale * row_dot(starts, columns, weights, function, dense, seals, row, vector)
        out[row] = total if offset is None else offset[row] + total


def along_axis(core: "Sparse", cube: Numbers, offset: Numbers | None, scale: float) -> Numbers:
    """`offset + scale * (core @ cube)` on the middle axis, flattened."""
    left, columns, right = cube.shape
    block = np.ascontiguousarray(cube.swapaxes(0, 1)).reshape(columns, -1)
    places = np.add.outer(np.arange(left) * core.shape[0] * right, np.arange(right)).ravel()
    out = np.empty(core.shape[0] * len(places))
    arguments = core.starts, core.columns, core.weights, block, places, right, offset, scale, out
    in_parallel(_along_axis, core.starts, core.count * len(places) / 4, *arguments)
    return out


@inner
def sum_lines(
    matrix: tuple[Positions, Positions, Numbers], row: int, block: Numbers, totals: Numbers
) -> None:
    """`totals = matrix[row] @ block`. Four lines at a time spare most loads and stores."""
    starts, columns, weights = matrix
    j, end = starts[row], starts[row + 1]
    for k in range(len(totals)):
        totals[k] = 0.0
    while j + 4 <= end:
        a, b, c, d = (
            block[columns[j]],
            block[columns[j + 1]],
            block[columns[j + 2]],
            block[columns[j + 3]],
        )
        p, q, r, s = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for k in range(len(totals)):
            totals[k] += p * a[k] + q * b[k] + r * c[k] + s * d[k]
        j += 4
    for rest in range(j, end):
        a, p = block[columns[rest]], weights[rest]
        for k in range(len(totals)):
            totals[k] += p * a[k]


@kernel
def _along_axis(
    first: int,
    last: int,
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    block: Numbers,
    places: Positions,
    stride: int,
    offset: Numbers | None,
    scale: float,
    out: Numbers,
) -> None:
    totals = np.empty(len(places))
    for row in range(first, last):
        sum_lines((starts, columns, weights), row, block, totals)
        for k in range(len(totals)):
            at = uint64(places[k] + row * stride)
            out[at] = scale * totals[k] if offset is None else offset[at] + scale * totals[k]


@kernel
def repeated_affine(
    starts: Any,
    columns: Any,
    weights: Any,
    function: Any,
    dense: Any,
    seals: Any,
    offset: Numbers,
    scale: float,
    vector: Numbers,
    times: int,
) -> Numbers:
    old, new = vector.copy(), np.empty(len(vector))
    for _ in range(times):
        affine(
            0, len(new), starts, columns, weights, function, dense, seals, offset, scale, old, new
        )
        old, new = new, old
    return old


@kernel
def extremes(old: Numbers, new: Numbers) -> tuple[float, float, float, float]:
    """The least and the greatest of `new - old`, and the largest size in `new` and in `old`."""
    down, up, new_size, old_size, check = _extremes(old, new)
    return down, up, new_size + 0 * check, old_size  # `check` passes a NaN on, as `max` does not.


@partial(kernel, fastmath=True)  # A minimum is vectorised only if NaN may be ignored.
def _extremes(old: Numbers, new: Numbers) -> tuple[float, float, float, float, float]:
    down = up = new[0] - old[0]
    new_size = old_size = check = 0.0
    for k in range(len(new)):
        move, after, before = new[k] - old[k], abs(new[k]), abs(old[k])
        down, up = move if move < down else down, move if move > up else up
        new_size = after if after > new_size else new_size
        old_size = before if before > old_size else old_size
        check += move * 1e-20
    return down, up, new_size, old_size, check


@kernel
def starts_of_rows(starts: Positions, rows: Positions) -> Positions:
    """Where these rows begin when they are laid end to end."""
    new_starts = np.zeros(len(rows) + 1, np.int64)
    for k in range(len(rows)):
        new_starts[k + 1] = new_starts[k] + starts[rows[k] + 1] - starts[rows[k]]
    return new_starts


@kernel
def copy_rows(
    first: int,
    last: int,
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    rows: Positions,
    new_starts: Positions,
    new_columns: Positions,
    new_weights: Numbers,
) -> None:
    for k in range(first, last):
        fetch_ahead(starts, columns, weights, rows, k)
        j, to, end = uint64(starts[rows[k]]), uint64(new_starts[k]), uint64(new_starts[k + 1])
        while to < end:
            new_columns[to], new_weights[to] = columns[j], weights[j]
            j += uint64(1)
            to += uint64(1)


@inner
def check_seal(entries: Numbers, key: Numbers, seal: float) -> None:
    total = 0.0
    for j in range(len(entries)):
        total += entries[j] * key[j]
    if not abs(total - seal) <= 2 * EPSILON * len(entries):
        raise ModelError(CHANGED)


@kernel
def copy_sealed_rows(
    first: int, last: int, weights: Numbers, seals: Any, rows: Positions, out: Numbers
) -> None:
    for k in range(first, last):
        source, target = weights[rows[k]], out[k]
        for j in range(len(source)):
            target[j] = source[j]
        check_seal(target, seals[0], seals[1][rows[k]])


@kernel
def prune(
    starts: Positions, rows_into: Positions, owners: Positions, alive: Positions
) -> Positions:
    """Drop each row that may lead to a state with no row left, until none does."""
    left = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(owners)):
        left[owners[row]] += alive[row]
    dead = [state for state in range(len(left)) if left[state] == 0]
    while dead:
        state = dead.pop()
        for row in rows_into[starts[state] : starts[state + 1]]:
            if alive[row]:
                alive[row] = False
                left[owners[row]] -= 1
                if left[owners[row]] == 0:
                    dead.append(owners[row])
    return alive
