"""Deep Q-learning. It loads JAX when it is first used, and not before.

It is Q-learning's composite, with a network for the table and Adam for plain descent. The updates
come in bursts, on samples from a replay buffer, and each burst is one compiled call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from typing_extensions import TypeVar

from catoptics.core.inputs import require_function
from catoptics.core.scalars import Real, require_count
from catoptics.effects import Learner, OrderError
from catoptics.learning.errors import LearningError
from catoptics.learning.exploration import EpsilonGreedy, Exploration
from catoptics.learning.learners import QLearning
from catoptics.learning.networks import MLP, Network, NetworkWeights, Optimiser, check_network
from catoptics.learning.parts import Composite, squared_error
from catoptics.learning.protocols import Loaded, Saved, Task
from catoptics.learning.replay import Entries, Reached, Replay, Vectors
from catoptics.learning.samples import Sample
from catoptics.learning.schedules import Linear, Schedule
from catoptics.learning.settings import Settings

if TYPE_CHECKING:
    from jax import Array

    from catoptics.learning.deep.design import Design
    from catoptics.learning.deep.estimator import Estimator
    from catoptics.learning.deep.lenses import Fitted

A = TypeVar("A", default=object)
S = TypeVar("S", default=object)

_DEFAULT_NETWORK = MLP()


@dataclass(eq=False, repr=False)
class DQNMemory:
    weights: NetworkWeights
    replay: Replay
    frozen: tuple[object, float] | None = None
    """The target network: earlier parameters, and their unit."""
    frozen_at: int = 0
    chosen: tuple[tuple[Vectors, int], bool] | None = None
    """The choice that waits for its reward, and whether it was greedy."""
    is_playing: bool = False
    """Whether the last step in the replay buffer is of this episode."""

    def __repr__(self) -> str:
        return f"<DQNMemory of a network, and {len(self.replay):,} steps to replay>"


@dataclass(frozen=True, kw_only=True, repr=False)
class DQN(Settings, Learner[DQNMemory, S, A]):
    """Q-learning with a network, a replay buffer, a target network and n-step targets."""

    discount: Real
    network: Network = _DEFAULT_NETWORK
    exploration: Exploration | None = None
    """By default ε-greedy, with ε falling from 1 to 0.04 over the first sixth of the run."""
    step_size: Schedule | None = None
    """It counts the learner's steps. By default it falls from 0.0023 to 0 over the run."""
    optimiser: Optimiser | None = None
    """By default, Adam."""
    loss: Callable[[Array, Array], Array] | None = None
    """A function of estimates and labels, such as `optax.huber_loss`. By default, squared error."""
    n: int = 8
    """The most steps in a target. It stops short at an action that was not greedy."""
    capacity: int = 100_000
    batch: int = 64
    updates: int = 128
    """How many batches are learned from in a burst."""
    every: int = 256
    """The steps between bursts."""
    target_every: int = 256
    """The least steps between renewals of the target network."""
    task: Task[S, A] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        given = {"exploration": self.exploration, "step_size": self.step_size}
        shared: dict[str, Any] = {name: part for name, part in given.items() if part is not None}
        QLearning(discount=self.discount, **shared)  # It checks the settings that the two share.
        for name in "n", "capacity", "batch", "updates", "every", "target_every":
            require_count(getattr(self, name), name, 1, LearningError)
        if self.loss is not None:
            require_function(self.loss, "a loss", "an estimate", "a label")
        check_network(self.network, self.optimiser)

    generalises = True

    def prepared(self, task: Task[S, A]) -> Self:
        return replace(self, task=task)

    @property
    def parts(self) -> Design[Sample[Reached]]:
        """A subclass may replace any of them."""
        from catoptics.learning.deep import minimised
        from catoptics.learning.deep.design import Design, greedy

        loss: Any = minimised(self.loss) if self.loss else squared_error
        return Design(self.network, loss, self.optimiser, greedy)

    @property
    def composite(self) -> Composite[Fitted[object], Sample[Reached], Entries, Entries]:
        """The learner as a parametrised optic, which `draw` takes."""
        return self.parts.composite()

    def initial(self, random: Random) -> DQNMemory:
        return DQNMemory(self._estimator.initial(random), Replay(self.capacity))

    def choice(self, memory: DQNMemory, state: S, actions: Sequence[A]) -> tuple[DQNMemory, A]:
        estimator, weights = self._estimator, memory.weights
        row = estimator.row(weights, state, actions)
        action = self._exploration.pick(row)
        is_greedy = weights.unit > 0 and row.q[action] == max(row.values())
        weights.step += 1
        memory.chosen = (row.vector, estimator.places[action]), is_greedy
        return memory, action

    def reward(self, memory: DQNMemory, reward: float, state: S, actions: Sequence[A]) -> DQNMemory:
        if memory.chosen is None:
            raise OrderError(f"the reward {reward} follows no choice")
        (entry, is_greedy), memory.chosen = memory.chosen, None
        estimator, weights = self._estimator, memory.weights
        weights.paid(reward)
        legal = np.zeros(len(estimator.places), bool)
        for action in actions:
            legal[estimator.places[action]] = True
        reached = estimator.vector(weights, state) if len(actions) else entry[0]
        memory.replay.add(entry, reward, (reached, legal), follows=memory.is_playing and is_greedy)
        memory.is_playing = True
        if (weights.step - 1) % self.every == 0:
            self._learn(memory)
        return memory

    def _learn(self, memory: DQNMemory) -> None:
        weights, replay = memory.weights, memory.replay
        if memory.frozen is None or weights.step - memory.frozen_at >= self.target_every:
            memory.frozen, memory.frozen_at = (weights.parameters, weights.unit), weights.step
        random = np.random.default_rng(weights.random.getrandbits(64))
        drawn = random.integers(len(replay), size=(self.updates, self.batch))
        (payoffs, (reached, legal)), entries = replay.at(drawn, self.n, float(self.discount))
        samples = payoffs, (weights.scale(reached), legal)
        self._estimator.fit_batches(weights, samples, entries, memory.frozen)

    def end(self, memory: DQNMemory, terminated: bool, state: S, actions: Sequence[A]) -> DQNMemory:
        if terminated and memory.is_playing:
            memory.replay.terminate()
        memory.chosen, memory.is_playing = None, False
        return memory

    def estimates(self, memory: DQNMemory, state: S, actions: Sequence[A]) -> list[float]:
        return self._estimator.estimates(memory.weights, state, actions)

    def saved(self, memory: DQNMemory) -> Saved:
        return {"weights": self._estimator.saved(memory.weights), "replay": memory.replay.saved()}

    def restored(self, saved: Loaded, random: Random) -> DQNMemory:
        replay = Replay(self.capacity)
        replay.restore(saved["replay"])
        return DQNMemory(self._estimator.restored(saved["weights"], random), replay)

    @cached_property
    def _estimator(self) -> Estimator[S, A, Sample[Reached]]:
        from catoptics.learning.deep.estimator import Estimator

        return Estimator(self.task, float(self.discount), self.parts, self.step_size, 0.0023)

    @cached_property
    def _exploration(self) -> Exploration:
        assert self.task
        return self.exploration or EpsilonGreedy(Linear(1, 0.04, self.task.steps // 6 + 1))
