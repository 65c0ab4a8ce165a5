"""Mis-wirings in solving on a grid."""

from typing import NewType

import catoptics as co
from catoptics import Stoch

Wealth = NewType("Wealth", float)
Spending = NewType("Spending", float)
X, A = co.Space[Wealth]("X"), co.Space[Spending]("A")


def keep(pair: tuple[Wealth, Spending]) -> Wealth:
    return Wealth(pair[0] - pair[1])


def double(spending: Spending) -> Spending:
    return Spending(2 * spending)


step, grid = co.stage(Stoch.arrow(X @ A, X, keep), discount=0.9), [0, 1, 2]
best = co.solve(step, states=grid, actions=co.between(0, 1))

co.solve(step, actions=co.between(0, 1))  # rejected
co.solve(step, states=grid, actions=[0, 1])  # rejected
co.solve(step, states=grid, edge="clamp")  # rejected
co.solve(step, states=grid, choice=co.Logit(1))  # rejected
co.solve_horizon([step], states=grid, actions=(0, 1))  # rejected
co.evaluate(step, double, states=grid)  # rejected
best.policy(Spending(1))  # rejected
best.q(Spending(1), Wealth(1))  # rejected
print(best.error_bound)  # rejected
