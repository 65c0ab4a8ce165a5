"""Solving `v = K(loop)(v)` in floats: by sweeps, by a Krylov method or by factorising.

The cheapest method is tried first, and the convergence that it shows decides whether to go on.
"""

from math import prod

import numpy as np

from catoptics.categories.matrices.compiled import CALL
from catoptics.categories.matrices.dense import Dense
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers
from catoptics.dp.finite import direct, krylov
from catoptics.dp.finite.sweeps import swept
from catoptics.dp.tabular import size
from catoptics.optics.backup import Backup

_TINY = 100
"""States up to which a dense factorisation is quickest."""

_ACCURACY = 1e-8
"""What one round of refinement asks of an iterative method."""


class Fixpoints:
    """The solver for one model. Its policies' loops are alike, so it remembers what has worked."""

    def __init__(self) -> None:
        self.are_sweeps_slow = False
        self.effort = 0.0
        """The work that the last leap repeated, in matrix entries."""
        self._krylov_failures = 0

    def solve(self, loop: Backup, values: Numbers) -> Numbers:
        """Refine until each state's residual is rounding at that state's own scale."""
        solver, last = None, np.inf
        for turn in range(60):
            residual = loop(values) - values
            slack = 2 * loop.rounding * loop.gross(values) + 1e-300
            is_off = abs(residual) > slack
            if turn == 1:  # What is lost in the error of the largest values starts afresh.
                is_lost = is_off & (abs(values) < 1e-8 * size(values))
                values = np.where(is_lost, 0.0, values)
                if is_lost.any():
                    continue
            if not is_off.any():
                break
            residual = residual if turn == 0 else np.where(is_off, residual, 0.0)
            if turn > 8 and size(residual) >= last:
                break
            last = size(residual)
            reduction = max(_ACCURACY, slack[is_off].min() / last / 4)
            correction = (
                None if solver else self._correction(loop, values, residual, reduction, turn == 0)
            )
            if correction is None:
                solver = solver or direct.solver(loop.written)
                correction = solver(residual)
            values = values + correction
            if not np.isfinite(values).all():
                raise ConvergenceError("the values overflow the range of floats")
        return values

    def sweep(self, loop: Backup, values: Numbers, reduction: float, enough: float) -> Numbers:
        """Shrink the residual by `reduction` or to `enough`, as far as a few sweeps can."""
        most = int(20 + 3 * CALL / loop.cost)
        values, rate = swept(loop, values, reduction, enough, most, may_shift=True)
        self.are_sweeps_slow = rate**most > 0.05
        return values

    def _correction(
        self, loop: Backup, values: Numbers, residual: Numbers, reduction: float, may_shift: bool
    ) -> Numbers | None:
        if len(values) > _TINY and not self.are_sweeps_slow:
            most = int(100 + 10 * CALL / loop.cost)
            found, rate = swept(loop.paying(residual), residual, reduction, 0, most, may_shift)
            if not rate:
                return found
            self.are_sweeps_slow = True
        return self._krylov(loop, values, residual, reduction)

    def leap(self, loop: Backup, values: Numbers, reduction: float, enough: float) -> Numbers:
        """The same, by a stronger method."""
        residual, shift = loop(values) - values, 0.0
        if loop.is_uniform:
            residual -= (mean := residual.mean())
            shift = mean / (1 - loop.discounts[1])
        reduction = max(reduction, enough / (2 * size(residual) + enough + 1e-300))
        correction = self._krylov(loop, values, residual, reduction)
        if correction is None:
            correction, self.effort = direct.solver(loop.written)(residual), 20 * loop.cost
        return np.asarray(values + shift + correction)

    def _krylov(
        self, loop: Backup, values: Numbers, right: Numbers, reduction: float
    ) -> Numbers | None:
        """The `x` with `x = right + W x`, or `None` where factorising is the better way."""
        matrices = [layer.matrix for layer in loop.layers]
        is_certain = all(m.count <= m.shape[0] and m.width <= 1 for m in matrices)
        if len(values) <= _TINY or is_certain or self._krylov_failures >= 2:
            return None
        paths = len(values) * prod(matrix.count / matrix.shape[0] for matrix in matrices)
        if paths > 8 * (loop.cost + CALL) or isinstance(loop.written.matrix, Dense):
            found, steps = krylov.plain(loop, right, reduction)
        else:
            found, steps = krylov.ordered(loop.written, values, right, reduction)
        self._krylov_failures += found is None
        self.effort = 4 * min(steps, 8) * loop.cost
        return found
