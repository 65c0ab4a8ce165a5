"""Mixed optics, for any two actions of one monoidal category.

An optic `(X, X') -> (Y, Y')` is a residual M, a forward pass `X -> M • Y` and a backward pass
`M • Y' -> X'`, up to sliding an arrow along M. Composition tensors the residuals.

>>> from catoptics import Finite, Set
>>> Bit = Finite[int]("Bit", [0, 1])
>>> xor = Set.arrow(Bit @ Bit, Bit, lambda bits: bits[0] ^ bits[1])
>>> lens = optic(Set.copy(Bit), xor)
>>> representative(lens >> lens).residual
<object Bit @ Bit, 4 elements>
>>> lens >> lens == lens.category.id(lens.dom)
True
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from catoptics.core import terms
from catoptics.core.actegories import Actegory, SelfAction, TensorAction
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.categories import Category, Monoidal
from catoptics.core.errors import UndecidedError, WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Boundary, Ob, Pair, Product, SomeOb
from catoptics.core.scalars import Scalar
from catoptics.core.wiring import Wiring
from catoptics.optics.representatives import (
    Derived,
    Representative,
    acted_on,
    composed,
    of_generator,
    tensored,
)

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
M = TypeVar("M")
O = TypeVar("O")
P = TypeVar("P")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")

Optic: TypeAlias = Arrow[O, Pair[X, Xb], Pair[Y, Yb]]
"""An arrow `(X, Xb) -> (Y, Yb)` of the category of optics `O`."""


class Optics(Monoidal["Optics[M, C, D]"], Generic[M, C, D]):
    """The optics whose residuals lie in M, forward passes in C and backward passes in D."""

    def __init__(
        self, forward: Actegory[M, C], backward: Actegory[M, D], *, combs_decide: bool = False
    ) -> None:
        """`combs_decide` claims that equal combs make equal optics, which needs a proof."""
        if forward.acting != backward.acting:
            raise WiringError(f"{forward} and {backward} are not actions of one category")
        self.forward, self.backward, self.combs_decide = forward, backward, combs_decide
        self.has_tensor = forward.category.has_tensor and backward.category.has_tensor

    def optic(
        self,
        forward: Arrow[C, X, tuple[P, Y]],
        backward: Arrow[D, tuple[P, Yb], Xb],
        name: str | None = None,
    ) -> Optic[Optics[M, C, D], X, Xb, Y, Yb]:
        """The optic with these passes. Their residuals must agree, and are then hidden."""
        self.forward.category.require(forward, "A forward pass")
        self.backward.category.require(backward, "A backward pass")
        emitted, received = forward.cod, backward.dom
        if not isinstance(emitted, Product) or not isinstance(received, Product):
            raise WiringError(
                f"an optic needs passes X -> M @ Y and M @ Y' -> X', with the residual M first, "
                f"not {forward.signature} and {backward.signature}"
            )
        if emitted.left != received.left:
            raise WiringError(
                f"the residuals of {forward.signature} and {backward.signature} differ: "
                f"{difference(emitted.left, received.left)}"
            )
        dom, cod = Boundary(forward.dom, backward.cod), Boundary(emitted.right, received.right)
        triple = Representative(emitted.left, forward, backward)
        return Arrow(self, dom, cod, triple, name or "λ", backward.sense)

    def check(self, ob: Ob[A]) -> None:
        if not isinstance(ob, Boundary):
            raise WiringError(f"an object of {self} is a Boundary(forward, backward), not {ob!r}")

    @property
    def unit_object(self) -> Ob[Pair[Unit, Unit]]:
        return Boundary(I, I)

    def wire(
        self, dom: Ob[A], cod: Ob[B], shuffle: Callable[[A], B], name: str = "wire"
    ) -> Arrow[Optics[M, C, D], A, B]:
        """Permute the forward wires, and the backward wires with them."""
        self.check(dom)
        self.check(cod)
        ends: tuple[SomeOb, SomeOb] = dom, cod
        for source, target in (end.forward for end in ends), (end.backward for end in ends):
            if not (route := Wiring.traced(source, target, shuffle)).is_permutation(source):
                raise WiringError(f"optics cannot copy or drop wires, as this wiring of {dom} does")
        return self.generator(dom, cod, route, name)

    @property
    def has_combs(self) -> bool:
        """Whether the backward category can run both passes."""
        return isinstance(self.forward, SelfAction) and isinstance(self.backward, TensorAction)

    @property
    def expectation(self) -> TensorAction[C, D]:
        """The action on backward passes, where it embeds the forward category."""
        if not self.has_combs:
            raise WiringError(
                f"in {self}, the forward category does not act on itself by its tensor"
            )
        assert isinstance(self.backward, TensorAction)
        return self.backward

    def equal(self, f: Arrow[Optics[M, C, D], A, B], g: Arrow[Optics[M, C, D], A, B]) -> bool:
        """Sliding keeps the comb, so different combs refute equality in any category."""
        return self._compared(f, g, lambda one, two: one == two)

    def close(
        self,
        f: Arrow[Optics[M, C, D], A, B],
        g: Arrow[Optics[M, C, D], A, B],
        rtol: float,
        atol: float,
    ) -> bool:
        return self._compared(f, g, lambda one, two: one.isclose(two, rtol=rtol, atol=atol))

    def _compared(
        self, f: SomeArrow, g: SomeArrow, same: Callable[[SomeArrow, SomeArrow], bool]
    ) -> bool:
        doubt = UndecidedError(
            f"nothing tells {f} from {g}, but in {self} that is not known to make them equal. "
            "Compare comb(f) == comb(g), or use acts_like"
        )
        try:
            if self.has_combs and not same(comb(f), comb(g)):
                return False
            if self.has_combs and self.combs_decide:
                return True
        except UndecidedError as undecided:
            doubt = undecided
        one, two = representative(f), representative(g)
        if same(one.forward, two.forward) and same(one.backward, two.backward):
            return True
        raise doubt

    def collapse(self, arrow: Arrow[Optics[M, C, D], A, B]) -> Arrow[Optics[M, C, D], A, B]:
        triple = representative(arrow)
        forward = self.forward.category.collapse(triple.forward)
        whole: SomeArrow = self.optic(forward, self.backward.category.collapse(triple.backward))
        return whole.named(str(arrow))

    def pull(self, optic: Arrow[Optics[M, C, D], A, B], value: object) -> object:
        """K on a Python function, where the category has a closed form for that; or `None`."""
        return None

    def symbols(self, generator: Arrow[Optics[M, C, D], A, B]) -> frozenset[Scalar]:
        if not isinstance(triple := generator.content, Representative):
            return frozenset()
        if isinstance(triple, Derived):
            return frozenset().union(*(part.symbols for part in triple.recipe.parts))
        return triple.forward.symbols | triple.backward.symbols

    def substitute(
        self, generator: Arrow[Optics[M, C, D], A, B], bindings: Mapping[Scalar, Scalar]
    ) -> Arrow[Optics[M, C, D], A, B]:
        if not isinstance(triple := generator.content, Representative):
            return generator
        if isinstance(triple, Derived):
            make, parts, _ = triple.recipe
            return (
                make(*(part.subs(bindings) for part in parts)) if generator.symbols else generator
            )
        fixed: SomeArrow = self.optic(triple.forward.subs(bindings), triple.backward.subs(bindings))
        return fixed

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Optics)
            and type(self) is type(other)
            and (self.forward, self.backward) == (other.forward, other.backward)
        )

    def __hash__(self) -> int:
        return hash((self.forward, self.backward))

    def __repr__(self) -> str:
        passes = dict.fromkeys(str(action.category) for action in (self.forward, self.backward))
        return f"Optic({', '.join(passes)})"


SomeOptics: TypeAlias = Optics[Any, Any, Any]


def optics_of(arrow: SomeArrow) -> SomeOptics:
    """The category of an arrow that must be an optic."""
    if not isinstance(arrow, Arrow) or not isinstance(arrow.category, Optics):
        if isinstance(arrow, Sequence) and not isinstance(arrow, str):
            raise WiringError(
                f"a {type(arrow).__name__} is not an optic, and this takes one model. A list with "
                "a model for each period goes to solve_horizon, and its plan to simulate"
            )
        advice = getattr(arrow, "advice", "Lift an arrow with stage or optic")
        raise WiringError(f"{arrow!r} is not an optic. {advice}")
    return arrow.category


def representative(optic: Arrow[O, A, B]) -> Representative:
    """The triple that the definitions of `>>` and `@` give: the reference for every fast form."""
    optics = optics_of(optic)
    triple: Representative = terms.fold(
        optic, partial(of_generator, optics), partial(composed, optics), partial(tensored, optics)
    )
    return triple


def comb(optic: Arrow[O, A, B]) -> SomeArrow:
    """Both passes as one arrow `X @ Y' -> Y @ X'`, in which the residual cannot be seen."""
    action, triple = optics_of(optic).expectation, representative(optic)
    y, y_back = acted_on(triple.forward.cod), acted_on(triple.backward.dom)
    emit = action.lift(triple.forward, y_back)
    turned = Product(y, triple.backward.dom)
    turn = action.coherence(emit.cod, turned, lambda w: (w[0][1], (w[0][0], w[1])))
    return emit >> turn >> action.whisker(y, triple.backward)


_known: dict[tuple[object, object], SomeOptics] = {}


def register(optics: Optics[C, C, D]) -> Optics[C, C, D]:
    """Make these the optics that `optic` builds from passes in their two categories."""
    _known[optics.forward.category, optics.backward.category] = optics
    return optics


def optics_between(forward: Category[C], backward: Category[D]) -> Optics[C, C, D]:
    """The optics with passes in these categories. Every monoidal category acts on itself."""
    if (forward, backward) in _known:
        return _known[forward, backward]
    if forward != backward or not isinstance(forward, Monoidal):
        raise WiringError(
            f"{forward} does not act on {backward}, so no optic has these passes. "
            "Embed one of them, as with Mark.embed"
        )
    action: Any = SelfAction(forward)
    return Optics(action, action)


def optic(
    forward: Arrow[C, X, tuple[P, Y]],
    backward: Arrow[D, tuple[P, Yb], Xb],
    name: str | None = None,
) -> Optic[Optics[C, C, D], X, Xb, Y, Yb]:
    """The optic `(M, forward, backward)`, whose residual M comes first in both passes."""
    if not isinstance(forward, Arrow) or not isinstance(backward, Arrow):
        raise WiringError(f"an optic is made of two arrows, not of {forward!r} and {backward!r}")
    return optics_between(forward.category, backward.category).optic(forward, backward, name)
