"""Small dense matrices, in floats or in exact numbers."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from catoptics.categories.exact import is_zero
from catoptics.core.alignment import plain
from catoptics.core.errors import ModelError, UndecidedError
from catoptics.core.scalars import (
    EPSILON,
    Numbers,
    Scalar,
    floats,
    is_float,
    is_rational,
    is_symbolic,
    numbers,
    symbols,
)
from catoptics.core.tables import Array, require_finite

Entries: TypeAlias = Scalar | Sequence[Scalar] | Sequence[Sequence[Scalar]] | Array
"""A number, a vector or a matrix."""

Floats: TypeAlias = np.ndarray[tuple[int, ...], np.dtype[np.float64]]
"""An array that the library returns. An exact model gives `Fraction`s or expressions in it."""


def read(given: object, shape: tuple[int, ...], what: str) -> Numbers:
    """A checked copy of a user's array. Axes of length 1 may be left out."""
    array = plain(given, what)
    is_squeezed = array.ndim != len(shape) and array.squeeze().shape == _squeezed(shape)
    if array.shape != shape and not is_squeezed:
        raise ModelError(f"{what} has shape {array.shape}, and needs shape {shape}")

    def place(position: int) -> str:
        index = list(map(int, np.unravel_index(position, shape)))
        return f"{index} of {what}" if index else what

    return require_finite(numbers(array, place), "entry", place).reshape(shape)


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def refuse_symbols(free: Iterable[object]) -> None:
    """Where floats are in use: raise, naming a parameter, if there is one."""
    floats(np.fromiter(free, object))


def zeros(shape: int | tuple[int, ...], like: Numbers) -> Numbers:
    return np.zeros(shape, like.dtype)


def identity(size: int, like: Numbers) -> Numbers:
    return np.eye(size, dtype=like.dtype)


def has_entries(array: Numbers) -> bool:
    """Whether any entry is written as other than zero."""
    return bool(array.any() if is_float(array) else (array != 0).any())


def vanishes(array: Numbers) -> bool:
    """Whether every entry is zero, however it is written."""
    return not array.any() if is_float(array) else all(map(is_zero, array.flat))


def symmetrised(matrix: Numbers) -> Numbers:
    half = 0.5 if is_float(matrix) else np.array(Fraction(1, 2))
    result: Numbers = (matrix + matrix.T) * half
    return result


def block_diagonal(blocks: Sequence[Numbers]) -> Numbers:
    ends = np.cumsum([len(block) for block in blocks])
    whole = zeros((ends[-1], ends[-1]), blocks[0])
    for block, end in zip(blocks, ends, strict=True):
        whole[end - len(block) : end, end - len(block) : end] = block
    return whole


def tidied(array: Numbers) -> Numbers:
    """Exact entries in lowest terms."""
    if is_float(array):
        return array
    return numbers(x.cancel() if is_symbolic(x) else x for x in array.flat).reshape(array.shape)


def largest(array: Numbers) -> float:
    return float(np.abs(array).max(initial=0))


def solve_exactly(matrix: Numbers, right: Numbers, is_unique: bool = False) -> Numbers | None:
    """An `x` with `matrix @ x == right`, or the only one, if any. Symbols are taken as generic."""
    import sympy
    from sympy.polys.matrices import DomainMatrix

    width = matrix.shape[1]
    both = np.hstack([matrix, right])
    system = DomainMatrix.from_Matrix(sympy.Matrix(*both.shape, list(both.flat)))
    reduced, pivots = system.to_field().rref()
    if any(pivot >= width for pivot in pivots) or (is_unique and len(pivots) < width):
        return None
    solution = zeros((width, right.shape[1]), both)
    rows = numbers(reduced.to_Matrix()).reshape(both.shape)
    solution[list(pivots)] = rows[: len(pivots), width:]
    return solution


def equilibrated(matrix: Numbers) -> tuple[Numbers, Numbers]:
    """A symmetric float matrix in the units that make its diagonal ±1 or 0, and those units."""
    units = np.sqrt(np.abs(matrix.diagonal()))
    units[units == 0] = 1
    return matrix / units / units[:, None], units


def is_semidefinite(matrix: Numbers) -> bool | None:
    """Whether a symmetric matrix is positive semidefinite; `None` if its symbols leave it open."""
    if is_float(matrix):
        if matrix[matrix.diagonal() == 0].any():
            return False
        least = np.linalg.eigvalsh(equilibrated(matrix)[0]).min(initial=0)
        return bool(least >= -64 * len(matrix) * EPSILON)
    verdict: bool | None = True
    while len(matrix):
        pivot, row, matrix = matrix[0, 0], matrix[0, 1:], matrix[1:, 1:]
        if pivot == 0:
            holds = (None if symbols(row) else vanishes(row)) if has_entries(row) else True
        else:
            holds = pivot.factor().is_nonnegative if is_symbolic(pivot) else pivot > 0
            if has_entries(row):
                matrix = tidied(matrix - np.outer(row, row) * (Fraction(1) / pivot))
        if holds is False:
            return False if verdict else None
        verdict = verdict and holds
    return verdict


def require_covariance(matrix: Numbers, owner: str) -> Numbers:
    """Refuse what is not symmetric and positive semidefinite."""
    gap = matrix - matrix.T
    if is_float(matrix):
        spreads = np.sqrt(np.abs(matrix.diagonal()))
        is_symmetric = bool((np.abs(gap) <= 1e-10 * np.outer(spreads, spreads)).all())
    else:
        try:
            is_symmetric = vanishes(gap)
        except UndecidedError:
            is_symmetric = False
    if not is_symmetric:
        raise ModelError(f"the covariance of {owner} is not symmetric")
    if is_semidefinite(matrix := symmetrised(matrix)) is False:
        detail = ""
        if is_float(matrix) or is_rational(matrix):
            detail = f": it has the eigenvalue {np.linalg.eigvalsh(floats(matrix))[0]:.3g}"
        raise ModelError(f"the covariance of {owner} is not positive semidefinite{detail}")
    return matrix
