"""The least cost of a linear-quadratic model, and the regulator that attains it.

>>> from fractions import Fraction
>>> from catoptics import Euc, R, solve, stage
>>> cost = Euc.quadratic(R @ R, 1, 1)
>>> best = solve(stage(Euc.affine(R @ R, R, 1, 1), cost=cost, discount=Fraction(1, 2)))
>>> round(best.value(1) ** 2, 12), round(best.gain.item() + 1, 12) == round(2**0.5, 12)
(2.0, True)
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import TypeAlias, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat, Quadratic
from catoptics.categories.euc.arrays import Floats, largest, symmetrised
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.gauss import Gauss
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError, ModelError, NoValueError
from catoptics.core.scalars import Numbers
from catoptics.dp import algorithms
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.dp.solution import Solution
from catoptics.semantics.quadratic import bounds, riccati, totals
from catoptics.semantics.quadratic.forms import Quadratics, plant_of
from catoptics.semantics.quadratic.series import HUGE, projection

A = TypeVar("A")
X = TypeVar("X")

Iterate: TypeAlias = Estimate[Form, Gaussian]

_MOST_STEPS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Regulator(Solution[X, A]):
    """The solution of a linear-quadratic model, whose policy is `a = offset - gain @ x`.

    Values grow with the state, and so do errors: at `x`, at most `error_bound * (1 + |x|²)`.
    """

    value: Quadratic[X]
    policy: Arrow[EucCat, X, A]

    @property
    def gain(self) -> Floats:
        return np.negative(self._rule.matrix)

    @property
    def offset(self) -> Floats:
        return self._rule.mean.copy()

    @property
    def _rule(self) -> Gaussian:
        return Gauss.law(Gauss.embed(self.policy))


@dataclass(frozen=True, eq=False)
class LeastCost(Criterion[Form, Gaussian]):
    """The least total cost. The Riccati equation has other solutions, which are not the value."""

    model: Quadratics
    stable: bool | None = None

    @cached_property
    def optimum(self) -> Iterate:
        """Found by doubling. The other algorithms ask it only whether they are on a false trail."""
        model = self.model
        if free := model.step.symbols:
            raise ModelError(
                f"{model.step} has the free symbols {sorted(map(str, free))}. Fix them with subs, "
                "or check a formula of your own with is_value and is_optimal"
            )
        is_small = model.size <= totals.EXACT_STATES.most
        if not model.has_choice and is_small and not (loop := plant_of(model.step)).kernel.is_float:
            nothing = Gaussian(loop.kernel.matrix[:0], loop.kernel.mean[:0])
            return Estimate(nothing, totals.total(loop), 0.0, 0.0, 0.0, True, True)
        plant = model.operator.plant
        if not model.has_choice:
            best = replace(self._improved(totals.total(plant), None), is_settled=True)
        else:
            costs = plant._replace(payoff=model.cost(plant.payoff))
            best = self._improved(model.cost(riccati.least_cost(costs)), None)
        while not best.is_settled:
            refined = riccati.least_cost(costs, model.cost(best.value))
            better = self._improved(model.cost(refined), None)
            best = better if better.change < best.change / 2 else replace(best, is_settled=True)
        if best.error_bound == math.inf:
            raise ConvergenceError(
                f"{model.step} is too ill-conditioned for floats to vouch for its solution. "
                "The best result is this error's .best",
                self._regulator(best, 1),
            )
        return replace(best, is_final=True)

    def quickest(self, value: Form, policy: Gaussian | None, tol: float) -> Iterator[Iterate]:
        """Doubling needs no initial guess, and is as quick to full accuracy as to any other."""
        yield self.optimum

    @cached_property
    def _seen(self) -> Numbers | None:
        matrix = self.optimum.value.in_floats.matrix
        return projection(0 * matrix, matrix)

    def improve(self, value: Form, keep: Gaussian | None) -> Iterate:
        old = value.in_floats
        if (onto := self._seen) is not None:
            # Where the payoff cannot see, the state may grow, and would make rounding grow too.
            cleaned = onto @ old.matrix @ onto
            if largest(cleaned - old.matrix) < 1e-10 * largest(old.matrix):
                old = Form(symmetrised(cleaned), old.vector, old.constant)
        try:
            return self._improved(old, keep)
        except NoValueError:
            raise ConvergenceError(
                f"{self.model.step} has an optimum, but this run has reached a value that it "
                "cannot improve, through its start or through rounding. Use solve"
            ) from None

    def _improved(self, old: Form, keep: Gaussian | None) -> Iterate:
        rule, new = self.model.improve(old, keep)
        return self._judged(rule, old, new)

    def judge(self, policy: Gaussian, old: Form, new: Form) -> Iterate:
        assert self.optimum  # Without one, no iteration could end.
        return self._judged(policy, old.in_floats, new.in_floats)

    def _judged(self, rule: Gaussian, old: Form, new: Form) -> Iterate:
        if not max(map(largest, new.arrays)) < HUGE:
            raise NoValueError("the values grow without bound from this start")
        bound, change, is_settled = bounds.judged(self.model.operator.plant, rule, old, new)
        return Estimate(rule, new, -bound, bound, change, is_settled)

    def opening(self, value: Form, policy: Gaussian | None) -> Gaussian:
        """Value iteration leads from a policy with no value to one with a value."""
        steps = (step.policy for step in algorithms.value_iteration(self, value, policy))
        assert self.optimum
        for rule in islice(chain([] if policy is None else [policy], steps), _MOST_STEPS):
            with suppress(NoValueError):
                self.model.following(rule).fixpoint(value)
                break
        return rule

    def solution(self, estimate: Iterate, iterations: int) -> Regulator[object, object]:
        if estimate is not self.optimum:
            found, true = estimate.value.in_floats, self.optimum.value.in_floats
            gap, scale = (max(map(largest, form.arrays)) for form in (found.plus(true, -1), found))
            own = 1e-6 * scale if estimate.is_settled else estimate.error_bound
            if gap > 2 * (own + self.optimum.error_bound):
                raise NoValueError(
                    "this start leads to a Bellman fixpoint that is not the value, since the "
                    "payoff does not see all of the state. Start from zero, or use solve"
                )
        return self._regulator(estimate, iterations)

    def _regulator(self, estimate: Iterate, iterations: int) -> Regulator[object, object]:
        model = self.model
        value = model.write(estimate.value, model.pairs.left)
        policy = model.write_policy(estimate.policy)
        return Regulator(value, estimate.error_bound, model.step, policy, iterations)
