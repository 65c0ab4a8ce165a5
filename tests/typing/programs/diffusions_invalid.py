"""Mis-wirings of diffusions."""

from typing import NewType

import catoptics as co
from catoptics import Euc, Gauss

Wealth = NewType("Wealth", float)
Spending = NewType("Spending", float)
X, A = co.Space[Wealth]("X"), co.Space[Spending]("A")


def spend(wealth: Wealth) -> Spending:
    return Spending(wealth / 2)


def keep(wealth: Wealth) -> Wealth:
    return wealth


motion = co.diffusion(Euc.affine(X @ A, X, 1, -1), std=1)
model = co.flow(motion, discount_rate=1)
loop = model.under(spend)
sure = co.flow(co.diffusion(Euc.affine(X, X, -1)))

co.diffusion(Gauss.affine(X @ A, X, 1, -1, var=1))  # rejected
motion + co.diffusion(Euc.affine(A @ X, A, 1, -1))  # rejected
co.flow(motion, keep)  # rejected
model.under(keep)  # rejected
loop.hold(1)  # rejected
loop >> loop(1)  # rejected
sure(1) >> loop(1)  # rejected
model.hold(1) >> model.hold(1)  # rejected
co.solve_horizon([model, model])  # rejected
co.solve_average(model)  # rejected
co.solve(model).policy(Spending(1))  # rejected
co.solve(model, states=[0, 1, 2], actions=[0]).value(Spending(1))  # rejected
