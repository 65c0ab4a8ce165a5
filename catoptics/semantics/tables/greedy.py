"""The greedy backup of a float model, in one pass that skips the actions that cannot win."""

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import CALL, in_parallel, is_for_one_core
from catoptics.numerics.factors import Whiskered
from catoptics.numerics.kernels import extremes
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Backup, Layer
from catoptics.semantics.tables import kernels

_NO_MATRIX = (None,) * 6


def best_rows(
    qs: Numbers, bounds: Positions, sign: int, kept: Positions | None, margin: float
) -> Positions:
    """Greedy choice by itself, from the value of each row."""
    rows, values = np.empty(len(bounds) - 1, np.int64), np.empty(len(bounds) - 1)
    merits, kept = (_NO_MATRIX, qs, 0.0, float(sign)), bounds[:-1] if kept is None else kept
    kernels.greedy(0, len(rows), bounds, merits, qs, kept, margin, rows, values)
    return rows


class FusedGreedy:
    """Greedy choice, fused with the first layer of K.

    A pair's merit can rise by no more than the values that it looks at. So its last known merit,
    plus their greatest rise since, is a ceiling; below the best so far, its row is not read.
    Short rows share one ceiling among 32.
    """

    def __init__(self, backup: Backup, bounds: Positions, sign: int) -> None:
        self.backup, self.bounds, self.sign = backup, bounds, float(sign)
        head, self._fused = backup.layers[0], 1
        if isinstance(head.matrix, Whiskered):
            head, self._fused = Layer(Sparse.identity(backup.shape[0])), 0
        self._head, n_rows, n_states = head, backup.shape[0], len(bounds) - 1
        reward = np.zeros(n_rows) if head.reward is None else head.reward
        self._payoff = reward, float(head.discount), self.sign
        self._shift = 0 if head.matrix.cost > 4 * n_rows else 5
        self._ceilings = None
        if (not self._shift and n_rows > 3 * n_states) or n_rows > 64 * n_states:
            self._ceilings = np.full((n_rows >> self._shift) + n_states + 1, np.inf)
            self._widest = int(np.diff(bounds).max())
            self._seen, self._drift = np.zeros(head.matrix.shape[1]), 0.0

    def __call__(self, values: Numbers, kept: Positions | None) -> tuple[Positions, Numbers]:
        futures, matrix = self.backup(values, skip=self._fused), self._head.matrix
        count, kept = len(self.bounds) - 1, self.bounds[:-1] if kept is None else kept
        rows, improved = np.empty(count, np.int64), np.empty(count)
        rest = futures, kept, self.backup.rounding, rows, improved
        if self._ceilings is None:
            given = self.bounds, (matrix.packed, *self._payoff), *rest
            in_parallel(kernels.greedy, self.bounds, matrix.cost, *given)
            return rows, improved
        down, up, largest, _ = extremes(self._seen, futures)
        rise, self._seen = up if self.sign > 0 else -down, futures
        self._drift += self._head.discount * (rise if self.backup.is_uniform else max(rise, 0))
        self._drift += self.backup.rounding * (abs(self._drift) + largest)
        packed, work = (matrix.packed, matrix.cost) if largest else (_NO_MATRIX, matrix.shape[0])
        given = self.bounds, (packed, *self._payoff), *rest
        skipping = self._ceilings, self._drift, self._shift, self._widest
        in_parallel(kernels.greedy_under_ceilings, self.bounds, work, *given, *skipping)
        return rows, improved

    def ahead(
        self, values: Numbers, kept: Positions, budget: float, least: int
    ) -> tuple[Positions, Numbers]:
        """As many more backups as a budget of matrix entries buys."""
        cost, is_flat = self.backup.cost, len(self.backup.layers) == self._fused
        if is_flat and is_for_one_core(cost) and (times := int(budget / (cost + CALL / 20))) > 3:
            given = (self._head.matrix.packed, *self._payoff), values, kept, self.backup.rounding
            return kernels.repeated_greedy(self.bounds, *given, times)
        for _ in range(max(least, int(budget / (cost + 5 * CALL)))):
            kept, values = self(values, kept)
        return kept, values
