"""The sources of chance in Stoch. Each can be integrated over, and drawn from.

>>> coin = FiniteNoise(I, Sparse.of_array(np.array([[0.25, 0.75]])), np.array([[-1.0, 1.0]]))
>>> coin.outcomes(np.zeros((0, 1)), fineness=0).chances.tolist()
[0.25, 0.75]
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import count, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from catoptics.categories.euc.cases import selected
from catoptics.categories.euc.coordinates import finite_part, positions_of
from catoptics.categories.euc.formulas import expression
from catoptics.categories.euc.maps import Gaussian, Map
from catoptics.categories.stoch.quadrature import Quadrature, normal_rule
from catoptics.categories.stochastic import distributions
from catoptics.core import limits
from catoptics.core.errors import WiringError
from catoptics.core.finite import I
from catoptics.core.objects import SomeOb
from catoptics.core.scalars import (
    Numbers,
    Positions,
    Scalar,
    floats,
    is_float,
    substituted,
    symbols,
)
from catoptics.core.tables import places
from catoptics.numerics.sparse import Sparse

if TYPE_CHECKING:
    from sympy import Expr, Symbol


class Outcomes(NamedTuple):
    """What may become of some points, with a column for each outcome."""

    owners: Positions
    """The point that each came from, in rising order."""
    results: Numbers
    chances: Numbers


class Noise(Map):
    """A generator that draws its outputs."""

    is_noisy, jet = True, None

    @property
    def is_continuous(self) -> bool:
        """Whether its outcomes are the nodes of a quadrature, and not all that it can give."""
        return True

    @property
    def quantile(self) -> Callable[[Numbers], Numbers] | None:
        """From a normal score to the draw, if that is one number with a continuous law."""
        return None

    @abstractmethod
    def outcomes(self, inputs: Numbers, fineness: int) -> Outcomes: ...

    def width(self, fineness: int) -> int:
        """The most outcomes from one input."""
        return len(self.outcomes(np.zeros((0, 1)), fineness).chances)

    @abstractmethod
    def drawn(self, inputs: Numbers, random: np.random.Generator) -> Numbers:
        """One draw from the law itself for each column."""

    @abstractmethod
    def expected(self, formula: Expr, noise: list[Symbol], inputs: Sequence[Expr]) -> Expr | None:
        """The mean of a formula in its outputs, or `None` if no closed form is known."""

    def limits(self, noise: list[Symbol]) -> list[Expr]:
        """Conditions that its outputs meet with probability 1."""
        return []

    def at(self, points: Numbers) -> Numbers:
        raise WiringError("this needs normal noise or none, and the arrow has another kind")

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset()

    def subs(self, bindings: Mapping[Scalar, Scalar]) -> Map:
        return self


def repeated(rule: Quadrature, count: int) -> Outcomes:
    """The same nodes for each of some points."""
    nodes, weights = rule
    limits.ENTRIES.check(count * nodes.size, "Taking an expectation at each of these points")
    owners = np.repeat(np.arange(count), len(weights))
    return Outcomes(owners, np.tile(nodes, count), np.tile(weights, count))


class FiniteNoise(Noise):
    """For each element of a finite `dom`, a row of chances over the columns of `values`."""

    is_continuous = False

    def __init__(self, dom: SomeOb, chances: Sparse, values: Numbers) -> None:
        self.dom, self.chances, self.values = dom, chances, values
        self.is_float = is_float(chances.entries) or is_float(values)

    @cached_property
    def _in_floats(self) -> tuple[Sparse, Numbers]:
        return self.chances.reweighted(floats(self.chances.weights)), floats(self.values)

    def outcomes(self, inputs: Numbers, fineness: int) -> Outcomes:
        chances, values = self._in_floats
        rows = chances.take(positions_of(self.dom, inputs))
        return Outcomes(rows.rows, values[:, rows.columns], rows.weights)

    def width(self, fineness: int) -> int:
        return self.chances.width

    def drawn(self, inputs: Numbers, random: np.random.Generator) -> Numbers:
        chances, values = self._in_floats
        rows = positions_of(self.dom, inputs)
        # Each row sums to 1, so the running total of all the chances crosses row k from k to k + 1.
        picks = chances.weights.cumsum().searchsorted(rows + random.random(len(rows)), "right")
        picks = picks.clip(chances.starts[rows], chances.starts[rows + 1] - 1)
        return values[:, chances.columns[picks]]

    def expected(self, formula: Expr, noise: list[Symbol], inputs: Sequence[Expr]) -> Expr:
        import sympy

        points = (dict(zip(noise, map(expression, x), strict=True)) for x in self.values.T)
        worths, rows = list(map(formula.xreplace, points)), self.chances
        terms = [expression(p) * worths[k] for p, k in zip(rows.weights, rows.columns, strict=True)]
        means = [sympy.Add(*terms[first:last]) for first, last in pairwise(rows.starts)]
        return selected(inputs, finite_part(self.dom), means)

    def limits(self, noise: list[Symbol]) -> list[Expr]:
        import sympy

        values = (map(sympy.Eq, noise, map(expression, x)) for x in self.values.T)
        return [sympy.Or(*(sympy.And(*equations) for equations in values))]

    @property
    def symbols(self) -> frozenset[Symbol]:
        return symbols(self.chances.entries) | symbols(self.values)

    def subs(self, bindings: Mapping[Scalar, Scalar]) -> FiniteNoise:
        chances = self.chances.map(lambda old: substituted(old, bindings))
        place = places(self.dom) if self.dom != I else lambda _: "the noise"
        return FiniteNoise(
            self.dom, distributions(chances, place), substituted(self.values, bindings)
        )


class NormalNoise(Noise):
    """What a generator of Gauss adds to its mean."""

    def __init__(self, covariance: Numbers) -> None:
        self.covariance = covariance

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NormalNoise) and np.array_equal(self.covariance, other.covariance)

    def __repr__(self) -> str:
        return f"normal({self.covariance.tolist()})"

    @cached_property
    def _root(self) -> Numbers:
        """From independent standard normals, as few as there can be, to this noise."""
        covariance = floats(self.covariance)
        scales = np.sqrt(covariance.diagonal())
        units = np.where(scales > 0, scales, 1)
        variances, directions = np.linalg.eigh(covariance / np.outer(units, units))
        is_random = variances > 1e-14 * len(covariance)
        return np.asarray(scales[:, None] * directions[:, is_random] * variances[is_random] ** 0.5)

    @property
    def quantile(self) -> Callable[[Numbers], Numbers] | None:
        return partial(np.multiply, self._root.item()) if self._root.size == 1 else None

    def outcomes(self, inputs: Numbers, fineness: int) -> Outcomes:
        (scores, weights), (size, rank) = normal_rule(fineness), self._root.shape
        limits.ENTRIES.check(len(weights) ** rank * size, "Integrating over this normal noise")
        nodes = np.reshape(np.meshgrid(*[scores[0]] * rank, indexing="ij"), (rank, -1))
        chances = reduce(np.multiply.outer, [weights] * rank).ravel()
        return repeated(Quadrature(self._root @ nodes, chances), inputs.shape[1])

    def drawn(self, inputs: Numbers, random: np.random.Generator) -> Numbers:
        return np.asarray(self._root @ random.normal(size=(self._root.shape[1], inputs.shape[1])))

    def expected(self, formula: Expr, noise: list[Symbol], inputs: Sequence[Expr]) -> Expr | None:
        """Known for polynomials times exponentials: `exp(b·e)` moves the mean of `e` to `Σ b`."""
        import sympy

        if formula.is_polynomial(*noise):
            return self._isserlis(formula, noise, [0] * len(noise))
        total = sympy.S.Zero
        for term in sympy.Add.make_args(formula.expand()):
            factors = sympy.Mul.make_args(term)
            tilts = [x for x in factors if x.as_base_exp()[1].has(*noise)]
            exponent = sympy.Add(*(sympy.log(x).expand() for x in tilts))
            slopes = np.array([exponent.diff(e) for e in noise], object)
            rest = sympy.Mul(*(x for x in factors if x not in tilts))
            if not (rest.is_polynomial(*noise) and exponent.is_polynomial(*noise)) or any(
                slope.has(*noise) for slope in slopes
            ):
                return None
            shift = self.covariance @ slopes
            level = sympy.Mul(*tilts).xreplace(dict.fromkeys(noise, sympy.S.Zero))
            total += level * sympy.exp(slopes @ shift / 2) * self._isserlis(rest, noise, [*shift])
        return total

    def _isserlis(self, polynomial: Expr, noise: list[Symbol], mean: Sequence[object]) -> Expr:
        """The expectation is `exp(½ ∂ᵀ Σ ∂)` of the polynomial, at the mean."""
        covariance = self.covariance
        pairs = [(noise[i], noise[j], covariance[i, j]) for i, j in np.argwhere(covariance != 0)]
        total = term = polynomial
        for order in count(2, 2):
            term = expression(sum(weight * term.diff(a, b) for a, b, weight in pairs)) / order
            if term == 0:
                break
            total += term
        return total.xreplace(dict(zip(noise, map(expression, mean), strict=True)))


def noise_in(content: Map) -> Noise:
    """The chance in a noisy generator."""
    if isinstance(content, Gaussian):
        return NormalNoise(content.covariance)
    assert isinstance(content, Noise)
    return content
