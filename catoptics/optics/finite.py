"""The optics of Set, of Mark, and of Mark acting on Conv, in which every finite model lives."""

from functools import partial
from operator import eq
from typing import TypeAlias, TypeVar

from catoptics.categories.conv import Conv, ConvCat, MarkOnConv
from catoptics.categories.exact import float_equality, is_zero
from catoptics.categories.linear import is_same
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.sets import Set
from catoptics.core.actegories import SelfAction
from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import is_float
from catoptics.numerics import algebra
from catoptics.numerics.sparse import Sparse
from catoptics.optics.blocks import blocks, transfer
from catoptics.optics.boundaries import has_risk, piecewise
from catoptics.optics.construction import Optics, register
from catoptics.optics.stages import pays_reals, stages
from catoptics.optics.sums import Move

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
        if has_risk(f, g):
            return piecewise(f, g, eq, is_same)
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
        if pays_reals(f) and has_risk(f, g):
            near = partial(algebra.close, rtol=rtol, atol=atol)
            return piecewise(f, g, lambda one, two: one.isclose(two, rtol=rtol, atol=atol), near)
        pairs = zip(_matrices(f), _matrices(g), strict=True)
        return all(algebra.close(*pair, rtol, atol) for pair in pairs)


def _holds_floats(stage: Move) -> bool:
    entries = (matrix.entries for matrix in Mark.factors(stage.kernel))
    return any(map(is_float, [stage.payoff.reward, stage.payoff.discount, *entries]))


def _pays_alike(one: Move, two: Move) -> bool:
    ours, theirs = (
        [*stage.payoff.rewards.tolist(), *stage.payoff.discounts.tolist()] for stage in (one, two)
    )
    if ours == theirs or len(ours) != len(theirs):
        return ours == theirs
    return all(is_zero(x - y) for x, y in zip(ours, theirs, strict=True))


def _matrices(optic: SomeArrow) -> tuple[Sparse, ...]:
    return blocks(optic) if pays_reals(optic) else (transfer(optic),)


register(Optics(SelfAction(Set), SelfAction(Set), combs_decide=True))
register(LinearOptics(SelfAction(Mark), SelfAction(Mark), combs_decide=True))
register(LinearOptics(SelfAction(Conv), SelfAction(Conv), combs_decide=True))
MarkConvOptics = register(LinearOptics(SelfAction(Mark), MarkOnConv(), combs_decide=True))
