"""How far to evaluate each policy on the way to the optimum of a float model.

Policy iteration is Newton's method, so as in an inexact Newton method a policy is worth more work
the faster the bounds close. Setbacks also raise the work, which ends at exact policy iteration.
"""

import math

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import CALL
from catoptics.numerics.solvers.fixpoints import Fixpoints
from catoptics.semantics.tables.greedy import FusedGreedy
from catoptics.semantics.tables.outlook import outlook


class Approach:
    def __init__(self, greedy: FusedGreedy, fixpoints: Fixpoints, is_cold: bool) -> None:
        self._greedy, self._fixpoints, self._is_cold = greedy, fixpoints, is_cold
        self._narrowest, self._setbacks = math.inf, 0

    def __call__(self, rows: Positions, values: Numbers, width: float, tol: float) -> Numbers:
        """Values nearer to those of the policy `rows`. `width` is that of the present bounds."""
        greedy, fixpoints, is_slow = self._greedy, self._fixpoints, self._fixpoints.are_sweeps_slow
        # Where the policy changes along a front, each greedy backup moves that front further.
        budget = 5 * CALL + fixpoints.portfolio.effort
        rows, values = greedy.ahead(values, rows, budget, least=int(is_slow))
        loop, enough = greedy.backup.at(rows), tol * (1 - greedy.backup.discounts[1])
        reduction = self._reduction(width, loop.cost / (greedy.backup.cost + 10 * CALL))
        if is_slow:
            return fixpoints.leap(loop, values, reduction, enough)
        values = fixpoints.sweep(loop, values, reduction, enough)
        if fixpoints.are_sweeps_slow and self._is_cold:
            guess = outlook(greedy.backup, greedy.bounds, greedy.sign)
            if guess is not None:
                values, self._narrowest = guess, math.inf
        return values

    def _reduction(self, width: float, relative_cost: float) -> float:
        progress = width / self._narrowest if 0 < self._narrowest < math.inf else 1
        self._setbacks += not width < self._narrowest
        self._narrowest = min(self._narrowest, width)
        return max(min(0.1, relative_cost, progress**2), 1e-4) / 2.0 ** min(self._setbacks // 8, 20)
