"""Category < Monoidal < Markov < Conditionals < Cartesian, closed categories, and functors.

Composites and wirings are the same data in every category. A category adds its own generators and
says what an arrow means: its value at an element, and when two are equal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from operator import rshift
from types import GenericAlias
from typing import TYPE_CHECKING, Generic, TypeVar, overload

from catoptics.core import terms, wiring
from catoptics.core.arrows import Arrow, Sense, SomeArrow, difference
from catoptics.core.errors import WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.inputs import require_function
from catoptics.core.objects import Boundary, Hom, Ob, Product, SomeOb
from catoptics.core.scalars import Scalar
from catoptics.core.wiring import Wiring

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
P = TypeVar("P")

if TYPE_CHECKING:  # Before Python 3.13, a default needs a package that we would rather not load.
    import typing_extensions

    O = typing_extensions.TypeVar("O", default=None)
else:
    O = TypeVar("O")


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
        self.check(dom)
        self.check(cod)
        route = Wiring.traced(dom, cod, shuffle)
        if not isinstance(self, Markov) and not route.is_permutation(dom):
            raise WiringError(f"{self} cannot copy or drop wires, as this wiring of {dom} does")
        return self.generator(dom, cod, route, name)

    def swap(self, left: Ob[A], right: Ob[B]) -> Arrow[C, tuple[A, B], tuple[B, A]]:
        """The symmetry."""
        self.check(left)
        self.check(right)
        return self.generator(left @ right, right @ left, wiring.SWAP, "swap")


class Markov(Monoidal[C]):
    """A monoidal category whose wires can be copied and discarded; only discarding is natural."""

    def copy(self, ob: Ob[A]) -> Arrow[C, A, tuple[A, A]]:
        self.check(ob)
        return self.generator(ob, ob @ ob, wiring.COPY, "copy")

    def discard(self, ob: Ob[A]) -> Arrow[C, A, Unit]:
        return self.generator(ob, I, wiring.DISCARD, "discard")

    def graph(self, arrow: Arrow[C, A, B]) -> Arrow[C, A, tuple[A, B]]:
        """Run `arrow`, and keep its input beside its output."""
        self.require(arrow, "graph")
        return self.copy(arrow.dom) >> self.id(arrow.dom) @ arrow


class Conditionals(Markov[C]):
    """A Markov category in which two outputs can be drawn in turn: y, and then m given y."""

    @abstractmethod
    def conditional(self, joint: Arrow[C, A, tuple[D, B]]) -> Arrow[C, tuple[A, B], D]:
        """`X @ Y -> M`, for `X -> M @ Y`. It is unique only at the pairs that can occur."""

    @abstractmethod
    def disintegrate(
        self, joint: Arrow[C, A, tuple[D, B]]
    ) -> tuple[Arrow[C, A, tuple[object, B]], Arrow[C, object, D]]:
        """Split `X -> M @ Y` into `X -> S @ Y`, which depends only on the marginal, and `S -> M`.

        `S` holds just the pairs `(x, y)` that can occur, so the conditional on it is unique.
        """

    def invert(self, kernel: Arrow[C, A, B], prior: Arrow[C, Unit, A]) -> Arrow[C, B, A]:
        """Bayes' rule: the input of `kernel`, given its output, when `prior` draws that input."""
        self.require(kernel, "invert")
        self.require(prior, "invert")
        if prior.dom != I or prior.cod != kernel.dom:
            raise WiringError(
                f"to invert {kernel.signature}, the prior must be an arrow I -> {kernel.dom}, "
                f"not {prior.signature}"
            )
        return self._inverted(kernel, prior).named(f"{kernel}†")

    def _inverted(self, kernel: Arrow[C, A, B], prior: Arrow[C, Unit, A]) -> Arrow[C, B, A]:
        given = self.conditional(prior >> self.graph(kernel))
        beside_nothing = self.wire(kernel.cod, I @ kernel.cod, lambda y: ((), y))
        return beside_nothing >> given

    def _outputs(self, joint: Arrow[C, A, tuple[D, B]]) -> tuple[Ob[D], Ob[B]]:
        self.require(joint, "A conditional")
        if not isinstance(cod := joint.cod, Product):
            raise WiringError(f"a conditional needs an arrow X -> M @ Y, not {joint.signature}")
        return cod.left, cod.right


class Cartesian(Conditionals[C]):
    """A Markov category in which copying is natural too, so that `@` is the product.

    The input settles both outputs, so neither says any more about the other.
    """

    def conditional(self, joint: Arrow[C, A, tuple[D, B]]) -> Arrow[C, tuple[A, B], D]:
        other, seen = self._outputs(joint)
        forget = self.wire(joint.dom @ seen, joint.dom, lambda pair: pair[0])
        return forget >> joint >> self.wire(joint.cod, other, lambda pair: pair[0])

    def disintegrate(
        self, joint: Arrow[C, A, tuple[D, B]]
    ) -> tuple[Arrow[C, A, tuple[object, B]], Arrow[C, object, D]]:
        other, seen = self._outputs(joint)
        draw: SomeArrow = self.graph(joint >> self.wire(joint.cod, seen, lambda pair: pair[1]))
        rest: SomeArrow = joint >> self.wire(joint.cod, other, lambda pair: pair[0])
        return draw, rest


