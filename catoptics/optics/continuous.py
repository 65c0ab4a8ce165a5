"""The optics of Euc, Gauss and Stoch, and of Gauss acting on payoffs by expectation.

>>> from catoptics import K, R, optic
>>> drift = Gauss.graph(Gauss.arrow(R, R, lambda x: x + 1, var=2))
>>> pay = Euc.arrow(R @ R, R, lambda xr: xr[0] ** 2 + xr[1])
>>> K(optic(drift, Stoch.embed(pay)))(lambda y: y**2)(3)
Fraction(27, 1)
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from catoptics.categories.euc import Euc, EucCat, Quadratic, equality
from catoptics.categories.euc.category import retagged
from catoptics.categories.euc.maps import Form
from catoptics.categories.euc.reading import arithmetic
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.exact import float_equality, in_time
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.categories.stoch import Stoch, StochCat
from catoptics.categories.stoch.category import GaussOnStoch
from catoptics.core import terms
from catoptics.core.actegories import SelfAction
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError, UndecidedError
from catoptics.core.wiring import Wiring
from catoptics.optics.construction import Optic, Optics, register, representative
from catoptics.optics.equivalence import by_combs, same_action
from catoptics.optics.linear_quadratic import (
    arithmetic_of,
    constant_form,
    linear_quadratic,
    matrix_normal_form,
)
from catoptics.optics.slides import agree, certificate

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
P = TypeVar("P")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")

Smooth: TypeAlias = Optics[EucCat, EucCat, EucCat]
"""The static tag of a deterministic model on Euclidean spaces."""

Expected: TypeAlias = Optics[GaussCat, GaussCat, StochCat]
"""The static tag of a Gauss stage, whose values are expectations."""

Random: TypeAlias = Optics[GaussCat, GaussCat, GaussCat]
"""The static tag of the paper's Optic(Gauss), whose values are normal distributions."""

Stochastic: TypeAlias = Optics[StochCat, StochCat, StochCat]
"""The static tag of a model in Stoch."""


class EuclideanOptics(Optics[C, C, D]):
    """K on a function gives the expected value, in closed form."""

    def optic(
        self,
        forward: Arrow[C, X, tuple[P, Y]],
        backward: Arrow[D, tuple[P, Yb], Xb],
        name: str | None = None,
    ) -> Optic[Optics[C, C, D], X, Xb, Y, Yb]:
        if isinstance(backward, Arrow) and all(map(_is_wiring, terms.generators(backward))):
            # A policy's backward pass only hands the payoff on, and is the same in each category.
            category: Any = self.backward.category
            backward = retagged(backward, category) if backward.category == Stoch else backward
        built = super().optic(forward, backward, name)
        arithmetic(forward, backward)
        return built

    def pull(self, optic: Arrow[Optics[C, C, D], A, B], value: object) -> object:
        some: SomeArrow = optic
        future = as_arrow(some.cod.forward, some.cod.backward, value, "the value")
        if isinstance(future.content, Form) and (
            whole := linear_quadratic(some, future.content.is_float)
        ):
            return Quadratic(some.dom.forward, whole(future.content))
        for step in reversed(terms.steps(some)):
            triple = representative(step)
            ahead = Stoch.id(triple.residual) @ Stoch.embed(future)
            future = Stoch.mean(
                Stoch.embed(triple.forward) >> ahead >> Stoch.embed(triple.backward)
            )
        return future


def _is_wiring(generator: SomeArrow) -> bool:
    return isinstance(generator.content, Wiring)


class ExpectedOptics(EuclideanOptics[GaussCat, StochCat]):
    """As in Mark acting on Conv, a payoff counts only by its expectation given both ends."""

    def __init__(self) -> None:
        super().__init__(SelfAction(Gauss), GaussOnStoch())

    @in_time
    def equal(self, f: Arrow[Expected, A, B], g: Arrow[Expected, A, B]) -> bool:
        if arithmetic_of(f).is_float or arithmetic_of(g).is_float:
            raise float_equality()
        if (one := matrix_normal_form(f)) and (two := matrix_normal_form(g)):
            return all(map(equality.same_coefficients, one, two))
        return _same_given_both_ends(f, g, lambda one, two: one == two)

    def close(
        self, f: Arrow[Expected, A, B], g: Arrow[Expected, A, B], rtol: float, atol: float
    ) -> bool:
        if (one := matrix_normal_form(f)) and (two := matrix_normal_form(g)):
            pairs = zip(one, two, strict=True)
            return all(equality.close_coefficients(*pair, rtol, atol) for pair in pairs)
        return _same_given_both_ends(f, g, lambda one, two: one.isclose(two, rtol=rtol, atol=atol))


def _same_given_both_ends(
    f: SomeArrow, g: SomeArrow, same: Callable[[SomeArrow, SomeArrow], bool]
) -> bool:
    """For any polynomial payoff: slide to the normal form, and average its backward pass."""
    one, two = (representative(certificate(optic).after) for optic in (f, g))
    return same(one.forward, two.forward) and same(*map(Stoch.mean, (one.backward, two.backward)))


@same_action.register(GaussCat)
def _(category: GaussCat, f: SomeArrow, g: SomeArrow, tol: float | None) -> bool:
    """If a backward pass reads the value at all, affine values reveal the whole comb."""
    return bool(by_combs(f, g, tol))


@same_action.register(StochCat)
def _(category: StochCat, f: SomeArrow, g: SomeArrow, tol: float | None) -> bool:
    """Quadratic values reveal the kernel, unless the discount is zero."""
    if not (one := linear_quadratic(f)) or not (two := linear_quadratic(g)):
        if agree(f, g, tol):
            return True
        raise UndecidedError(f"{f} and {g} differ, and are not both linear-quadratic")
    if tol is None and (one.kernel.is_float or two.kernel.is_float):
        raise ModelError("acts_like is exact, and these optics hold floats. Give it a tol")
    pairs: list[Any] = [
        (one.payoff, two.payoff),
        (constant_form(one.discount), constant_form(two.discount)),
    ]
    pairs += [(one.kernel, two.kernel)] if one.discount != 0 else []
    if tol is None:
        return all(equality.same_coefficients(*pair) for pair in pairs)
    return all(equality.close_coefficients(ours, theirs, tol, tol) for ours, theirs in pairs)


EucOptics = register(EuclideanOptics(SelfAction(Euc), SelfAction(Euc), combs_decide=True))
GaussOptics = register(EuclideanOptics(SelfAction(Gauss), SelfAction(Gauss), combs_decide=True))
StochOptics = register(EuclideanOptics(SelfAction(Stoch), SelfAction(Stoch)))
GaussStochOptics = register(ExpectedOptics())
