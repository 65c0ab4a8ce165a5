"""Solving on a grid of states, by endogenous grids where they are shown valid, or else a search.

>>> import numpy as np, sympy
>>> from catoptics import Euc, R, between, solve, stage
>>> eat = stage(Euc.arrow(R @ R, R, lambda p: p[0] - p[1]), lambda p: sympy.log(p[1]), 0.9)
>>> best = solve(eat, states=np.linspace(0, 1, 20), actions=between(0, lambda cake: cake))
>>> round(best.policy(0.5), 9), best.method[:16]
(0.05, 'endogenous grids')
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from catoptics.categories.euc.values import as_arrow
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.objects import R
from catoptics.core.progress import Progress
from catoptics.dp.continuous.grid_results import GridSolution, is_mostly, leaving
from catoptics.dp.continuous.preparation import Prepared, ending, prepared
from catoptics.dp.criteria.settling import MOST_ITERATIONS, SETTLED, Settling
from catoptics.dp.solving import Run
from catoptics.models.ranges import OnGrid
from catoptics.semantics.grids.conditions import Unsuited
from catoptics.semantics.grids.interface import GridSemantics
from catoptics.semantics.grids.knots import Knots
from catoptics.semantics.grids.problem import GridAnswer
from catoptics.semantics.grids.search import GlobalSearch, StuckError

A = TypeVar("A")
P = TypeVar("P")
T = TypeVar("T")
V = TypeVar("V")
X = TypeVar("X")

_UNMOVED = 1e-5
"""The relative change under a finer scan or quadrature, below which the coarser one stands."""


@np.errstate(all="ignore")
def solve_on_grid(step: SomeArrow, run: Run, where: OnGrid[X]) -> GridSolution[X, A]:
    model: Prepared[X, A] = prepared(step, where)
    if isinstance(run.start, GridSolution):
        run = replace(run, start=run.start._answer)
    elif run.start is not None:
        run = replace(run, start=as_arrow(step.cod.forward, R, run.start, "start"))

    def by_knots() -> tuple[GridAnswer[X, A], int]:
        begun = run
        if run.start is None and run.algorithm is None and (coarse := model.coarse):
            rough = coarse.endogenous(coarse)
            knots = Run(tol=1e-2).settled(Settling(rough))[0].value
            begun = replace(run, start=Knots(rough.savings, knots, None))
        return _settled(model.endogenous(model), begun, where)

    answer, count = _either(model, by_knots, lambda search: _settled(search, run, where))
    _require_staying([answer], where)
    return GridSolution(answer, bool(where.edge), count, step)


def _either(
    model: Prepared[X, A], by_knots: Callable[[], T], by_search: Callable[[GlobalSearch[X, A]], T]
) -> T:
    try:
        return by_knots()
    except Unsuited as reason:
        search = GlobalSearch(model.problem, str(reason))
    while True:
        try:
            return by_search(search)
        except StuckError as fault:  # As at no wealth, where no consumption has a finite utility.
            if search.problem is not model.problem or not (
                cut := model.problem.without(fault.is_stuck)
            ):
                raise ModelError(str(fault)) from None
            search = replace(search, problem=cut)


def _settled(
    model: GridSemantics[X, A, V, P], run: Run, where: OnGrid[X]
) -> tuple[GridAnswer[X, A], int]:
    """Solve, and go on from there under any finer scan or quadrature that changes the answer."""
    tol, total = max(run.tol or 0, SETTLED), 0
    run = replace(run, tol=tol, max_iterations=run.max_iterations or MOST_ITERATIONS)
    while True:
        last, count = run.settled(Settling(model))
        value, answer, total = last.value, model.lasting(last.value), total + count
        if not last.change <= tol:
            _require_staying([answer], where)
            raise ConvergenceError(
                f"after {total} iterations the solution still changes by {last.change:.3g} of "
                "itself. The total may be unbounded. If not, raise tol or max_iterations, or take "
                "this error's .best",
                GridSolution(answer, bool(where.edge), total, model.step),
            )
        moved = (m for m in model.refinements(answer) if _moves(m, value, max(tol, _UNMOVED)))
        if (finer := next(moved, None)) is None:
            return answer, total
        model, run = finer, replace(run, start=value, policy=None)


def _moves(model: GridSemantics[X, A, V, P], value: V, tol: float) -> bool:
    return not model.change(value, model.improve(value, None)[1]) <= tol


@np.errstate(all="ignore")
def plan_on_grids(
    steps: Sequence[SomeArrow], terminal: object, wheres: Sequence[OnGrid[X]]
) -> list[GridSolution[X, A]]:
    answers: list[GridAnswer[X, A]] = []
    ahead: Prepared[X, A] | None = None
    if isinstance(terminal, GridSolution):
        terminal = terminal._held
    with Progress("Solving", len(steps)) as progress:
        for step, where in zip(steps[::-1], wheres[::-1], strict=True):
            future = answers[-1] if answers else None
            model: Prepared[X, A] = prepared(step if future else ending(step, terminal), where)
            answers.append(_period(model, ahead or model, future))
            ahead = model
            progress.advance()
    _require_staying(answers[::-1], wheres[0])
    each = zip(answers[::-1], steps, strict=True)
    *earlier, last = (GridSolution(answer, bool(where.edge), 1, step) for answer, step in each)
    paid = None if terminal is None else as_arrow(last._step.cod.forward, R, terminal, "terminal")
    return [*earlier, replace(last, _future=paid, _is_last=True)]


def _period(
    model: Prepared[X, A], ahead: Prepared[X, A], future: GridAnswer[X, A] | None
) -> GridAnswer[X, A]:
    def backed_up(method: GridSemantics[X, A, V, P]) -> GridAnswer[X, A]:
        return refined(method, *method.before(future))

    def refined(
        method: GridSemantics[X, A, V, P], answer: GridAnswer[X, A], value: V
    ) -> GridAnswer[X, A]:
        for finer in method.refinements(answer):
            better, moved = finer.before(future)
            if not method.change(value, moved) <= _UNMOVED:
                return refined(finer, better, moved)
        return answer

    def by_knots() -> GridAnswer[X, A]:
        if future and not isinstance(future, Knots):
            raise Unsuited("the next period's value is not shown concave")
        return backed_up(model.endogenous(ahead))

    return _either(model, by_knots, backed_up)


def _require_staying(answers: Sequence[GridAnswer[X, A]], where: OnGrid[X]) -> None:
    """Refuse a policy that takes most of the grid off it. Other such states refuse when asked."""
    if where.edge or not any(answer.may_leave for answer in answers):
        return
    for period, answer in enumerate(answers):
        if is_mostly(answer.reliance):
            leaver = next(later for later in answers[period:] if later.is_out.any())
            when = f"in period {answers.index(leaver)}, " * (answer.future is not answer)
            raise leaving(leaver, when)
