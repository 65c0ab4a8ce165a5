"""The normal form of an optic `(X, R) -> (Y, R)` over Mark and Conv.

It is three matrices from X to Y: the probabilities P, the rewards U and the discounts W, both
weighted by probability. Optics compose as the block matrices `[[W, U], [0, P]]`, and K is
`v -> U·1 + W v`. One expected reward for each state would serve K, but does not compose.

Any optic whose passes are matrices has such a form, its `transfer` matrix.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.categories.linear import MatrixCategory, of_entries
from catoptics.categories.mark import Mark
from catoptics.core import limits, terms
from catoptics.core.scalars import Numbers, Positions, Real, in_common, is_float, numbers
from catoptics.numerics.algebra import add, product
from catoptics.numerics.factors import coordinates
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import Optic, comb
from catoptics.optics.stages import stages

O = TypeVar("O")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


class Blocks(NamedTuple):
    P: Sparse
    U: Sparse
    W: Sparse


def blocks(optic: Optic[O, X, Xb, Y, Yb]) -> Blocks:
    """The stages are multiplied from the last. While one discount serves, W is a multiple of P."""
    size = len(optic.cod.forward)
    P = W = Sparse.identity(size)
    U = Sparse.of_rows(size, np.zeros(size, int), np.zeros(0, int), np.zeros(0, object))
    scale: Real = 1  # The true W is `scale * W`.
    for kernel, payoff in reversed(stages(optic)):
        moves, is_multiple = Mark.matrix(kernel), W is P
        P, U = product([moves, P]), product([moves, U])
        W = P if is_multiple else product([moves, W])
        if payoff.is_uniform:
            U, scale = _times(payoff.discount, U), scale * payoff.discount
        else:
            U, W = (product([Sparse.diagonal(payoff.discounts), later]) for later in (U, W))
        if payoff.reward is not None:
            paid = product([Sparse.diagonal(payoff.reward), P])
            U = add(U, paid) if U.count else paid
    return Blocks(P, U, _times(scale, W))


def _times(scale: Real, matrix: Sparse) -> Sparse:
    if scale == 1 and not is_float(scale):
        return matrix
    return matrix.reweighted(np.multiply(*in_common(numbers([scale]), matrix.weights)))


class _Transfer(NamedTuple):
    matrix: Sparse
    backward: tuple[int, int]
    """How many coordinates X' and Y' have."""


def transfer(optic: Optic[O, X, Xb, Y, Yb]) -> Sparse:
    """The comb `X @ Y' -> Y @ X'`, bent into a matrix from `X @ X'` to `Y @ Y'`: a functor."""
    return terms.fold(optic, _bent, _in_turn, _side_by_side).matrix


def _bent(generator: Optic[O, X, Xb, Y, Yb]) -> _Transfer:
    joint = comb(generator)
    assert isinstance(joint.category, MatrixCategory)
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
