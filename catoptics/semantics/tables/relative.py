"""Inexact Newton steps towards the relative values of a float model that does not discount.

A policy's relative values are the `h` with `g + h = r + P h`. That system is singular, and has no
solution if the policy's classes differ in gain. So each correction to `h` is discounted, and ever
less as the corrections shrink. The solvers of discounted loops then serve, whatever the period.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from catoptics.core.scalars import Numbers
from catoptics.numerics.layers import Layer, Layers
from catoptics.semantics.tables.approach import Loops, ahead
from catoptics.semantics.tables.choice import Best
from catoptics.semantics.tables.propagation import Search
from catoptics.semantics.tables.tables import Tables

Move: TypeAlias = Callable[[Layers, Numbers, float, float], Numbers]
"""`Fixpoints.sweep` or `Fixpoints.leap`."""

_GAPS = 1e-10, 1e-3
"""The least and the most by which the discount of a correction falls short of 1."""


class RelativeValues:
    def __init__(self, model: Tables, tol: float = 0, is_cold: bool = False) -> None:
        self._model, self._tol, self._is_cold = model, tol, is_cold
        self._loops = Loops(model.backup)

    def nearer(self, policy: Layer, values: Numbers) -> Numbers:
        """Values nearer to the optimal ones, given those of a Bellman step and its policy."""
        model, solver = self._model, self._model.solver
        if type(model.choice) is Best and solver.are_sweeps_slow:
            policy, values = ahead(model, policy, values)
        move = solver.leap if solver.are_sweeps_slow else solver.sweep
        values = self._corrected(self._loops(policy), values, 0.01, move)
        if self._is_cold and solver.are_sweeps_slow and model.is_standard:
            self._is_cold = False
            far_sighted = _discounted(model.backup, 0.1 / len(values))  # Past the longest path.
            if (search := Search(far_sighted, model.states.starts)).is_possible:
                return search.optimistic(values)
        return values

    def of(self, policy: Layer, values: Numbers) -> Numbers:
        """Those of one policy, as nearly as corrections to `values` can find them."""
        loop, last_width, last_spread = self._model.backup.after(policy), math.inf, 0.0
        while True:
            width, spread = np.ptp(loop(values) - values), np.ptp(values)
            # On a slow chain the values must first grow to their size, and the residual then falls.
            if not (width < last_width / 2 or spread > 2 * last_spread):
                return values
            values = self._corrected(loop, values, 1e-8, self._model.solver.leap)
            last_width, last_spread = width, spread

    def _corrected(self, loop: Layers, values: Numbers, reduction: float, move: Move) -> Numbers:
        loop = loop.linearised(values)
        residual = loop(values) - values
        if not (width := np.ptp(residual)):
            return values
        fading = _discounted(loop, np.clip(0.01 * width / (np.ptp(values) or width), *_GAPS))
        # Pay what keeps the residual as it is, less its constant part.
        fading = fading.paying(values + residual - residual.mean() - fading.paying(None)(values))
        values = move(fading, values, reduction, self._tol)
        return np.asarray(values - (values.min() + values.max()) / 2)


def _discounted(backup: Layers, gap: float) -> Layers:
    first, *rest = backup.layers
    return replace(backup, layers=[first._replace(discount=first.discount * (1 - gap)), *rest])
