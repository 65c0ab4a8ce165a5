"""The optics of Set, of Mark, and of Mark acting on Conv, in which every finite model lives."""

from typing import Any, TypeAlias, TypeVar

from catoptics.categories.conv import Conv, ConvCat, MarkOnConv
from catoptics.categories.exact import float_equality, is_zero
from catoptics.categories.linear import is_same
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.sets import Set
from catoptics.core.actegories import SelfAction
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.scalars import is_float
from catoptics.core.tables import Table, places, require_finite, tabulate
from catoptics.numerics import algebra
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.blocks import blocks, pays_reals, transfer
from catoptics.optics.construction import Optics, register
from catoptics.optics.stages import Stage, stages

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")

Finitary: TypeAlias = Optics[MarkCat, MarkCat, ConvCat]
"""The static tag of a finite model."""


class LinearOptics(Optics[C, C, D]):
    """Where both passes are matrices, optics compose as matrices, and residuals never pile up."""

    def equal(self, f: SomeArrow, g: SomeArrow) -> bool:
        if not pays_reals(f):
            return is_same(transfer(f), transfer(g))
        ours, theirs = stages(f), stages(g)
        if any(map(_holds_floats, ours + theirs)):
            raise float_equality()
        if len(ours) == len(theirs) == 1:  # Rows of P sum to 1, so U and W give the payoff back.
            return _pays_alike(ours[0], theirs[0]) and ours[0].kernel == theirs[0].kernel
        is_built_alike = len(ours) == len(theirs) and all(
            Mark.is_built_alike(one.kernel, two.kernel) and _pays_alike(one, two)
            for one, two in zip(ours, theirs, strict=True)
        )
        return is_built_alike or all(map(is_same, blocks(f), blocks(g)))

    def close(self, f: SomeArrow, g: SomeArrow, rtol: float, atol: float) -> bool:
        pairs = zip(_matrices(f), _matrices(g), strict=True)
        return all(algebra.close(*pair, rtol, atol) for pair in pairs)


def _holds_floats(stage: Stage) -> bool:
    entries = (matrix.entries for matrix in Mark.factors(stage.kernel))
    return any(map(is_float, [stage.payoff.reward, stage.payoff.discount, *entries]))


def _pays_alike(one: Stage, two: Stage) -> bool:
    ours, theirs = (
        [*stage.payoff.rewards.tolist(), *stage.payoff.discounts.tolist()] for stage in (one, two)
    )
    if ours == theirs or len(ours) != len(theirs):
        return ours == theirs
    return all(is_zero(x - y) for x, y in zip(ours, theirs, strict=True))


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


register(Optics(SelfAction(Set), SelfAction(Set), combs_decide=True))
register(LinearOptics(SelfAction(Mark), SelfAction(Mark), combs_decide=True))
register(LinearOptics(SelfAction(Conv), SelfAction(Conv), combs_decide=True))
MarkConvOptics = register(FiniteOptics())
