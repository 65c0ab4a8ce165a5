"""Continuous models as a user writes them, with each type stated."""

from collections.abc import Sequence
from typing import NewType, assert_type

import catoptics as co
from catoptics import Euc, Gauss, K, R
from catoptics.categories.euc import EucCat
from catoptics.categories.gauss import GaussCat
from catoptics.dp.continuous import (
    EucModel,
    GaussModel,
    Normal,
    Regulator,
    euler,
    extend,
    improve_within,
    linearise,
    return_of,
)

State = NewType("State", tuple[float, float])
Push = NewType("Push", float)
States = co.Space[State]("State", 2)
Pushes = co.Space[Push]("Push")
REST = State((0, 0))


def rates(pair: tuple[State, Push]) -> State:
    (position, speed), push = pair
    return State((speed, push - position**3))


def brake(state: State) -> Push:
    return Push(-state[0] - state[1])


def distance(state: State) -> co.Real:
    return state[0] ** 2


def bowl(weights: Sequence[float], state: State) -> float:
    return weights[0] * state[0] ** 2


field = Euc.arrow(States @ Pushes, States, rates)
move = euler(linearise(field, at=(REST, Push(0))), 0.1)
assert_type(move((REST, Push(1))), State)
assert_type(Euc.graph(Euc.arrow(States, Pushes, brake)) >> move, co.Arrow[EucCat, State, State])

cost = Euc.quadratic(States @ Pushes, [[1, 0], [0, 1]], 1)
step: EucModel[State, Push] = co.stage(move, cost=cost, discount=0.9)
best = co.solve(step)
assert_type(best, Regulator[State, Push])
assert_type(best.policy(REST), Push)
assert_type(best.value(REST), co.Real)
assert best.gain.shape == (1, 2)
assert_type(K(co.policy(step, brake) >> step)(distance)(REST), co.Real)
assert_type(K(co.policy(step, best.policy) >> step)(best.value)(REST), co.Real)
assert_type(co.evaluate(step, brake).value(REST), co.Real)
assert_type(co.policy_iteration(step, start=best).policy(REST), Push)
assert_type(co.solve_horizon([step] * 3, terminal=distance)[0].policy(REST), Push)
assert_type(improve_within(step, best.value, low=-1, high=1)(REST), Push)

shock = Gauss.affine(States, States, [[1, 0], [0, 1]], std=0.1)
assert_type(shock(REST), Normal[State])
noisy: GaussModel[State, Push] = co.stage(Gauss.embed(move), cost=cost) >> co.stage(shock, 0, 0.9)
assert_type(co.solve(noisy), Regulator[State, Push])
assert_type(co.value_iteration(noisy, tol=1e-3).policy(REST), Push)
assert_type(co.evaluate(noisy, best.policy).value(REST), co.Real)
assert_type(K(co.policy(noisy, brake) >> noisy)(distance)(REST), co.Real)

pay = Gauss.affine((States @ Pushes) @ R, R, [1, 0, 0, 0.9])
by_hand = co.optic(Gauss.graph(Gauss.embed(move) >> shock), pay)
value = return_of(by_hand, brake)
assert_type(K(co.policy(by_hand, brake) >> by_hand)(value), co.Arrow[GaussCat, State, co.Real])
assert_type(value(REST).var, co.Real)

axes = [[-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0]]
finite: co.Model[State, Push] = co.discretise(step, axes, [-1, 0, 1], edge="clamp")
assert_type(extend(co.solve(finite)).policy(REST), Push)
fit = co.fitted_value_iteration(step, bowl, [0], states=axes, actions=[-1, 0, 1])
assert_type(fit.value(REST), co.Real)
