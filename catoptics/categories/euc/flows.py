"""From a controlled differential equation `ẋ = field(x, a)` to a step in discrete time.

>>> from fractions import Fraction
>>> from catoptics import R
>>> field = Euc.arrow(R @ R, R, lambda xa: xa[1] - xa[0] ** 3)
>>> euler(linearise(field, at=(1, 1)), Fraction(1, 10))((2, 1))
Fraction(17, 10)
>>> round(propagator(field, 1.5)((1.0, 0.0)), 9)
0.5
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from catoptics.categories.euc.arrays import read
from catoptics.categories.euc.category import Euc, EucCat, point_for
from catoptics.categories.euc.coordinates import dimension, nested
from catoptics.categories.euc.formulas import Formula, Numeric
from catoptics.categories.euc.reading import formula, law, run
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.display import grouped
from catoptics.core.errors import ConvergenceError, ModelError, WiringError
from catoptics.core.objects import Ob, Product
from catoptics.core.scalars import Numbers, Scalar, floats, in_common, symbols

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")

_TOLERANCE = 1e-11
_BATCH = 4_096


def linearise(arrow: Arrow[EucCat, A, B], at: A) -> Arrow[EucCat, A, B]:
    """The affine arrow that agrees with this one, to first order, at a point."""
    import sympy

    Euc.require(arrow, "linearise")
    if law(arrow):
        return arrow
    written = arrow.view(formula)
    if written.is_opaque:
        raise ModelError(f"{arrow} is a numeric function, and has no formula to differentiate")
    point, size = point_for(arrow, at), dimension(arrow.cod)
    arrow(at)  # Raises where it has no value.
    _require_smooth(written, point, f"{arrow} has no derivative at {at!r}")
    jacobian = sympy.Matrix(written.expressions).jacobian(written.variables)
    slopes = Formula(written.variables, jacobian).at(point).reshape(size, -1)
    try:
        matrix = read(slopes, slopes.shape, "the derivative")
    except ModelError:
        raise ModelError(f"{arrow} has no derivative at {at!r} that SymPy can find") from None
    matrix, value, point = in_common(
        matrix, read(written.at(point), (size, 1), f"the value of {arrow} at {at!r}"), point
    )
    return Euc.affine(
        arrow.dom, arrow.cod, matrix, offset=value - matrix @ point, name=f"D{grouped(arrow)}"
    )


def _require_smooth(written: Formula, point: Numbers, refusal: str) -> None:
    """At a kink SymPy would give the slope of one side, or the average of the two."""
    import sympy

    pieces = written.expressions.rewrite(sympy.Piecewise)
    gaps = [edge.lhs - edge.rhs for edge in pieces.atoms(sympy.core.relational.Relational)]
    if (Formula(written.variables, gaps).at(point) == 0).any():
        raise ModelError(f"{refusal}, where two of its pieces meet")


def euler(field: Arrow[EucCat, tuple[X, A], X], dt: Scalar) -> Arrow[EucCat, tuple[X, A], X]:
    """`(x, a) -> x + dt * field(x, a)`."""
    states = _states(field)
    same, length = in_common(np.eye(dimension(states), dtype=object), read(dt, (), "dt"))
    now: Arrow[EucCat, tuple[X, A], X] = Euc.wire(field.dom, states, lambda pair: pair[0])
    advance: Arrow[EucCat, tuple[X, X], X] = Euc.affine(
        states @ states, states, same, same * length, name="x + dt·ẋ"
    )
    step = Euc.copy(field.dom) >> now @ field >> advance
    return step.named(f"euler({field})")


def propagator(field: Arrow[EucCat, tuple[X, A], X], dt: Scalar) -> Arrow[EucCat, tuple[X, A], X]:
    """The state after a time `dt`, with the action held. It is a numeric arrow."""
    size, duration = dimension(_states(field)), read(dt, (), "dt")
    if free := field.symbols | symbols(duration):
        raise ModelError(
            f"a propagator runs on floats, so fix {min(map(str, free))} with subs, or use euler"
        )
    length = floats(duration).item()
    content = Numeric(size, partial(followed, field, partial(_held, field), size, length))
    return Euc.generator(field.dom, field.cod, content, f"flow({field})")


def _states(field: Arrow[EucCat, tuple[X, A], X]) -> Ob[X]:
    Euc.require(field, "A differential equation")
    if not isinstance(field.dom, Product) or field.dom.left != field.cod:
        raise WiringError(f"{field.signature} is no vector field X @ A -> X")
    return field.cod


def _held(field: SomeArrow, states: Numbers, pairs: Numbers) -> Numbers:
    return run(field, np.vstack([states, pairs[len(states) :]]))


def followed(
    field: SomeArrow,
    rates: Callable[[Numbers, Numbers], Numbers],
    size: int,
    length: float,
    starts: Numbers,
) -> Numbers:
    """The first `size` rows of `starts` after a time, if they change at `rates(now, starts)`.

    Errors speak of `field`, and of the point of its domain with which a column begins.
    """
    from scipy.integrate import solve_ivp

    if starts.shape[1] > _BATCH:
        halves = np.array_split(starts, 2, axis=1)
        return np.hstack([followed(field, rates, size, length, half) for half in halves])
    is_sound = np.ones(starts.shape[1], bool)

    def change(_: float, now: Numbers) -> Numbers:
        """A trial step may stray from a sound path. A NaN makes the solver shorten it."""
        found = rates(now.reshape(size, -1), starts)
        is_sound[:] = np.isfinite(found).all(axis=0)
        return np.where(is_sound, found, np.nan).ravel()

    with np.errstate(all="ignore"):
        change(0, first := starts[:size].ravel())
        if is_sound.all():
            path = solve_ivp(change, (0, length), first, "DOP853", rtol=_TOLERANCE, atol=1e-13)
            if path.success:
                return path.y[:, -1].reshape(size, -1)
    if is_sound.all():
        raise ConvergenceError(f"{field} cannot be followed past t = {path.t[-1]:.6g}")
    start = nested(field.dom, starts[: dimension(field.dom), is_sound.argmin()].tolist())
    raise ModelError(f"{field} has no finite value on the path from {start!r}")
