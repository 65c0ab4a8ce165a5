"""How far to evaluate each policy of a float model that has a choice or a risk of its own.

Each policy's loop is solved by Newton's method on its tangents, no more accurately than the last
step's progress deserves. Moving nature and the policy at once can cycle, so nature moves until its
residual has shrunk, and each setback asks more of it. That ends at the method of Hoffman and Karp.
Nothing here can make an answer wrong, only slow: each bound rests on one Bellman step alone.
"""

import math

from catoptics.core.scalars import Numbers
from catoptics.numerics.kernels import extremes
from catoptics.numerics.layers import Layer, Layers
from catoptics.semantics.tables.tables import Tables

_QUICK = 0.75
"""A rate at which Bellman steps do better than the tangent of a policy that mixes every action."""

_MOST_STEPS = 20


class Newton:
    def __init__(self, model: Tables, tol: float) -> None:
        self._model, self._enough = model, tol * (1 - float(model.backup.discounts[1]))
        self._widths: list[float] = []
        self._setbacks, self._ahead = 0, 1

    def __call__(self, policy: Layer, values: Numbers, low: float, high: float) -> Numbers:
        """Values nearer to the optimum, which lies between `values + low` and `values + high`."""
        model, solver, widths, start = self._model, self._model.solver, self._widths, values
        narrowest = min(widths, default=math.inf)
        progress = (high - low) / narrowest if 0 < narrowest < math.inf else 1
        self._setbacks += not high - low < narrowest
        widths.append(high - low)
        if not model.choice.is_pure and not solver.are_sweeps_slow:
            if widths[-1] < 2 * widths[0] * _QUICK ** len(widths):
                return values
            solver.are_sweeps_slow = True
        for _ in range(self._ahead if model.choice.is_pure and solver.are_sweeps_slow else 0):
            policy, values = model.improve(values, policy)
        found = self._evaluated(model.backup.after(policy), values, progress)
        return found.clip(start + low - (high - low), start + high + (high - low))

    def _evaluated(self, loop: Layers, values: Numbers, progress: float) -> Numbers:
        solver, care, goal = self._model.solver, 2.0 ** -min(self._setbacks // 4, 30), 0.0
        reduction = care * max(min(0.2, progress**2), 0.01)
        for steps in range(_MOST_STEPS):
            tangent = loop.linearised(values)
            # Each Bellman step moves a front of change further. Spend about as much on those.
            self._ahead = 1 + int(steps**2 * solver.portfolio.effort / (20 * tangent.cost))
            if not loop.is_linear:
                down, up, *_ = extremes(values, tangent(values))
                if up - down <= goal:
                    break
                goal = goal or max(care * (up - down) / 10, self._enough)
            solve = solver.leap if solver.are_sweeps_slow else solver.sweep
            values = solve(tangent, values, reduction, self._enough)
            if loop.is_linear or not (solver.are_sweeps_slow or self._setbacks):
                break
        return values
