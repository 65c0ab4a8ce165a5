"""A first guess at the values of a model whose best states are far away.

Improving a policy carries news of a distant reward only a few steps. This guess carries it all the
way: it supposes that any possible move can be made for certain, and that one may stay on arrival.
"""

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel
from catoptics.numerics.layers import Layers
from catoptics.numerics.sparse import Sparse

_FAR = 300
"""States from which a reward may be too far away for policy improvement to find quickly."""


def outlook(backup: Layers, bounds: Positions) -> Numbers | None:
    """`None` unless the model is one large sparse table."""
    (moves, reward, discount, *_), *rest = backup.layers
    if rest or reward is None or not isinstance(moves, Sparse) or backup.shape[1] < _FAR:
        return None
    leaks = 1 - discount if backup.is_uniform else backup.leaks
    staying = np.maximum.reduceat(reward / leaks, bounds[:-1])
    heights = np.maximum(staying - staying.mean(), 0)
    peaks = np.flatnonzero(heights)
    peaks = peaks[np.argsort(-heights[peaks])]
    starts, sources = _predecessors(moves.starts[bounds], moves.columns)
    seen = _spread(starts, sources, heights, peaks, float(backup.discounts[1]))
    return np.asarray(staying.mean() + seen)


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
