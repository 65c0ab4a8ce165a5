"""A flow is no optic, and only a closed one runs for a time."""

import catoptics as co
from catoptics.examples.admission import admission

queue = admission()
best = co.solve(queue)
loop = queue.under(best.policy)
Sky = co.Finite[bool]("Sky", [False, True])

co.solve_horizon([queue] * 3)  # rejected
co.K(queue)  # rejected
loop(1) >> loop  # rejected
loop.hold(1)  # rejected
co.solve(loop)  # rejected
queue.under(lambda length: length)  # rejected
queue.generator + co.rates(Sky, Sky, [[0, 1], [1, 0]])  # rejected
co.flow(queue.generator, 1, risk=co.risk.CVaR(0.5))  # rejected
co.distribution_after(loop, start=0, steps=3)  # rejected
co.simulate(loop(1), start=0, time=3)  # rejected
co.stationary(loop)("empty")  # rejected
