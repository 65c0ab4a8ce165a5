"""Approaching a fixpoint by applying K again and again, for as long as that converges quickly."""

import math

import numpy as np

from catoptics.core.scalars import Numbers
from catoptics.numerics import kernels
from catoptics.numerics.compiled import CALL, is_for_one_core
from catoptics.numerics.factors import Whiskered
from catoptics.numerics.layers import Layers


def swept(
    loop: Layers, values: Numbers, reduction: float, enough: float, most: int, may_shift: bool
) -> tuple[Numbers, float]:
    """Sweep until the moves shrink by `reduction` or to `enough`, but only about `most` times.

    Returns the values, and the factor by which a sweep last shrank the moves, or 0 on success.
    Under one discount, constant moves sum in closed form, so only their spread matters.
    """
    discount = loop.discounts[1] if may_shift and loop.is_uniform else 1
    shifts = discount < 1
    done, batch, goal, last = 0, 1, 0.0, math.inf
    while True:
        before = _repeated(loop, values, batch - 1)
        values, done = loop(before), done + batch
        down, up, largest, _ = kernels.extremes(before, values)
        now = up - down if shifts else max(up, -down)
        goal = goal or max(now * reduction, enough, 4 * loop.rounding * largest)
        rate = 0 if now <= goal else min(now / last, 1) ** (1 / batch)
        if now <= goal or done >= most:
            shift = (down + up) / 2 * discount / (1 - discount) if shifts else 0
            return values + shift, rate
        needed = math.log(goal / now) / math.log(rate) if 0 < rate < 1 and goal else most
        longest = 2 + int(CALL / loop.cost) if done == 1 else 2 * done
        batch, last = min(math.ceil(needed), longest, max(most - done, 4)), now


def _repeated(loop: Layers, values: Numbers, times: int) -> Numbers:
    (matrix, reward, discount, *_), *rest = loop.layers
    if times > 1 and not rest and not isinstance(matrix, Whiskered) and is_for_one_core(loop.cost):
        reward = np.zeros(len(values)) if reward is None else reward
        return kernels.repeated_affine(*matrix.packed, reward, float(discount), values, times)
    for _ in range(times):
        values = loop(values)
    return values
