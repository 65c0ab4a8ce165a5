"""What a chain is paid before it leaves: the `v` with `v = reward + matrix @ v`, in floats.

This is the elimination that finds stationary distributions, with the substitution run the other
way. It never subtracts, so a chance of 1e-40 or a wait of 1e40 steps is right in all its digits.
One elimination serves any number of rewards.
"""

from functools import cached_property

import numpy as np

from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers
from catoptics.numerics.compiled import kernel, patiently
from catoptics.numerics.graphs import narrow_numbers
from catoptics.numerics.solvers import elimination
from catoptics.numerics.sparse import Sparse, starts_of


class Elimination:
    """Each row of `matrix` sums to 1 with its leak. Leaks go to one more state, the last."""

    def __init__(self, matrix: Sparse, leaks: Numbers) -> None:
        self._matrix, self._leaks = matrix, leaks
        self._starts = np.append(matrix.starts, matrix.count)
        both_ways = (graph := matrix.scipy()) + graph.T
        self._numbers = np.append(narrow_numbers(both_ways.tocsr()), len(leaks))
        self._firsts, self._stops = elimination.envelope(
            self._starts, matrix.columns, self._numbers
        )
        rows = np.arange(len(self._numbers))
        self.entries = int((self._stops - self._firsts).sum())
        self.work = float((rows - self._firsts).astype(float) @ (self._stops - rows))
        """About how many multiplications it takes."""

    @cached_property
    def _store(self) -> elimination.Store:
        size, matrix = len(self._numbers), self._matrix
        origins = starts_of(self._stops - self._firsts)[:-1] - self._firsts
        cells, lasts, exits = np.zeros(self.entries), np.zeros(size), np.zeros(size)
        lasts[self._numbers[:-1]] = self._leaks
        store = cells, origins, self._firsts, self._stops, lasts, exits
        elimination.fill(self._starts, matrix.columns, matrix.weights, self._numbers, store)
        if not patiently(lambda: elimination.eliminate(0, size, store)):
            raise too_rare()
        return store

    def __call__(self, reward: Numbers) -> Numbers:
        values = np.zeros(len(self._numbers))
        values[self._numbers[:-1]] = reward
        _substitute(self._store, values)
        if not np.isfinite(values).all():
            raise too_rare()
        return values.take(self._numbers[:-1])


def too_rare() -> ConvergenceError:
    return ConvergenceError(
        "the process leaves some states too rarely for floats. Write its numbers as fractions"
    )


@kernel
def _substitute(store: elimination.Store, values: Numbers) -> None:
    """First what each state is paid until it comes to a later one, and then all that follows."""
    cells, origins, firsts, stops, _, exits = store
    for i in range(len(values) - 1):
        values[i] += _dot(cells[origins[i] + firsts[i] : origins[i] + i], values[firsts[i] : i])
        values[i] /= exits[i]
    for i in range(len(values) - 2, -1, -1):
        later = cells[origins[i] + i + 1 : origins[i] + stops[i]]
        values[i] += _dot(later, values[i + 1 : stops[i]])


@kernel
def _dot(one: Numbers, two: Numbers) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * two[k]
    return total
