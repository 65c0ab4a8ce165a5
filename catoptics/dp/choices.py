"""Ways to choose an action other than by taking the best: at random, or against an opponent.

>>> from catoptics import Groups
>>> values, chances = Logit(1).weigh(np.log([1, 3]), Groups(np.array([0, 2])))
>>> np.exp(values).round(9).tolist(), chances.round(9).tolist()
([4.0], [0.25, 0.75])
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Generic, Self, TypeAlias, TypeVar, cast

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Scalar, floats
from catoptics.core.tables import constant
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer
from catoptics.semantics.tables.choice import BEST, Best, ChoiceRule, mixing, picking, rows_of

X = TypeVar("X")
Y = TypeVar("Y")


class Logit(ChoiceRule):
    """`v = scale * log Σ exp(q / scale)`, and an action's chance is `exp((q - v) / scale)`.

    That is the best choice once each action has a Gumbel shock of this scale and of mean 0.
    """

    is_convex = is_lawful = True

    def __init__(self, scale: Scalar = 1) -> None:
        self.scale = float(floats(constant(scale, "the scale of Logit")))
        if not 0 < self.scale < math.inf:
            raise ModelError(f"the scale of Logit must be positive and finite, not {scale}")

    def weigh(self, q: Numbers, states: Groups) -> tuple[Numbers, Numbers]:
        policy, values = self.choose(floats(q), states, None, 0)
        return values, policy.matrix.entries

    def choose(
        self, q: Numbers, states: Groups, keep: Layer | None, margin: float
    ) -> tuple[Layer, Numbers]:
        from catoptics.numerics import compiled, lotteries  # Here, since they load Numba.

        (values, bonuses), chances = np.empty((2, len(states))), np.empty(len(q))
        given = states.starts, q, self.scale, values, chances, bonuses
        compiled.in_parallel(lotteries.logit, states.starts, 4 * len(q), *given)
        return mixing(chances, states, bonuses), values

    def log_chances(self, q: Numbers, states: Groups) -> Numbers:
        with np.errstate(over="ignore", invalid="ignore"):  # If all are forbidden, all tie.
            exponents = np.fmin((q - states.spread(states.max(q))) / self.scale, 0)
        return np.asarray(exponents - states.spread(np.log(states.sum(np.exp(exponents)))))

    def reach(self, states: Groups) -> float:
        return self.scale * (1 + math.log(states.sizes.max()))

    def __repr__(self) -> str:
        return f"Logit({self.scale:g})"


class Minimax(ChoiceRule, Generic[X]):
    """A zero-sum game in turns. Where `is_opponent(x)`, the opponent takes our worst action."""

    is_exact = is_lawful = is_pure = True

    _signs: Numbers

    def __init__(self, is_opponent: Callable[[X], object]) -> None:
        require_function(is_opponent, "Minimax's test", "a state")
        self.is_opponent = is_opponent

    def on(self, states: Ob[Y]) -> Self:
        prepared = copy.copy(self)
        turns = np.fromiter(map(self.is_opponent, cast("Ob[X]", states)), bool, len(states))
        prepared._signs = np.where(turns, -1, 1)
        return prepared

    def merits(self, q: Numbers, states: Groups) -> Numbers:
        return np.asarray(q * states.spread(self._signs))

    def weigh(self, q: Numbers, states: Groups) -> tuple[Numbers, Numbers]:
        values, chances = BEST.weigh(self.merits(q, states), states)
        return values * self._signs, chances

    def choose(
        self, q: Numbers, states: Groups, keep: Layer | None, margin: float
    ) -> tuple[Layer, Numbers]:
        merits = self.merits(q, states)
        policy, values = BEST.choose(merits, states, keep, margin)
        if (is_won := values == np.inf).any():  # No margin can be measured at infinity.
            rows = np.where(is_won, states.argmax(merits), rows_of(policy))
            policy = picking(rows, len(q))
        return policy, values * self._signs

    def next_policy(self, present: Layer, greedy: Layer) -> Layer:
        """We move only once the opponent has its best reply, or policy iteration could cycle. That
        is the method of Hoffman and Karp."""
        replies = np.where(self._signs < 0, rows_of(greedy), rows_of(present))
        is_settled = np.array_equal(replies, rows_of(present))
        return greedy if is_settled else picking(replies, greedy.matrix.shape[1])

    def __repr__(self) -> str:
        return f"Minimax({getattr(self.is_opponent, '__name__', self.is_opponent)})"


Pure: TypeAlias = Best | Minimax[X]
"""The rules that take one action in each state, so that their policy is a function."""
