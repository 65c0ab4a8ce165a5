"""From the best mixture of policies to one policy that draws its actions, checked by evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from catoptics.budgets.generation import Columns
from catoptics.budgets.mixtures import Mixture
from catoptics.budgets.problem import Budget, Budgeted
from catoptics.budgets.vertices import simplest_first
from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import Arrow
from catoptics.core.display import short
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.frames import Tabular
from catoptics.core.scalars import EPSILON, Numbers, Real, brief, number, require_tolerance
from catoptics.dp import flows
from catoptics.dp.average import evaluate_average
from catoptics.dp.criteria.discounted import rounded_up
from catoptics.dp.methods import evaluate
from catoptics.dp.solution import with_chances
from catoptics.dp.solving import short_of
from catoptics.models.flows import RateFlow, RateModel
from catoptics.models.stages import Model
from catoptics.numerics import graphs
from catoptics.simulation.mass import Start

A = TypeVar("A")
X = TypeVar("X")

_DOUBT = 1e-7
"""The share of a gross total past which a float policy is taken to have missed its mixture's."""


@dataclass(frozen=True, eq=False, repr=False)
class ConstrainedSolution(Tabular, Generic[X, A]):
    """The best policy within the budgets, from one start. A model with `cost=` reports costs."""

    policy: Arrow[MarkCat, X, A]
    total: Real
    """What the policy earns, or for the long run its gain."""
    spent: tuple[Real, ...]
    multipliers: tuple[Real, ...]
    """By how much the total improves for each further unit of each budget."""
    error_bound: float
    """The total is no further than this from the optimum. It is 0 if exact."""
    iterations: int

    def columns(self) -> dict[str, Sequence[object]]:
        """The policy as a table, one row for each action that has a chance."""
        return with_chances({"state": tuple(self.policy.dom)}, self.policy)

    def __repr__(self) -> str:
        accuracy = f"error bound {self.error_bound:.2g}" if self.error_bound else "exact"
        spent = ", ".join(map(short, self.spent))
        return f"<{type(self).__name__}, {accuracy}: total {short(self.total)}, spent [{spent}]>"


def solve_constrained(
    step: Model[X, A] | RateModel[X, A],
    budgets: Iterable[Budget[X, A]],
    *,
    start: Start[X],
    average: bool = False,
    tol: float | None = None,
) -> ConstrainedSolution[X, A]:
    """The best policy of a finite model from `start`, among those that keep within the budgets.

    With `average`, the payoff and the costs are averages per step, or on a flow per unit of time.
    With no `tol`, rational numbers give an exact result. `tol` is an absolute bound on the error
    of the total.
    """
    tol = None if tol is None else require_tolerance(tol, "tol")
    if not isinstance(step, RateFlow):
        return _solved(step, Budgeted(step, budgets, start, average, bool(tol)), tol)
    flows.require_actions(step, "evaluate")
    paces = None if average else step.state_paces
    ticks = flows.averaged(step) if paces is None else step.at(paces)
    with flows.totalling(step):
        return _solved(ticks, Budgeted(ticks, budgets, start, average, bool(tol), paces), tol)


def _solved(step: Model[X, A], problem: Budgeted, tol: float | None) -> ConstrainedSolution[X, A]:
    mixture = (columns := Columns(problem)).best(tol)
    floor = mixture.totals[0]
    if problem.is_float:  # A simpler policy may lose by rounding, or a little of the tolerance.
        floor -= max((tol or 0) / 8, 64 * EPSILON * abs(floor))
    for chances in simplest_first(problem, mixture, floor):
        if (spent := _spending(problem, chances, floor)) is not None:
            break
    else:
        raise _unattained(problem, mixture, chances)
    policy = problem.model.write_policy(problem.layer(chances))
    assert isinstance(policy, Arrow)
    own = evaluate_average(step, policy) if problem.is_average else evaluate(step, policy)
    total = problem.from_start(own.values)
    # Rounding may overspend a little, and so buy a little more than the optimum.
    bound = abs(columns.ceiling - total) + columns.prices @ np.maximum(spent - problem.limits, 0)
    if problem.is_float:
        sizes = abs(total) + columns.prices @ abs(problem.limits)
        bound += own.error_bound + 4 * EPSILON * sizes
    amounts, prices = (tuple(each.tolist()) for each in (spent, columns.prices))
    total, bound = number(step.sign * total + 0), rounded_up(bound)
    kept = ConstrainedSolution(policy, total, amounts, prices, bound, columns.solves)
    if tol is not None and bound > tol:
        raise short_of(tol, "floats", kept)
    return kept


def _spending(problem: Budgeted, chances: Numbers, floor: Real) -> Numbers | None:
    """What this policy spends, unless it breaks a budget or earns less than `floor`."""
    if (totals := problem.totals(flow := problem.flow(chances))) is None:
        return None
    doubts = _DOUBT * abs(problem.payoffs) @ problem.counted(flow) if problem.is_float else 0
    misses = np.append(floor - totals[0], totals[1:] - problem.limits)
    return None if (misses > doubts).any() else totals[1:]


def _unattained(problem: Budgeted, mixture: Mixture, chances: Numbers) -> Exception:
    """A process cannot both settle in a class and pass through it, unless it remembers which."""
    loop, states = problem.backup.after(problem.layer(chances)), problem.model.states
    labels = graphs.closed_classes(loop.moves, loop.is_leaky)
    labels[states.sum(mixture.flow(problem).staying) == 0] = -1
    if labels.max() < 0:
        return ConvergenceError("floats cannot hold the occupancy of this model. Use fractions")
    named = []
    for label in np.unique(labels[labels >= 0])[:5].tolist():
        members = np.flatnonzero(labels == label)
        some = ", ".join(map(repr, problem.model.pairs.states.labels(members[:4])))
        named.append(f"{{{some}{', ...' * (len(members) > 4)}}}")
    optimum = brief(problem.model.step.sign * mixture.totals[0])
    return ModelError(
        f"the optimum is {optimum}, but no stationary policy was found that attains it. It draws "
        f"once whether to settle in {' or '.join(named)}, and a policy that draws at each visit "
        "settles in other proportions. Solve for a total, with a discount below 1"
    )
