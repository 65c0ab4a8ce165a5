"""How the actions of a finite model are chosen, given what each is worth.

A policy is held as K of its optic: a layer from the values of pairs to those of states.
"""

import math
from abc import ABC, abstractmethod
from typing import Self, TypeVar

import numpy as np

from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Positions, floats, is_float
from catoptics.numerics.aggregators import require_weights
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer
from catoptics.numerics.sparse import Sparse

X = TypeVar("X")


class ChoiceRule(ABC):
    """From the q-values of a state's actions to its value. More is better: costs arrive negated."""

    is_exact = False
    """Whether it takes fractions to fractions, and is piecewise linear."""

    is_convex = False
    """Whether the value is known to be convex in the q-values."""

    is_lawful = False
    """Whether the premises of `weigh` are known to hold. If not, each solution tries them."""

    is_pure = False
    """Whether `choose` takes one action in each state."""

    @abstractmethod
    def weigh(self, q: Numbers, states: Groups) -> tuple[Numbers, Numbers]:
        """The value of each state, and its derivative in each q-value: that action's chance.

        The value must be monotone in the q-values, and commute with adding a constant to them.
        """

    def choose(
        self, q: Numbers, states: Groups, keep: Layer | None, margin: float
    ) -> tuple[Layer, Numbers]:
        """The tangent at `q`, and the values. A gain of less than `margin` need not move `keep`."""
        values, chances = require_weights(self.weigh(q, states), q, states, self)
        with np.errstate(invalid="ignore"):  # A forbidden action has chance 0 and a q of -inf.
            bonuses = np.where(chances == 0, 0, chances * (states.spread(values) - q))
        return mixing(chances, states, states.sum(bonuses)), values

    def next_policy(self, present: Layer, greedy: Layer) -> Layer:
        """The one that policy iteration evaluates next."""
        return greedy

    def on(self, states: Ob[X]) -> Self:
        """The rule for a model with these states, if it depends on which they are."""
        return self

    def merits(self, q: Numbers, states: Groups) -> Numbers:
        """The q-values as whoever chooses sees them."""
        return q

    def log_chances(self, q: Numbers, states: Groups) -> Numbers:
        with np.errstate(divide="ignore"):
            return np.log(floats(self.weigh(q, states)[1]))

    def reach(self, states: Groups) -> float:
        """How far from a state's value lie the q-values that make it. That sets its rounding."""
        return 0 if self.is_pure else math.inf

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Best(ChoiceRule):
    """The greatest q-value. Ties keep the present action, or else go to the first."""

    is_exact = is_convex = is_lawful = is_pure = True

    def weigh(self, q: Numbers, states: Groups) -> tuple[Numbers, Numbers]:
        chances = np.zeros_like(q)
        chances[best := states.argmax(q)] = 1
        return q[best], chances

    def choose(
        self, q: Numbers, states: Groups, keep: Layer | None, margin: float
    ) -> tuple[Layer, Numbers]:
        kept = None if keep is None else rows_of(keep)
        if is_float(q):
            from catoptics.semantics.tables.greedy import best_rows  # Here, since it loads Numba.

            rows, values = best_rows(q, states.starts, kept, margin)
        else:
            values = q[rows := states.argmax(q)]
            rows = rows if kept is None else np.where(values > q[kept], rows, kept)
        return picking(rows, len(q)), values


BEST = Best()


def picking(rows: Positions, n_rows: int) -> Layer:
    """The deterministic policy that takes these pairs."""
    return Layer(Sparse(n_rows, rows))


def mixing(chances: Numbers, states: Groups, bonuses: Numbers) -> Layer:
    """The policy that gives each pair a chance, and pays each state a bonus."""
    count = len(chances)
    return Layer(Sparse(count, np.arange(count, dtype=np.int32), states.starts, chances), bonuses)


def rows_of(policy: Layer) -> Positions:
    """The pairs that a deterministic policy takes."""
    return policy.matrix.sparse().columns
