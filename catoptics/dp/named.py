"""Solving a model by an algorithm that you name."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypedDict, TypeVar, Unpack, overload

from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import require_count
from catoptics.dp import algorithms
from catoptics.dp.choices import Pure
from catoptics.dp.continuous.diffusion_results import DiffusionSolution
from catoptics.dp.continuous.diffusions import Barriers
from catoptics.dp.continuous.grid_results import GridSolution
from catoptics.dp.iterates import Start
from catoptics.dp.methods import solved_by
from catoptics.dp.solution import MixedSolution, Solution
from catoptics.models.flows import DiffusionModel, RateModel
from catoptics.models.flows.interface import SomeFlow
from catoptics.models.grids import Axes
from catoptics.models.policies import Rule, Step
from catoptics.models.ranges import Between, Extrapolation
from catoptics.semantics.tables.choice import BEST, ChoiceRule

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")


class Options(TypedDict, Generic[X, A], total=False):
    """What every named algorithm takes."""

    tol: float | None
    start: Start[X]
    policy: Rule[X, A] | None
    max_iterations: int | None
    stable: bool | None


class GridOptions(TypedDict, Generic[X, A], total=False):
    """What it takes beside a grid of states."""

    actions: Between[X] | None
    edge: Extrapolation
    tol: float | None
    start: Start[X] | GridSolution[X, A]
    policy: Callable[[X], A] | None
    max_iterations: int | None


class DiffusionOptions(TypedDict, Generic[X, A], total=False):
    """The same, for a diffusion."""

    actions: Between[X] | Axes | None
    edge: Barriers
    tol: float | None
    start: Start[X] | DiffusionSolution[X, A]
    policy: Callable[[X], A] | None
    max_iterations: int | None


@overload
def value_iteration(  # type: ignore[overload-overlap]
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    choice: Pure[X] = BEST,
    **options: Unpack[Options[X, A]],
) -> Solution[X, A]: ...
@overload
def value_iteration(
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    choice: ChoiceRule,
    **options: Unpack[Options[X, A]],
) -> MixedSolution[X, A]: ...
@overload
def value_iteration(
    step: Step[C, D, X, A], *, states: Axes, **options: Unpack[GridOptions[X, A]]
) -> GridSolution[X, A]: ...
def value_iteration(step: SomeArrow | SomeFlow, **options: Any) -> object:
    """Solve by one value improvement for each policy improvement."""
    return solved_by(step, algorithms.value_iteration, **options)


@overload
def policy_iteration(  # type: ignore[overload-overlap]
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    choice: Pure[X] = BEST,
    **options: Unpack[Options[X, A]],
) -> Solution[X, A]: ...
@overload
def policy_iteration(
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    choice: ChoiceRule,
    **options: Unpack[Options[X, A]],
) -> MixedSolution[X, A]: ...
@overload
def policy_iteration(
    step: Step[C, D, X, A], *, states: Axes, **options: Unpack[GridOptions[X, A]]
) -> GridSolution[X, A]: ...
@overload
def policy_iteration(
    step: DiffusionModel[D, X, A], *, states: Axes, **options: Unpack[DiffusionOptions[X, A]]
) -> DiffusionSolution[X, A]: ...
def policy_iteration(step: SomeArrow | SomeFlow, **options: Any) -> object:
    """Solve by evaluating each policy in full."""
    return solved_by(step, algorithms.policy_iteration, **options)


@overload
def modified_policy_iteration(  # type: ignore[overload-overlap]
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    sweeps: int = 20,
    choice: Pure[X] = BEST,
    **options: Unpack[Options[X, A]],
) -> Solution[X, A]: ...
@overload
def modified_policy_iteration(
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    sweeps: int = 20,
    choice: ChoiceRule,
    **options: Unpack[Options[X, A]],
) -> MixedSolution[X, A]: ...
@overload
def modified_policy_iteration(
    step: Step[C, D, X, A], *, sweeps: int = 20, states: Axes, **options: Unpack[GridOptions[X, A]]
) -> GridSolution[X, A]: ...
def modified_policy_iteration(
    step: SomeArrow | SomeFlow, *, sweeps: int = 20, **options: Any
) -> object:
    """Solve with `sweeps` more value improvements for each policy."""
    sweeps = require_count(sweeps, "sweeps")
    return solved_by(step, partial(algorithms.modified_policy_iteration, sweeps=sweeps), **options)


@overload
def q_value_iteration(  # type: ignore[overload-overlap]
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    choice: Pure[X] = BEST,
    **options: Unpack[Options[X, A]],
) -> Solution[X, A]: ...
@overload
def q_value_iteration(
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    choice: ChoiceRule,
    **options: Unpack[Options[X, A]],
) -> MixedSolution[X, A]: ...
@overload
def q_value_iteration(
    step: Step[C, D, X, A], *, states: Axes, **options: Unpack[GridOptions[X, A]]
) -> GridSolution[X, A]: ...
def q_value_iteration(step: SomeArrow | SomeFlow, **options: Any) -> object:
    """Solve by iterating on state-action values, `q -> K(step >> policy)(q)`."""
    return solved_by(step, algorithms.q_value_iteration, **options)
