"""A budget, a start or a state of another model is a type error."""

import catoptics as co
from catoptics.examples.queue import energy, queue
from catoptics.examples.robot import robot

step = robot(discount=1)
long = co.solve_average(step)

long.gain(0)  # rejected
long.bias("flat")  # rejected
co.solve_average(co.policy(step, long.policy) >> step)  # rejected
co.evaluate_average(queue(), long.policy)  # rejected
co.solve_constrained(step, [energy(1)], start="low")  # rejected
co.solve_constrained(queue(), [energy(1)], start="low")  # rejected
co.solve_constrained(queue(), energy(1), start=0)  # rejected
