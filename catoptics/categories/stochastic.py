"""Matrices whose rows are distributions: checking the caller's, and storing them well."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from catoptics.categories.exact import is_zero
from catoptics.categories.rounding import explained
from catoptics.core.errors import ModelError
from catoptics.core.scalars import (
    EPSILON,
    Numbers,
    Positions,
    brief,
    is_float,
    is_symbolic,
    numbers,
)
from catoptics.core.tables import require_finite
from catoptics.numerics.dense import Dense
from catoptics.numerics.sparse import Matrix, Sparse, row_of

Place: TypeAlias = Callable[[int], str]
"""How an error names a row."""

ROUNDING = 1.001e-6
"""How far from 1 a row of floats may sum, whatever its entries. It is then normalised."""

_LARGE = 20_000


class SumError(ModelError):
    """Probabilities that do not sum to 1, and that `normalise=True` would rescale."""


def distributions(matrix: Sparse, place: Place, normalise: bool | None = None) -> Sparse:
    """`matrix`, checked and normalised, without its zeros.

    `normalise` is the user's leave to rescale any row, or `None` where there is no such option.
    """
    if matrix.is_function:
        return matrix
    weights = matrix.weights

    def place_of_entry(entry: int) -> str:
        return place(row_of(matrix.starts, entry))

    if is_float(weights):
        sums = matrix.row_sums(weights)
        error, least = np.abs(sums - 1), weights.min(initial=1)
        if not least >= 0:
            require_finite(weights, "probability", place_of_entry)
        is_negative, is_off = weights < 0 if least < 0 else None, ~(error <= ROUNDING)
    else:
        require_finite(weights, "probability", place_of_entry)
        sums = matrix.row_sums(weights)
        is_negative = np.array([x.is_negative if is_symbolic(x) else x < 0 for x in weights], bool)
        is_off = np.array([not is_zero(total - 1) for total in sums], bool)
    if is_negative is not None and is_negative.any():
        entry = int(is_negative.argmax())
        raise ModelError(f"negative probability {brief(weights[entry])} at {place_of_entry(entry)}")
    if is_off.any():
        _require_rescalable(matrix, sums, np.flatnonzero(is_off), place, normalise)
    if not is_float(weights):
        if is_off.any():
            shares = numbers(weights * Fraction(1) / np.repeat(sums, matrix.lengths))
            matrix = matrix.reweighted(shares)
        matrix = matrix.keeping(weights != 0)
        return Sparse(matrix.shape[1], matrix.columns) if matrix.width == 1 else matrix
    if error.max() > matrix.width * EPSILON:
        matrix = matrix.reweighted(weights / np.repeat(sums, matrix.lengths))
    return matrix if least > 0 else matrix.keeping(weights != 0)


def _require_rescalable(
    matrix: Sparse, sums: Numbers, off: Positions, place: Place, normalise: bool | None
) -> None:
    """Refuse rows that miss 1 by more than rounding: a rare outcome may have been forgotten."""

    def fault(row: int) -> str:
        return f"the probabilities at {place(row)} sum to {brief(sums[row])}, not 1"

    totals = sums[off]
    is_void = np.isin(totals, (0, np.inf)) if is_float(totals) else list(map(is_zero, totals))
    if np.any(is_void):
        raise ModelError(fault(off[np.argmax(is_void)]))
    if normalise:
        return
    if is_float(totals):
        rows = matrix.take(off)
        off = off[~explained(rows.keeping(rows.weights > 0))]
    if len(off) and normalise is None:
        raise ModelError(fault(off[0]))
    if len(off):
        raise SumError(f"{fault(off[0])}. If no outcome is missing, pass normalise=True")


def stored(
    given: Any, shape: tuple[int, int], place: Place, normalise: bool, rows: Positions | None = None
) -> list[Matrix]:
    """An array or a SciPy matrix, or some of its rows, as a stochastic matrix or two factors."""
    is_sparse = hasattr(given, "tocsr")
    if given.shape != shape:
        raise ModelError(f"the transitions have shape {given.shape}, and need shape {shape}")
    if is_sparse:
        given = given.tocsr()
    if rows is not None:
        given = given[rows]
    if is_sparse and given.nnz == np.prod(given.shape) and given.has_canonical_format:
        given, is_sparse = given.data[: given.nnz].reshape(given.shape), False
    if is_sparse:
        data = given.data[: given.nnz]
        weights = data if data.dtype == float else numbers(data)
        borrowed = Sparse(shape[1], given.indices[: given.nnz], given.indptr, weights)
        return factored(borrowed, place, normalise)
    if (
        given.dtype.kind == "f"
        and given.size > _LARGE
        and (dense := _dense(given, place, normalise))
    ):
        return [dense]
    if given.dtype == object:
        given = numbers(given, lambda k: place(k // shape[1])).reshape(given.shape)
    return factored(Sparse.of_array(given).map(numbers), place, normalise)


def _dense(given: Numbers, place: Place, normalise: bool) -> Dense | None:
    """The array as it stands, if it is mostly filled and no entry is negative."""
    from catoptics.numerics import compiled, intake

    array = np.ascontiguousarray(given, dtype=float)
    key = np.random.default_rng(0).uniform(1, 2, size=len(array[0]))
    sums, seals = np.empty(len(array)), np.empty(len(array))
    counts = compiled.in_parallel(intake.survey, len(array), array.size, array, key, sums, seals)
    positive, negative = np.sum(counts, axis=0)
    if negative or positive < array.size / 3:
        return None
    errors = np.abs(sums - 1)
    if len(off := np.flatnonzero(~(errors <= ROUNDING))):
        distributions(Sparse.of_array(array[off]), lambda k: place(int(off[k])), normalise)
    if errors.max() > array.shape[1] * EPSILON:
        return Dense(array / sums[:, None])
    return Dense(array, (key, seals)) if array.nbytes > 2**23 else Dense(array.copy())


def factored(matrix: Sparse, place: Place, normalise: bool | None = None) -> list[Matrix]:
    """A checked copy. Where rows repeat, it is a choice of row followed by the distinct rows."""
    if matrix.is_function:
        return [matrix]
    if is_float(matrix.entries) and matrix.count > _LARGE:
        from catoptics.numerics import intake

        if matrix.count > 2 * matrix.shape[0] and (repeats := intake.repeated_rows(matrix)):
            classes, examples = repeats
            distinct = distributions(
                matrix.take(examples), lambda k: place(int(examples[k])), normalise
            )
            return [Sparse(len(examples), classes), _within_range(distinct)]
        if matrix.count > matrix.shape[0] and (copy := intake.copy_if_stochastic(matrix)):
            return [copy]
    own = Sparse(
        matrix.shape[1], matrix.columns.copy(), matrix.starts.copy(), matrix.weights.copy()
    )
    return [_within_range(distributions(own, place, normalise))]


def _within_range(matrix: Sparse) -> Sparse:
    if not 0 <= matrix.columns.min() <= matrix.columns.max() < matrix.shape[1]:
        raise ModelError(f"the transitions name a column outside range({matrix.shape[1]})")
    return matrix
