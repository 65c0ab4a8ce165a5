"""The fixpoint of the Bellman operator on a grid. Nothing bounds its distance from the optimum."""

import math
from collections.abc import Iterator
from typing import Generic, TypeVar

from catoptics.dp.algorithms import policy_iteration
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.semantics.grids.interface import GridSemantics

A = TypeVar("A")
P = TypeVar("P")
V = TypeVar("V")
X = TypeVar("X")

SETTLED = 1e-9
"""The relative change that is taken for none."""

MOST_ITERATIONS = 20_000


class Settling(Criterion[V, P], Generic[X, A, V, P]):
    model: GridSemantics[X, A, V, P]

    def __init__(self, model: GridSemantics[X, A, V, P]) -> None:
        self.model = model

    def judge(self, policy: P, old: V, new: V) -> Estimate[V, P]:
        change = self.model.change(old, new)
        return Estimate(policy, new, -math.inf, math.inf, change, change <= SETTLED)

    def quickest(self, value: V, policy: P | None, tol: float) -> Iterator[Estimate[V, P]]:
        return policy_iteration(self, value, policy)
