"""The global maxima of many functions on the unit cube, all at once.

Each coordinate is scanned, and its best peaks are refined. Coordinates are nested, so that the
outer one sees the best over the inner ones: a kink or a slanting constraint then stops no search.

>>> twin_peaks = lambda which, at: np.maximum(-abs(at[0] - 0.2), 0.01 - abs(at[0] - 0.71))
>>> maximise(twin_peaks, 1, scans=[9])[0].round(6).tolist()
[[0.71]]
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from catoptics.core.scalars import Numbers, Positions

Family: TypeAlias = Callable[[Positions, Numbers], Numbers]
"""The value of each of these functions at its column. It may be `-inf`."""

_PEAKS = 3
"""The best peak of a scan need not stay the best once it is refined."""

_INSIDE = 1e-8
"""How far from an end to look, to see whether the function still rises towards it."""

_LOWEST = -1e150


def maximise(family: Family, count: int, scans: Sequence[int]) -> tuple[Numbers, Numbers]:
    """Where each function is greatest, as columns, and its value there."""
    which, fixed = np.arange(count), np.zeros((0, count))
    return _nested(family, which, fixed, scans)


def _nested(
    family: Family, which: Positions, fixed: Numbers, scans: Sequence[int]
) -> tuple[Numbers, Numbers]:
    if not scans or not len(which):
        return fixed, family(which, fixed)

    def beyond(rows: Positions, at: Numbers) -> tuple[Numbers, Numbers]:
        return _nested(family, which[rows], np.vstack([fixed[:, rows], at]), scans[1:])

    best = _on_line(lambda rows, at: beyond(rows, at)[1], len(which), scans[0])
    return beyond(np.arange(len(which)), best)


def _on_line(family: Family, count: int, scan: int) -> Numbers:
    from scipy.optimize.elementwise import find_minimum

    points = np.concatenate([[0, _INSIDE], np.linspace(0, 1, scan)[1:-1], [1 - _INSIDE, 1]])
    which = np.repeat(np.arange(count), len(points))
    heights = family(which, np.tile(points, count)).reshape(count, -1)
    best: Numbers = points[heights.argmax(axis=1)]
    tallest = heights.max(axis=1)

    inner = heights[:, 1:-1]
    peaks = np.where((inner > heights[:, :-2]) & (inner >= heights[:, 2:]), inner, -np.inf)
    places = np.argsort(-peaks, axis=1)[:, :_PEAKS]
    rows, ranks = np.nonzero(np.take_along_axis(peaks, places, axis=1) > -np.inf)
    if not len(rows):
        return best

    def depth(at: Numbers, rows: Numbers) -> Numbers:
        return -np.maximum(family(rows.astype(int), at), _LOWEST)

    left, middle, right = (points[places[rows, ranks] + k] for k in range(3))
    with np.errstate(all="ignore"):
        found = find_minimum(
            depth,
            (left, middle, right),
            args=(rows,),
            tolerances={"xatol": 1e-10, "xrtol": 1e-9, "frtol": 1e-15},
        )
    for rank in range(_PEAKS):
        wins = (ranks == rank) & (-found.f_x > tallest[rows])
        best[rows[wins]], tallest[rows[wins]] = found.x[wins], -found.f_x[wins]
    return best
