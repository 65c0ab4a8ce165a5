"""Stochastic growth: output is consumed or invested, and a log-normal shock scales its product.

>>> import numpy as np
>>> best = co.solve(growth(), states=np.linspace(0.1, 15, 500), actions=AFFORDABLE)
>>> round(best.policy(5.5), 3)
1.256
"""

import scipy.stats

import catoptics as co
from catoptics import Stoch
from catoptics.dp.continuous import Between, StochModel

Output, Spend = co.Space[float]("Output"), co.Space[float]("Spend")
Capital = co.Space[float]("Capital")

AFFORDABLE: Between[float] = co.between(0, lambda output: output)


def growth(
    share: float = 0.36, depreciation: float = 0.1, aversion: float = 2.7, discount: float = 0.96
) -> StochModel[float, float]:
    invest = Stoch.arrow(Output @ Spend, Capital, lambda p: p[0] - p[1], "invest")
    shock, kept = scipy.stats.lognorm(0.1), 1 - depreciation
    grow = Stoch.arrow(Capital, Output, lambda k, e: e * k**share + kept * k, "grow", noise=shock)
    consume = co.stage(invest, lambda p: p[1] ** (1 - aversion) / (1 - aversion))
    return consume >> co.stage(grow, discount=discount)
