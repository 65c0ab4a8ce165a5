"""Finite Markov chains that stand for the process `z' = mean + rho (z - mean) + std ε`.

`ε` is standard normal, so `std` is the innovation's, and that of `z` is `std / sqrt(1 - rho²)`.

>>> income = rouwenhorst(3, rho=0.5, std=0.75**0.5, of=lambda z: round(z, 2))
>>> income(0.0)
{-1.41: 0.1875, 0.0: 0.625, 1.41: 0.1875}
"""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from catoptics.categories.mark import Mark, MarkCat
from catoptics.core import limits
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.inputs import require_function
from catoptics.core.scalars import Numbers, Scalar, require_count

__all__ = ["rouwenhorst", "tauchen"]

_STATES = limits.Limit(2_000, "states", "A few dozen match the process closely.")


def rouwenhorst(
    states: int,
    *,
    rho: float,
    std: float,
    mean: float = 0.0,
    of: Callable[[float], Scalar] = float,
    name: str = "Shock",
) -> Arrow[MarkCat, float, float]:
    """The chain with the process's own mean, variance and autocorrelation, however persistent.

    Its labels are `of(z)`, so `of=np.exp` gives a level whose logarithm follows the process.
    """
    spread = _spread(states, rho, std, mean)
    # A state counts the heads among some coins, each of which stays as it is with this chance.
    stay, powers = (1 + rho) / 2, [np.ones(1)]
    for _ in range(states - 1):
        powers.append(np.convolve(powers[-1], [1 - stay, stay]))
    rows = [np.convolve(powers[k], powers[states - 1 - k][::-1]) for k in range(states)]
    points = mean + spread * math.sqrt(states - 1) * _evenly(states)
    return _chain(points, np.array(rows), of, name)


def tauchen(
    states: int,
    *,
    rho: float,
    std: float,
    mean: float = 0.0,
    width: float = 3.0,
    of: Callable[[float], Scalar] = float,
    name: str = "Shock",
) -> Arrow[MarkCat, float, float]:
    """The process, rounded to even points within `width` standard deviations of its mean.

    With few points and `rho` near 1 it is too persistent, and `rouwenhorst` is the better chain.
    """
    from scipy.special import ndtr

    spread = _spread(states, rho, std, mean)
    if not isinstance(width, Real) or not 0 < width < math.inf:
        raise ModelError(f"width must be a positive number, not {width!r}")
    points = width * spread * _evenly(states)
    cuts = np.concatenate([[-np.inf], (points[1:] + points[:-1]) / 2, [np.inf]])
    scores = (cuts - float(rho) * points[:, None]) / float(std)
    # A far cell on the right is measured from the right, where its chance does not cancel.
    rows = np.where(scores[:, :-1] > 0, -np.diff(ndtr(-scores)), np.diff(ndtr(scores)))
    return _chain(mean + points, rows, of, name)


def _spread(states: int, rho: float, std: float, mean: float) -> float:
    """The standard deviation of `z` in the long run."""
    _STATES.check(require_count(states, "the number of states", 1), "This chain")
    ranges = ("rho", rho, -1, 1), ("std", std, 0, math.inf), ("mean", mean, -math.inf, math.inf)
    for name, given, low, high in ranges:
        if not isinstance(given, Real) or not low < float(given) < high:
            raise ModelError(f"{name} must lie strictly between {low} and {high}, not {given!r}")
    return std / math.sqrt(1 - rho**2)


def _evenly(count: int) -> Numbers:
    """From -1 to 1, symmetric to the last digit."""
    return np.arange(1 - count, count, 2) / max(count - 1, 1)


def _chain(
    points: Numbers, rows: Numbers, of: Callable[[float], Scalar], name: str
) -> Arrow[MarkCat, float, float]:
    require_function(of, "of", "a number")
    states = Finite[float](name, [float(of(z)) for z in points.tolist()])
    return Mark.from_matrix(states, states, rows.astype(float), name.lower())
