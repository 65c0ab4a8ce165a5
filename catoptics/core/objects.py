"""Objects: the types of wires.

An object is typed by its elements, for the type checker, and compared by name and content at run
time. It belongs to no one category: a finite set is an object of Set, of Mark and of Conv.

>>> from catoptics import Finite
>>> Coin = Finite[str]("Coin", "HT")
>>> list(Coin @ Coin)
[('H', 'H'), ('H', 'T'), ('T', 'H'), ('T', 'T')]
>>> list((Coin @ Coin).where(lambda pair: pair[0] != pair[1]))
[('H', 'T'), ('T', 'H')]
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, overload

import numpy as np

from catoptics.core import alignment, limits
from catoptics.core.display import grouped
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.inputs import require_function
from catoptics.core.scalars import Numbers, Positions, Real, is_masked

if TYPE_CHECKING:
    from numpy.typing import NDArray

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")

_COUNTLESS = 10**100  # Sizes saturate here, so that a deep tensor does no long arithmetic.
_BATCH = 8_192


class Pair(Generic[X, Xb]):
    """The element type of an optic's boundary: `X` runs forward and `Xb` runs back."""


class Ob(Generic[A]):
    """An object whose elements have the type `A`."""

    size: int | None = None
    """How many elements it has, if finitely many."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ModelError(f"an object's name comes first, and is text, not {reprlib.repr(name)}")
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    @overload
    def __matmul__(  # type: ignore[overload-overlap]
        self: Ob[Pair[X, Xb]], other: Ob[Pair[Y, Yb]]
    ) -> Ob[Pair[tuple[X, Y], tuple[Xb, Yb]]]: ...
    @overload
    def __matmul__(self, other: Ob[B]) -> Ob[tuple[A, B]]: ...
    def __matmul__(self, other: SomeOb) -> SomeOb:
        if not isinstance(other, Ob):
            return NotImplemented
        if isinstance(self, Boundary) or isinstance(other, Boundary):
            (x, x_back), (y, y_back) = self._halves(), other._halves()
            return Boundary(Product(x, y), Product(x_back, y_back))
        return Product(self, other)

    @property
    def forward(self: Ob[Pair[X, Xb]]) -> Ob[X]:
        """The forward half of an optic's boundary."""
        return self._halves()[0]

    @property
    def backward(self: Ob[Pair[X, Xb]]) -> Ob[Xb]:
        """The backward half of an optic's boundary."""
        return self._halves()[1]

    def _halves(self) -> tuple[SomeOb, SomeOb]:
        raise WiringError(f"{self} is not the boundary of an optic")

    def where(
        self, keep: Callable[[A], object] | NDArray[np.bool_], name: str | None = None
    ) -> Ob[A]:
        """The sub-object of the elements that pass a test, or that a Boolean array marks."""
        if callable(keep):
            require_function(keep, "the test", f"an element of {self}")
            mask = np.fromiter(map(bool, map(keep, self)), dtype=bool, count=len(self))
        else:
            mask = self.flat(keep, "the mask")
            if mask.dtype != bool:
                for position, flag in enumerate(mask.tolist()):
                    if not isinstance(flag, bool | np.bool_):
                        raise ModelError(
                            f"a mask over {self} must be Boolean, "
                            f"and has {flag!r} for {self.label(position)!r}"
                        )
        return restricted(self, np.flatnonzero(mask), name)

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes of its factors: the shape of an array with one entry for each element."""
        return tuple(len(factor) for factor in self.factors())

    def factors(self) -> list[SomeOb]:
        """The objects that it is the tensor of, left to right."""
        found, pending = [], [self]
        while pending:
            ob = pending.pop()
            if isinstance(ob, Product):
                pending += ob.right, ob.left
            else:
                found.append(ob)
        return found

    def sides(self) -> Sequence[alignment.Axis]:
        """The two sides of the product that it is, or is part of, if any."""
        return ()

    def flat(self, given: object, what: str) -> Numbers:
        """A user's array over this object, in the order of its elements. It may be a view."""
        array = self._flat(given, what)
        if is_masked(array):
            raise ModelError(
                f"{what} is masked at {self.label(int(np.ma.getmaskarray(array).argmax()))!r}. "
                "Say what a masked entry stands for, with .filled(value)"
            )
        return np.asarray(array)

    def _flat(self, given: object, what: str) -> Numbers:
        array = alignment.vector(given, what, self)
        if not _groups(array.shape, self.shape):
            raise ModelError(f"{what} has shape {array.shape}, but {self} has shape {self.shape}")
        return array.reshape(-1)

    def __len__(self) -> int:
        if self.size is None:
            raise WiringError(f"{self} is not a finite set, so its elements cannot be listed")
        if self.size > limits.ELEMENTS.most:  # Spelling the name takes longer than all the rest.
            limits.ELEMENTS.check(self.size, f"Listing {self}")
        return self.size

    def __iter__(self) -> Iterator[A]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[A]]:
        """Its elements, a few thousand at a time."""
        size = len(self)
        firsts = range(0, size, _BATCH)
        return (self.labels(np.arange(first, min(first + _BATCH, size))) for first in firsts)

    def __contains__(self, element: object) -> bool:
        return True

    def __bool__(self) -> bool:
        return True

    def index(self, label: A) -> int:
        """The position of an element."""
        try:
            return self._index(label)
        except (LookupError, TypeError, ValueError):
            raise self._stranger(label) from None

    def positions(self, labels: Sequence[A], blame: Callable[[int], str] = "".format) -> Positions:
        """The positions of many elements. `blame` says where the k-th came from, for an error."""
        limits.POSITIONS.check(self.size or len(self), f"Numbering {self}")
        try:
            return self._positions(labels)
        except (LookupError, TypeError, ValueError):
            k = next(k for k, label in enumerate(labels) if label not in self)
            raise self._stranger(labels[k], blame(k)) from None

    def _stranger(self, label: object, blame: str = "") -> ModelError:
        near = self._rounded(label)
        hint = f". It differs from {near!r} only by rounding" if near in self else ""
        return ModelError(f"{label!r} is not an element of {self}{blame}{hint}")

    def _rounded(self, label: object) -> object:
        """`label`, with each float moved to an element that is all but equal, if there is one."""
        return label

    def label(self, position: int) -> A:
        """The element at a position."""
        return self.labels(np.array([position]))[0]

    def labels(self, positions: Positions) -> list[A]:
        """The elements at many positions."""
        raise WiringError(f"{self} is not a finite set")

    def _index(self, label: object) -> int:
        raise WiringError(f"{self} is not a finite set")

    def _positions(self, labels: Sequence[object]) -> Positions:
        return np.fromiter(map(self._index, labels), dtype=np.int64, count=len(labels))

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        size = "" if self.size is None else f", {self.size:.6g} elements"
        return f"<object {self.name}{size}>"


