"""Quadratic value functions, on which the library's algorithms solve linear-quadratic models.

>>> from fractions import Fraction
>>> from catoptics import R, solve, stage
>>> cost = Euc.quadratic(R @ R, 1, 1)
>>> best = solve(stage(Euc.affine(R @ R, R, 1, 1), cost=cost, discount=Fraction(1, 2)))
>>> round(best.value(1) ** 2, 12), round(best.gain.item() + 1, 12) == round(2**0.5, 12)
(2.0, True)
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.euc import Euc, EucCat, Quadratic
from catoptics.categories.euc.arrays import Floats, largest, symmetrised, tidied
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.euc.reading import form, law
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError, NoValueError
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Real, floats
from catoptics.dp.representation import Estimate, Representation, Value, representation_in
from catoptics.dp.solution import Solution
from catoptics.dp.solving import converge, solve_in
from catoptics.models.pairs import states_and_actions
from catoptics.optics.plants import Plant, arithmetic_of, plant
from catoptics.semantics.quadratic import bounds, riccati, totals
from catoptics.semantics.quadratic.convergence import where_it_sums
from catoptics.semantics.quadratic.greedy import minimiser, not_quadratic, quadratic
from catoptics.semantics.quadratic.series import HUGE, projection

A = TypeVar("A")
X = TypeVar("X")

_MOST_RECOVERIES = 100_000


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


def plant_of(optic: SomeArrow, in_floats: bool = False) -> Plant:
    if (found := plant(optic, in_floats)) is None:
        fault = "is not linear-quadratic, with one discount"
        if arithmetic_of(optic).is_opaque:
            fault = "holds a function with no formula, such as one that uses if, max or math"
        raise not_quadratic(f"{optic.signature} {fault}")
    check_discount(found.discount)
    return found


class Quadratics(Representation[X, A]):
    """Optimal values are irrational, so only single steps and a policy's total can be exact."""

    def __init__(self, step: SomeArrow) -> None:
        super().__init__(step)
        self.pairs = states_and_actions(step)
        self.size, self.has_choice = dimension(self.pairs.left), dimension(self.pairs.right) > 0
        self._is_solving = False
        self._last: tuple[Gaussian, float] | None = None
        self._recoveries = self._stalls = 0

    @cached_property
    def plant(self) -> Plant:
        if free := self.step.symbols:
            raise ModelError(
                f"{self.step} has the free symbols {sorted(map(str, free))}. Fix them with subs, "
                "or check a formula of your own with is_value and is_optimal"
            )
        return plant_of(self.step, in_floats=True)

    @cached_property
    def optimum(self) -> Estimate[X, A]:
        """Found by doubling. The other algorithms ask it only whether they are on a false trail."""
        if not self.has_choice:
            return replace(self._improved(totals.total(self.plant), None), is_settled=True)
        costs = self.plant._replace(payoff=self._cost(self.plant.payoff))
        best = self._improved(self._cost(riccati.least_cost(costs)), None)
        while not best.is_settled:
            near = self._cost(self._form(best.value))
            better = self._improved(self._cost(riccati.least_cost(costs, near)), None)
            best = better if better.change < best.change / 2 else replace(best, is_settled=True)
        return best

    def _cost(self, payoff: Form) -> Form:
        return payoff if self.sign < 0 else payoff.map(np.negative)

    def value(self, given: object) -> Value[X]:
        states = self.step.cod.forward
        if given is None:
            return Quadratic(states, Form.linear(np.zeros(dimension(states), object)))
        if isinstance(given, Quadratic) and given.dom == states:
            return given
        function: Arrow[EucCat, X, Real] = as_arrow(states, R, given, "the value")
        return Quadratic(states, found) if (found := form(function)) else function

    def _form(self, value: object) -> Form:
        if isinstance(value, Quadratic):
            return value.form
        return quadratic(self.step.cod.forward, value, "the value")

    def _rule(self, policy: object) -> Gaussian | None:
        if policy is None:
            return None
        is_gauss = isinstance(policy, Arrow) and policy.category == Gauss
        given: Any = policy
        return law(given if is_gauss else as_arrow(self.pairs.left, self.pairs.right, given, "π"))

    def _best(self, q: Form, keep: object) -> Gaussian:
        return minimiser(self._cost(q), self.size, self._rule(keep))

    def _policy(self, rule: Gaussian) -> Arrow[EucCat, X, A]:
        return Euc.generator(self.pairs.left, self.pairs.right, rule, "π")

    def greedy(
        self, q: Callable[[tuple[X, A]], Real], keep: Callable[[X], A] | None
    ) -> Callable[[X], A]:
        """Exact for one step. In a run, fractions would grow longer with each."""
        merit = quadratic(self.pairs, q, "the q-function")
        return self._policy(self._best(merit.in_floats if self._is_solving else merit, keep))

    def improve(self, value: Value[X], keep: Callable[[X], A] | None) -> Estimate[X, A]:
        self._require_optimum()
        old = self._form(value).in_floats
        if (onto := self._seen) is not None:
            # Where the payoff cannot see, the state may grow, and would make rounding grow too.
            cleaned = onto @ old.matrix @ onto
            if largest(cleaned - old.matrix) < 1e-10 * largest(old.matrix):
                old = Form(symmetrised(cleaned), old.vector, old.constant)
        try:
            return self._improved(old, keep)
        except NoValueError:
            raise ConvergenceError(
                f"{self.step} has an optimum, but this run has reached a value that it cannot "
                "improve, through its start or through rounding. Use solve"
            ) from None

    @cached_property
    def _seen(self) -> Numbers | None:
        matrix = self._form(self.optimum.value).matrix
        return projection(0 * matrix, matrix)

    def _improved(self, old: Form, keep: Callable[[X], A] | None) -> Estimate[X, A]:
        """Both steps on the plant's matrices, in floats."""
        q = self.plant(old)
        rule = self._best(riccati.without_crumbs(q, self.plant, old), keep)
        return self._judged(rule, old, riccati.following(q, rule))

    def _require_optimum(self) -> None:
        """Without one, or without the digits to tell it, no iteration could end."""
        self._is_solving = True
        if self.optimum.error_bound == math.inf:
            raise ConvergenceError(
                f"{self.step} is too ill-conditioned for floats to vouch for its solution. "
                "The best result is this error's .best",
                self._regulator(self.optimum, 1),
            )

    def fixpoint(self, loop: SomeArrow, start: Value[X]) -> Value[X]:
        whole = plant_of(loop, in_floats=self.has_choice and not loop.symbols)
        return Quadratic(loop.dom.forward, where_it_sums(totals.total(whole), whole))

    def judge(self, policy: Callable[[X], A], old: Value[X], new: Value[X]) -> Estimate[X, A]:
        self._require_optimum()
        rule = self._rule(policy)
        assert rule is not None
        return self._judged(rule, *(self._form(value).in_floats for value in (old, new)))

    def _judged(self, rule: Gaussian, old: Form, new: Form) -> Estimate[X, A]:
        if not max(map(largest, new.arrays)) < HUGE:
            raise NoValueError("the values grow without bound from this start")
        bound, change, is_settled = bounds.judged(self.plant, rule, old, new)
        value = Quadratic(self.pairs.left, new)
        return Estimate(self._policy(rule), value, -bound, bound, change, is_settled)

    def is_same(self, policy: Callable[[X], A], other: Callable[[X], A] | None) -> bool:
        one, two = self._rule(policy), self._rule(other)
        return bool(one and two and _gap(one, two) < 1e-9)

    def is_repeated(self, policy: Callable[[X], A]) -> bool:
        """Policy iteration is Newton's method here, so it is done once its steps stop shrinking."""
        if (rule := self._rule(policy)) is None:
            return False
        last, last_gap = self._last or (None, math.inf)
        gap = _gap(rule, last) if last else math.inf
        self._last = rule, gap
        self._stalls += last_gap <= gap < 1e-2
        return gap < 1e-14 or last_gap <= gap < 1e-8 or self._stalls == 20

    def opening(self, value: Value[X], policy: Callable[[X], A] | None) -> Callable[[X], A]:
        self._require_optimum()
        return super().opening(value, policy)

    def may_recover(self) -> bool:
        self._recoveries += 1
        return self._recoveries < _MOST_RECOVERIES

    def period(
        self, future: Value[X], keep: Callable[[X], A] | None, future_error: float
    ) -> Regulator[X, A]:
        """In the model's own arithmetic."""
        ahead = self._form(future)
        whole = plant_of(self.step, ahead.is_float)
        rule = self._best(whole(ahead), keep)
        loop = riccati.closed(whole, rule)
        value, bound = Quadratic(self.pairs.left, loop(ahead).map(tidied)), 0.0
        if value.form.is_float:
            earlier = future.rounding if isinstance(future, Quadratic) else None
            value.rounding, bound = bounds.carried(whole, rule, loop, ahead.in_floats, earlier)
        return Regulator(value, bound, self.step, self._policy(rule), 1, future)

    def solution(self, estimate: Estimate[X, A], iterations: int) -> Regulator[X, A]:
        self._require_optimum()
        found, true = self._form(estimate.value), self._form(self.optimum.value)
        gap = max(map(largest, found.plus(true, -1).arrays))
        own = (
            1e-6 * max(map(largest, found.arrays)) if estimate.is_settled else estimate.error_bound
        )
        if gap > 2 * (own + self.optimum.error_bound):
            raise NoValueError(
                "this start leads to a Bellman fixpoint that is not the value, since the payoff "
                "does not see all of the state. Start from zero, or use solve"
            )
        return self._regulator(estimate, iterations)

    def _regulator(self, estimate: Estimate[X, A], iterations: int) -> Regulator[X, A]:
        value, rule = Quadratic(self.pairs.left, self._form(estimate.value)), estimate.policy
        policy = as_arrow(self.pairs.left, self.pairs.right, rule, "π")
        return Regulator(value, estimate.error_bound, self.step, policy, iterations)


def _gap(one: Gaussian, two: Gaussian) -> float:
    ours, theirs = (floats(np.column_stack(rule.arrays[:2])) for rule in (one, two))
    return largest(ours - theirs) / (largest(ours) or 1)


@representation_in.register(EucCat)
@representation_in.register(GaussCat)
def _(category: object, step: SomeArrow) -> Representation[Any, Any]:
    return Quadratics(step)


@solve_in.register(EucCat)
@solve_in.register(GaussCat)
def _(category: object, step: SomeArrow, tol: float | None, start: object) -> Solution[Any, Any]:
    """Doubling needs no start, and is as quick to full accuracy as to any other."""
    model = Quadratics[Any, Any](step)
    is_small = model.size <= totals.EXACT_STATES.most
    if not model.has_choice and is_small and not (loop := plant_of(step)).kernel.is_float:
        nothing = model._policy(Gaussian(loop.kernel.matrix[:0], loop.kernel.mean[:0]))
        return Regulator(Quadratic(model.pairs.left, totals.total(loop)), 0.0, step, nothing, 1)
    return converge(model, iter([model.optimum]), tol, is_policy_iteration=True)
