"""An Aiyagari economy: households save against shocks to their labour, and firms rent the savings.

The interest rate is the root of the excess supply of capital, with one solve and one stationary
distribution at each rate.

>>> 0 < equilibrium_rate() < 1 / 0.96 - 1  # Saving for a rainy day keeps it below time preference.
True
"""

import numpy as np
from scipy.optimize import brentq

import catoptics as co
from catoptics.examples.income_fluctuation import household

CAPITAL_SHARE, DEPRECIATION = 0.33, 0.05


def capital_demand(rate: float) -> float:
    """The capital, for each unit of labour, whose marginal product pays this rate."""
    return float((CAPITAL_SHARE / (rate + DEPRECIATION)) ** (1 / (1 - CAPITAL_SHARE)))


def wage(rate: float) -> float:
    return float((1 - CAPITAL_SHARE) * capital_demand(rate) ** CAPITAL_SHARE)


def excess_capital(rate: float) -> float:
    """What households hold in the long run, less what firms want."""
    step, budget = household(interest=rate, wage=wage(rate))
    best = co.solve(step, states=400 * np.linspace(0, 1, 300) ** 3, actions=budget)
    shares = co.stationary(best.chain)
    assets, labour = shares.total(lambda x: x[0]), shares.total(lambda x: x[1])
    return float(assets - capital_demand(rate) * labour)


def equilibrium_rate() -> float:
    return float(brentq(excess_capital, 0, 0.035, xtol=1e-8))
