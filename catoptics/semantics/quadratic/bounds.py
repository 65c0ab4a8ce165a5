"""How far a quadratic value can be from the optimal one.

A bound is an `e` such that the error at each state `x` is at most `e (1 + |x|²)`. It is the
residual of the Bellman equation, with an allowance for rounding, summed along the closed loop.
"""

import math

import numpy as np

from catoptics.categories.euc.arrays import largest
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import NoValueError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.optics.plants import Plant
from catoptics.semantics.quadratic.greedy import inverse
from catoptics.semantics.quadratic.riccati import closed
from catoptics.semantics.quadratic.series import both_sum, left_sum
from catoptics.semantics.quadratic.totals import level, powers_of


def judged(plant: Plant, rule: Gaussian, old: Form, new: Form) -> tuple[float, float, bool]:
    """A bound for `new`, the greedy backup of `old`; its change; and whether that is rounding."""
    change, noise = new.plus(old, -1).map(abs), _rounding(plant, rule, old)
    pairs = zip(change.arrays, noise.arrays, strict=True)
    is_settled = all(largest(moved) <= largest(slack) for moved, slack in pairs)
    residual, loop = change.plus(noise), closed(plant, rule)
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            excess, bound = _uncertainty(loop, old, residual)
            is_near = _is_first_order(plant, loop, old, excess, residual)
    except NoValueError:
        is_near = False
    return 2 * bound if is_near else math.inf, _size(change), is_settled


def carried(
    plant: Plant, rule: Gaussian, loop: Plant, future: Form, error: Form | None
) -> tuple[Form, float]:
    """The error of one period's value at each state, given that of the next, and a bound."""
    noise = _rounding(plant, rule, future)
    squares = np.diag(_dominating(noise.matrix) + noise.vector / 2)
    own = Form(squares, 0 * noise.vector, noise.constant + noise.vector.sum() / 2)
    whole = own if error is None else loop._replace(payoff=own)(error)
    return whole, _size(whole)


def _size(form: Form) -> float:
    in_matrix = largest(np.abs(form.matrix).sum(axis=1))
    return float(max(in_matrix, abs(form.constant)) + np.linalg.norm(form.vector) / 2)


def _rounding(plant: Plant, rule: Gaussian, value: Form) -> Form:
    """An allowance, entry by entry, for the rounding in one backup and in the model's floats."""
    share = (4 + math.sqrt(len(value.vector))) * EPSILON
    gross = closed(plant.absolute, rule.in_floats.map(abs))(value.map(abs))
    return gross.map(lambda sizes: sizes * share)


def _is_first_order(
    plant: Plant, loop: Plant, value: Form, excess: Numbers, residual: Form
) -> bool:
    """Whether what another policy could gain, from an error of `2 * excess`, is of second order."""
    size = len(value.vector)
    control = plant.kernel.matrix[:, size:]
    sensed = plant.discount * control.T
    curvature = plant.payoff.matrix[size:, size:] + sensed @ value.matrix @ control
    give = inverse(curvature * np.sign(curvature.trace()))
    if not np.trace(give @ sensed @ excess @ control) <= 1 / 4:
        return False
    lever, allowed = sensed @ excess @ loop.kernel.matrix, _dominating(residual.matrix)
    gained = (lever * (give @ lever)).sum(axis=0)
    if (gained[allowed > 0] / allowed[allowed > 0]).sum() <= 1 / 8:
        return True
    # That test, step by step, is too strict for an ill-conditioned plant at its last digits.
    if largest(residual.matrix) > 1e-6 * largest(value.matrix):
        return False
    total = both_sum(powers_of(loop, value.matrix, sides=2), lever.T @ give @ lever)
    return largest(total) <= largest(excess) / 8


def _dominating(matrix: Numbers) -> Numbers:
    """A diagonal that exceeds every symmetric matrix whose entries are at most these in size."""
    units = np.sqrt(matrix.diagonal())
    units = np.where(units == 0, units.max(initial=0) or 1, units)
    diagonal: Numbers = units * (matrix @ (1 / units))
    return diagonal


def _uncertainty(loop: Plant, guess: Form, residual: Form) -> tuple[Numbers, float]:
    """How far `guess` is from the total, if it misses the loop's equation by at most `residual`.

    It gives a matrix that exceeds the error in the matrix, and an `e` such that the error at each
    `x` is at most `e (1 + |x|²)`. Raises `NoValueError` if `guess` is nothing like the total.
    """
    kernel, size = loop.kernel, len(guess.vector)
    seen = np.hstack([guess.matrix, loop.payoff.matrix])
    excess = both_sum(powers_of(loop, seen, sides=2), np.diag(_dominating(residual.matrix)))
    in_matrix = largest(np.abs(excess).sum(axis=1))
    drift, reach = float(np.linalg.norm(kernel.mean)), 1.0
    in_vector = float(np.linalg.norm(residual.vector))
    if in_vector or drift or (loop.discount == 1 and kernel.is_noisy):
        seen = np.column_stack([seen, guess.vector, loop.payoff.vector])
        reach = float(np.linalg.norm(left_sum(powers_of(loop, seen, sides=1), np.eye(size))))
        in_vector += 2 * drift * float(np.linalg.norm(kernel.matrix.T @ excess))
        in_vector *= reach
    each = (
        residual.constant + in_matrix * (drift**2 + kernel.covariance.trace()) + in_vector * drift
    )
    if loop.discount < 1:
        in_constant = each / (1 - loop.discount)
    else:
        in_constant = each * reach**2 + abs(
            level(loop, guess.matrix, guess.vector) - guess.constant
        )
    return excess, float(max(in_matrix, in_constant) + in_vector / 2)
