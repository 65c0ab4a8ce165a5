"""A start or a policy of another model is a type error."""

import catoptics as co
from catoptics.examples.forest import forest
from catoptics.examples.robot import robot

step = robot()
policy = co.solve(step).policy
other = co.solve(forest()).policy

co.stationary(step)  # rejected
co.stationary(step, other)  # rejected
co.stationary(step, policy)(3)  # rejected
co.occupancy(step, policy, start="flat")  # rejected
co.simulate(step, policy, start=0, steps=10)  # rejected
co.simulator(step, start=0)  # rejected
co.write_csv("robot.csv", step)  # rejected

loop = co.policy(step, policy) >> step
co.until(step, lambda charge: True)  # rejected
co.until(loop, {3})  # rejected
co.until(loop, lambda charge: True) >> step  # rejected
co.option(step, other, lambda charge: True)  # rejected
co.hitting(step, lambda charge: True)  # rejected
co.hitting(loop, lambda charge: True).chance(3)  # rejected
co.classes(step)  # rejected
co.evaluate(loop @ loop).value("low")  # rejected
co.simulate(co.solve_horizon([step]), start=0)  # rejected
co.simulate([step, step], start="low")  # rejected
co.distribution_after(co.solve_horizon([step]), start="low")(3)  # rejected
co.from_arrays([[[1]]], 1, axes=("action", "state", "next"))  # rejected
