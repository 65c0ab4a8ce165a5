"""Rows that value their outcomes otherwise than by the mean.

An aggregator stands where a stochastic matrix would. It is monotone and commutes with adding a
constant, so its derivative is a stochastic matrix too: the chances that it acts as if it believed.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from catoptics.core.errors import WiringError
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float
from catoptics.numerics.groups import Groups
from catoptics.numerics.sparse import Matrix, Sparse, scaled_and_shifted


class Risk(ABC):
    """How the outcomes of a lottery are weighed. More is better: costs arrive negated."""

    is_exact = False
    """Whether `weigh` takes fractions to fractions, and is piecewise linear."""

    @abstractmethod
    def weigh(
        self, payoffs: Numbers, chances: Numbers, lotteries: Groups
    ) -> tuple[Numbers, Numbers]:
        """The worth of each lottery, and its derivative in each payoff.

        The worth must be monotone in the payoffs, and commute with adding a constant to them.
        """


class Aggregator(Matrix):
    """`nominal` says which entries of a vector each row reads, and with what chances."""

    is_linear = False

    sign = 1
    """It is -1 in the dual, `v -> -self(-v)`."""

    fault: str | None = None
    """What to tell a user who wants a bound, if it has been seen to break the premises."""

    def __init__(self, nominal: Sparse) -> None:
        self._adopt(nominal)

    def _adopt(self, nominal: Sparse) -> None:
        self.nominal, self.groups = nominal, Groups(nominal.starts)
        self.shape, self.count = nominal.shape, nominal.count

    @abstractmethod
    def weigh(self, payoffs: Numbers) -> tuple[Numbers, Numbers]:
        """From a payoff for each entry, the worth of each row and its derivative in each payoff."""

    def worth(self, payoffs: Numbers) -> Numbers:
        return self.weigh(payoffs)[0]

    def affine(self, vector: Numbers, offset: Numbers | None = None, scale: Real = 1) -> Numbers:
        return scaled_and_shifted(self.worth(self._payoffs(vector)), scale * self.sign, offset)

    def tangent(self, vector: Numbers) -> tuple[Sparse, Numbers]:
        """The matrix and the constant of the affine map that touches this one at `vector`."""
        worth, weights = self.weigh(payoffs := self._payoffs(vector))
        constant = self.sign * (worth - self.groups.sum(weights * payoffs))
        return self.nominal.reweighted(weights), constant

    def _payoffs(self, vector: Numbers) -> Numbers:
        return (vector if self.sign > 0 else -vector)[self.nominal.columns]

    def dual(self) -> Self:
        other = copy.copy(self)
        other.sign = -self.sign
        return other

    def over(self, nominal: Sparse) -> Self:
        """The same rule, for other rows."""
        other = copy.copy(self)
        other._adopt(nominal)
        return other

    def take(self, rows: Positions) -> Self:
        return self.over(self.nominal.take(rows))

    def map(self, convert: Callable[[Numbers], Numbers]) -> Self:
        return self.over(self.nominal.map(convert))

    @property
    def width(self) -> int:
        return self.nominal.width

    @property
    def entries(self) -> Numbers:
        return self.nominal.entries

    @property
    def cost(self) -> float:
        return 10 * self.count

    def sparse(self) -> Sparse:
        raise WiringError(
            "this needs each outcome weighed by its chance, and a stage here weighs them otherwise"
        )


class AtRisk(Aggregator):
    """The rows of a stochastic matrix, each valued by a `Risk`."""

    def __init__(self, nominal: Sparse, risk: Risk) -> None:
        weights = nominal.weights if risk.is_exact else floats(nominal.weights)
        super().__init__(nominal.reweighted(weights))
        self.risk = risk

    def weigh(self, payoffs: Numbers) -> tuple[Numbers, Numbers]:
        return self.risk.weigh(payoffs, self.nominal.weights, self.groups)


class Greatest(Aggregator):
    """The greatest possible outcome of each row, which no other aggregator exceeds."""

    def worth(self, payoffs: Numbers) -> Numbers:
        return self.groups.max(payoffs)

    def weigh(self, payoffs: Numbers) -> tuple[Numbers, Numbers]:
        weights = np.zeros(self.count, float if is_float(payoffs) else object)
        weights[best := self.groups.argmax(payoffs)] = 1
        return payoffs[best], weights
