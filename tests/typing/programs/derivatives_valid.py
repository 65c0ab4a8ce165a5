"""Derivatives keep the model's types, and the kind of its solution."""

from typing import assert_type

import catoptics as co
from catoptics.examples.bus import Decision, Depot
from catoptics.examples.robot import Charge, robot

depot = Depot()
soft = co.differentiate(depot.model, [10, 2.5], choice=co.Logit(1))
assert_type(soft.best, co.MixedSolution[int, Decision])
hard = co.differentiate(lambda theta: depot.model(theta), at=[10, 2.5])
assert_type(hard.best, co.Solution[int, Decision])
scaled = co.differentiate(depot.model, [10, 2.5], choice=lambda theta: co.Logit(theta[0]))
assert_type(scaled.best, co.MixedSolution[int, Decision])

step = robot()
policy = co.solve(step).policy
loop = co.differentiate(
    lambda t: co.policy(step, co.epsilon_greedy(step, policy, t[0])) >> step, [0.1]
)
assert_type(loop.best, co.Evaluation[Charge])

arrays = soft.values, soft.chances, soft.stationary, soft.errors.values
gradient = soft.gradient(values=lambda miles: miles + 1, chances=lambda pair: pair[1] == "keep")
