"""Deciding whether exact numbers are equal, and whether formulas with floats in them are close."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec

from catoptics.core.errors import ModelError
from catoptics.core.scalars import is_symbolic
from catoptics.prover import prove
from catoptics.prover.budget import is_timed, within

if TYPE_CHECKING:
    from sympy import Expr

P = ParamSpec("P")

_SECONDS = 10
_ADVICE = " in an exact comparison. For two arrows, verify.is_equal takes a time_limit"


def in_time(compare: Callable[P, bool]) -> Callable[P, bool]:
    """A comparison that raises `UndecidedError` if all its steps together take too long."""

    @wraps(compare)
    def limited(*args: P.args, **kwargs: P.kwargs) -> bool:
        if is_timed():  # The caller has chosen a limit, which may be longer.
            return compare(*args, **kwargs)
        return within(_SECONDS, lambda: compare(*args, **kwargs), _ADVICE)

    return limited


def is_zero(value: Expr) -> bool:
    """Whether `value` is zero wherever it is defined. It raises if that is undecided."""
    return _cancels(value) if is_symbolic(value) else bool(value == 0)


@in_time
def _cancels(value: Expr) -> bool:
    import sympy

    numerator = value.as_numer_denom()[0].expand()
    return numerator == 0 or bool(prove(sympy.Eq(numerator, 0, evaluate=False)))


def is_real(value: Expr) -> Expr:
    """The claim that `value` is real and finite. Unlike `value == value`, `sqrt(-1)` fails it."""
    import sympy

    return sympy.Le(value, sympy.Abs(value, evaluate=False), evaluate=False)


@in_time
def are_close(ours: Sequence[Expr], theirs: Sequence[Expr], rtol: float, atol: float) -> bool:
    """Whether each pair of formulas is seen to be one formula, up to rounding in its numbers."""
    import sympy

    pairs = sympy.Tuple(*zip(ours, theirs, strict=True))
    kept, snapped = sorted(pairs.atoms(sympy.Rational)), {}
    for x in sorted(pairs.atoms(sympy.Float)):
        snapped[x] = next((y for y in kept if math.isclose(x, y, rel_tol=rtol)), x)
        kept.append(snapped[x])
    return all(
        one == two or _have_close_terms(one, two, rtol, atol)
        for one, two in pairs.xreplace(snapped)
    )


def _have_close_terms(one: Expr, two: Expr, rtol: float, atol: float) -> bool:
    """Term by term, over one denominator. Only a monomial may be small enough to ignore."""
    (a, b), (c, d) = one.as_numer_denom(), two.as_numer_denom()
    ours, theirs, below = map(_terms, (a * d, c * b, b * d))
    is_rational = all(term.is_polynomial() for term in below)
    least = atol * min(map(abs, below.values())) if is_rational else 0

    def is_close(x: Expr, y: Expr, least: Expr) -> bool:
        return bool(x.is_finite and y.is_finite and abs(x - y) <= max(rtol * abs(y), least))

    terms = {*ours, *theirs}
    return all(is_close(ours[x], theirs[x], least if x.is_polynomial() else 0) for x in terms)


def _terms(formula: Expr) -> dict[Expr, Expr]:
    """The coefficient of each term, in SymPy's floats, which never underflow."""
    import sympy

    found: dict[Expr, Expr] = defaultdict(lambda: sympy.S.Zero)
    for term in sympy.Add.make_args(formula.expand()):
        factors = sympy.Mul.make_args(term)
        numbers, others = sympy.sift(factors, lambda factor: factor.is_number, binary=True)
        found[sympy.Mul(*others)] += sympy.Mul(*numbers).evalf(30)
    return found


def float_equality() -> ModelError:
    return ModelError("== is exact, and these arrows hold floats. Use f.isclose(g)")
