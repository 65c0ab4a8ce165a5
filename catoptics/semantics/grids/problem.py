"""A model, a grid of its states and the range of its actions: what both methods start from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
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
class Problem(Ranges[X, A]):
    step: SomeArrow
    transitions: Transitions

    def steps(self, pairs: Numbers, fineness: int, keeps_illegal: bool = False) -> Steps:
        """The outcomes of these pairs, checked."""
        steps, sign = self.transitions.at(pairs, fineness, keeps_illegal), self.step.sign

        def place(outcome: int) -> str:
            return pair_name(elements(self.pairs, pairs[:, [steps.owners[outcome]]])[0])

        is_paid = sign * steps.payoffs < np.inf
        is_moved = np.isfinite(steps.results).all(axis=0) | (steps.discounts == 0)
        paid = "reward" if sign > 0 else "cost"
        for what, is_fine in (paid, is_paid), ("next state", is_moved):
            if not is_fine.all():
                raise ModelError(
                    f"the {what} has no finite value at {place(int(is_fine.argmin()))}. Narrow the "
                    f"range of actions, or give such a pair the {paid} {-sign * np.inf}"
                )
        check_discount(steps.discounts, place)
        return steps

    def without(self, is_dropped: Mask) -> Problem[X, A] | None:
        """On a box that is cut to leave out these points, if they all lie on its faces."""
        marks, lines = is_dropped.reshape(self.grid.lengths), []
        for k in np.flatnonzero(~self.grid.is_finite):
            faces = np.moveaxis(marks, k, 0)
            kept = slice(int(faces[0].any()), len(faces) - int(faces[-1].any()))
            marks = np.moveaxis(faces[kept], 0, k)
            lines.append(self.grid.axes[k][kept])
        is_enough = not marks.any() and min(map(len, lines)) >= 3
        return replace(self, grid=Grid(self.grid.space, lines)) if is_enough else None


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


class Answer(ABC, Generic[X, A]):
    """The best choice in one period, at any columns of states."""

    problem: Problem[X, A]
    fineness: int
    future: Answer[X, A] | None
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

    def awaiting(self, cached: str) -> Iterator[Answer[X, A]]:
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
        steps, grid = self.steps, future.problem.grid
        leaves = steps.mean(is_out := self.is_out)
        goes_on = ~is_out & (steps.discounts != 0)
        if future is not self:
            return leaves + lotteries(steps, grid, steps.chances * goes_on).affine(future.exposure)
        loop = discounted_loop(steps, grid, goes_on * (1 - 1 / FORESIGHT))
        return loop.paying(leaves).fixpoint(leaves) if leaves.any() else leaves

    @property
    def is_out(self) -> Numbers:
        """Which of its `steps` need a value from beyond the next grid."""
        assert self.future is not None
        is_read = self.steps.discounts != 0
        is_out = np.zeros(len(is_read), bool)
        is_out[is_read] = ~self.future.problem.grid.covers(self.steps.results[:, is_read], 1e-10)
        return is_out
