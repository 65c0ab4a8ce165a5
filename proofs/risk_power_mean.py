"""The power mean of Epstein and Zin survives sliding and discounting, and not rewards.

    ρ[X] = (E X^α)^(1/α),     ρ[ρ[X | Y]] = ρ[X],     ρ[βX] = β ρ[X]

So K is a functor of optics under it only while nothing is paid, and one stage must hold the reward.
"""

from collections.abc import Sequence
from functools import partial

import sympy as sp

import catoptics as co
from proofs._generic import all_of, beta
from proofs._weighing import commutes, is_algebra

SCOPE = "any α but 0, 3 or 4 outcomes"

payoffs = sp.symbols("x:4", positive=True)


def power_mean(power: sp.Expr, chances: Sequence[sp.Expr], x: Sequence[sp.Expr]) -> sp.Expr:
    return sum(p * y**power for p, y in zip(chances, x, strict=True)) ** (1 / power)


def verdict() -> co.Verdict:
    alpha = sp.Symbol("alpha", positive=True)
    means = partial(power_mean, alpha), partial(power_mean, -alpha)
    return all_of(
        *(is_algebra(mean, payoffs) for mean in means),
        *(commutes(mean, payoffs, lambda x: beta * x) for mean in means),
    )


def near_miss() -> co.Verdict:
    """At a risk aversion of 2, it commutes with a reward of 1 as well."""
    return commutes(partial(power_mean, sp.Integer(-1)), payoffs, lambda x: 1 + x)
