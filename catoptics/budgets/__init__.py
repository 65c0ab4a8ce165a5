"""The best policy that keeps within budgets on other costs.

A policy's totals are linear in its occupancy, which the adjoint of K gives. So the best policy is a
mixture of a few that `solve` finds, once each cost is put at a price.

>>> from catoptics import from_transitions
>>> step = from_transitions([(0, "walk", 0, 1, 1), (0, "drive", 0, 1, 4)])
>>> fuel = Budget(lambda pair: 3 * (pair[1] == "drive"), at_most=1)
>>> kept = solve_constrained(step, [fuel], start=0, average=True)
>>> print(kept.total, *kept.spent, *kept.multipliers, kept.policy(0)["drive"])
2 1 1 1/3
"""

from catoptics.budgets.problem import Budget
from catoptics.budgets.solving import ConstrainedSolution, solve_constrained

__all__ = ["Budget", "ConstrainedSolution", "solve_constrained"]
