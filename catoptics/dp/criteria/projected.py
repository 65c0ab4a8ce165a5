"""The fixpoint of a projected Bellman operator. It need not contract, so nothing is bounded."""

import math
from collections.abc import Iterator
from typing import Generic, TypeVar

from catoptics.categories.euc.arrays import largest
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.dp.algorithms import value_iteration
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.semantics.fitted.fitted import Fitted, Member

A = TypeVar("A")
X = TypeVar("X")

_SETTLED = 1e-9
"""The share of the largest value below which a change is taken for none."""

_RUNAWAY = 1e12
"""How many times the first change a later one must be, to count as divergence."""


class Projected(Criterion[Member, Numbers], Generic[X, A]):
    model: Fitted[X, A]

    def __init__(self, model: Fitted[X, A]) -> None:
        outcomes = model.sample.outcomes
        discounts = outcomes.mean(outcomes.discounts)
        self.model, self._discount, self._first = model, discounts.max(), 0.0
        if self._discount > 1 + 8 * EPSILON:
            pair = model.sampler.pair(model.states, model.sample.positions, int(discounts.argmax()))
            raise ModelError(
                f"the discount is {self._discount:.15g} at {pair}. Above 1, a fixpoint need not be "
                "the value, and a fit cannot tell. Use discretise, with solve or solve_horizon"
            )

    def judge(self, policy: Numbers, old: Member, new: Member) -> Estimate[Member, Numbers]:
        change = largest(new.values - old.values)
        is_settled = change <= _SETTLED * largest(new.values)
        self._first = self._first or change
        if not change <= _RUNAWAY * self._first:
            raise ConvergenceError(
                f"fitted iteration diverges: its change grew from {self._first:.3g} to "
                f"{change:.3g}. If the total is finite, try a richer family or wider samples"
            )
        return Estimate(policy, new, -math.inf, math.inf, change, is_settled)

    def quickest(
        self, value: Member, policy: Numbers | None, tol: float
    ) -> Iterator[Estimate[Member, Numbers]]:
        if self._discount >= 1 - 8 * EPSILON:
            # Nothing would make a wrong start fade, so begin with the value of a single step.
            payoffs = self.model.sample.backup(0 * self.model.sample.results[0])
            policy, value = self.model.choose(Member(value.parameters, payoffs), policy)
        return value_iteration(self, value, policy)
