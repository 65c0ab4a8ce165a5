"""What training returns."""

import json
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from math import isnan
from numbers import Real
from random import Random
from statistics import fmean
from typing import Any, Generic, TypeVar

import numpy as np

from catoptics.effects import Learner
from catoptics.learning.environments import Interface
from catoptics.learning.errors import LearningError
from catoptics.learning.protocols import Saving, Stochastic
from catoptics.learning.saving import Arrays, Path, decoded, encoded, write

A = TypeVar("A")
M = TypeVar("M")
S = TypeVar("S")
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
        """The first action with the best estimate, or chance. `legal` overrides those last seen."""
        learner = self._learner
        rank = learner.chances if isinstance(learner, Stochastic) else learner.estimates
        ranks = self._ask(rank, observation, legal)
        return max(ranks, key=ranks.__getitem__)

    def chances(self, observation: X, legal: Sequence[A] | None = None) -> dict[A, float]:
        """The policy as a distribution. Only a policy-gradient learner's is random."""
        if isinstance(self._learner, Stochastic):
            return self._ask(self._learner.chances, observation, legal)
        return {self.policy(observation, legal): 1.0}

    def value(self, observation: X) -> float:
        """The policy's estimate. A model with `cost=` reports costs, here and in `q`."""
        return sum(p * self.q(observation, a) for a, p in self.chances(observation).items())

    def q(self, observation: X, action: A) -> float:
        """The estimate for one action."""
        actions = self._allowed(observation) or self._interface.actions
        estimates = self._ask(self._learner.estimates, observation, actions)
        if not _is_among(action, estimates):
            raise LearningError(f"action {action!r} is not legal in state {observation!r}")
        return self._interface.sign * estimates[action] + 0.0

    def legal(self, observation: X) -> Sequence[A]:
        """The actions that the model, if there is one, and the last mask seen here allow."""
        if actions := self._allowed(observation):
            return actions
        raise LearningError(
            "the environment masks its actions, and this learner keeps no observations to look a "
            "mask up by. Give the legal actions, as in policy(observation, legal)"
        )

    def has_seen(self, observation: X) -> bool:
        """Whether training met this state. If not, the policy there rests on the prior alone."""
        if self._interface.generalises:
            raise LearningError("this learner generalises, and keeps no record of the states met")
        return self._interface.situation(observation)[0] in self._interface.legal_in

    def save(self, path: Path) -> None:
        """Write a file that `load` opens without running any code."""
        interface = self._interface
        content = {
            "learner": self._described(),
            "environment": _fingerprint(interface),
            "is abstract": interface.abstraction is not None,
            "totals": [self.steps, self.total_reward, self.interrupted],
            "returns": np.array(self.returns),
            "masks": [interface.is_masked, interface.legal_at, interface.legal_in],
            "memory": self._saving().saved(self.memory),
        }
        write(path, content, interface.labels)

    def _restore(self, path: Path, document: Mapping[str, object], arrays: Arrays) -> None:
        """Become the result that `save` wrote."""
        interface = self._interface

        def part(name: str) -> Any:
            return decoded(document[name], arrays, interface.labels)

        if part("environment") != _fingerprint(interface):
            raise LearningError(f"{path} was learned with other observations or other actions")
        if part("is abstract") != (interface.abstraction is not None):
            advice = "give load the same abstraction=" if part("is abstract") else "it had none"
            raise LearningError(f"{path} was learned with another abstraction: {advice}")
        if part("learner") != self._described():
            raise LearningError(
                f"{path} was learned by {part('learner')}, not by {self._described()}. "
                "Give load the learner that was trained. To go on with another, then use resume="
            )
        self.memory = self._saving().restored(part("memory"), self._random)
        self.steps, self.total_reward, self.interrupted = part("totals")
        self.returns = part("returns").tolist()
        interface.is_masked, legal_at, legal_in = part("masks")
        interface.legal_at.update(legal_at)
        interface.legal_in.update(legal_in)

    def _described(self) -> str:
        """What decides the meaning of the numbers in the memory."""
        discount = getattr(self._learner, "discount", None)
        at = f" at discount {float(discount)}" if isinstance(discount, Real) else ""
        return f"{type(self._learner).__name__}{at} (kind {type(self.memory).__name__})"

    def _saving(self) -> Saving[M]:
        if not isinstance(self._learner, Saving):
            raise LearningError(
                f"{type(self._learner).__name__} does not say how its memory is saved. Give it the "
                "methods saved(memory) and restored(saved, random)"
            )
        return self._learner

    def _allowed(self, observation: X) -> Sequence[A]:
        return self._interface.situation(observation)[1]

    def _ask(
        self,
        method: Callable[[M, Any, Sequence[A]], Sequence[float]],
        observation: X,
        legal: Sequence[A] | None,
    ) -> dict[A, float]:
        """A number for each legal action, from one of the learner's methods."""
        state, actions = self._interface.situation(observation)
        if legal is None:
            actions = actions or self.legal(observation)
        else:
            actions, known = (
                list(legal) if isinstance(legal, Iterable) else [],
                set(self._interface.actions),
            )
            if not actions or not all(_is_among(action, known) for action in actions):
                raise LearningError(f"{legal!r} is not a list of one or more actions")
        estimates = method(self.memory, state, actions)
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


def _fingerprint(interface: Interface[X, S, A]) -> str:
    return sha256(
        json.dumps(encoded(interface.outline(), {}, interface.labels)).encode()
    ).hexdigest()


def _is_among(action: object, actions: Container[object]) -> bool:
    return isinstance(action, Hashable) and action in actions
