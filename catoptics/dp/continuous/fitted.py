"""Fitted value iteration: each greedy backup is projected on a family of values, by least squares.

The projection need not contract, so this can diverge where value iteration would not.

>>> from catoptics import stage
>>> decay = stage(Euc.affine(R @ R, R, 0.5, 0), reward=lambda xa: xa[0], discount=0.5)
>>> fit = fitted_value_iteration(decay, lambda w, x: w[0] * x, [0], states=[1, 2], actions=[0])
>>> round(fit.value(3), 6)
4.0
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

import numpy as np

from catoptics.categories.euc import Euc
from catoptics.categories.euc.arrays import largest, read
from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.categories.euc.formulas import Formula
from catoptics.categories.euc.reading import run
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError, WiringError
from catoptics.core.objects import R, SomeOb, Space
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Scalar, floats
from catoptics.dp.continuous.sampling import Approximation, Sampler
from catoptics.dp.solving import check_tolerance
from catoptics.models.continuous import EucModel
from catoptics.models.grids import Axes, Axis, Grid

A = TypeVar("A")
X = TypeVar("X")

_RUNAWAY = 1e12
"""How many times the first change a later one must be, to count as divergence."""


@dataclass(frozen=True, eq=False)
class Fit(Approximation[X, A]):
    """The member of the family that its own backup projects to."""

    parameters: tuple[float, ...]
    residual: float
    """The largest gap at a sample between the value and its backup: what the family misses."""
    iterations: int


class _Family:
    """A parametrised value: an arrow `Parameters @ X -> R`."""

    def __init__(self, function: Any, size: int, states: SomeOb) -> None:
        self.size, self.states = size, states
        self.space = Space[Any]("Parameters", size)
        self.arrow = Euc.arrow(self.space @ states, R, partial(_member, function, size), "V")
        written = self.arrow.content
        self.is_linear = isinstance(written, Formula) and _is_linear(written, size)

    def at(self, parameters: Numbers, points: Numbers) -> Numbers:
        each = np.broadcast_to(parameters[:, None], (self.size, points.shape[1]))
        values: Numbers = run(self.arrow, np.vstack([each, points]))[0]
        return values

    def on(self, points: Numbers) -> Callable[[Numbers], Numbers]:
        """The values at these points, as a function of the parameters."""
        if not self.is_linear:
            return partial(self.at, points=points)
        base, features = self._features(points)
        return lambda parameters: base + features @ parameters

    def fitting(self, points: Numbers) -> Callable[[Numbers, Numbers], Numbers]:
        """From targets at these points, and a first guess, to the parameters nearest to them."""
        if not self.is_linear:
            return partial(self._searched, points)
        base, features = self._features(points)
        scales = np.linalg.norm(features, axis=0)
        scales[scales == 0] = 1
        inverse = np.linalg.pinv(features / scales) / scales[:, None]
        return lambda targets, guess: guess + inverse @ (targets - base - features @ guess)

    def _features(self, points: Numbers) -> tuple[Numbers, Numbers]:
        written = self.arrow.content
        assert isinstance(written, Formula)
        [value], weights = written.expressions, written.variables[: self.size]
        slopes = Formula(written.variables[self.size :], map(value.diff, weights))
        return self.at(np.zeros(self.size), points), slopes.at(points).T

    def _searched(self, points: Numbers, targets: Numbers, guess: Numbers) -> Numbers:
        from scipy.optimize import least_squares

        def errors(parameters: Numbers) -> Numbers:
            return np.asarray(self.at(parameters, points) - targets)

        return least_squares(errors, guess, "3-point", ftol=None, xtol=1e-14, gtol=1e-15).x

    def member(self, parameters: Numbers) -> SomeArrow:
        nothing = np.zeros((self.size, dimension(self.states)))
        chosen = Euc.affine(self.states, self.space, nothing, offset=parameters, name="w")
        return (Euc.copy(self.states) >> chosen @ Euc.id(self.states) >> self.arrow).named("V")


def _member(function: Any, size: int, pair: tuple[Any, Any]) -> Any:
    return function((pair[0],) if size == 1 else pair[0], pair[1])


def _is_linear(written: Formula, size: int) -> bool:
    import sympy

    [value], weights = written.expressions, written.variables[:size]
    parts = [*value.atoms(sympy.Rel), *map(value.diff, weights)]
    return not any(part.has(*weights) for part in parts)


def fitted_value_iteration(
    step: EucModel[X, A],
    family: Callable[[Sequence[float], X], Scalar],
    start: Axis,
    *,
    actions: Axes,
    states: Axes | None = None,
    samples: Sequence[X] | None = None,
    legal: Callable[[X, A], bool] | None = None,
    tol: float | None = None,
    max_iterations: int = 20_000,
) -> Fit[X, A]:
    """Iterate on the values `family(parameters, x)`, from the parameters `start`.

    They are fitted on a grid of `states`, or at scattered `samples`. The run ends when no sample's
    value moves by more than `tol`, which by default is a billionth of the largest.
    """
    check_tolerance(tol)
    model = Sampler(step, actions, legal)
    points = _points(model.pairs.left, states, samples)
    if not hasattr(start, "__len__") or len(start) == 0:
        raise ModelError(f"start is {start!r}, and needs a number for each parameter")
    parameters = floats(read(start, (len(start),), "start"))
    values, moves = _Family(family, len(start), model.pairs.left), model.moves(points)
    for at in points, moves.results:
        if (is_faulty := ~np.isfinite(values.at(parameters, at))).any():
            state = nested(values.states, at[:, is_faulty.argmax()].tolist())
            raise ModelError(f"the family has no finite value at state {state!r}")
    here, ahead, fitted = values.on(points), values.on(moves.results), values.fitting(points)

    def result(iterations: int) -> Fit[X, A]:
        gaps = model.best(points, moves, ahead(parameters))[0] - here(parameters)
        value, policy = values.member(parameters), model.policy(partial(values.at, parameters))
        return Fit(value, policy, tuple(parameters.tolist()), largest(gaps), iterations)

    old, first = here(parameters), 0.0
    with Progress("Fitting") as progress:
        for iteration in count(1):
            if not np.isfinite(futures := ahead(parameters)).all():
                raise ConvergenceError("fitted iteration diverges: its values are no longer finite")
            parameters = fitted(model.best(points, moves, futures)[0], parameters)
            change, old = largest((new := here(parameters)) - old), new
            progress.advance(change=change)
            if change <= (1e-9 * largest(new) if tol is None else tol):
                break
            first = first or change
            if not change < _RUNAWAY * first:
                raise ConvergenceError(
                    f"fitted iteration diverges: in {iteration} steps, its change grew from "
                    f"{first:.3g} to {change:.3g}. Try a richer family or wider samples"
                )
            if iteration >= max_iterations:
                raise ConvergenceError(
                    f"fitted iteration has not settled in {iteration} steps, and may diverge: its "
                    f"change went from {first:.3g} to {change:.3g}. The last fit is this "
                    "error's .best",
                    result(iteration),
                )
    return result(iteration)


def _points(space: SomeOb, states: Axes | None, samples: Sequence[Any] | None) -> Numbers:
    if states is not None and samples is None:
        grid = Grid(space, states)
        return grid.points(np.arange(len(grid)))
    if states is not None or samples is None or len(samples) == 0:
        raise WiringError("give either a grid of states=, or a list of samples=")
    if hasattr(samples, "columns") or isinstance(samples, Mapping):
        raise WiringError("samples= is a list of states, such as frame.to_numpy().tolist()")
    rows = [flattened(space, sample) for sample in samples]
    return floats(read(rows, (len(rows), dimension(space)), "the samples")).T
