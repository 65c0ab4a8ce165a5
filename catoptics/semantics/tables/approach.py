"""How far to evaluate each policy of a float model that takes the best action and the mean.

Policy iteration is Newton's method, so as in an inexact Newton method a policy is worth more work
the faster the bounds close. Setbacks also raise the work, which ends at exact policy iteration.
Nothing here can make an answer wrong, only slow: each bound rests on one Bellman step alone.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import CALL
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.regular import Regular
from catoptics.semantics.tables.acyclic import induced
from catoptics.semantics.tables.choice import picking, rows_of
from catoptics.semantics.tables.tables import Tables

_SETBACKS = 10
"""Rounds without a narrower bound, after which sweeps are taken to be slow."""

_CREEPS = 6
"""Rounds in which a front must creep before exact policy iteration is the better way."""


class Approach:
    def __init__(self, model: Tables, tol: float) -> None:
        self._model, self._enough = model, tol * (1 - float(model.backup.discounts[1]))
        self._widths: list[float] = []
        self._narrowest, self._setbacks, self._is_cold = math.inf, 0, False
        self._creeps, self._rows = 0, model.states.starts[:-1]
        self._first: Positions | None = None

    @cached_property
    def _loops(self) -> "Loops":
        return Loops(self._model.backup)

    def begun(self, values: Numbers, policy: Layer | None) -> tuple[Numbers, Layer | None]:
        """A small or an acyclic model is all but solved within one compiled call."""
        model, self._is_cold = self._model, not values.any()
        if model.backup.cost < CALL:
            kept = None if policy is None else rows_of(policy)
            if found := model.greedy.iterated(values, kept, self._enough):
                return found[1], picking(found[0], model.backup.shape[0])
        elif (optimum := induced(model.backup, model.states.starts)) is not None:
            self._is_cold = False
            return optimum, policy
        return values, policy

    def __call__(self, policy: Layer, values: Numbers, width: float) -> Numbers:
        """Values nearer to those of `policy`. `width` is that of the present bounds."""
        model, solver, widths = self._model, self._model.solver, self._widths
        widths.append(width)
        if solver.are_sweeps_slow:
            policy, values = ahead(model, policy, values)
        elif model.greedy.tensor and width < 4 * widths[0] * 0.9 ** len(widths):
            self._narrowest = min(self._narrowest, width)
            return values  # Under a tensor, a greedy step costs no more than a sweep of one policy.
        loop = self._loops(policy)
        reduction = self._reduction(width, loop.cost / (model.backup.cost + 10 * CALL))
        if solver.are_sweeps_slow:
            return solver.leap(loop, values, reduction, self._enough)
        values = solver.sweep(loop, values, reduction, self._enough)
        solver.are_sweeps_slow |= self._setbacks > _SETBACKS or self._is_narrow(policy)
        is_lost = solver.are_sweeps_slow and self._is_cold and min(widths) > widths[0] / 10
        if is_lost and model.search.is_possible:
            values, self._narrowest = model.search.optimistic(values), math.inf
        return values

    def _is_narrow(self, policy: Layer) -> bool:
        """Whether the first sweeps of a cold start brought news to only a few states."""
        if not self._is_cold or len(self._widths) > 2:
            return False
        first, self._first = self._first, rows_of(policy)
        return first is not None and bool(0 < np.sum(first != self._first) <= len(first) / 100)

    def is_creeping(self, policy: Layer, width: float) -> bool:
        """Whether the policy has long changed only along a front, while the bounds stood still."""
        if width < self._narrowest / 1.5:
            self._creeps = 0
            return False
        changed, self._rows = np.count_nonzero(rows_of(policy) != self._rows), rows_of(policy)
        is_thin = self._model.solver.portfolio.is_exact or changed <= 8 + len(self._rows) / 2_000
        self._creeps = self._creeps + 1 if is_thin else 0
        return self._creeps >= _CREEPS and self._model.search.is_possible

    def _reduction(self, width: float, relative_cost: float) -> float:
        progress = width / self._narrowest if 0 < self._narrowest < math.inf else 1
        self._setbacks += not width < self._narrowest
        self._narrowest = min(self._narrowest, width)
        return max(min(0.1, relative_cost, progress**2), 1e-4) / 2.0 ** min(self._setbacks // 8, 20)


def ahead(model: Tables, policy: Layer, values: Numbers) -> tuple[Layer, Numbers]:
    """Each greedy step moves a front of change further, for less than a strong evaluation costs."""
    rows, budget = rows_of(policy), 2 * (5 * CALL + model.solver.portfolio.effort)
    for _ in range(max(1, int(budget / (model.backup.cost + 5 * CALL)))):
        rows, values = model.greedy(values, rows)
    return picking(rows, model.backup.shape[0]), values


class Loops:
    """`K(policy >> step)` for one policy after another, each valid until the next is asked for.

    They differ in few states, so a table's short rows are overwritten only where they must be.
    """

    def __init__(self, backup: Layers) -> None:
        self._backup, self._matrix, count = backup, None, backup.shape[1]
        if len(backup.layers) == 1 and Regular.suits(table := backup.layers[0].matrix):
            self._matrix = Regular((count, count), table.width)
            self._rows, self._reward = np.full(count, -1, np.int32), np.zeros(count)

    def __call__(self, policy: Layer) -> Layers:
        if self._matrix is None or not policy.matrix.is_function:
            return self._backup.after(policy)
        [(table, reward, discount, leak, _)], rows = self._backup.layers, rows_of(policy)
        changed, self._rows = np.flatnonzero(rows != self._rows), rows
        self._matrix.fill(table.sparse(), taken := rows[changed], changed)
        if reward is not None:
            self._reward[changed] = reward.take(taken)
        layer = Layer(self._matrix, self._reward, discount, leak if leak is None else leak[rows])
        return replace(self._backup, layers=[layer])
