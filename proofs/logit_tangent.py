"""The logit value is the worth of its own policy, with the entropy as a bonus.

    v = s log Σ exp(q / s),     p = exp((q - v) / s),     ∂v/∂q = p,     v = Σ p (q - s log p)

So Newton's method on the logit Bellman equation is policy iteration. The chances sum to 1, so `v`
commutes with adding a constant, and the usual error bounds hold.
"""

import sympy as sp

import catoptics as co
from catoptics.verify.domains import equal
from proofs._generic import OFF

SCOPE = "any scale, 3 actions"

scale, q = sp.Symbol("s", positive=True), sp.symbols("q:3", real=True)
value = scale * sp.log(sum(sp.exp(each / scale) for each in q))


def is_tangent(weight: sp.Expr) -> co.Verdict:
    chances = [sp.exp((each - value) / scale) for each in q]
    worth = sum(p * (each - weight * sp.log(p)) for p, each in zip(chances, q, strict=True))
    slopes = [equal(value.diff(each), p) for p, each in zip(chances, q, strict=True)]
    return co.prove([*slopes, equal(sum(chances), 1), equal(worth, value)])


def verdict() -> co.Verdict:
    return is_tangent(scale)


def near_miss() -> co.Verdict:
    """The entropy weighs a thousandth more than the scale."""
    return is_tangent(OFF * scale)
