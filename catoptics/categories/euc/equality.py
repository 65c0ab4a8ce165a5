"""Whether two Euc arrows are the same function: yes, no, or undecided."""

from typing import Any

import numpy as np

from catoptics.categories.euc.arrays import vanishes
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.formulas import Formula, column, unknowns
from catoptics.categories.euc.maps import Coefficients
from catoptics.categories.euc.reading import arithmetic, form, law, run
from catoptics.categories.exact import float_equality, in_time
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ClaimError, UndecidedError
from catoptics.core.scalars import floats

_SAMPLES = 256


def require_exact(*arrows: SomeArrow) -> None:
    if any(arithmetic(arrow).is_float for arrow in arrows):
        raise float_equality()


def same_coefficients(one: Coefficients, two: Coefficients) -> bool:
    return all(vanishes(a - b) for a, b in zip(one.arrays, two.arrays, strict=True))


def close_coefficients(one: Coefficients, two: Coefficients, rtol: float, atol: float) -> bool:
    if not one.is_float and not two.is_float and (one.symbols or two.symbols):
        return same_coefficients(one, two)
    pairs = zip(one.arrays, two.arrays, strict=True)
    return all(np.allclose(floats(a), floats(b), rtol, atol) for a, b in pairs)


def _coefficients(f: SomeArrow, g: SomeArrow) -> tuple[Coefficients, Coefficients] | None:
    reading = form if dimension(f.cod) == 1 else law
    return (one, two) if (one := reading(f)) and (two := reading(g)) else None


@in_time
def equal(f: SomeArrow, g: SomeArrow) -> bool:
    require_exact(f, g)
    if both := _coefficients(f, g):
        return same_coefficients(*both)
    point = unknowns(dimension(f.dom))
    ours, theirs = (Formula(point, run(h, column(point))[:, 0]).expressions for h in (f, g))
    doubt = None
    for one, two in zip(ours, theirs, strict=True):
        try:
            if not _same_function(one, two, point):
                return False
        except UndecidedError as reason:
            doubt = reason
    if doubt:
        raise UndecidedError(
            f"whether {f} equals {g} is undecided: {doubt}. isclose compares them at sample points"
        )
    return True


def _same_function(one: Any, two: Any, point: list[Any]) -> bool:
    """Rational functions agree if they do so off their poles; others, wherever either is real."""
    import sympy

    from catoptics.prover import prove

    if one == two or (one - two).as_numer_denom()[0].expand() == 0:
        return True
    if Formula(point, [one, two]).is_opaque:
        raise UndecidedError("a numeric function has no formula")
    for side in one, two:
        claim, is_real = sympy.Eq(one, two, evaluate=False), sympy.Eq(side, side, evaluate=False)
        try:
            verdict = prove(claim, given=is_real)
        except ClaimError as fault:
            raise UndecidedError(str(fault)) from None
        if not verdict:
            return False
    return True


def close(f: SomeArrow, g: SomeArrow, rtol: float, atol: float) -> bool:
    """By their coefficients if both are affine or quadratic, and otherwise at sample points."""
    if both := _coefficients(f, g):
        return close_coefficients(*both, rtol, atol)
    if not arithmetic(f, g).is_float and (f.symbols or g.symbols):
        return equal(f, g)
    random = np.random.default_rng(0)
    points = random.normal(size=(dimension(f.dom), _SAMPLES)) * np.geomspace(0.01, 10, _SAMPLES)
    points[:, ::4] = abs(points[:, ::4])
    ours, theirs = run(f, points), run(g, points)
    if not np.allclose(ours, theirs, rtol, atol, equal_nan=True):
        return False
    if np.isnan(ours).all(axis=1).any():
        raise UndecidedError(f"neither {f} nor {g} has a value at any of the sample points")
    return True
