"""The separation principle: the Riccati gain, applied to the Kalman estimate, is optimal.

    x′ = a x + b u + N(0, w),   y = x′ + N(0, v),   cost q x² + r u²

Write s for the steady variance of the prediction, so that the estimate's is f = s v / (s + v) and
w = s - a² f. Bayes' rule keeps f steady whatever the action, so the belief is its mean. On those
means, the gain of the fully observed plant is optimal, and the least cost is

    P x² + (q f + β P (s - f)) / (1 - β).

For all a, all b ≠ 0, all positive q, r, s and v with w ≥ 0, and all β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import Gauss, R
from catoptics.hidden.control import estimates
from proofs._generic import beta, x
from proofs.riccati import GAIN, GIVEN, P, a, b, cost, q

SCOPE = "a scalar plant"

s, v = sp.symbols("s v", positive=True)
f = s * v / (s + v)
w = s - a**2 * f


def _is_least_cost(constant: sp.Expr) -> co.Verdict:
    step = co.stage(Gauss.affine(R @ R, R, a, b, var=w), cost=cost, discount=beta)
    model, _, later = estimates(step, Gauss.affine(R, R, 1, var=v), Gauss.normal(R, var=f))
    is_steady = co.prove(sp.Eq(later.item(), f, evaluate=False))
    if is_steady.status != "proved":
        return is_steady
    return co.is_optimal(model, -GAIN * x, P * x**2 + constant, given=GIVEN, state=x)


def verdict() -> co.Verdict:
    return _is_least_cost((q * f + beta * P * (s - f)) / (1 - beta))


def near_miss() -> co.Verdict:
    """The least cost is that of the plant with its state in view."""
    return _is_least_cost(P * f + beta * P * w / (1 - beta))
