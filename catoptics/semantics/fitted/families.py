"""A parametrised family of values, and the projection on it by least squares."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import dimension, nested
from catoptics.categories.euc.formulas import Formula
from catoptics.categories.euc.reading import run
from catoptics.categories.euc.values import as_arrow
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, R, Space
from catoptics.core.scalars import EPSILON, Numbers, Real, Scalar

X = TypeVar("X")

Parametrised: TypeAlias = Callable[[Sequence[float], X], Scalar]


class Family(Generic[X]):
    """An arrow `Parameters @ X -> R`. Points are columns."""

    def __init__(self, function: Parametrised[X], size: int, states: Ob[X]) -> None:
        require_function(function, "the family", "the parameters", "a state")
        self.size, self.states = size, states
        self.space = Space[tuple[float, ...] | float]("Parameters", size)
        self.arrow = as_arrow(self.space @ states, R, partial(_on_pair, function), "the family")
        if free := self.arrow.symbols:
            raise ModelError(f"the family has the free symbols {sorted(map(str, free))}")
        self._features = _features(self.arrow.content, size)

    def at(self, parameters: Numbers, points: Numbers) -> Numbers:
        each = parameters[:, None].repeat(points.shape[1], axis=1)
        return np.asarray(run(self.arrow, np.concatenate([each, points]))[0])

    @np.errstate(all="ignore")
    def finite_at(self, parameters: Numbers, points: Numbers) -> Numbers:
        if not (is_finite := np.isfinite(values := self.at(parameters, points))).all():
            state = nested(self.states, points[:, is_finite.argmin()].tolist())
            raise ModelError(
                f"the family has no finite value at state {state!r}, with the parameters "
                f"{parameters.tolist()}. Change start, or avoid it by the samples and legal="
            )
        return values

    def on(self, points: Numbers) -> Callable[[Numbers], Numbers]:
        """The values at these points, as a function of the parameters."""
        if self._features is None:
            return partial(self.at, points=points)
        base, features = self.at(np.zeros(self.size), points), self._features.at(points)
        return lambda parameters: base + parameters @ features

    def projection(self, points: Numbers) -> Callable[[Numbers, Numbers], Numbers]:
        """From targets at these points, and a first guess, to the parameters nearest to them."""
        if self._features is None:
            return partial(self._searched, points)
        features, values = self._features.at(points).T, self.on(points)
        scales = np.linalg.norm(features, axis=0)
        scales[scales == 0] = 1
        inverse = np.linalg.pinv(features / scales) / scales[:, None]
        return lambda targets, guess: guess + inverse @ (targets - values(guess))

    def _searched(self, points: Numbers, targets: Numbers, guess: Numbers) -> Numbers:
        from scipy.optimize import least_squares

        def errors(parameters: Numbers) -> Numbers:
            return np.asarray(self.at(parameters, points) - targets)

        def slopes(w: Numbers) -> Numbers:
            """Central differences. SciPy's own cost more than the family does."""
            steps = EPSILON ** (1 / 3) * np.maximum(abs(w), 1)
            rises = [self.at(w + h, points) - self.at(w - h, points) for h in np.diag(steps)]
            return np.asarray(np.transpose(rises) / (2 * steps))

        try:
            return least_squares(errors, guess, slopes, ftol=None, xtol=1e-14, gtol=1e-15).x
        except ValueError as failure:
            raise ConvergenceError(
                f"the family has no finite slope near the parameters {guess.tolist()}. Give "
                "another start, or write the family so that all parameters are allowed"
            ) from failure

    def member(self, parameters: Numbers) -> Arrow[EucCat, X, Real]:
        nothing = np.zeros((self.size, dimension(self.states)))
        functions = functions_on(states := self.states)
        chosen = functions.affine(states, self.space, nothing, offset=parameters, name="w")
        return (functions.copy(states) >> chosen @ functions.id(states) >> self.arrow).named("V")


def _on_pair(function: Parametrised[X], pair: tuple[tuple[float, ...] | float, X]) -> Scalar:
    parameters, state = pair
    weights = parameters if isinstance(parameters, tuple) else (parameters,)
    try:
        return function(weights, state)
    except IndexError as fault:
        raise ModelError(
            f"the family reads past the end of its parameters or state: start has {len(weights)}"
        ) from fault


def _features(written: object, size: int) -> Formula | None:
    """The slope in each parameter, as a function of the state, if the family is linear in them."""
    import sympy

    if not isinstance(written, Formula):
        return None
    [value], weights = written.expressions, written.variables[:size]
    slopes = list(map(value.diff, weights))
    if any(part.has(*weights) for part in [*value.atoms(sympy.Rel), *slopes]):
        return None
    return Formula(written.variables[size:], slopes)
