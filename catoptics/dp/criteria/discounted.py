"""Expected discounted reward, where every policy's discounts die away.

If a Bellman step moves each value by between `a` and `b`, the later steps move it by between `a`
and `b` times the discounted number of them. These are MacQueen's bounds. They need only that the
step is monotone and commutes with adding a constant, so they serve every choice and risk.
"""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from typing import TypeAlias

import numpy as np

from catoptics.core.errors import ConvergenceError, ModelError, NoValueError
from catoptics.core.scalars import EPSILON, Numbers, Real, floats, is_float
from catoptics.dp import algorithms
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.dp.solution import Result
from catoptics.numerics.layers import Layer, size
from catoptics.optics.backup import require_bounded
from catoptics.semantics.tables.advantages import advantages
from catoptics.semantics.tables.choice import BEST, picking, rows_of
from catoptics.semantics.tables.premises import require_premises
from catoptics.semantics.tables.tables import Tables

Iterate: TypeAlias = Estimate[Numbers, Layer]


@dataclass(frozen=True, eq=False)
class Discounted(Criterion[Numbers, Layer]):
    model: Tables

    @cached_property
    def horizons(self) -> tuple[Real, Real]:
        """The least and the most that the discounts of all later steps may sum to."""
        if self.model.backup.fault:
            return 0, math.inf
        least, most = self.model.backup.discounts
        if is_float(most):
            least, most = least * (1 - self.model.rounding), most * (1 + self.model.rounding)
        return (0, math.inf) if most >= 1 else (least / (1 - least), most / (1 - most))

    def judge(self, policy: Layer, old: Numbers, new: Numbers) -> Iterate:
        if is_float(new):
            from catoptics.numerics.kernels import extremes  # Here, since it loads Numba.

            down, up, new_size, old_size = extremes(floats(old), new)
            if not (noise := self.model.noise(old_size, new_size)) < math.inf:
                raise ModelError("the values overflow the range of floats. Scale the rewards down")
            down, up = down - noise, up + noise
        else:
            down, up, noise = (moves := new - old).min(), moves.max(), 0.0
        change, (short, long) = rounded_up(max(up, -down)), self.horizons
        if long == math.inf:
            return Estimate(policy, new, -math.inf, math.inf, change, change <= 3 * noise)
        high = rounded_up(max(up * short, up * long)) + noise
        low = -rounded_up(max(-down * short, -down * long)) - noise
        return Estimate(policy, new, low, high, change, change <= 3 * noise)

    def quickest(self, value: Numbers, policy: Layer | None, tol: float) -> Iterator[Iterate]:
        """Inexact policy iteration, where the bounds can say how inexact."""
        model = self.model
        if not model.backup.is_float or model.backup.discounts[1] >= 1 or model.backup.fault:
            return algorithms.policy_iteration(self, value, policy)
        if not model.is_standard:
            from catoptics.semantics.tables.newton import Newton

            newton = Newton(model, tol)
            return algorithms.generalised_policy_iteration(
                self, value, policy, lambda at: newton(at.policy, at.value, at.low, at.high)
            )
        from catoptics.semantics.tables.approach import Approach

        approach = Approach(model, tol)
        estimates = algorithms.generalised_policy_iteration(
            self,
            *approach.begun(value, policy),
            lambda at: approach(at.policy, at.value, at.high - at.low),
        )
        return takewhile(
            lambda at: not approach.is_creeping(at.policy, at.high - at.low), estimates
        )

    def bolder(self, policy: Layer, value: Numbers, greedy: Layer) -> tuple[Layer, Numbers]:
        """Carry a thin front of improvement as far as it goes, and keep that wherever it pays.

        Switching state by state to the policy that is worth more there is no worse than either.
        """
        model = self.model
        if not (model.is_standard and model.backup.is_float):
            return greedy, value
        rows, n_rows = rows_of(greedy), model.backup.shape[0]
        front = np.flatnonzero(rows != rows_of(policy))
        if len(front) <= len(rows) / 20 and model.search.is_possible:
            far = model.search.propagated(value, rows, front)
            if np.count_nonzero(far != rows) > 2 * len(front):
                with suppress(NoValueError, ConvergenceError):
                    worth = model.following(picking(far, n_rows)).fixpoint(value)
                    pays = worth > value + 16 * model.rounding * abs(value)
                    value = np.where(pays, worth, value)
                    greedy = self.opening(value, picking(np.where(pays, far, rows), n_rows))
        return greedy, value

    def opening(self, value: Numbers, policy: Layer | None) -> Layer:
        if not self.model.backup.is_linear:
            require_bounded(self.model.backup)
        return super().opening(value, policy if self.model.choice.is_exact else None)

    def centred(self, estimate: Iterate) -> Iterate:
        values, shift = estimate.value, (estimate.low + estimate.high) / 2
        values = values + (shift if is_float(values) else Fraction(shift))
        radius = (estimate.high - estimate.low) / 2 + 2 * EPSILON * (size(values) + abs(shift))
        return replace(estimate, value=values, low=-radius, high=radius)

    def confirmed(self, estimate: Iterate) -> Iterate:
        """Where actions share a future so large that it swallows their rewards, compare those."""
        model, values = self.model, estimate.value
        head, noise = model.backup.layers[0], 4 * model.rounding
        if not model.is_standard or not is_float(values) or head.reward is None:
            return estimate
        rows = rows_of(estimate.policy).copy()
        gains = model.states.spread(head.reward[rows])
        np.subtract(head.reward, gains, gains)
        candidates = np.flatnonzero((gains > 0) & (gains <= noise * abs(values).max()))
        if len(candidates := candidates[gains[candidates] > noise * abs(head.reward[candidates])]):
            futures, owners = model.backup(values, skip=1), model.states.owners
            candidates = candidates[gains[candidates] <= noise * abs(values[owners[candidates]])]
            ours, theirs = (
                head.matrix.take(k).affine(futures) for k in (rows[owners[candidates]], candidates)
            )
            better = candidates[ours == theirs]
            better = better[np.argsort(gains[better])]
            rows[owners[better]] = better
        return replace(estimate, policy=picking(rows, len(gains)))

    def solution(self, estimate: Iterate, iterations: int) -> Result:
        if not self.model.choice.is_pure:
            # Values settle with the square of the error in the chances, so those lag a step behind.
            estimate = replace(estimate, policy=self.model.improve(estimate.value, None)[0])
        if not self.model.backup.fault:
            require_premises(self.model, estimate.value)
        return super().solution(estimate, iterations)