SomeOb: TypeAlias = Ob[Any]


def _groups(shape: tuple[int, ...], sizes: tuple[int, ...]) -> bool:
    """Whether `shape` comes from `sizes` by merging neighbours, so that no axis is transposed."""
    ends, offered = (np.cumprod((1, *axes)).tolist() for axes in (shape, sizes))
    return ends[-1] == offered[-1] and set(ends) <= set(offered)


class Space(Ob[A]):
    """A Euclidean space. Two are equal when their names and dimensions agree."""

    def __init__(self, name: str, dimension: int = 1) -> None:
        super().__init__(name)
        if not isinstance(dimension, int | np.integer) or dimension < 0:
            raise ModelError(f"the dimension of {name} is {dimension!r}, not a whole number")
        self.dimension = int(dimension)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and (self.name, self.dimension) == (
            other.name,
            other.dimension,
        )

    def __hash__(self) -> int:
        return hash((self.name, self.dimension))

    def __repr__(self) -> str:
        return f"<space {self.name}, dimension {self.dimension}>"


R = Space[Real]("R")
"""The real line, which carries payoffs back."""


class Product(Ob[tuple[A, B]]):
    """The tensor `left @ right`. Its pairs are listed with `right` varying fastest."""

    def __init__(self, left: Ob[A], right: Ob[B]) -> None:
        self.left, self.right = left, right
        if left.size is not None and right.size is not None:
            self.size = min(left.size * right.size, _COUNTLESS)

    @property
    def name(self) -> str:
        return self._spelled(depth=8)

    def _spelled(self, depth: int) -> str:
        if depth == 0:
            return "..."
        left, right = (
            ob._spelled(depth - 1) if isinstance(ob, Product) else grouped(ob.name)
            for ob in (self.left, self.right)
        )
        return f"{left} @ ({right})" if isinstance(self.right, Product) else f"{left} @ {right}"

    def __eq__(self, other: object) -> bool:
        pending: list[tuple[object, object]] = [(self, other)]
        while pending:
            one, two = pending.pop()
            if one is two:
                continue
            if isinstance(one, Product):
                if not isinstance(two, Product):
                    return False
                pending += (one.left, two.left), (one.right, two.right)
            elif one != two:
                return False
        return True

    def __hash__(self) -> int:
        return hash(tuple(self.factors()))

    def __contains__(self, element: object) -> bool:
        pending: list[tuple[SomeOb, object]] = [(self, element)]
        while pending:
            ob, part = pending.pop()
            if not isinstance(ob, Product):
                if part not in ob:
                    return False
            elif isinstance(part, tuple) and len(part) == 2:
                pending += (ob.left, part[0]), (ob.right, part[1])
            else:
                return False
        return True

    def labels(self, positions: Positions) -> list[tuple[A, B]]:
        left, right = np.divmod(positions.astype(np.int64), self.right.size or len(self.right))
        return list(zip(self.left.labels(left), self.right.labels(right), strict=True))

    def sides(self) -> tuple[Ob[A], Ob[B]]:
        return self.left, self.right

    def _rounded(self, label: object) -> object:
        if not isinstance(label, tuple) or len(label) != 2:
            return label
        return self.left._rounded(label[0]), self.right._rounded(label[1])

    def _index(self, label: object) -> int:
        if not isinstance(label, tuple):
            raise TypeError(label)
        left, right = label
        return self.left._index(left) * (self.right.size or 0) + self.right._index(right)

    def _positions(self, labels: Sequence[Any]) -> Positions:
        if not all(issubclass(kind, tuple) for kind in set(map(type, labels))):
            raise TypeError(labels)
        left = self.left._positions([left for left, _ in labels])
        left *= self.right.size or 0
        left += self.right._positions([pair[1] for pair in labels])
        return left


