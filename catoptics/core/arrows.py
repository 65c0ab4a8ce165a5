"""The one arrow class.

An arrow remembers how it was built: it is a generator, which holds its category's data, or a
sequence or tensor of two arrows. Composing checks the wiring and computes nothing.

>>> from catoptics import Finite, Set
>>> N = Finite[int]("N", range(4))
>>> turn = Set.arrow(N, N, lambda n: (n + 1) % 4, name="turn")
>>> (turn >> turn) @ turn
<Set arrow (turn >> turn) @ turn: N @ N -> N @ N>
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, overload

from catoptics.core import terms
from catoptics.core.display import clipped, infix
from catoptics.core.errors import CatopticsError, ModelError, WiringError
from catoptics.core.finite import I, Sub
from catoptics.core.objects import Boundary, Ob, Pair, SomeOb
from catoptics.core.parameters import bindings
from catoptics.core.scalars import Scalar, require_tolerance
from catoptics.core.terms import Sequence, Tensor

if TYPE_CHECKING:
    from catoptics.categories.euc import EucCat
    from catoptics.categories.gauss import GaussCat, Normal
    from catoptics.categories.mark import Distribution, MarkCat
    from catoptics.categories.sets import SetCat
    from catoptics.categories.stoch import Measure, StochCat
    from catoptics.core.categories import Category

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
T = TypeVar("T")
U = TypeVar("U")
Ub = TypeVar("Ub")
V = TypeVar("V")
Vb = TypeVar("Vb")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


class Sense(Enum):
    """Whether the payoffs that an arrow adds are wanted. The value is the sign of the goal."""

    REWARD = 1
    COST = -1


class Arrow(Generic[C, A, B]):
    """An arrow `dom -> cod` of the category tagged `C`. Its category's methods construct it."""

    __slots__ = ("_views", "category", "cod", "content", "dom", "length", "name", "sense")

    def __init__(
        self,
        category: Category[C],
        dom: Ob[A],
        cod: Ob[B],
        content: object,
        name: str | None = None,
        sense: Sense | None = None,
        length: int = 1,
    ) -> None:
        if name is not None and not isinstance(name, str):
            raise ModelError(f"an arrow's name is text, not {clipped(repr(name))}")
        self.category, self.dom, self.cod = category, dom, cod
        self.content = content
        self.name, self.sense, self.length = name, sense, length
        self._views: dict[object, Any] | None = None

    def __rshift__(self, other: Arrow[C, B, D]) -> Arrow[C, A, D]:
        """This arrow, then `other`."""
        if not isinstance(other, Arrow):
            return NotImplemented
        sense = self._meets(other, ">>")
        if self.cod is not other.dom and self.cod != other.dom:
            raise WiringError(
                f"cannot compose {self.signature} with {other.signature}: "
                f"{difference(self.cod, other.dom)}"
            )
        length = self.length + other.length
        return Arrow(self.category, self.dom, other.cod, Sequence(self, other), None, sense, length)

    @overload
    def __matmul__(  # type: ignore[overload-overlap]
        self: Arrow[C, Pair[X, Xb], Pair[Y, Yb]], other: Arrow[C, Pair[U, Ub], Pair[V, Vb]]
    ) -> Arrow[C, Pair[tuple[X, U], tuple[Xb, Ub]], Pair[tuple[Y, V], tuple[Yb, Vb]]]: ...
    @overload
    def __matmul__(self, other: Arrow[C, D, E]) -> Arrow[C, tuple[A, D], tuple[B, E]]: ...
    def __matmul__(self, other: Arrow[C, D, E]) -> object:
        """This arrow beside `other`."""
        if not isinstance(other, Arrow):
            return NotImplemented
        sense = self._meets(other, "@")
        if not self.category.has_tensor:
            raise WiringError(
                f"{self.category} has no tensor, so {infix(self, '@', other)} means nothing"
            )
        dom, cod, length = self.dom @ other.dom, self.cod @ other.cod, self.length + other.length
        return Arrow(self.category, dom, cod, Tensor(self, other), None, sense, length)

    def _meets(self, other: Arrow[C, D, E], sign: str) -> Sense | None:
        if self.category is not other.category and self.category != other.category:
            raise WiringError(
                f"in {infix(self, sign, other)}, {self.signature} is an arrow of {self.category} "
                f"and {other.signature} one of {other.category}. {_way_to_meet(self, other)}"
            )
        if self.sense and other.sense and self.sense is not other.sense:
            raise WiringError(
                f"in {infix(self, sign, other)}, one has a reward and the other a cost. "
                "Write the cost as a negative reward"
            )
        return self.sense or other.sense

    @overload
    def __call__(self: Arrow[SetCat, A, B], element: A, /) -> B: ...
    @overload
    def __call__(self: Arrow[MarkCat, A, B], element: A, /) -> Distribution[B]: ...
    @overload
    def __call__(self: Arrow[EucCat, A, B], element: A, /) -> B: ...
    @overload
    def __call__(self: Arrow[GaussCat, A, B], element: A, /) -> Normal[B]: ...
    @overload
    def __call__(self: Arrow[StochCat, A, B], element: A, /) -> Measure[B]: ...
    @overload
    def __call__(self, element: A, /) -> object: ...
    def __call__(self, element: A, /) -> object:
        """What the arrow gives at one element."""
        return self.category.apply(self, element)

    def __eq__(self, other: object) -> bool:
        """Equality of meaning, however the two were built. It raises where that is undecided."""
        if not isinstance(other, Arrow):
            return NotImplemented
        return self._parallel(other) and self.category.equal(self, other)

    def isclose(self, other: Arrow[C, A, B], *, rtol: float = 1e-9, atol: float = 1e-12) -> bool:
        """Equality up to rounding, for arrows with floats in them."""
        if not isinstance(other, Arrow):
            raise WiringError(f"isclose compares {self} with an arrow, not {clipped(repr(other))}")
        rtol, atol = require_tolerance(rtol, "rtol"), require_tolerance(atol, "atol")
        return self._parallel(other) and self.category.close(self, other, rtol, atol)

    def _parallel(self, other: Arrow[C, A, B]) -> bool:
        opposed = {self.sense, other.sense} == set(Sense)
        ours, theirs = ((f.category, f.dom, f.cod) for f in (self, other))
        return ours == theirs and not opposed

    def named(self, name: str) -> Arrow[C, A, B]:
        """The same arrow, which errors and pictures show as one box with this name."""
        return Arrow(self.category, self.dom, self.cod, self.content, name, self.sense, self.length)

    @property
    def sign(self) -> int:
        """-1 if its payoffs are costs, and otherwise 1. Times this, more is always better."""
        return (self.sense or Sense.REWARD).value

    @property
    def symbols(self) -> frozenset[Scalar]:
        """Its free SymPy parameters."""
        return frozenset().union(*map(self.category.symbols, terms.generators(self)))

    @overload
    def subs(self, bindings: Mapping[T, Scalar], /) -> Arrow[C, A, B]: ...
    @overload
    def subs(self, symbol: object, value: Scalar, /) -> Arrow[C, A, B]: ...
    @overload
    def subs(self, /, **values: Scalar) -> Arrow[C, A, B]: ...
    def subs(self, /, *given: object, **values: Scalar) -> Arrow[C, A, B]:
        """Fix parameters, given as symbols or by name. The result is checked like a new arrow."""
        fixed = bindings(given, values, self.symbols, str(self))
        return terms.rebuilt(self, lambda part: self.category.substitute(part, fixed))

    def view(self, read: Callable[[Arrow[C, A, B]], T]) -> T:
        """`read(self)`, computed once: how a later package keeps its own form of an arrow."""
        if self._views is None:
            self._views = {}
        if read not in self._views:
            self._views[read] = read(self)
        known: T = self._views[read]
        return known

    def __reduce__(self) -> tuple[object, ...]:
        return terms.reduced(self)

    @property
    def signature(self) -> str:
        return f"{self}: {self.dom} -> {self.cod}"

    def __str__(self) -> str:
        return terms.spelled(self)

    def __repr__(self) -> str:
        return f"<{self.category} arrow {self.signature}>"


