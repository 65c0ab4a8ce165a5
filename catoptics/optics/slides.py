"""Sliding an arrow along the residual, which is what makes two triples one optic.

One slide takes any optic to its normal form: draw y, remember `(x, y)`, and leave the drawing of
the old residual to the backward pass. That slide is a certificate, which composing checks.

>>> from catoptics import Finite, Set, optic
>>> Bit = Finite[int]("Bit", [0, 1])
>>> fork = Set.arrow(Bit, (Bit @ Bit) @ Bit, lambda x: ((x, 1 - x), 1 - x))
>>> lens = optic(fork, Set.arrow((Bit @ Bit) @ Bit, Bit, lambda w: 1 ^ w[0][1] ^ w[1]))
>>> proof = certificate(lens)
>>> proof.forward >> proof.along @ Set.id(Bit) == fork
True
>>> proof.along.dom == Bit and proof.after == lens
True
"""

from dataclasses import dataclass
from functools import singledispatch
from typing import Generic, TypeVar

from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.categories import Conditionals
from catoptics.core.errors import UndecidedError, WiringError
from catoptics.core.objects import Ob, Product
from catoptics.core.scalars import (
    require_tolerance,
)
from catoptics.optics.boundaries import require_mean
from catoptics.optics.construction import Optic, Optics, optics_between, optics_of, representative

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
M = TypeVar("M")
P = TypeVar("P")
Q = TypeVar("Q")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


@dataclass(frozen=True, eq=False)
class Slide(Generic[M, C, D, X, Xb, Y, Yb]):
    """`X -> P • Y`, `along: P -> Q` and `Q • Y' -> X'`. Either pass may take `along`."""

    optics: Optics[M, C, D]
    forward: Arrow[C, X, tuple[object, Y]]
    along: Arrow[M, object, object]
    backward: Arrow[D, tuple[object, Yb], Xb]

    def __post_init__(self) -> None:
        self.optics.forward.acting.require(self.along, "A slide")
        require_mean(self.forward, "A slide")
        require_mean(self.along, "A slide")
        for arrow, residual, end in (
            (self.forward, halves(self.forward.cod, self.forward)[0], self.along.dom),
            (self.backward, halves(self.backward.dom, self.backward)[0], self.along.cod),
        ):
            if residual != end:
                raise WiringError(
                    f"{self.along.signature} does not meet the residual of {arrow.signature}: "
                    f"{difference(residual, end)}"
                )

    @property
    def before(self) -> Optic[Optics[M, C, D], X, Xb, Y, Yb]:
        """The optic whose forward pass ends with `along`."""
        moved = self.optics.forward.lift(self.along, halves(self.forward.cod, self.forward)[1])
        return self.optics.optic(self.forward >> moved, self.backward)

    @property
    def after(self) -> Optic[Optics[M, C, D], X, Xb, Y, Yb]:
        """The optic whose backward pass begins with `along`."""
        moved = self.optics.backward.lift(self.along, halves(self.backward.dom, self.backward)[1])
        return self.optics.optic(self.forward, moved >> self.backward)

    def starts_at(
        self, optic: Optic[Optics[M, C, D], X, Xb, Y, Yb], *, tol: float | None = None
    ) -> bool:
        """Whether `before` has the very passes of `optic`. Only arrows are compared, no optics."""
        optics_of(optic)
        tol = None if tol is None else require_tolerance(tol, "tol")
        ours, theirs = representative(self.before), optic.view(representative)
        return agree(ours.forward, theirs.forward, tol) and (
            ours.backward is theirs.backward or agree(ours.backward, theirs.backward, tol)
        )


def slide(
    forward: Arrow[C, X, tuple[P, Y]], along: Arrow[C, P, Q], backward: Arrow[D, tuple[Q, Yb], Xb]
) -> Slide[C, C, D, X, Xb, Y, Yb]:
    """The two equal optics, `before` and `after`, that these three arrows make."""
    arrows: tuple[SomeArrow, SomeArrow, SomeArrow] = forward, along, backward
    if not all(isinstance(arrow, Arrow) for arrow in arrows):
        raise WiringError(f"a slide is made of three arrows, not of {arrows!r}")
    return Slide(optics_between(forward.category, backward.category), *arrows)


def certificate(optic: Optic[Optics[C, C, D], X, Xb, Y, Yb]) -> Slide[C, C, D, X, Xb, Y, Yb]:
    """The slide that starts at `optic` and ends in its normal form."""
    optics, triple = optics_of(optic), optic.view(representative)
    require_mean(optic, "A normal form")
    forward, along = factorise(optics.expectation.acting, triple.forward)
    return Slide(optics, forward, along, triple.backward)


def normal_form(
    optic: Optic[Optics[C, C, D], X, Xb, Y, Yb],
) -> Optic[Optics[C, C, D], X, Xb, Y, Yb]:
    """The triple that depends only on the optic's class, and not on how the optic was built."""
    optics_of(optic)
    parts = [certificate(step).after for step in terms.steps(optic) or [optic]]
    while len(parts) > 1:  # Two at a time, so that residuals never pile up.
        pairs = zip(parts[::2], parts[1::2], strict=False)
        odd = parts[-1:] if len(parts) % 2 else []
        parts = [certificate(f >> g).after for f, g in pairs] + odd
    return parts[0].named(str(optic))


@singledispatch
def factorise(category: object, forward: Arrow[C, X, tuple[P, Y]]) -> tuple[SomeArrow, SomeArrow]:
    """`Conditionals.disintegrate`, which a category without conditionals may register."""
    raise UndecidedError(f"optics over {category} have no known normal form")


factorise.register(Conditionals, lambda category, forward: category.disintegrate(forward))


def halves(ob: Ob[tuple[P, Y]], arrow: Arrow[C, A, B]) -> tuple[Ob[P], Ob[Y]]:
    """The two factors of `ob`, which is one end of `arrow`."""
    if not isinstance(ob, Product):
        raise WiringError(f"in {arrow.signature}, {ob} must be a tensor of two objects")
    return ob.left, ob.right


def agree(f: Arrow[C, A, B], g: Arrow[C, A, B], tol: float | None) -> bool:
    """`==` or, with a tolerance that is both relative and absolute, `isclose`."""
    return f == g if tol is None else f.isclose(g, rtol=tol, atol=tol)
