"""The derivative at 0 of a function from a number to an array, by finite differences.

The step shrinks until each entry's differences agree. At a kink or a jump they never do.

>>> found = difference(lambda t: np.array([np.sin(t), abs(t)]), np.zeros(2), 1e-4, 1e-9)
>>> round(found.slopes.item(0), 12), found.is_rough.tolist()
(1.0, [False, True])
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from catoptics.core.scalars import Mask, Numbers

STEP = 2.0**-12
"""The first step, for a variable of size 1. Truncation and rounding are then both slight."""

FINEST = 2.0**-32
"""The last step, likewise. A kink that is nearer than this counts as one at the point itself."""

_SHRINK = 16
_ENOUGH = 1e-7
"""The disagreement at which to stop, as a share of the slope. The error is about its square."""

_KINK = 1e-4
"""The least change of slope that is refused, as a share of it. A smaller one counts as error."""

_FAR = 207 / 128
"""The outer step over the inner. With 2, rounded values would often lie on a line by chance."""

# Each has the multiples of the step, and weights on f(t) - f(0) for three things: the slope, and
# the third and fourth differences. Those two vanish for a parabola, and measure a kink.
_CENTRAL = (
    np.array([-_FAR, -1, 1, _FAR]),
    np.array([[1, -(_FAR**3), _FAR**3, -1], [-1, _FAR, -_FAR, 1], [1, -(_FAR**2), -(_FAR**2), 1]])
    / (_FAR * (_FAR - 1) * np.array([[2 * _FAR + 2], [2 * _FAR + 2], [1]])),
)
_ONE_SIDED = (
    np.array([1, 2, 3, 4]),
    np.array([[48, -36, 16, -3], [12, -12, 4, 0], [-24, 36, -24, 6]]) / 12,
)


class NoValueThere(Exception):
    """The function has no value there. Its `__cause__` says why."""


class Difference(NamedTuple):
    slopes: Numbers
    errors: Numbers
    is_rough: Mask
    """The entries that have no derivative."""


def difference(
    change: Callable[[float], Numbers],
    noise: Numbers,
    step: float,
    finest: float,
    slack: Numbers | float = 0,
) -> Difference:
    """`change(t)` is `f(t) - f(0)`, and `noise` is the rounding in each entry of `f`.

    A kink within `slack` is let pass.
    """
    change, matters = cache(change), slack < np.inf
    is_sloping = np.zeros(len(noise), bool)
    with suppress(NoValueThere):  # Most models are linear in most parameters, as two values show.
        back, forth = change(-step), change(_FAR * step)
        if (abs(forth + _FAR * back) <= 2 * noise + slack * step).all():
            slopes = (forth - back) / ((1 + _FAR) * step)
            return Difference(slopes, 2 * noise / step, np.zeros(len(noise), bool))
        is_sloping = np.sign(back) * np.sign(forth) < 0
    slopes, gaps, blurs = _estimate(change, noise, step)
    blur, is_falling = blurs, np.zeros(len(noise), bool)
    while True:
        errors, floor = gaps + blurs, _ENOUGH * abs(slopes).max(initial=0, where=matters)
        is_open = (gaps > _ENOUGH * abs(slopes) + slack) & (errors > _SHRINK * blur)
        if not is_open.any() or (step := step / _SHRINK) < finest:
            break
        slope, gap, blur = _estimate(change, noise, step)
        # A function that is rounded, as to float32, is a staircase, and fine steps find it flat.
        is_stair = is_sloping & (slope == 0) & (gap == 0)
        is_better = (gap + blur < errors) & ~is_stair
        is_falling = is_better & (gap + blur < errors / _SHRINK)
        slopes, gaps, blurs = np.where(is_better, (slope, gap, blur), (slopes, gaps, blurs))
    is_rough = ~(gaps <= _KINK * abs(slopes) + floor + slack + 2 * _SHRINK * blurs) & ~is_falling
    return Difference(slopes, errors, is_rough)


def _estimate(
    change: Callable[[float], Numbers], noise: Numbers, step: float
) -> tuple[Numbers, Numbers, Numbers]:
    """The slopes, how far the differences disagree about them, and what rounding does to them."""
    for signed, (multiples, weights) in (step, _CENTRAL), (step, _ONE_SIDED), (-step, _ONE_SIDED):
        try:
            changes = np.array([change(t) for t in (signed * multiples).tolist()])
        except NoValueThere as fault:
            last = fault
        else:
            slopes, third, fourth = weights @ changes / signed
            return slopes, abs(third) + abs(fourth), abs(weights[0]).sum() * noise / step
    raise last
