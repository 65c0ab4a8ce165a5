"""Eliminating the states of a float chain within a band, after Grassmann, Taksar and Heyman.

It never subtracts, so a chance of 1e-40 or a wait of 1e40 steps is right in all its digits. One
elimination gives the stationary shares, or the totals of any number of rewards.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from catoptics.core.errors import ConvergenceError
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.graphs import narrow_numbers
from catoptics.numerics.solvers import elimination
from catoptics.numerics.sparse import Sparse, starts_of

QUICK = 1e9
"""Multiplications that take a fraction of a second."""

_TOO_RARE = "the process leaves some states too rarely for floats. Write its numbers as fractions"


class Band:
    """A numbering of the states, and the columns that elimination can fill in each row.

    The last state's column is kept apart. With `leaks`, that state is one more, and takes them.
    """

    def __init__(self, chain: Sparse, numbers: Positions, leaks: Numbers | None = None) -> None:
        self._chain, self._numbers, self._leaks = chain, numbers, leaks
        self._starts = chain.starts if leaks is None else np.append(chain.starts, chain.count)
        self._firsts, self._stops = elimination.envelope(self._starts, chain.columns, numbers)
        self.entries = int((self._stops - self._firsts).sum())
        widths = starts_of(self._stops - np.arange(len(numbers)))
        self._works = (widths[:-1] - widths[self._firsts]).astype(float)
        self.work = float(self._works.sum())
        """At most how many multiplications it takes."""

    @staticmethod
    def leaking(matrix: Sparse, leaks: Numbers) -> "Band":
        """For a matrix whose rows sum to 1 with their leaks."""
        both_ways = (graph := matrix.scipy()) + graph.T
        return Band(matrix, np.append(narrow_numbers(both_ways.tocsr()), len(leaks)), leaks)

    def shares(self) -> Numbers:
        """The stationary distribution, up to a factor."""
        return np.asarray(elimination.balance(self._store)[self._numbers])

    def totals(self, reward: Numbers) -> Numbers:
        """What is paid before the chain leaks away: the `v` with `v = reward + matrix @ v`."""
        values = np.zeros(len(self._numbers))
        values[self._numbers[:-1]] = reward
        elimination.totals(self._store, values)
        if not np.isfinite(values).all():
            raise ConvergenceError(_TOO_RARE)
        return values.take(self._numbers[:-1])

    @cached_property
    def _store(self) -> elimination.Store:
        size, chain = len(self._numbers), self._chain
        origins = starts_of(self._stops - self._firsts)[:-1] - self._firsts
        cells, lasts, exits = np.zeros(self.entries), np.zeros(size), np.zeros(size)
        if self._leaks is not None:
            lasts[self._numbers[:-1]] = self._leaks
        store = cells, origins, self._firsts, self._stops.copy(), lasts, exits
        elimination.fill(self._starts, chain.columns, chain.weights, self._numbers, store)
        # A slice at a time, so that an interrupt is heard.
        cuts = [0, *np.flatnonzero(np.diff(self._works.cumsum() // QUICK)).tolist(), size]
        with Progress("Eliminating", size) as progress:
            for first, stop in pairwise(cuts):
                if not elimination.eliminate(first, stop, store):
                    raise ConvergenceError(_TOO_RARE)
                progress.advance(stop - first)
        return store
