"""BiCGSTAB, van der Vorst's method for a linear system that is given as a function.

SciPy's takes its inner products on BLAS's threads, and is then 30 times slower on a busy machine.
"""

from collections.abc import Callable

import numpy as np

from catoptics.categories.matrices.compiled import kernel
from catoptics.core.scalars import Numbers
from catoptics.dp.tabular import size

_MOST_STEPS = 1_000


def bicgstab(
    apply: Callable[[Numbers], Numbers], right: Numbers, reduction: float
) -> Numbers | None:
    """The `x` with `apply(x)` near `right`, or `None` on a stall. A breakdown restarts it."""
    scale = size(right) or 1
    found, residual = np.zeros(len(right)), right / scale
    goal = reduction**2 * _dot(residual, residual)
    shadow, direction, rho = residual, residual, 0.0
    for _ in range(_MOST_STEPS if goal else 0):
        if not rho:
            shadow, direction, rho = residual.copy(), residual.copy(), _dot(residual, residual)
        image = apply(direction)
        alpha = rho / (_dot(shadow, image) or np.inf)
        if (left := _advance(found, residual, alpha, direction, image)) > goal:
            second = apply(residual)
            omega = _dot(second, residual) / (_dot(second, second) or np.inf)
            left = _advance(found, residual, omega, residual, second)
        if not goal < left < 1e30:
            return found * scale if left <= goal else None
        before, rho = rho, _dot(shadow, residual)
        if not (alpha and omega and abs(rho) > 1e-12 * left):
            rho = 0.0
        else:
            _turn(direction, residual, rho / before * alpha / omega, omega, image)
    return None if goal else found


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
