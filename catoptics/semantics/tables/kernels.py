"""The compiled loops over states and their actions."""

from typing import Any

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import inner, kernel
from catoptics.numerics.kernels import extremes, fetch_ahead, row_dot

_BATCH = 512


@inner
def _merit(rows: Any, row: Any, vector: Numbers) -> Any:
    """`rows` is a packed matrix, its rewards and the discount."""
    (starts, columns, weights, function, dense, seals), reward, discount = rows
    future = row_dot(starts, columns, weights, function, dense, seals, row, vector)
    return reward[row] + discount * future


@kernel
def greedy(
    first: int,
    last: int,
    bounds: Positions,
    rows: Any,
    vector: Numbers,
    kept: Positions,
    margin: float,
    choices: Positions,
    values: Numbers,
) -> None:
    """Each state's best row and its value. A gain within `margin` leaves the kept row."""
    for x in range(uint64(first), uint64(last)):
        chosen = held = uint64(kept[x])
        best = -np.inf
        for row in range(uint64(bounds[x]), uint64(bounds[x + uint64(1)])):
            q = _merit(rows, row, vector)
            chosen, best = uint64(row) if q > best else chosen, max(best, q)
        if chosen != held and not best - _merit(rows, held, vector) > margin * abs(best):
            chosen = held
        choices[x], values[x] = chosen, best


@kernel
def modified_policy_iteration(
    bounds: Positions,
    rows: Any,
    vector: Numbers,
    kept: Positions,
    margin: float,
    sweeps: int,
    rounds: int,
    enough: float,
    horizon: float,
) -> tuple[Positions, Numbers]:
    """Some rounds of it, or until the moves of a greedy step differ by no more than `enough`.

    That common move then recurs, and sums to `horizon` times itself.
    """
    old, new, choices = vector.copy(), np.empty(len(vector)), kept.copy()
    for _ in range(rounds):
        greedy(0, len(new), bounds, rows, old, choices, margin, choices, new)
        down, up, largest, _ = extremes(old, new)
        old, new = new, old
        if up - down <= enough + margin * largest:
            return choices, old + horizon * (down + up) / 2
        for _ in range(sweeps):
            for x in range(len(new)):
                new[x] = _merit(rows, uint64(choices[x]), old)
            old, new = new, old
    return choices, old


@kernel
def greedy_under_ceilings(
    first: int,
    last: int,
    bounds: Positions,
    rows: Any,
    vector: Numbers,
    kept: Positions,
    margin: float,
    choices: Positions,
    values: Numbers,
    ceilings: Numbers,
    drift: float,
    shift: int,
    widest: int,
) -> None:
    """`greedy`, where `ceilings + drift` bound the merits in each run of `2 ** shift` rows.

    The runs that may win are listed before they are read, so that no branch is left to chance.
    """
    starts, columns, weights = rows[0][:3]
    begins, owners = np.empty(_BATCH + widest, np.int64), np.empty(_BATCH + widest, np.int64)
    merits, one, bits = np.empty(_BATCH), uint64(1), uint64(shift)
    while first < last:
        state, count = first, 0
        while state < min(last, first + _BATCH) and count < _BATCH:
            fetch_ahead(starts, columns, weights, kept, state)
            x = uint64(state)
            held = choices[x] = uint64(kept[x])
            merit = values[x] = merits[state - first] = _merit(rows, held, vector)
            row, end = uint64(bounds[x]), uint64(bounds[x + one])
            if not shift:
                ceilings[held + x] = -np.inf
            while row < end:
                begins[uint64(count)], owners[uint64(count)] = row, state
                count += ceilings[(row >> bits) + x] + drift > merit
                row += one << bits
            if not shift:
                ceilings[held + x] = merit - drift
            state += 1
        listed = begins[:count]
        for k in range(count):
            fetch_ahead(starts, columns, weights, listed, k)
            x, row = uint64(owners[k]), uint64(begins[k])
            slot, end = (row >> bits) + x, min(row + (one << bits), uint64(bounds[x + one]))
            if shift and ceilings[slot] + drift <= values[x]:
                continue
            top, chosen = -np.inf, row
            while row < end:
                q = _merit(rows, row, vector)
                if q > top:
                    top, chosen = q, row
                row += one
            ceilings[slot] = top - drift
            choices[x] = chosen if top > values[x] else uint64(choices[x])
            values[x] = max(top, values[x])
        for k in range(first, state):
            is_better = values[k] - merits[k - first] > margin * abs(values[k])
            choices[k] = choices[k] if is_better else kept[k]
        first = state
