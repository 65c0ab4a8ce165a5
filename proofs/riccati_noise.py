"""Noise leaves the Riccati gain optimal, and adds βPσ²/(1-β) to the least cost.

    x′ = a x + b u + N(0, σ²),   cost q x² + r u²

For all a, all b ≠ 0, all positive q, r and σ, and all β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import Gauss, R
from proofs._generic import beta, x
from proofs.riccati import GAIN, GIVEN, P, a, b, cost

SCOPE = "one state, one action"

sigma = sp.Symbol("sigma", positive=True)

NOISE = beta * P * sigma**2 / (1 - beta)


def holds(added: sp.Expr) -> co.Verdict:
    step = co.stage(Gauss.affine(R @ R, R, a, b, std=sigma), cost=cost, discount=beta)
    return co.is_optimal(step, -GAIN * x, P * x**2 + added, given=GIVEN, state=x)


def verdict() -> co.Verdict:
    return holds(NOISE)


def near_miss() -> co.Verdict:
    """The cost of the first noise is not discounted."""
    return holds(NOISE / beta)
