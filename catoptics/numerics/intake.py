"""Reading a caller's large matrix of floats, in as few passes over its memory as can be."""

from typing import Any

import numpy as np
from numpy import uint64

from catoptics.core.scalars import EPSILON, Numbers, Positions
from catoptics.numerics.compiled import in_parallel, inner, kernel
from catoptics.numerics.sparse import Sparse


def copy_if_stochastic(matrix: Sparse) -> Sparse | None:
    """A copy, if every row is a distribution just as it stands."""
    columns, weights = np.empty_like(matrix.columns), np.empty(matrix.count)
    given = matrix.starts, matrix.columns, matrix.weights, matrix.shape[1]
    if not all(in_parallel(_copy, matrix.shape[0], matrix.count, *given, columns, weights)):
        return None
    return Sparse(matrix.shape[1], columns, matrix.starts.copy(), weights)


def repeated_rows(matrix: Sparse) -> tuple[Positions, Positions] | None:
    """Each row's class of equal rows and one row of each, if a quarter or fewer differ."""
    n_rows, most = matrix.shape[0], matrix.shape[0] // 4 + 1
    arrays = matrix.starts, matrix.columns, np.ascontiguousarray(matrix.weights).view(np.uint64)

    def classified(rows: Positions, most: int) -> tuple[Positions, Positions]:
        classes = np.empty(len(rows), np.int32)
        return classes, _classify(0, len(rows), most, *arrays, rows, classes)[1]

    # If a quarter of the rows or fewer are distinct, this many meet in 128 pairs or more.
    sample = np.unique(np.random.default_rng(0).integers(n_rows, size=int(8 * n_rows**0.5)))
    if not len(classified(sample, max(len(sample) - 32, 1))[1]):
        return None
    classes = np.empty(n_rows, np.int32)
    slices = in_parallel(_classify, n_rows, matrix.count, most, *arrays, None, classes)
    if not all(len(examples) for _, examples in slices):
        return None
    merged, distinct = classified(np.concatenate([examples for _, examples in slices]), most)
    if not len(distinct):
        return None
    for part, examples in slices:
        if part.start:
            classes[part] = merged[classes[part]]
        merged = merged[len(examples) :]
    return classes, distinct


@kernel
def _copy(
    first: int,
    last: int,
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    n_columns: int,
    new_columns: Positions,
    new_weights: Numbers,
) -> bool:
    is_valid = True
    for block in range(first, last, 256):  # Small enough to be summed while it is in the cache.
        end = min(block + 256, last)
        for j in range(uint64(starts[block]), uint64(starts[end])):
            column, weight = columns[j], weights[j]
            new_columns[j], new_weights[j] = column, weight
            is_valid &= (weight > 0) & (column >= 0) & (column < n_columns)
        for row in range(block, end):
            total = 0.0
            for j in range(uint64(starts[row]), uint64(starts[row + 1])):
                total += new_weights[j]
            is_valid &= abs(total - 1) <= EPSILON * (starts[row + 1] - starts[row])
    return is_valid


def _classify(first: int, last: int, most: int, *arrays: Any) -> tuple[slice, Positions]:
    """The slice, and one row of each of its classes; no rows if they pass `most`."""
    table = np.zeros(1 << (most.bit_length() + 1), np.int32)  # A class, plus 1.
    examples, follower = np.empty(most, np.int64), np.zeros(most, np.int32)
    return slice(first, last), examples[
        : _sort_out(first, last, table, examples, follower, *arrays)
    ]


@inner
def _sort_out(
    first: int,
    last: int,
    table: Positions,
    examples: Positions,
    follower: Positions,
    starts: Positions,
    columns: Positions,
    bits: Positions,
    rows: Any,
    classes: Positions,
) -> int:
    slots, found, previous = len(table), 0, 0
    for k in range(first, last):
        row = k if rows is None else rows[k]
        kind = follower[previous]  # Rows tend to repeat in runs, and then need no hashing.
        if not (found and _are_equal(starts, columns, bits, row, examples[kind])):
            slot = _digest(starts, columns, bits, row) & (slots - 1)
            while table[slot] and not _are_equal(
                starts, columns, bits, row, examples[table[slot] - 1]
            ):
                slot = (slot + 1) & (slots - 1)
            if not table[slot]:
                if found == len(examples):
                    return 0
                table[slot] = found = found + 1
            kind = follower[previous] = table[slot] - 1
        classes[k] = previous = kind
        examples[kind] = row  # The latest row of a class is the likeliest to be in the cache.
    return found


@inner
def _digest(starts: Positions, columns: Positions, bits: Positions, row: int) -> Any:
    digest = uint64(0)
    for j in range(uint64(starts[row]), uint64(starts[row + 1])):
        word = (bits[j] ^ (bits[j] >> uint64(31))) + uint64(columns[j]) * uint64(0x9E3779B9)
        word *= uint64(0xBF58476D1CE4E5B9)
        digest += word ^ (word >> uint64(29))
    return np.int64((digest * uint64(0x94D049BB133111EB)) >> uint64(33))


@inner
def _are_equal(starts: Positions, columns: Positions, bits: Positions, one: int, two: int) -> Any:
    j, end, other = uint64(starts[one]), uint64(starts[one + 1]), uint64(starts[two])
    is_equal = end - j == uint64(starts[two + 1]) - other
    while j < end and is_equal:
        is_equal = (bits[j] == bits[other]) & (columns[j] == columns[other])
        j, other = j + uint64(1), other + uint64(1)
    return is_equal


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
