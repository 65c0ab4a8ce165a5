"""Barycentric discretisation: a model on spaces becomes a finite one, with chance for its error.

>>> from catoptics import Euc, solve, stage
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
from catoptics.categories.euc import EucCat
from catoptics.categories.euc.category import functions_on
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
from catoptics.models.continuous import Spatial
from catoptics.models.grids import Axes, Grid
from catoptics.models.outcomes import drawing
from catoptics.models.policies import Step
from catoptics.models.sampling import Legal, Sampler
from catoptics.models.stages import Model
from catoptics.models.transitions import Steps
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import optic

A = TypeVar("A")
C = TypeVar("C", bound=Spatial)
D = TypeVar("D")
X = TypeVar("X")

Edge: TypeAlias = Literal["clamp", "illegal", "end"]
"""A move out of the grid stops at the nearest point, is not allowed, or ends the process."""


class Confined(Sampler[X, A]):
    """A sampler that knows what becomes of a move out of the grid."""

    def __init__(
        self,
        step: Step[C, D, X, A],
        states: Axes | None,
        actions: Axes | None,
        legal: Legal[X, A] | None,
        edge: Edge | None,
    ) -> None:
        super().__init__(step, actions, legal)
        if edge is not None and str(edge) not in get_args(Edge):
            raise ModelError(f"edge is {edge!r}, and must be one of {get_args(Edge)}")
        self.states, self.edge = StateGrid[X](self.pairs.left, states, "states"), edge
        self.states.source = self

    def _batch(self, states: Numbers, positions: Positions, fineness: int) -> Steps:
        if fineness and self.edge in (None, "illegal"):
            # The coarsest rule says which pairs stay inside. The far nodes of others are clamped.
            kept = np.unique(self._batch(states, positions, 0).owners)
            return super()._batch(states, kept, fineness)
        steps = super()._batch(states, positions, fineness)
        if (is_inside := self.states.covers(steps.results)).all() or self.edge == "clamp":
            return steps
        if self.edge is None:
            row = int(is_inside.argmin())
            [result] = elements(self.states.space, steps.results[:, [row]])
            raise ModelError(
                f"{self.pair(states, steps.owners, row)} leads to {result!r}, outside "
                f"the grid {self.states.box}. Widen it, or give edge= one of {get_args(Edge)}"
            )
        if self.edge == "illegal":
            return steps.keeping(~np.isin(steps.owners, steps.owners[~is_inside]))
        return steps._replace(discounts=steps.discounts * is_inside)


class StateGrid(Grid[X]):
    """A grid that remembers the model that it was laid over, so that results can return to it."""

    source: Confined[X, Any]


def discretise(
    step: Step[C, D, X, A],
    states: Axes | None = None,
    actions: Axes | None = None,
    *,
    legal: Legal[X, A] | None = None,
    edge: Edge | None = None,
    name: str | None = None,
) -> Model[X, A]:
    """The finite model on these grids. A next state is drawn from the corners of its simplex.

    Finite factors need no axis, and continuous noise is replaced by the nodes of a quadrature.
    A next state outside the grid is an error, unless `edge` says what becomes of it. The error
    bound of a solution is for this finite model, and says nothing of `step`.
    """
    source = Confined(step, states, actions, legal, edge)
    grid, whole = source.states, source.states @ source.actions
    limits.ENTRIES.check((whole.size or 0) * (len(grid.axes) + 1), f"Discretising {step}")
    positions, _, steps, backup = source.at(grid.points(np.arange(grid.size)))
    pairs, name = restricted(whole, positions), name or str(step)
    corners, weights = grid.barycentric(steps.results)
    starts, size = backup.matrix.sparse().starts, corners.shape[1]
    weights *= steps.chances[:, None]
    moves = Sparse(grid.size, corners.ravel(), starts * size, weights.ravel())
    discounts = steps.discounts[starts[:-1]]
    if (discounts[steps.owners] != steps.discounts).any():  # The outcome decides the discount.
        is_possible = moves.weights != 0
        paid, rates = (x.repeat(size)[is_possible] for x in (steps.payoffs, steps.discounts))
        moves, (discount, ends) = moves.keeping(is_possible), _endings(rates)
        return drawing(pairs, grid, moves, paid, ends, discount, step.sense, name)
    chances = factored(moves, places(pairs))
    forward = Mark.graph(Mark.from_factors(pairs, grid, chances, "barycentric"))
    payoff = Affine(pairs, backup.reward, *_endings(discounts))
    return optic(forward, Conv.from_affine(payoff, step.sense), name)


def _endings(discounts: Numbers) -> tuple[float | Numbers, Positions | None]:
    """One discount and where the process ends, if that says it all. Otherwise all the discounts."""
    discount, is_ending = float(discounts.max()), discounts == 0
    if not (is_ending | (discounts == discount)).all():
        return discounts, None
    return discount, is_ending if discount and is_ending.any() else None


def interpolate(value: Callable[[X], Real]) -> Arrow[EucCat, X, Real]:
    """A value of a discretised model, as a function of the continuous state."""
    grid, values = on_grid(value)
    content = Numeric(1, partial(_within, grid, values))
    return functions_on(grid.space).generator(grid.space, R, content, "V")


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
