"""The optics of Set, of Mark, and of Mark acting on Conv, in which every finite model lives."""

from typing import Any, TypeAlias, TypeVar

from catoptics.categories.conv import Conv, ConvCat, MarkOnConv
from catoptics.categories.exact import float_equality
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.matrices import algebra
from catoptics.categories.matrices.sparse import Sparse
from catoptics.categories.sets import Set
from catoptics.core.actegories import SelfAction
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.tables import Table, places, require_finite, tabulate
from catoptics.optics.backup import backup
from catoptics.optics.blocks import blocks, pays_reals, transfer
from catoptics.optics.construction import Optics, register

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")

Finitary: TypeAlias = Optics[MarkCat, MarkCat, ConvCat]
"""The static tag of a finite model."""


class LinearOptics(Optics[C, C, D]):
    """Where both passes are matrices, optics compose as matrices, and residuals never pile up."""

    def equal(self, f: SomeArrow, g: SomeArrow) -> bool:
        if pays_reals(f) and (backup(f).is_float or backup(g).is_float):
            raise float_equality()
        return all(map(algebra.equal, _matrices(f), _matrices(g)))

    def close(self, f: SomeArrow, g: SomeArrow, rtol: float, atol: float) -> bool:
        pairs = zip(_matrices(f), _matrices(g), strict=True)
        return all(algebra.close(*pair, rtol, atol) for pair in pairs)


def _matrices(optic: SomeArrow) -> tuple[Sparse, ...]:
    return blocks(optic) if pays_reals(optic) else (transfer(optic),)


class FiniteOptics(LinearOptics[MarkCat, ConvCat]):
    """With one real wire coming back, K needs no representative."""

    def __init__(self) -> None:
        super().__init__(SelfAction(Mark), MarkOnConv(), combs_decide=True)

    def pull(self, optic: Arrow[Finitary, A, B], value: Any) -> object:
        some: SomeArrow = optic
        update, cod = backup(some), some.cod.forward
        values = require_finite(tabulate(cod, value, "the value"), "value", places(cod))
        return Table(some.dom.forward, update(values))


SetOptics = register(Optics(SelfAction(Set), SelfAction(Set), combs_decide=True))
MarkOptics = register(LinearOptics(SelfAction(Mark), SelfAction(Mark), combs_decide=True))
ConvOptics = register(LinearOptics(SelfAction(Conv), SelfAction(Conv), combs_decide=True))
MarkConvOptics = register(FiniteOptics())
