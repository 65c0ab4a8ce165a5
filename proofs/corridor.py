"""The best blind policy in the short corridor is random, and REINFORCE climbs the true gradient.

A walker moves right with chance p in every cell. For all p in (0, 1):

    J(p) = -2 (2 - p) / (p (1 - p)),   which is greatest at p = 2 - √2, and only there.

Let p be the softmax of two preferences θ, and n(x) the expected visits to x. For any baseline b,

    ∂J/∂θ = Σ n(x) π(a) (q(x, a) - b(x)) ∂ log π(a)/∂θ,

which is the expected step of REINFORCE over an episode. At p = 1/2 it is (2, -2).
"""

import numpy as np
import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.examples.corridor import Cells, Moves, blind, corridor
from catoptics.verify.domains import equal
from proofs._generic import OFF, numbers

SCOPE = "any chance, any baseline"

p = sp.Symbol("p", positive=True)

J = -2 * (2 - p) / (p * (1 - p))
BEST = 2 - sp.sqrt(2)


def holds(best: sp.Expr) -> co.Verdict:
    loop, baseline = blind(p), numbers("b", Cells)
    value = co.evaluate(loop).value
    q = K(corridor())(value)
    visits = K(loop).operator.transposed.resolvent(np.array([1, 0, 0], object))
    # Each move's chance, and its score in the preference for "right". The other is its negative.
    moves = dict(zip(Moves, [(p, 1 - p), (1 - p, -p)], strict=True))
    step = sum(
        n * chance * (q((x, a)) - baseline(x)) * score
        for x, n in zip(Cells, visits, strict=True)
        for a, (chance, score) in moves.items()
    )
    claims = [
        equal(value(0), J),
        equal(step, J.diff(p) * p * (1 - p)),
        equal(sp.simplify(step).subs(p, sp.S.Half), 2),
        sp.Eq(p, best) | (J.subs(p, best) > J),
    ]
    return co.prove(claims, p < 1)


def verdict() -> co.Verdict:
    return holds(BEST)


def near_miss() -> co.Verdict:
    """The best chance is a thousandth larger."""
    return holds(OFF * BEST)
