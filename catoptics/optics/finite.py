"""The optics of Set, of Mark, and of Mark acting on Conv, in which every finite model lives."""

from typing import Any, TypeAlias, TypeVar

from catoptics.categories.conv import ConvCat, MarkOnConv
from catoptics.categories.exact import float_equality
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.matrices import algebra
from catoptics.categories.sets import Set
from catoptics.core.actegories import SelfAction
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.objects import R
from catoptics.core.tables import Table, places, require_finite, tabulate
from catoptics.optics.backup import backup
from catoptics.optics.blocks import blocks
from catoptics.optics.construction import Optics, register

A = TypeVar("A")
B = TypeVar("B")

Finitary: TypeAlias = Optics[MarkCat, MarkCat, ConvCat]
"""The static tag of a finite model."""


class FiniteOptics(Finitary):
    """With one real wire coming back, K and equality need no representative."""

    def __init__(self) -> None:
        super().__init__(SelfAction(Mark), MarkOnConv(), combs_decide=True)

    def pull(self, optic: Arrow[Finitary, A, B], value: Any) -> object:
        some: SomeArrow = optic
        update, cod = backup(some), some.cod.forward
        values = require_finite(tabulate(cod, value, "the value"), "value", places(cod))
        return Table(some.dom.forward, update(values))

    def equal(self, f: Arrow[Finitary, A, B], g: Arrow[Finitary, A, B]) -> bool:
        if not _pays_reals(f):
            return super().equal(f, g)
        if backup(f).is_float or backup(g).is_float:
            raise float_equality()
        return all(map(algebra.equal, blocks(f), blocks(g)))

    def close(
        self, f: Arrow[Finitary, A, B], g: Arrow[Finitary, A, B], rtol: float, atol: float
    ) -> bool:
        if not _pays_reals(f):
            return super().close(f, g, rtol, atol)
        return all(
            algebra.close(*two, rtol, atol) for two in zip(blocks(f), blocks(g), strict=True)
        )


def _pays_reals(optic: SomeArrow) -> bool:
    return bool(optic.dom.backward == optic.cod.backward == R)


SetOptics = register(Optics(SelfAction(Set), SelfAction(Set), combs_decide=True))
MarkOptics = register(Optics(SelfAction(Mark), SelfAction(Mark), combs_decide=True))
MarkConvOptics = register(FiniteOptics())
