"""Whether two Euc arrows are the same function: yes, no, or undecided."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from catoptics.categories import probes
from catoptics.categories.euc.arrays import vanishes
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.formulas import Formula, column
from catoptics.categories.euc.maps import Coefficients
from catoptics.categories.euc.reading import arithmetic, form, formula, law, run
from catoptics.categories.exact import are_close, float_equality, in_time, is_real
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ClaimError, ModelError, UndecidedError
from catoptics.core.scalars import Numbers, floats
from catoptics.prover import prove

if TYPE_CHECKING:
    from sympy import Expr

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


def require_exact(*arrows: Arrow[C, A, B]) -> None:
    if any(arithmetic(arrow).is_float for arrow in arrows):
        raise float_equality()


def same_coefficients(one: Coefficients, two: Coefficients) -> bool:
    return all(vanishes(a - b) for a, b in zip(one.arrays, two.arrays, strict=True))


def close_coefficients(one: Coefficients, two: Coefficients, rtol: float, atol: float) -> bool:
    if not one.is_float and not two.is_float and (one.symbols or two.symbols):
        return same_coefficients(one, two)
    pairs = zip(one.arrays, two.arrays, strict=True)
    return all(np.allclose(floats(a), floats(b), rtol, atol) for a, b in pairs)


def _coefficients(f: Arrow[C, A, B], g: Arrow[C, A, B]) -> tuple[Coefficients, Coefficients] | None:
    reading = form if dimension(f.cod) == 1 else law
    return (one, two) if (one := reading(f)) and (two := reading(g)) else None


@in_time
def equal(f: Arrow[C, A, B], g: Arrow[C, A, B]) -> bool:
    require_exact(f, g)
    if both := _coefficients(f, g):
        return same_coefficients(*both)
    ours, theirs = _formulas(f, g)
    doubt = None
    for claim, given in _claims(ours, theirs):
        try:
            if not _holds(claim, given, ours.is_opaque or theirs.is_opaque):
                return False
        except UndecidedError as reason:
            doubt = reason
    if doubt:
        raise UndecidedError(f"whether {f} equals {g} is undecided: {doubt}")
    return True


def _formulas(f: Arrow[C, A, B], g: Arrow[C, A, B]) -> tuple[Formula, Formula]:
    """Both in the same variables."""
    ours, theirs = f.view(formula), g.view(formula)
    renamed = theirs.at(column(ours.variables))[:, 0]
    return ours, Formula(ours.variables, renamed, theirs.program)


def _claims(ours: Formula, theirs: Formula) -> Iterator[tuple[Expr, list[Expr]]]:
    """Rational functions agree if they do so off their poles; others, wherever either is real."""
    import sympy

    def same(one: Expr, two: Expr) -> Expr:
        return sympy.Eq(one, two, evaluate=False)

    for one, two in zip(ours.expressions, theirs.expressions, strict=True):
        if one != two and (one - two).as_numer_denom()[0].expand() != 0:
            yield from ((same(one, two), [same(side, side)]) for side in (one, two))
    for first, second in (ours, theirs), (theirs, ours):
        for need in first.restrictions:
            if need not in second.restrictions:
                poles = (x for x in first.conditions if x not in first.restrictions)
                yield is_real(need), [same(x, x) for x in (*second.conditions, *poles)]


def _holds(claim: Expr, given: list[Expr], may_be_opaque: bool) -> bool:
    if may_be_opaque and Formula((), claim.args).is_opaque:
        raise UndecidedError("a numeric function has no formula")
    try:
        return bool(prove(claim, given=given))
    except ClaimError as fault:
        raise UndecidedError(str(fault)) from None


def close(f: Arrow[C, A, B], g: Arrow[C, A, B], rtol: float, atol: float) -> bool:
    """By their coefficients, or their formulas' numbers. Sample points can only tell them apart."""
    if both := _coefficients(f, g):
        return close_coefficients(*both, rtol, atol)
    is_exact = not arithmetic(f, g).is_float
    if is_exact and (f.symbols or g.symbols):
        return equal(f, g)
    ours, theirs = _formulas(f, g)
    one, two = ([*h.expressions, *sorted(h.restrictions, key=_shape)] for h in (ours, theirs))
    if len(one) == len(two) and are_close(one, two, rtol, atol):
        return True
    points = _samples(dimension(f.dom), [*one, *two])
    if not np.allclose(_values(f, points), _values(g, points), rtol, atol, equal_nan=True):
        return False
    if is_exact and not arithmetic(f, g).is_opaque and equal(f, g):
        return True
    raise UndecidedError(
        f"{f} and {g} agree at sample points, which does not show that they are close everywhere: "
        "only formulas of one shape do. Compare their values at the points that matter"
    )


def _shape(formula: Expr) -> tuple[str, list[str]]:
    return formula.func.__name__, sorted(map(str, formula.free_symbols))


def _samples(size: int, formulas: list[Expr]) -> Numbers:
    """Points on both sides of the formulas' numbers, but not so far out that rounding decides."""
    import sympy

    numbers = sympy.Tuple(*formulas).atoms(sympy.Rational, sympy.Float)
    constants = sorted(float(x) * scale for x in numbers if abs(x) < 1e300 for scale in (1, 2))
    points = probes.points(constants, size)
    reach = max([100, *(2 * abs(x) for x in constants)])
    return points[:, (abs(points) <= reach).all(axis=0)]


def _values(arrow: Arrow[C, A, B], points: Numbers) -> Numbers:
    """With `nan` where it has none."""
    results = np.full((dimension(arrow.cod), points.shape[1]), np.nan)
    for k in range(points.shape[1]):
        with suppress(ModelError), np.errstate(all="ignore"):
            results[:, k] = run(arrow, points[:, [k]])[:, 0]
    return results
