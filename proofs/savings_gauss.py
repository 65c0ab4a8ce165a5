"""In Gauss savings, the return of spending kx + c is normal, with a closed mean and variance.

For all k, c and μ, all positive interest and σ, and all β in (0, 1) with |β(R - k)| < 1.
"""

import sympy as sp

import catoptics as co
from catoptics import Gauss, R
from catoptics.examples.gauss_savings import random_savings
from catoptics.examples.savings import Balances
from proofs._generic import beta, x

SCOPE = "all parameters"

gamma, sigma = sp.symbols("gamma sigma", positive=True)
k, c, mu = sp.symbols("k c mu", real=True)

rate = beta * (1 + gamma - k)

SLOPE = k / (1 - rate)
LEVEL = (c + beta * SLOPE * (mu - c)) / (1 - beta)
VARIANCE = (beta * SLOPE * sigma) ** 2 / (1 - beta**2)


def holds(variance: sp.Expr) -> co.Verdict:
    step = random_savings(gamma, mu, sigma, beta)
    law = Gauss.affine(Balances, R, SLOPE, offset=LEVEL, var=variance)
    return co.is_value(step, k * x + c, law, given=[beta < 1, abs(rate) < 1], state=x)


def verdict() -> co.Verdict:
    return holds(VARIANCE)


def near_miss() -> co.Verdict:
    """The variances are discounted by β, and not by β²."""
    return holds(VARIANCE * (1 + beta))
