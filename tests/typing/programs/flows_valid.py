"""A flow keeps its states and actions through every function that takes it."""

from typing import assert_type

import catoptics as co
from catoptics.examples.admission import admission
from catoptics.simulation import Mass, Trajectory

queue = admission()
best = co.solve(queue)
assert_type(best, co.Solution[int, str])
assert_type(co.solve(queue, choice=co.Logit(1)), co.MixedSolution[int, str])
assert_type(co.policy_iteration(queue), co.Solution[int, str])
assert_type(co.solve_average(admission(discount_rate=0)).policy(0), str)
assert_type(co.evaluate(queue, best.policy), co.Evaluation[int])
assert_type(co.simulate(queue, best.policy, start=0, time=1), Trajectory[int, str])
assert_type(co.solve_constrained(queue, [], start=0), co.ConstrainedSolution[int, str])

loop = queue.under(best.policy)
assert_type(loop(1) >> loop(2), co.Stage[int, int])
assert_type(queue.hold(1), co.Model[int, str])
assert_type(co.distribution_after(loop, start=0, time=1), Mass[int])
assert_type(co.stationary(loop), Mass[int])

Sky = co.Finite[bool]("Sky", [False, True])
weather = co.rates(Sky, Sky, lambda wet: {not wet: 1})
both = co.flow(queue.generator @ weather, lambda pair: pair[0][0], 1)
assert_type(co.solve(both), co.Solution[tuple[int, bool], str])
