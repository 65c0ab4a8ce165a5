"""Backward induction, for a table in which no state can come back once it is left."""

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel
from catoptics.numerics.layers import Layers
from catoptics.numerics.sparse import Sparse

_OPEN, _DONE = 1, 2


def induced(backup: Layers, bounds: Positions) -> Numbers | None:
    """The optimal values in one pass, or `None` at the first cycle."""
    (matrix, reward, discount, *_), *rest = backup.layers
    if rest or reward is None or not isinstance(matrix, Sparse) or matrix.is_function:
        return None
    values = np.empty(len(bounds) - 1)
    table = bounds, matrix.starts, matrix.columns, matrix.weights, reward, float(discount)
    return values if _induce(*table, values) and np.isfinite(values).all() else None


@kernel
def _induce(
    bounds: Positions,
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    reward: Numbers,
    discount: float,
    values: Numbers,
) -> bool:
    """A depth-first search values each state after all those that it leads to."""
    marks, path = np.zeros(len(values), np.int8), np.empty((len(values), 2), np.int64)
    for root in range(len(values)):
        depth = -1 if marks[root] else 0
        path[0, 0], path[0, 1] = root, starts[bounds[root]]
        while depth >= 0:
            state, j = path[depth, 0], path[depth, 1]
            marks[state], end = _OPEN, starts[bounds[state + 1]]
            while j < end and (marks[uint64(columns[j])] == _DONE or columns[j] == state):
                j += 1
            if j < end:
                if marks[columns[j]] == _OPEN:
                    return False
                path[depth, 1], depth = j, depth + 1
                path[depth, 0], path[depth, 1] = columns[j], starts[bounds[columns[j]]]
                continue
            best = -np.inf
            for row in range(bounds[state], bounds[state + 1]):
                future = stays = 0.0  # An action that may stay put is taken until it moves.
                for k in range(uint64(starts[row]), uint64(starts[row + 1])):
                    if columns[k] == state:
                        stays += weights[k]
                    else:
                        future += weights[k] * values[uint64(columns[k])]
                best = max(best, (reward[row] + discount * future) / (1 - discount * stays))
            values[state], marks[state], depth = best, _DONE, depth - 1
    return True
