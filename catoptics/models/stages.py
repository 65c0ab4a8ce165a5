"""A stage: an arrow, lifted to an optic whose backward pass is `r -> reward + discount * r`.

>>> from catoptics import Finite, K, Set
>>> Stock = Finite[int]("Stock", range(3))
>>> sell = stage(Set.arrow(Stock, Stock, lambda n: 0), reward=lambda n: 5 * n)
>>> K(sell)(lambda n: 1)(2)
11
"""

from functools import singledispatch
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, overload

import numpy as np

from catoptics.categories.affine import Affine, payoff_and_sense
from catoptics.categories.conv import Conv, ConvCat
from catoptics.categories.kleisli import Kleisli
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.sets import Lookup, Set, SetCat
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.categories import Markov
from catoptics.core.errors import WiringError
from catoptics.core.finite import I, restricted
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Numbers, Positions, Real
from catoptics.core.tables import Payoff, Table, is_constant, tabulate
from catoptics.core.wiring import ADD_UNIT, Wiring
from catoptics.models.risks import at_risk
from catoptics.numerics.risks import Risk
from catoptics.optics.construction import Optic, Optics, optic
from catoptics.optics.finite import Finitary

if TYPE_CHECKING:
    from catoptics.categories.gauss import GaussCat
    from catoptics.optics.continuous import Expected

A = TypeVar("A")
C = TypeVar("C")
T = TypeVar("T")
X = TypeVar("X")
Y = TypeVar("Y")

Stage: TypeAlias = Optic[Finitary, X, Real, Y, Real]
"""A finite optic `(X, R) -> (Y, R)`."""

Model: TypeAlias = Optic[Finitary, tuple[X, A], Real, X, Real]
"""A finite decision process with states `X` and actions `A`."""


@overload
def stage(
    arrow: Arrow[SetCat, X, Y] | Arrow[MarkCat, X, Y],
    reward: Payoff[X] = 0,
    discount: Payoff[X] = 1,
    *,
    cost: Payoff[X] | None = None,
    risk: Risk | None = None,
    name: str | None = None,
) -> Stage[X, Y]: ...
@overload
def stage(
    arrow: Arrow["GaussCat", X, Y],
    reward: Payoff[X] = 0,
    discount: Payoff[X] = 1,
    *,
    cost: Payoff[X] | None = None,
    name: str | None = None,
) -> Optic["Expected", X, Real, Y, Real]: ...
@overload
def stage(
    arrow: Arrow[C, X, Y],
    reward: Payoff[X] = 0,
    discount: Payoff[X] = 1,
    *,
    cost: Payoff[X] | None = None,
    name: str | None = None,
) -> Optic[Optics[C, C, C], X, Real, Y, Real]: ...
def stage(
    arrow: SomeArrow,
    reward: Payoff[X] = 0,
    discount: Payoff[X] = 1,
    *,
    cost: Payoff[X] | None = None,
    risk: Risk | None = None,
    name: str | None = None,
) -> SomeArrow:
    """Lift an arrow `X -> Y` to an optic `(X, R) -> (Y, R)`.

    The reward and the discount are each one number, a function of an element of `X`, or an array.
    `cost=` in place of `reward=` makes a model that minimises. Where the reward is `-inf`, the
    element is not legal, and the stage's domain leaves it out. With a `risk`, the outcomes of a
    finite stage are weighed by it, reward and discount included, and not by their mean.
    """
    if not isinstance(arrow, Arrow) or not isinstance(arrow.category, Markov):
        raise WiringError(f"a stage is made from an arrow such as Set's or Mark's, not {arrow!r}")
    payoff, sense = payoff_and_sense(reward, cost)
    if sense and payoff is not None and arrow.dom.size and isinstance(arrow.category, Kleisli):
        arrow, payoff, discount = _legal_part(arrow, payoff, discount, sense)
    if arrow.category == Set:
        arrow = Mark.embed(arrow)
    if risk is not None:
        if arrow.category != Mark:
            raise WiringError(f"risk= needs a finite arrow of Set or Mark, not {arrow!r}")
        paid = Affine.of(arrow.dom, payoff, discount)
        return at_risk(arrow.named(name or str(arrow)), paid, sense, risk)
    remembers = payoff is not None or not is_constant(discount)
    residual: Ob[Any] = arrow.dom if remembers else I
    backward = backward_pass(arrow.category, residual, payoff, discount, sense)
    return optic(forward_pass(arrow, remembers), backward, name or str(arrow))


def forward_pass(arrow: Arrow[C, X, Y], remembers: bool) -> Arrow[C, X, tuple[Any, Y]]:
    """`arrow`, with its input as the residual or with none."""
    category = arrow.category
    assert isinstance(category, Markov)
    if remembers:
        return category.graph(arrow)
    return arrow >> category.generator(arrow.cod, I @ arrow.cod, ADD_UNIT, "wire")


@singledispatch
def backward_pass(
    category: object,
    residual: Ob[X],
    payoff: Payoff[X] | None,
    discount: Payoff[X],
    sense: Sense | None,
) -> SomeArrow:
    """`(m, r) -> payoff(m) + discount(m) * r`, where `category` takes its expectations."""
    raise WiringError(f"{category} has no expectation, so its arrows make no stages")


@backward_pass.register(MarkCat)
def _(
    category: MarkCat,
    residual: Ob[X],
    payoff: Payoff[X] | None,
    discount: Payoff[X],
    sense: Sense | None,
) -> Arrow[ConvCat, tuple[X, Real], Real]:
    return Conv.from_affine(Affine.of(residual, payoff, discount), sense)


@backward_pass.register(Kleisli)
def _(
    category: Kleisli[C, T],
    residual: Ob[X],
    payoff: Payoff[X] | None,
    discount: Payoff[X],
    sense: Sense | None,
) -> Arrow[C, tuple[X, Real], Real]:
    function = Set.generator(
        residual @ R, R, Affine.of(residual, payoff, discount), "u + βr", sense
    )
    return category.embed(function)


def legal_positions(payoffs: Numbers, sense: Sense) -> Positions:
    """Where the payoff is not the infinity that marks an element as illegal."""
    return np.flatnonzero(payoffs != -sense.value * np.inf)


def _legal_part(
    arrow: SomeArrow, payoff: Payoff[X], discount: Payoff[X], sense: Sense
) -> tuple[SomeArrow, Payoff[X], Payoff[X]]:
    dom = arrow.dom
    payoffs = tabulate(dom, payoff, f"the {sense.name.lower()}")
    legal = legal_positions(payoffs, sense)
    if len(legal) == len(payoffs):
        return arrow, Table(dom, payoffs), discount
    part = restricted(dom, legal)
    if not is_constant(discount) and not callable(discount):
        discount = tabulate(dom, discount, "the discount")[legal]
    include = Set.generator(part, dom, Lookup(part, dom, legal), "legal")
    if arrow.category != Set:
        assert isinstance(arrow.category, Kleisli)
        arrow = arrow.category.embed(include) >> arrow
    elif isinstance(arrow.content, Lookup | Wiring):
        arrow = include >> arrow
    else:  # The user's function must not see an illegal element.
        function = arrow.content if callable(arrow.content) else arrow
        arrow = Set.arrow(part, arrow.cod, function, str(arrow))
    return arrow, Table(part, payoffs[legal]), discount
