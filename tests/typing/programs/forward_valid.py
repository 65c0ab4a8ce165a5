"""Runs, distributions and simulators keep the model's types."""

from collections.abc import Sequence
from typing import assert_type

import catoptics as co
from catoptics.examples.robot import Charge, Task, robot

step = robot()
best = co.solve(step)
loop = co.policy(step, best.policy) >> step

run = co.simulate(step, best.policy, start="low", steps=10, seed=0)
assert_type(run.states, Sequence[Charge])
assert_type(run.actions, Sequence[Task])
assert_type(co.simulate(loop, start="low", steps=10, episodes=3)[0].total, float)

shares = co.stationary(step, co.epsilon_greedy(step, best.policy, 0.1))
assert_type(shares.states, Sequence[Charge])
assert_type(co.distribution_after(loop, start=shares, steps=2)("low"), co.Real)
assert_type(co.occupancy(loop, start={"low": 0.5, "high": 0.5}).total(), co.Real)

env = co.simulator(step, start="high")
assert_type(env.labelled(lambda observation: 0)("low"), Task)

co.write_csv(step, "robot.csv")
co.write_csv(shares, "shares.csv")
assert_type(co.solve(co.read_csv("robot.csv", 0.9)).policy("low"), int | str)

still = co.stage(co.Mark.id(co.Finite[int]("Bit", [0, 1])), reward=1)
pulled: list[co.Real] = [co.K(still)(0)(0), co.K(still)([0, 1])(0), co.K(still)({0: 1, 1: 2})(0)]

reach = co.hitting(step, best.policy, {"low"})
assert_type(reach.steps("high"), co.Real)
assert_type(co.hitting(loop, lambda charge: charge == "low").states, Sequence[Charge])
assert_type(co.classes(loop)[0].states, tuple[Charge, ...])
assert_type(co.until(loop, lambda charge: charge == "low"), co.Stage[Charge, Charge])
drain = co.option(step, best.policy, lambda charge: charge == "low")
assert_type(co.solve(co.from_options({7: drain})).policy("low"), int)
assert_type(co.solve(co.from_options({7: drain}, beside=step)).policy("low"), Task | int)
assert_type(co.stationary(co.read_chain("weather.csv")).states, Sequence[int | str])

assert_type(co.evaluate(loop @ loop).value(("low", "low")), tuple[co.Real, co.Real])
joint = co.evaluate(step @ step, lambda both: (best.policy(both[1]), best.policy(both[0])))
assert_type(joint.value(("low", "high")), tuple[co.Real, co.Real])
assert_type(co.product(loop, still), co.Stage[tuple[Charge, int], tuple[Charge, int]])

plan = co.solve_horizon([step] * 3)
assert_type(co.simulate(plan, start="low", episodes=5)[0].actions, Sequence[Task])
assert_type(co.simulate([loop, loop], start="low").states, Sequence[Charge])
assert_type(co.simulate([(step, best.policy)], start="low").actions, Sequence[Task])
assert_type(co.distribution_after(plan, start="low", steps=2).states, Sequence[Charge])
assert_type(co.distribution_after([loop], start="low").states, Sequence[Charge])
