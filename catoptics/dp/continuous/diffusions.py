"""A controlled diffusion, solved on a grid by Howard's policy iteration.

>>> from catoptics import Euc, R, between, diffusion, flow, solve
>>> steer = diffusion(Euc.affine(R @ R, R, 0, 1))
>>> model = flow(steer, cost=Euc.quadratic(R @ R, 2, 1), discount_rate=1)
>>> best = solve(model, states=np.linspace(-1, 1, 2001), actions=between(-5, 5))
>>> round(best.value(1), 2), round(best.policy(1), 2), best.gap < 0.001
(1.0, -1.0, True)
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, Literal, TypeAlias, TypeVar, get_args

import numpy as np

from catoptics.core.errors import ConvergenceError, ModelError, WiringError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.dp.algorithms import policy_iteration
from catoptics.dp.continuous.boxes import RARE
from catoptics.dp.continuous.diffusion_results import DiffusionSolution, sizes_of
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.dp.criteria.settling import MOST_ITERATIONS, SETTLED
from catoptics.dp.solving import Run
from catoptics.models.flows import DiffusionFlow
from catoptics.models.grids import Grid
from catoptics.models.ranges import Between, OnGrid, Ranges

if TYPE_CHECKING:
    from catoptics.semantics.upwind.scheme import Moves
    from catoptics.semantics.upwind.upwind import Upwind

A = TypeVar("A")
X = TypeVar("X")

Barrier: TypeAlias = Literal["lower", "upper", "both"]
Barriers: TypeAlias = Barrier | Sequence[Barrier | None] | None
"""Which ends of each real coordinate's axis are part of the model."""

_FEW = 10
"""The iterations that are tried on a line, from the value of holding the state still."""

_SWEEPS = 1_000
"""Each covers only the time of one jump, so after these policy iteration takes over."""

_BLURRED = 1e-4
"""The share of the discount rate that rounding may take."""

_COARSER = 16
"""How many times fewer points on each axis the grid has that gives the first value."""


@dataclass(eq=False)
class _Residual(Criterion[Numbers, "Moves"], Generic[X, A]):
    model: Upwind[X, A]
    greedy: Moves | None = None
    """The last policy that was judged, which is a step ahead of policy iteration's own."""

    def judge(self, policy: Moves, old: Numbers, new: Numbers) -> Estimate[Numbers, Moves]:
        """One jump is brief on a fine grid, so its change is summed over all that are to come."""
        self.greedy, loop = policy, self.model.following(policy)
        moved = (abs(new - old) - 8 * EPSILON * abs(new)) * loop.paces / loop.discount_rate
        change = max(float((moved / sizes_of(new)).max()), 0)
        return Estimate(policy, new, -np.inf, np.inf, change, change <= SETTLED)

    def quickest(
        self, value: Numbers, policy: Moves | None, tol: float
    ) -> Iterator[Estimate[Numbers, Moves]]:
        return policy_iteration(self, value, policy)


def solve_diffusion(
    flow: object, run: Run, where: OnGrid[X], edge: object
) -> DiffusionSolution[X, object]:
    from catoptics.semantics.upwind.upwind import Upwind  # Here, since it loads Numba.

    if not isinstance(flow, DiffusionFlow):
        raise WiringError(f"{flow} has finitely many states, so leave out states= and actions=")
    if free := flow.symbols:
        raise ModelError(f"a grid needs numbers for {sorted(map(str, free))}. Fix them with subs")
    if flow.discount_rate == 0:
        raise ModelError(f"on a grid, {flow} needs a positive discount_rate")
    if flow.is_closed and where.actions is not None:
        raise WiringError(f"{flow!r} has no actions to choose. Leave out actions=")
    pairs, grid, listed = flow.generator.pairs, where.grid(flow.generator.cod, None), None
    if where.actions is None or isinstance(where.actions, Between) or pairs.right.size:
        ends = where.range(pairs.right).ends(pairs)
    else:
        ends, listed = [], Grid(pairs.right, where.actions, "actions")
    meant = list(edge) if isinstance(edge, list | tuple) else [edge] * len(grid.lines)
    if len(meant) != len(grid.lines) or not {*map(str, meant)} <= {*get_args(Barrier), "None"}:
        raise ModelError(
            f"edge is {edge!r}. For a diffusion it names the ends that are barriers: one of "
            f"{get_args(Barrier)}, or a list with one for each real coordinate"
        )
    found = _solved(Upwind(flow, Ranges(pairs, grid, ends), listed), run, meant)
    paces = found._model.following(found._moves).paces
    if (EPSILON * paces > _BLURRED * float(flow.discount_rate)).mean() > 0.5:
        raise ModelError(
            f"beside the rates at which {flow} moves on so fine a grid, its discount_rate is lost "
            "to rounding. Raise that rate, or use fewer points"
        )
    if np.count_nonzero(found._exposure > RARE) > 0.9 * grid.size:
        raise ModelError(
            f"from nearly every state, the policy may leave the grid {grid.box}. "
            + found._advice(False)
        )
    return found


def _solved(model: Upwind[X, A], run: Run, meant: Sequence[object]) -> DiffusionSolution[X, A]:
    start, grid = run.start, model.scheme.grid
    if run.policy is not None:  # Only its value is used, since its actions need not be legal.
        start = model.worth(model.read_policy(run.policy))
    if start is None and model.first_order and len(grid.lines) == 1 and not run.max_iterations:
        resting = model.worth(model.first_order.resting())
        with suppress(ConvergenceError):
            return _solved(model, replace(run, start=resting, max_iterations=_FEW), meant)
    # Otherwise news may travel one point in each iteration, so a coarser grid carries it first.
    is_large = max(map(len, grid.lines)) > 4 * _COARSER
    if start is None and is_large and not model.scheme.flow.is_closed:
        with suppress(ModelError):  # If the fault is not the coarse grid's own, it is met again.
            start = _solved(_thinned(model, _COARSER), Run(tol=1e-2), meant)
    if isinstance(start, DiffusionSolution):
        if start._grid.space != grid.space:
            raise WiringError(f"start is a solution on {start._grid.space}, not on {grid.space}")
        start = start._grid.interpolated(start._values, grid.whole)
    goal, own = _Residual(model), replace(run, tol=run.tol or SETTLED, start=start, policy=None)
    last, count = replace(own, max_iterations=run.max_iterations or _SWEEPS).settled(goal)
    if not (last.is_final or run.max_iterations):
        last, more = Run(None, own.tol, last.value, None, MOST_ITERATIONS).settled(goal)
        count += more
    found = DiffusionSolution(count, model, last.value, goal.greedy or last.policy, meant, _halved)
    if not last.is_final:
        raise ConvergenceError(
            f"after {count} iterations the values may still change by {last.change:.3g} of "
            "themselves. Raise tol or max_iterations, or take this error's .best",
            found,
        )
    return found


def _halved(fine: DiffusionSolution[X, A]) -> DiffusionSolution[X, A]:
    return _solved(_thinned(fine._model, 2), Run(start=fine), fine._meant)


def _thinned(model: Upwind[X, A], factor: int) -> Upwind[X, A]:
    """With the same ends, and at least 3 points on each axis."""
    grid = model.scheme.grid
    grid = grid.thinned(max(3, (len(line) - 1) // factor + 1) for line in grid.lines)
    return type(model)(model.scheme.flow, replace(model.ranges, grid=grid), model.listed)
