"""The greedy backup of a float model, in one pass that skips the actions that cannot win."""

import numpy as np

from catoptics.categories.matrices.factors import Whiskered
from catoptics.categories.matrices.sparse import Sparse
from catoptics.core.scalars import Numbers, Positions
from catoptics.optics.backup import Backup, Layer


class FusedGreedy:
    """Greedy choice, fused with the first layer of K.

    A pair's merit can rise by no more than the values that it looks at. So its last known merit,
    plus their greatest rise since, is a ceiling; below the best so far, its row is not read.
    """

    def __init__(self, backup: Backup, bounds: Positions, sign: int) -> None:
        self._backup, self._bounds, self._sign = backup, bounds, float(sign)
        head, self._fused = backup.layers[0], 1
        if isinstance(head.matrix, Whiskered):
            head, self._fused = Layer(Sparse.identity(backup.shape[0])), 0
        self._head = head
        self._reward = np.zeros(backup.shape[0]) if head.reward is None else head.reward
        self._ceilings = (
            self._sign * self._reward if head.matrix.count > 4 * len(self._reward) else None
        )
        self._seen, self._drift = np.zeros(head.matrix.shape[1]), 0.0

    def __call__(self, values: Numbers, kept: Positions | None) -> tuple[Positions, Numbers]:
        from catoptics.categories.matrices.compiled import in_parallel
        from catoptics.dp.finite import kernels

        futures, matrix = self._backup(values, skip=self._fused), self._head.matrix
        packed, ceilings, work = matrix.packed, self._ceilings, matrix.cost
        if ceilings is not None and not futures.any():
            packed, ceilings, work = (None,) * 6, None, len(self._reward)
        elif ceilings is not None:
            rise = (self._sign * (futures - self._seen)).max()
            self._drift += self._head.discount * (rise if self._backup.is_uniform else max(rise, 0))
            self._drift += self._backup.rounding * (abs(self._drift) + abs(futures).max())
            self._seen = futures
        count = len(self._bounds) - 1
        rows, improved = np.empty(count, np.int64), np.empty(count)
        in_parallel(
            kernels.greedy, count, work, self._bounds, *packed,
            self._reward, float(self._head.discount), futures, self._sign,
            self._bounds[:-1] if kept is None else kept, self._backup.rounding,
            ceilings, self._drift, rows, improved,
        )  # fmt: skip
        return rows, improved
