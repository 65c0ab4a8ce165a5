"""All that the algorithms may ask of a model.

Its Bellman operator is K, and then a choice among the actions. The choice is no optic, since Conv
has no `max`, so each kind of value function supplies it. `V` is how that kind holds a value, and
`P` how it holds a policy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.objects import Ob, SomeOb
from catoptics.core.scalars import Real
from catoptics.optics.operators import Operator

P = TypeVar("P")
V = TypeVar("V")
X = TypeVar("X")

UserPolicy: TypeAlias = Callable[..., Any]
"""A policy as a user calls it. Only the user knows the types of its states and actions."""


class Period(NamedTuple):
    """The best choice in one period, as a user sees it."""

    policy: UserPolicy
    value: Callable[..., Real]
    error_bound: float


class Semantics(ABC, Generic[V, P]):
    """A model, prepared for one kind of value function."""

    step: SomeArrow

    @property
    def state_space(self) -> SomeOb:
        return self.step.cod.forward

    @property
    @abstractmethod
    def operator(self) -> Callable[[V], V]:
        """`K(step)`."""

    def following(self, policy: P) -> Operator[V]:
        """`K(policy >> step)`. Value iteration needs neither this, `period` nor `read_policy`."""
        raise WiringError(f"{type(self).__name__} cannot evaluate a policy of {self.step}")

    @abstractmethod
    def choose(self, q: V, keep: P | None) -> tuple[P, V]:
        """The policy for these q-values, and what it makes of them. Ties go to `keep`."""

    def improve(self, value: V, keep: P | None) -> tuple[P, V]:
        """The Bellman operator. A semantics may fuse its two halves."""
        return self.choose(self.operator(value), keep)

    @property
    def is_convex(self) -> bool:
        """Whether the choice is convex in the q-values, so that policy iteration cannot cycle."""
        return True

    def next_policy(self, present: P, greedy: P) -> P:
        """The one that policy iteration evaluates next."""
        return greedy

    def fingerprint(self, policy: P) -> Hashable:
        """What tells a policy from the others, where they are finitely many; otherwise `None`."""
        return None

    def period(self, future: object, keep: object, future_error: float) -> Period:
        """One step back from a user's value, in the model's own arithmetic."""
        raise WiringError(f"{type(self).__name__} cannot solve {self.step} for a finite horizon")

    def periods(self, future: object, keep: object, future_error: float) -> Iterator[Period]:
        """One step back after another, which is what the solver asks for. To hold its own forms
        between them, a semantics gives this in place of `period`."""
        while True:
            keep, future, future_error = period = self.period(future, keep, future_error)
            yield period

    # Between a user's functions and the forms in which they are held.

    @abstractmethod
    def read(self, given: object, dom: Ob[X]) -> V:
        """A function of the states, or of the pairs. `None` is zero."""

    @abstractmethod
    def write(self, value: V, dom: Ob[X]) -> Callable[[X], Real]: ...

    def read_policy(self, given: object) -> P:
        raise WiringError(f"{type(self).__name__} cannot start from a policy of {self.step}")

    @abstractmethod
    def write_policy(self, policy: P) -> UserPolicy: ...
