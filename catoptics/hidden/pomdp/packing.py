"""The simplex method for small packing programs: maximise `gains @ x`, with `x @ columns <= 1`.

A search solves millions with a dozen rows, where a call to HiGHS costs a thousand times the work.
The same code runs compiled on floats, and interpreted on fractions.
"""

from typing import NamedTuple

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import routine


class Program(NamedTuple):
    """Room for a program and its solution."""

    columns: Numbers
    """`columns[row, k]` is what a unit of the k-th variable takes of that row."""
    gains: Numbers
    profits: Numbers
    inverse: Numbers
    direction: Numbers
    prices: Numbers
    """The dual solution."""
    basis: Positions
    """The variable that is basic in each row. A slack is negative."""
    amounts: Numbers
    """Their values."""


def program(columns: Numbers, gains: Numbers) -> Program:
    size, kind = len(columns), columns.dtype
    direction, prices, amounts = np.zeros((3, size), kind)
    inverse, basis = np.zeros((size, size), kind), np.zeros(size, np.int64)
    return Program(columns, gains, gains.copy(), inverse, direction, prices, basis, amounts)


def simplex(lp: Program, rows: int, count: int, slack: float, most: int) -> int:
    """Pivot until no variable profits by more than `slack`, or `most` times. Returns how often."""
    columns, gains, profits, inverse, direction, prices, basis, amounts = lp
    for i in range(rows):
        basis[i], amounts[i], prices[i] = -1 - i, 1, 0
        for j in range(rows):
            inverse[i, j] = 1 if i == j else 0
    for pivots in range(most):
        for k in range(count):
            profits[k] = gains[k]
        for i in range(rows):
            price = prices[i]
            if price != 0:
                for k in range(count):
                    profits[k] -= price * columns[i, k]
        entering, profit = count, slack
        for k in range(-rows, count):
            own = profits[k] if k >= 0 else -prices[-1 - k]
            if own > profit:
                entering, profit = k, own
                if pivots > 4 * rows:  # Bland's rule, which cannot cycle.
                    break
        if entering == count:
            return pivots
        leaving = -1
        for i in range(rows):
            direction[i] = inverse[i, -1 - entering] if entering < 0 else 0
            for j in range(rows if entering >= 0 else 0):
                direction[i] += inverse[i, j] * columns[j, entering]
            if direction[i] > (1e-11 if slack else 0):
                lead = amounts[i] * direction[leaving] - amounts[leaving] * direction[i]
                if leaving < 0 or lead < 0 or (lead == 0 and basis[i] < basis[leaving]):
                    leaving = i
        if leaving < 0:
            return pivots
        basis[leaving] = entering
        amounts[leaving] /= direction[leaving]
        for j in range(rows):
            inverse[leaving, j] /= direction[leaving]
            prices[j] += profit * inverse[leaving, j]
        for i in range(rows):
            if i != leaving and direction[i] != 0:
                amounts[i] -= direction[i] * amounts[leaving]
                for j in range(rows):
                    inverse[i, j] -= direction[i] * inverse[leaving, j]
    return most


compiled_simplex = routine(simplex)