class Closed(Monoidal[C]):
    """A monoidal category in which the arrows `P @ A -> B` are the arrows `P -> [A, B]`."""

    @abstractmethod
    def hom(self, source: Ob[A], target: Ob[B]) -> Ob[Callable[[A], B]]:
        """The internal hom `[source, target]`."""

    @abstractmethod
    def evaluation(self, source: Ob[A], target: Ob[B]) -> Arrow[C, tuple[Callable[[A], B], A], B]:
        """`[source, target] @ source -> target`."""

    @abstractmethod
    def curried(self, arrow: Arrow[C, tuple[D, A], B], hom: Hom[A, B]) -> object:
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


@dataclass(frozen=True, eq=False, repr=False)
class Functor(Generic[C, D, O]):
    """A functor, given by what it does to generators and to objects. Without `on_object` it keeps
    every object, and `O` is `None`.

    A monoidal functor has `F(X @ Y) = F(X) @ F(Y)`, so `on_object` is asked only about factors,
    `I` among them. It carries each wiring over, and asks `on_generator` only about those that the
    target lacks, such as a copy. With `monoidal=False` only `>>` and identities are kept:
    `on_object` is also asked about products, and `on_generator` about tensors and wirings.

    >>> from catoptics import Finite, Set
    >>> Bit = Finite[int]("Bit", [0, 1])
    >>> def twice(f):
    ...     return Set.arrow(f.dom @ f.dom, f.cod @ f.cod, lambda xs: tuple(map(f, xs)))
    >>> pairs = Functor(Set, Set, twice, lambda x: x @ x, monoidal=False)
    >>> pairs(Set.copy(Bit))((0, 1))
    ((0, 0), (1, 1))
    """

    source: Category[C]
    target: Category[D]
    on_generator: Callable[[Arrow[C, object, object]], object]
    on_object: Callable[[Ob[object]], O] | None = None
    _: KW_ONLY
    monoidal: bool = True

    if not TYPE_CHECKING:  # So that `Functor[C, D]` may leave `O` out.
        __class_getitem__ = classmethod(GenericAlias)

    def __post_init__(self) -> None:
        if not isinstance(self.source, Category) or not isinstance(self.target, Category):
            raise WiringError(f"a functor joins two categories, such as Set and Mark: not {self}")
        require_function(self.on_generator, "on_generator", "an arrow")
        if self.on_object is not None:
            require_function(self.on_object, "on_object", "an object")

    def ob(self, ob: Ob[A]) -> Ob[object]:
        """The image of an object."""
        erased: SomeOb = ob
        if self.on_object is None:
            return erased
        if self.monoidal and isinstance(ob, Product):
            image: object = self.ob(ob.left) @ self.ob(ob.right)
        else:
            image = self.on_object(erased)
        if not isinstance(image, Ob):
            raise WiringError(f"{self} sends {ob} to {image!r}, which is no object")
        self.target.check(image)
        return image

    @overload
    def __call__(self: "Functor[C, D, None]", arrow: Arrow[C, A, B]) -> Arrow[D, A, B]: ...
    @overload
    def __call__(self, arrow: Arrow[C, A, B]) -> Arrow[D, object, object]: ...
    def __call__(self, arrow: Arrow[C, A, B]) -> object:
        self.source.require(arrow, repr(self))
        if self.monoidal:
            return terms.rebuilt(arrow, self._image)
        return reduce(rshift, map(self._image, terms.steps(arrow) or [self.source.id(arrow.dom)]))

    def _image(self, part: Arrow[C, object, object]) -> Arrow[D, object, object]:
        dom, cod, route = self.ob(part.dom), self.ob(part.cod), part.content
        if isinstance(route, Wiring):
            if route == wiring.IDENTITY or (self.monoidal and self.on_object is None):
                return self.target.generator(dom, cod, route, str(part))
            wires = part.dom.forward if isinstance(part.dom, Boundary) else part.dom
            has_it = isinstance(self.target, Markov) or route.is_permutation(wires)
            if self.monoidal and has_it and isinstance(self.target, Monoidal):
                return self.target.wire(dom, cod, route, str(part))
        image = self.on_generator(part)
        if not isinstance(image, Arrow) or image.category != self.target:
            raise WiringError(f"{self} sends {part} to {image!r}, not to an arrow of {self.target}")
        for found, wanted in (image.dom, dom), (image.cod, cod):
            if found != wanted:
                raise WiringError(
                    f"{self} sends {part.signature} to {image.signature}, but "
                    f"{difference(found, wanted)}. on_object says where it sends objects"
                )
        return image

    @overload
    def __rshift__(
        self: "Functor[C, D, None]", other: "Functor[D, E, P]"
    ) -> "Functor[C, E, P]": ...
    @overload
    def __rshift__(self, other: "Functor[D, E, P]") -> "Functor[C, E, Ob[object]]": ...
    def __rshift__(self, other: "Functor[D, E, P]") -> object:
        """This functor, then `other`."""
        if not isinstance(other, Functor):
            return NotImplemented
        if self.target != other.source:
            raise WiringError(f"cannot compose {self} with {other}")
        moves = self.on_object or other.on_object
        return _Composite(
            self.source,
            other.target,
            lambda part: other(self(part)),
            (lambda ob: other.ob(self.ob(ob))) if moves else None,
            monoidal=self.monoidal and other.monoidal,
        )

    def __repr__(self) -> str:
        return f"the functor {self.source} -> {self.target}"


class _Composite(Functor[C, D, O]):
    """Its two parts decide about wirings, since the first may turn a copy into something else."""

    def _image(self, part: Arrow[C, object, object]) -> Arrow[D, object, object]:
        image = self.on_generator(part)
        assert isinstance(image, Arrow)
        return image
