"""What the two methods on a grid have in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Generic, NoReturn, Self, TypeVar

from catoptics.core.errors import WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Real
from catoptics.semantics.grids.problem import GridAnswer, GridProblem
from catoptics.semantics.interface import Semantics

A = TypeVar("A")
P = TypeVar("P")
V = TypeVar("V")
X = TypeVar("X")
Y = TypeVar("Y")


class GridSemantics(Semantics[V, P], Generic[X, A, V, P]):
    problem: GridProblem[X, A]

    @abstractmethod
    def change(self, old: V, new: V) -> float:
        """The largest relative difference."""

    @abstractmethod
    def refinements(self, answer: GridAnswer[X, A]) -> list[Self]:
        """The same with a finer scan or quadrature, where that may better its answer."""

    @abstractmethod
    def lasting(self, value: V) -> GridAnswer[X, A]:
        """The answer over an infinite horizon, given the fixpoint."""

    @abstractmethod
    def before(self, future: GridAnswer[X, A] | None) -> tuple[GridAnswer[X, A], V]:
        """The answer for the period before this one, or for the last, and how it is held."""

    def write(self, value: V, dom: Ob[Y]) -> Callable[[Y], Real]:
        self.write_policy(None)

    def write_policy(self, policy: object) -> NoReturn:
        raise WiringError("on a grid, values and policies are read from a GridAnswer")
