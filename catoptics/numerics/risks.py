"""What a risk is, and the kernel of a stage that has one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from catoptics.core.errors import ModelError, WiringError
from catoptics.core.scalars import Numbers, Positions, floats, in_common, is_float, symbols
from catoptics.numerics.aggregators import Aggregator, require_weights
from catoptics.numerics.algebra import product
from catoptics.numerics.groups import Groups
from catoptics.numerics.sparse import Matrix, Sparse

R = TypeVar("R", bound="Risk")

_CACHED = 2**16


class Risk(ABC):
    """How the outcomes of a lottery are weighed. More is better: costs arrive negated."""

    is_exact = False
    """Whether `weigh` takes fractions to fractions, and is piecewise linear."""

    is_lawful = False
    """Whether the premises of `weigh` are known to hold. If not, each solution tries them."""

    is_algebra = False
    """Whether a lottery of lotteries is worth as much as the lottery of their worths."""

    is_bound = False
    """Whether it holds numbers for each lottery of one kernel, and so serves no other."""

    is_recursive = False
    """Whether it holds its stage's reward and discount, which K then does not apply."""

    @abstractmethod
    def weigh(
        self, payoffs: Numbers, chances: Numbers, lotteries: Groups
    ) -> tuple[Numbers, Numbers]:
        """The worth of each lottery, and its derivative in each payoff.

        The worth must be monotone in the payoffs, and commute with adding a constant to them.
        """

    def of_rows(self, chances: Sparse, values: Numbers, weights: Numbers | None) -> Numbers | None:
        """The worth of each row's lottery over `values`, if there is a quicker way than `weigh`.

        The derivatives are written into `weights`, if that is given.
        """
        return None

    @property
    def parameters(self) -> Numbers:
        """Those of its numbers that may be symbols, or decide a model's arithmetic."""
        return np.empty(0, object)

    def map(self, convert: Callable[[Numbers], Numbers]) -> Self:
        """The same risk, with its parameters converted."""
        return self

    def conditions(self, place: Callable[[int], str]) -> Iterable[tuple[object, str]]:
        """What its parameters must satisfy, each with what to say if not. `place` names a row."""
        return ()

    def at(self, rows: Positions, entries: Positions) -> Self:
        """A bound risk, for some of its lotteries."""
        return self

    def __repr__(self) -> str:
        return type(self).__name__


def checked(risk: R, place: Callable[[int], str] = "row {}".format) -> R:
    """Refuse parameters that are known to be out of range."""
    for condition, fault in risk.conditions(place):
        if not getattr(condition, "free_symbols", None) and not condition:
            raise ModelError(fault)
    return risk


