"""Chances that never underflow.

Rescaling a belief at each step is not enough: one state's chance can fall below the least float,
and later observations can make it the likeliest again. So a wide vector has two rows, `digits` and
`depth`, and means `digits * STEP**depth`. Zero has the depth `inf`. Unlike logarithms, wide numbers
are added with no `exp`, and those of depth 0 are plain floats.
"""

import math

import numpy as np

from catoptics.core.scalars import Numbers
from catoptics.numerics.compiled import inner, kernel

STEP = 2.0**-200
LOG_STEP = math.log(STEP)


@inner
def scale(depth: float) -> float:
    """`STEP**depth`, or 0 where that is negligible beside any number of depth 0."""
    return (depth == 0) * 1.0 + (depth == 1) * STEP + (depth == 2) * STEP**2


@inner
def times(weight: float, digits: float, depth: float) -> tuple[float, float]:
    """A positive float times a wide number, with its digits no less than `STEP`."""
    while weight < STEP:
        weight, depth = weight / STEP, depth + 1
    digits *= weight
    while 0 < digits < STEP:
        digits, depth = digits / STEP, depth + 1
    return digits, depth


@inner
def weigh(one: Numbers, two: Numbers, out: Numbers) -> tuple[float, float]:
    """`out` is the product of two wide vectors, divided by its sum. That sum is returned."""
    size, total, least = out.shape[1], 0.0, 0.0
    for i in range(size):
        digits, depth = one[0, i] * two[0, i], one[1, i] + two[1, i]
        is_small = digits < STEP
        digits, depth = digits / STEP if is_small else digits, depth + is_small
        out[0, i], out[1, i] = digits, depth
        total += digits * scale(depth)
    if total < STEP:
        total, least = 0.0, math.inf
        for i in range(size):
            least = min(least, out[1, i])
        for i in range(size):
            total += out[0, i] * scale(out[1, i] - least)
    inverse = 1 / total
    for i in range(size):
        digits, depth = out[0, i] * inverse, out[1, i] - least
        is_large = (digits > 1) & (depth > 0)
        out[0, i], out[1, i] = digits * STEP if is_large else digits, depth - is_large
    return total, least


@inner
def narrow(wide: Numbers, out: Numbers) -> None:
    """As plain floats, in which a chance below 1e-300 may be 0."""
    for i in range(len(out)):
        depth = wide[1, i]
        out[i] = wide[0, i] * scale(min(depth, 2.0)) * scale(max(depth - 2, 0.0))


@kernel
def narrowed(rows: Numbers) -> Numbers:
    out = np.empty((len(rows), rows.shape[2]))
    for t in range(len(rows)):
        narrow(rows[t], out[t])
    return out


@kernel
def widened(logs: Numbers) -> Numbers:
    """A wide vector for each row of logarithms, none of which is positive."""
    out = np.empty((len(logs), 2, logs.shape[1]))
    for t in range(len(logs)):
        for i in range(logs.shape[1]):
            depth = np.floor(logs[t, i] / LOG_STEP)
            rest = min(max(logs[t, i] - depth * LOG_STEP, LOG_STEP), 0.0)
            out[t, 0, i], out[t, 1, i] = math.exp(rest) if depth < math.inf else 0.0, depth
    return out
