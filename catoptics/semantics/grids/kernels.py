"""The inner loops of the endogenous grid method."""

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel

_SWEEPS = 100


@kernel
def saving(
    knots: Numbers,
    saved: Numbers,
    floors: Numbers,
    rows: Positions,
    states: Numbers,
    caps: Numbers,
    tangent: tuple[Positions, Numbers] | None,
) -> Numbers:
    """What is saved at each of `states`, whose k-th row is in the finite state `rows[k]`.

    `tangent` is given the first of the two knots that it is read from, and how fast it falls as
    each of them rises.
    """
    found, size = np.empty(states.shape), len(saved)
    for k in range(len(rows)):
        line, floor, cell = knots[rows[k]], floors[rows[k]], uint64(0)
        last, one = uint64(size - 2), uint64(1)
        for i in range(states.shape[1]):
            x = states[k, i]
            if x < line[cell] or x > line[min(cell + uint64(8), last)]:
                cell = uint64(min(max(np.searchsorted(line, x) - 1, 0), size - 2))
            while cell < last and x > line[cell + one]:
                cell += one
            s, slope, width = floor, 0.0, line[cell + one] - line[cell]
            if x > line[cell] and width > 0:
                slope = (saved[cell + one] - saved[cell]) / width
                s = saved[cell] + slope * (x - line[cell])
            found[k, i] = min(max(s, floor), caps[k, i])
            if tangent is not None:
                far = (s - saved[cell]) / width if slope else 0.0
                is_free = found[k, i] == s
                tangent[0][k, i] = rows[k] * size + np.int64(cell)
                tangent[1][k, i, 0], tangent[1][k, i, 1] = is_free * (slope - far), is_free * far
    return found


@kernel
def gauss_seidel(
    gives: Numbers, weights: Numbers, firsts: Positions, rates: Numbers, right: Numbers, goal: float
) -> tuple[Numbers, bool]:
    """The `x` with `x = right + gives * (weights @ (rates · x[firsts]))`, and whether it was found.

    Up and down the knots in turn, so that one sweep follows a whole run of saving or dissaving.
    """
    rows, size = right.shape
    x, pulled = right.copy(), np.empty(len(firsts))
    flat, first_move = x.reshape(-1), 0.0
    for sweep in range(_SWEEPS):
        move = 0.0
        for step in range(size):
            i = size - 1 - step if sweep % 2 else step
            for k in range(len(firsts)):
                at = uint64(firsts[k, i])
                pulled[k] = rates[k, i, 0] * flat[at] + rates[k, i, 1] * flat[at + uint64(1)]
            for row in range(rows):
                total = 0.0
                for k in range(len(firsts)):
                    total += weights[row, k] * pulled[k]
                total = right[row, i] + gives[row, i] * total
                move, x[row, i] = move + abs(total - x[row, i]), total
        first_move = first_move or move
        if move <= goal * first_move:
            return x, True
    return x, move <= 0.03 * first_move


@kernel
def is_rising(knots: Numbers) -> bool:
    """Whether no row falls, and none has `-inf` or NaN."""
    is_so = True
    for line in knots:
        is_so &= line[0] > -np.inf
        for i in range(1, len(line)):
            is_so &= line[i] >= line[i - 1]
    return is_so


@kernel
def spans(
    knots: Numbers, lowest: Positions, highest: Positions, lows: Numbers, high: float
) -> bool:
    """Whether the knots at these flat positions lie at or beyond these ends, in every row."""
    flat, is_so = knots.reshape(-1), True
    for row in range(len(lows)):
        is_so &= flat[lowest[row]] <= lows[row] and flat[highest[row]] >= high
    return is_so
