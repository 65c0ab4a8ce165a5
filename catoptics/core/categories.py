"""Category < Monoidal < Markov < Cartesian, closed categories, and functors.

Composites and wirings are the same data in every category. A category adds its own generators and
says what an arrow means: its value at an element, and when two are equal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from catoptics.core import terms, wiring
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Hom, Ob, Product
from catoptics.core.scalars import Scalar
from catoptics.core.wiring import Wiring

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")


class Category(ABC, Generic[C]):
    """Identities and an associative `>>`. A subclass tags its arrows with itself, as `C`."""

    has_tensor = False

    def id(self, ob: Ob[A]) -> Arrow[C, A, A]:
        """The identity on `ob`."""
        return self.generator(ob, ob, wiring.IDENTITY, "id")

    def generator(
        self, dom: Ob[A], cod: Ob[B], content: object, name: str, sense: Sense | None = None
    ) -> Arrow[C, A, B]:
        """A new arrow holding this category's own data; its constructors end in this call."""
        self.check(dom)
        self.check(cod)
        return Arrow(self, dom, cod, content, name, sense)

    def check(self, ob: Ob[A]) -> None:
        """Refuse what is not an object of this category."""
        if not isinstance(ob, Ob):
            raise WiringError(f"{self} needs an object, such as Finite(name, labels), not {ob!r}")

    def require(self, arrow: Arrow[C, A, B], user: str) -> None:
        """Refuse what is not an arrow of this category."""
        if not isinstance(arrow, Arrow) or arrow.category != self:
            raise WiringError(f"{user} needs an arrow of {self}, not {arrow!r}")

    @abstractmethod
    def equal(self, f: Arrow[C, A, B], g: Arrow[C, A, B]) -> bool:
        """Whether two parallel arrows are equal. Raises `UndecidedError` if it cannot tell."""

    def close(self, f: Arrow[C, A, B], g: Arrow[C, A, B], rtol: float, atol: float) -> bool:
        """Whether they are equal up to rounding."""
        return self.equal(f, g)

    def apply(self, arrow: Arrow[C, A, B], element: A) -> object:
        """What `arrow(element)` gives."""
        raise WiringError(f"{arrow!r} cannot be called on an element")

    def collapse(self, arrow: Arrow[C, A, B]) -> Arrow[C, A, B]:
        """The same arrow as one generator, which has forgotten how it was built."""
        return arrow

    def symbols(self, generator: Arrow[C, A, B]) -> frozenset[Scalar]:
        """The free parameters of one generator."""
        return frozenset()

    def substitute(
        self, generator: Arrow[C, A, B], bindings: Mapping[Scalar, Scalar]
    ) -> Arrow[C, A, B]:
        """One generator with its parameters fixed."""
        return generator

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return type(self).__name__.removesuffix("Cat")


class Monoidal(Category[C]):
    """A symmetric tensor `@` with the unit `I`. It is not strict: `wire` regroups."""

    has_tensor = True

    def wire(
        self, dom: Ob[A], cod: Ob[B], shuffle: Callable[[A], B], name: str = "wire"
    ) -> Arrow[C, A, B]:
        """The arrow that rearranges wires as `shuffle` rearranges tuples.

        In a Markov category it may also copy and drop them.
        """
        route = Wiring.traced(dom, cod, shuffle)
        if not isinstance(self, Markov) and not route.is_permutation(dom):
            raise WiringError(f"{self} cannot copy or drop wires, as this wiring of {dom} does")
        return self.generator(dom, cod, route, name)

    def swap(self, left: Ob[A], right: Ob[B]) -> Arrow[C, tuple[A, B], tuple[B, A]]:
        """The symmetry."""
        return self.generator(left @ right, right @ left, wiring.SWAP, "swap")


class Markov(Monoidal[C]):
    """A monoidal category whose wires can be copied and discarded; only discarding is natural."""

    def copy(self, ob: Ob[A]) -> Arrow[C, A, tuple[A, A]]:
        return self.generator(ob, ob @ ob, wiring.COPY, "copy")

    def discard(self, ob: Ob[A]) -> Arrow[C, A, Unit]:
        return self.generator(ob, I, wiring.DISCARD, "discard")

    def graph(self, arrow: Arrow[C, A, B]) -> Arrow[C, A, tuple[A, B]]:
        """Run `arrow`, and keep its input beside its output."""
        return self.copy(arrow.dom) >> self.id(arrow.dom) @ arrow


class Cartesian(Markov[C]):
    """A Markov category in which copying is natural too, so that `@` is the product."""


class Closed(Monoidal[C]):
    """A monoidal category in which the arrows `P @ A -> B` are the arrows `P -> [A, B]`."""

    @abstractmethod
    def hom(self, source: Ob[A], target: Ob[B]) -> Ob[Callable[[A], B]]:
        """The internal hom `[source, target]`."""

    @abstractmethod
    def evaluation(self, source: Ob[A], target: Ob[B]) -> Arrow[C, tuple[Callable[[A], B], A], B]:
        """`[source, target] @ source -> target`."""

    @abstractmethod
    def curried(self, arrow: SomeArrow, hom: Hom[A, B]) -> object:
        """The content of the generator `curry(arrow)`."""

    def curry(self, arrow: Arrow[C, tuple[D, A], B]) -> Arrow[C, D, Callable[[A], B]]:
        self.require(arrow, "curry")
        if not isinstance(dom := arrow.dom, Product):
            raise WiringError(f"curry needs an arrow P @ A -> B, not {arrow.signature}")
        hom = self.hom(dom.right, arrow.cod)
        assert isinstance(hom, Hom)
        content = self.curried(arrow, hom)
        return self.generator(dom.left, hom, content, f"curry({arrow})", arrow.sense)

    def uncurry(self, arrow: Arrow[C, D, Callable[[A], B]]) -> Arrow[C, tuple[D, A], B]:
        self.require(arrow, "uncurry")
        if not isinstance(hom := arrow.cod, Hom):
            raise WiringError(f"uncurry needs an arrow P -> [A, B], not {arrow.signature}")
        source: Ob[A] = hom.source
        return arrow @ self.id(source) >> self.evaluation(source, hom.target)


@dataclass(frozen=True, eq=False)
class Functor(Generic[C, D]):
    """A strict monoidal functor that keeps objects, given by what it does to generators."""

    source: Category[C]
    target: Category[D]
    on_generator: Callable[[SomeArrow], SomeArrow]

    def __call__(self, arrow: Arrow[C, A, B]) -> Arrow[D, A, B]:
        self.source.require(arrow, repr(self))
        return terms.rebuilt(arrow, self._image)

    def _image(self, part: SomeArrow) -> SomeArrow:
        if isinstance(part.content, Wiring):
            return self.target.generator(part.dom, part.cod, part.content, str(part))
        return self.on_generator(part)

    def __rshift__(self, other: "Functor[D, E]") -> "Functor[C, E]":
        return Functor(self.source, other.target, lambda part: other(self(part)))

    def __repr__(self) -> str:
        return f"the functor {self.source} -> {self.target}"