class Weighted(Discounted):
    """Where one step need not discount, but every policy does in the end.

    The most that the discounts sum to is then the `w` with `w = 1 + max W w`, less 1.
    """

    @cached_property
    def horizons(self) -> tuple[Real, Real]:
        backup = self.model.backup
        ones = np.ones(backup.shape[0], backup.zeros().dtype)
        counting = replace(self.model, choice=BEST, backup=backup.paying(ones))
        *_, longest = algorithms.policy_iteration(Discounted(counting), backup.zeros(), None)
        slack = 1 - longest.change  # With w - max W w at least this, w / slack is a bound.
        return 0, longest.value.max() / slack - 1 + 4 * EPSILON if slack > 0 else math.inf


class Compensated(Discounted):
    """Near discount 1, where actions are compared by their advantages and not by their q-values."""

    def quickest(self, value: Numbers, policy: Layer | None, tol: float) -> Iterator[Iterate]:
        return algorithms.policy_iteration(self, value, policy)

    def bolder(self, policy: Layer, value: Numbers, greedy: Layer) -> tuple[Layer, Numbers]:
        return greedy, value  # Plain values are too coarse to say where a policy pays.

    def improve(self, value: Numbers, keep: Layer | None) -> Iterate:
        model = self.model
        rows = rows_of(kept := model.improve(value, None)[0] if keep is None else keep)
        values, gains, noise = advantages(model.backup, model.states, kept, value)
        merits = gains - noise
        merits[rows] = gains[rows] + noise[rows]
        policy, _ = BEST.choose(merits, model.states, kept, 0)
        residuals = gains + noise
        residuals[rows] = abs(gains[rows]) + noise[rows]
        bound = self._bound(values, residuals)
        return Estimate(policy, values, -bound, bound, size(values - value), False)

    def _bound(self, values: Numbers, residuals: Numbers) -> float:
        """Adding a constant to the values lowers each pair's residual by that times its leak."""
        backup, rounding = self.model.backup, self.model.rounding
        # Each discount but 0 and 1 is itself rounded, and that then makes most of the bound.
        doubt = (backup.factors + 1) * EPSILON if backup.factors else 0
        slack = doubt * size(values) + rounding * sys.float_info.min * values.any()  # Underflow.
        if not (margins := backup.leaks * (1 - rounding) - doubt).min() > 0:
            return math.inf
        return rounded_up(float(((residuals + slack) / margins).max()) + EPSILON * size(values))

    def confirmed(self, estimate: Iterate) -> Iterate:
        polished = self.improve(estimate.value, estimate.policy)
        return replace(polished, policy=estimate.policy, is_settled=True, is_final=True)


class CompensatedRule(Compensated):
    """The same for any other rule of choice. Its policy comes from the advantages too."""

    def improve(self, value: Numbers, keep: Layer | None) -> Iterate:
        model, states = self.model, self.model.states
        kept = model.improve(value, None)[0] if keep is None else keep
        values, gains, noise = advantages(model.backup, states, kept, value)
        policy, moves = model.choice.choose(
            gains, states, kept if model.choice.is_pure else None, 0
        )
        # The rule is monotone. Its own rounding goes by its value where all actions tie.
        high, low, tied = (
            model.choice.weigh(q, states)[0] for q in (gains + noise, gains - noise, 0 * gains)
        )
        doubts = high - low + model.rounding * (abs(tied) + abs(moves))
        bound = self._bound(values, states.spread(abs(moves) + doubts))
        is_settled = bool((abs(moves) <= doubts).all())
        return Estimate(policy, values, -bound, bound, size(values - value) + bound, is_settled)

    def confirmed(self, estimate: Iterate) -> Iterate:
        return replace(
            self.improve(estimate.value, estimate.policy), is_settled=True, is_final=True
        )

    def solution(self, estimate: Iterate, iterations: int) -> Result:
        return Criterion.solution(self, estimate, iterations)


def rounded_up(value: Real) -> float:
    if not -sys.float_info.max <= value <= sys.float_info.max:  # An exact value has no such limit.
        return math.inf if value > 0 else -sys.float_info.max
    near = float(value)
    return 0.0 if value == 0 else math.nextafter(near + 4 * EPSILON * abs(near), math.inf)
