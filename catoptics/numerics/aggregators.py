"""Rows that value their outcomes otherwise than by the mean.

An aggregator stands where a stochastic matrix would. It is monotone and commutes with adding a
constant, so its derivative is a stochastic matrix too: the chances that it acts as if it believed.
"""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable
from typing import Protocol, Self

import numpy as np

from catoptics.core.errors import ModelError, WiringError
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float
from catoptics.numerics.groups import Groups
from catoptics.numerics.sparse import Matrix, Sparse, scaled_and_shifted


class Aggregator(Matrix):
    """`nominal` says which entries of a vector each row reads, and with what chances."""

    is_linear = False

    sign = 1
    """It is -1 in the dual, `v -> -self(-v)`."""

    is_lawful = False
    """Whether its premises are known to hold."""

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
        worth, _ = self._weighed(self.signed(vector), wants_weights=False)
        return scaled_and_shifted(worth, scale * self.sign, offset)

    def tangent(self, vector: Numbers) -> tuple[Sparse, Numbers]:
        """The matrix and the constant of the affine map that touches this one at `vector`."""
        worth, weights = self._weighed(self.signed(vector), wants_weights=True)
        assert weights is not None
        matrix = self.nominal.reweighted(weights)
        return matrix, matrix.affine(vector, self.signed(worth), -1)

    def signed(self, vector: Numbers) -> Numbers:
        return vector if self.sign > 0 else -vector

    def _weighed(self, values: Numbers, wants_weights: bool) -> tuple[Numbers, Numbers | None]:
        payoffs = values.take(self.nominal.columns)
        return self.weigh(payoffs) if wants_weights else (self.worth(payoffs), None)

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


class Greatest(Aggregator):
    """The greatest possible outcome of each row, which no other aggregator exceeds."""

    def worth(self, payoffs: Numbers) -> Numbers:
        return self.groups.max(payoffs)

    def weigh(self, payoffs: Numbers) -> tuple[Numbers, Numbers]:
        weights = np.zeros(self.count, float if is_float(payoffs) else object)
        weights[best := self.groups.argmax(payoffs)] = 1
        return payoffs[best], weights


class Rule(Protocol):
    """A risk or a choice."""

    is_lawful: bool


def require_weights(
    found: tuple[Numbers, Numbers], payoffs: Numbers, groups: Groups, rule: Rule
) -> tuple[Numbers, Numbers]:
    """What a user's `weigh` gave, in the arithmetic of its payoffs."""
    if rule.is_lawful:
        return found
    shapes = (len(groups),), payoffs.shape
    if not isinstance(found, tuple) or tuple(map(np.shape, found)) != shapes:
        raise WiringError(
            f"the weigh of {rule!r} must give two arrays: a worth for each group, and a derivative "
            "for each entry"
        )
    worth, weights = map(floats if is_float(payoffs) else np.asarray, found)
    if not is_float(payoffs) and any(is_float(x) and np.isfinite(x) for x in worth.tolist()):
        raise ModelError(f"{rule!r} says that it is_exact, and takes fractions to floats")
    slack = 1e-7 if is_float(payoffs) else 0
    if not (weights.min() >= -slack and abs(groups.sum(weights) - 1).max() <= slack):
        raise unlawful(rule)
    return worth, weights


def unlawful(rule: object) -> ModelError:
    return ModelError(
        f"{rule} is not monotone, or does not commute with adding a constant, so nothing bounds "
        "the error of the values. laws.check_risk or check_choice gives a witness"
    )
