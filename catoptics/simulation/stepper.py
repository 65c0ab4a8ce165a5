"""Drawing from an optic one step at a time. Only the rows that are met are ever read."""

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate
from typing import TypeVar

import numpy as np

from catoptics.core.scalars import floats
from catoptics.models.stages import Stage
from catoptics.numerics.sparse import Sparse
from catoptics.simulation.legs import Leg, legs

X = TypeVar("X")
Y = TypeVar("Y")

_REMEMBERED = 1_000_000
"""Entries of each leg that are kept ready."""


class Stepper:
    def __init__(self, optic: Stage[X, Y]) -> None:
        self._legs = []
        for leg in legs(optic):
            remember = lru_cache(_REMEMBERED // (leg.matrix.width + 3) + 1)
            self._legs.append((remember(partial(_row, leg)), leg.matrix.width > 1))

    def step(self, at: int, uniform: Callable[[], float]) -> tuple[int, int, float, float, bool]:
        """Where the first leg leads and where the last does; the reward, discount and ending."""
        choice, paid, worth, ended = -1, 0.0, 1.0, False
        for row, is_drawn in self._legs:
            reward, discount, ends, sums, columns = row(at)
            paid += worth * reward
            worth *= discount
            ended |= ends
            at = columns[bisect_right(sums, uniform()) if is_drawn else 0]
            if choice < 0:
                choice = at
        return choice, at, paid, worth, ended


def _row(leg: Leg, at: int) -> tuple[float, float, bool, list[float], list[int]]:
    """A row's payoff, the running sums of its chances but the last, and where they lead."""
    moves, row = leg.matrix, at
    if not isinstance(moves, Sparse):
        moves, row = moves.take(np.array([at])).sparse(), 0
    first, stop = (row, row + 1) if moves.is_function else moves.starts[row : row + 2].tolist()
    chances = moves.entries[first : stop - 1].tolist()
    ends = leg.ends is not None and bool(leg.ends[at])
    reward = 0.0 if leg.reward is None else float(floats(leg.reward[at]))
    discount = 0.0 if ends else 1.0 if leg.discount is None else float(leg.discount[at])
    sums = list(accumulate(map(float, chances)))
    return reward, discount, ends, sums, moves.columns[first:stop].tolist()
