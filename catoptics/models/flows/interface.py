"""What every generator and every flow has, and all that the solvers ask of them.

Like an arrow, each has a `dom` and a `cod`. The `cod` is the states `X`. The `dom` is the legal
pairs of `X @ A` while there are actions to choose, and `X` once a policy has closed the loop.
"""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeAlias, TypeVar

from catoptics.core.arrows import Sense, SomeArrow, difference
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import as_product
from catoptics.core.objects import Ob
from catoptics.core.scalars import Real, Scalar, brief, is_symbolic
from catoptics.core.tables import constant

D = TypeVar("D")
T = TypeVar("T")
X = TypeVar("X")


class Generator(Generic[D, X]):
    """How the state moves in an instant. Each kind gives `+` and `@` for the kinds that it knows,
    and returns `NotImplemented` for the others."""

    dom: Ob[D]
    cod: Ob[X]

    @property
    def is_closed(self) -> bool:
        """Whether it has no actions to choose."""
        return self.dom == self.cod

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.dom} -> {self.cod}>"


class Flow(ABC, Generic[D, X]):
    """A family of optics, one for each length of time. It is no optic itself."""

    generator: Generator[D, X]
    sense: Sense | None
    discount_rate: Real
    name: str

    advice = "Give flow.hold(dt), or flow.under(policy)(t)"
    """For the error that a function of optics raises."""

    @property
    def is_closed(self) -> bool:
        return self.generator.is_closed

    @property
    @abstractmethod
    def step(self) -> SomeArrow:
        """The model, or for a closed flow the loop, whose Bellman equation has the same solution as
        this flow's HJB equation. Its steps are no fixed length of time."""

    def read(self, result: T) -> T:
        """What a solver found for `step`, as an answer about the flow."""
        return result

    @abstractmethod
    def _under(self, policy: object) -> "Flow[X, X]":
        """Each kind has a public `under`, which gives its policies their types."""

    def closed(self, policy: object) -> "Flow[X, X]":
        """For the functions that take a flow and a policy, or a closed flow and `None`."""
        if (policy is None) != self.is_closed:
            needs = "has no actions, so it takes no policy" if self.is_closed else "needs a policy"
            raise WiringError(f"{self!r} {needs}")
        return self if policy is None else self._under(policy)  # type: ignore[return-value]

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<continuous-time {self.name}: {self.generator.dom} -> {self.generator.cod}>"

    if not TYPE_CHECKING:  # A type checker should see no `>>` at all.

        def __rshift__(self, other: object) -> NoReturn:
            raise WiringError(f"{self!r} is not an optic. {self.advice}")

        __rrshift__ = __rshift__


SomeFlow: TypeAlias = Flow[Any, Any]
"""Inside the solvers, where the types of states and actions are forgotten."""


def require_states(dom: Ob[D], cod: Ob[X]) -> None:
    """Refuse a generator's `dom` unless it is its states, or pairs of them and actions."""
    if not isinstance(dom, Ob) or not isinstance(cod, Ob):
        raise WiringError(f"a generator needs the objects X @ A and X, not {dom!r} and {cod!r}")
    pairs = as_product(dom)
    if dom != cod and (pairs is None or pairs.left != cod):
        raise WiringError(
            "a generator goes from X @ A to X, or with no actions from X to X, but "
            f"{difference(dom if pairs is None else pairs.left, cod)}"
        )


def require_flow(process: object, time: object) -> None:
    if time is not None and not isinstance(process, Flow):
        raise WiringError("time= is for a flow. In discrete time, give steps=")


def nonnegative(given: Scalar, what: str) -> Real:
    """A time or a rate: a finite number of at least 0, or an expression that may be one."""
    value = constant(given, what)
    if value.is_negative if is_symbolic(value) else not 0 <= value < math.inf:
        raise ModelError(f"{what} is {brief(value)}, and must be finite and at least 0")
    checked: Real = value
    return checked