class AtRisk(Aggregator):
    """The rows of a stochastic matrix, each valued by a `Risk`."""

    def __init__(self, nominal: Sparse, risk: Risk) -> None:
        weights = nominal.weights
        if not risk.is_exact or is_float(weights) or is_float(risk.parameters):
            weights, risk = floats(weights), risk.map(floats)
        nominal = nominal.reweighted(weights)
        super().__init__(nominal if risk.is_bound else nominal.keeping(weights != 0))
        self.risk, self.is_lawful = risk, risk.is_lawful
        if risk.is_recursive:
            self.fault = (
                "Epstein-Zin takes one stage that holds both the reward and the discount, with the "
                "best action or a policy that is a function"
            )

    def weigh(self, payoffs: Numbers) -> tuple[Numbers, Numbers]:
        if free := symbols(payoffs) | symbols(self.entries):
            raise ModelError(
                f"which outcomes {self.risk} fears depends on the free symbols "
                f"({', '.join(sorted(map(str, free)))}). Fix them with subs, or use evaluate"
            )
        found = self.risk.weigh(payoffs, self.nominal.weights, self.groups)
        return require_weights(found, payoffs, self.groups, self.risk)

    def _weighed(self, values: Numbers, wants_weights: bool) -> tuple[Numbers, Numbers | None]:
        weights = np.empty(self.count) if wants_weights else None
        worth = self.risk.of_rows(self.nominal, values, weights)
        if worth is not None:
            return worth, weights
        if self.is_lawful or self.count < _CACHED or not is_float(values):
            return super()._weighed(values, wants_weights)
        from catoptics.numerics.compiled import in_parallel  # Here, since it loads Numba.

        worth, starts = np.empty(self.shape[0]), self.nominal.starts
        in_parallel(self._weigh_rows, starts, 10 * self.count, values, worth, weights)
        return worth, weights

    def _weigh_rows(
        self, first: int, last: int, values: Numbers, worth: Numbers, weights: Numbers | None
    ) -> None:
        """A user's `weigh` is many passes of NumPy, quicker on parts that fit the cache."""
        rows, stride = self.nominal, 1 + _CACHED * self.shape[0] // self.count
        for begin in range(first, last, stride):
            ends = rows.starts[begin : min(begin + stride, last) + 1]
            own, groups = slice(ends[0], ends[-1]), Groups(ends - ends[0])
            payoffs = values.take(rows.columns[own])
            found = self.risk.weigh(payoffs, rows.weights[own], groups)
            if weights is not None or begin == first:
                found = require_weights(found, payoffs, groups, self.risk)
            worth[begin : begin + len(groups)] = found[0]
            if weights is not None:
                weights[own] = found[1]

    @property
    def entries(self) -> Numbers:
        weights = self.nominal.weights
        return weights if is_float(weights) else np.append(weights, self.risk.parameters)

    def map(self, convert: Callable[[Numbers], Numbers]) -> Self:
        other = type(self)(self.nominal.map(convert), self.risk.map(convert))
        return other if self.sign > 0 else other.dual()

    def take(self, rows: Positions) -> Self:
        part = super().take(rows)
        if self.risk.is_bound:
            numbered = self.nominal.recolumned(self.count, np.arange(self.count))
            part.risk = self.risk.at(rows, numbered.take(rows).columns)
        return part


class Risky(Matrix):
    """The kernel of a stage with risk. It is a boundary: nothing multiplies it out."""

    is_linear = False

    def __init__(self, factors: Sequence[Matrix], risk: Risk) -> None:
        self.factors, self.risk = factors, risk
        self.shape = factors[0].shape[0], factors[-1].shape[1]
        self.count = max(factor.count for factor in factors)

    @property
    def nominal(self) -> list[Matrix]:
        """The factors that the forward pass draws from."""
        if not self.risk.is_bound:
            return list(self.factors)
        return [(chances := product(self.factors)).keeping(chances.weights != 0)]

    @cached_property
    def applied(self) -> list[Matrix]:
        """The factors that K applies. The risk is of the whole draw, so the random ones are
        multiplied out, unless it is an algebra. Functions before the draw need not be."""
        risk, factors = self.risk, list(self.factors)
        if risk.is_bound:
            return [AtRisk(product(factors), risk)]
        if risk.is_algebra:
            return [f if f.is_function else AtRisk(f.sparse(), risk) for f in factors]
        first = next((k for k, f in enumerate(factors) if not f.is_function), None)
        if first is None:
            return factors
        return [*factors[:first], AtRisk(product(factors[first:]), risk)]

    @property
    def width(self) -> int:
        return max(factor.width for factor in self.applied)

    @property
    def entries(self) -> Numbers:
        parts = [self.risk.parameters, *(factor.entries.ravel() for factor in self.factors)]
        return np.concatenate(in_common(*parts))

    def map(self, convert: Callable[[Numbers], Numbers]) -> Risky:
        return Risky([f.map(convert) for f in self.factors], checked(self.risk.map(convert)))

    def take(self, rows: Positions) -> Matrix:
        raise self.refusal("This")

    def refusal(self, job: str) -> WiringError:
        return WiringError(
            f"{job} needs each outcome weighed by its chance, and a stage here has the risk "
            f"{self.risk!r}. Nothing slides or fuses across such a stage. Build it without risk="
        )


def nominal(factors: Iterable[Matrix]) -> list[Matrix]:
    """The factors of a kernel, as the forward pass draws from them."""
    return [g for f in factors for g in (f.nominal if isinstance(f, Risky) else [f])]


def applied(factors: Iterable[Matrix]) -> list[Matrix]:
    """The factors of a kernel, as K applies them."""
    return [g for f in factors for g in (f.applied if isinstance(f, Risky) else [f])]
