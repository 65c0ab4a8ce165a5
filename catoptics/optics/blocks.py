"""The normal form of an optic `(X, R) -> (Y, R)` over Mark and Conv.

It is three matrices from X to Y: the probabilities P, the rewards U and the discounts W, both
weighted by probability. Optics compose as the block matrices `[[W, U], [0, P]]`, and K is
`v -> U·1 + W v`. One expected reward for each state would serve K, but does not compose.
"""

from functools import reduce
from typing import NamedTuple

from catoptics.categories.mark import Mark
from catoptics.categories.matrices.algebra import add, product
from catoptics.categories.matrices.sparse import Sparse
from catoptics.core.arrows import SomeArrow
from catoptics.optics.stages import Stage, stages


class Blocks(NamedTuple):
    P: Sparse
    U: Sparse
    W: Sparse

    def then(self, other: "Blocks") -> "Blocks":
        rewards = add(product([self.U, other.P]), product([self.W, other.U]))
        return Blocks(product([self.P, other.P]), rewards, product([self.W, other.W]))


def blocks(optic: SomeArrow) -> Blocks:
    return reduce(Blocks.then, map(_of_stage, stages(optic)))


def _of_stage(stage: Stage) -> Blocks:
    moves = Mark.matrix(stage.kernel)
    rewards, discounts = (
        Sparse.diagonal(stage.payoff.rewards),
        Sparse.diagonal(stage.payoff.discounts),
    )
    return Blocks(moves, product([rewards, moves]), product([discounts, moves]))