class Listed(Ob[A]):
    """An object whose elements can be looked up."""

    def __contains__(self, element: object) -> bool:
        try:
            self._index(element)
        except (LookupError, TypeError, ValueError):
            return False
        return True


class Sub(Listed[A]):
    """Some of the elements of `whole`, in its order: those at the positions `kept`."""

    size: int

    def __init__(self, whole: Ob[A], kept: Positions, name: str | None = None) -> None:
        super().__init__(name or f"({whole} where legal)")
        self.whole, self.kept, self.size = whole, kept, len(kept)

    def labels(self, positions: Positions) -> list[A]:
        return self.whole.labels(self.kept[positions])

    def sides(self) -> Sequence[alignment.Axis]:
        return self.whole.sides()

    def _flat(self, given: object, what: str) -> Numbers:
        """An array over this object, or over the whole, whose other entries are ignored."""
        shape = alignment.shape(given, what)
        if shape in ((self.size,), (self.size, 1)):
            return super()._flat(given, what)
        return self.whole._flat(given, what)[self.kept]

    def _rounded(self, label: object) -> object:
        return self.whole._rounded(label)

    def find(self, positions: Positions) -> Positions:
        """Where these positions of the whole stand in the sub-object, or -1."""
        found = np.searchsorted(self.kept, positions).clip(max=self.size - 1)
        return np.where(self.kept[found] == positions, found, -1)

    def _index(self, label: object) -> int:
        position = self.whole._index(label)
        found = int(self.kept.searchsorted(position))
        if self.kept[found] != position:
            raise KeyError(label)
        return found

    def _positions(self, labels: Sequence[object]) -> Positions:
        found = self.find(self.whole._positions(labels))
        if (found < 0).any():
            raise KeyError(labels)
        return found

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Sub)
            and self.whole == other.whole
            and np.array_equal(self.kept, other.kept)
        )

    def __hash__(self) -> int:
        return hash((self.whole, self.size))


def restricted(ob: Ob[A], positions: Positions, name: str | None = None) -> Ob[A]:
    """The sub-object at these increasing positions; `ob` itself if that is all of it."""
    if len(positions) == ob.size:
        return ob
    if len(positions) == 0:
        raise ModelError(f"no element of {ob} is legal, not even {ob.label(0)!r}")
    if isinstance(ob, Sub):
        return Sub(ob.whole, ob.kept[positions], name)
    return Sub(ob, positions, name)


class Hom(Ob[Callable[[A], B]]):
    """The internal hom `[source, target]` of a closed category: its arrows, as one object."""

    def __init__(self, source: Ob[A], target: Ob[B]) -> None:
        self._name, self.source, self.target = f"[{source}, {target}]", source, target

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Hom)
            and type(self) is type(other)
            and (self.source, self.target) == (other.source, other.target)
        )

    def __hash__(self) -> int:
        return hash((self.source, self.target))


class Boundary(Ob[Pair[X, Xb]]):
    """An object of a category of optics: one object going forward and one coming back."""

    def __init__(self, forward: Ob[X], backward: Ob[Xb]) -> None:
        self._forward, self._backward = forward, backward

    @property
    def name(self) -> str:
        return f"({self._forward}, {self._backward})"

    def _halves(self) -> tuple[SomeOb, SomeOb]:
        return self._forward, self._backward

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boundary) and self._halves() == other._halves()

    def __hash__(self) -> int:
        return hash(self._halves())
