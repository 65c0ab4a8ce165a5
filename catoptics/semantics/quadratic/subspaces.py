"""Subspaces by Gauss-Jordan elimination, exactly in rationals and up to rounding in floats.

A float counts as zero only if it is lost in the rounding of its own terms, whatever its size. So
no rank depends on the units of a coordinate.

>>> span(np.array([[1.0, 2.0], [0.1, 0.2]])).rows.tolist()
[[0.5, 1.0]]
>>> span(np.diag([1.0, 1e-30])).pivots
[0, 1]
"""

from collections import deque
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import identity, largest, zeros
from catoptics.core.scalars import EPSILON, Numbers, is_float

ROUNDING = 1e-13
"""The share of a sum's terms that the rounding of a few eliminations can leave in place of 0."""


def denoised(array: Numbers, magnitude: Numbers, share: float = ROUNDING) -> Numbers:
    """Zero where a float is lost in the rounding of terms whose sizes sum to `magnitude`."""
    return np.where(np.abs(array) > share * magnitude, array, 0) if is_float(array) else array


def product(left: Numbers, right: Numbers) -> Numbers:
    """`left @ right`, with zeros where floats cancel."""
    found: Numbers = left @ right
    return denoised(found, np.abs(left) @ np.abs(right)) if is_float(found) else found


class Basis(NamedTuple):
    """Rows in reduced echelon form: `rows[:, pivots]` is the identity."""

    rows: Numbers
    pivots: list[int]

    def below(self, size: int) -> "Basis":
        """The rows whose pivots are among the first `size` columns, cut to those columns."""
        count = sum(pivot < size for pivot in self.pivots)
        return Basis(self.rows[:count, :size], self.pivots[:count])

    def null_space(self) -> "Basis":
        width = self.rows.shape[1]
        free = sorted(set(range(width)).difference(self.pivots))
        rows = identity(width, self.rows)[free]
        rows[:, self.pivots] = -self.rows[:, free].T
        return Basis(rows, free)

    def restricted(self, matrix: Numbers) -> Numbers:
        """The `m` with `rows @ matrix == m @ rows`, for a span that `matrix` keeps."""
        return product(self.rows, matrix[:, self.pivots])


def span(rows: Numbers, step: Numbers | None = None, size: int | None = None) -> Basis:
    """The least space that holds `rows`, and `r @ step` for each `(r, 0)` that it holds.

    Such an `r` has `size` entries, by default as many as `step` has rows. Later columns are
    eliminated first, so that the rows of the form `(r, 0)` stand apart in the basis.
    """
    width, is_exact = rows.shape[1], not is_float(rows)
    size = size if size is not None else width if step is None else len(step)
    rows, step = in_flint(rows), None if step is None else in_flint(step)
    basis, pivots = zeros((width, width), rows), list[int]()
    pending = deque((row, np.abs(row)) for row in rows if row.any())
    while pending and len(pivots) < width:
        (row, magnitude), known = pending.popleft(), basis[: len(pivots)]
        row = row - row[pivots] @ known
        if not is_exact:
            row = denoised(row, magnitude + magnitude[pivots] @ np.abs(known))
        if not row.any():
            continue
        first = size if row[size:].any() else 0
        pivot = first + int(np.abs(row[first:]).argmax())
        row = row / row[pivot]
        changed = np.ix_(known[:, pivot].nonzero()[0], row.nonzero()[0])
        change = known[changed[0], pivot] * row[changed[1]]
        known[changed] = denoised(known[changed] - change, np.abs(change))
        basis[len(pivots)] = row
        pivots.append(pivot)
        if step is not None and pivot < size:
            state = row[:size]
            pending.append((state @ step, state if is_exact else np.abs(state) @ np.abs(step)))
    return Basis(from_flint(basis[np.argsort(pivots)]), sorted(pivots))


def in_flint(array: Numbers) -> Numbers:
    """Rationals as FLINT's, whose arithmetic is many times quicker. Floats stay as they are."""
    if is_float(array):
        return array
    from flint import fmpq

    entries = (fmpq(x.numerator, x.denominator) for x in array.flat)
    return np.fromiter(entries, object).reshape(array.shape)


def from_flint(array: Numbers) -> Numbers:
    if is_float(array):
        return array
    entries = (Fraction(int(x.numerator), int(x.denominator)) for x in array.flat)
    return np.fromiter(entries, object).reshape(array.shape)


def solved(matrix: Numbers, right: Numbers) -> tuple[Numbers, float] | None:
    """Some `x` with `matrix @ x == right`, and its condition number. The matrix is square."""
    if is_float(matrix):
        with suppress(np.linalg.LinAlgError):  # LAPACK is much the quicker, where it applies.
            inverse = np.linalg.inv(matrix)
            growth = np.abs(inverse) @ np.abs(matrix)
            if largest(growth) < 1e8:
                found = inverse @ right
                found += inverse @ (right - matrix @ found)
                error = growth @ np.abs(found) + EPSILON * largest(found)
                condition = largest(error) / (largest(found) or 1)
                return denoised(found, error, 16 * EPSILON), condition
    basis = span(np.column_stack([right, matrix]), size=1)
    if 0 in basis.pivots:
        return None
    found = zeros(1 + len(right), matrix)
    found[basis.pivots] = basis.rows[:, 0]
    return found[1:], len(right)
