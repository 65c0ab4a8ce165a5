"""Carrying an improvement back along a corridor in one pass.

Policy iteration sees a distant reward one state earlier in each round. Here the states that lead
to an improved one are searched breadth first, and eliminated as in Gaussian elimination, with the
action chosen at each pivot. Each state's gain is kept as `c + b g`, where `g` is the gain of the
search's frontier, taken as one state. On a line that is exact: it is Brennan and Schwartz's method.
Elsewhere it is a guess, which must be evaluated before it is believed.
"""

from functools import cached_property

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel
from catoptics.numerics.dense import Dense
from catoptics.numerics.layers import Layers
from catoptics.numerics.regular import as_rows

_FAR = 300
"""States from which a reward may be too far away for policy improvement to find quickly."""


class Search:
    """A model's graph, to be searched backwards. It is written out on first use."""

    def __init__(self, backup: Layers, bounds: Positions) -> None:
        self._backup, self._bounds = backup, bounds

    @cached_property
    def is_possible(self) -> bool:
        """Whether the model is large, and no larger as one sparse table."""
        backup = self._backup
        is_thin = backup.paths <= 4 * sum(layer.matrix.stored for layer in backup.layers)
        if not (backup.shape[1] >= _FAR and backup.is_linear and is_thin):
            return False
        return not isinstance(backup.written.matrix, Dense) and backup.written.reward is not None

    @cached_property
    def _into(self) -> tuple[Positions, Positions]:
        moves = self._backup.written.matrix.sparse()
        return _predecessors(moves.starts[self._bounds], moves.columns)

    def propagated(self, values: Numbers, rows: Positions, seeds: Positions) -> Positions:
        """A bolder policy than the greedy `rows`, which differ at `seeds` from that of `values`."""
        whole, rows = self._backup.written, rows.copy()
        moves, seeds = whole.matrix.sparse(), seeds[np.argsort(-values[seeds])]
        assert whole.reward is not None
        table = moves.starts, *as_rows(moves)[2:], whole.reward, float(whole.discount)
        _propagate(self._bounds, table, *self._into, values, seeds, self._backup.rounding, rows)
        return rows

    def optimistic(self, values: Numbers) -> Numbers:
        """An initial guess, as if any possible move were certain and one could stay on arrival.

        If the best reward leads away for good, the peaks are only as high as `values` show them.
        """
        backup, (moves, rewards, *_) = self._backup, self._backup.written
        assert rewards is not None
        leaks = 1 - float(backup.discounts[1]) if backup.is_uniform else backup.leaks
        staying = np.maximum.reduceat(rewards / leaks, self._bounds[:-1])
        seen = self._in_sight(staying - staying.mean())
        if moves.take(np.array([rewards.argmax()])).affine(seen).item() < 0.9 * seen.max():
            return np.asarray(np.median(staying) + self._in_sight(values - values.mean()))
        return np.asarray(staying.mean() + seen)

    def _in_sight(self, heights: Numbers) -> Numbers:
        peaks = np.flatnonzero(heights > 0)
        peaks = peaks[np.argsort(-heights[peaks])]
        return _spread(*self._into, heights.clip(0), peaks, float(self._backup.discounts[1]))


@kernel
def _propagate(
    bounds: Positions,
    table: tuple[Positions, Positions, Numbers, Numbers, float],
    into: Positions,
    sources: Positions,
    values: Numbers,
    seeds: Positions,
    margin: float,
    rows: Positions,
) -> None:
    starts, columns, weights, rewards, discount = table
    gains, shares = np.zeros(len(values)), np.zeros(len(values))
    is_met, is_waiting = np.zeros(len(values), np.bool_), np.zeros(len(values), np.bool_)
    queue, head, tail = np.empty(len(values), np.int64), 0, len(seeds)
    for k in range(tail):
        queue[k], is_met[seeds[k]], is_waiting[seeds[k]] = seeds[k], True, True
    while head < tail:
        x, head = queue[head], head + 1
        best, own, is_waiting[x] = margin * abs(values[x]), 0.0, False
        for row in range(bounds[x], bounds[x + 1]):
            future, pivot = 0.0, 1.0
            for j in range(starts[row], starts[row + 1]):
                y, weight = uint64(columns[j]), discount * weights[j]
                future += weight * (values[y] + gains[y])
                pivot -= weight * (1.0 if y == x else shares[y])
            if pivot > 1e-9 and rewards[row] + future - values[x] > best * pivot:
                best, own, rows[x] = (rewards[row] + future - values[x]) / pivot, pivot, row
        if own:
            gains[x] = best
            for source in sources[into[x] : into[x + 1]]:
                if not is_met[source]:
                    queue[tail], is_met[source], is_waiting[source] = source, True, True
                    tail += 1
            for j in range(starts[rows[x]], starts[rows[x] + 1]):
                shares[x] += discount * weights[j] * is_waiting[columns[j]] / own


@kernel
def _predecessors(bounds: Positions, targets: Positions) -> tuple[Positions, Positions]:
    count = len(bounds) - 1
    starts, sources = np.zeros(count + 2, np.uint32), np.empty(len(targets), np.uint32)
    for target in targets:
        starts[uint64(target + 2)] += 1
    for state in range(count):
        starts[state + 2] += starts[state + 1]
    for state in range(count):
        for target in targets[bounds[state] : bounds[state + 1]]:
            sources[starts[uint64(target + 1)]] = state
            starts[uint64(target + 1)] += 1
    return starts, sources


@kernel
def _spread(
    starts: Positions, sources: Positions, heights: Numbers, peaks: Positions, discount: float
) -> Numbers:
    """The greatest `discount ** distance * height` in sight, by a search from the highest down."""
    queue, is_done = np.empty(len(heights), np.int64), np.zeros(len(heights), np.bool_)
    head = tail = peak = 0
    while head < tail or peak < len(peaks):
        if head < tail and (peak == len(peaks) or heights[queue[head]] >= heights[peaks[peak]]):
            state, head = queue[head], head + 1
        else:
            state, peak = peaks[peak], peak + 1
        if not is_done[state]:
            is_done[state], seen = True, discount * heights[state]
            for source in sources[starts[state] : starts[state + 1]]:
                if seen > heights[source]:
                    heights[source], queue[tail], tail = seen, source, tail + 1
    return heights
