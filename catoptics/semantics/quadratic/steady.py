"""The best steady state of a model, from which its state and action are then measured.

A distant target then costs no digits. At a discount of 1 or more, the total is finite only if the
payoff there is 0.
"""

from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import identity, largest, zeros
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.optics.linear_quadratic import LinearQuadratic
from catoptics.semantics.quadratic.subspaces import denoised, product, solved


class SteadyState(NamedTuple):
    point: Numbers
    """A state and an action."""
    prices: Numbers
    """The multipliers of `x' = x`, which at discount 1 are the slope of the value there."""
    condition: float


def steady_state(model: LinearQuadratic, seen: Numbers) -> SteadyState | None:
    """The stationary point of the cost, among the `(x, a)` that keep `seen @ x` as it is."""
    kernel, cost = model.kernel, model.payoff
    size, width = kernel.matrix.shape
    stay = -identity(width, seen)[:size]
    change = product(np.hstack([seen, seen]), np.vstack([kernel.matrix, stay]))
    conditions = np.block([[2 * cost.matrix, change.T], [change, zeros((len(seen),) * 2, seen)]])
    found = solved(conditions, -np.concatenate([cost.vector, product(seen, kernel.mean)]))
    return found and SteadyState(found[0][:width], found[0][width:] @ seen, found[1])


def centred(model: LinearQuadratic, point: Numbers) -> tuple[LinearQuadratic, float]:
    """The model in deviations from a state and action, and the rounding in its cost there."""
    kernel, cost, state = model.kernel, model.payoff, point[: model.size]
    drift, pull = kernel.matrix @ point + kernel.mean - state, cost.matrix @ point
    slope, level, rounding = (
        cost.vector + 2 * pull,
        cost.constant + (cost.vector + pull) @ point,
        0.0,
    )
    if kernel.is_float:
        far, force = abs(point), abs(cost.matrix) @ abs(point)
        drift = denoised(drift, abs(kernel.matrix) @ far + abs(kernel.mean) + abs(state))
        slope = denoised(slope, abs(cost.vector) + 2 * force)
        magnitude = abs(cost.constant) + (abs(cost.vector) + force) @ far
        rounding = (4 + len(point) ** 0.5) * EPSILON * float(magnitude)
        level = level if abs(level) > rounding else 0.0
    moved = Gaussian(kernel.matrix, drift, kernel.covariance)
    return LinearQuadratic(moved, Form(cost.matrix, slope, level), model.discount), rounding


def require_known_level(model: LinearQuadratic, rounding: float) -> None:
    """Refuse a centred cost that is 0 only up to a rounding which a unit of state would notice."""
    cost = model.payoff
    if cost.constant == 0 and rounding > 1e-5 * max(largest(cost.matrix), largest(cost.vector)):
        raise ConvergenceError(
            f"floats give the payoff at the steady state as 0 ± {rounding:.1g}, and with no "
            "discounting the total is finite only if it is 0. Write the model's numbers as "
            "integers or Fractions, or measure the state from its target"
        )


def no_steady_state() -> NoValueError:
    return NoValueError(
        "the total is infinite: the discount is 1 or more, and there is no best steady state in "
        "which the payoff could come to 0. Use a discount below 1, or solve_horizon"
    )
