"""The triples that stand for optics, and the definitions of `>>` and `@` on them.

Both tensor the residuals. The rest is regrouping, by the coherence maps of the two actions.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from catoptics.core.arrows import SomeArrow
from catoptics.core.display import infix
from catoptics.core.finite import I
from catoptics.core.objects import Ob, Product, SomeOb
from catoptics.core.wiring import Wiring

if TYPE_CHECKING:
    from catoptics.optics.construction import SomeOptics

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True, eq=False)
class Representative:
    """One triple of an optic's equivalence class."""

    residual: SomeOb
    forward: SomeArrow
    backward: SomeArrow


class Recipe(NamedTuple):
    """An optic that is `make(*parts)`."""

    make: Callable[..., SomeArrow]
    parts: tuple[SomeArrow, ...]
    feedback: str | None = None
    """If it runs its one part in a loop, the name of the test that stops it."""

    @property
    def name(self) -> str:
        return infix(self.parts[0], "until", self.feedback) if self.feedback else "λ"


@dataclass(frozen=True, eq=False)
class Derived(Representative):
    """A triple that was solved for. Its formulas may have poles, so `subs` solves for it again."""

    recipe: Recipe


def of_generator(optics: SomeOptics, generator: SomeArrow) -> Representative:
    if isinstance(generator.content, Representative):
        return generator.content
    route, dom, cod = generator.content, generator.dom, generator.cod
    assert isinstance(route, Wiring)
    undo = route.inverse(dom.backward)
    return Representative(
        I,
        optics.forward.coherence(dom.forward, I @ cod.forward, lambda x: ((), route(x))),
        optics.backward.coherence(I @ cod.backward, dom.backward, lambda iy: undo(iy[1])),
    )


def composed(optics: SomeOptics, one: Representative, two: Representative) -> Representative:
    """`X -> M • Y -> M • (N • Z) -> (M @ N) • Z`, and back the same way."""
    residual = one.residual @ two.residual
    there = one.forward >> optics.forward.whisker(one.residual, two.forward)
    back = optics.backward.whisker(one.residual, two.backward) >> one.backward
    out, into = residual @ acted_on(two.forward.cod), residual @ acted_on(two.backward.dom)
    return Representative(
        residual,
        there >> optics.forward.coherence(there.cod, out, lambda w: ((w[0], w[1][0]), w[1][1])),
        optics.backward.coherence(into, back.dom, lambda w: (w[0][0], (w[0][1], w[1]))) >> back,
    )


def tensored(optics: SomeOptics, one: Representative, two: Representative) -> Representative:
    """`X @ U -> (M • Y) @ (N • V) -> (M @ N) • (Y @ V)`, and back the same way."""
    residual = one.residual @ two.residual
    there, back = one.forward @ two.forward, one.backward @ two.backward
    out = residual @ (acted_on(one.forward.cod) @ acted_on(two.forward.cod))
    into = residual @ (acted_on(one.backward.dom) @ acted_on(two.backward.dom))
    return Representative(
        residual,
        there >> optics.forward.coherence(there.cod, out, interchange),
        optics.backward.coherence(into, back.dom, interchange) >> back,
    )


def interchange(wires: Any) -> Any:
    """`((a, b), (c, d)) -> ((a, c), (b, d))`, on wires or on the boundaries of optics."""
    (a, b), (c, d) = wires
    return (a, c), (b, d)


def acted_on(ob: Ob[tuple[A, B]]) -> Ob[B]:
    """The Y of `M • Y`."""
    assert isinstance(ob, Product)
    return ob.right
