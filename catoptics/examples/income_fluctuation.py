"""The income fluctuation problem: a household that cannot borrow saves against a random income.

>>> step, budget = household()
>>> best = co.solve(step, states=200 * np.linspace(0, 1, 500) ** 3, actions=budget)
>>> round(best.policy((2, 1)), 3), round(co.stationary(best.chain).total(lambda x: x[0]), 1)
(1.093, 4.3)
"""

from typing import TypeAlias

import numpy as np

import catoptics as co
from catoptics import Stoch, shocks
from catoptics.categories.mark import MarkCat
from catoptics.dp.continuous import Between, StochModel

State: TypeAlias = tuple[float, float]
"""Assets, and labour."""

Assets, Spend = co.Space[float]("Assets"), co.Space[float]("Spend")
LABOUR = shocks.rouwenhorst(7, rho=0.9, std=0.2, of=np.exp, name="Labour")


def household(
    interest: float = 0.02,
    wage: float = 1,
    discount: float = 0.96,
    labour: co.Arrow[MarkCat, float, float] = LABOUR,
) -> tuple[StochModel[State, float], Between[State]]:
    """One period, and what may be spent in it. Utility is CRRA, with risk aversion 2."""

    def cash(x: State) -> float:
        return (1 + interest) * x[0] + wage * x[1]

    X = Assets @ labour.dom
    save = Stoch.arrow(X @ Spend, X, lambda p: (cash(p[0]) - p[1], p[0][1]), "save")
    wait = co.stage(Stoch.id(Assets) @ Stoch.embed(labour), discount=discount)
    return co.stage(save, lambda p: -1 / p[1]) >> wait, co.between(0, cash)