SomeArrow: TypeAlias = Arrow[Any, Any, Any]


def _way_to_meet(f: Arrow[C, A, B], g: Arrow[C, D, E]) -> str:
    """Advice for arrows of two categories. An embedding is named only once it is seen to apply."""
    optics = isinstance(f.dom, Boundary) + isinstance(g.dom, Boundary)
    if optics:
        lift = "Lift the bare arrow to an optic, with stage or policy"
        return lift if optics == 1 else "Build both optics from arrows of the same categories"
    for guest, host in (f, g.category), (g, f.category):
        with suppress(CatopticsError):
            if hasattr(host, "embed") and host.embed(guest.category.id(I)).category == host:
                return f"Embed one in the other's category: {host}.embed({guest})"
    return "Build both in one category"


def difference(one: SomeOb, two: SomeOb) -> str:
    """How two unequal objects differ, also when their names agree."""
    if isinstance(one, Boundary) and isinstance(two, Boundary):
        if one.forward == two.forward:
            return difference(one.backward, two.backward)
        return difference(one.forward, two.forward)
    if isinstance(two, Sub) and two.whole == one:
        left_out = next(element for element in one if element not in two)
        return (
            f"{two} leaves out part of {one}, such as {left_out!r}. "
            "Only a model's first stage may have illegal elements or a reward of -inf"
        )
    if one.name == two.name:
        for ours, theirs in zip(one.factors(), two.factors(), strict=False):
            if ours != theirs:
                return f"{ours!r} is not {theirs!r}"
    return f"{one} is not {two}"
