"""For which values of its symbols the fixpoint of a linear-quadratic loop is its value.

The payoffs sum if each root λ of the dynamics has `β|λ|² < 1` where the payoff's matrix sees it,
and `β|λ| < 1` where its vector does. Elsewhere a fixpoint must not pass for the value (erratum 19).

>>> from fractions import Fraction
>>> from sympy.abc import k
>>> from catoptics import Euc, R, evaluate, stage
>>> evaluate(stage(Euc.affine(R, R, k), lambda x: x, Fraction(1, 2))).value(1)
Piecewise((-2/(k - 2), (k > -2) & (k < 2)))
"""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from catoptics.categories.euc.arrays import solve_exactly, tidied, vanishes
from catoptics.categories.euc.formulas import expression
from catoptics.categories.euc.maps import Coefficients
from catoptics.core.errors import NoValueError
from catoptics.core.scalars import Numbers, is_float, is_rational, symbols
from catoptics.optics.linear_quadratic import LinearQuadratic

if TYPE_CHECKING:
    from sympy import Expr
    from sympy.logic.boolalg import Boolean

F = TypeVar("F", bound=Coefficients)


def where_it_sums(fixpoint: F, loop: LinearQuadratic) -> F:
    """Each coefficient as a `Piecewise`, which has no value unless the payoffs sum."""
    motion, discount = loop.kernel.matrix, loop.discount
    if is_float(motion) or (is_rational(motion) and is_rational(discount)):
        return fixpoint  # `total` has decided it already.
    import sympy

    from catoptics.prover.proving import always

    valid = [discount >= 0, discount < 1] if symbols(discount) else []
    conditions = []
    series = [(loop.payoff.matrix, 2), (loop.payoff.vector, 1)]
    if not symbols(discount) and discount > 1 and not vanishes(loop.kernel.mean):
        series.append((loop.payoff.matrix, 1))  # The drift gives the matrix a linear term too.
    for seen, sides in series:
        if not vanishes(seen):
            tests = sympy.And.make_args(is_stable(_growths(loop, seen, sides)))
            fades = sympy.And(*(test for test in tests if not always(test, valid)))
            is_blind = sympy.And(*(sympy.Eq(entry, 0) for entry in seen.flat))
            conditions.append(fades | is_blind)
    condition = sympy.And(*conditions)
    if condition == sympy.false:
        scope = (
            ", whatever the values of the symbols" if symbols(motion) | symbols(discount) else ""
        )
        raise NoValueError(f"the discounted payoffs do not sum{scope}")
    guarded = np.frompyfunc(lambda entry: entry and sympy.Piecewise((entry, condition)), 1, 1)
    return fixpoint if condition == sympy.true else fixpoint.map(guarded)


def _growths(loop: LinearQuadratic, seen: Numbers, sides: int) -> list["Expr"]:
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


def is_stable(coefficients: list["Expr"]) -> "Boolean":
    """Schur and Cohn's test that all roots lie inside the unit circle, from the leading 1."""
    import sympy

    tests: list[Boolean] = []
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
