"""A controlled diffusion, solved on a grid by Howard's policy iteration.

>>> from catoptics import Euc, R, between, diffusion, flow
>>> steer = diffusion(Euc.affine(R @ R, R, 0, 1))
>>> model = flow(steer, cost=Euc.quadratic(R @ R, 2, 1), discount_rate=1)
>>> best = solve_diffusion(model, np.linspace(-1, 1, 2001), between(-5, 5))
>>> round(best.value(1), 2), round(best.policy(1), 2), best.gap < 0.001
(1.0, -1.0, True)
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar, cast

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.arrays import largest
from catoptics.categories.euc.coordinates import elements
from catoptics.categories.euc.reading import run
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.frames import Columns, Tabular
from catoptics.core.scalars import Numbers, Real
from catoptics.dp.algorithms import policy_iteration
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.models.flows import DiffusionFlow, RateFlow, Rates
from catoptics.models.flows.euclidean import SomeDiffusionFlow
from catoptics.models.grids import Axes, Grid
from catoptics.models.ranges import Between
from catoptics.numerics.algebra import add
from catoptics.numerics.sparse import Sparse

if TYPE_CHECKING:
    from catoptics.semantics.upwind.scheme import Moves
    from catoptics.semantics.upwind.upwind import Ends, Upwind

A = TypeVar("A")
X = TypeVar("X")

_COARSER = 16
"""How many times fewer points on each axis the grid has that gives the first policy."""


@dataclass(frozen=True, eq=False)
class _Discounted(Criterion[Numbers, "Moves"], Generic[X]):
    model: Upwind[X]

    def judge(self, policy: Moves, old: Numbers, new: Numbers) -> Estimate[Numbers, Moves]:
        """A bound would be for the chain alone, so none is given."""
        return Estimate(policy, new, -np.inf, np.inf, largest(new - old), False)

    def quickest(
        self, value: Numbers, policy: Moves | None, tol: float
    ) -> Iterator[Estimate[Numbers, Moves]]:
        return policy_iteration(self, value, policy)


@dataclass(frozen=True, eq=False, repr=False)
class DiffusionSolution(Tabular, Generic[X, A]):
    """A value and a policy at every state of a grid's box, read between its points."""

    value: Arrow[EucCat, X, Real]
    policy: Arrow[EucCat, X, A]
    iterations: int
    _model: Upwind[X]
    _actions: Ends | Axes | None
    _moves: Moves

    @cached_property
    def coarse(self) -> DiffusionSolution[X, A]:
        """The solution on every other point of each axis, with which to compare any figure."""
        scheme = self._model.scheme
        found = _solved(scheme.flow, _thinned(scheme.grid, 2), self._actions, self.policy)
        return cast("DiffusionSolution[X, A]", found)

    @cached_property
    def gap(self) -> float:
        """The largest difference from the `coarse` value. It is no bound on the error."""
        points = self.coarse._model.scheme.points
        return largest(run(self.value, points) - run(self.coarse.value, points))

    @cached_property
    def loop(self) -> RateFlow[X, X]:
        """The closed flow that jumps on the grid, for `simulate`, `hitting` and so on."""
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
        exits = moves.rates.sum(axis=0)
        pace = exits.max() or 1
        chances = add(moves.matrix(pace), Sparse.diagonal(1 - exits / pace))
        return Mark.generator(grid, grid, chances.canonical(), "chain")

    @property
    def method(self) -> str:
        return self._model.method

    def columns(self) -> Columns:
        """The result as a table, with a row for each point of the grid."""
        points = self._model.scheme.points
        return {
            "state": elements(self.value.dom, points),
            "value": elements(self.value.cod, run(self.value, points)),
            "action": elements(self.policy.cod, run(self.policy, points)),
        }

    def __repr__(self) -> str:
        grid = self._model.scheme.grid
        return (
            f"<solution on {grid.size:,} points of {grid.box}, gap {self.gap:.2g}, no error bound>"
        )


def solve_diffusion(
    flow: object, states: Axes | None, actions: Between[X] | Axes | None = None
) -> DiffusionSolution[X, object]:
    from catoptics.semantics.upwind.upwind import Ends  # Here, since it loads Numba.

    if not isinstance(flow, DiffusionFlow):
        raise WiringError(
            f"here states= is for a diffusion, and {flow} is not one. Leave it out, or put a model "
            "in discrete time on a grid with discretise"
        )
    if free := flow.symbols:
        raise ModelError(f"a grid needs numbers for {sorted(map(str, free))}. Fix them with subs")
    if flow.discount_rate == 0:
        raise ModelError(f"on a grid, {flow} needs a positive discount_rate")
    if flow.is_closed and actions is not None:
        raise WiringError(f"{flow!r} has no actions to choose. Use evaluate")
    if isinstance(actions, Between) and (kinds := flow.generator.pairs.right).size:
        raise ModelError(f"{kinds} is finite, so it takes no range. Leave actions= out")
    choices = Ends(*actions.ends(flow.generator.pairs)) if isinstance(actions, Between) else actions
    return _solved(flow, Grid(flow.generator.cod, states, "states"), choices)


def _solved(
    flow: SomeDiffusionFlow,
    grid: Grid[X],
    actions: Ends | Axes | None,
    first: object = None,
    share: float = 0,
) -> DiffusionSolution[X, object]:
    """From a `first` policy, until the values move by no more than a `share` of their range.

    News travels about one point in each iteration, so by default a coarser grid gives that policy.
    """
    from catoptics.semantics.upwind.upwind import Upwind

    if first is None and max(map(len, grid.lines), default=0) > 4 * _COARSER and not flow.is_closed:
        with suppress(ModelError):  # If the fault is not the coarse grid's own, it is met again.
            first = _solved(flow, _thinned(grid, _COARSER), actions, share=0.01).policy
    model = Upwind(flow, grid, actions)
    policy = None if first is None else model.read_policy(first)
    if policy and (policy.outflow.any() or policy.reward.min() == -np.inf):
        policy = None
    values, iterations = model.read(None, grid.space), 0
    for last in _Discounted(model).quickest(values, policy, 0):
        earlier, values, iterations = values, last.value, iterations + 1
        if share and largest(values - earlier) <= share * np.ptp(values):
            break
    value, rule = model.write(values, grid.space), model.write_policy(last.policy)
    return DiffusionSolution(value, rule, iterations, model, actions, last.policy)


def _thinned(grid: Grid[X], factor: int) -> Grid[X]:
    """With the same ends, and at least 3 points on each axis."""
    return grid.thinned(max(3, (len(line) - 1) // factor + 1) for line in grid.lines)
