"""Parametrised optics.

A parametrised optic `(X, X') -> (Y, Y')` is an optic `(P, P') @ (X, X') -> (Y, Y')`. The parameter
`P` goes in with the forward pass, and `P'` comes out of the backward pass. Composition tensors the
parameters, and an optic `(Q, Q') -> (P, P')` reparametrises.

>>> from catoptics import R, Set, optic
>>> scale = Para(optic(
...     Set.graph(Set.arrow(R @ R, R, lambda px: px[0] * px[1])),
...     Set.arrow((R @ R) @ R, R @ R, lambda w: (w[0][1] * w[1], w[0][0] * w[1])),
... ))
>>> descend = optic(Set.copy(R), Set.arrow(R @ R, R, lambda w: w[0] - w[1] / 10))
>>> from catoptics.optics.construction import comb
>>> comb(scale.reparametrised(descend).optic)(((3, 2), 5))  # weight 3, input 2, gradient 5
(6, (2.0, 15))
>>> (scale >> scale).parameter
<object (R @ R, R @ R)>
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from operator import itemgetter
from typing import Any, Generic, TypeAlias, TypeVar

from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.categories import Monoidal
from catoptics.core.errors import WiringError
from catoptics.core.finite import Unit
from catoptics.core.objects import Boundary, Ob, Pair, Product
from catoptics.optics.construction import Optic, optics_of
from catoptics.optics.representatives import interchange

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
O = TypeVar("O")
P = TypeVar("P")
Pb = TypeVar("Pb")
Q = TypeVar("Q")
Qb = TypeVar("Qb")
U = TypeVar("U")
Ub = TypeVar("Ub")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")
Z = TypeVar("Z")
Zb = TypeVar("Zb")


class Construction(Enum):
    GIVEN = auto()
    SEQUENCE = auto()
    TENSOR = auto()
    REPARAMETRISED = auto()


class Para(Generic[O, P, Pb, X, Xb, Y, Yb]):
    """An optic whose first input wire, in both directions, is read as a parameter."""

    def __init__(self, optic: Optic[O, tuple[P, X], tuple[Pb, Xb], Y, Yb]) -> None:
        self._optics = optics_of(optic)
        there, back = optic.dom.forward, optic.dom.backward
        if not isinstance(there, Product) or not isinstance(back, Product):
            raise WiringError(
                f"a parametrised optic starts at (P @ X, P' @ X'), with the parameter first, "
                f"and {optic.signature} does not. Para.lift gives an optic the empty parameter"
            )
        self.optic = optic
        self.parameter: Ob[Pair[P, Pb]] = Boundary(there.left, back.left)
        self.dom: Ob[Pair[X, Xb]] = Boundary(there.right, back.right)
        self.cod = optic.cod
        self.construction = Construction.GIVEN
        self.parts: list[SomePara] = []
        self.box: SomeArrow = optic
        """What a picture shows beside the parts: the optic given, or the reparametrisation."""

    @staticmethod
    def lift(optic: Optic[O, U, Ub, Z, Zb]) -> Para[O, Unit, Unit, U, Ub, Z, Zb]:
        """An optic with the empty parameter. Identities lift to identities."""
        optics = optics_of(optic)
        forget = _wire(optic, optics.unit_object @ optic.dom, optic.dom, itemgetter(1))
        return _built(Para(forget >> optic), Construction.GIVEN, box=optic)

    def __rshift__(
        self, other: Para[O, Q, Qb, Y, Yb, Z, Zb]
    ) -> Para[O, tuple[P, Q], tuple[Pb, Qb], X, Xb, Z, Zb]:
        """This one, then `other`, with the parameters in that order."""
        if not isinstance(other, Para):
            return NotImplemented
        if self.cod != other.dom:
            raise WiringError(
                f"cannot compose {self!r} with {other!r}: {difference(self.cod, other.dom)}"
            )
        first = self.optic.category.id(other.parameter) @ self.optic
        dom = (self.parameter @ other.parameter) @ self.dom
        sort = _wire(self.optic, dom, first.dom, lambda w: (w[0][1], (w[0][0], w[1])))
        whole = Para(sort >> first >> other.optic)
        return _built(whole, Construction.SEQUENCE, self, other)

    def __matmul__(
        self, other: Para[O, Q, Qb, U, Ub, Z, Zb]
    ) -> Para[
        O, tuple[P, Q], tuple[Pb, Qb], tuple[X, U], tuple[Xb, Ub], tuple[Y, Z], tuple[Yb, Zb]
    ]:
        """This one beside `other`."""
        if not isinstance(other, Para):
            return NotImplemented
        both = self.optic @ other.optic
        dom = (self.parameter @ other.parameter) @ (self.dom @ other.dom)
        sort = _wire(self.optic, dom, both.dom, interchange)
        whole = Para(sort >> both)
        return _built(whole, Construction.TENSOR, self, other)

    def reparametrised(self, change: Optic[O, Q, Qb, P, Pb]) -> Para[O, Q, Qb, X, Xb, Y, Yb]:
        """The same optic, with its parameter supplied, and its feedback taken, by `change`."""
        optics_of(change)
        if change.cod != self.parameter:
            raise WiringError(
                f"{change.signature} cannot reparametrise {self!r}: "
                f"{difference(change.cod, self.parameter)}"
            )
        supply = change @ self.optic.category.id(self.dom)
        return _built(Para(supply >> self.optic), Construction.REPARAMETRISED, self, box=change)

    def at(self, point: Optic[O, Unit, Unit, P, Pb]) -> Optic[O, X, Xb, Y, Yb]:
        """The plain optic that is left when `point` supplies the parameter, perhaps at random."""
        closed = self.reparametrised(point)
        if closed.parameter != self._optics.unit_object:
            raise WiringError(f"{point.signature} is no point, since it does not start at (I, I)")
        return _wire(self.optic, self.dom, closed.optic.dom, lambda x: ((), x)) >> closed.optic

    def __repr__(self) -> str:
        return f"<Para {self.optic}: {self.dom} -> {self.cod}, with parameter {self.parameter}>"


SomePara: TypeAlias = Para[Any, Any, Any, Any, Any, Any, Any]
Built = TypeVar("Built", bound=SomePara)


def _built(para: Built, how: Construction, *parts: SomePara, box: SomeArrow | None = None) -> Built:
    para.construction, para.parts = how, list(parts)
    para.box = para.box if box is None else box
    return para


def _wire(
    like: Arrow[O, C, D], dom: Ob[A], cod: Ob[B], shuffle: Callable[[Any], Any]
) -> Arrow[O, A, B]:
    """A wiring of optics. Its one `shuffle` acts on the forward wires and on the backward ones."""
    category = like.category
    assert isinstance(category, Monoidal)
    return category.wire(dom, cod, shuffle)
