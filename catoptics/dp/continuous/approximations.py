"""Approximate solutions of a model on spaces: from a grid, or by fitted value iteration.

>>> from catoptics import Euc, R, stage
>>> decay = stage(Euc.affine(R @ R, R, 0.5, 0), reward=lambda xa: xa[0], discount=0.5)
>>> fit = fitted_value_iteration(decay, lambda w, x: w[0] * x, [0], states=[1, 2], actions=[0])
>>> round(fit.value(3), 6)
4.0
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.arrays import read
from catoptics.categories.euc.coordinates import columns_of, finite_rows
from catoptics.categories.euc.reading import run
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError, ModelError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Mask, Numbers, Real, floats
from catoptics.core.tables import is_constant
from catoptics.dp.criteria.projected import Projected
from catoptics.dp.solution import Solution
from catoptics.dp.solving import Run
from catoptics.models.continuous import Spatial
from catoptics.models.discretisation import interpolate, on_grid
from catoptics.models.grids import Axes, Axis, Grid, within
from catoptics.models.pairs import Decisions
from catoptics.models.policies import Step
from catoptics.models.sampling import Legal, Sampler
from catoptics.semantics.fitted.families import Family, Parametrised
from catoptics.semantics.fitted.fitted import Fitted
from catoptics.semantics.fitted.lookahead import Lookahead

A = TypeVar("A")
C = TypeVar("C", bound=Spatial)
D = TypeVar("D")
X = TypeVar("X")


@dataclass(frozen=True, eq=False, repr=False)
class Approximation(Generic[X, A]):
    """A value and a policy at every state. How far they are from optimal is not known."""

    value: Arrow[EucCat, X, Real]
    _ahead: Lookahead[X, A]
    _probes: Callable[[], Numbers]

    @cached_property
    def policy(self) -> Arrow[EucCat, X, A]:
        """The best of the given actions, for one step ahead of the approximate value."""
        return self._ahead.policy

    @cached_property
    def residual(self) -> float:
        """The largest gap between the value and its backup, at the samples and between them.

        It is no bound: other states, and actions other than those given, are not tried.
        """
        return self._ahead.residual(lambda states: run(self.value, states)[0], self._probes())

    def __repr__(self) -> str:
        accuracy = f"residual {self.residual:.2g}, no error bound"
        return f"<{type(self).__name__} on {self.value.dom}, {accuracy}>"


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Approximation[X, A]):
    """The member of the family that its own backup projects to."""

    parameters: tuple[float, ...]
    iterations: int


def extend(best: Solution[X, A]) -> Approximation[X, A]:
    """The solution of a discretised model, at every state of the grid's box."""
    if not isinstance(best, Solution):
        raise WiringError(f"extend needs a solution, not {best!r}. For a value, use interpolate")
    grid = on_grid(best.value)[0]
    if best._step.length > 1 or not isinstance(best.policy, Decisions):
        raise WiringError(
            "extend takes the best action in the model that was discretised, and this solves a "
            "composite, or chooses otherwise. For its value, use interpolate"
        )
    future = partial(grid.interpolated, on_grid(best._future or best.value)[1])
    return Approximation(interpolate(best.value), Lookahead(grid.source, future), grid.probes)


def fitted_value_iteration(
    step: Step[C, D, X, A],
    family: Parametrised[X],
    start: Axis,
    *,
    actions: Axes | None = None,
    states: Axes | None = None,
    samples: Sequence[X] | None = None,
    legal: Legal[X, A] | None = None,
    tol: float | None = None,
    max_iterations: int = 20_000,
) -> Fit[X, A]:
    """Value iteration on the values `family(parameters, x)`, from the parameters `start`.

    They are fitted on a grid of `states`, or at scattered `samples`. The run ends when no sample's
    value moves by more than `tol`, which by default is a billionth of the largest.
    """
    sampler = Sampler(step, actions, legal)
    points, probes = _samples(space := step.cod.forward, states, samples)
    if is_constant(start) or callable(start) or len(start) == 0:
        raise ModelError(f"start is {start!r}, and needs a number for each parameter")
    first = floats(read(start, (len(start),), "start"))
    model = Fitted(sampler, Family(family, len(first), space), points, first)
    asked = Run(tol=tol, start=first, max_iterations=max_iterations)
    with np.errstate(all="ignore"):  # Overflow is reported as divergence.
        last, count = asked.settled(Projected(model))
    found = last.value.parameters
    value = model.write(last.value, space)
    fit = Fit(value, model.lookahead(found), probes, tuple(found.tolist()), count)
    if not last.is_final:
        raise ConvergenceError(
            f"fitted iteration has not settled in {count} steps, and may diverge: its last change "
            f"was {last.change:.3g}. Raise max_iterations or tol, or take this error's .best",
            fit,
        )
    return fit


def _samples(
    space: Ob[X], states: Axes | None, samples: Sequence[X] | None
) -> tuple[Numbers, Callable[[], Numbers]]:
    """Where to fit, and where to measure the residual, as columns."""
    if states is not None and samples is None:
        grid = Grid(space, states, "states")
        return grid.points(np.arange(len(grid))), grid.probes
    if states is not None or samples is None:
        raise WiringError("give either a grid of states=, or a list of samples=")
    is_table = hasattr(samples, "columns") or isinstance(samples, Mapping)
    if is_table or not hasattr(samples, "__len__") or len(samples) == 0:
        raise WiringError("samples= is a list of states, such as frame.to_numpy().tolist()")
    points = columns_of(space, samples, "the samples")
    return points, partial(_probes, points, finite_rows(space))


def _probes(samples: Numbers, is_finite: Mask) -> Numbers:
    """The samples, and points on the segment from each to the next in order, at its own labels."""
    ordered = np.unique(samples, axis=1)
    lows, highs = ordered[:, :-1], np.where(is_finite[:, None], ordered[:, :-1], ordered[:, 1:])
    return np.hstack([ordered, within(lows, highs, is_box=False)])
