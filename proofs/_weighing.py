"""The three laws on which K's being a functor rests, for a risk ρ that is given by a formula."""

from collections.abc import Callable, Sequence

import sympy as sp

import catoptics as co
from catoptics.verify.domains import equal

Weigh = Callable[[Sequence[sp.Expr], Sequence[sp.Expr]], sp.Expr]

p, q, s = sp.symbols("p q s", positive=True)
GIVEN = [p < 1, q < 1, s < 1]


def is_algebra(weigh: Weigh, x: Sequence[sp.Expr]) -> co.Verdict:
    """A coin that picks one of two coins is worth as much as the one lottery that they make."""
    nested = weigh([s, 1 - s], [weigh([p, 1 - p], x[:2]), weigh([q, 1 - q], x[2:])])
    flat = weigh([s * p, s * (1 - p), (1 - s) * q, (1 - s) * (1 - q)], x)
    return co.prove(equal(nested, flat), GIVEN)


def commutes(weigh: Weigh, x: Sequence[sp.Expr], paid: Callable[[sp.Expr], sp.Expr]) -> co.Verdict:
    """With a backward pass, on any lottery of three outcomes."""
    chances = [s * p, s * (1 - p), 1 - s]
    return co.prove(
        equal(weigh(chances, list(map(paid, x[:3]))), paid(weigh(chances, x[:3]))), GIVEN
    )
