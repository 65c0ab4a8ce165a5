"""What the solvers see of K."""

from typing import Protocol, Self, TypeVar

V = TypeVar("V")


class Operator(Protocol[V]):
    """`K(optic)`, prepared for value functions that are held as `V`."""

    def __call__(self, value: V, /) -> V: ...

    def linearised(self, at: V, /) -> Self:
        """The affine operator that touches this one at `at`. Under the mean, that is itself."""

    def fixpoint(self, start: V, /) -> V:
        """The value of running a loop for ever. Raises `NoValueError` if it has none."""
