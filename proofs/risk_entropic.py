"""Entropic risk survives sliding and rewards, and not discounting.

    ρ[X] = -log(E exp(-g X)) / g,     ρ[ρ[X | Y]] = ρ[X],     ρ[r + X] = r + ρ[X]

So K is a functor of optics under it only while nothing is discounted.
"""

from collections.abc import Sequence

import sympy as sp

import catoptics as co
from proofs._generic import all_of
from proofs._weighing import commutes, is_algebra

SCOPE = "any aversion, 3 or 4 outcomes"

aversion = sp.Symbol("g", positive=True)
reward, *payoffs = sp.symbols("r x:4", real=True)


def entropic(chances: Sequence[sp.Expr], x: Sequence[sp.Expr]) -> sp.Expr:
    return (
        -sp.log(sum(p * sp.exp(-aversion * y) for p, y in zip(chances, x, strict=True))) / aversion
    )


def verdict() -> co.Verdict:
    return all_of(is_algebra(entropic, payoffs), commutes(entropic, payoffs, lambda x: reward + x))


def near_miss() -> co.Verdict:
    """It commutes with a discount of a half as well."""
    return commutes(entropic, payoffs, lambda x: x / 2)
