"""The derivative at 0 of a function from a number to an array, by finite differences.

The step shrinks until each entry's differences agree. At a kink or a jump they never do.

>>> found = difference(lambda t: np.array([np.sin(t), abs(t)]), np.zeros(2), 1e-4, 1e-9)
>>> round(found.slopes.item(0), 12), found.is_rough.tolist()
(1.0, [False, True])
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from catoptics.core.scalars import Mask, Numbers
from catoptics.derivatives.stairs import has_jump

STEP = 2.0**-12
"""The first step, for a variable of size 1. Truncation and rounding are then both slight."""

FINEST = 2.0**-32
"""The last step, likewise. A kink that is nearer than this counts as one at the point itself."""

REACH = 1024 * (1 + 5**0.5) / 2
"""How many steps away to look for a slope that rounding hides from the differences."""

_SHRINK = 16
_ENOUGH = 1e-7
"""The disagreement at which to stop, as a share of the slope. The error is about its square."""

_KINK = 1e-4
"""The least change of slope that is refused, as a share of it. A smaller one counts as error."""

_FAR = 848_315 / 2**19
"""The outer step over the inner. With a simple ratio, rounded values would often lie on a line."""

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


class Staircase(Exception):
    """An entry moves by jumps, which the differences miss."""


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
    reach: float = _FAR,
) -> Difference:
    """`change(t)` is `f(t) - f(0)`, and `noise` is the rounding in each entry of `f`.

    A kink within `slack` is let pass. It raises `Staircase` if it finds one within `reach` steps.
    """
    change = cache(change)
    far = _furthest(change, reach * step, _FAR * step)
    with suppress(NoValueThere):  # Most models are linear in most parameters, as two values show.
        slopes = change(far) / far
        if (abs(change(-step) + slopes * step) <= 2 * noise + slack * step).all():
            return Difference(slopes, 2 * noise / step, np.zeros(len(noise), bool))
    found = _refined(change, noise, step, finest, slack)
    if abs(far) > _FAR * step and not found.is_rough.any():
        with suppress(NoValueThere):
            for distance in far, far / _SHRINK:
                _require_no_staircase(change, found, noise, step, distance, finest, slack)
    return found


def _furthest(change: Callable[[float], Numbers], most: float, least: float) -> float:
    """A distant point at which the function has a value, on either side."""
    while most > least:
        for far in most, -most:
            with suppress(NoValueThere):
                change(far)
                return far
        most /= _SHRINK
    return least


def _refined(
    change: Callable[[float], Numbers],
    noise: Numbers,
    step: float,
    finest: float,
    slack: Numbers | float,
) -> Difference:
    """Each entry's best estimate, as the step shrinks."""
    slopes, gaps, blurs = _estimate(change, noise, step)
    blur, is_falling, matters = blurs, np.zeros(len(noise), bool), slack < np.inf
    steps, scatter = np.full(len(noise), step), np.zeros(len(noise))
    while True:
        errors, floor = gaps + blurs, _ENOUGH * abs(slopes).max(initial=0, where=matters)
        is_open = (gaps > _ENOUGH * abs(slopes) + slack) & (errors > _SHRINK * blur)
        if not is_open.any() or (step := step / _SHRINK) < finest:
            break
        slope, gap, blur = _estimate(change, noise, step)
        # Rounding makes a staircase. Fine steps find it flat, and contradict a sound estimate.
        is_stair = (gaps <= _KINK * abs(slopes)) & (abs(slope - slopes) > _SHRINK * errors)
        is_better = (gap + blur < errors) & ~is_stair
        is_falling = is_better & (gap + blur < errors / _SHRINK)
        # A finer step that does worse has met noise. It is in the coarser values too, whose
        # differences may have agreed by chance.
        scatter = np.where(is_better, 0, np.maximum(scatter, gap * step))
        slopes, gaps, blurs = np.where(is_better, (slope, gap, blur), (slopes, gaps, blurs))
        steps[is_better] = step
    is_rough = ~(gaps <= _KINK * abs(slopes) + floor + slack + 2 * _SHRINK * blurs) & ~is_falling
    return Difference(slopes, errors + 2 * scatter / steps, is_rough)


def _require_no_staircase(
    change: Callable[[float], Numbers],
    found: Difference,
    noise: Numbers,
    step: float,
    far: float,
    finest: float,
    slack: Numbers | float,
) -> None:
    """Where a distant value is not as the near ones predict, look for two jumps on the way."""
    near = math.copysign(step, far)
    bend = (change(near) / near - found.slopes) / near
    miss = abs(change(far) / far - found.slopes - bend * far)
    # The error of a smooth function's parabola grows with the square of the distance.
    error = found.errors.max(initial=0, where=slack < np.inf)
    is_odd = miss > 4 * (error + slack) * (far / step) ** 2
    if is_odd.any():
        entry, width = int((miss * is_odd).argmax()), finest / _SHRINK
        steepness = abs(found.slopes[entry]) + abs(change(far)[entry] / far)
        least = _SHRINK * (noise[entry] + steepness * width)
        halves = [(far / 2, far), (0.0, far / 2)]
        if all(has_jump(lambda t: change(t)[entry], a, b, width, least) for a, b in halves):
            raise Staircase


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
