"""A policy on its own knots, and the values that it earns.

The method works on marginal values alone. The levels come afterwards, from K of the policy, with
the envelope condition integrated from the grid's points to wherever a value is needed.
"""

from __future__ import annotations

from functools import cached_property
from typing import TypeVar

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.semantics.grids.kernels import saving
from catoptics.semantics.grids.problem import Answer, discounted_loop
from catoptics.semantics.grids.savings import Savings

A = TypeVar("A")
X = TypeVar("X")

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)


class Knots(Answer[X, A]):
    method = (
        "endogenous grids, since the model is shown concave, with one continuous state and action"
    )

    is_concave = True

    def __init__(self, savings: Savings[X, A], knots: Numbers, future: Answer[X, A] | None) -> None:
        self.savings, self.knots, self.future = savings, knots, future
        self.problem, self.fineness = savings.problem, savings.fineness

    def _saved(self, rows: Positions, x: Numbers) -> tuple[Numbers, list[Numbers | float]]:
        """At a row of `x` for each of `rows`, with the coefficients there."""
        ours, now = self.savings, self.savings.known(rows)
        caps = np.maximum(ours.ceiling(x, 0, *now), ours.floors[rows, None]) + 0 * x
        return saving(self.knots, ours.saved, ours.floors, rows, x, caps, None), now

    @np.errstate(all="ignore")
    def actions(self, states: Numbers) -> Numbers:
        rows, x = self.savings.split(states)
        saved, now = self._saved(rows, x := x[:, None])
        _, low, high = self.problem.ranges(states)
        found = np.broadcast_to(self.savings.conditions.action(x, saved, *now), x.shape).T
        return np.where(np.isnan(found), low, found).clip(low, high)

    def _marginal(self, rows: Positions, x: Numbers) -> Numbers:
        saved, now = self._saved(rows, x)
        return self.problem.step.sign * self.savings.conditions.f_x(x, saved, *now)

    @np.errstate(all="ignore")
    def _anchored(self, states: Numbers) -> tuple[Numbers, Numbers]:
        """A point of the grid's box for each state, and what to add to its interpolated value."""
        ours, (rows, x) = self.savings, self.savings.split(states)
        axis = ours.axis
        is_pole = ~(abs(self._marginal(rows, np.full((len(x), 1), axis[0]))[:, 0]) < np.inf)
        anchors = x.clip(np.where(is_pole, axis[1], axis[0]), axis[-1])
        cell = axis[1:-1].searchsorted(anchors, "right")
        share, offset = (anchors - axis[cell]) / np.diff(axis)[cell], np.zeros(len(x))
        for corner, weight in (axis[cell], 1 - share), (axis[cell + 1], share):
            half = (x - corner)[:, None] / 2
            rise = half * self._marginal(rows, corner[:, None] + half * (1 + _NODES)) @ _WEIGHTS
            offset += np.where((weight != 0) & (x != corner), weight * rise, 0)
        points = states.copy()
        points[ours.is_line] = anchors
        return points, offset

    def values(self, states: Numbers) -> Numbers:
        anchors, offset = self._anchored(states)
        found = self.problem.grid.interpolated(self.levels, anchors) + offset
        first = states.copy()
        first[self.savings.is_line] = self.savings.axis[0]
        is_first = (states == first).all(axis=0)
        return np.where(is_first, self.problem.grid.interpolated(self.levels, first), found)

    @cached_property
    def levels(self) -> Numbers:
        """The values at the grid's points."""
        for later in self.awaiting("levels"):
            _ = getattr(later, "levels", None)
        steps, future, worst = self.steps, self.future, -self.problem.step.sign * np.inf
        is_dead = ~np.isfinite(steps.mean(steps.payoffs)) | (steps.mean(steps.chances) == 0)
        steps = steps.keeping(~is_dead[steps.owners])
        if future is not self:
            futures = future.values(steps.results) if future else 0 * steps.payoffs
            return np.where(is_dead, worst, steps.worth(futures))
        anchors, offset = self._anchored(steps.results)
        loop = discounted_loop(steps._replace(results=anchors), self.problem.grid, steps.discounts)
        rewards = steps.worth(offset)
        return np.where(is_dead, worst, loop.paying(rewards).fixpoint(rewards))

    @np.errstate(all="ignore")
    def euler_errors(self, states: Numbers) -> Numbers:
        ours, (rows, x) = self.savings, self.savings.split(states)
        saved, now = self._saved(rows, x[:, None])
        cost = np.ravel(ours.conditions.f_s(x[:, None], saved, *now) + 0 * saved)
        gain = np.zeros(len(x))
        table = ours.finer.table
        for row in np.unique(rows):
            is_here, is_from = rows == row, table.owners == row
            moves, slopes, pays = ours.nature(table, is_from, saved[is_here, 0])
            total = table.chances[is_from] @ pays
            if isinstance(future := self.future, Knots):
                later = future._marginal(table.targets[is_from], moves) * self.problem.step.sign
                total = total + table.weights[is_from] @ (slopes * later)
            gain[is_here] = total
        gaps = (cost + gain) / np.maximum(abs(cost), 1e-300)
        return np.asarray(np.where(saved[:, 0] <= ours.floors[rows], gaps.clip(0), abs(gaps)))
