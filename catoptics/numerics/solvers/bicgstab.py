"""BiCGSTAB, van der Vorst's method for a linear system that is given as a function.

SciPy's takes its inner products on BLAS's threads, and is then 30 times slower on a busy machine.
"""

from collections.abc import Callable

import numpy as np

from catoptics.core.scalars import Numbers
from catoptics.numerics.compiled import kernel
from catoptics.numerics.layers import size


def bicgstab(
    apply: Callable[[Numbers], Numbers], right: Numbers, reduction: float, most: int
) -> tuple[Numbers | None, int]:
    """The `x` with `apply(x)` near `right`, or `None` after `most` steps, and the steps taken."""
    scale = size(right) or 1
    found, residual = np.zeros(len(right)), right / scale
    left = _dot(residual, residual)
    goal, rho, steps = reduction**2 * left, 0.0, 0
    while goal < left < 1e30 and steps < most:
        if not rho:  # The start, or a breakdown.
            shadow, direction, rho = residual.copy(), residual.copy(), left
        image = apply(direction)
        alpha = rho / (_dot(shadow, image) or np.inf)
        if (left := _advance(found, residual, alpha, direction, image)) <= goal:
            break
        second, steps = apply(residual), steps + 1
        omega = _dot(second, residual) / (_dot(second, second) or np.inf)
        left = _advance(found, residual, omega, residual, second)
        before, rho = rho, _dot(shadow, residual)
        if alpha and omega and abs(rho) > 1e-12 * left:
            _turn(direction, residual, rho / before * alpha / omega, omega, image)
        else:
            rho = 0.0
    return found * scale if left <= goal else None, steps


@kernel
def _dot(one: Numbers, two: Numbers) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * two[k]
    return total


@kernel
def _advance(
    found: Numbers, residual: Numbers, length: float, direction: Numbers, image: Numbers
) -> float:
    """Take a step, and return the squared norm of the residual."""
    for k in range(len(found)):
        found[k] += length * direction[k]
    for k in range(len(found)):
        residual[k] -= length * image[k]
    return _dot(residual, residual)


@kernel
def _turn(direction: Numbers, residual: Numbers, beta: float, omega: float, image: Numbers) -> None:
    for k in range(len(direction)):
        direction[k] = residual[k] + beta * (direction[k] - omega * image[k])
