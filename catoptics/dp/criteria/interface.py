"""What the algorithms ask of a criterion, and what they give back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from catoptics.dp.solution import Result, result
from catoptics.semantics.interface import Period, Semantics

P = TypeVar("P")
V = TypeVar("V")


@dataclass(frozen=True)
class Estimate(Generic[V, P]):
    """Where an algorithm stands. The optimal value lies in `[value + low, value + high]`."""

    policy: P
    value: V
    low: float
    high: float
    change: float
    """How far the last step moved the value."""
    is_settled: bool
    """Whether that was no more than rounding."""
    is_final: bool = False
    """Whether no policy is better, so that the algorithm has ended."""

    @property
    def error_bound(self) -> float:
        return max(self.high, -self.low)


class Criterion(ABC, Generic[V, P]):
    """A question about a model, whose answer is a fixpoint of its Bellman operator."""

    model: Semantics[V, P]

    @abstractmethod
    def judge(self, policy: P, old: V, new: V) -> Estimate[V, P]:
        """How far `new` can be from optimal, given that it is the Bellman step from `old`."""

    @abstractmethod
    def quickest(self, value: V, policy: P | None, tol: float) -> Iterator[Estimate[V, P]]:
        """The algorithm that `solve` runs."""

    def improve(self, value: V, keep: P | None) -> Estimate[V, P]:
        """One Bellman step."""
        policy, improved = self.model.improve(value, keep)
        return self.judge(policy, value, improved)

    def evaluate(self, policy: P, guess: V) -> V:
        """The value of following a policy for ever."""
        return self.model.following(policy).fixpoint(guess)

    def opening(self, value: V, policy: P | None) -> P:
        """Where policy iteration begins: a policy that has a value."""
        return self.improve(value, None).policy if policy is None else policy

    def bolder(self, policy: P, value: V, greedy: P) -> tuple[P, V]:
        """A policy no worse than that greedy for `policy`'s value, and a guess at its own value."""
        return greedy, value

    def confirmed(self, estimate: Estimate[V, P]) -> Estimate[V, P]:
        """The last word on a policy that policy iteration cannot improve."""
        return estimate

    def centred(self, estimate: Estimate[V, P]) -> Estimate[V, P]:
        """The estimate moved to the middle of its bounds, if constants can be added to it."""
        return estimate

    def solution(self, estimate: Estimate[V, P], iterations: int) -> Result:
        model = self.model
        value = model.write(estimate.value, model.step.cod.forward)
        policy = model.write_policy(estimate.policy)
        return result(model, Period(policy, value, estimate.error_bound), iterations)
