"""The tiger's counting controller has a value in closed form, for any chance of hearing right.

It listens until one side has growled twice more than the other, and then opens the other door.
With the chance p of hearing right, and q = 1 - p, it earns from either state

    (β²(10p² - 100q²) - 1 - β) / (1 - 2β²pq - β³(p² + q²))

For all p and β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import hidden
from catoptics.examples.tiger import Sides, counting, tiger
from proofs._generic import OFF, beta

SCOPE = "all parameters"

p = sp.Symbol("p", positive=True)
q = 1 - p


def earns(prize: sp.Expr) -> co.Verdict:
    paid = beta**2 * (prize * p**2 - 100 * q**2) - 1 - beta
    formula = paid / (1 - 2 * beta**2 * p * q - beta**3 * (p**2 + q**2))
    found = co.evaluate(hidden.closed(tiger(p, beta), counting()))
    return co.prove([sp.Eq(found.value((0, side)), formula) for side in Sides], [p < 1, beta < 1])


def verdict() -> co.Verdict:
    return earns(sp.Integer(10))


def near_miss() -> co.Verdict:
    """The prize is a thousandth larger."""
    return earns(10 * OFF)
