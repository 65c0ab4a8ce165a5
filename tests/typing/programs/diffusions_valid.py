"""Diffusions, their optics and their solutions keep the types of their states and actions."""

from typing import NewType, assert_type

import catoptics as co
from catoptics import Euc, Stoch
from catoptics.dp.continuous import EucModel, GaussModel, Regulator

Wealth = NewType("Wealth", float)
Spending = NewType("Spending", float)
X, A, Job = co.Space[Wealth]("X"), co.Space[Spending]("A"), co.Finite[int]("Job", [0, 1])


def spend(wealth: Wealth) -> Spending:
    return Spending(wealth / 2)


def save(pair: tuple[tuple[Wealth, int], Spending]) -> Wealth:
    return Wealth(pair[0][1] - pair[1])


drift, cost = Euc.affine(X @ A, X, 1, -1), Euc.quadratic(X @ A, 1, 1)
sure = co.flow(co.diffusion(drift), cost=cost, discount_rate=1)
noisy = co.flow(co.diffusion(drift) + co.diffusion(drift, std=1), cost=cost, discount_rate=1)
assert_type(sure.hold(0.1), EucModel[Wealth, Spending])
assert_type(noisy.hold(0.1), GaussModel[Wealth, Spending])
assert_type(co.solve(noisy), Regulator[Wealth, Spending])
assert_type(co.evaluate(noisy, spend), co.Evaluation[Wealth])
loop = noisy.under(spend)
longer = loop(1) >> loop(2)
both = sure.generator @ sure.generator
verdict = co.is_optimal(noisy, spend)

switches = co.rates(Job, Job, [[0, 1], [1, 0]])
moves = co.diffusion(Stoch.arrow((X @ Job) @ A, X, save)) + switches
best = co.solve(co.flow(moves, discount_rate=1), states=[0, 1, 2], actions=co.between(0, 1))
assert_type(best.policy((Wealth(1), 0)), Spending)
again = co.policy_iteration(noisy, states=[0, 1, 2], actions=[0], edge="both", tol=1e-6)
assert_type(again.policy(Wealth(1)), Spending)
shares = co.stationary(best.chain)
