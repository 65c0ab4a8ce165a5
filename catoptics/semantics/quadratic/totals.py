"""The exact value of running a linear-quadratic loop for ever.

>>> from catoptics.categories.euc.maps import Gaussian
>>> halve = Gaussian(np.array([[Fraction(1, 2)]]), np.zeros(1, object))
>>> total(LinearQuadratic(halve, Form.linear(np.ones(1, object)), Fraction(3, 2))).vector.item()
Fraction(4, 1)
"""

from fractions import Fraction
from itertools import accumulate

import numpy as np

from catoptics.categories.euc.arrays import (
    identity,
    solve_exactly,
    symmetrised,
    tidied,
    vanishes,
    zeros,
)
from catoptics.categories.euc.formulas import expression
from catoptics.categories.euc.maps import Form
from catoptics.core.errors import NoValueError
from catoptics.core.limits import Limit
from catoptics.core.scalars import Numbers, is_rational, numbers, symbols
from catoptics.optics.linear_quadratic import LinearQuadratic
from catoptics.semantics.quadratic.convergence import where_it_sums
from catoptics.semantics.quadratic.optimum import Answer
from catoptics.semantics.quadratic.series import exact_sum

EXACT_STATES = Limit(10, "coordinates", "Fix its symbols with subs.")
"""Past this, a rational loop is evaluated in floats."""


def total(loop: LinearQuadratic) -> Form:
    """The sum of all discounted payoffs.

    With symbols in the dynamics or the discount it is a fixpoint: see `where_it_sums`.
    """
    if loop.kernel.is_float:
        only = Answer(loop, stable=False)
        return only.lifting.value(only.value)
    EXACT_STATES.check(loop.size, "Evaluating this loop exactly")
    if is_rational(loop.kernel.matrix) and is_rational(loop.discount):
        return _series(loop)
    found = _fixpoint(loop)
    is_open = symbols(loop.kernel.matrix) or symbols(loop.discount)
    return found if is_open else where_it_sums(found, loop)


def _series(loop: LinearQuadratic) -> Form:
    """The expected payoffs of the periods are a series `t, L t, L² t, ...` of forms."""
    size, upper = loop.size, np.triu_indices(loop.size)
    later = loop._replace(payoff=loop.payoff.map(np.zeros_like))
    periods = range(len(upper[0]) + size + 1)
    forms = accumulate(periods, lambda form, _: later(form), initial=loop.payoff)
    terms = np.array([[*form.matrix[upper], *form.vector, form.constant] for form in forms], object)
    found = exact_sum(terms) if is_rational(terms) else _sum_by_monomials(terms)
    matrix = zeros((size, size), found)
    matrix[upper] = matrix.T[upper] = found[: len(upper[0])]
    return Form(matrix, found[len(upper[0]) : -1], found[-1])


def _sum_by_monomials(terms: Numbers) -> Numbers:
    """The series must converge whatever its symbols are, so each monomial has one of its own."""
    parts = [expression(entry).expand().as_coefficients_dict() for entry in terms.flat]
    monomials = list(dict.fromkeys(monomial for part in parts for monomial in part))
    table = numbers(part.get(monomial, 0) for part in parts for monomial in monomials)
    sums = exact_sum(table.reshape(len(terms), -1)).reshape(-1, len(monomials))
    return tidied(sums @ numbers(monomials))


def _fixpoint(loop: LinearQuadratic) -> Form:
    """The value's matrix, vector and constant each solve a linear equation, given those before."""
    kernel, payoff, discount = loop
    matrix, nothing = symmetrised(_sum(loop, payoff.matrix, sides=2)), zeros(loop.size, kernel.mean)
    vector = _sum(loop, loop(Form(matrix, nothing, 0)).vector, sides=1)
    each = loop(Form(matrix, vector, 0)).arrays[2]
    if discount != 1:
        if not symbols(discount) and discount > 1:
            _fixpoint(loop._replace(discount=1))  # Raises unless the payoffs tend to 0.
        return Form(matrix, vector, tidied(each / (Fraction(1) - discount)).item())
    if not vanishes(each):
        raise NoValueError(
            "the total is infinite: the discount is 1 or more, and the payoff of each step "
            f"tends to {tidied(each).item()}"
        )
    if not kernel.is_noisy and vanishes(kernel.mean):
        return Form(matrix, vector, 0)
    # Every constant now gives a fixpoint. The value is the one that is 0 in the long run.
    far = _sum(loop, _sum(loop, matrix, sides=1).T @ kernel.mean + vector, sides=1)
    spread = (_sum(loop, matrix, sides=2) * kernel.covariance).sum()
    return Form(matrix, vector, -(far @ kernel.mean + spread))


def _sum(loop: LinearQuadratic, first: Numbers, sides: int) -> Numbers:
    """The sum of `βᵏ (Aᵀ)ᵏ first`, times `Aᵏ` if there are two sides, wherever it converges."""
    motion = loop.kernel.matrix
    if vanishes(first):
        return zeros(first.shape, motion)
    right = motion.T if sides == 2 else identity(first.size // len(motion), motion)
    step, column = (
        np.kron(motion.T, right) * np.asarray(loop.discount, object),
        first.reshape(-1, 1),
    )
    system = identity(len(step), step) - step
    if (found := solve_exactly(system, column, is_unique=True)) is not None:
        return found.reshape(first.shape)
    # Of the many fixpoints, the sum is the one that is a combination of the terms.
    terms = np.hstack(list(accumulate(step, lambda term, _: step @ term, initial=column)))
    if (weights := solve_exactly(system @ terms, column)) is None:
        raise NoValueError("the discounted payoffs do not sum: they do not die away")
    return tidied(terms @ weights).reshape(first.shape)
