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
