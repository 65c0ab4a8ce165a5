"""Rational functions of several variables, in lowest terms, with every step within the budget."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Sequence
from math import comb
from typing import TypeVar

from flint import Ordering, fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from catoptics.prover.budget import afford, is_timed
from catoptics.prover.pool import in_worker

T = TypeVar("T")

_LONG = 200_000
"""The bulk from which a greatest common divisor or a factorisation may take seconds.

That is in several variables. In one, both stay quick.
"""


class Ratio:
    """`top / bottom`. The caller must have shown that `bottom` is not zero."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: fmpq_mpoly, bottom: fmpq_mpoly | None = None) -> None:
        if bottom is None:
            bottom = top.context().constant(1)
        elif not bottom.is_one():
            if not bottom.is_constant():
                afford(_bulk(top) + _bulk(bottom), 50_000)
                top, bottom = killable(_cancelled, top, bottom)
            lead = bottom.coefficient(0)
            top, bottom = top / lead, bottom / lead
        self.top, self.bottom = top, bottom

    @property
    def constant(self) -> fmpq | None:
        if not (self.top.is_constant() and self.bottom.is_one()):
            return None
        return fmpq(0) if self.top.is_zero() else self.top.coefficient(0)

    @property
    def variables(self) -> frozenset[int]:
        return variables(self.top) | variables(self.bottom)

    def at(self, point: Sequence[fmpq]) -> fmpq | None:
        bottom = self.bottom(*point)
        return self.top(*point) / bottom if bottom != 0 else None

    def _lift(self, other: Ratio | fmpq | int) -> Ratio:
        return other if isinstance(other, Ratio) else Ratio(self.top.context().constant(other))

    def __add__(self, other: Ratio | fmpq | int) -> Ratio:
        other = self._lift(other)
        if not self or not other:
            return self or other
        if self.bottom == other.bottom:
            return Ratio(self.top + other.top, self.bottom)
        scale = Ratio(self.bottom, other.bottom)
        top = times(self.top, scale.bottom) + times(other.top, scale.top)
        return Ratio(top, times(self.bottom, scale.bottom))

    __radd__ = __add__

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __neg__(self) -> Ratio:
        return self * -1

    def __sub__(self, other: Ratio | fmpq | int) -> Ratio:
        return self + -other

    def __mul__(self, other: Ratio | fmpq | int) -> Ratio:
        other = self._lift(other)
        if other.constant:  # Scaling leaves it in lowest terms.
            scaled = Ratio(times(self.top, other.top))
            scaled.bottom = self.bottom
            return scaled
        if self.constant:
            return other * self
        return Ratio(times(self.top, other.top), times(self.bottom, other.bottom))

    __rmul__ = __mul__

    def __pow__(self, n: int) -> Ratio:
        top, bottom = _power(self.top, abs(n)), _power(self.bottom, abs(n))
        return Ratio(top, bottom) if n >= 0 else Ratio(bottom, top)


def variables(polynomial: fmpq_mpoly) -> frozenset[int]:
    return frozenset(index for index, degree in enumerate(polynomial.degrees()) if degree > 0)


def univariate(polynomial: fmpq_mpoly, variable: int = 0) -> fmpq_poly:
    """A polynomial that holds only this variable."""
    afford(degree := int(polynomial.total_degree()), 200, 1e6)
    coefficients = [fmpq(0)] * (degree + 1)
    for monomial, c in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
        coefficients[monomial[variable]] = c
    return fmpq_poly(coefficients)


def times(a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
    if b.is_one() or a.is_zero():
        return a
    afford(len(a) * len(b) * (_words(a) + _words(b)), 200_000, 4e8)
    return a * b


def factored(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """A constant, and irreducible factors with their powers."""
    degree = int(polynomial.total_degree())
    if degree > 1:
        afford(max(degree / 48, len(polynomial) / 400, _words(polynomial) / 16), 1, 1e4)
    content, factors = killable(fmpq_mpoly.factor, polynomial)
    return content, [(factor, int(power)) for factor, power in factors]


def coordinates(target: fmpq_mpoly, basis: Sequence[fmpq_mpoly]) -> list[fmpq] | None:
    """Rational weights that make `target` of the `basis`, if there are any."""
    columns = [*basis, target]
    afford(len(columns) ** 2 * sum(map(len, columns)), 200_000)
    rows = list({monomial for column in columns for monomial in column.monoms()})
    entries = [column[monomial] for monomial in rows for column in columns]
    echelon, rank = fmpq_mat(len(rows), len(columns), entries).rref()
    weights = [fmpq(0)] * len(basis)
    for row in range(rank):
        pivot = next(k for k in range(len(columns)) if echelon[row, k] != 0)
        if pivot == len(basis):
            return None
        weights[pivot] = echelon[row, len(basis)]
    return weights


def killable(step: Callable[..., T], *polynomials: fmpq_mpoly) -> T:
    """`step(*polynomials)`. flint cannot be interrupted, so a long one goes to a worker."""
    is_multivariate = polynomials[0].context().nvars() > 1
    if is_timed() and is_multivariate and sum(map(_bulk, polynomials)) > _LONG:
        return in_worker(step, *polynomials)
    return step(*polynomials)


def _cancelled(top: fmpq_mpoly, bottom: fmpq_mpoly) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    common = top.gcd(bottom)
    return top / common, bottom / common


def _pickled(polynomial: fmpq_mpoly) -> tuple[Callable[..., fmpq_mpoly], tuple[object, ...]]:
    """As text, which flint writes and parses ten times as fast as a dictionary of terms."""
    ring = polynomial.context()
    return _unpickled, (ring.names(), ring.ordering(), str(polynomial))


def _unpickled(names: tuple[str, ...], order: Ordering, text: str) -> fmpq_mpoly:
    return fmpq_mpoly(text, fmpq_mpoly_ctx.get(names, order))


copyreg.pickle(fmpq_mpoly, _pickled)  # flint's polynomials have no pickle of their own.


def _power(base: fmpq_mpoly, n: int) -> fmpq_mpoly:
    if n > 1 and not base.is_one():
        afford(n, 1000, 1e7)
        terms = comb(n + len(base), min(n, max(len(base) - 1, 0), 40))
        if len(base) > 1:
            count = len(variables(base))
            terms = min(terms, comb(n * int(base.total_degree()) + count, count))
        afford(terms * (1 + n * _words(base) // 8), 50_000, 1e8)
    return base**n


def _words(polynomial: fmpq_mpoly) -> int:
    """Roughly the machine words in a coefficient, judged by the first and the last."""
    if polynomial.is_zero():
        return 1
    first, last = polynomial.coefficient(0), polynomial.coefficient(len(polynomial) - 1)
    return 1 + max(first.height_bits(), last.height_bits()) // 64


def _bulk(polynomial: fmpq_mpoly) -> int:
    degree = int(polynomial.total_degree())
    return (len(polynomial) + degree) * degree * _words(polynomial)
