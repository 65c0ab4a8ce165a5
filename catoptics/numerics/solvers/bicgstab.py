"""BiCGSTAB, van der Vorst's method for a linear system that is given as a function.

SciPy's takes its inner products on BLAS's threads, and is then 30 times slower on a busy machine.
"""

from collections.abc import Callable

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers
from catoptics.numerics.compiled import in_parallel, kernel
from catoptics.numerics.layers import size


def bicgstab(
    apply: Callable[[Numbers, Numbers], object], right: Numbers, reduction: float, most: int
) -> tuple[Numbers | None, int]:
    """The `x` whose image is near `right`, or `None` after `most` steps, and the steps taken.

    `apply(x, out)` writes the image of `x`.
    """

    def sums(run: Callable[..., tuple[float, float]], *arguments: object) -> tuple[float, float]:
        firsts, seconds = zip(*in_parallel(run, len(right), len(right), *arguments), strict=True)
        return sum(firsts), sum(seconds)

    if not (scale := size(right) or 1) < np.inf:  # A preconditioner has overflowed.
        return None, 0
    found, residual = np.zeros(len(right)), right / scale
    image, second = np.empty(len(right)), np.empty(len(right))
    left, _ = sums(_products, residual, residual)
    goal, rho, steps = reduction**2 * left, 0.0, 0
    while goal < left < 1e30 and steps < most:
        if not rho:  # The start, or a breakdown.
            shadow, direction, rho = residual.copy(), residual.copy(), left
        apply(direction, image)
        alpha = rho / (sums(_products, image, shadow)[1] or np.inf)
        left, _ = sums(_advance, found, residual, alpha, direction, image, residual)
        if left <= goal:
            break
        apply(residual, second)
        square, product = sums(_products, second, residual)
        omega, before, steps = product / (square or np.inf), rho, steps + 1
        left, rho = sums(_advance, found, residual, omega, residual, second, shadow)
        if alpha and omega and abs(rho) > 1e-12 * left:
            turn = direction, residual, rho / before * alpha / omega, omega, image
            in_parallel(_turn, len(right), len(right), *turn)
        else:
            rho = 0.0
    found *= scale
    return found if left <= goal else None, steps


@kernel
def _products(first: int, last: int, one: Numbers, two: Numbers) -> tuple[float, float]:
    """`one @ one` and `one @ two`."""
    square = product = 0.0
    for k in range(uint64(first), uint64(last)):
        square, product = square + one[k] * one[k], product + one[k] * two[k]
    return square, product


@kernel
def _advance(
    first: int,
    last: int,
    found: Numbers,
    residual: Numbers,
    length: float,
    direction: Numbers,
    image: Numbers,
    other: Numbers,
) -> tuple[float, float]:
    """Take a step, and return the residual's products with itself and with `other`."""
    for k in range(uint64(first), uint64(last)):
        found[k] += length * direction[k]
    for k in range(uint64(first), uint64(last)):
        residual[k] -= length * image[k]
    return _products(first, last, residual, other)


@kernel
def _turn(
    first: int,
    last: int,
    direction: Numbers,
    residual: Numbers,
    beta: float,
    omega: float,
    image: Numbers,
) -> None:
    for k in range(uint64(first), uint64(last)):
        direction[k] = residual[k] + beta * (direction[k] - omega * image[k])
