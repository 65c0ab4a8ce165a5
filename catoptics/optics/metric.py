"""How much a finite optic `(X, R) -> (Y, R)` can stretch a difference of values.

Its grade is the Lipschitz constant of K in the largest-entry norm, the largest row sum of |W|.
An identity has grade 1, so optics are graded and not all contractions (erratum 21). The grade of
`f >> g` is at most the product of the two.

Let the values on each object be bounded, and take the monotone optics of grade at most 1 whose K
keeps those bounds. Up to `acts_like`, they are enriched in ordered metric spaces: composition keeps
`is_below`, and `d(f >> h, g >> k) <= d(f, g) + grade(g) d(h, k)`, where d is `backup_distance`.

>>> from fractions import Fraction
>>> from catoptics import I, Mark, stage
>>> save = stage(Mark.id(I), reward=1, discount=Fraction(1, 2))
>>> grade(save >> save)
Fraction(1, 4)
>>> value_bound(stage(Mark.id(I), reward=2, discount=Fraction(1, 2)), save)
Fraction(2, 1)
"""

import math
from fractions import Fraction
from typing import TypeAlias, TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.core import terms
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import as_product
from catoptics.core.scalars import (
    Numbers,
    Real,
    Scalar,
    brief,
    in_common,
    is_symbolic,
    number,
    numbers,
    symbols,
)
from catoptics.numerics.algebra import add
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.blocks import blocks
from catoptics.optics.construction import Optic, representative
from catoptics.optics.finite import Finitary
from catoptics.optics.stages import pays_reals, stages

X = TypeVar("X")
Y = TypeVar("Y")

Graded: TypeAlias = Optic[Finitary, X, Real, Y, Real]


def grade(optic: Graded[X, Y]) -> Real:
    """The least L with `‖K(optic)(v) - K(optic)(w)‖ <= L ‖v - w‖` for all v and w."""
    _require_finite(optic)
    if _only_discounts(optic):  # Then |W| is W, whose row sums need no multiplying out.
        return _largest(1 - backup(optic).leaks)
    return _largest(_row_norms(blocks(optic).W))


def is_monotone(optic: Graded[X, Y]) -> bool:
    """Whether K keeps the order of value functions: whether W has no negative entry."""
    _require_finite(optic)
    return _only_discounts(optic) or bool((_fixed(blocks(optic).W.canonical().weights) >= 0).all())


def distance(f: Graded[X, Y], g: Graded[X, Y]) -> Real:
    """The largest row sum of `|ΔP| + |ΔU| + |ΔW|`: a metric, which is 0 just where `f == g`.

    Composing can enlarge it without limit. For one that composes, see `backup_distance`.
    """
    _require_parallel(f, g)
    gaps = (add(*pair, -1) for pair in zip(blocks(f), blocks(g), strict=True))
    return _largest(np.sum([_row_norms(gap) for gap in gaps], axis=0))


def backup_gaps(f: Graded[X, Y], g: Graded[X, Y], *, largest: Scalar) -> tuple[Numbers, Numbers]:
    """The least and the most that `K(g)(v) - K(f)(v)` can be in each state, if `‖v‖ <= largest`.

    They are `ΔU·1 ∓ largest · |ΔW|·1`. Symbols may be left free.
    """
    _require_parallel(f, g)
    ours, theirs = blocks(f), blocks(g)
    rewards, weights = add(theirs.U, ours.U, -1), add(theirs.W, ours.W, -1).canonical()
    shift, norms, size = in_common(
        rewards.row_sums(rewards.weights),
        weights.row_sums(abs(weights.weights)),
        numbers([_size(largest)]),
    )
    return shift - size * norms, shift + size * norms


def backup_distance(f: Graded[X, Y], g: Graded[X, Y], *, largest: Scalar) -> Real:
    """The largest `‖K(f)(v) - K(g)(v)‖` over all v with `‖v‖ <= largest`."""
    least, most = backup_gaps(f, g, largest=largest)
    return _largest(np.maximum(-_fixed(least), _fixed(most)))


