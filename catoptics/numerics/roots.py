"""Square roots of covariances, which may be singular.

A table has a row for each variable, which it writes as a sum of independent standard normals, one
for each column. Rotating the columns changes no distribution. Once the table is triangular, the
first columns hold what the first variables reveal, so conditioning on them subtracts nothing.
Every test here compares a row with itself, and so is the same in any units.
"""

import math

import numpy as np

from catoptics.core.scalars import EPSILON, Numbers
from catoptics.numerics.compiled import inner, kernel, routine

CANCELLED = 2.0**-40
"""The share of its terms' standard deviations below which a sum is taken to have no noise."""


@kernel
def roots(covariances: Numbers) -> Numbers:
    """For each matrix, an `L` with `L @ L.T` equal to it. Its columns past the rank are zero."""
    out, size = np.zeros(covariances.shape), covariances.shape[1]
    for k in range(len(covariances)):
        whole, left, root = covariances[k], covariances[k].copy(), out[k]
        for column in range(size):
            pivot, most = -1, 16 * size * EPSILON
            for i in range(size):
                if whole[i, i] > 0 and left[i, i] / whole[i, i] > most:
                    pivot, most = i, left[i, i] / whole[i, i]
            if pivot < 0:
                break
            for i in range(size):
                root[i, column] = left[i, pivot] / math.sqrt(left[pivot, pivot])
            for i in range(size):
                for j in range(size):
                    is_done = i == pivot or j == pivot
                    left[i, j] = 0.0 if is_done else left[i, j] - root[i, column] * root[j, column]
    return out


@routine
def triangularise(table: Numbers, first: int, last: int, rank: int, floors: Numbers) -> int:
    """Rotate the columns from `rank` on, until each of the rows `first:last` adds at most one.

    A row adds none if what is left of it is within its floor. The new rank is returned.
    """
    for row in range(first, last):
        if rank == table.shape[1]:
            break
        ours, pivot, largest = table[row, rank:], 0, 0.0
        for j in range(len(ours)):
            if not abs(ours[j]) <= largest:
                pivot, largest = j, abs(ours[j])
        if largest <= floors[row]:
            for j in range(len(ours)):
                ours[j] = 0.0
        else:
            _reflect(table, row, rank, pivot)
            rank += 1
    return rank


@inner
def _reflect(table: Numbers, row: int, rank: int, pivot: int) -> None:
    """Householder's reflection about the row's largest entry, which keeps small ones accurate."""
    ours = table[row, rank:]
    lead, squares = ours[pivot], 1.0
    ours[pivot] = ours[0]
    ours[0], end = 0.0, len(ours)
    while end > 1 and ours[end - 1] == 0:
        end -= 1
    for j in range(end):
        ours[j] /= lead
        squares += ours[j] ** 2
    length = math.sqrt(squares)
    along, across = math.copysign(1 / length, lead), 1 / (length * (1 + length))
    # Three rows share each pass over ours. Past the end, the last row stands in more than once.
    last = len(table) - 1
    for below in range(row + 1, last + 1, 3):
        x, y = table[below, rank:], table[min(below + 1, last), rank:]
        z = table[min(below + 2, last), rank:]
        heads, firsts = (x[pivot], y[pivot], z[pivot]), (x[0], y[0], z[0])
        x[pivot], y[pivot], z[pivot] = firsts
        a, b, c = heads
        for j in range(end):
            a, b, c = a + x[j] * ours[j], b + y[j] * ours[j], c + z[j] * ours[j]
        p, q = (a + heads[0] * length) * across, (b + heads[1] * length) * across
        r = (c + heads[2] * length) * across
        for j in range(end):
            x[j], y[j], z[j] = x[j] - p * ours[j], y[j] - q * ours[j], z[j] - r * ours[j]
        x[0], y[0], z[0] = a * along, b * along, c * along
    for j in range(end):
        ours[j] = 0.0
    ours[0] = abs(lead) * length


@inner
def size_of(row: Numbers) -> float:
    """A variable's standard deviation, within a small factor, and with no square to overflow."""
    total = 0.0
    for j in range(len(row)):
        total += abs(row[j])
    return total


@inner
def is_settled(new: Numbers, old: Numbers) -> bool:
    """Whether two triangular roots differ only by the rounding of each row."""
    for i in range(len(new)):
        gap = 0.0
        for j in range(new.shape[1]):
            gap += abs(new[i, j] - old[i, j])
        if not gap <= 8 * EPSILON * size_of(new[i]):
            return False
    return True
