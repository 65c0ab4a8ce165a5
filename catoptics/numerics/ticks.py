"""From rates to the chances at the ticks of a clock, in one pass over the matrix.

Each loop is written once. It is compiled for floats, and runs as it stands on exact numbers.
"""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

import numpy as np

from catoptics.core.scalars import Numbers, Positions, is_float
from catoptics.numerics.sparse import Sparse

F = TypeVar("F", bound=Callable[..., None])

_COMPILED_FROM = 2000
"""Rows and entries below which the loops are not worth loading Numba for."""


def exits(rates: Sparse, homes: Positions) -> Numbers:
    """The sum of each row, without the entries in its home column."""
    sums = np.zeros(len(homes), rates.weights.dtype)
    _suited(_sum_away, rates)(rates.starts, rates.columns, rates.weights, homes, sums)
    return sums


def chances(
    rates: Sparse, homes: Positions, paces: Numbers, staying: Numbers, ending: Numbers
) -> Sparse:
    """Each row over its pace, with `staying` in place of the entries in its home column.

    The second half of the columns is a copy of the first, and `ending` goes in the copy of home.
    """
    most, starts = rates.count + 2 * len(homes), np.zeros_like(rates.starts)
    columns, weights = np.empty(most, rates.columns.dtype), np.empty(most, rates.weights.dtype)
    given = rates.starts, rates.columns, rates.weights, homes, paces, staying, ending
    _suited(_divide, rates)(*given, rates.shape[1] // 2, starts, columns, weights)
    return Sparse(rates.shape[1], columns[: starts[-1]], starts, weights[: starts[-1]])


def _suited(loop: F, rates: Sparse) -> F:
    is_large = rates.count + rates.shape[0] >= _COMPILED_FROM
    return _compiled(loop) if is_large and is_float(rates.weights) else loop  # type: ignore[return-value]


@cache
def _compiled(loop: Callable[..., None]) -> Callable[..., None]:
    from catoptics.numerics.compiled import kernel

    return kernel(loop)


def _sum_away(
    starts: Positions, columns: Positions, rates: Numbers, homes: Positions, sums: Numbers
) -> None:
    for row in range(len(homes)):
        total = sums[row]
        for k in range(starts[row], starts[row + 1]):
            if columns[k] != homes[row]:
                total += rates[k]
        sums[row] = total


def _divide(
    starts: Positions,
    columns: Positions,
    rates: Numbers,
    homes: Positions,
    paces: Numbers,
    staying: Numbers,
    ending: Numbers,
    half: int,
    new_starts: Positions,
    new_columns: Positions,
    shares: Numbers,
) -> None:
    count = 0
    for row in range(len(homes)):
        home, pace = homes[row], paces[row]
        for k in range(starts[row], starts[row + 1]):
            if columns[k] != home:
                new_columns[count], shares[count] = columns[k], rates[k] / pace
                count += 1
        for column, rate in (home + half, ending[row]), (home, staying[row]):
            if rate != 0:
                new_columns[count], shares[count] = column, rate / pace
                count += 1
        new_starts[row + 1] = count
