"""The paper's learner: ε-greedy on the average immediate reward of each state and action.

The initial estimate counts as one observation, and ties go to the first action. An estimate changes
only when its reward arrives (erratum 28).

>>> learner = NaiveLearner[str, int](epsilon=0, prior=10)
>>> memory, action = learner.choice(learner.initial(), "start", [1, 2])
>>> action, learner.reward(memory, 8, "start", [1, 2]).estimates["start"][1]
(1, 9.0)
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import isfinite
from random import Random
from typing import Generic, TypeVar

from catoptics.effects.errors import EffectError, OrderError

S = TypeVar("S")
A = TypeVar("A")


@dataclass(slots=True)
class Averages(Generic[S, A]):
    """The estimates in each state seen, the rewards behind each, and the choice not yet paid."""

    estimates: dict[S, dict[A, float]]
    counts: Counter[tuple[S, A]]
    pending: tuple[S, A] | None = None


@dataclass(frozen=True)
class NaiveLearner(Generic[S, A]):
    """Explores with probability `epsilon`. `random()` draws uniformly from [0, 1)."""

    epsilon: float = 0.05
    prior: float = 10.0
    random: Callable[[], float] = field(default_factory=lambda: Random().random)

    def __post_init__(self) -> None:
        if not 0 <= self.epsilon <= 1:
            raise EffectError(f"epsilon is a probability, in [0, 1], not {self.epsilon}")
        if not isfinite(self.prior):
            raise EffectError(f"the prior estimate must be finite, not {self.prior}")

    def initial(self) -> Averages[S, A]:
        return Averages({}, Counter())

    def choice(
        self, memory: Averages[S, A], state: S, actions: Sequence[A]
    ) -> tuple[Averages[S, A], A]:
        if state not in memory.estimates:
            memory.estimates[state] = defaultdict(partial(float, self.prior))
        if self.random() < self.epsilon:
            action = actions[int(self.random() * len(actions))]
        else:
            action = max(actions, key=memory.estimates[state].__getitem__)
        memory.pending = state, action
        return memory, action

    def reward(
        self, memory: Averages[S, A], reward: float, state: S, actions: Sequence[A]
    ) -> Averages[S, A]:
        if memory.pending is None:
            raise OrderError(f"the reward {reward} follows no choice")
        chosen_in, action = chosen = memory.pending
        estimates, count = memory.estimates[chosen_in], memory.counts[chosen] + 1
        estimates[action] += (reward - estimates[action]) / (count + 1)
        memory.counts[chosen], memory.pending = count, None
        return memory

    def end(
        self, memory: Averages[S, A], terminated: bool, state: S, actions: Sequence[A]
    ) -> Averages[S, A]:
        return memory
