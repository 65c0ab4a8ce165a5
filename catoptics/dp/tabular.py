"""Value functions on finite sets, in any category whose arrows run element by element."""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.kleisli import Kleisli, Pure
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.scalars import EPSILON, Numbers, Positions, Real, floats, is_float, symbols
from catoptics.core.tables import Table, places, require_finite, tabulate
from catoptics.dp.representation import Estimate, Representation, Value, representation_in
from catoptics.dp.solution import Solution
from catoptics.models.pairs import Choice, Pairs
from catoptics.models.policies import choice
from catoptics.optics.construction import representative
from catoptics.optics.costates import K

A = TypeVar("A")
X = TypeVar("X")


class Tabular(Representation[X, A]):
    """Bounds need only that the expectation is monotone and commutes with adding a constant."""

    def __init__(self, step: SomeArrow) -> None:
        super().__init__(step)
        self.pairs: Pairs[X, A] = Pairs.of(step)
        self._results = step.cod.forward
        self._met: set[int] = set()

    @cached_property
    def discounts(self) -> tuple[Any, Any]:
        """The least and the most by which K scales a constant that is added to a value."""
        least = most = 1
        for part in terms.steps(self.step):
            affine = representative(part).backward.content
            if isinstance(affine, Pure) and isinstance(affine.function, Arrow):
                affine = affine.function.content
            if not isinstance(affine, Affine):
                return 0, math.inf
            least, most = least * affine.discounts.min(), most * affine.discounts.max()
        return least, most

    @cached_property
    def rounding(self) -> float:
        """The relative error of K in floats."""
        return 64 * EPSILON

    def noise(self, old_size: float, new_size: float) -> float:
        """The most that rounding moves a greedy backup. Far worse actions cannot matter."""
        return self.rounding * (new_size + 2 * old_size)

    def moves(self, old: Numbers, new: Numbers) -> tuple[Any, Any, float]:
        """The least and the most that a greedy backup moved a value, and its noise."""
        if not is_float(new):
            return (moves := new - old).min(), moves.max(), 0.0
        from catoptics.numerics.kernels import extremes

        down, up, new_size, old_size = extremes(floats(old), new)
        return down, up, self.noise(old_size, new_size)

    def array(self, value: Value[X]) -> Numbers:
        return tabulate(self._results, value, "the value")

    def rows(self, policy: Callable[[X], A]) -> Positions:
        if isinstance(policy, Choice) and policy.pairs is self.pairs:
            return policy.rows
        return choice(self.step, policy).rows

    def value(self, given: Any) -> Value[X]:
        states = self.step.cod.forward
        values = tabulate(states, 0 if given is None else given, "the starting value")
        return Table(states, require_finite(values, "value", places(states)))

    def greedy(
        self, q: Callable[[tuple[X, A]], Real], keep: Callable[[X], A] | None
    ) -> Choice[X, A]:
        qs = tabulate(self.pairs.legal, q, "the q-function")
        return Choice(self.pairs, self.best_rows(qs, None if keep is None else self.rows(keep)))

    def best_rows(self, qs: Numbers, kept: Positions | None) -> Positions:
        if free := symbols(qs):
            raise unsolved_symbols(free)
        merits = qs if self.sign > 0 else -qs
        best = np.maximum.reduceat(merits, self.pairs.starts[:-1])
        rows = self.pairs.first(merits == np.repeat(best, np.diff(self.pairs.starts)))
        if kept is None:
            return rows
        margin = self.rounding * abs(best) if is_float(qs) else 0
        return np.where(best - merits[kept] > margin, rows, kept)

    def judge(self, policy: Callable[[X], A], old: Value[X], new: Value[X]) -> Estimate[X, A]:
        """MacQueen's bounds: later steps move the value by a geometric series in this move."""
        down, up, noise = self.moves(self.array(old), self.array(new))
        least, most = self.discounts
        if not noise < math.inf:
            raise ModelError("the values overflow the range of floats. Scale the rewards down")
        if noise:
            down, up = down - noise, up + noise
            least, most = least * (1 - self.rounding), most * (1 + self.rounding)
        change = _rounded_up(max(up, -down))
        if most >= 1:
            return Estimate(policy, new, -math.inf, math.inf, change, change <= 3 * noise)
        short, long = least / (1 - least), most / (1 - most)
        high = _rounded_up(max(up * short, up * long)) + noise
        low = -_rounded_up(max(-down * short, -down * long)) - noise
        return Estimate(policy, new, low, high, change, change <= 3 * noise)

    def centred(self, estimate: Estimate[X, A]) -> Estimate[X, A]:
        values, shift = self.array(estimate.value), (estimate.low + estimate.high) / 2
        values = values + (shift if is_float(values) else Fraction(shift))
        radius = (estimate.high - estimate.low) / 2 + 2 * EPSILON * (size(values) + abs(shift))
        return replace(estimate, value=Table(self.pairs.states, values), low=-radius, high=radius)

    def fixpoint(self, loop: SomeArrow, start: Value[X]) -> Value[X]:
        if self.discounts[1] >= 1:
            raise ConvergenceError(
                f"{self.step} is not known to contract, so nothing bounds the error of its values. "
                "Build it from stages with a discount below 1, "
                "or step through iterates.value_iteration"
            )
        old = self.array(start)
        while True:
            new = self.array(K(loop)(Table(self.pairs.states, old)))
            if size(new - old) <= self.rounding * (size(new) + size(old)):
                return Table(self.pairs.states, new)
            old = new

    def is_same(self, policy: Callable[[X], A], other: Callable[[X], A] | None) -> bool:
        return policy == other

    def is_repeated(self, policy: Callable[[X], A]) -> bool:
        digest = hash(choice(self.step, policy))
        is_known = digest in self._met
        self._met.add(digest)
        return is_known

    def opening(self, value: Value[X], policy: Callable[[X], A] | None) -> Callable[[X], A]:
        return choice(self.step, super().opening(value, policy))

    def backed_up(
        self, value: Value[X], keep: Callable[[X], A] | None
    ) -> tuple[Choice[X, A], Numbers]:
        """The greedy policy, and its backup of `value`."""
        qs = tabulate(self.pairs.legal, K(self.step)(value), "the q-function")
        rows = self.best_rows(qs, None if keep is None else self.rows(keep))
        return Choice(self.pairs, rows), qs[rows]

    def improve(self, value: Value[X], keep: Callable[[X], A] | None) -> Estimate[X, A]:
        policy, improved = self.backed_up(value, keep)
        return self.judge(policy, value, Table(self.pairs.states, improved))

    def period(
        self, future: Value[X], keep: Callable[[X], A] | None, future_error: float
    ) -> Solution[X, A]:
        policy, values = self.backed_up(future, keep)
        require_finite(values, "value", self.pairs.state)
        bound = self.noise(size(self.array(future)), size(values)) if is_float(values) else 0.0
        if future_error:
            bound += future_error * float(self.discounts[1]) * (1 + self.rounding)
        return Solution(self._reported(values), bound, self.step, policy, 1, future)

    def solution(self, estimate: Estimate[X, A], iterations: int) -> Solution[X, A]:
        value = self._reported(self.array(estimate.value))
        return super().solution(replace(estimate, value=value), iterations)

    def tie_slack(self, best: Solution[X, A]) -> Numbers:
        """How far each pair's q-value may fall short of the best, and yet be optimal."""
        return np.broadcast_to(2 * best.error_bound or 0, self.pairs.n_rows)

    def _reported(self, values: Numbers) -> Table[X]:
        """Without `-0.0`, and with integers as fractions, so that dividing one stays exact."""
        return Table(self.pairs.states, values + (0.0 if is_float(values) else Fraction(0)))


def size(values: Numbers) -> float:
    """The largest absolute value."""
    return float(max(values.max(), -values.min()))


def _rounded_up(value: Any) -> float:
    if abs(value) > sys.float_info.max:  # An exact value has no such limit.
        return math.inf if value > 0 else -sys.float_info.max
    near = float(value)
    return 0.0 if value == 0 else math.nextafter(near + 4 * EPSILON * abs(near), math.inf)


def unsolved_symbols(free: frozenset[Any]) -> ModelError:
    return ModelError(
        f"the model has free symbols ({', '.join(sorted(map(str, free)))}), so no action is best. "
        "Fix them with step.subs, or use the verifier: optimal_when, solve_parametric, evaluate"
    )


representation_in.register(Kleisli, lambda _, step: Tabular(step))
