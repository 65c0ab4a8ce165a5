"""The compiled loops over matrices.

A matrix reaches a kernel as `(starts, columns, weights, function, dense, seals)`. Parts that its
storage lacks are `None`, and Numba compiles the branches on them away. Indices are cast to unsigned
integers, which spares the test for negative ones.
"""

from typing import Any

import numpy as np
from numpy import uint64

from catoptics.categories.matrices.compiled import kernel
from catoptics.core.errors import ModelError
from catoptics.core.scalars import EPSILON, Numbers, Positions

CHANGED = "the array of transitions was changed after this model was built from it. Build it again"


@kernel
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
        j, to, end = uint64(starts[rows[k]]), uint64(new_starts[k]), uint64(new_starts[k + 1])
        while to < end:
            new_columns[to], new_weights[to] = columns[j], weights[j]
            j += uint64(1)
            to += uint64(1)


@kernel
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
def survey(
    first: int, last: int, weights: Numbers, key: Numbers, sums: Numbers, seals: Numbers
) -> tuple[int, int]:
    """In one pass: each row's sum and seal, and how many entries are positive and negative."""
    positive = negative = 0
    for row in range(first, last):
        entries, total, seal = weights[row], 0.0, 0.0
        for j in range(len(entries)):
            total += entries[j]
            seal += entries[j] * key[j]
            positive += entries[j] > 0
            negative += entries[j] < 0
        sums[row], seals[row] = total, seal
    return positive, negative


@kernel
def classify(
    starts: Positions, columns: Positions, bits: Positions, rows: Positions, most: int
) -> tuple[Positions, Positions]:
    """Each row's class of equal rows, and the first row of each; no rows if classes pass `most`."""
    slots = 1 << int(np.log2(most + 1) + 2)
    table = np.full(slots, -1, np.int32)
    classes, firsts, found = np.empty(len(rows), np.int32), np.empty(most, np.int64), 0
    for k in range(len(rows)):
        begin = uint64(starts[rows[k]])
        length = uint64(starts[rows[k] + 1]) - begin
        digest = uint64(0)
        for j in range(begin, begin + length):
            word = (bits[j] ^ (bits[j] >> uint64(31))) + uint64(columns[j]) * uint64(0x9E3779B9)
            word *= uint64(0xBF58476D1CE4E5B9)
            digest += word ^ (word >> uint64(29))
        slot = int((digest * uint64(0x94D049BB133111EB)) >> uint64(33)) & (slots - 1)
        while table[slot] >= 0:
            row = firsts[table[slot]]
            other = uint64(starts[row])
            if uint64(starts[row + 1]) - other == length:
                differs = False
                for j in range(length):
                    ours, theirs = begin + uint64(j), other + uint64(j)
                    differs |= (bits[ours] != bits[theirs]) | (columns[ours] != columns[theirs])
                if not differs:
                    break
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            if found == most:
                return classes[:0], firsts[:0]
            table[slot], firsts[found] = found, rows[k]
            found += 1
        classes[k] = table[slot]
    return classes, firsts[:found]
