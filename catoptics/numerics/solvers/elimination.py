"""Compiled loops that eliminate the states of a chain in turn. Nothing here subtracts.

Row `i` keeps columns `firsts[i]` to `stops[i]`, with column `j` at `cells[origins[i] + j]`,
and its last column in `lasts[i]`. Once eliminated, it holds the flows to earlier states, then where
it goes on leaving for a later one. `exits[i]` is the chance that it does.
"""

import math
from typing import TypeAlias

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel

Store: TypeAlias = tuple[Numbers, Positions, Positions, Positions, Numbers, Numbers]
"""`cells`, `origins`, `firsts`, `stops`, `lasts` and `exits`."""


@kernel
def envelope(
    starts: Positions, columns: Positions, numbers: Positions
) -> tuple[Positions, Positions]:
    size = len(numbers)
    firsts = np.arange(size)
    stops = firsts + 1
    for row in range(size):
        i = numbers[row]
        for entry in range(starts[row], starts[row + 1]):
            j = numbers[columns[entry]]
            if j < size - 1:
                firsts[i], stops[i] = min(firsts[i], j), max(stops[i], j + 1)
    for i in range(1, size):
        stops[i] = max(stops[i], stops[i - 1])
    return firsts, stops


@kernel
def fill(
    starts: Positions, columns: Positions, weights: Numbers, numbers: Positions, store: Store
) -> None:
    cells, origins, _, _, lasts, _ = store
    for row in range(len(numbers)):
        i = numbers[row]
        for entry in range(starts[row], starts[row + 1]):
            j = numbers[columns[entry]]
            if j < len(numbers) - 1:
                cells[origins[i] + j] += weights[entry]
            else:
                lasts[i] += weights[entry]


@kernel
def eliminate(first: int, stop: int, store: Store) -> bool:
    """Whether each of these rows has a chance of leaving that floats can hold."""
    cells, origins, firsts, stops, lasts, exits = store
    for i in range(first, stop):
        origin, reach = origins[i], stops[i]
        for k in range(firsts[i], i):
            flow = cells[origin + k]
            if flow != 0:
                onward = cells[origins[k] + k + 1 : origins[k] + stops[k]]
                ours = cells[origin + k + 1 : origin + stops[k]]
                for j in range(len(onward)):
                    ours[j] += flow * onward[j]
                lasts[i] += flow * lasts[k]
        if i < len(exits) - 1:
            while reach > i + 1 and cells[origin + reach - 1] == 0:
                reach -= 1
            later = cells[origin + i + 1 : origin + reach]
            stops[i], exits[i] = reach, later.sum() + lasts[i]
            if exits[i] < 1e-290:
                return False
            later /= exits[i]
            lasts[i] /= exits[i]
    return True


@kernel
def balance(store: Store) -> Numbers:
    """The shares, from the last back. Each has its own exponent: they can span any range."""
    cells, origins, firsts, _, _, exits = store
    size = len(exits)
    shares, powers = np.zeros(size), np.zeros(size, np.int64)
    shares[-1] = exits[-1] = 1.0
    for i in range(size - 1, -1, -1):
        share, power = math.frexp(shares[i])
        share, more = math.frexp(share / exits[i])
        power += more + powers[i]
        powers[i] = (power + 32) // 64 * 64  # Neighbours then mostly have the same.
        share = shares[i] = math.ldexp(share, power - powers[i])
        for k in range(firsts[i], i):
            inflow, gap = share * cells[origins[i] + k], powers[i] - powers[k]
            if gap == 0 or inflow == 0:
                shares[k] += inflow
            elif gap > 0 or shares[k] == 0:
                shares[k], powers[k] = math.ldexp(shares[k], -gap) + inflow, powers[i]
            else:
                shares[k] += math.ldexp(inflow, gap)
    highest = powers[shares > 0].max()
    for i in range(size):
        shares[i] = math.ldexp(shares[i], powers[i] - highest)
    return shares


@kernel
def totals(store: Store, values: Numbers) -> None:
    """First what each state is paid until it comes to a later one, and then all that follows."""
    cells, origins, firsts, stops, _, exits = store
    for i in range(len(values) - 1):
        values[i] += _dot(cells[origins[i] + firsts[i] : origins[i] + i], values[firsts[i] : i])
        values[i] /= exits[i]
    for i in range(len(values) - 2, -1, -1):
        later = cells[origins[i] + i + 1 : origins[i] + stops[i]]
        values[i] += _dot(later, values[i + 1 : stops[i]])


@kernel
def _dot(one: Numbers, two: Numbers) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * two[k]
    return total
