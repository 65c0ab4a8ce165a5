"""Finite optics in which some stages have a risk.

Sliding keeps K only under the mean. So such a stage is a boundary, and optics are equal when their
boundaries are, and so are the optics between them.

>>> from fractions import Fraction
>>> from catoptics import Finite, Mark, risk, stage
>>> Bit, half = Finite[int]("Bit", [0, 1]), Fraction(1, 2)
>>> toss, pay = Mark.from_matrix(Bit, Bit, [[half, half]] * 2), stage(Mark.id(Bit), [0, 1])
>>> averse = stage(toss, risk=risk.CVaR(half))
>>> stage(toss, [0, 1], risk=risk.CVaR(half)) == pay >> averse, averse == stage(toss)
(True, False)
"""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import rshift
from typing import TypeVar

import numpy as np

from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.numerics.algebra import product
from catoptics.numerics.risks import Risk, Risky
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import optic as make_optic
from catoptics.optics.representatives import Representative
from catoptics.optics.stages import stages

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


def risky_kernels(arrow: Arrow[C, A, B]) -> Iterator[Risky]:
    """Those of an optic, or of a forward pass."""
    for part in terms.generators(arrow):
        if isinstance(part.content, Representative):
            yield from risky_kernels(part.content.forward)
        elif isinstance(part.content, Risky):
            yield part.content


def has_risk(*arrows: Arrow[C, A, B]) -> bool:
    return any(kernel for arrow in arrows for kernel in risky_kernels(arrow))


def require_mean(arrow: Arrow[C, A, B], job: str) -> None:
    for kernel in risky_kernels(arrow):
        raise kernel.refusal(job)


def piecewise(
    f: Arrow[C, A, B],
    g: Arrow[C, A, B],
    same_optics: Callable[[SomeArrow, SomeArrow], bool],
    same_numbers: Callable[[Sparse, Sparse], bool],
) -> bool:
    """Whether two optics have the same boundaries, and the same optics between them."""
    (ours, our_bounds), (theirs, their_bounds) = _cut(f), _cut(g)
    return (
        len(ours) == len(theirs)
        and all(
            _is_alike(*pair, same_numbers) for pair in zip(our_bounds, their_bounds, strict=True)
        )
        and all(map(same_optics, ours, theirs))
    )


def _cut(optic: Arrow[C, A, B]) -> tuple[list[SomeArrow], list[Risky]]:
    """The optics before, between and after the kernels that have a risk, and those kernels."""
    pieces: list[list[SomeArrow]] = [[]]
    boundaries = []
    for kernel, payoff in stages(optic):
        if has_risk(kernel) and not isinstance(kernel.content, Risky):
            require_mean(kernel, "Comparing an optic that is not a chain of stages")
        is_boundary = isinstance(kernel.content, Risky)
        moved = Mark.graph(Mark.id(kernel.dom) if is_boundary else kernel)
        pieces[-1].append(make_optic(moved, Conv.from_affine(payoff, None)))
        if isinstance(kernel.content, Risky):
            boundaries.append(kernel.content)
            rest = Mark.graph(Mark.id(kernel.cod))
            pieces.append([make_optic(rest, Conv.affine(kernel.cod))])
    return [reduce(rshift, piece) for piece in pieces], boundaries


def _is_alike(one: Risky, two: Risky, same: Callable[[Sparse, Sparse], bool]) -> bool:
    if type(one.risk) is not type(two.risk) or one.shape != two.shape:
        return False
    ours, theirs = product(one.factors), product(two.factors)
    if one.risk.is_bound and not one.risk.is_recursive:  # Its parameters follow the entries.
        places = (ours.starts, theirs.starts), (ours.columns, theirs.columns)
        if not all(np.array_equal(*pair) for pair in places):
            return False
    return _is_same_risk(one.risk, two.risk, same) and same(ours, theirs)


def _is_same_risk(one: Risk, two: Risk, same: Callable[[Sparse, Sparse], bool]) -> bool:
    ours, theirs = one.parameters, two.parameters
    if len(ours) or len(theirs):
        return len(ours) == len(theirs) and same(Sparse.diagonal(ours), Sparse.diagonal(theirs))
    own, other = vars(one), vars(two)
    return own.keys() == other.keys() and all(np.array_equal(own[k], other[k]) for k in own)
