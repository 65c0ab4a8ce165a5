"""What solving on a grid returns. Its accuracy is measured, and is not bounded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import elements
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.frames import Columns, Tabular
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Real
from catoptics.dp.continuous.boxes import RARE, OnBox
from catoptics.dp.solution import Vector
from catoptics.models.grids import Grid
from catoptics.semantics.grids.problem import GridAnswer, lotteries
from catoptics.semantics.grids.search import GlobalSearch

A = TypeVar("A")
X = TypeVar("X")

_ADVICE = 'Widen it, or give edge="extrapolate"'


@dataclass(frozen=True, eq=False, repr=False)
class GridSolution(OnBox[X], Tabular, Generic[X, A]):
    """A value and a policy at every state of a grid's box."""

    _answer: GridAnswer[X, A]
    _extrapolates: bool
    iterations: int
    _step: SomeArrow
    _future: Callable[[X], Real] | None = None
    """The terminal value, if it is the last period of a plan that has one."""
    _is_last: bool = False

    @property
    def method(self) -> str:
        """Endogenous grids or a global search, and why."""
        return self._answer.method

    @cached_property
    def policy(self) -> Arrow[EucCat, X, A]:
        return self._arrow(self._answer.problem.pairs.right, self._answer.actions, "π")

    @cached_property
    def value(self) -> Arrow[EucCat, X, Real]:
        return self._arrow(R, lambda states: self._answer.backups(states)[None], "V")

    @np.errstate(all="ignore")
    def q(self, state: X, action: A) -> Real:
        """The value of taking `action` once, and following the policy from then on."""
        return self._q((state, action))

    @cached_property
    def _q(self) -> Arrow[EucCat, tuple[X, A], Real]:
        answer, problem = self._answer, self._answer.problem
        search = GlobalSearch(problem, "", answer.fineness)

        def worth(pairs: Numbers) -> Numbers:
            if not problem.offers(pairs).all():
                raise ModelError(f"{problem.pair(pairs, 0)} is outside the range of actions")
            steps = problem.steps(pairs, answer.fineness)
            if answer.future and not self._extrapolates:
                steps = steps.keeping(steps.discounts != 0)
                if (steps.mean(answer.future.reliance_at(steps.results)) > RARE).any():
                    grid = answer.future.problem.grid
                    raise ModelError(
                        f"{problem.pair(pairs, 0)} may lead off the grid {grid.box}. {_ADVICE}"
                    )
            return search.operator(search.later(answer))(pairs)[None]

        return functions_on(problem.pairs, R).generator(problem.pairs, R, Numeric(1, worth), "Q")

    @property
    def _held(self) -> Arrow[EucCat, X, Real]:
        """The value as the solver holds it. After a search, `value` adds a Bellman step to it."""
        return self._arrow(R, lambda states: self._answer.values(states)[None], "V")

    @property
    def _grid(self) -> Grid[X]:
        return self._answer.problem.grid

    def _advice(self, is_outside: bool) -> str:
        return _ADVICE

    def _is_safe(self, states: Numbers) -> Numbers:
        if self._extrapolates or not self._answer.exposure.any():
            return np.ones(states.shape[1], bool)
        return self._answer.reliance_at(states) <= RARE

    @cached_property
    def chain(self) -> Arrow[MarkCat, X, X]:
        """The policy's moves on the grid. A next state is shared among the nearest points, so that
        its mean is kept. One beyond the grid stops at its edge."""
        answer, problem = self._answer, self._answer.problem
        if answer.future is answer and not self._extrapolates and is_mostly(answer.exposure):
            raise leaving(answer, "the chain needs a wider grid than the policy: in the long run ")
        if answer.future:
            onto = answer.future.problem.grid
        else:
            onto = Grid(problem.step.cod.forward, problem.grid.lines, "states")
        matrix = lotteries(answer.steps, onto, answer.steps.chances).canonical()
        return Mark.generator(problem.grid, onto, matrix, "chain")

    @cached_property
    def _between(self) -> Numbers:
        """The middle of each cell of the grid, where errors are usually largest."""
        grid = self._answer.problem.grid
        middles = Grid(grid.space, [(line[1:] + line[:-1]) / 2 for line in grid.lines])
        points = middles.whole
        return points[:, self._is_safe(points)]

    @cached_property
    def residual(self) -> float:
        """The largest gap between the value and its backup, between the grid's points.

        The backup has a search and a quadrature of its own. It is no bound on the error.
        """
        answer = self._answer
        search = GlobalSearch.examining(answer)
        backup = search.best(search.operator(search.later(answer)), self._between)[1]
        return float(abs(backup - answer.values(self._between)).max(initial=0))

    @cached_property
    def euler_errors(self) -> Vector | None:
        """At the same states, the relative gap between the marginal cost and gain of saving.

        They are no bound either. A search uses no first-order condition, and gives `None`.
        """
        return self._answer.euler_errors(self._between)

    def columns(self) -> Columns:
        """The result as a table, with a row for each point of the grid that has an answer."""
        answer, problem = self._answer, self._answer.problem
        is_safe = self._is_safe(problem.points)
        return {
            "state": elements(problem.grid.space, problem.points[:, is_safe]),
            "value": answer.values(problem.points[:, is_safe]).tolist(),
            "action": elements(problem.pairs.right, answer.choices[:, is_safe]),
        }

    def __repr__(self) -> str:
        grid = self._answer.problem.grid
        return f"<solution on {grid.size:,} points of {grid.space}, by {self.method}; no bound>"


def is_mostly(chances: Numbers) -> bool:
    """Whether leaving the grid is not rare, from most of its points."""
    return bool(2 * (chances > RARE).sum() > len(chances))


def leaving(answer: GridAnswer[X, A], when: str) -> ModelError:
    """The error names the likeliest step off the grid."""
    steps, problem = answer.steps, answer.problem
    k = int(np.where(answer.is_out, steps.chances, -1).argmax())
    [result] = elements(problem.step.cod.forward, steps.results[:, [k]])
    box = (answer.future or answer).problem.grid.box
    return ModelError(
        f"{when}the policy leads from {problem.state(problem.points, steps.owners[k])} to "
        f"{result!r}, outside the grid {box}, and most of the grid may come to such a state. "
        + _ADVICE
    )
