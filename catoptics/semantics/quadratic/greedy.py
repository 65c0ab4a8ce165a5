"""The best action for a quadratic q-function: anywhere on a space, or within bounds on a line."""

from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

import numpy as np

from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.arrays import (
    equilibrated,
    has_entries,
    is_semidefinite,
    solve_exactly,
    tidied,
    vanishes,
)
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.formulas import expression
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.euc.reading import form
from catoptics.categories.euc.values import as_arrow
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, NoValueError, UndecidedError, WiringError
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import EPSILON, Numbers, Real, Scalar, is_float
from catoptics.models.pairs import states_and_actions
from catoptics.models.policies import Step
from catoptics.optics.costates import K

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")


def quadratic(ob: Ob[X], function: object, what: str) -> Form:
    """The coefficients of a function that must be quadratic."""
    if (found := form(as_arrow(ob, R, function, what))) is None:
        raise not_quadratic(f"{what} on {ob} is not quadratic")
    return found


def not_quadratic(fault: str) -> ModelError:
    return ModelError(
        f"{fault}, so there is no closed form. Solve it on a grid with states= and actions=, "
        "approximate it with discretise or fitted_value_iteration, or check a formula with is_value"
    )


def no_optimum(why: str) -> NoValueError:
    return NoValueError(
        f"the optimum does not exist: {why}. To bound the action, use improve_within or discretise"
    )


def minimiser(cost: Form, size: int, keep: Gaussian | None = None) -> Gaussian:
    """The affine policy that minimises a form of `(x, a)`, where x has `size` coordinates.

    Along directions that make no difference, it follows `keep`.
    """
    half = 0.5 if cost.is_float else Fraction(1, 2)
    curvature = cost.matrix[size:, size:]
    pull = -np.column_stack([cost.matrix[size:, :size], cost.vector[size:] * half])
    best = divided(curvature, pull)
    if keep is not None and (cost.is_float or not keep.is_float):
        kept = np.column_stack(keep.like(pull).arrays[:2])
        if not is_float(kept) or not is_definite(curvature):
            best = tidied(best + kept - divided(curvature, curvature @ kept))
    return Gaussian(best[:, :size], best[:, size])


def is_definite(matrix: Numbers) -> bool:
    """Whether a float matrix is positive definite, by more than rounding."""
    if np.count_nonzero(matrix) <= len(matrix):
        return bool((matrix.diagonal() > 0).all())
    try:
        pivots = np.linalg.cholesky(matrix).diagonal()
    except np.linalg.LinAlgError:
        return False
    return bool((pivots**2 > 1e-12 * matrix.diagonal()).all())


def divided(curvature: Numbers, pull: Numbers) -> Numbers:
    """An `a` with `curvature @ a == pull`, which minimises `aᵀ curvature a - 2 pullᵀ a`."""
    if is_float(curvature) and is_definite(curvature):
        return np.linalg.solve(curvature, pull)
    is_convex = is_semidefinite(curvature)
    if is_convex is None:
        raise UndecidedError(
            f"whether there is a best action turns on the sign of {curvature.tolist()}. "
            "Declare the symbols positive, or fix them with subs"
        )
    if not is_convex:
        raise no_optimum("the q-function curves the wrong way, so larger actions are ever better")
    found = (_least_squares if is_float(curvature) else solve_exactly)(curvature, pull)
    if found is None:
        raise no_optimum("the q-function is affine in the action, with a slope that is not zero")
    return found


def inverse(curvature: Numbers) -> Numbers:
    """The inverse, on the directions that are not flat, whatever the units of each action."""
    if is_definite(curvature):
        return np.linalg.inv(curvature)
    balanced, units = equilibrated(curvature)
    partial: Numbers = np.linalg.pinv(balanced, 64 * len(units) * EPSILON, hermitian=True)
    return np.asarray(partial / np.outer(units, units))


def _least_squares(curvature: Numbers, pull: Numbers) -> Numbers | None:
    found: Numbers = inverse(curvature) @ pull
    gross = np.abs(curvature) @ np.abs(found) + np.abs(pull)
    return found if (np.abs(curvature @ found - pull) <= 1e-6 * gross).all() else None


def improve_within(
    step: Step[C, D, X, A],
    value: Callable[[X], Real],
    low: Callable[[X], Scalar] | Scalar,
    high: Callable[[X], Scalar] | Scalar,
) -> Arrow[EucCat, X, A]:
    """Policy improvement over the actions `low(x) <= a <= high(x)`, for a quadratic q-function.

    Where q has one slope in the action at every state, the policy is that bound itself (`high`, in
    a tie), so it stays affine. It keeps its formula at states where the interval is empty.
    """
    import sympy

    pairs = states_and_actions(step)
    if dimension(pairs.right) != 1:
        raise WiringError(f"bounds need an action that is one number, and {pairs.right} is not")
    least, most = (as_arrow(pairs.left, pairs.right, end, "a bound") for end in (low, high))
    gain = quadratic(pairs, K(step)(value), "the q-function")
    cost = gain if step.sign < 0 else gain.map(np.negative)
    if not has_entries(tidied(cost.matrix[-1])):
        slope = tidied(cost.vector[-1:])
        if (rises := not vanishes(slope) and is_semidefinite(slope[None])) is None:
            raise UndecidedError(f"the better bound turns on the sign of {slope.item()}")
        return (least if rises else most).named("π")
    is_convex = is_semidefinite(curvature := cost.matrix[-1:, -1:])
    if is_convex is not False and has_entries(curvature):
        free = Euc.of(pairs.left, pairs.right, minimiser(cost, dimension(pairs.left)), "π")
        return Euc.arrow(
            free.dom, free.cod, lambda x: sympy.Min(sympy.Max(free(x), least(x)), most(x)), "π"
        )
    price = Euc.of(pairs, R, cost, "q")

    def better_end(x: X) -> sympy.Expr:
        is_low_better = expression(price((x, least(x)))) < expression(price((x, most(x))))
        return sympy.Piecewise((least(x), is_low_better), (most(x), True))

    return Euc.arrow(pairs.left, pairs.right, better_end, "π")
