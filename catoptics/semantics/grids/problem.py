"""A model, a grid of its states and the range of its actions: what both methods start from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.euc.coordinates import elements
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Mask, Numbers
from catoptics.models.grids import Grid
from catoptics.models.pairs import pair_name
from catoptics.models.ranges import Ranges
from catoptics.models.transitions import Steps, Transitions
from catoptics.numerics.layers import Layer
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Backup

A = TypeVar("A")
X = TypeVar("X")

Function: TypeAlias = Callable[[Numbers], Numbers]
"""A value at each column."""

FORESIGHT = 1_000
"""Over an infinite horizon, about how many periods ahead a move off the grid counts."""


@dataclass(frozen=True, eq=False)
class GridProblem(Ranges[X, A]):
    step: SomeArrow
    transitions: Transitions

    def steps(self, pairs: Numbers, fineness: int, keeps_illegal: bool = False) -> Steps:
        """The outcomes of these pairs, checked."""
        steps, sign = self.transitions.at(pairs, fineness, keeps_illegal), self.step.sign

        def place(outcome: int) -> str:
            return self.pair(pairs, steps.owners[outcome])

        is_paid = sign * steps.payoffs < np.inf
        is_moved = np.isfinite(steps.results).all(axis=0) | (steps.discounts == 0)
        paid = "reward" if sign > 0 else "cost"
        for what, is_fine in (paid, is_paid), ("next state", is_moved):
            if not is_fine.all():
                raise ModelError(
                    f"the {what} has no finite value at {place(int(is_fine.argmin()))}. Narrow the "
                    f"range of actions, or give such a pair the {paid} {-sign * np.inf}"
                )
        # A shock may raise one outcome's discount, as growth does in a normalised model.
        is_raised = steps.discounts.max(initial=0) > 1
        means = steps.mean(steps.discounts)[steps.owners] if is_raised else 1
        check_discount(np.minimum(steps.discounts, means), place)
        return steps

    def without(self, is_dropped: Mask) -> GridProblem[X, A] | None:
        """On a box that is cut to leave out these points, if they all lie towards its faces."""
        marks, lines = is_dropped.reshape(self.grid.lengths), self.grid.lines
        while marks.any():
            faces = product(enumerate(np.flatnonzero(~self.grid.is_finite)), (0, -1))
            share, line, k, end = max((marks.take(e, k).mean(), n, k, e) for (n, k), e in faces)
            if not share or len(lines[line]) == 3:
                return None
            marks, lines[line] = np.delete(marks, end, k), np.delete(lines[line], end)
        return replace(self, grid=Grid(self.grid.space, lines))

    def pair(self, pairs: Numbers, column: int) -> str:
        return pair_name(elements(self.pairs, pairs[:, [column]])[0])


def lotteries(steps: Steps, onto: Grid[X], weights: Numbers) -> Sparse:
    """The matrix that shares each outcome's weight among the corners of its simplex."""
    corners, shares = onto.barycentric(np.nan_to_num(steps.results))
    lengths = np.bincount(steps.owners, minlength=steps.n_points) * corners.shape[1]
    entries = (shares * weights[:, None]).ravel()
    return Sparse.of_rows(onto.size, lengths, corners.ravel(), entries).keeping(entries != 0)


def discounted_loop(steps: Steps, grid: Grid[X], discounts: Numbers) -> Backup:
    """The finite loop whose chances are those lotteries, and which pays nothing."""
    layer = Layer(lotteries(steps, grid, steps.chances * discounts), leak=steps.mean(1 - discounts))
    loop = Backup.of([layer])
    return Backup(loop.layers, True, loop.terms, loop.factors, grid.label)


class GridAnswer(ABC, Generic[X, A]):
    """The best choice in one period, at any columns of states."""

    problem: GridProblem[X, A]
    fineness: int
    future: GridAnswer[X, A] | None
    """That of the next period: itself over an infinite horizon, and `None` after the last."""

    is_concave = False

    may_leave = True
    """It is false only if the policy is known to keep every point within the next grid."""

    @property
    @abstractmethod
    def method(self) -> str: ...

    @abstractmethod
    def actions(self, states: Numbers) -> Numbers: ...

    @abstractmethod
    def values(self, states: Numbers) -> Numbers: ...

    def backups(self, states: Numbers) -> Numbers:
        """The values that a user is given, where a Bellman step betters those that are held."""
        return self.values(states)

    @property
    def choices(self) -> Numbers:
        """The actions at the grid's points."""
        return self.actions(self.problem.points)

    @cached_property
    def steps(self) -> Steps:
        """Where the policy leads from the grid's points."""
        pairs = np.vstack([self.problem.points, self.choices])
        return self.problem.steps(pairs, self.fineness, keeps_illegal=True)

    def euler_errors(self, states: Numbers) -> Numbers | None:
        """How far the first-order condition fails, if the method has one."""
        return None

    def awaiting(self, cached: str) -> Iterator[GridAnswer[X, A]]:
        """The later periods that lack a cached property, last first, so that none recurses."""
        later, answer = [], self
        while (future := answer.future) and future is not answer and cached not in vars(future):
            later.append(answer := future)
        return reversed(later)

    @cached_property
    def exposure(self) -> Numbers:
        """For each point, the chance that the policy takes it off the grid, sooner or later."""
        for later in self.awaiting("exposure"):
            _ = later.exposure
        future = self.future
        is_safe_later = future is self or future is None or not future.exposure.any()
        if future is None or (is_safe_later and not self.may_leave):
            return np.zeros(self.problem.grid.size)
        steps, is_out = self.steps, self.is_out
        if future is self:
            return self._ever(is_out, steps.discounts != 0)
        chances = steps.chances * (~is_out & (steps.discounts != 0))
        moves = lotteries(steps, future.problem.grid, chances)
        return np.asarray(steps.mean(is_out) + moves.affine(future.exposure))

    @cached_property
    def reliance(self) -> Numbers:
        """For each point, the share of its answer that comes from beyond the grid.

        That is its exposure. But a rising, concave value has no pole above the grid, so an exit
        at the top is discounted.
        """
        if not (self.is_concave and self.future is self and self.exposure.any()):
            return self.exposure
        steps, grid = self.steps, self.problem.grid
        is_above = self.is_out & (steps.results[~grid.is_finite][0] > grid.lines[0][-1])
        below = self._ever(self.is_out & ~is_above, steps.discounts != 0)
        return below + self._ever(is_above, np.minimum(steps.discounts, 1))

    def reliance_at(self, states: Numbers) -> Numbers:
        grid = self.problem.grid
        return np.where(grid.covers(states, 1e-10), grid.interpolated(self.reliance, states), 1)

    def _ever(self, is_exit: Mask, discounts: Numbers) -> Numbers:
        """The discounted chance that the first step off the grid is one of these."""
        if not (leaves := self.steps.mean(is_exit)).any():
            return leaves
        goes_on = ~self.is_out * discounts * (1 - 1 / FORESIGHT)
        loop = discounted_loop(self.steps, self.problem.grid, goes_on)
        return loop.paying(leaves).fixpoint(leaves)

    @cached_property
    def is_out(self) -> Numbers:
        """Which of its `steps` need a value from beyond the next grid."""
        assert self.future is not None
        is_read = self.steps.discounts != 0
        is_out = np.zeros(len(is_read), bool)
        is_out[is_read] = ~self.future.problem.grid.covers(self.steps.results[:, is_read], 1e-10)
        return is_out
