"""The operations of reinforcement learning.

A program performs `Choice`, `Reward` and `End` on a learner, and `Observe` and `Do` on an
environment. The learner is asked their abstract counterparts, `ChoiceRL`, `RewardRL` and `EndRL`,
and sees the world only through the abstract interface: `ObserveRL`, or a user's `InterfaceOp`.

>>> from catoptics.effects import Program
>>> def one_round() -> Program[LearningOps[int] | EnvironmentOps[float, int], None]:
...     yield from Do((yield from Choice[int]()))
...     yield from Reward((yield from Observe[float]()))
>>> program = one_round()
>>> next(program), program.send(3), next(program), program.send(7.5)
(Choice[int](), Do(action=3), Observe[float](), Reward(value=7.5))
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

from catoptics.effects.handler import Handler, Op, Performs, Program

A = TypeVar("A")
O = TypeVar("O")
S = TypeVar("S")
T = TypeVar("T")
U = TypeVar("U")


class Choice(Op[A]):
    """Ask the learner for an action."""

    __slots__ = ()


@dataclass(slots=True)
class Reward(Op[None]):
    """Tell the learner what its last choice earned."""

    value: float


@dataclass(slots=True)
class End(Op[None]):
    """Tell the learner that the episode is over: for good if `terminated`, or else cut short."""

    terminated: bool


class Observe(Op[O]):
    """Ask the environment what can be seen."""

    __slots__ = ()


@dataclass(slots=True)
class Do(Op[None], Generic[A]):
    """Act on the environment."""

    action: A


class InterfaceOp(Op[T]):
    """An operation of the abstract interface, which is all that a learner may perform."""

    __slots__ = ()


class ObserveRL(InterfaceOp[tuple[S, Sequence[A]]]):
    """Ask for the abstract state and the actions that are legal now.

    This is the paper's `observe_RL` and `getactions_RL` in one, so that legality may depend on more
    than the abstract state shows, as an action mask does.
    """

    __slots__ = ()


Abstract = TypeVar("Abstract", bound=InterfaceOp[Any])


class LearnerOp(Op[T]):
    """An operation that a learner answers. Its clauses may perform only `InterfaceOp`s."""

    __slots__ = ()
    clauses_may_perform = InterfaceOp

    if TYPE_CHECKING:  # The same restriction, for type checkers.

        @classmethod
        def clause(  # type: ignore[override]
            cls, body: Callable[[Self], Program[Abstract, T]]
        ) -> Handler[Self, Abstract]: ...

        @classmethod
        def after(  # type: ignore[override]
            cls, request: Performs[Abstract, U], reply: Callable[[Self, U], T]
        ) -> Handler[Self, Abstract]: ...

        @classmethod
        def translate(  # type: ignore[override]
            cls, function: Callable[[Self], Performs[Abstract, T]]
        ) -> Handler[Self, Abstract]: ...


class ChoiceRL(LearnerOp[A]):
    """`Choice`, over the learner's abstract actions."""

    __slots__ = ()


@dataclass(slots=True)
class RewardRL(LearnerOp[None]):
    """`Reward`, as the learner is told it."""

    value: float


@dataclass(slots=True)
class EndRL(LearnerOp[None]):
    """`End`, as the learner is told it."""

    terminated: bool


LearningOps: TypeAlias = Choice[A] | Reward | End
AbstractOps: TypeAlias = ChoiceRL[A] | RewardRL | EndRL
EnvironmentOps: TypeAlias = Observe[O] | Do[A]
