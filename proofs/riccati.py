"""The positive root of the scalar Riccati equation is the least cost, and its gain earns it.

    x′ = a x + b u,   cost q x² + r u²

For all a, all b ≠ 0, all positive q and r, and all β in (0, 1).
"""

from typing import Any

import sympy as sp

import catoptics as co
from catoptics import Euc, R
from proofs._generic import beta, x

SCOPE = "one state, one action"

a, b = sp.symbols("a b", real=True)
q, r = sp.symbols("q r", positive=True)

h = r * (1 - beta * a**2) - beta * q * b**2
P = (-h + sp.sqrt(h**2 + 4 * beta * b**2 * q * r)) / (2 * beta * b**2)
GAIN = beta * a * b * P / (r + beta * b**2 * P)
GIVEN = [beta < 1, sp.Ne(b, 0)]


def cost(pair: tuple[Any, Any]) -> Any:
    return q * pair[0] ** 2 + r * pair[1] ** 2


step = co.stage(Euc.affine(R @ R, R, a, b), cost=cost, discount=beta)


def verdict() -> co.Verdict:
    return co.is_optimal(step, -GAIN * x, P * x**2, given=GIVEN, state=x)


def near_miss() -> co.Verdict:
    """Where doing nothing has a finite cost, that is the least."""
    idle = q * x**2 / (1 - beta * a**2)
    return co.is_optimal(step, 0 * x, idle, given=[*GIVEN, beta * a**2 < 1], state=x)
