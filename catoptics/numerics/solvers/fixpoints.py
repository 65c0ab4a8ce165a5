"""Solving `v = K(loop)(v)` in floats: by sweeps, until they prove slow."""

import numpy as np

from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers
from catoptics.numerics.compiled import CALL
from catoptics.numerics.layers import Layers, size
from catoptics.numerics.solvers.portfolio import Portfolio, is_direct
from catoptics.numerics.solvers.sweeps import swept

_ACCURACY = 1e-8
"""What one round of refinement asks of an iterative method."""


class Fixpoints:
    """The solver for one model's loops."""

    def __init__(self) -> None:
        self.are_sweeps_slow = False
        self.portfolio, self._has_swept = Portfolio(), False

    def solve(self, loop: Layers, values: Numbers) -> Numbers:
        """Refine until each state's residual is rounding at that state's own scale."""
        last = np.inf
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
            # A constant shift would swamp the values that are far smaller than the rest.
            may_shift = turn == 0 or abs(values).min() > 1e-3 * size(values)
            values = values + self._correction(loop, values, residual, reduction, may_shift)
            if not np.isfinite(values).all():
                raise ConvergenceError("the values overflow the range of floats")
        return values

    def sweep(self, loop: Layers, values: Numbers, reduction: float, enough: float) -> Numbers:
        """Shrink the residual by `reduction` or to `enough`, as far as a few sweeps can."""
        most = int(12 + 3 * CALL / loop.cost)
        found = swept(loop, values, reduction, enough, most, may_shift=True)
        # Moves that change their shape may only be crossing the graph, and then end at once. But
        # if the first are still in a few states, they have far to go.
        is_far = found.is_local and not self._has_swept
        is_cheap = loop.cost < 2 * CALL or is_direct(loop)  # To solve, beside the cost of a round.
        self.are_sweeps_slow = found.remaining > 6 * most and (
            found.is_steady or is_far or is_cheap
        )
        self._has_swept = True
        return found.values

    def leap(self, loop: Layers, values: Numbers, reduction: float, enough: float) -> Numbers:
        """The same, by a stronger method."""
        residual, shift = loop(values) - values, 0.0
        if loop.is_uniform:
            residual -= (mean := residual.mean())
            shift = mean / (1 - loop.discounts[1])
        reduction = max(reduction, enough / (2 * size(residual) + enough + 1e-300))
        return values + shift + self.portfolio(loop, values, residual, reduction)

    def _correction(
        self, loop: Layers, values: Numbers, residual: Numbers, reduction: float, may_shift: bool
    ) -> Numbers:
        if not (self.are_sweeps_slow or is_direct(loop)):
            most = int(100 + 10 * CALL / loop.cost)
            found = swept(loop.paying(residual), residual, reduction, 0, most, may_shift)
            if not found.remaining:
                return found.values
            self.are_sweeps_slow = True
        return self.portfolio(loop, values, residual, reduction)
