"""An Aiyagari economy: households save against shocks to their labour, and firms rent the savings.

A household's period is two stages, a choice of assets and then a shock. The interest rate is found
by bisection, with one solve and one stationary distribution at each rate.

>>> rate = Economy(n_assets=50).equilibrium_rate(rounds=12)
>>> 0 < rate < 1 / 0.96 - 1  # Saving for a rainy day keeps it below the rate of time preference.
True
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

import catoptics as co

Household: TypeAlias = tuple[float, float]
"""Its assets and its labour."""

CAPITAL_SHARE, DEPRECIATION = 0.33, 0.05


def capital_demand(rate: float) -> float:
    """The capital, for each unit of labour, whose marginal product pays this rate."""
    return float((CAPITAL_SHARE / (rate + DEPRECIATION)) ** (1 / (1 - CAPITAL_SHARE)))


def wage(rate: float) -> float:
    return float((1 - CAPITAL_SHARE) * capital_demand(rate) ** CAPITAL_SHARE)


class Economy:
    def __init__(
        self,
        n_assets: int = 200,
        labour: Sequence[float] = (0.1, 1.0),
        persistence: Sequence[Sequence[float]] = ((0.9, 0.1), (0.1, 0.9)),
        discount: float = 0.96,
    ) -> None:
        self.assets, self.labour = np.linspace(0, 20, n_assets), np.array(labour)
        self.discount = discount
        Assets, Labour = co.Finite[float]("Assets", self.assets), co.Finite[float]("Labour", labour)
        X = Assets @ Labour
        self.save = co.Set.wire(X @ Assets, X, lambda choice: (choice[1], choice[0][1]))
        shock = co.Mark.id(Assets) @ co.Mark.from_matrix(Labour, Labour, persistence)
        self.wait = co.stage(shock, discount=discount)

    def household(self, rate: float) -> co.Model[Household, float]:
        cash = np.add.outer((1 + rate) * self.assets, wage(rate) * self.labour)
        consumption = np.subtract.outer(cash, self.assets)
        utility = np.full(consumption.shape, -np.inf)  # Which marks a choice as not legal.
        np.log(consumption, out=utility, where=consumption > 0)
        return co.stage(self.save, reward=utility) >> self.wait

    def equilibrium_rate(self, rounds: int = 30) -> float:
        """The rate at which households hold the capital that firms want."""
        low, high, best = 0.0, 1 / self.discount - 1, None
        for _ in range(rounds):
            rate = (low + high) / 2
            step = self.household(rate)
            best = co.solve(step, tol=1e-7, start=best)
            shares = co.stationary(step, best.policy).values.reshape(len(self.assets), -1)
            capital, labour = shares.sum(axis=1) @ self.assets, shares.sum(axis=0) @ self.labour
            low, high = (rate, high) if capital < capital_demand(rate) * labour else (low, rate)
        return (low + high) / 2
