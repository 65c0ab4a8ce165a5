"""How far a quadratic value can be from the optimal one.

A bound is an `e` such that the error at each state `x` is at most `e (1 + |x|²)`. It is the
residual of the Bellman equation, with an allowance for rounding, summed along the closed loop.
"""

import math

import numpy as np

from catoptics.categories.euc.arrays import largest
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.optics.linear_quadratic import LinearQuadratic
from catoptics.semantics.quadratic.riccati import Riccati, RiccatiStep
from catoptics.semantics.quadratic.series import lyapunov_sum, squares


def norm(form: Form) -> float:
    """An `e` such that `|form(x)| <= e (1 + |x|²)`."""
    in_matrix = largest(np.abs(form.matrix).sum(axis=1))
    return float(max(in_matrix, abs(form.constant)) + (form.vector @ form.vector) ** 0.5 / 2)


def rounding_share(size: int) -> float:
    """The share of its terms that one backup may lose, with the rounding of the model's floats."""
    return (4 + math.sqrt(size)) * EPSILON


def rounding(equation: Riccati, value: Numbers, step: RiccatiStep) -> Numbers:
    """An allowance, entry by entry, for the rounding in one backup."""
    graph = np.abs(step.graph)
    motion = np.abs(equation.kernel) @ graph
    magnitude = graph.T @ np.abs(equation.cost) @ graph + motion.T @ np.abs(value) @ motion
    return np.asarray(rounding_share(len(value)) * magnitude)


def excess(equation: Riccati, step: RiccatiStep, residual: Numbers) -> Numbers | None:
    """A matrix that exceeds the error of a value which misses the equation by at most `residual`.

    The sum along the closed loop bounds the error to first order. It is doubled for the rest, and
    there is no bound unless what another policy could gain is of second order.
    """
    motion, control = equation.kernel @ step.graph, equation.kernel[:, len(residual) :]
    if (powers := squares(motion)) is None:
        return None
    allowed = _dominating(residual)
    error = lyapunov_sum(powers, np.diag(allowed))
    sensed = control.T @ error
    if not np.trace(step.compliance @ sensed @ control) <= 1 / 4:
        return None
    lever = sensed @ motion
    gained = lever.T @ step.compliance @ lever
    if (gained.diagonal() / np.where(allowed > 0, allowed, np.inf)).sum() <= 1 / 8:
        return 2 * error
    # That test, step by step, is too strict for an ill-conditioned plant at its last digits.
    is_small = largest(residual) <= 1e-6 * largest(step.value)
    is_near = is_small and largest(lyapunov_sum(powers, gained)) <= largest(error) / 8
    return 2 * error if is_near else None


def step_rounding(model: LinearQuadratic, rule: Gaussian, future: Form) -> Form:
    """The same allowance, for one period of a policy on a whole form."""
    magnitude = model.absolute.under(rule.in_floats.map(abs))(future.map(abs))
    return magnitude.map(lambda part: rounding_share(model.size) * part)


def carried(loop: LinearQuadratic, noise: Form, error: Form | None) -> Form:
    """A period's error at each state: its own rounding, and the error of the period after."""
    matrix, vector, constant = noise.arrays
    own = Form(np.diag(_dominating(matrix) + vector / 2), 0 * vector, constant + vector.sum() / 2)
    return own if error is None else loop._replace(payoff=own)(error)


def _dominating(matrix: Numbers) -> Numbers:
    """A diagonal that exceeds every symmetric matrix whose entries are at most these in size."""
    units = np.sqrt(matrix.diagonal())
    if not units.all():
        units = np.where(units == 0, units.max() or 1, units)
    diagonal: Numbers = units * (matrix @ (1 / units))
    return diagonal
