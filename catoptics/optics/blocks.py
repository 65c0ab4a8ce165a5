"""The normal form of an optic `(X, R) -> (Y, R)` over Mark and Conv.

It is three matrices from X to Y: the probabilities P, the rewards U and the discounts W, both
weighted by probability. Optics compose as the block matrices `[[W, U], [0, P]]`, and K is
`v -> U·1 + W v`. One expected reward for each state would serve K, but does not compose.

Any optic whose passes are matrices has such a form, its `transfer` matrix.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from catoptics.categories.conv import Conv
from catoptics.categories.linear import Linear, of_entries
from catoptics.categories.mark import Mark
from catoptics.categories.matrices.algebra import add, product
from catoptics.categories.matrices.factors import coordinates
from catoptics.categories.matrices.sparse import Sparse
from catoptics.core import limits, terms
from catoptics.core.arrows import SomeArrow
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Positions, in_common, is_float
from catoptics.optics.construction import comb, optics_of
from catoptics.optics.stages import Stage, stages


class Blocks(NamedTuple):
    P: Sparse
    U: Sparse
    W: Sparse

    def then(self, other: "Blocks") -> "Blocks":
        rewards = add(product([self.U, other.P]), product([self.W, other.U]))
        return Blocks(product([self.P, other.P]), rewards, product([self.W, other.W]))


def pays_reals(optic: SomeArrow) -> bool:
    """Whether it is an optic `(X, R) -> (Y, R)` over Mark and Conv."""
    optics = optics_of(optic)
    is_finite = (optics.forward.category, optics.backward.category) == (Mark, Conv)
    return is_finite and bool(optic.dom.backward == optic.cod.backward == R)


def blocks(optic: SomeArrow) -> Blocks:
    return reduce(Blocks.then, map(_of_stage, stages(optic)))


def _of_stage(stage: Stage) -> Blocks:
    moves = Mark.matrix(stage.kernel)
    rewards, discounts = (
        Sparse.diagonal(stage.payoff.rewards),
        Sparse.diagonal(stage.payoff.discounts),
    )
    return Blocks(moves, product([rewards, moves]), product([discounts, moves]))


class _Transfer(NamedTuple):
    matrix: Sparse
    backward: tuple[int, int]
    """How many coordinates X' and Y' have."""


def transfer(optic: SomeArrow) -> Sparse:
    """The comb `X @ Y' -> Y @ X'`, bent into a matrix from `X @ X'` to `Y @ Y'`: a functor."""
    return terms.fold(optic, _bent, _in_turn, _side_by_side).matrix


def _bent(generator: SomeArrow) -> _Transfer:
    joint = comb(generator)
    assert isinstance(joint.category, Linear)
    matrix = joint.category.matrix(joint)
    ours, theirs = coordinates(generator.dom.backward), coordinates(generator.cod.backward)
    x, y_back = np.divmod(matrix.rows, theirs)
    y, x_back = np.divmod(matrix.columns.astype(np.int64), ours)
    shape = matrix.shape[0] // theirs * ours, matrix.shape[1] // ours * theirs
    bent = of_entries(shape, x * ours + x_back, y * theirs + y_back, matrix.weights)
    return _Transfer(bent, (ours, theirs))


def _in_turn(one: _Transfer, two: _Transfer) -> _Transfer:
    return _Transfer(product([one.matrix, two.matrix]), (one.backward[0], two.backward[1]))


def _side_by_side(one: _Transfer, two: _Transfer) -> _Transfer:
    """The Kronecker product, with the forward wires gathered before the backward ones."""
    left, right = one.matrix, two.matrix

    def paired(ours: Positions, theirs: Positions, side: int) -> Positions:
        m, n = one.backward[side], two.backward[side]
        x, x_back = np.divmod(ours.astype(np.int64), m)
        u, u_back = np.divmod(theirs.astype(np.int64), n)
        return np.ravel(np.add.outer(x * right.shape[side] * m + x_back * n, u * m * n + u_back))

    factors: list[Numbers] = in_common(left.weights, right.weights)
    limit = limits.ENTRIES if is_float(factors[0]) else limits.EXACT_ENTRIES
    limit.check(left.count * right.count, "Multiplying out this tensor")
    matrix = of_entries(
        (left.shape[0] * right.shape[0], left.shape[1] * right.shape[1]),
        paired(left.rows, right.rows, 0),
        paired(left.columns, right.columns, 1),
        np.multiply.outer(*factors).ravel(),
    )
    return _Transfer(matrix, (one.backward[0] * two.backward[0], one.backward[1] * two.backward[1]))
