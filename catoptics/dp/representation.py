"""All that the algorithms may ask of a category, beyond K.

Greedy choice is not an optic, since Conv has no `max`, and neither is the solving of
`v = K(loop)(v)`. So each kind of value function (tables, quadratic forms) supplies those two, with
a bound on its error. The other methods have defaults, which a representation may replace by a
faster way to the same result.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Generic, TypeAlias, TypeVar

from catoptics.core.arrows import Sense, SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.scalars import Real
from catoptics.dp.solution import Solution
from catoptics.models import policies
from catoptics.models.pairs import states_and_actions
from catoptics.optics.construction import optics_of
from catoptics.optics.costates import K

A = TypeVar("A")
X = TypeVar("X")

Value: TypeAlias = Callable[[X], Real]


@dataclass(frozen=True)
class Estimate(Generic[X, A]):
    """Where an algorithm stands. The optimal value lies in `[value + low, value + high]`."""

    policy: Callable[[X], A]
    value: Callable[[X], Real]
    low: float
    high: float
    change: float
    """How far the last step moved the value."""
    is_settled: bool
    """Whether that was no more than rounding."""

    @property
    def error_bound(self) -> float:
        return max(-self.low, self.high)


class Representation(ABC, Generic[X, A]):
    """One model, for the length of one run: it may remember what has worked."""

    is_hasty = False
    """Whether `approach` is a quicker way than `fixpoint` to the optimum."""

    def __init__(self, step: SomeArrow) -> None:
        self.step = step
        self.sign = -1 if step.sense is Sense.COST else 1

    @abstractmethod
    def value(self, given: object) -> Value[X]:
        """A user's value function in this representation; zero for `None`."""

    @abstractmethod
    def greedy(
        self, q: Callable[[tuple[X, A]], Real], keep: Callable[[X], A] | None
    ) -> Callable[[X], A]:
        """The best action in each state. Ties go to `keep`."""

    @abstractmethod
    def fixpoint(self, loop: SomeArrow, start: Value[X]) -> Value[X]:
        """The value of running `loop` for ever. Raises `NoValueError` if there is none."""

    @abstractmethod
    def judge(self, policy: Callable[[X], A], old: Value[X], new: Value[X]) -> Estimate[X, A]:
        """How far `new` can be from optimal, given that it is the greedy backup of `old`."""

    @abstractmethod
    def is_repeated(self, policy: Callable[[X], A]) -> bool:
        """Whether policy iteration has met this policy before, and so is done."""

    def is_same(self, policy: Callable[[X], A], other: Callable[[X], A] | None) -> bool:
        """Whether two policies are known to agree."""
        return False

    def loop(self, policy: Callable[[X], A]) -> SomeArrow:
        return policies.policy(self.step, policy) >> self.step

    def improve(self, value: Value[X], keep: Callable[[X], A] | None) -> Estimate[X, A]:
        """Policy improvement, then value improvement. A representation may fuse the two."""
        policy = self.greedy(K(self.step)(value), keep)
        return self.judge(policy, value, K(self.loop(policy))(value))

    def opening(self, value: Value[X], policy: Callable[[X], A] | None) -> Callable[[X], A]:
        """Where policy iteration begins."""
        return policy or self.improve(value, None).policy

    def may_recover(self) -> bool:
        """Whether value iteration may yet lead from a policy with no value to one with a value."""
        return False

    def approach(self, estimate: Estimate[X, A], tol: float) -> Value[X]:
        """A value nearer to that of the estimate's policy, as near as repays the work."""
        return self.fixpoint(self.loop(estimate.policy), estimate.value)

    def centred(self, estimate: Estimate[X, A]) -> Estimate[X, A]:
        """The estimate moved to the middle of its bounds, if constants can be added to it."""
        return estimate

    def confirmed(self, estimate: Estimate[X, A]) -> Estimate[X, A]:
        """The last word on a policy that policy iteration cannot improve."""
        return estimate

    def period(
        self, future: Value[X], keep: Callable[[X], A] | None, future_error: float
    ) -> Solution[X, A]:
        """The best choice in one period, given the value after it."""
        estimate = self.improve(future, keep)
        return Solution(estimate.value, future_error, self.step, estimate.policy, 1, future)

    def solution(self, estimate: Estimate[X, A], iterations: int) -> Solution[X, A]:
        return Solution(
            estimate.value, estimate.error_bound, self.step, estimate.policy, iterations
        )


@singledispatch
def representation_in(category: object, step: SomeArrow) -> Representation[Any, Any]:
    """The representation of a model whose forward pass lies in `category`."""
    raise WiringError(f"there is no greedy choice in {category}, so {step} cannot be solved")


def represent(step: SomeArrow) -> Representation[Any, Any]:
    states_and_actions(step)
    return representation_in(optics_of(step).forward.category, step)
