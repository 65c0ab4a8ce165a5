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
from catoptics.semantics.grids.problem import GridAnswer, discounted_loop
from catoptics.semantics.grids.savings import Savings

A = TypeVar("A")
X = TypeVar("X")

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)

_STEEP = 0.15
"""The difference of two slopes, over their sum, up to which those nodes are enough."""

_POLE = 1e-8
"""The ratio of the slopes at the ends of a cell, below which the steeper end is not read."""


class Knots(GridAnswer[X, A]):
    method = (
        "endogenous grids, since the model is shown concave, with one continuous state and action"
    )

    is_concave = True

    def __init__(
        self, savings: Savings[X, A], knots: Numbers, future: GridAnswer[X, A] | None
    ) -> None:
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

    def _rise(self, rows: Positions, start: Numbers, end: Numbers) -> Numbers:
        """The integral of the marginal value. An interval over which that is steep is halved."""
        half, middle = (end - start) / 2, (start + end) / 2
        slopes = self._marginal(rows, middle[:, None] + half[:, None] * _NODES)
        rise: Numbers = np.where(half != 0, half * (slopes @ _WEIGHTS), 0)
        first, last = abs(slopes[:, 0]), abs(slopes[:, -1])
        is_wide = abs(half) > 1e-9 * abs(middle) + self.savings.tiny
        if (k := np.flatnonzero(is_wide & (abs(first - last) > _STEEP * (first + last)))).size:
            parts = self._rise(rows[[*k, *k]], np.r_[start[k], middle[k]], np.r_[middle[k], end[k]])
            rise[k] = parts[: len(k)] + parts[len(k) :]
        return rise

    @cached_property
    def _cells(self) -> tuple[Numbers, Numbers]:
        """For each row and cell: the rise across it, and what its left end counts for."""
        axis, rows = self.savings.axis, np.arange(len(self.knots))
        slopes = self._marginal(rows, np.tile(axis, (len(rows), 1)))
        ratios = np.where(slopes[:, 1:] == slopes[:, :-1], 1, slopes[:, 1:] / slopes[:, :-1])
        ends = (np.tile(end, len(rows)) for end in (axis[:-1], axis[1:]))
        rises = self._rise(rows.repeat(len(axis) - 1), *ends).reshape(ratios.shape)
        return rises, np.where(ratios > _POLE, np.minimum(4 * ratios, 1), 0)

    @np.errstate(all="ignore")
    def _anchored(self, states: Numbers) -> tuple[Numbers, Numbers]:
        """A point of the grid's box for each state, and what to add to its interpolated value.

        The value is integrated from both ends of the cell. An end that is much the steeper
        counts for less, since beside a pole its value is so large that the rest would cancel.
        """
        (rows, x), axis = self.savings.split(states), self.savings.axis
        cell = axis[1:-1].searchsorted(x, "right")
        left, right = axis[cell], axis[cell + 1]
        across, ratio = (each[rows, cell] for each in self._cells)
        near = (right - x).clip(0) * ratio
        weight = np.where(x == left, 1, np.nan_to_num(near / (near + (x - left).clip(0))))
        offset = self._rise(rows, right, np.where(x == left, right, x))
        offset += np.where((weight != 0) & (x != left), weight * across, 0)
        points = states.copy()
        points[self.savings.is_line] = weight * left + (1 - weight) * right
        return points, offset

    def values(self, states: Numbers) -> Numbers:
        anchors, offset = self._anchored(states)
        return self.problem.grid.interpolated(self.levels, anchors) + offset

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
