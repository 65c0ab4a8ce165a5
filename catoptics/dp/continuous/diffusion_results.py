"""What solving a diffusion on a grid returns. Its accuracy is measured, and is not bounded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.arrays import largest
from catoptics.categories.euc.coordinates import elements
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.frames import Columns, Tabular
from catoptics.core.objects import R
from catoptics.core.scalars import Mask, Numbers, Real
from catoptics.dp.continuous.boxes import RARE, OnBox
from catoptics.models.flows import RateFlow, Rates
from catoptics.models.grids import Grid
from catoptics.numerics.algebra import add
from catoptics.numerics.sparse import Sparse

if TYPE_CHECKING:
    from catoptics.semantics.upwind.scheme import Moves
    from catoptics.semantics.upwind.upwind import Upwind

A = TypeVar("A")
X = TypeVar("X")

_FOR_EVER = 1e-5
"""The share of the discount rate at which the long run is discounted."""


def sizes_of(values: Numbers) -> Numbers:
    """Each value's own, with the usual one for where that is near 0."""
    sizes = abs(values)
    return np.asarray(sizes + (np.partition(sizes, len(sizes) // 2)[len(sizes) // 2] + 1e-300))


@dataclass(frozen=True, eq=False, repr=False)
class DiffusionSolution(OnBox[X], Tabular, Generic[X, A]):
    """A value and a policy at every state of a grid's box, read between its points."""

    iterations: int
    _model: Upwind[X, A]
    _values: Numbers
    _moves: Moves
    _meant: Sequence[object]
    _coarser: Callable[[DiffusionSolution[X, A]], DiffusionSolution[X, A]]
    _extrapolates: bool = False

    @cached_property
    def value(self) -> Arrow[EucCat, X, Real]:
        return self._arrow(R, self._worth, "V")

    def _worth(self, states: Numbers) -> Numbers:
        return self._model.scheme.flow.sign * self._grid.interpolated(self._values, states)[None]

    @cached_property
    def policy(self) -> Arrow[EucCat, X, A]:
        return self._arrow(self._model.ranges.pairs.right, self._actions, "π")

    def _actions(self, states: Numbers) -> Numbers:
        """Those from a list, or beside a finite choice, are the nearest point's."""
        (corners, weights), actions = self._grid.barycentric(states), self._moves.actions
        if len(self._model.boxes) > 1:
            return actions[:, corners[np.arange(len(corners)), weights.argmax(axis=1)]]
        return np.asarray((actions[:, corners] * weights).sum(axis=-1))

    @cached_property
    def coarse(self) -> DiffusionSolution[X, A]:
        """The solution on every other point of each axis, with which to compare any figure."""
        return self._coarser(self)

    @cached_property
    def gap(self) -> float:
        """The largest difference from the `coarse` value. It is no bound on the error."""
        points = self.coarse._grid.whole
        gaps = self._grid.interpolated(self._values, points) - self.coarse._values
        return largest(gaps[self._is_safe(points)])

    @property
    def _grid(self) -> Grid[X]:
        return self._model.scheme.grid

    @cached_property
    def _binding(self) -> list[tuple[int, str, Mask]]:
        return list(self._model.edges.binding(self._moves, self._values, self._meant))

    @cached_property
    def _exposure(self) -> Numbers:
        """The share of each value that is earned after an edge binds which is not meant."""
        if not self._binding:
            return np.zeros(self._grid.size)
        loop, sizes = self._model.following(self._moves), sizes_of(self._values)
        binds = np.any([binds for *_, binds in self._binding], axis=0)
        return loop.until(binds, sizes, loop.discount_rate) / sizes

    def _is_safe(self, states: Numbers) -> Mask:
        return self._grid.interpolated(self._exposure, states) <= RARE

    def _advice(self, is_outside: bool) -> str:
        if is_outside:
            return "Widen it"
        ends, edge = [], list(self._meant)
        for axis, end, _ in self._binding:
            ends.append(f"the {end} end of axis {axis}")
            edge[axis] = "both" if edge[axis] else end
        return (
            f"It is held in by {' and '.join(ends)}. Widen the grid, or if the model has a "
            f"barrier there, give edge={edge if len(edge) > 1 else edge[0]!r}"
        )

    def _require_staying(self) -> None:
        """An edge that matters little to the values may yet be where the process ends up."""
        if (is_exposed := self._exposure > RARE).any():
            loop, moves = self._model.following(self._moves), self._moves
            rate = _FOR_EVER * loop.discount_rate
            counting = replace(loop, moves=moves._replace(reward=is_exposed * rate))
            shares = replace(counting, discount_rate=rate).fixpoint(np.zeros(len(is_exposed)))
            if shares[~is_exposed].max(initial=0) > RARE:
                raise ModelError(
                    f"in the long run, the policy may leave the grid {self._grid.box}. "
                    + self._advice(False)
                )

    @cached_property
    def loop(self) -> RateFlow[X, X]:
        """The closed flow that jumps on the grid, for `simulate`, `hitting` and so on."""
        self._require_staying()
        moves, grid, flow = self._moves, self._model.scheme.grid, self._model.scheme.flow
        ending = moves.ending
        ended = Rates(grid, grid, Sparse.diagonal(ending), 0 * ending, np.ones(grid.size, bool))
        jumps = Rates.plain(grid, grid, moves.matrix()) + ended
        paid = flow.sign * moves.reward
        return RateFlow.of(jumps, paid, flow.sense, self._model.discount_rate, flow.name)

    @cached_property
    def chain(self) -> Arrow[MarkCat, X, X]:
        """That flow at the ticks of one Poisson clock, so that `stationary` is of time."""
        moves, grid = self._moves, self._model.scheme.grid
        if moves.ending.any():
            raise WiringError(f"{self.loop} may end, so it is no chain. Use .loop")
        self._require_staying()
        exits = moves.rates.sum(axis=0)
        pace = exits.max() or 1
        chances = add(moves.matrix(pace), Sparse.diagonal(1 - exits / pace))
        return Mark.generator(grid, grid, chances.canonical(), "chain")

    @property
    def method(self) -> str:
        return self._model.method

    def columns(self) -> Columns:
        """The result as a table, with a row for each point of the grid that has an answer."""
        is_safe, model = self._exposure <= RARE, self._model
        return {
            "state": elements(self._grid.space, self._grid.whole[:, is_safe]),
            "value": (model.scheme.flow.sign * self._values[is_safe]).tolist(),
            "action": elements(model.ranges.pairs.right, self._moves.actions[:, is_safe]),
        }

    def __repr__(self) -> str:
        grid = self._model.scheme.grid
        return (
            f"<solution on {grid.size:,} points of {grid.box}, gap {self.gap:.2g}, no error bound>"
        )
