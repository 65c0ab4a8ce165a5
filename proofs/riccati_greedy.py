"""The policy that is greedy for the cost p x² has the gain βabp / (r + βb²p).

    x′ = a x + b u,   cost q x² + r u²

This is the library's own minimiser, and no action costs less. For all a and b, all positive p, q
and r, and any discount.
"""

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.verify.domains import equal
from proofs._generic import beta, x
from proofs.riccati import a, b, r, step

SCOPE = "one state, one action"

p, u = sp.Symbol("p", positive=True), sp.Symbol("u", real=True)
GAIN = beta * a * b * p / (r + beta * b**2 * p)


def holds(gain: sp.Expr) -> co.Verdict:
    chosen = co.improve_policy(step, lambda y: p * y**2)(x)
    cost = K(step)(lambda y: p * y**2)
    return co.prove([equal(chosen, -gain * x), cost((x, chosen)) <= cost((x, u))])


def verdict() -> co.Verdict:
    return holds(GAIN)


def near_miss() -> co.Verdict:
    """The gain has the other sign."""
    return holds(-GAIN)
