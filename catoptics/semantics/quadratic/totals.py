"""The value of running a linear-quadratic loop for ever.

The value's matrix, vector and constant each solve a linear equation, given those before them.
"""

from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from catoptics.categories.euc.arrays import (
    identity,
    largest,
    solve_exactly,
    symmetrised,
    tidied,
    vanishes,
    zeros,
)
from catoptics.categories.euc.formulas import expression
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import NoValueError
from catoptics.core.limits import Limit
from catoptics.core.scalars import Numbers, floats, is_float, symbols
from catoptics.optics.plants import Plant
from catoptics.semantics.quadratic.series import both_sum, cleaned, left_sum, squares

EXACT_STATES = Limit(10, "coordinates", "Fix its symbols with subs.")
"""Past this, a rational loop is evaluated in floats."""


def total(loop: Plant) -> Form:
    """The sum of all discounted payoffs. With symbols it is a fixpoint: see `where_it_sums`."""
    matrix = symmetrised(_sum(loop, loop.payoff.matrix, sides=2))
    vector = slopes(loop, matrix)
    return Form(matrix, vector, level(loop, matrix, vector))


def slopes(loop: Plant, matrix: Numbers) -> Numbers:
    """The value's vector, given its matrix."""
    motion, drift = loop.kernel.matrix, loop.kernel.mean
    shift = motion.T @ (matrix @ drift)
    if is_float(shift):  # Rounding must not show the payoff a part of the state that grows.
        shift = cleaned(shift, np.abs(motion.T) @ (np.abs(matrix) @ np.abs(drift)))
    return _sum(loop, loop.payoff.vector + 2 * loop.discount * shift, sides=1)


def level(loop: Plant, matrix: Numbers, vector: Numbers) -> Any:
    """The value's constant, given the rest."""
    kernel = loop.kernel
    at_zero = Gaussian(kernel.matrix[:, :0], kernel.mean, kernel.covariance)
    rest = Form(matrix, vector, 0)
    each = loop.payoff.arrays[2] + loop.discount * rest.pulled(at_zero).arrays[2]
    if loop.discount != 1:
        return tidied(each / (Fraction(1) - loop.discount)).item()
    if kernel.is_float:
        gross = abs(loop.payoff.constant) + rest.map(abs).pulled(at_zero.map(abs)).constant
        is_nil = largest(each) <= 1e-12 * gross
    else:
        is_nil = vanishes(each)
    if not is_nil:
        raise NoValueError(
            f"the total is infinite: the discount is 1, and the payoff of each step tends to "
            f"{each.item()}"
        )
    if not kernel.is_noisy and vanishes(kernel.mean):
        return 0
    # Every constant now gives a fixpoint. The value is the one that is 0 in the long run.
    far = _sum(loop, _sum(loop, matrix, sides=1).T @ kernel.mean + vector, sides=1)
    return -(far @ kernel.mean + (_sum(loop, matrix, sides=2) * kernel.covariance).sum())


def _sum(loop: Plant, first: Numbers, sides: int) -> Numbers:
    """The sum of `βᵏ (Aᵀ)ᵏ first`, times `Aᵏ` if there are two sides."""
    motion, discount = loop.kernel.matrix, loop.discount
    if is_float(motion):
        return (left_sum if sides == 1 else both_sum)(powers_of(loop, first, sides), first)
    if not symbols(motion) and not symbols(discount):
        powers_of(loop, _sight(first), sides)
    if vanishes(first):
        return zeros(first.shape, motion)
    EXACT_STATES.check(len(motion), "Evaluating this loop exactly")
    right = motion.T if sides == 2 else identity(first.size // len(motion), motion)
    return _solved(discount * np.kron(motion.T, right), first.reshape(-1, 1)).reshape(first.shape)


def _sight(payoff: Numbers) -> Numbers:
    """Columns that span what a payoff sees, whatever values its symbols take."""
    if not symbols(payoff):
        return floats(payoff)
    terms = [expression(entry).expand().as_coefficients_dict() for entry in payoff.flat]
    kinds = dict.fromkeys(kind for each in terms for kind in each)
    table = floats([[each.get(kind, 0) for kind in kinds] for each in terms])
    return table.reshape(len(payoff), -1)


def powers_of(loop: Plant, seen: Numbers, sides: int) -> list[Numbers]:
    motion = floats(loop.kernel.matrix) * float(loop.discount) ** (1 / sides)
    if (powers := squares(motion, seen)) is None:
        growth = largest(np.linalg.eigvals(motion)) ** sides
        raise NoValueError(
            f"the discounted payoffs do not sum: each is up to {growth:.6g} times the last. "
            "A Bellman fixpoint may exist, but it is not the value"
        )
    return powers


def _solved(step: Numbers, first: Numbers) -> Numbers:
    """The `x = first + step @ x` that is a combination of the terms of the series."""
    system = identity(len(step), step) - step
    if (found := solve_exactly(system, first, is_unique=True)) is not None:
        return found
    terms = np.hstack(list(accumulate(step, lambda term, _: step @ term, initial=first)))
    if (weights := solve_exactly(system @ terms, first)) is None:
        raise NoValueError("the discounted payoffs do not sum: they do not die away")
    return tidied(terms @ weights)
