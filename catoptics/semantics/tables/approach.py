"""How far to evaluate each policy on the way to the optimum of a float model.

Policy iteration is Newton's method, so as in an inexact Newton method a policy is worth more work
the faster the bounds close. Setbacks also raise the work, which ends at exact policy iteration.
"""

import math

from catoptics.core.scalars import Numbers
from catoptics.numerics.compiled import CALL
from catoptics.numerics.layers import Layer
from catoptics.semantics.tables.choice import Best, picking, rows_of
from catoptics.semantics.tables.outlook import outlook
from catoptics.semantics.tables.tables import Tables


class Approach:
    def __init__(self, model: Tables, tol: float, is_cold: bool) -> None:
        self._model, self._is_cold = model, is_cold
        self._enough = tol * (1 - model.backup.discounts[1])
        self._narrowest, self._setbacks = math.inf, 0

    def __call__(self, policy: Layer, values: Numbers, width: float) -> Numbers:
        """Values nearer to those of `policy`. `width` is that of the present bounds."""
        model, solver = self._model, self._model.solver
        backup, is_slow = model.backup, solver.are_sweeps_slow
        if type(model.choice) is Best:
            # Where the policy changes along a front, each greedy backup moves that front further.
            budget = 5 * CALL + solver.portfolio.effort
            rows, values = model.greedy.ahead(values, rows_of(policy), budget, least=int(is_slow))
            policy = picking(rows, backup.shape[0])
        loop = backup.after(policy).linearised(values)
        reduction = self._reduction(width, loop.cost / (backup.cost + 10 * CALL))
        if is_slow:
            return solver.leap(loop, values, reduction, self._enough)
        values = solver.sweep(loop, values, reduction, self._enough)
        if solver.are_sweeps_slow and self._is_cold and model.is_standard:
            guess = outlook(backup, model.states.starts)
            if guess is not None:
                values, self._narrowest = guess, math.inf
        return values

    def _reduction(self, width: float, relative_cost: float) -> float:
        progress = width / self._narrowest if 0 < self._narrowest < math.inf else 1
        self._setbacks += not width < self._narrowest
        self._narrowest = min(self._narrowest, width)
        return max(min(0.1, relative_cost, progress**2), 1e-4) / 2.0 ** min(self._setbacks // 8, 20)
