"""The long run and budgets keep a model's own states and actions."""

from typing import assert_type

import catoptics as co
from catoptics.examples.robot import Charge, Task, robot

step = robot(discount=1)
long = co.solve_average(step)
assert_type(long.policy("low"), Task)
assert_type(long.gain("low"), co.Real)
assert_type(long.bias("low"), co.Real)
assert_type(co.evaluate_average(step, long.policy), co.Gains[Charge])
co.stationary(step, co.solve_average(step, choice=co.Logit(1)).policy)

searching = co.Budget[Charge, Task](lambda pair: pair[1] == "search", at_most=0.5)
kept = co.solve_constrained(step, [searching], start="low", average=True)
assert_type(kept, co.ConstrainedSolution[Charge, Task])
assert_type(kept.spent, tuple[co.Real, ...])
co.stationary(step, kept.policy, start="low")
