"""Noise leaves the Riccati gain optimal, and adds βPσ²/(1-β) to the least cost.

    x′ = a x + b u + N(0, σ²),   cost q x² + r u²

For all a, all b ≠ 0, all positive q, r and σ, and all β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import Gauss, R
from proofs._generic import beta, x
from proofs.riccati import GAIN, GIVEN, P, a, b, cost

sigma = sp.Symbol("sigma", positive=True)

NOISE = beta * P * sigma**2 / (1 - beta)


def verdict() -> co.Verdict:
    step = co.stage(Gauss.affine(R @ R, R, a, b, std=sigma), cost=cost, discount=beta)
    return co.is_optimal(step, -GAIN * x, P * x**2 + NOISE, given=GIVEN, state=x)
