"""The implicit midpoint rule turns the HJB equation of a regulator into a Bellman equation.

For each quadratic v, `K(step)(v) - v` at `ξ - τ drift` is `τ (2 - ρτ)` times the HJB residual at ξ.
So the step and the flow have the same value, however long the step is.

For one state and one action, and all coefficients of the drift, the noise, the cost and v.
"""

import numpy as np
import sympy as sp

import catoptics as co
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.models.flows.linear import LinearFlow

SCOPE = "all parameters"

a, b, c, q, n, r, p, m, k, x, u = sp.symbols("a b c q n r p m k x u", real=True)
rho, variance = sp.symbols("rho s", positive=True)
HALF_STEP = 1 / (1 + rho)


def holds(lag: sp.Expr) -> co.Verdict:
    motion = Gaussian(np.array([[a, b]]), np.array([c]), np.array([[variance]]))
    cost = Form(np.array([[q, n], [n, r]]), np.zeros(2, object), 0)
    backup = LinearFlow(motion, cost, rho).midpoint()(Form(np.array([[p]]), np.array([m]), k))
    value, drift = p * x**2 + m * x + k, a * x + b * u + c
    paid = q * x**2 + 2 * n * x * u + r * u**2
    residual = paid + drift * value.diff(x) + variance * value.diff(x, 2) / 2 - rho * value
    start = x - lag * drift
    gain = backup.at(np.array([[start], [u]])).item() - value.subs(x, start)
    claim = sp.Eq(gain, HALF_STEP * (2 - rho * HALF_STEP) * residual, evaluate=False)
    return co.prove(claim, given=[sp.Ne(a, 1 + rho)])


def verdict() -> co.Verdict:
    return holds(HALF_STEP)


def near_miss() -> co.Verdict:
    """The two residuals are compared at the same state, as for Euler's rule."""
    return holds(sp.S.Zero)
