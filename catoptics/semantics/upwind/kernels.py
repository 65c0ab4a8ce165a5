"""Compiled loops over the points of a grid. Their arithmetic is as written, so that a rate which
upwinding cancels is exactly 0."""

from functools import partial
from typing import TypeAlias

import numpy as np

from catoptics.core.scalars import EPSILON, Numbers, Positions
from catoptics.numerics.compiled import kernel

Spacing: TypeAlias = tuple[Numbers, Numbers, Numbers, float]
"""For each point: the gaps ahead and behind, and the way out of the grid (1, -1 or 0). Last comes
the outward drift that counts as none."""

PENALTY = 1e100
"""What a unit of outflow costs when actions are compared, so that a search is led back inside."""

_strict = partial(kernel, fastmath=False)


@partial(_strict, forceinline=True)
def _rates(
    drift: float, variance: float, ahead: float, behind: float, outward: float, slack: float
) -> tuple[float, float, float]:
    forward, backward, span = drift * ahead, drift * behind, ahead + behind
    spread = max(variance, forward, -backward)
    excess = drift * outward - variance / ahead if outward else 0.0
    up, down = (spread + backward) / (ahead * span), (spread - forward) / (behind * span)
    return up, down, excess if excess > slack else 0.0


@_strict
def rates(drift: Numbers, variance: Numbers, spacing: Spacing) -> Numbers:
    """Three rows: the rates up and down, and the drift out of the grid."""
    (ahead, behind, outward, slack), found = spacing, np.empty((3, len(drift)))
    for k in range(len(drift)):
        each = _rates(drift[k], variance[k], ahead[k], behind[k], outward[k], slack)
        found[0, k], found[1, k], found[2, k] = each
    return found


@_strict
def improve(
    best: Numbers,
    actions: Numbers,
    rewards: Numbers,
    motion: Numbers,
    differences: Numbers,
    spacing: Spacing,
) -> None:
    """Try each row of actions. `best` has the merit, the action, its reward and its three `rates`.

    `motion` has the drift's intercept, its slope in the action, and the variance. `differences`
    has what the value gains by a move up, and by one down.
    """
    ahead, behind, outward, slack = spacing
    for row in range(len(actions)):
        for k in range(actions.shape[1]):
            drift = motion[0, k] + motion[1, k] * actions[row, k]
            drift = drift if abs(drift) > 4 * EPSILON * abs(motion[0, k]) else 0.0
            up, down, out = _rates(drift, motion[2, k], ahead[k], behind[k], outward[k], slack)
            merit = rewards[row, k] + up * differences[0, k] + down * differences[1, k]
            if merit - PENALTY * out >= best[0, k]:
                best[0, k], best[1, k] = merit - PENALTY * out, actions[row, k]
                best[2, k], best[3, k], best[4, k], best[5, k] = rewards[row, k], up, down, out


@_strict
def gains(
    reward: Numbers,
    targets: Positions,
    jumps: Numbers,
    ending: Numbers,
    value: Numbers,
    own: Numbers,
) -> Numbers:
    found: Numbers = reward - ending * own
    for row in range(len(targets)):
        for k in range(len(own)):
            found[k] += jumps[row, k] * (value[targets[row, k]] - own[k])
    return found
