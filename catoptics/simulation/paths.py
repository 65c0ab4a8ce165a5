"""Every path through an optic's legs, with its chance and what it pays: the optic as a table."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import Numbers, Positions, in_common
from catoptics.models.stages import Stage
from catoptics.simulation.legs import Leg, legs

X = TypeVar("X")
Y = TypeVar("Y")

_BATCH = 50_000


class Paths(NamedTuple):
    rows: Positions
    """Where each path begins."""
    results: Positions
    chances: Numbers
    rewards: Numbers
    discounts: Numbers
    ends: Positions

    @staticmethod
    def at(rows: Positions, kind: type) -> "Paths":
        """Paths that have yet to move, with numbers of this kind: `float` or `object`."""
        ones: Numbers = np.ones(len(rows), kind)
        return Paths(rows, rows, ones, 0 * ones, ones, np.zeros(len(rows), bool))

    def paying(self, leg: Leg) -> "Paths":
        """After the leg's reward, discount and endings, and before its move."""
        rows, at, chances, rewards, discounts, ends = self
        if leg.reward is not None:
            rewards, worth, paid = in_common(rewards, np.where(ends, 0, discounts), leg.reward[at])
            rewards = rewards + worth * paid
        if leg.discount is not None:
            discounts = np.multiply(*in_common(discounts, leg.discount[at]))
        if leg.ends is not None:
            ends = ends | leg.ends[at]
        return Paths(rows, at, chances, rewards, discounts, ends)

    def then(self, leg: Leg) -> "Paths":
        rows, at, chances, rewards, discounts, ends = self.paying(leg)
        moves = leg.matrix.take(at).sparse()
        if moves.is_function:
            return Paths(rows, moves.columns, chances, rewards, discounts, ends)
        k = moves.rows
        chances = np.multiply(*in_common(chances[k], moves.weights))
        return Paths(rows[k], moves.columns, chances, rewards[k], discounts[k], ends[k])


def paths(optic: Stage[X, Y]) -> Iterator[Paths]:
    """The paths in the order of their beginnings, a batch at a time."""
    size, branching = len(optic.dom.forward), 1.0
    for leg in legs(optic):
        branching *= leg.matrix.count / leg.matrix.shape[0]
    limits.ENTRIES.check(size * branching, "Listing these transitions")
    stride = max(1, int(_BATCH / branching))
    kind = float if any(leg.is_float for leg in legs(optic)) else object
    for first in range(0, size, stride):
        rows = np.arange(first, min(first + stride, size))
        yield reduce(Paths.then, legs(optic), Paths.at(rows, kind))
