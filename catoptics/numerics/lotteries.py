"""The compiled loops over groups of floats, which risks and choices are written with."""

import math

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel

_SHORT = 32
"""Entries up to which insertion is the quickest way to sort."""


@kernel
def argsort(first: int, last: int, starts: Positions, values: Numbers, order: Positions) -> None:
    for group in range(first, last):
        begin, end = starts[group], starts[group + 1]
        if end - begin > _SHORT:
            order[begin:end] = begin + np.argsort(values[begin:end], kind="mergesort")
            continue
        for entry in range(begin, end):
            place = entry
            while place > begin and values[order[place - 1]] > values[entry]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = entry


@kernel
def sum_before(first: int, last: int, starts: Positions, values: Numbers, sums: Numbers) -> None:
    for group in range(first, last):
        total = 0.0
        for entry in range(starts[group], starts[group + 1]):
            sums[entry] = total
            total += values[entry]


@kernel
def entropic(
    first: int,
    last: int,
    starts: Positions,
    payoffs: Numbers,
    chances: Numbers,
    aversion: float,
    worth: Numbers,
    weights: Numbers,
) -> None:
    """`-log(Σ p exp(-aversion * x)) / aversion`, measured from the outcome that dominates it."""
    for group in range(first, last):
        begin, end = starts[group], starts[group + 1]
        low = high = payoffs[begin]
        for entry in range(begin + 1, end):
            low, high = min(low, payoffs[entry]), max(high, payoffs[entry])
        base, steepness = low if aversion > 0 else high, abs(aversion) * (high - low)
        total = excess = 0.0
        if steepness < 1e-17:  # The mean, to the last digit.
            for entry in range(begin, end):
                weights[entry] = chances[entry]
                excess += chances[entry] * (payoffs[entry] - base)
            worth[group] = base + excess
            continue
        for entry in range(begin, end):
            exponent = aversion * (base - payoffs[entry])
            if steepness < 1:  # The sum is near 1, and only its difference from 1 has the digits.
                change = chances[entry] * math.expm1(exponent)
                weights[entry], excess = chances[entry] + change, excess + change
            else:
                weights[entry] = chances[entry] * math.exp(exponent)
            total += weights[entry]
        worth[group] = base - (math.log1p(excess) if steepness < 1 else math.log(total)) / aversion
        for entry in range(begin, end):
            weights[entry] /= total
