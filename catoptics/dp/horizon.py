"""Finite horizons: the composite of one loop for each period, solved from the last.

>>> from fractions import Fraction
>>> from catoptics.examples.gridworld import gridworld
>>> plan = solve_horizon([gridworld(discount=Fraction(1, 2))] * 3)
>>> plan[0].value((2, 0)), plan[1].value((2, 0)), plan[0].policy((2, 0))
(Fraction(1, 4), Fraction(0, 1), 'L')
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import rshift
from typing import Any, Generic, TypeVar, overload

from catoptics.categories.euc import Quadratic
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.frames import Columns, Tabular, stacked
from catoptics.core.progress import Progress
from catoptics.core.scalars import Real
from catoptics.core.tables import Table
from catoptics.dp.choices import Pure
from catoptics.dp.continuous.grid_results import GridSolution
from catoptics.dp.continuous.regulators import Regulator
from catoptics.dp.iterates import Start
from catoptics.dp.problems import prepared
from catoptics.dp.solution import MixedSolution, Optimum, Result, Solution, result
from catoptics.dp.solving import value_of
from catoptics.models.grids import Axes
from catoptics.models.loops import check_periods
from catoptics.models.pairs import states_and_actions
from catoptics.models.policies import Step
from catoptics.models.ranges import Between, Extrapolation, on_each_grid
from catoptics.optics.construction import Optic, Optics
from catoptics.optics.costates import read_value
from catoptics.semantics.interface import Semantics
from catoptics.semantics.tables.choice import BEST, ChoiceRule
from catoptics.semantics.tables.tables import Tables

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
O = TypeVar("O")
P = TypeVar("P")
S = TypeVar("S", bound="Optimum[Any, Any, Any]")
T = TypeVar("T", bound=Tabular)
V = TypeVar("V")
X = TypeVar("X")


class Periods(Sequence[T], Tabular):
    """A value and a policy for each period: `plan[t].value(x)` and `plan[t].policy(x)`."""

    def __init__(self, steps: Sequence[SomeArrow], periods: Sequence[T]) -> None:
        self._steps, self._periods = steps, periods

    def columns(self) -> Columns:
        """The plan as a table, one row for each period and state."""
        return stacked("period", (best.columns() for best in self._periods))

    @overload
    def __getitem__(self, period: int) -> T: ...
    @overload
    def __getitem__(self, period: slice) -> Sequence[T]: ...
    def __getitem__(self, period: int | slice) -> T | Sequence[T]:
        return self._periods[period]

    def __len__(self) -> int:
        return len(self._periods)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} periods, starting with {self[0]!r}>"


class GridPlan(Periods[GridSolution[X, A]]):
    """Periods that are solved on grids."""


class BoundedPeriods(Periods[S], Generic[O, X, S]):
    @property
    def optic(self) -> Optic[O, X, Real, X, Real]:
        """The whole plan. K of it takes the terminal value to the first period's."""
        periods = zip(self._steps, self._periods, strict=True)
        return reduce(rshift, (best.closing(step) >> step for step, best in periods))

    @property
    def error_bound(self) -> float:
        return max(period.error_bound for period in self._periods)


class Plan(BoundedPeriods[O, X, Solution[X, A]]):
    """Periods whose policies are functions."""


class MixedPlan(BoundedPeriods[O, X, MixedSolution[X, A]]):
    """Periods whose policies draw at random."""


@overload
def solve_horizon(  # type: ignore[overload-overlap]
    steps: Iterable[Step[C, D, X, A]], terminal: Start[X] = None, *, choice: Pure[X] = BEST
) -> Plan[Optics[C, C, D], X, A]: ...
@overload
def solve_horizon(
    steps: Iterable[Step[C, D, X, A]], terminal: Start[X] = None, *, choice: ChoiceRule
) -> MixedPlan[Optics[C, C, D], X, A]: ...
@overload
def solve_horizon(
    steps: Iterable[Step[C, D, X, A]],
    terminal: Start[X] | GridSolution[X, A] = None,
    *,
    states: Axes | Callable[[int], Axes],
    actions: Between[X] | Sequence[Between[X]] | None = None,
    edge: Extrapolation = None,
) -> GridPlan[X, A]: ...
def solve_horizon(
    steps: Iterable[Step[C, D, X, A]],
    terminal: object = None,
    *,
    choice: ChoiceRule = BEST,
    states: Axes | Callable[[int], Axes] | None = None,
    actions: Between[X] | Sequence[Between[X]] | None = None,
    edge: Extrapolation = None,
) -> object:
    """The best plan for these periods, whose states may differ, given the value after the last.

    A terminal value of `-inf`, or a cost of `inf`, forbids ending in that state. On a grid,
    `actions` may be a list with a range for each period, and `states` a function of the period.
    """
    if not isinstance(steps, Iterable) or not (periods := list(steps)):
        raise WiringError("solve_horizon needs a list of models, one for each period: [step] * 10")
    distinct = {id(step): step for step in periods}
    starts = {key: states_and_actions(step).left for key, step in distinct.items()}
    check_periods(periods, [starts[id(step)] for step in periods])
    sense = next(filter(None, (step.sense for step in periods)), None)
    if states is not None or actions is not None or edge is not None:
        from catoptics.dp.continuous.on_grids import plan_on_grids  # Here, since it loads SymPy.

        if choice is not BEST:
            raise WiringError("states= does not go with choice=. For a choice, discretise")
        wheres = on_each_grid(len(periods), states, actions, edge)
        paying = [_paying_as(step, sense) for step in periods]
        return GridPlan(periods, plan_on_grids(paying, value_of(terminal), wheres))
    models = {key: prepared(_paying_as(step, sense), choice) for key, step in distinct.items()}
    future: Callable[[X], Real] = _terminal(models[id(periods[-1])], value_of(terminal))
    policy, bound = None, 0.0
    solved: list[Result] = []
    with Progress("Solving", len(periods)) as progress:
        for step, later in zip(periods[::-1], [None, *periods[:0:-1]], strict=True):
            if step is not later:
                model = models[id(step)]
                keep = policy if choice.is_pure and later and later.dom == step.dom else None
                backwards = model.periods(future, keep, bound)
            policy, value, bound = period = next(backwards)
            pure = Regulator if isinstance(value, Quadratic) else Solution
            solved.append(result(model, period, 1, future, pure))
            future = value
            progress.advance()
    solved[0] = replace(solved[0], _is_last=True)
    kind: type[BoundedPeriods[object, X, Any]] = Plan if choice.is_pure else MixedPlan
    return kind(periods, solved[::-1])


def _terminal(model: Semantics[V, P], given: object) -> Callable[[X], Real]:
    """Read once, so that the last period does not hold a function that the user may change."""
    states = model.step.cod.forward
    if isinstance(model, Tables):
        if given is None:
            given = 0.0 if model.backup.is_float else 0
        return Table(states, read_value(states, given, "the terminal value"))
    return model.write(model.read(given, states), states)


def _paying_as(step: Step[C, D, X, A], sense: Sense | None) -> Step[C, D, X, A]:
    """A period that pays nothing itself still minimises, if the others have costs."""
    if step.sense is sense:
        return step
    return Arrow(step.category, step.dom, step.cod, step.content, step.name, sense, step.length)
