"""An array cut into consecutive groups: the actions of each state, or the outcomes of each pair.

>>> groups = Groups(np.array([0, 2, 3]))
>>> q = np.array([1, 4, 2])
>>> groups.max(q).tolist(), (q - groups.spread(groups.max(q))).tolist()
([4, 2], [-3, 0, 0])
"""

from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from catoptics.core.scalars import Mask, Numbers, Positions, is_float


class Groups:
    """The k-th group runs from `starts[k]` to `starts[k + 1]`. None is empty."""

    def __init__(self, starts: Positions) -> None:
        self.starts = starts

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Positions:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Positions:
        """The group of each entry."""
        return self.spread(np.arange(len(self)))

    def spread(self, values: Numbers) -> Numbers:
        """One value for each group, repeated for each of its entries."""
        return np.repeat(values, self.sizes)

    def sum(self, values: Numbers) -> Numbers:
        return self._reduced(np.add, values)

    def max(self, values: Numbers) -> Numbers:
        return self._reduced(np.maximum, values)

    def min(self, values: Numbers) -> Numbers:
        return self._reduced(np.minimum, values)

    def _reduced(self, join: np.ufunc, values: Numbers) -> Numbers:
        """NumPy is slow to start each group, which tells where they are many and short."""
        if not (
            values.dtype == float and values.ndim == 1 and 1_000 < len(self) > len(values) / 32
        ):
            return np.asarray(join.reduceat(values, self.starts[:-1]))
        from catoptics.numerics.lotteries import reduced  # Here, since it loads Numba.

        return reduced(self.starts, values, join is np.add, -1.0 if join is np.minimum else 1.0)

    def first(self, is_wanted: Mask) -> Positions:
        """Each group's first entry that a mask marks, or the number of entries if it has none."""
        return self.min(np.where(is_wanted, np.arange(len(is_wanted)), len(is_wanted)))

    def argmax(self, values: Numbers) -> Positions:
        """Each group's first entry that attains its maximum."""
        return self.first(values == self.spread(self.max(values)))

    def argsort(self, values: Numbers) -> Positions:
        """The entries, with those of each group from its least value up. Ties keep their order."""
        if not is_float(values):
            runs = starmap(range, pairwise(self.starts.tolist()))
            return np.array([k for run in runs for k in sorted(run, key=values.item)])
        from catoptics.numerics import compiled, lotteries  # Here, since they load Numba.

        order = np.empty(len(values), np.int64)
        compiled.in_parallel(lotteries.argsort, self.starts, len(order), self.starts, values, order)
        return order

    def sum_before(self, values: Numbers) -> Numbers:
        """For each entry, the sum of the earlier ones in its group."""
        if not is_float(values):
            sums = np.cumsum(values) - values
            return np.asarray(sums - self.spread(sums[self.starts[:-1]]))
        from catoptics.numerics import lotteries

        lotteries.sum_before(0, len(self), self.starts, values, sums := np.empty(len(values)))
        return sums