def is_below(f: Graded[X, Y], g: Graded[X, Y], *, largest: Scalar) -> bool:
    """Whether `K(f)(v) <= K(g)(v)` in every state, for all v with `‖v‖ <= largest`."""
    least, _ = backup_gaps(f, g, largest=largest)
    return bool((_fixed(least) >= 0).all())


def value_bound(f: Graded[X, Y], g: Graded[X, Y], *, largest: Scalar | None = None) -> Real:
    """How far the values of two loops, or the optimal values of two models, can differ.

    It is `(‖ΔU·1‖ + ‖ΔW‖ ‖V‖) / (1 - grade(f))`, where V is the value of `g`. Nothing is solved:
    ‖V‖ is bounded from g's rewards and grade, unless you know a bound and give it as `largest`.
    """
    _require_parallel(f, g)
    pairs = as_product(f.dom.forward)
    if f.dom != f.cod and (pairs is None or pairs.left != f.cod.forward):
        raise WiringError(f"{f.signature} is neither a loop nor a model, so it has no value")
    rounding = sum(backup(each).rounding for each in (f, g) if backup(each).is_float)
    ours, theirs = blocks(f), blocks(g)
    if largest is None:
        size = _largest(abs(_fixed(theirs.U.row_sums(theirs.U.weights))))
        size = (size + _noise(g, rounding, 0)) / _margin(g, rounding)
    else:
        size = _size(largest)
    rewards = add(ours.U, theirs.U, -1)
    gap = _largest(abs(_fixed(rewards.row_sums(rewards.weights))))
    gap += _largest(_row_norms(add(ours.W, theirs.W, -1))) * size
    return (gap + _noise(f, rounding, size) + _noise(g, rounding, size)) / _margin(f, rounding)


def _size(largest: Scalar) -> Real:
    size: Real = number(largest)
    if not (is_symbolic(size) or 0 <= size < math.inf):
        raise ModelError(f"largest is {largest}, but it bounds the size of the values")
    return size


def _noise(optic: SomeArrow, rounding: float, size: Real) -> Real:
    """The most that floats can hide in one backup of values of this size."""
    if not rounding:
        return 0
    update = backup(optic).in_floats
    return 2 * rounding * (float(update.gross(update.zeros()).max()) + size)


def _margin(optic: SomeArrow, rounding: float) -> Real:
    stretch = grade(optic)
    margin: Real = Fraction(1) - _fixed(numbers([stretch])).item() - rounding
    if margin <= 0:
        raise ModelError(f"{optic} has grade {brief(stretch)}, and the bound needs less than 1")
    return margin


def _require_finite(optic: SomeArrow) -> None:
    if not pays_reals(optic):
        raise WiringError(f"{optic!r} is not a finite optic (X, R) -> (Y, R) over Mark and Conv")


def _require_parallel(f: SomeArrow, g: SomeArrow) -> None:
    _require_finite(f)
    _require_finite(g)
    if not f._parallel(g):
        raise WiringError(
            f"{f.signature} and {g.signature} differ in their states, their legal actions, "
            "or in that one has a reward and the other a cost"
        )


def _only_discounts(optic: SomeArrow) -> bool:
    """Whether no stage scales the future by a negative number. A symbol may be one."""
    discounts = (np.ravel(move.payoff.discount) for move in stages(optic))
    is_plain = all(isinstance(b.content, Affine) for b in _backward_passes(optic))
    return is_plain or all(not symbols(each) and each.min() >= 0 for each in discounts)


def _backward_passes(optic: SomeArrow) -> list[SomeArrow]:
    return [representative(part).backward for part in terms.generators(optic)]


def _fixed(values: Numbers) -> Numbers:
    if free := symbols(values):
        names = ", ".join(sorted(map(str, free)))
        raise ModelError(f"the answer depends on {names}. Fix them with subs")
    return values


def _row_norms(matrix: Sparse) -> Numbers:
    merged = matrix.canonical()
    return merged.row_sums(abs(_fixed(merged.weights)))


def _largest(values: Numbers) -> Real:
    """The maximum, which with symbols is known only if all agree."""
    if symbols(values):
        values = numbers({x.cancel() if is_symbolic(x) else x for x in set(values)})
    result: Real = number(values.item() if len(values) == 1 else _fixed(values).max())
    return result
