"""What a generator holds when it is given by matrices: an affine map, or a quadratic form.

Neither passes through SymPy unless its entries are symbols.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from catoptics.categories.euc.arrays import has_entries, symmetrised, zeros
from catoptics.categories.euc.coordinates import spliced
from catoptics.core.scalars import (
    Numbers,
    Real,
    Scalar,
    floats,
    in_common,
    is_float,
    substituted,
    symbols,
)

if TYPE_CHECKING:
    from sympy import Expr, Symbol


class Map(ABC):
    """A function between lists of coordinates."""

    is_float = False

    is_noisy = False

    is_opaque = False
    """Whether it can be run only on floats, and not read."""

    @abstractmethod
    def at(self, points: Numbers) -> Numbers:
        """Its value at each column of `points`, which are floats or exact objects."""

    @property
    @abstractmethod
    def jet(self) -> Jet | None:
        """Its coefficients, if it is a polynomial of degree at most 2."""

    @property
    @abstractmethod
    def symbols(self) -> frozenset[Symbol]: ...

    @abstractmethod
    def subs(self, bindings: Mapping[Scalar, Scalar]) -> Map: ...


class Coefficients(Map):
    """A map that is a few arrays, all in one arithmetic."""

    def __init__(self, *arrays: Numbers) -> None:
        is_mixed = len({array.dtype for array in arrays}) > 1
        self.arrays = in_common(*arrays) if is_mixed else list(arrays)
        self.is_float = is_float(self.arrays[0])

    def map(self, convert: Callable[[Numbers], Numbers]) -> Self:
        return type(self)(*map(convert, self.arrays))

    def like(self, other: Numbers) -> Self:
        """In floats, if `other` is."""
        return self.in_floats if is_float(other) else self

    @property
    def in_floats(self) -> Self:
        return self if self.is_float else self.map(floats)

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*map(symbols, self.arrays))

    def subs(self, bindings: Mapping[Scalar, Scalar]) -> Self:
        return self.map(lambda array: substituted(array, bindings))


class Gaussian(Coefficients):
    """`x -> matrix @ x + mean + noise`, where the noise is normal with this covariance."""

    def __init__(self, matrix: Numbers, mean: Numbers, covariance: Numbers | None = None) -> None:
        if covariance is None:
            covariance, self.is_noisy = zeros((len(mean), len(mean)), matrix), False
        super().__init__(matrix, mean, covariance)
        self.matrix, self.mean, self.covariance = self.arrays

    def map(self, convert: Callable[[Numbers], Numbers]) -> Self:
        arrays = self.arrays if self.is_noisy else self.arrays[:2]
        return type(self)(*map(convert, arrays))

    def at(self, points: Numbers) -> Numbers:
        """The mean, to which an interpreter that knows of noise adds its own."""
        ours = self.like(points)
        result: Numbers = ours.matrix @ points + ours.mean[:, None]
        return result

    @property
    def jet(self) -> Jet:
        return Jet(self, {})

    @cached_property
    def is_noisy(self) -> bool:  # type: ignore[override]
        return has_entries(self.covariance)

    def marginal(self, rows: slice | Numbers) -> Gaussian:
        """Some of its outputs, which may repeat."""
        covariance = self.covariance[rows][:, rows] if self.is_noisy else None
        return Gaussian(self.matrix[rows], self.mean[rows], covariance)

    def then(self, other: Gaussian, span: slice | None = None) -> Gaussian:
        """This map, then `other` on its outputs, or on those in `span`."""
        first, second = self.like(other.matrix), other.like(self.matrix)
        span = span or slice(0, len(self.mean))
        written = slice(span.start, span.start + len(second.mean))

        def moved(rows: Numbers) -> Numbers:
            return spliced(rows, span, second.matrix @ rows[span])

        mean = moved(first.mean)
        mean[written] += second.mean
        if not first.is_noisy and not second.is_noisy:
            return Gaussian(moved(first.matrix), mean)
        covariance = zeros((len(mean), len(mean)), mean)
        if first.is_noisy:
            covariance = moved(moved(first.covariance).T)
        covariance[written, written] += second.covariance
        return Gaussian(moved(first.matrix), mean, covariance)


class Form(Coefficients):
    """`x -> x @ matrix @ x + vector @ x + constant`, with a symmetric matrix."""

    def __init__(self, matrix: Numbers, vector: Numbers, constant: Real | Expr) -> None:
        kind = float if is_float(constant) else object
        super().__init__(matrix, vector, np.array(constant, kind).reshape(1))
        self.matrix, self.vector, self.constant = *self.arrays[:2], self.arrays[2].item()

    @staticmethod
    def linear(vector: Numbers, constant: Real | Expr = 0) -> Form:
        return Form(zeros((len(vector), len(vector)), vector), vector, constant)

    def at(self, points: Numbers) -> Numbers:
        ours = self.like(points)
        slopes = ours.matrix @ points + ours.vector[:, None]
        result: Numbers = (slopes * points).sum(axis=0, keepdims=True) + ours.constant
        return result

    @property
    def jet(self) -> Jet:
        curvatures = {0: self.matrix} if has_entries(self.matrix) else {}
        return Jet(Gaussian(self.vector[None, :], self.arrays[2]), curvatures)

    def plus(self, other: Form, times: Real | Expr = 1) -> Form:
        """`self + times * other`."""
        one, two = self, other
        if self.is_float or other.is_float or is_float(times):
            one, two, times = self.in_floats, other.in_floats, floats(times)
        return Form(*(a + times * b for a, b in zip(one.arrays, two.arrays, strict=True)))

    def pulled(self, kernel: Gaussian, span: slice | None = None) -> Form:
        """The expected value of this form, when `kernel` draws its input, or the part in `span`."""
        form, kernel = self.like(kernel.matrix), kernel.like(self.matrix)
        span = span or slice(0, len(self.vector))

        def moved(rows: Numbers) -> Numbers:
            return spliced(rows, span, kernel.matrix.T @ rows[span])

        if not has_entries(form.matrix):
            return Form.linear(moved(form.vector), form.constant + form.vector[span] @ kernel.mean)
        shift = form.matrix[:, span] @ kernel.mean
        spread = (form.matrix[span, span] * kernel.covariance).sum() if kernel.is_noisy else 0
        return Form(
            symmetrised(moved(moved(form.matrix).T)),
            moved(form.vector + 2 * shift),
            form.constant + (form.vector + shift)[span] @ kernel.mean + spread,
        )


class Jet(NamedTuple):
    """An affine map, to some of whose outputs `x @ curvature @ x` is added."""

    affine: Gaussian
    curvatures: dict[int, Numbers]
