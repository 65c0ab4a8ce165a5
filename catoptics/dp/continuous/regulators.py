"""The least cost of a linear-quadratic model, and the regulator that attains it.

>>> from fractions import Fraction
>>> from catoptics import Euc, R, solve, stage
>>> cost = Euc.quadratic(R @ R, 1, 1)
>>> best = solve(stage(Euc.affine(R @ R, R, 1, 1), cost=cost, discount=Fraction(1, 2)))
>>> round(best.value(1) ** 2, 12), round(best.gain.item() + 1, 12) == round(2**0.5, 12)
(2.0, True)
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TypeAlias, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat, Quadratic
from catoptics.categories.euc.arrays import Floats, largest
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.gauss import Gauss
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, NoValueError
from catoptics.dp import algorithms
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.dp.solution import Solution
from catoptics.semantics.interface import Semantics
from catoptics.semantics.quadratic import bounds, totals
from catoptics.semantics.quadratic.forms import Quadratics, require_linear_quadratic
from catoptics.semantics.quadratic.optimum import optimum
from catoptics.semantics.quadratic.reduced import Reduced

A = TypeVar("A")
X = TypeVar("X")

Iterate: TypeAlias = Estimate[Form, Gaussian]

EXACT_STRUCTURE = 40
"""Coordinates up to which a rational model is reduced in fractions."""

_OPENING_STEPS = 100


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


def least_cost(model: Quadratics, stable: bool | None = None) -> Criterion[Form, Gaussian]:
    """The criterion for a linear-quadratic model. It raises unless there is exactly one answer."""
    step = model.step
    if not isinstance(stable, bool | np.bool_ | None):
        raise ModelError(f"stable must be True or False, not {stable!r}")
    whole = require_linear_quadratic(step)
    if not whole.kernel.is_float and (free := step.symbols):
        raise ModelError(
            f"{step} has the free symbols {sorted(map(str, free))}. Fix them with subs, "
            "or check a formula of your own with is_value and is_optimal"
        )
    is_loop = not model.has_choice and not stable
    if is_loop and not whole.kernel.is_float and model.size <= totals.EXACT_STATES.most:
        nothing = Gaussian(whole.kernel.matrix[:0], whole.kernel.mean[:0])
        return _Known(model, Estimate(nothing, totals.total(whole), -0.0, 0.0, 0.0, True, True))
    if not whole.kernel.is_float and not (model.size <= EXACT_STRUCTURE and whole.is_rational):
        whole = whole.in_floats
    costs = whole._replace(payoff=model.cost(whole.payoff))
    return LeastCost(Reduced(model, optimum(costs, stable, str(model.pairs.left))))


@dataclass(frozen=True, eq=False)
class _Regulating(Criterion[Form, Gaussian]):
    model: Semantics[Form, Gaussian]

    def solution(self, estimate: Iterate, iterations: int) -> Regulator[object, object]:
        model = self.model
        value = model.write(estimate.value, model.step.cod.forward)
        policy = model.write_policy(estimate.policy)
        assert isinstance(value, Quadratic) and isinstance(policy, Arrow)
        return Regulator(value, estimate.error_bound, model.step, policy, iterations)


@dataclass(frozen=True, eq=False)
class _Known(_Regulating):
    """An exact loop has no choice to improve, and its total is summed at once."""

    total: Iterate

    def judge(self, policy: Gaussian, old: Form, new: Form) -> Iterate:
        return self.total

    def quickest(self, value: Form, policy: Gaussian | None, tol: float) -> Iterator[Iterate]:
        yield self.total


@dataclass(frozen=True, eq=False)
class LeastCost(_Regulating):
    """The least total cost. The Riccati equation has other solutions, which are not the value.

    A residual cannot tell them apart, so an iterate is judged by its distance from doubling's.
    """

    model: Reduced

    def quickest(self, value: Form, policy: Gaussian | None, tol: float) -> Iterator[Iterate]:
        """Doubling needs no initial guess, and is as quick to full accuracy as to any other."""
        best, bound = self.model.optimum, self.model.optimum.error_bound
        yield Estimate(best.rule, self.model.target, -bound, bound, 0.0, True, True)

    def judge(self, policy: Gaussian, old: Form, new: Form) -> Iterate:
        best = self.model.optimum
        with np.errstate(over="ignore", invalid="ignore"):
            gap, change = new.plus(self.model.target, -1), new.plus(old, -1)
            bound = best.error_bound + best.lifting.error_bound(gap, gap)
            noise, moved = bounds.step_rounding(self.model.model, policy, new), bounds.norm(change)
        is_still = all(
            (abs(a) <= b).all() for a, b in zip(change.arrays, noise.arrays, strict=True)
        )
        # Once the policy is right, one evaluation does what many more sweeps would.
        ours, theirs = (np.column_stack(rule.arrays[:2]) for rule in (policy, best.rule))
        is_settled = is_still or largest(ours - theirs) <= 1e-13 * largest(theirs)
        return Estimate(policy, new, -bound, bound, moved, is_settled)

    def opening(self, value: Form, policy: Gaussian | None) -> Gaussian:
        """Value iteration usually leads from a policy with no value to one with a value."""
        steps = (step.policy for step in algorithms.value_iteration(self, value, policy))
        for rule in islice(chain([] if policy is None else [policy], steps), _OPENING_STEPS):
            with suppress(NoValueError):
                self.model.following(rule).fixpoint(value)
                return rule
        return self.improve(self.model.safe_value(), None).policy

    def confirmed(self, estimate: Iterate) -> Iterate:
        """Policy iteration stops once the next policy is right, so that one is evaluated too."""
        last = self.improve(estimate.value, None)
        value = self.model.following(last.policy).fixpoint(last.value)
        return replace(self.improve(value, None), is_settled=True, is_final=True)
