"""Layout by linear constraints, some required and some only preferred, solved by SciPy's HiGHS.

>>> program = Constraints()
>>> low, high = program.unknown(), program.unknown()
>>> program.require(high - low - 10)
>>> program.prefer(high - low, weight=1)
>>> program.solved()(high - low)
10.0
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Sum:
    """A constant, plus numbered unknowns with their signs."""

    terms: tuple[tuple[int, int], ...]
    constant: float = 0

    def __add__(self, other: Sum | float) -> Sum:
        if isinstance(other, Sum):
            return Sum(self.terms + other.terms, self.constant + other.constant)
        return Sum(self.terms, self.constant + other)

    def __neg__(self) -> Sum:
        return Sum(tuple((unknown, -sign) for unknown, sign in self.terms), -self.constant)

    def __sub__(self, other: Sum | float) -> Sum:
        return self + -other


class Constraints:
    def __init__(self) -> None:
        self._costs: list[float] = []
        self._required: list[Sum] = []

    def unknown(self, cost: float = 0) -> Sum:
        """A new number, which is not negative."""
        self._costs.append(cost)
        return Sum(((len(self._costs) - 1, 1),))

    def require(self, *slacks: Sum) -> None:
        """None of these may be negative."""
        self._required += slacks

    def prefer(self, error: Sum, weight: float) -> None:
        """Each unit by which `error` misses zero costs `weight`."""
        size = self.unknown(weight)
        self.require(size - error, size + error)

    def solved(self) -> Callable[[Sum], float]:
        """The value of any sum, at the least cost."""
        self.require(self.unknown())  # The solver refuses an empty program.
        rows, unknowns, signs = np.array(
            [(row, *term) for row, slack in enumerate(self._required) for term in slack.terms]
        ).T
        limits = [slack.constant for slack in self._required]
        matrix: Any = csr_array((-signs.astype(float), (rows, unknowns)))
        best = linprog(self._costs, matrix, limits, method="highs-ds").x
        assert best is not None
        values: list[float] = best.round(6).tolist()
        return lambda total: total.constant + sum(values[k] * sign for k, sign in total.terms)
