"""Approaching a fixpoint by applying K again and again, for as long as that converges quickly."""

import math

import numpy as np

from catoptics.categories.matrices import kernels
from catoptics.categories.matrices.compiled import CALL, is_for_one_core
from catoptics.categories.matrices.factors import Whiskered
from catoptics.core.scalars import Numbers
from catoptics.optics.backup import Backup


def swept(
    loop: Backup, values: Numbers, reduction: float, enough: float, most: int, may_shift: bool
) -> tuple[Numbers, bool]:
    """Sweep until the moves shrink by `reduction` or to `enough`, if `most` sweeps can do that.

    Under one discount, constant moves sum in closed form, so only their spread matters.
    """
    discount = loop.discounts[1]
    shifts = may_shift and loop.is_uniform and discount < 1
    least_batch = 2 + int(CALL / loop.cost)
    done, batch, goal, last = 0, 1, 0.0, math.inf
    while True:
        before = _repeated(loop, values, batch - 1)
        values, done = loop(before), done + batch
        down, up, largest, _ = kernels.extremes(before, values)
        now = up - down if shifts else max(up, -down)
        goal = goal or max(now * reduction, enough, 4 * loop.rounding * largest)
        needed: float = most
        if 0 < goal < now < last < math.inf:
            needed = batch * math.log(goal / now) / math.log(now / last)
        if now <= goal or (done > least_batch + 1 and done + needed > most):
            shift = (down + up) / 2 * discount / (1 - discount) if shifts else 0
            return values + shift, now <= goal
        batch, last = least_batch if done == 1 else min(math.ceil(needed), 2 * done), now


def _repeated(loop: Backup, values: Numbers, times: int) -> Numbers:
    (matrix, reward, discount, _), *rest = loop.layers
    if times > 1 and not rest and not isinstance(matrix, Whiskered) and is_for_one_core(loop.cost):
        reward = np.zeros(len(values)) if reward is None else reward
        return kernels.repeated_affine(*matrix.packed, reward, float(discount), values, times)
    for _ in range(times):
        values = loop(values)
    return values
