"""For which values of its symbols the fixpoint of a linear-quadratic loop is its value.

The payoffs sum if each root λ of the dynamics has `β|λ|² < 1` where the payoff's matrix sees it,
and `β|λ| < 1` where its vector does. Elsewhere a fixpoint must not pass for the value (erratum 19).

>>> from fractions import Fraction
>>> from sympy.abc import k
>>> from catoptics import Euc, R, evaluate, stage
>>> evaluate(stage(Euc.affine(R, R, k), lambda x: x, Fraction(1, 2))).value(1)
Piecewise((-2/(k - 2), (k > -2) & (k < 2)))
"""

from typing import Any, TypeVar

import numpy as np

from catoptics.categories.euc.arrays import solve_exactly, tidied, vanishes
from catoptics.categories.euc.formulas import expression
from catoptics.categories.euc.maps import Coefficients
from catoptics.core.errors import NoValueError
from catoptics.core.scalars import Numbers, symbols
from catoptics.optics.plants import Plant

F = TypeVar("F", bound=Coefficients)


def where_it_sums(fixpoint: F, loop: Plant) -> F:
    """Each coefficient as a `Piecewise`, which has no value unless the payoffs sum."""
    motion, discount = loop.kernel.matrix, loop.discount
    if not symbols(motion) and not symbols(discount):
        return fixpoint  # Whoever summed it has looked at the roots.
    import sympy

    from catoptics.prover.proving import always

    valid = [discount >= 0, discount < 1] if symbols(discount) else []
    conditions = []
    for seen, sides in (loop.payoff.matrix, 2), (loop.payoff.vector, 1):
        if not vanishes(seen):
            tests = sympy.And.make_args(is_stable(_growths(loop, seen, sides)))
            fades = sympy.And(*(test for test in tests if not always(test, valid)))
            is_blind = sympy.And(*(sympy.Eq(entry, 0) for entry in seen.flat))
            conditions.append(fades | is_blind)
    condition = sympy.And(*conditions)
    if condition == sympy.false:
        raise NoValueError("the discounted payoffs do not sum, whatever the values of the symbols")
    guarded = np.frompyfunc(lambda entry: entry and sympy.Piecewise((entry, condition)), 1, 1)
    return fixpoint if condition == sympy.true else fixpoint.map(guarded)


def _growths(loop: Plant, seen: Numbers, sides: int) -> list[Any]:
    """A polynomial whose roots are `β λ^sides`, for the roots λ that `seen` shows."""
    terms, weights = [seen], None
    while weights is None:
        latest = tidied(loop.kernel.matrix.T @ terms[-1])
        weights = solve_exactly(np.column_stack([t.ravel() for t in terms]), latest.reshape(-1, 1))
        terms.append(latest)
    least = np.array([1, *-weights[::-1, 0]], object)
    if sides == 2:  # p(z) p(-z) is a polynomial in z².
        least = np.convolve(least, least * (-1) ** np.arange(len(least)))[::2]
    return [expression(c * loop.discount**k).factor() for k, c in enumerate(least)]


def is_stable(coefficients: list[Any]) -> Any:
    """Schur and Cohn's test that all roots lie inside the unit circle, from the leading 1."""
    import sympy

    tests: list[Any] = []
    while len(coefficients) > 1:
        first, last = coefficients[0], coefficients[-1]
        tests += sympy.Lt(last, first), sympy.Gt(last, -first)
        if sympy.false in tests:
            break
        pairs = zip(coefficients[:-1], reversed(coefficients), strict=False)
        coefficients = [
            (first * a - last * b) / (first if first.is_number else 1) for a, b in pairs
        ]
    return sympy.And(*tests)
