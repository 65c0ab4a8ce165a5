"""Finding the steps that rounding leaves in a function.

In floats `(1e13 + t) - 1e13` is a staircase. Differences within one step find it flat, and agree
perfectly. Only its jumps, further off, give it away.

>>> has_jump(lambda t: (1e13 + t) - 1e13, 0.1, 0.2, 1e-11, 1e-9)
True
>>> has_jump(lambda t: abs(t - 0.15), 0.1, 0.2, 1e-11, 1e-9)
False
"""

from collections.abc import Callable

_SPLIT = (3 - 5**0.5) / 2
"""The golden section. A midpoint would often have as many steps on each side, and hide them."""


def has_jump(f: Callable[[float], float], a: float, b: float, width: float, least: float) -> bool:
    """Whether `f` departs from a line by over `least`, within `width` somewhere from `a` to `b`.

    It bisects towards the greater departure, which vanishes in the end unless `f` jumps.
    """

    def split(a: float, b: float) -> float:
        return a + _SPLIT * (b - a)

    def departure(ends: tuple[float, float]) -> float:
        return abs(f(split(*ends)) - (1 - _SPLIT) * f(ends[0]) - _SPLIT * f(ends[1]))

    while abs(b - a) > width:
        a, b = max((a, split(a, b)), (split(a, b), b), key=departure)
        if not departure((a, b)) > least:
            return False
    return True
