"""`differentiate`, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Generic, TypeAlias, TypedDict, TypeVar, Unpack, cast, overload

import numpy as np

from catoptics.core.finite import Unit
from catoptics.core.frames import Columns, Tabular
from catoptics.core.scalars import Numbers, Scalar, floats, numbers
from catoptics.core.tables import Array, Payoff
from catoptics.derivatives.families import ModelFamily, Partials
from catoptics.derivatives.linear import Derivatives, Point
from catoptics.dp.choices import Pure
from catoptics.dp.iterates import Start
from catoptics.dp.solution import Evaluation, MixedSolution, Solution, Vector
from catoptics.models.flows import RateFlow, RateModel
from catoptics.models.loops import Loop
from catoptics.models.stages import Model
from catoptics.numerics.layers import size
from catoptics.semantics.tables.choice import BEST, ChoiceRule
from catoptics.semantics.tables.tables import finite_part

A = TypeVar("A")
S = TypeVar("S")
X = TypeVar("X")

Parameters: TypeAlias = Sequence[Scalar] | Array

_PROBES = 4


class _Weights(TypedDict, Generic[X, A], total=False):
    values: Payoff[X] | None
    chances: Payoff[tuple[X, A]] | None
    log_chances: Payoff[tuple[X, A]] | None
    stationary: Payoff[X] | None


class Slopes(Derivatives[X, A], Tabular, Generic[X, A, S]):
    """A solution `S` and its derivatives. Each array is found when it is first asked for."""

    def __init__(self, point: Point) -> None:
        super().__init__(point, attrgetter("slopes"))
        best, pace = point.best, point.family.pace
        best = best if pace is None else replace(best, _paces=numbers([pace]))
        self.best = cast(
            S, Evaluation(best.value, best.error_bound) if point.family.is_loop else best
        )
        """What `solve` gives at these parameters, or `evaluate` for a loop."""

    def value(self, state: X, /) -> Vector:
        """The derivative of one state's value in each parameter."""
        row: Vector = self.values[self._pairs.states.index(state)]
        return row

    def columns(self) -> Columns:
        """The derivatives of the values as a table, one row for each state and parameter."""
        states, count = self._pairs.states, len(self._point.family.at)
        return {
            "state": states.labels(np.arange(len(states)).repeat(count)),
            "parameter": list(range(count)) * len(states),
            "derivative": self.values.ravel().tolist(),
        }

    @cached_property
    def errors(self) -> Errors[X, A]:
        """Estimates of the errors of the derivatives. They are no bounds."""
        return Errors(self, self._point)

    def __repr__(self) -> str:
        count = len(self._point.family.at)
        return f"<Slopes in {count} parameter{'s' * (count > 1)}, of {self.best!r}>"


class Errors(Generic[X, A]):
    """For each parameter, an estimate of the largest error in each array of derivatives.

    The errors of the partial derivatives go through the same linear maps as those do, once all
    with one sign and a few times at random. The error of the solution itself is then added.
    """

    def __init__(self, slopes: Derivatives[X, A], point: Point) -> None:
        self._slopes, self._point, self._random = slopes, point, np.random.default_rng(0)
        takes = [self._with_one_sign, *[self._at_random] * _PROBES]
        self._probes = [Derivatives[X, A](point, take) for take in takes]

    @property
    def values(self) -> Vector:
        return self._of(attrgetter("values"))

    @property
    def chances(self) -> Vector:
        return self._of(attrgetter("chances"))

    @property
    def log_chances(self) -> Vector:
        return self._of(attrgetter("log_chances"))

    @property
    def stationary(self) -> Vector:
        return self._of(attrgetter("stationary"), is_long_run=True)

    def gradient(self, **weights: Unpack[_Weights[X, A]]) -> Vector:
        is_long_run = weights.get("stationary") is not None
        return self._of(lambda each: each.gradient(**weights), is_long_run)

    def _with_one_sign(self, partials: Partials) -> Numbers:
        return partials.errors

    def _at_random(self, partials: Partials) -> Numbers:
        return partials.errors * self._random.normal(size=partials.errors.shape)

    def _of(
        self, read: Callable[[Derivatives[X, A]], Numbers], is_long_run: bool = False
    ) -> Vector:
        def largest(each: Derivatives[X, A]) -> Numbers:
            found = abs(floats(read(each)))
            return np.asarray(found.reshape(-1, found.shape[-1]).max(axis=0))

        if self._point.family.is_exact:
            return 0 * largest(self._slopes)
        spread = np.max([largest(probe) for probe in self._probes], axis=0)
        share = self._share + (self._point.balance.doubt if is_long_run else 0)
        return np.asarray(2 * spread + share * largest(self._slopes))

    @cached_property
    def _share(self) -> float:
        """The relative error that the values, and the chances made from them, hand on."""
        best, model = self._point.best, self._point.family.model
        share = best.error_bound / (size(finite_part(floats(best.values))) or 1) + model.rounding
        if model.choice.is_pure:
            return share
        at = self._point.implicit
        noise = at.noise + at.backup.rounding * abs(at.level)
        moved = (at.response(noise * self._random.normal(size=len(noise))) for _ in range(_PROBES))
        return share + 4 * max(size(at.chances * logs) for logs in moved)


@overload
def differentiate(  # type: ignore[overload-overlap]
    build: Callable[[Vector], Model[X, A] | RateModel[X, A]],
    at: Parameters,
    *,
    choice: Pure[X] = BEST,
    start: Start[X] = None,
    steps: Parameters | None = None,
) -> Slopes[X, A, Solution[X, A]]: ...
@overload
def differentiate(
    build: Callable[[Vector], Model[X, A] | RateModel[X, A]],
    at: Parameters,
    *,
    choice: ChoiceRule | Callable[[Vector], ChoiceRule],
    start: Start[X] = None,
    steps: Parameters | None = None,
) -> Slopes[X, A, MixedSolution[X, A]]: ...
@overload
def differentiate(
    build: Callable[[Vector], Loop[X] | RateFlow[X, X]],
    at: Parameters,
    *,
    start: Start[X] = None,
    steps: Parameters | None = None,
) -> Slopes[X, Unit, Evaluation[X]]: ...
def differentiate(
    build: object,
    at: Parameters,
    *,
    choice: object = BEST,
    start: object = None,
    steps: Parameters | None = None,
) -> object:
    """Solve `build(at)`, and find how its solution moves with each parameter.

    `build` takes a 1-D array and returns a finite model or flow, a loop or a kernel `X -> X`.
    `choice` is a rule, or a function from the array to one. `start` is a guess, as for `solve`.
    `steps` are how far each parameter is first moved, if 1/4096 of `max(|at|, 1)` does not suit.
    If `at` holds `Fraction`s and no float, the derivatives of a rational model are exact.

    Where the values have no derivative, it raises `ModelError`.
    """
    family = ModelFamily(build, at, choice, steps)
    point = Point(family, start)
    if not family.is_loop or family.model.backup.discounts[1] < 1:  # A chain may have no value.
        _ = point.implicit
    return Slopes(point)
