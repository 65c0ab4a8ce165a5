"""Huggett's household in continuous time: saving against an income that switches between levels.

    da = (income + interest * a - spending) dt,    a >= the least point of the grid

>>> best = co.solve(household(), states=asset_grid(), actions=co.between(0, 2))
>>> round(best.policy((0.0, 0.2)), 3), round(co.stationary(best.chain).total(lambda x: x[0]), 3)
(0.168, -0.012)
"""

from typing import TypeAlias

import numpy as np

import catoptics as co
from catoptics.categories.euc.arrays import Floats
from catoptics.optics.continuous import Expected

State: TypeAlias = tuple[float, float]
"""Assets and income."""

Assets, Spending = co.Space[float]("Assets"), co.Space[float]("Spending")
Income = co.Finite[float]("Income", [0.1, 0.2])


def household(
    interest: float = 0.03, aversion: float = 2, discount_rate: float = 0.05
) -> co.DiffusionModel[Expected, State, float]:
    """Low income ends at the rate 1.2, and high income at 0.8. `aversion` must not be 1."""

    def saving(pair: tuple[State, float]) -> float:
        (assets, income), spending = pair
        return income + interest * assets - spending

    drift = co.Stoch.arrow((Assets @ Income) @ Spending, Assets, saving)
    motion = co.diffusion(drift) + co.rates(Income, Income, [[0, 1.2], [0.8, 0]])
    power = 1 - aversion
    return co.flow(motion, lambda p: p[1] ** power / power, discount_rate, name="household")


def asset_grid(points: int = 1000, least: float = -0.15, top: float = 4) -> Floats:
    """Denser near the borrowing limit, where spending bends most."""
    return least + (top - least) * np.linspace(0, 1, points) ** 2
