"""The compiled loops over states and their actions."""

from typing import Any

import numpy as np
from numpy import uint64

from catoptics.categories.matrices.compiled import kernel
from catoptics.categories.matrices.kernels import row_dot
from catoptics.core.scalars import Numbers, Positions


@kernel
def greedy(
    first: int,
    last: int,
    bounds: Positions,
    starts: Any,
    columns: Any,
    weights: Any,
    function: Any,
    dense: Any,
    seals: Any,
    reward: Numbers,
    discount: float,
    vector: Numbers,
    sign: float,
    kept: Positions,
    margin: float,
    ceilings: Any,
    drift: float,
    rows: Positions,
    values: Numbers,
) -> None:
    """Each state's best row and its value. `ceilings + drift`, if given, bound the rows' merits."""
    for state in range(first, last):
        x = uint64(state)
        held: Any = uint64(kept[x])
        chosen = held
        future = row_dot(starts, columns, weights, function, dense, seals, held, vector)
        merit = best = sign * (reward[held] + discount * future)
        if ceilings is not None:
            ceilings[held] = merit - drift
        for row in range(uint64(bounds[x]), uint64(bounds[x + uint64(1)])):
            if ceilings is not None and ceilings[row] + drift <= best:
                continue
            future = row_dot(starts, columns, weights, function, dense, seals, row, vector)
            rival = sign * (reward[row] + discount * future)
            if ceilings is not None:
                ceilings[row] = rival - drift
            if rival > best:
                best, chosen = rival, row
        rows[x] = chosen if best - merit > margin * abs(best) else held
        values[x] = sign * best


@kernel
def prune(
    starts: Positions, rows_into: Positions, owners: Positions, alive: Positions
) -> Positions:
    """Drop each row that may lead to a state with no row left, until none does."""
    left = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(owners)):
        left[owners[row]] += alive[row]
    dead = [state for state in range(len(left)) if left[state] == 0]
    while dead:
        state = dead.pop()
        for row in rows_into[starts[state] : starts[state + 1]]:
            if alive[row]:
                alive[row] = False
                left[owners[row]] -= 1
                if left[owners[row]] == 0:
                    dead.append(owners[row])
    return alive
