"""Solutions on a grid keep the types of their states and actions."""

from typing import NewType, assert_type

import catoptics as co
from catoptics import Stoch
from catoptics.dp.continuous import GridSolution

Wealth = NewType("Wealth", float)
Spending = NewType("Spending", float)
X, A = co.Space[Wealth]("X"), co.Space[Spending]("A")


def keep(pair: tuple[Wealth, Spending]) -> Wealth:
    return Wealth(pair[0] - pair[1])


def halve(wealth: Wealth) -> Spending:
    return Spending(wealth / 2)


step, grid = co.stage(Stoch.arrow(X @ A, X, keep), discount=0.9), [0, 1, 2]
best = co.solve(step, states=grid, actions=co.between(0, halve))
assert_type(best, GridSolution[Wealth, Spending])
assert_type(best.policy(Wealth(1)), Spending)
assert_type(best.value(Wealth(1)), co.Real)
assert_type(best.q(Wealth(1), Spending(0)), co.Real)
assert_type(best.residual, float)
assert_type(co.stationary(best.chain).states[0], Wealth)

again = co.policy_iteration(step, states=grid, actions=co.between(0, 1), start=best)
assert_type(again, GridSolution[Wealth, Spending])
plan = co.solve_horizon([step] * 2, best, states=grid, actions=co.between(0, halve))
assert_type(plan[0], GridSolution[Wealth, Spending])
own = co.evaluate(step, halve, states=grid, edge="extrapolate")
assert_type(own.value(Wealth(1)), co.Real)
