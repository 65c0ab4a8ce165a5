"""The greedy backup of a float model, in one pass that skips the actions that cannot win."""

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import CALL, in_parallel
from catoptics.numerics.factors import Whiskered
from catoptics.numerics.kernels import extremes
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.sparse import Sparse
from catoptics.semantics.tables import kernels
from catoptics.semantics.tables.tensors import TensorGreedy

_NO_MATRIX = (None,) * 6
_SWEEPS = 8


def best_rows(
    q: Numbers, bounds: Positions, kept: Positions | None, margin: float
) -> tuple[Positions, Numbers]:
    """Greedy choice by itself, from the value of each row."""
    rows, values = np.empty(len(bounds) - 1, np.int32), np.empty(len(bounds) - 1)
    given = bounds, (_NO_MATRIX, q, 0.0), q, _or_firsts(kept, bounds), margin, rows, values
    in_parallel(kernels.greedy, bounds, len(q), *given)
    return rows, values


def _or_firsts(kept: Positions | None, bounds: Positions) -> Positions:
    return bounds[:-1].astype(np.int32) if kept is None else kept


class FusedGreedy:
    """Greedy choice, fused with the first layer of K.

    A pair's merit can rise by no more than the values that it looks at. So its last known merit,
    plus their greatest rise since, discounted, is a ceiling; below the best so far, its row is not
    read. Short rows share one ceiling among 32.
    """

    def __init__(self, backup: Layers, bounds: Positions) -> None:
        self.backup, self.bounds = backup, bounds
        self.tensor = TensorGreedy.of(backup, bounds) if backup.cost > CALL else None
        if self.tensor:
            return
        head, self._fused = backup.layers[0], 1
        if isinstance(head.matrix, Whiskered) or not head.matrix.is_linear:
            head, self._fused = Layer(Sparse.identity(backup.shape[0])), 0
        self._head, n_rows, n_states = head, backup.shape[0], len(bounds) - 1
        reward = np.zeros(n_rows) if head.reward is None else head.reward
        self._payoff = reward, float(head.discount)
        self._shift = 0 if head.matrix.cost > 4 * n_rows else 5
        self._ceilings = None
        if (not self._shift and n_rows > 3 * n_states) or n_rows > 64 * n_states:
            self._ceilings = np.full((n_rows >> self._shift) + n_states + 1, np.inf)
            self._widest = int(np.diff(bounds).max())
            self._seen, self._drift = np.zeros(head.matrix.shape[1]), 0.0
            leaks = (0, 0) if head.leak is None else (head.leak.max(), head.leak.min())
            self._discounts = [float(head.discount * (1 - leak)) for leak in leaks]

    def __call__(self, values: Numbers, kept: Positions | None) -> tuple[Positions, Numbers]:
        if self.tensor:
            return self.tensor(values, _or_firsts(kept, self.bounds))
        futures, matrix = self.backup(values, skip=self._fused), self._head.matrix
        count, kept = len(self.bounds) - 1, _or_firsts(kept, self.bounds)
        rows, improved = np.empty(count, np.int32), np.empty(count)
        rest = futures, kept, self.backup.rounding, rows, improved
        if self._ceilings is None:
            given = self.bounds, (matrix.packed, *self._payoff), *rest
            in_parallel(kernels.greedy, self.bounds, matrix.cost, *given)
            return rows, improved
        _, rise, largest, _ = extremes(self._seen, futures)
        self._seen = futures
        self._drift += max(rise * discount for discount in self._discounts)
        self._drift += self.backup.rounding * (abs(self._drift) + self._discounts[1] * largest)
        packed, work = (matrix.packed, matrix.cost) if largest else (_NO_MATRIX, matrix.shape[0])
        given = self.bounds, (packed, *self._payoff), *rest
        skipping = self._ceilings, self._drift, self._shift, self._widest
        in_parallel(kernels.greedy_under_ceilings, self.bounds, work, *given, *skipping)
        return rows, improved

    def iterated(
        self, values: Numbers, kept: Positions | None, enough: float
    ) -> tuple[Positions, Numbers] | None:
        """A millisecond or so of modified policy iteration in one call, if K is one layer."""
        backup, count = self.backup, len(self.bounds) - 1
        if self.tensor or len(backup.layers) > self._fused:
            return None
        rounds = int(60 * CALL / (backup.cost * (1 + _SWEEPS * count / backup.shape[0]) + 1_000))
        table, rows = (self._head.matrix.packed, *self._payoff), _or_firsts(kept, self.bounds)
        discount = self._payoff[1] if backup.is_uniform and enough else 0.0
        rest = backup.rounding, _SWEEPS, rounds, enough, discount / (1 - discount)
        return kernels.modified_policy_iteration(self.bounds, table, values, rows, *rest)
