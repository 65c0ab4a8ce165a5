"""Stages and policies in Euc, Gauss and Stoch.

>>> from fractions import Fraction
>>> from catoptics import K, R, policy, stage
>>> move = Gauss.arrow(R @ R, R, lambda xa: xa[0] + xa[1], var=1)
>>> step = stage(move, cost=lambda xa: xa[1] ** 2, discount=Fraction(1, 2))
>>> K(policy(step, lambda x: -x) >> step)(lambda x: x**2)(3)
Fraction(19, 2)
"""

from typing import Any, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.arrays import read
from catoptics.categories.euc.category import Euclidean, functions_on
from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.categories.stoch import Stoch, StochCat
from catoptics.core.arrows import Arrow, Sense
from catoptics.core.errors import WiringError
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Numbers, Real
from catoptics.core.tables import constant, is_constant, is_function
from catoptics.models.pairs import Acting, states_and_actions
from catoptics.models.policies import section
from catoptics.models.stages import backward_pass
from catoptics.optics.construction import Optic
from catoptics.optics.continuous import Expected, Smooth, Stochastic

A = TypeVar("A")
O = TypeVar("O")
X = TypeVar("X")

EucModel: TypeAlias = Optic[Smooth, tuple[X, A], Real, X, Real]
"""A deterministic decision process on Euclidean spaces."""

GaussModel: TypeAlias = Optic[Expected, tuple[X, A], Real, X, Real]
"""An affine decision process with normal noise, whose values are expectations."""

StochModel: TypeAlias = Optic[Stochastic, tuple[X, A], Real, X, Real]
"""A decision process on spaces and finite sets, with any noise."""

Spatial: TypeAlias = Euclidean[Any]
"""Euc, Gauss or Stoch, as the bound of a category's type variable."""


class Discounting(Gaussian):
    """An affine map whose last coefficient is a discount, and stays one when symbols are fixed."""

    def __init__(self, matrix: Numbers, mean: Numbers, covariance: Numbers | None = None) -> None:
        super().__init__(matrix, mean, covariance)
        check_discount(self.matrix.item(-1))


@backward_pass.register(EucCat)
def _in_euc(
    category: object, residual: Ob[X], payoff: object, discount: object, sense: Sense | None
) -> Arrow[EucCat, tuple[X, Real], Real]:
    if not all(is_constant(given) or is_function(given) for given in (payoff, discount)):
        raise WiringError(f"on {residual}, a payoff or a discount is a number or a function")
    functions = functions_on(residual)
    if payoff is None and type(discount) is int and discount == 1:
        return functions.wire(residual @ R, R, lambda pair: pair[1])
    what = "the cost" if sense is Sense.COST else "the reward"
    paid = as_arrow(residual, R, 0 if payoff is None else payoff, what)
    if not is_function(discount):
        check_discount(constant(discount, "the discount"))
        weights = Discounting(read([1, discount], (1, 2), "the discount"), np.zeros(1, object))
        total = paid @ functions.id(R) >> functions.generator(R @ R, R, weights, "+", sense)
        return total.named("u + βr")
    both = functions.copy(residual) >> paid @ as_arrow(residual, R, discount, "the discount")
    rule = Euc.arrow((R @ R) @ R, R, lambda ubr: ubr[0][0] + ubr[0][1] * ubr[1])
    total = both @ functions.id(R) >> functions.generator(rule.dom, R, rule.content, "+", sense)
    return total.named("u + βr")


@backward_pass.register(GaussCat)
@backward_pass.register(StochCat)
def _(
    category: object, residual: Ob[X], payoff: object, discount: object, sense: Sense | None
) -> Arrow[StochCat, tuple[X, Real], Real]:
    return Stoch.embed(_in_euc(Euc, residual, payoff, discount, sense))


def _rule(step: Acting[O, X, A, X], choose: object, name: str) -> Arrow[EucCat, X, A]:
    if not is_function(choose):
        raise WiringError(f"on Euclidean spaces a policy is a function or an arrow, not {choose!r}")
    pairs = states_and_actions(step)
    return as_arrow(pairs.left, pairs.right, choose, name)


@section.register(EucCat)
def _(
    category: EucCat, step: EucModel[X, A], choose: object, name: str
) -> Arrow[EucCat, X, tuple[X, A]]:
    return Euc.graph(_rule(step, choose, name))


@section.register(GaussCat)
def _(
    category: GaussCat, step: GaussModel[X, A], choose: object, name: str
) -> Arrow[GaussCat, X, tuple[X, A]]:
    if isinstance(choose, Arrow) and choose.category == Gauss:
        return Gauss.graph(choose)
    return Gauss.graph(Gauss.embed(_rule(step, choose, name)))


@section.register(StochCat)
def _(
    category: StochCat, step: StochModel[X, A], choose: object, name: str
) -> Arrow[StochCat, X, tuple[X, A]]:
    return Stoch.graph(rule_of(step, choose, name))


def rule_of(step: Acting[O, X, A, X], choose: object, name: str) -> Arrow[StochCat, X, A]:
    """Any policy on spaces, which may draw its action."""
    if not isinstance(choose, Arrow) or isinstance(choose.category, EucCat):
        return Stoch.embed(_rule(step, choose, name))
    pairs = states_and_actions(step)
    if (choose.dom, choose.cod) != (pairs.left, pairs.right):
        raise WiringError(f"{choose.signature} is no policy for {step.signature}")
    return Stoch.embed(choose)
