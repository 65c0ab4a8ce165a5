"""As printed, Q-learning writes its update to the entry (x′, a), and that keeps the true q.

A rule that converges to q must leave it alone. Two states, where the action is the next state,
going from 1 to 0 pays 2, and β = 1/2; any step size in (0, 1).
"""

from fractions import Fraction
from typing import Any

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.verify.domains import equal
from proofs._generic import A, at_each

SCOPE = "2 states"

alpha = sp.Symbol("alpha", positive=True)


def verdict() -> co.Verdict:
    half = Fraction(1, 2)
    step = co.mdp(A, A, lambda s, b: {b: 1}, lambda s, b: 2 * ((s, b) == (1, 0)), half)
    q = co.solve(step).q

    def update(s: int, b: int) -> Any:
        return (1 - alpha) * q(s, b) + alpha * K(step)(lambda y: max(q(y, c) for c in A))((s, b))

    return at_each({(s, b): equal(q(b, b), update(s, b)) for s, b in A @ A}, given=alpha < 1)
