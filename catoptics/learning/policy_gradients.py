"""Policy gradients. The policy is the softmax of preferences `h`, and a critic estimates `q`.

The actor and the critic are two composites with the same approximator: a table, features or a
network. The critic descends the squared error of `q(s, a)` from the target `G`, which is K of the
sampled transitions. The actor ascends `(G - v(s)) log π(a | s)`, where `v = Σ π q`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import mul
from random import Random
from typing import Any, NamedTuple, Self, TypeVar, cast

from catoptics.categories.sets import Set
from catoptics.core.finite import I, Unit
from catoptics.core.objects import R
from catoptics.core.scalars import Real, require_count
from catoptics.effects import Learner, OrderError
from catoptics.learning.errors import LearningError
from catoptics.learning.exploration import softmax
from catoptics.learning.features import Features
from catoptics.learning.learners import QLearning
from catoptics.learning.networks import Network, NetworkWeights, Optimiser, check_network
from catoptics.learning.parts import (
    Loss,
    Target,
    backed_up,
    composite,
    loss_with,
    squared_error,
    update,
)  # fmt: skip
from catoptics.learning.protocols import Loaded, Saved, Task
from catoptics.learning.samples import Lenses, Sample, pulled_back, targets
from catoptics.learning.schedules import Power, Schedule
from catoptics.learning.settings import Settings
from catoptics.learning.table import QTable, Row
from catoptics.learning.tabular import A, S
from catoptics.optics.construction import optic
from catoptics.optics.para import Para

T = TypeVar("T")

_ASCENT = loss_with(lambda w: (-w[1], -w[0]), "ascent")
"""Minus the label times the estimate. The label of a preference `h(b)` is the advantage times
the score `∂ log π(a) / ∂h(b) = [a = b] - π(b)`."""
_ACTOR_STEP_SIZE = Power(0.5, offset=100)
_ROOM = 1e25
"""Preferences are not sums of rewards and do not bootstrap, so their guard only stops overflow."""


def _returns(*_: object) -> Target[Sample[Real]]:
    return backed_up


def _advantages(*_: object) -> Target[tuple[Sample[Real], tuple[Real, Real]]]:
    """From a sample, a baseline and a score."""
    weigh = Set.arrow(R @ (R @ R), I @ R, lambda w: ((), (w[0] - w[1][0]) * w[1][1]), "advantage")
    forward = pulled_back(Set.id(R)) @ Set.id(R @ R) >> weigh
    return optic(forward, Set.wire(I @ R, I, lambda w: w[0]), "target")


class _Linear:
    """A table or a linear model, with the methods of a network's `Estimator`."""

    def __init__(self, like: QLearning, loss: Loss, target: Target[T]) -> None:
        self.initial, self.estimates = like.initial, like.estimates
        self.saved, self.restored = like.saved, like.restored
        parts = like.parts
        self.composite = composite(parts.approximator, loss, parts.optimiser, target)
        self._update: Callable[..., QTable] = update(self.composite)

    def row(self, table: QTable, state: object, actions: Sequence[object]) -> Row[object]:
        return table.row(state, actions)

    def fit(self, table: QTable, steps: Sequence[tuple[Row[A], A, object]]) -> None:
        for row, action, data in steps:
            self._update(((table, data), (row, action)))


class _Choice(NamedTuple):
    preferences: Row[object]
    estimates: Row[object]
    chances: Mapping[object, float]
    action: object
    baseline: float


