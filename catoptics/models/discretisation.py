"""Barycentric discretisation: a Euc model becomes a finite one, whose chance stands for its error.

>>> from catoptics import solve, stage
>>> walk = stage(Euc.affine(R @ R, R, 1, 1), cost=lambda xa: abs(xa[0]), discount=0.5)
>>> best = solve(discretise(walk, np.linspace(0, 4, 9), [-1, 0], edge="clamp"))
>>> round(interpolate(best.value)(1.75), 9)
2.125
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.coordinates import elements
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.mark import Mark
from catoptics.categories.stochastic import factored
from catoptics.core import limits
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import restricted
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Positions, Real, floats
from catoptics.core.tables import Table, places
from catoptics.models.continuous import EucModel
from catoptics.models.grids import Axes, Grid
from catoptics.models.sampling import Batch, Legal, Sampler, where
from catoptics.models.stages import Model
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import optic

A = TypeVar("A")
X = TypeVar("X")

Edge: TypeAlias = Literal["clamp", "illegal", "end"]
"""A move out of the grid stops at the nearest point, is not allowed, or ends the process."""


class Confined(Sampler[X, A]):
    """A sampler that knows what becomes of a move out of the grid."""

    def __init__(
        self,
        step: EucModel[X, A],
        states: Axes,
        actions: Axes,
        legal: Legal[X, A] | None,
        edge: Edge | None,
    ) -> None:
        super().__init__(step, actions, legal)
        if edge is not None and str(edge) not in get_args(Edge):
            raise ModelError(f"edge is {edge!r}, and must be one of {get_args(Edge)}")
        self.states, self.edge = StateGrid[X](self.pairs.left, states, "states"), edge
        self.states.source = self

    def _batch(self, states: Numbers, positions: Positions) -> Batch:
        positions, results, payoffs, discounts = batch = super()._batch(states, positions)
        if self.edge == "clamp" or (is_inside := self.states.covers(results)).all():
            return batch
        if self.edge is None:
            row = int(is_inside.argmin())
            [result] = elements(self.states.space, results[:, [row]])
            raise ModelError(
                f"{self.pair(states, positions, row)} leads to {result!r}, outside "
                f"the grid {self.states.box}. Widen it, or give edge= one of {get_args(Edge)}"
            )
        if self.edge == "illegal":
            return where(is_inside, *batch)
        return positions, results, payoffs, discounts * is_inside


class StateGrid(Grid[X]):
    """A grid that remembers the model that it was laid over, so that results can return to it."""

    source: Confined[X, Any]


def discretise(
    step: EucModel[X, A],
    states: Axes,
    actions: Axes,
    *,
    legal: Legal[X, A] | None = None,
    edge: Edge | None = None,
    name: str | None = None,
) -> Model[X, A]:
    """The finite model on these grids. A next state is drawn from the corners of its simplex.

    A next state outside the grid is an error, unless `edge` says what becomes of it. The error
    bound of a solution is for this finite model, and says nothing of `step`.
    """
    source = Confined(step, states, actions, legal, edge)
    grid, whole = source.states, source.states @ source.actions
    limits.ENTRIES.check((whole.size or 0) * (len(grid.axes) + 1), f"Discretising {step}")
    positions, _, results, backup = source.at(grid.points(np.arange(grid.size)))
    pairs, discounts = restricted(whole, positions), backup.matrix.entries
    corners, weights = grid.barycentric(results)
    starts = np.arange(len(corners) + 1) * corners.shape[1]
    chances = factored(Sparse(grid.size, corners.ravel(), starts, weights.ravel()), places(pairs))
    discount = discounts.max()
    if ((is_ending := discounts == 0) | (discounts == discount)).all():
        ends = is_ending if discount and is_ending.any() else None
        payoff = Affine(pairs, backup.reward, float(discount), ends)
    else:
        payoff = Affine(pairs, backup.reward, discounts)
    forward = Mark.graph(Mark.from_factors(pairs, grid, chances, "barycentric"))
    return optic(forward, Conv.from_affine(payoff, step.sense), name or str(step))


def interpolate(value: Callable[[X], Real]) -> Arrow[EucCat, X, Real]:
    """A value of a discretised model, as a function of the continuous state."""
    grid, values = on_grid(value)
    return Euc.generator(grid.space, R, Numeric(1, partial(_within, grid, values)), "V")


def on_grid(value: Callable[[X], Real]) -> tuple[StateGrid[X], Numbers]:
    if not isinstance(value, Table) or not isinstance(value.dom, StateGrid):
        raise WiringError(f"{value!r} is not a value of a model that discretise made")
    return value.dom, floats(value.array)


def _within(grid: StateGrid[X], values: Numbers, points: Numbers) -> Numbers:
    is_inside = (
        ~np.isnan(points).any(axis=0) if grid.source.edge == "clamp" else grid.covers(points)
    )
    if not is_inside.all():
        state = grid.source.state(points, int(is_inside.argmin()))
        raise ModelError(f"{state} is outside the grid {grid.box}")
    return grid.interpolated(values, points)[None]
