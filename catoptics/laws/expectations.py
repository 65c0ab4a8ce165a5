"""The laws of a Kleisli category's `expect`, written E. Error bounds and equal values rest on them.

E is an algebra of the monad, so that sliding an optic keeps its value. It commutes with adding a
reward and with discounting, so that K of a composite is the composite of the Ks. It is monotone, so
that K is a contraction. Each side is a function of a state and of a payoff v on the outcomes.
"""

import math
from collections.abc import Callable, Iterable
from itertools import product
from random import Random
from typing import TypeAlias, TypeVar

from catoptics.categories.kleisli import Kleisli
from catoptics.categories.sets import Set, SetCat
from catoptics.core.arrows import Arrow
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real
from catoptics.laws.cases import Equations, Sample

A = TypeVar("A")
C = TypeVar("C")
T = TypeVar("T")

Payoff: TypeAlias = Callable[[object], Real]

AMOUNTS = (0.0, 1.0, -2.5, 12.25)
REWARDS = (0.75, -20.0)
DISCOUNTS = (0.5, 0.0, 2.0)
_MOST_PAYOFFS = 64


def expectation_keeps_a_sure_payoff(s: Sample[Kleisli[C, T]]) -> Equations:
    """E[unit(r)] = r."""
    c, amounts = s.category, Finite("Payoff", AMOUNTS + REWARDS)
    yield (
        Set.arrow(amounts, R, lambda r: c.expect(c.unit(r)), "E[unit(r)]"),
        Set.arrow(amounts, R, lambda r: r, "r"),
    )


def expectation_is_monotone(s: Sample[Kleisli[C, T]]) -> Equations:
    """Raising the payoff of one outcome lowers no expectation."""
    f = s.arrow()
    for y, rise in product(f.cod if f.cod.size else (), (0.5, 20.0)):

        def raised(v: Payoff, y: object = y, rise: float = rise) -> Payoff:
            return _expected(s.category, f, lambda z: v(z) + rise * (z == y))

        def greater(v: Payoff) -> Payoff:
            return lambda x: max(raised(v)(x), _expected(s.category, f, v)(x))

        name = f"E[v + {rise} at {y!r}]"
        yield from _alike(f, {name: raised, f"max(E[v], {name})": greater})


def expectation_commutes_with_adding(s: Sample[Kleisli[C, T]]) -> Equations:
    """E[r + v] = r + E[v]."""
    f = s.arrow()
    for reward in REWARDS:
        yield from _commutes(s.category, f, reward, 1, f"{reward} + ")


def expectation_commutes_with_discounting(s: Sample[Kleisli[C, T]]) -> Equations:
    """E[β v] = β E[v]."""
    f = s.arrow()
    for discount in DISCOUNTS:
        yield from _commutes(s.category, f, 0, discount, f"{discount} * ")


def expectation_is_an_algebra(s: Sample[Kleisli[C, T]]) -> Equations:
    """A lottery of lotteries is worth as much as the lottery of their worths."""
    (f, g), c = s.path(2), s.category
    both = f >> g
    yield from _alike(
        both,
        {
            "E[v]": lambda v: _expected(c, both, v),
            "E[E[v]]": lambda v: _expected(c, f, _expected(c, g, v)),
        },
    )


EXPECTATION_LAWS = [
    expectation_keeps_a_sure_payoff,
    expectation_is_monotone,
    expectation_commutes_with_adding,
    expectation_commutes_with_discounting,
    expectation_is_an_algebra,
]


def same_worth(f: Arrow[SetCat, A, Real], g: Arrow[SetCat, A, Real]) -> bool:
    """Up to rounding, since solvers give `expect` floats."""
    return all(math.isclose(f(x), g(x), rel_tol=1e-9, abs_tol=1e-9) for x in f.dom)


def _expected(c: Kleisli[C, T], f: Arrow[C, object, object], v: Payoff) -> Payoff:
    return lambda x: c.expect(c.bind(c.apply(f, x), lambda y: c.unit(v(y))))


def _commutes(
    c: Kleisli[C, T], f: Arrow[C, object, object], reward: float, discount: float, text: str
) -> Equations:
    def paid(v: Payoff) -> Payoff:
        return lambda x: reward + discount * v(x)

    return _alike(
        f,
        {
            f"E[{text}v]": lambda v: _expected(c, f, paid(v)),
            f"{text}E[v]": lambda v: paid(_expected(c, f, v)),
        },
    )


def _alike(
    f: Arrow[C, object, object], operators: dict[str, Callable[[Payoff], Payoff]]
) -> Equations:
    """Two ways to pull a payoff back along `f`. Arrows between infinite sets are not solved."""
    if not f.dom.size or not f.cod.size:
        return
    payoffs = Finite("Payoffs", _payoffs(f.cod))

    def side(name: str) -> object:
        def worth(x: object, v: tuple[float, ...]) -> Real:
            return operators[name](lambda y: v[f.cod.index(y)])(x)

        return Set.arrow(f.dom @ payoffs, R, lambda pair: worth(*pair), name)

    left, right = map(side, operators)
    yield left, right


def _payoffs(outcomes: Ob[object]) -> Iterable[tuple[float, ...]]:
    """Each way to pay the outcomes one of `AMOUNTS`, or a seeded choice if there are many."""
    if len(AMOUNTS) ** len(outcomes) <= _MOST_PAYOFFS:
        return product(AMOUNTS, repeat=len(outcomes))
    choose = Random(0).choices
    return dict.fromkeys(tuple(choose(AMOUNTS, k=len(outcomes))) for _ in range(_MOST_PAYOFFS))
