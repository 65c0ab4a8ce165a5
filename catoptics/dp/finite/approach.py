"""How far to evaluate each policy on the way to the optimum of a float model.

Policy iteration is Newton's method, so as in an inexact Newton method a policy is worth more work
the faster the bounds close. Setbacks also raise the work, which ends at exact policy iteration.
"""

import math

import numpy as np

from catoptics.categories.matrices.compiled import CALL
from catoptics.categories.matrices.sparse import Sparse
from catoptics.core.scalars import Numbers, Positions
from catoptics.dp.finite.fixpoints import Fixpoints
from catoptics.dp.finite.greedy import FusedGreedy
from catoptics.dp.finite.outlook import outlook
from catoptics.optics.backup import Backup

_FAR = 300
"""States from which a reward may be too far away for policy improvement to find quickly."""


class Approach:
    def __init__(
        self,
        backup: Backup,
        bounds: Positions,
        sign: int,
        fixpoints: Fixpoints,
        is_cold: bool,
        greedy: FusedGreedy,
    ) -> None:
        self._backup, self._bounds, self._sign, self._fixpoints = backup, bounds, sign, fixpoints
        head, *rest = backup.layers
        self._greedy = greedy
        is_flat = not rest and isinstance(head.matrix, Sparse) and head.reward is not None
        self._may_look_out = is_cold and is_flat and backup.shape[1] >= _FAR
        self._narrowest, self._setbacks = math.inf, 0

    def __call__(self, rows: Positions, values: Numbers, width: float, tol: float) -> Numbers:
        """Values nearer to those of the policy `rows`. `width` is that of the present bounds."""
        # Where the policy changes along a front, each greedy backup moves that front further.
        budget, is_slow = (
            5 * CALL + self._fixpoints.portfolio.effort,
            self._fixpoints.are_sweeps_slow,
        )
        rows, values = self._greedy.ahead(values, rows, budget, least=int(is_slow))
        loop = self._backup.at(rows)
        enough = tol * (1 - self._backup.discounts[1])
        reduction = self._reduction(width, loop.cost / (self._backup.cost + 10 * CALL))
        if is_slow:
            return self._fixpoints.leap(loop, values, reduction, enough)
        values = self._fixpoints.sweep(loop, values, reduction, enough)
        if self._fixpoints.are_sweeps_slow and self._may_look_out:
            self._narrowest = math.inf
            return self._outlook()
        return values

    def _reduction(self, width: float, relative_cost: float) -> float:
        progress = width / self._narrowest if 0 < self._narrowest < math.inf else 1
        self._setbacks += not width < self._narrowest
        self._narrowest = min(self._narrowest, width)
        return max(min(0.1, relative_cost, progress**2), 1e-4) / 2.0 ** min(self._setbacks // 8, 20)

    def _outlook(self) -> Numbers:
        backup, head = self._backup, self._backup.layers[0]
        assert head.reward is not None
        survival = head.discount if backup.is_uniform else backup.survival
        staying = np.maximum.reduceat(self._sign * head.reward / (1 - survival), self._bounds[:-1])
        return self._sign * outlook(
            head.matrix.sparse(), self._bounds, staying, backup.discounts[1]
        )
