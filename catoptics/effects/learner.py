"""H_RL: a learner as a handler over the state monad, whose state is its memory.

`choice` is the learner's forward pass, `reward` and `end` are its backward pass, and the memory is
its parameter. Each pass is shown the abstract state and the legal actions, and nothing else.
"""

from collections.abc import Sequence
from inspect import isgeneratorfunction
from math import isfinite
from random import Random
from typing import Protocol, SupportsIndex, TypeVar

from catoptics.effects.errors import EffectError, LocalityError
from catoptics.effects.handler import Handler
from catoptics.effects.operations import AbstractOps, ChoiceRL, EndRL, ObserveRL, RewardRL
from catoptics.effects.state import Cell, StateHandler

M = TypeVar("M")
S = TypeVar("S")
A = TypeVar("A")
S_contra = TypeVar("S_contra", contravariant=True)


class Learner(Protocol[M, S_contra, A]):
    """A method of learning. Each pass returns the next memory, and may reuse the one it took."""

    def initial(self, random: Random, /) -> M:
        """A new memory, which has learned nothing. It keeps `random`, for all its draws."""
        ...

    def choice(self, memory: M, state: S_contra, actions: Sequence[A], /) -> tuple[M, A]:
        """Choose among the legal `actions`, of which there is at least one."""
        ...

    def reward(self, memory: M, reward: float, state: S_contra, actions: Sequence[A], /) -> M:
        """Learn that the last choice earned `reward` and led to `state`.

        With no legal `actions`, that state has no future.
        """
        ...

    def end(self, memory: M, terminated: bool, state: S_contra, actions: Sequence[A], /) -> M:
        """Learn that the episode stopped in `state`, which has no future if `terminated`."""
        ...

    def estimates(self, memory: M, state: S_contra, actions: Sequence[A], /) -> Sequence[float]:
        """What each action is thought to be worth. The greedy policy takes the best."""
        ...


def learner_handler(
    learner: Learner[M, S, A], seed: int | Random | None = None
) -> StateHandler[M, AbstractOps[A], ObserveRL[S, A]]:
    """H_RL. It refuses an illegal action, and a reward that is not finite.

    Each new memory draws afresh from `seed`, or shares it if it is a generator of random numbers.
    """
    _check_passes(learner)
    if not isinstance(seed, SupportsIndex | Random | None):
        raise EffectError(f"a seed is a whole number or a random.Random, not {seed!r}")
    choose, learn, close = learner.choice, learner.reward, learner.end
    look = ObserveRL[S, A]()

    def clauses(cell: Cell[M]) -> Handler[AbstractOps[A], ObserveRL[S, A]]:
        def choice(_: ChoiceRL[A], view: tuple[S, Sequence[A]]) -> A:
            try:
                state, actions = view
                count = len(actions)
            except (TypeError, ValueError):
                raise EffectError(f"the view gave {view!r}, not (state, legal actions)") from None
            if not count:
                raise EffectError(f"a choice was asked in state {state!r}, with no legal action")
            memory, action = choose(cell.value, state, actions)
            if action not in actions:
                raise EffectError(
                    f"the learner chose the illegal action {action!r} in state {state!r}"
                )
            cell.value = memory
            return action

        def reward(op: RewardRL, view: tuple[S, Sequence[A]]) -> None:
            state, actions = view
            try:
                is_finite = isfinite(op.value)
            except TypeError:
                is_finite = False
            if not is_finite:
                raise EffectError(
                    f"the reward on reaching state {state!r} is {op.value}, not a finite number"
                )
            cell.value = learn(cell.value, op.value, state, actions)

        def end(op: EndRL, view: tuple[S, Sequence[A]]) -> None:
            cell.value = close(cell.value, op.terminated, *view)

        return (
            ChoiceRL[A].after(look, choice) | RewardRL.after(look, reward) | EndRL.after(look, end)
        )

    def initial() -> M:
        if isinstance(seed, Random):
            return learner.initial(seed)
        return learner.initial(Random(None if seed is None else int(seed)))

    return StateHandler(initial, clauses)


def _check_passes(learner: object) -> None:
    if isinstance(learner, type):
        raise EffectError(f"{learner.__name__} is a class: call it to make a learner")
    for name in ("initial", "choice", "reward", "end", "estimates"):
        method = getattr(learner, name, None)
        if not callable(method):
            raise EffectError(f"{learner!r} is not a learner: it has no method `{name}`")
        if isgeneratorfunction(method):
            raise LocalityError(
                f"{type(learner).__name__}.{name} performs operations, but a learner "
                "sees only the state and the actions that it is given"
            )
