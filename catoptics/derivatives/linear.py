"""The derivatives of values, chances and the stationary law, forward and by the adjoint."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, floats, is_float
from catoptics.core.tables import Payoff, places, require_finite, tabulate
from catoptics.derivatives.families import ModelFamily, Partials
from catoptics.derivatives.implicit import Implicit, Primes
from catoptics.derivatives.kinks import require_derivatives
from catoptics.derivatives.long_run import Balance
from catoptics.dp.problems import solved
from catoptics.dp.solution import Grid, Vector
from catoptics.dp.solving import Run
from catoptics.models.pairs import Pairs, pair_name
from catoptics.simulation.legs import pair_positions

A = TypeVar("A")
S = TypeVar("S")
X = TypeVar("X")

Cube: TypeAlias = np.ndarray[tuple[int, int, int], np.dtype[np.float64]]


class Point:
    """The solved model. Each of its linear systems is set up when it is first needed."""

    def __init__(self, family: ModelFamily, start: object) -> None:
        self.family, model = family, family.model
        self.best = solved(model.step, Run(start=start), model.choice, may_gain=family.is_loop)

    @cached_property
    def implicit(self) -> Implicit:
        require_derivatives(found := Implicit(self.family, self.best))
        return found

    @cached_property
    def balance(self) -> Balance:
        return Balance(self.family, self.best)


class Derivatives(Generic[X, A]):
    """The derivatives, as linear functions of the partial ones, which `take` reads."""

    def __init__(self, point: Point, take: Callable[[Partials], Numbers]) -> None:
        self._point, self._take = point, take
        self._pairs = Pairs[X, A].of(point.family.model.step)
        self._is_pure = point.family.model.choice.is_pure

    @cached_property
    def _primes(self) -> Primes:
        return Primes(*map(self._take, self._point.implicit.partials))

    @cached_property
    def _inflows(self) -> Numbers:
        return self._take(self._point.balance.partials)

    @cached_property
    def _moved(self) -> list[tuple[Numbers, Numbers]]:
        return [self._point.implicit.forward(Primes(*p)) for p in zip(*self._primes, strict=True)]

    @cached_property
    def _logs(self) -> Numbers:
        """A row for each parameter, and a column for each legal pair."""
        if self._is_pure:
            return np.zeros((len(at := self._point.family.at), self._pairs.n_rows), at.dtype)
        response = self._point.implicit.response
        return np.asarray([response(dq) for _, dq in self._moved] + self._primes.log_chances)

    @property
    def values(self) -> Grid:
        """The derivative of each state's value, with a column for each parameter."""
        return _written(np.array([self._point.implicit.units * dv for dv, _ in self._moved]))

    @property
    def chances(self) -> Cube:
        """That of each action's chance, by state, action and parameter."""
        return self._by_action(self._logs * (0 if self._is_pure else self._point.implicit.chances))

    @property
    def log_chances(self) -> Cube:
        """That of its logarithm, which does not underflow. It is 0 where there is no chance."""
        return self._by_action(self._logs)

    @property
    def stationary(self) -> Grid:
        """That of each state's share of the long run under the policy, by state and parameter."""
        return _written(np.array(list(map(self._point.balance.forward, self._inflows, self._logs))))

    def _by_action(self, rows: Numbers) -> Numbers:
        pairs = self._pairs
        shape = len(rows), len(pairs.states), len(pairs.actions)
        limits.ENTRIES.check(np.prod(shape, dtype=float), "Listing the derivatives of the chances")
        found = np.zeros(shape, rows.dtype)
        found[:, pairs.owners, pairs.action_positions(np.arange(pairs.n_rows))] = rows
        return _written(found)

    def gradient(
        self,
        *,
        values: Payoff[X] | None = None,
        chances: Payoff[tuple[X, A]] | None = None,
        log_chances: Payoff[tuple[X, A]] | None = None,
        stationary: Payoff[X] | None = None,
    ) -> Vector:
        """The gradient of one number: the sum of these four, each with the given weights.

        It takes one adjoint solve, however many parameters there are. With the count of each pair
        in a sample as `log_chances`, it is the gradient of the log likelihood.
        """
        if values is chances is log_chances is stationary is None:
            raise WiringError(
                "gradient needs weights: values=, chances=, log_chances= or stationary="
            )
        if log_chances is not None and self._is_pure:
            raise WiringError(
                "log_chances needs actions chosen at random. Give choice=Logit(scale)"
            )
        point, pairs = self._point, self._pairs
        on_values = self._weights(pairs.states, values, "values")
        on_chances, on_logs = map(
            self._on_pairs, (chances, log_chances), ("chances", "log_chances")
        )
        total = 0 * point.family.at
        if stationary is not None:
            weights = self._weights(pairs.states, stationary, "stationary")
            on_inflow, through_policy = point.balance.backward(weights)
            total, on_logs = self._inflows @ on_inflow, on_logs + through_policy
        if values is not None or not self._is_pure:
            at = point.implicit
            found = at.backward(at.units * on_values, on_logs + at.chances * on_chances)
            total = total + sum(map(np.matmul, self._primes, found))
        return _written(total)

    def _weights(self, dom: Ob[S], given: Payoff[S] | None, what: str) -> Numbers:
        is_exact, what = self._point.family.is_exact, f"the weight of {what}"
        if given is None:
            return np.zeros(len(dom), object if is_exact else float)
        found = require_finite(tabulate(dom, given, what), what.removeprefix("the "), places(dom))
        return np.array([*map(Fraction, found)], object) if is_exact else floats(found)

    def _on_pairs(self, given: Payoff[tuple[X, A]] | None, what: str) -> Numbers:
        pairs = self._pairs
        if given is None or callable(given):
            return self._weights(pairs.legal, given, what)
        whole = pairs.states @ pairs.actions
        weights = self._weights(whole, given, what).copy()
        legal = pair_positions(self._point.family.model.step)
        found, weights[legal] = weights[legal], 0
        if what == "log_chances" and weights.any():
            pair = pair_name(whole.label(int((weights != 0).argmax())))
            raise ModelError(f"log_chances gives weight to {pair}, which is not legal")
        return found


def _written(found: Numbers) -> Numbers:
    """With the parameters last, no `-0.0`, and integers as fractions."""
    return np.moveaxis(found + (0.0 if is_float(found) else Fraction(0)), 0, -1)
