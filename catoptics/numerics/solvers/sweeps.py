"""Approaching a fixpoint by applying K again and again, for as long as that converges quickly."""

import math
from typing import NamedTuple

import numpy as np

from catoptics.core.scalars import Numbers
from catoptics.numerics import kernels
from catoptics.numerics.compiled import CALL, kernel
from catoptics.numerics.factors import Whiskered
from catoptics.numerics.layers import Layers


class Swept(NamedTuple):
    values: Numbers
    remaining: float
    """How many more sweeps, at this rate, would make the moves `enough`; 0 if the goal was met."""
    is_steady: bool
    """Whether the last move has the shape of the first, as a slow eigenvector's would."""
    is_local: bool
    """Whether it is confined to a few states."""


def swept(
    loop: Layers, values: Numbers, reduction: float, enough: float, most: int, may_shift: bool
) -> Swept:
    """Sweep until the moves shrink by `reduction` or to `enough`, but only about `most` times.

    Under one discount, constant moves sum in closed form, so only their spread matters. Where
    the discounts differ, each sweep is `_shifted` instead.
    """
    discount = float(loop.discounts[1]) if may_shift and loop.is_uniform else 1
    shifts, done, batch, start, last = discount < 1, 0, 1, 0.0, math.inf
    given, repeat = values, _repeated
    if may_shift and not loop.is_uniform and loop.is_linear and loop.leaks.min() > 0:
        repeat = _shifted
    while True:
        before = repeat(loop, values, batch - 1)
        values, done = loop(before), done + batch
        down, up, largest, _ = kernels.extremes(before, values)
        if done == 1:
            first, unit = values - before, max(up, -down, 1e-300)
            floor = max(enough, 4 * loop.rounding * largest, 1e-300)
        mean, now, overlap = _moments(before, values, first, unit, shifts)
        span, start = up - down if shifts else max(up, -down), start or now
        if repeat is _shifted and not now <= start:  # Shifts may diverge, unlike plain sweeps.
            values, repeat, done, batch, last = given, _repeated, 0, 1, math.inf
            continue
        excess = min(now / (start * reduction or 1), span / floor)
        if not excess > 1 or done >= most:
            values += mean * discount / (1 - discount) if shifts else 0
            remaining = _sweeps(span / floor, now / start, done - 1) if excess > 1 else 0
            return Swept(values, remaining, overlap > 0.9 * now * start, span > 30 * now * unit)
        needed = min(_sweeps(excess, now / last, batch), most)
        longest = 4 + int(CALL / loop.cost) if done == 1 else 2 * done
        batch, last = min(math.ceil(needed), longest, max(most - done, 4)), now


def _sweeps(factor: float, shrinkage: float, count: int) -> float:
    """How many divide the moves by `factor`, if `count` of them multiply by `shrinkage`."""
    return -count * math.log(factor) / math.log(shrinkage) if 0 < shrinkage < 1 else math.inf


@kernel
def _moments(
    old: Numbers, new: Numbers, first: Numbers, unit: float, centres: bool
) -> tuple[float, float, float]:
    """The mean move, and in units their deviation and their covariance with the first moves."""
    origin, count, scale = (new[0] - old[0]) * centres, len(new), 1 / unit
    total = square = firsts = overlap = 0.0
    for k in range(count):
        move, earlier = (new[k] - old[k] - origin) * scale, (first[k] - first[0] * centres) * scale
        total, square = total + move, square + move * move
        firsts, overlap = firsts + earlier, overlap + move * earlier
    mean = total / count * centres
    deviation = math.sqrt(max(square / count - mean * mean, 0.0))
    return origin + mean * unit, deviation, (overlap - mean * firsts) / count


def _shifted(loop: Layers, values: Numbers, times: int) -> Numbers:
    """Each sweep is from the values plus the constant that brings their mean move to 0."""
    kept, lost = 1 - loop.leaks, loop.leaks.sum()
    with np.errstate(all="ignore"):
        for _ in range(times):
            old, values = values, loop(values)
            values += (values - old).sum() / lost * kept
    return values


def _repeated(loop: Layers, values: Numbers, times: int) -> Numbers:
    (matrix, reward, discount, *_), *rest = loop.layers
    if times > 1 and not rest and not isinstance(matrix, Whiskered) and loop.cost < CALL:
        reward = np.zeros(len(values)) if reward is None else reward
        return kernels.repeated_affine(*matrix.packed, reward, float(discount), values, times)
    for _ in range(times):
        values = loop(values)
    return values
