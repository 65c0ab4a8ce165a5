"""Backward induction, for a table whose states are numbered so that no move goes back."""

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel
from catoptics.numerics.layers import Layers
from catoptics.numerics.sparse import Sparse


def induced(backup: Layers, bounds: Positions) -> Numbers | None:
    """The optimal values in one pass, or `None` at the first move against the order."""
    (matrix, reward, discount, *_), *rest = backup.layers
    if rest or reward is None or not isinstance(matrix, Sparse) or matrix.is_function:
        return None
    values = np.empty(len(bounds) - 1)
    table = bounds, matrix.starts, matrix.columns, matrix.weights, reward, float(discount)
    is_done = any(_induce(*table, values, way) for way in (1, -1))
    return values if is_done and np.isfinite(values).all() else None


@kernel
def _induce(
    bounds: Positions,
    starts: Positions,
    columns: Positions,
    weights: Numbers,
    reward: Numbers,
    discount: float,
    values: Numbers,
    way: int,
) -> bool:
    """An action that may stay put is taken until it moves."""
    for k in range(len(values)):
        state, best = k if way > 0 else len(values) - 1 - k, -np.inf
        for row in range(bounds[state], bounds[state + 1]):
            future = stays = 0.0
            for j in range(starts[row], starts[row + 1]):
                if columns[j] == state:
                    stays += weights[j]
                elif (columns[j] - state) * way < 0:
                    future += weights[j] * values[columns[j]]
                else:
                    return False
            best = max(best, (reward[row] + discount * future) / (1 - discount * stays))
        values[state] = best
    return True
