"""A model, prepared for a grid. The model keeps this, so that solving it again derives nothing."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from catoptics.core.arrows import SomeArrow
from catoptics.core.tables import Payoff
from catoptics.models.pairs import states_and_actions
from catoptics.models.ranges import OnGrid
from catoptics.models.stages import stage
from catoptics.models.transitions import Transitions
from catoptics.optics.construction import optics_of
from catoptics.semantics.grids.conditions import Unsuited
from catoptics.semantics.grids.endogenous import Endogenous
from catoptics.semantics.grids.problem import GridProblem
from catoptics.semantics.grids.savings import Savings

A = TypeVar("A")
X = TypeVar("X")

_COARSE = 24
"""About how many points the first, rough solution has."""


class Prepared(Generic[X, A]):
    def __init__(self, problem: GridProblem[X, A]) -> None:
        self.problem = problem
        self._before: Endogenous[X, A] | None = None

    @cached_property
    def savings(self) -> Savings[X, A] | str:
        try:
            return Savings(self.problem, fineness=0)
        except Unsuited as reason:
            return str(reason)

    def endogenous(self, ahead: Prepared[X, A]) -> Endogenous[X, A]:
        ours, theirs = self.savings, ahead.savings
        if isinstance(ours, str) or isinstance(theirs, str):
            raise Unsuited(ours)
        if (found := self._before) is None or found.ahead is not theirs:
            self._before = found = Endogenous(ours, theirs)
        return found

    @cached_property
    def coarse(self) -> Prepared[X, A] | None:
        grid = self.problem.grid
        if isinstance(self.savings, str) or len(grid.lines[0]) < 4 * _COARSE:
            return None
        return Prepared(replace(self.problem, grid=grid.thinned([_COARSE])))


class _Memory:
    """The last preparation of a model, and what it was made from."""

    def __init__(self, step: SomeArrow) -> None:
        self.pairs, self.transitions = states_and_actions(step), step.view(Transitions)
        self.key: Hashable = None
        self.last: Prepared[Any, Any] | None = None


def prepared(step: SomeArrow, where: OnGrid[X]) -> Prepared[X, A]:
    memory = step.view(_Memory)
    pairs, last = memory.pairs, memory.last.problem.grid if memory.last else None
    grid, actions = where.grid(pairs.left, last), where.range(pairs.right)
    key = actions.fingerprint(grid)
    if key is None or memory.last is None or (key, grid) != (memory.key, last):
        problem = GridProblem(pairs, grid, actions.ends(pairs), step, memory.transitions)
        problem.ranges(problem.points)
        memory.key, memory.last = key, Prepared(problem)
    return memory.last


def ending(step: SomeArrow, terminal: object) -> SomeArrow:
    """The last period, followed by the costate that pays the terminal value."""
    return step.view(_unpaid) if terminal is None else _paying(step, terminal)


def _unpaid(step: SomeArrow) -> SomeArrow:
    return _paying(step, 0)


def _paying(step: SomeArrow, terminal: object) -> SomeArrow:
    stay = optics_of(step).forward.category.id(step.cod.forward)
    paid = cast("Payoff[object]", terminal)
    end: SomeArrow = stage(stay, paid, 0) if step.sign > 0 else stage(stay, discount=0, cost=paid)
    return step >> end