@dataclass(eq=False)
class ActorAndCritic:
    """The memory of a policy-gradient learner."""

    actor: QTable
    critic: QTable
    squares: tuple[float, int] = field(default=(0.0, 0), repr=False)
    """The sum and the number of the squared advantages that were not zero."""
    chosen: _Choice | None = field(default=None, repr=False)
    trail: list[tuple[_Choice, tuple[Real, Real]]] = field(default_factory=list, repr=False)
    """The choices that wait for their targets, each with its reward and its discount."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ActorCritic(Settings, Learner[ActorAndCritic, S, A]):
    """Learns after every `n` steps, and takes the critic's word for what follows them."""

    discount: Real
    features: Features | None = None
    network: Network | None = None
    """With neither features nor a network, the actor and the critic are tables."""
    step_size: Schedule | None = None
    """The actor's. By default it falls, and is divided by the typical size of an advantage."""
    critic_step_size: Schedule | None = None
    optimiser: Optimiser | None = None
    """For a network. By default, Adam."""
    n: int = 16
    task: Task[S, A] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_count(self.n, "n", 1, LearningError)
        for step_size in self.step_size, self.critic_step_size:
            self._like(step_size)  # It checks the settings that the two have in common.
        if self.network is None:
            if self.optimiser is not None:
                raise LearningError("optimiser= is for a network, so give network= too")
        elif self.features is not None:
            raise LearningError(
                "give features= or network=, not both. To feed a network features, give them to "
                "train as abstraction="
            )
        else:
            check_network(self.network, self.optimiser)

    @property
    def generalises(self) -> bool:
        return self.features is not None or self.network is not None

    def prepared(self, task: Task[S, A]) -> Self:
        return replace(self, task=task)

    @property
    def composite(self) -> Para[Lenses, Any, Any, Any, Any, tuple[Unit, Unit], tuple[Unit, Unit]]:
        """The actor beside the critic, as a parametrised optic, which `draw` takes."""
        return self._actor.composite @ self._critic.composite

    def initial(self, random: Random) -> ActorAndCritic:
        actor = self._actor.initial(random)
        if actor.guard:
            actor.guard.start = _ROOM
        if isinstance(actor, NetworkWeights):
            actor.unit = 1.0
        return ActorAndCritic(actor, self._critic.initial(random))

    def choice(
        self, memory: ActorAndCritic, state: S, actions: Sequence[A]
    ) -> tuple[ActorAndCritic, A]:
        if len(memory.trail) >= self.n:
            self._learn(memory, self._worth(memory, state, actions))
        preferences = self._actor.row(memory.actor, state, actions)
        estimates = self._critic.row(memory.critic, state, actions)
        chances = softmax(preferences.values())
        [action] = memory.actor.random.choices(actions, chances)
        baseline = sum(map(mul, chances, estimates.values()))
        memory.actor.step = memory.critic.step = memory.actor.step + 1
        by_action: dict[object, float] = dict(zip(actions, chances, strict=True))
        memory.chosen = _Choice(preferences, estimates, by_action, action, baseline)
        return memory, action

    def reward(
        self, memory: ActorAndCritic, reward: float, state: S, actions: Sequence[A]
    ) -> ActorAndCritic:
        chosen, memory.chosen = memory.chosen, None
        if chosen is None:
            raise OrderError(f"the reward {reward} follows no choice")
        memory.critic.paid(reward)
        memory.trail.append((chosen, (reward, float(self.discount) if len(actions) else 0.0)))
        return memory

    def end(
        self, memory: ActorAndCritic, terminated: bool, state: S, actions: Sequence[A]
    ) -> ActorAndCritic:
        chosen, memory.chosen = memory.chosen, None
        if chosen:  # It had no reward, so the trail stops at the state where it was made.
            self._learn(memory, chosen.baseline)
        elif memory.trail:
            is_over = terminated or not len(actions)
            self._learn(memory, 0.0 if is_over else self._worth(memory, state, actions))
        return memory

    def _learn(self, memory: ActorAndCritic, last: float) -> None:
        trail, memory.trail = memory.trail, []
        returns = targets([(payoff, None) for _, payoff in trail], lambda _: last)
        squares = [float(g - c.baseline) ** 2 for g, (c, _) in zip(returns, trail, strict=True)]
        total, count = memory.squares[0] + sum(squares), memory.squares[1] + sum(map(bool, squares))
        memory.squares = total, count
        scale = (count / total) ** 0.5 if total and self.step_size is None else 1
        acted, judged = [], []
        for (chosen, payoff), worth in zip(trail, [*returns, last][1:], strict=True):
            judged.append((chosen.estimates, chosen.action, (payoff, worth)))
            for action, chance in chosen.chances.items():
                score = scale * ((action == chosen.action) - chance)
                acted.append(
                    (chosen.preferences, action, ((payoff, worth), (chosen.baseline, score)))
                )
        self._critic.fit(memory.critic, judged)
        self._actor.fit(memory.actor, acted)

    def chances(self, memory: ActorAndCritic, state: S, actions: Sequence[A]) -> list[float]:
        return softmax(self._actor.estimates(memory.actor, state, actions))

    def estimates(self, memory: ActorAndCritic, state: S, actions: Sequence[A]) -> list[float]:
        return self._critic.estimates(memory.critic, state, actions)

    def _worth(self, memory: ActorAndCritic, state: S, actions: Sequence[A]) -> float:
        asked = memory, state, actions
        return sum(map(mul, self.chances(*asked), self.estimates(*asked)), 0.0)

    def saved(self, memory: ActorAndCritic) -> Saved:
        actor, critic = self._actor.saved(memory.actor), self._critic.saved(memory.critic)
        kind = type(memory.critic).__name__
        return {"kind": kind, "actor": actor, "critic": critic, "squares": memory.squares}

    def restored(self, saved: Loaded, random: Random) -> ActorAndCritic:
        if saved["kind"] != type(self._critic.initial(random)).__name__:
            raise LearningError(f"{self!r} cannot go on from an actor of the kind {saved['kind']}")
        actor = self._actor.restored(saved["actor"], random)
        return ActorAndCritic(
            actor, self._critic.restored(saved["critic"], random), saved["squares"]
        )

    @cached_property
    def _actor(self) -> _Linear:
        default = None if self.network else _ACTOR_STEP_SIZE
        return self._part(_ASCENT, _advantages, self.step_size or default, 0.001)

    @cached_property
    def _critic(self) -> _Linear:
        return self._part(squared_error, _returns, self.critic_step_size, 0.003)

    def _part(
        self, loss: Loss, target: Callable[..., Target[T]], step_size: Schedule | None, rate: float
    ) -> _Linear:
        if self.network is None:
            return _Linear(self._like(step_size), loss, target())
        from catoptics.learning.deep.design import Design
        from catoptics.learning.deep.estimator import Estimator

        design = Design(self.network, loss, self.optimiser, target)
        # It has the same methods, for the weights that its own `initial` makes.
        return cast(_Linear, Estimator(self.task, float(self.discount), design, step_size, rate))

    def _like(self, step_size: Schedule | None) -> QLearning:
        """A learner with the approximator and the optimiser that are wanted here."""
        given: dict[str, Any] = {} if step_size is None else {"step_size": step_size}
        return QLearning(discount=self.discount, features=self.features, **given)


@dataclass(frozen=True, kw_only=True, repr=False)
class Reinforce(ActorCritic[S, A]):
    """Learns from whole episodes. The critic is only a baseline, unless an episode is cut short."""

    n: int = 10_000
    """An episode is learned from in pieces of this many steps, so that memory stays bounded."""
