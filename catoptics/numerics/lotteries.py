"""The compiled loops over groups of floats, which risks and choices are written with."""

import math

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel
from catoptics.numerics.kernels import row_dot

_SHORT = 32
"""Entries up to which insertion is the quickest way to sort."""

_BLOCK = 256

_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
"""Those terms of `exp` which reach the last digit, within `log(2) / 2` of 0."""


@kernel
def reduced(starts: Positions, values: Numbers, adds: bool, sign: float) -> Numbers:
    """Each group's sum, or else its maximum, or with a `sign` of -1 its minimum. NaN is kept."""
    found = np.empty(len(starts) - 1)
    for group in range(len(found)):
        entry, end = uint64(starts[group]), uint64(starts[group + 1])
        total, best, is_nan = 0.0, -np.inf, False
        while entry < end:
            value = values[entry]
            total, best, is_nan = total + value, max(best, sign * value), is_nan | (value != value)
            entry += uint64(1)
        found[group] = total if adds or is_nan else sign * best
    return found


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
                weights[entry] = chances[entry] * (math.exp(exponent) if exponent else 1.0)
            total += weights[entry]
        worth[group] = base - (math.log1p(excess) if steepness < 1 else math.log(total)) / aversion
        for entry in range(begin, end):
            weights[entry] /= total


@kernel
def entropic_of_states(
    first: int,
    last: int,
    starts: Positions,
    columns: Positions,
    chances: Numbers,
    odds: Numbers,
    excesses: Numbers,
    logs: Numbers,
    weights: Numbers | None,
) -> None:
    """`log Σ p odds` for each row, and each entry's share of the sum if `weights` wants them.

    `excesses` are `odds - 1`, with all their digits.
    """
    for row in range(uint64(first), uint64(last)):
        total = row_dot(starts, columns, chances, None, None, None, row, excesses)
        if total > -0.9:  # `log1p` is slower, and is needed only near 0.
            logs[row] = math.log1p(total) if abs(total) < 0.1 else math.log(1 + total)
            total += 1
        else:
            total = row_dot(starts, columns, chances, None, None, None, row, odds)
            logs[row] = math.log(total)
        if weights is not None:
            for entry in range(uint64(starts[row]), uint64(starts[row + uint64(1)])):
                weights[entry] = chances[entry] * odds[uint64(columns[entry])] / total


@kernel
def worst(
    first: int,
    last: int,
    starts: Positions,
    payoffs: Numbers,
    lower: Numbers,
    room: Numbers,
    scales: tuple[float, float, float],
    worth: Numbers,
    weights: Numbers,
) -> None:
    """Nature's best reply within limits, for short lotteries: comparing all pairs beats sorting."""
    floor, width, extra = scales
    for group in range(uint64(first), uint64(last)):
        begin, end = uint64(starts[group]), uint64(starts[group + uint64(1)])
        left, total, least = 1.0, 0.0, begin
        for entry in range(begin, end):
            left -= floor * lower[entry]
            least = uint64(entry) if payoffs[entry] < payoffs[least] else least
        for entry in range(begin, end):
            payoff, taken, other = payoffs[entry], 0.0, begin
            while other < end:
                is_worse = (payoffs[other] < payoff) | (
                    (payoffs[other] == payoff) & (other < entry)
                )
                taken += room[other] * is_worse
                other += uint64(1)
            own = extra * (entry == least)
            share = min(max(left - width * taken - (extra - own), 0.0), width * room[entry] + own)
            weights[entry] = floor * lower[entry] + share
            total += weights[entry] * payoff
        worth[group] = total


@kernel
def logit(
    first: int,
    last: int,
    starts: Positions,
    q: Numbers,
    scale: float,
    values: Numbers,
    chances: Numbers,
    bonuses: Numbers,
) -> None:
    """Each state's log-sum-exp, its softmax, and the entropy of that times the scale."""
    for block in range(first, last, _BLOCK):  # A block stays in the cache through three passes.
        stop = min(block + _BLOCK, last)
        for state in range(uint64(block), uint64(stop)):
            begin, end = uint64(starts[state]), uint64(starts[state + uint64(1)])
            best, entry = q[begin], begin
            while (entry := entry + uint64(1)) < end:
                best = max(best, q[entry])
            values[state], entry = best, begin
            while entry < end:
                chances[entry] = q[entry] - best if q[entry] < best else 0.0
                entry += uint64(1)
        _exp(chances[starts[block] : starts[stop]], scale)
        for state in range(uint64(block), uint64(stop)):
            begin, end = uint64(starts[state]), uint64(starts[state + uint64(1)])
            best, total, regret, entry = values[state], 0.0, 0.0, begin
            while entry < end:
                total += chances[entry]
                regret += chances[entry] * min(best - q[entry], 1e308)
                entry += uint64(1)
            surplus, share, entry = scale * math.log(total), 1 / total, begin
            values[state], bonuses[state] = best + surplus, surplus + regret * share
            while entry < end:
                chances[entry] *= share
                entry += uint64(1)


@kernel
def _exp(gaps: Numbers, scale: float) -> None:
    """`exp(gap / scale)` in place, for gaps of at most 0, in a form that runs on vector units."""
    powers = np.empty(len(gaps), np.int64)
    for k in range(len(gaps)):
        x = max(gaps[k] / scale, -709.0)
        twos = np.floor(x * (1 / math.log(2)) + 0.5)
        rest, total = x - twos * math.log(2), 0.0
        for coefficient in _SERIES:
            total = total * rest + coefficient
        gaps[k], powers[k] = total, np.int64(np.int32(twos) + 1023) << 52
    gaps *= powers.view(np.float64)


@kernel
def merged_product(
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    next_starts: Positions,
    next_columns: Positions,
    next_weights: Numbers,
    width: int,
    most: int,
) -> tuple[Positions, Positions, Numbers]:
    """The product of two sparse matrices, by Gustavson's method. It has at most `most` entries."""
    ends, places = np.zeros(len(starts), np.int64), np.full(width, -1, np.int64)
    found, sums, count = np.empty(most, next_columns.dtype), np.empty(most), 0
    for row in range(len(starts) - 1):
        opening = count
        for entry in range(uint64(starts[row]), uint64(starts[row + 1])):
            middle, weight = uint64(columns[entry]), weights[entry]
            k, end = uint64(next_starts[middle]), uint64(next_starts[middle + uint64(1)])
            while k < end and weight != 0:
                column = uint64(next_columns[k])
                if places[column] < opening:
                    places[column], found[uint64(count)], sums[uint64(count)] = count, column, 0.0
                    count += 1
                sums[uint64(places[column])] += weight * next_weights[k]
                k += uint64(1)
        ends[row + 1] = count
    return ends, found[:count], sums[:count]
