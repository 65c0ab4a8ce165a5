"""Stoch models as a user writes them. Euc and Gauss embed."""

from typing import assert_type

import numpy as np
import scipy.stats

import catoptics as co
from catoptics import Euc, Gauss, K, Stoch, shocks
from catoptics.categories.stoch import Measure, StochCat
from catoptics.dp.continuous import extend
from catoptics.simulation import Runs, Trajectory

State = tuple[float, float]

income = shocks.rouwenhorst(7, rho=0.9, std=0.2, of=np.exp)
Assets, Spend = co.Space[float]("Assets"), co.Space[float]("Spend")
X = Assets @ income.dom


def cash(x: State) -> float:
    return 1.02 * x[0] + x[1]


save = Stoch.arrow(X @ Spend, X, lambda p: (cash(p[0]) - p[1], p[0][1]))
luck = Stoch.id(Assets) @ Stoch.embed(income)
step = co.stage(save, lambda p: -1 / p[1]) >> co.stage(luck, discount=0.96)
assert_type(save, co.Arrow[StochCat, tuple[State, float], State])
assert_type(luck((1.0, 1.0)), Measure[State])
assert_type(luck((1.0, 1.0)).expect(cash), co.Real)
assert_type(luck((1.0, 1.0)).sample(0, 5), list[State])
assert_type(K(co.policy(step, cash) >> step)(cash)((1.0, 1.0)), co.Real)

grow = Stoch.arrow(Assets, Assets, lambda k, e: e * k, noise=scipy.stats.lognorm(0.1))
toss = Stoch.arrow(Assets, Assets, lambda k, e: k + e, noise=([-1, 1], [0.5, 0.5]))
drift = Stoch.embed(Euc.affine(Assets, Assets, 2)) >> Stoch.embed(Gauss.affine(Assets, Assets, 1))
assert_type((grow >> toss >> drift)(1.0).mean, float)

best = extend(co.solve(co.discretise(step, [0, 1, 2], [0.1, 0.2], edge="clamp")))
assert_type(best.policy((1.0, 1.0)), float)
runs = co.simulate(step, best.policy, start=(1.0, 1.0), steps=5, episodes=9)
assert_type(runs, Runs[State, float])
assert_type(co.simulate(step, cash, start=(1.0, 1.0), steps=5), Trajectory[State, float])
assert_type(co.simulate([(step, best.policy)] * 3, start=(1.0, 1.0)).states[0], State)
assert_type(co.simulate(grow, start=[1.0, 2.0], steps=5, episodes=2)[0].states[0], float)
