"""What training returns."""

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import isnan
from random import Random
from statistics import fmean
from typing import Any, Generic, TypeVar

from catoptics.effects import Learner
from catoptics.learning.environments import Interface
from catoptics.learning.errors import LearningError

A = TypeVar("A")
M = TypeVar("M")
X = TypeVar("X")


@dataclass(eq=False, repr=False)
class Learned(Generic[M, X, A]):
    """A learner's memory, read as a policy on the observations `X`, before any abstraction."""

    _learner: Learner[M, Any, A]
    _interface: Interface[X, Any, A]
    _random: Random
    memory: M
    returns: list[float]
    """The undiscounted sum of the rewards in each episode that ended."""
    steps: int = 0
    total_reward: float = 0.0
    interrupted: bool = False

    def policy(self, observation: X, legal: Sequence[A] | None = None) -> A:
        """The first of the actions with the best estimate. `legal` overrides those last seen."""
        estimates = self._estimates(observation, legal)
        return max(estimates, key=estimates.__getitem__)

    def value(self, observation: X) -> float:
        """The best estimate. A model with `cost=` reports costs, here and in `q`."""
        return self.q(observation, self.policy(observation))

    def q(self, observation: X, action: A) -> float:
        """The estimate for one action."""
        estimates = self._estimates(observation, None)
        if not _is_among(action, estimates):
            raise LearningError(f"action {action!r} is not legal in state {observation!r}")
        return self._interface.sign * estimates[action] + 0.0

    def legal(self, observation: X) -> Sequence[A]:
        """The actions that the model, if there is one, and the last mask seen here allow."""
        return self._interface.situation(observation)[1]

    def has_seen(self, observation: X) -> bool:
        """Whether training met this state. If not, the policy there rests on the prior alone."""
        return self._interface.situation(observation)[0] in self._interface.legal_in

    def _estimates(self, observation: X, legal: Sequence[A] | None) -> dict[A, float]:
        state, actions = self._interface.situation(observation)
        if legal is not None:
            actions, known = (
                list(legal) if isinstance(legal, Iterable) else [],
                set(self._interface.actions),
            )
            if not actions or not all(_is_among(action, known) for action in actions):
                raise LearningError(f"{legal!r} is not a list of one or more actions")
        estimates = self._learner.estimates(self.memory, state, actions)
        if len(estimates) != len(actions):
            raise LearningError(
                f"{type(self._learner).__name__}.estimates gave {estimates}, which is not "
                f"a number for each of the actions {actions}"
            )
        if any(map(isnan, estimates)):
            raise LearningError(f"learning diverged: an estimate in state {observation!r} is nan")
        return dict(zip(actions, estimates, strict=True))

    def __repr__(self) -> str:
        facts = [
            f"{self.steps:,} steps{' (interrupted)' * self.interrupted}",
            *[f"{len(self._interface.legal_in):,} states"] * (not self._interface.generalises),
            f"{len(self.returns):,} episodes",
        ]
        if last := self.returns[-100:]:
            facts.append(f"mean return {fmean(last):.4g} over the last {len(last)}")
        return f"<Learned by {type(self._learner).__name__}: {', '.join(facts)}>"


def _is_among(action: object, actions: Container[object]) -> bool:
    return isinstance(action, Hashable) and action in actions
