"""Barycentric discretisation: a Euc model becomes a finite one, whose chance stands for its error.

>>> import numpy as np
>>> from catoptics import R, solve, stage
>>> walk = stage(Euc.affine(R @ R, R, 1, 1), cost=lambda xa: abs(xa[0]), discount=0.5)
>>> best = solve(discretise(walk, np.linspace(0, 4, 9), [-1, 0], edge="clamp"))
>>> everywhere = extend(best)
>>> round(everywhere.value(1.75), 9), everywhere.policy(1.75)
(2.125, -1.0)
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.coordinates import nested
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.mark import Mark
from catoptics.categories.stochastic import factored
from catoptics.core import limits
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import restricted
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Real, floats
from catoptics.core.tables import Table, places
from catoptics.dp.continuous.sampling import Approximation, Moves, Sampler
from catoptics.dp.solution import Solution
from catoptics.models.continuous import EucModel
from catoptics.models.grids import Axes, Grid
from catoptics.models.pairs import Pairs
from catoptics.models.stages import Model
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import optic

A = TypeVar("A")
X = TypeVar("X")

Edge: TypeAlias = Literal["clamp", "illegal", "end"]
"""A move out of the grid stops at the nearest point, is not allowed, or ends the process."""


class _Confined(Sampler):
    """A sampler that knows what becomes of a move out of the grid."""

    def __init__(
        self, step: SomeArrow, states: Axes, actions: Axes, legal: Any, edge: Edge | None
    ) -> None:
        super().__init__(step, actions, legal)
        if edge is not None and edge not in get_args(Edge):
            raise ModelError(f"edge is {edge!r}, and must be one of {get_args(Edge)}")
        self.states, self.edge = _States(self.pairs.left, states), edge
        self.states.source = self

    def moves(self, states: Numbers) -> Moves:
        moves = super().moves(states)
        if self.edge == "clamp" or (is_inside := self.states.covers(moves.results)).all():
            return moves
        if self.edge == "illegal":
            return moves.keeping(is_inside)
        if self.edge == "end":
            return moves._replace(discounts=moves.discounts * is_inside)
        k = is_inside.argmin()
        raise ModelError(
            f"{self.place(states, moves.positions[k])} leads to "
            f"{nested(self.states.space, moves.results[:, k].tolist())!r}, outside the grid "
            f"{self.states.box}. Widen it, or give edge= one of {get_args(Edge)}"
        )


class _States(Grid[X]):
    """A grid that remembers the model that it was laid over, so that results can return to it."""

    source: _Confined


def discretise(
    step: EucModel[X, A],
    states: Axes,
    actions: Axes,
    *,
    legal: Callable[[X, A], bool] | None = None,
    edge: Edge | None = None,
) -> Model[X, A]:
    """The finite model on these grids. A next state is drawn from the corners of its simplex.

    A next state outside the grid is an error, unless `edge` says what becomes of it.
    """
    source = _Confined(step, states, actions, legal, edge)
    grid, whole = source.states, source.states @ source.actions
    limits.ENTRIES.check((whole.size or 0) * (len(grid.axes) + 1), f"Discretising {step}")
    moves = source.moves(grid.points(np.arange(grid.size)))
    pairs = restricted(whole, moves.positions)
    Pairs(pairs)  # Raises if a state has no legal action.
    corners, weights = grid.barycentric(moves.results)
    starts = np.arange(len(corners) + 1) * corners.shape[1]
    chances = factored(Sparse(grid.size, corners.ravel(), starts, weights.ravel()), places(pairs))
    discount = moves.discounts.max()
    if ((is_ending := moves.discounts == 0) | (moves.discounts == discount)).all():
        ends = is_ending if discount and is_ending.any() else None
        payoff = Affine(pairs, moves.payoffs, float(discount), ends)
    else:
        payoff = Affine(pairs, moves.payoffs, moves.discounts)
    forward = Mark.graph(Mark.from_factors(pairs, grid, chances, "barycentric"))
    return optic(forward, Conv.from_affine(payoff, step.sense), str(step))


def interpolate(value: Callable[[X], Real]) -> Arrow[EucCat, X, Real]:
    """A value of a discretised model, as a function of the continuous state."""
    grid, values = _tabulated(value)
    return Euc.generator(grid.space, R, Numeric(1, partial(_within, grid, values)), "V")


def extend(best: Solution[X, A]) -> Approximation[X, A]:
    """The solution of a discretised model, at every state of the grid's box.

    The policy is greedy for the interpolated value, so it takes only legal actions of the grid.
    """
    if not isinstance(best, Solution):
        raise WiringError(f"extend needs a solution, not {best!r}. For a value, use interpolate")
    grid, future = _tabulated(best.value)[0], _tabulated(best._future or best.value)[1]
    policy = grid.source.policy(partial(grid.interpolated, future))
    return Approximation(interpolate(best.value), policy)


def _tabulated(value: object) -> tuple[_States[Any], Numbers]:
    if not isinstance(value, Table) or not isinstance(value.dom, _States):
        raise WiringError(f"{value!r} is not a value of a model that discretise made")
    return value.dom, floats(value.array)


def _within(grid: _States[Any], values: Numbers, points: Numbers) -> Numbers:
    if grid.source.edge != "clamp" and not (is_inside := grid.covers(points)).all():
        state = nested(grid.space, points[:, is_inside.argmin()].tolist())
        raise ModelError(f"state {state!r} is outside the grid {grid.box}")
    return grid.interpolated(values, points)[None]
