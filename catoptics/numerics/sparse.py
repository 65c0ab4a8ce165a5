"""The matrix interface, and the sparse storage that every other one can turn into."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Packed: TypeAlias = tuple[Any, Any, Any, Any, Any, Any]
"""A float matrix as the kernels take it."""

_COMPILED_FROM = 100
"""Rows below which copying them is not worth loading Numba for."""


class Matrix(ABC):
    """A matrix of floats or of exact numbers."""

    shape: tuple[int, int]
    count: int
    """How many entries it has."""

    is_function = False
    """Whether each row is a single 1."""

    is_linear = True

    @property
    @abstractmethod
    def width(self) -> int:
        """The most entries in a row."""

    @property
    @abstractmethod
    def entries(self) -> Numbers:
        """The numbers that it stores."""

    @abstractmethod
    def map(self, convert: Callable[[Numbers], Numbers]) -> Matrix:
        """The same matrix with its stored numbers converted."""

    @abstractmethod
    def take(self, rows: Positions) -> Matrix:
        """These rows, written out."""

    @property
    def cost(self) -> float:
        """The work of one product with a vector, in sparse entries."""
        return self.count

    @property
    def stored(self) -> int:
        """How many entries it keeps in memory."""
        return self.count

    def sparse(self) -> Sparse:
        """All of it, written out."""
        limits.ENTRIES.check(self.count, "Writing out this matrix")
        return self.take(np.arange(self.shape[0])).sparse()

    def transposed(self) -> Matrix:
        ours = self.sparse()
        order = np.argsort(ours.columns, kind="stable")
        lengths = np.bincount(ours.columns, minlength=self.shape[1])
        return Sparse.of_rows(self.shape[0], lengths, ours.rows[order], ours.weights[order])

    @property
    def packed(self) -> Packed:
        return self.sparse().packed

    def affine(self, vector: Numbers, offset: Numbers | None = None, scale: Real = 1) -> Numbers:
        """`offset + scale * (self @ vector)`, all in the arithmetic of `vector`."""
        if not is_float(vector):
            ours = self.sparse()
            gathered = vector[ours.columns]
            total = gathered if self.is_function else ours.row_sums(ours.weights * gathered)
            return scaled_and_shifted(total, scale, offset)
        from catoptics.numerics import compiled, kernels

        out = np.empty(self.shape[0])
        arguments = *self.packed, offset, float(scale), vector, out
        compiled.in_parallel(kernels.affine, len(out), self.cost, *arguments)
        return out


def scaled_and_shifted(total: Numbers, scale: Real, offset: Numbers | None) -> Numbers:
    if scale != 1:
        total = total * scale
    return total if offset is None else offset + total


class Sparse(Matrix):
    """Compressed rows. A column may repeat in a row, and its entries then add.

    A function needs only its `columns`, and stores nothing else.
    """

    def __init__(
        self,
        n_columns: int,
        columns: Positions,
        starts: Positions | None = None,
        weights: Numbers | None = None,
    ) -> None:
        index_type = np.int32 if n_columns < 2**31 else np.int64
        self.columns: Positions = columns.astype(index_type, copy=False)
        self.count, self.is_function = len(columns), weights is None
        self.shape = (self.count if starts is None else len(starts) - 1), n_columns
        if starts is not None:
            self.starts = starts.astype(np.int64, copy=False)
        if weights is not None:
            self.weights = weights

    @staticmethod
    def of_rows(n_columns: int, lengths: Positions, columns: Positions, weights: Numbers) -> Sparse:
        return Sparse(n_columns, columns, starts_of(lengths), weights)

    @staticmethod
    def of_array(array: Numbers) -> Sparse:
        rows, columns = np.nonzero(array != 0)
        lengths = np.bincount(rows, minlength=len(array))
        return Sparse.of_rows(array.shape[1], lengths, columns, array[rows, columns])

    @staticmethod
    def identity(size: int) -> Sparse:
        return Sparse(size, np.arange(size))

    @staticmethod
    def diagonal(weights: Numbers) -> Sparse:
        return Sparse(len(weights), np.arange(len(weights)), None, weights)

    @cached_property
    def starts(self) -> Positions:
        return np.arange(self.count + 1)

    @cached_property
    def weights(self) -> Numbers:
        return np.ones(self.count, dtype=object)

    @property
    def lengths(self) -> Positions:
        return self.starts[1:] - self.starts[:-1]

    @property
    def rows(self) -> Positions:
        """The row of each entry."""
        return np.repeat(np.arange(self.shape[0]), self.lengths)

    @cached_property
    def width(self) -> int:
        return 1 if self.is_function else int(self.lengths.max(initial=0))

    @property
    def entries(self) -> Numbers:
        return np.empty(0, dtype=object) if self.is_function else self.weights

    @property
    def packed(self) -> Packed:
        if self.is_function:
            return None, None, None, self.columns, None, None
        return self.starts, self.columns, self.weights, None, None, None

    def sparse(self) -> Sparse:
        return self

    def map(self, convert: Callable[[Numbers], Numbers]) -> Sparse:
        return self if self.is_function else self.reweighted(convert(self.weights))

    def reweighted(self, weights: Numbers) -> Sparse:
        return Sparse(self.shape[1], self.columns, self.starts, weights)

    def recolumned(self, n_columns: int, columns: Positions) -> Sparse:
        if self.is_function:
            return Sparse(n_columns, columns)
        return Sparse(n_columns, columns, self.starts, self.weights)

    def take(self, rows: Positions) -> Sparse:
        if self.is_function:
            return Sparse(self.shape[1], self.columns[rows])
        rows = rows.astype(np.int64, copy=False)
        if not is_float(self.weights) or len(rows) < _COMPILED_FROM:
            begins = self.starts[rows]
            lengths = self.starts[1:][rows] - begins
            starts = starts_of(lengths)
            limits.ENTRIES.check(starts[-1], "Multiplying out this composite")
            chosen = np.repeat(begins - starts[:-1], lengths) + np.arange(starts[-1])
            return Sparse(self.shape[1], self.columns[chosen], starts, self.weights[chosen])
        from catoptics.numerics import compiled, kernels

        starts = kernels.starts_of_rows(self.starts, rows)
        count = int(starts[-1])
        limits.ENTRIES.check(count, "Multiplying out this composite")
        columns, weights = np.empty(count, self.columns.dtype), np.empty(count)
        arguments = self.starts, self.columns, self.weights, rows, starts, columns, weights
        compiled.in_parallel(kernels.copy_rows, len(rows), count, *arguments)
        return Sparse(self.shape[1], columns, starts, weights)

    def row_sums(self, values: Numbers, axis: int = 0) -> Numbers:
        """The sums of one value for each entry."""
        filled = self.starts[1:] > self.starts[:-1]
        if filled.all():
            return np.add.reduceat(values, self.starts[:-1], axis)
        sums = np.zeros(
            (*values.shape[:axis], len(filled), *values.shape[axis + 1 :]), values.dtype
        )
        sums[(slice(None),) * axis + (filled,)] = np.add.reduceat(
            values, self.starts[:-1][filled], axis
        )
        return sums

    def keeping(self, kept: Positions) -> Sparse:
        """Only the entries that a mask keeps."""
        if kept.all():
            return self
        starts = self.starts - np.flatnonzero(~kept).searchsorted(self.starts)
        return Sparse(self.shape[1], self.columns[kept], starts, self.weights[kept])

    def canonical(self) -> Sparse:
        """Each row sorted by column, with no column repeated and no zero."""
        if self.is_function or self.count == 0:
            return self
        rows = self.rows
        order = np.lexsort((self.columns, rows))
        columns = self.columns[order]
        is_new = np.append(True, (np.diff(columns) != 0) | (np.diff(rows) != 0))
        weights = np.add.reduceat(self.weights[order], np.flatnonzero(is_new))
        merged = Sparse(self.shape[1], columns[is_new], starts_of(is_new)[self.starts], weights)
        return merged.keeping(weights != 0)

    def array(self) -> Numbers:
        """As a two-dimensional array."""
        limits.ENTRIES.check(self.shape[0] * self.shape[1], "Writing out this matrix")
        array = np.zeros(self.shape, self.weights.dtype)
        np.add.at(array, (self.rows, self.columns), self.weights)
        return array

    def scipy(self) -> csr_array[np.float64]:
        """A copy in floats, for SciPy, which sorts the matrices that it is given in place."""
        from scipy.sparse import csr_array

        weights = np.ones(self.count) if self.is_function else floats(self.weights).copy()
        starts = self.starts.astype(self.columns.dtype)
        return csr_array((weights, self.columns.copy(), starts), shape=self.shape)


def starts_of(lengths: Positions) -> Positions:
    """Where runs of these lengths begin, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


def row_of(starts: Positions, entry: int) -> int:
    """The row that holds an entry."""
    return int(starts.searchsorted(entry, side="right")) - 1
