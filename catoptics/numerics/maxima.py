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

from catoptics.core.scalars import EPSILON, Mask, Numbers, Positions

Family: TypeAlias = Callable[[Positions, Numbers], Numbers]
"""The value of each of these functions at its column. It may be `-inf`."""

_PEAKS = 3
"""The best peak of a scan need not stay the best once it is refined."""

_INSIDE = 1e-8
"""How far from an end to look, to see whether the function still rises towards it."""

_ABOUT = np.array([-1 / 12, -1 / 200, 0, 1 / 200, 1 / 12])
"""Where to try about a parabola's vertex, in widths of the bracket."""

_NARROW, _LOWEST = 1e-10, -1e150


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

    accuracy = 1e-14 if len(scans) + len(fixed) == 1 else 1e-11
    best = _on_line(lambda rows, at: beyond(rows, at)[1], len(which), scans[0], accuracy)
    return beyond(np.arange(len(which)), best)


def _on_line(family: Family, count: int, scan: int, accuracy: float) -> Numbers:
    points = np.concatenate([[0, _INSIDE], np.linspace(0, 1, scan)[1:-1], [1 - _INSIDE, 1]])
    which = np.repeat(np.arange(count), len(points))
    heights = family(which, np.tile(points, count)).reshape(count, -1).clip(_LOWEST)
    best: Numbers = points[heights.argmax(axis=1)]
    tallest = heights.max(axis=1)

    inner = heights[:, 1:-1]
    peaks = np.where((inner > heights[:, :-2]) & (inner >= heights[:, 2:]), inner, -np.inf)
    places = np.argsort(-peaks, axis=1)[:, :_PEAKS]
    rows, ranks = np.nonzero(np.take_along_axis(peaks, places, axis=1) > -np.inf)
    around = places[rows, ranks, None] + np.arange(3)
    sizes = abs(tallest[rows])
    flat = accuracy * np.minimum(sizes, np.ptp(heights, axis=1)[rows]) + 16 * EPSILON * sizes
    at, top = _refined(family, rows, points[around], heights[rows[:, None], around], flat)
    for rank in range(_PEAKS):
        wins = (ranks == rank) & (top > tallest[rows])
        best[rows[wins]], tallest[rows[wins]] = at[wins], top[wins]
    return best


def _refined(
    family: Family, rows: Positions, at: Numbers, heights: Numbers, flat: Numbers
) -> tuple[Numbers, Numbers]:
    """Narrow each bracket of three points until its peak stands less than `flat` above its ends.

    A round tries several points about the parabola's vertex at once. SciPy's method tries one, and
    its five times as many rounds would multiply with each nested coordinate.
    """
    while len(live := np.flatnonzero(_is_open(at, heights, flat))):
        (a, b, c), (f_a, f_b, f_c) = at[live].T, heights[live].T
        rise, fall = (f_b - f_a) / (b - a), (f_b - f_c) / (c - b)
        vertex = ((a + b) * fall + (b + c) * rise) / (2 * (rise + fall))
        halving = (b + np.where(b - a > c - b, a, c)) / 2  # Which narrows it at a kink too.
        tried = np.column_stack([vertex[:, None] + np.outer(c - a, _ABOUT), halving])
        tried = tried.clip(((15 * a + b) / 16)[:, None], ((15 * c + b) / 16)[:, None])
        found = family(rows[live].repeat(tried.shape[1]), tried.ravel()).reshape(tried.shape)
        xs, fs = np.hstack([at[live], tried]), np.hstack([heights[live], found.clip(_LOWEST)])
        peak = fs[:, 1:].argmax(axis=1) + 1
        each = np.arange(len(live))
        gaps = xs - xs[each, peak, None]
        apart = 1e-4 * (c - a)[:, None]  # A nearer point would differ only by rounding.
        left = np.where(gaps < -apart, gaps, -np.inf).argmax(axis=1)
        right = np.where(gaps > apart, gaps, np.inf).argmin(axis=1)
        right = np.where(gaps[each, right] > 0, right, 2)
        kept = each[:, None], np.column_stack([left, peak, right])
        at[live], heights[live] = xs[kept], fs[kept]
    return at[:, 1], heights[:, 1]


def _is_open(at: Numbers, heights: Numbers, flat: Numbers) -> Mask:
    drop = 2 * heights[:, 1] - heights[:, 0] - heights[:, 2]
    return np.asarray((drop > flat) & (at[:, 2] - at[:, 0] > _NARROW))
