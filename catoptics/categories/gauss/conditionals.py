"""Conditioning one part of a Gaussian on another, whose covariance may be singular."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import (
    block_diagonal,
    identity,
    symmetrised,
    tidied,
    vanishes,
    zeros,
)
from catoptics.categories.euc.maps import Gaussian
from catoptics.core.scalars import EPSILON, Numbers


class Conditioned(NamedTuple):
    """A map `x -> (m, y)`, split on the pairs `(x, y)` that can occur.

    They are named `(x, e)`, where e holds the noise of each coordinate of y that the earlier ones
    do not determine. So `(x, e)` ranges over a whole space, and the conditional on it is unique.
    """

    draw: Gaussian
    """`x -> (x, e, y)`."""

    locate: Gaussian
    """`(x, y) -> (x, e)`."""

    conditional: Gaussian
    """`(x, e) -> m`."""


def conditioned(joint: Gaussian, size: int) -> Conditioned:
    """Split `x -> (m, y)`, where m has `size` coordinates."""
    total, width = joint.matrix.shape
    left, explained = joint.covariance, zeros((total, total), joint.matrix)
    free: list[int] = []
    for k in range(size, total):
        if _is_spent(left[k : k + 1, k], joint.covariance[k, k], total, joint.is_float):
            continue
        free.append(k)
        slopes = left[:, k] / (left[k, k] * Fraction(1))
        surprise = identity(total, left)[k] - explained[k]
        explained = tidied(explained + np.outer(slopes, surprise))
        left = tidied(left - np.outer(slopes, left[k]))
    keep = Gaussian(identity(width, left), zeros(width, left))
    rows = np.array([*free, *range(size, total)], int)
    drawn, is_result = joint.marginal(rows), np.arange(len(rows)) >= len(free)
    draw = Gaussian(
        np.vstack([keep.matrix, drawn.matrix * is_result[:, None]]),
        np.append(keep.mean, drawn.mean * is_result),
        block_diagonal([keep.covariance, drawn.covariance]),
    )
    matrix = np.hstack([joint.matrix[:size], explained[:size, free]])
    noise = np.hstack([-joint.matrix[free], identity(total, left)[free, size:]])
    locate = Gaussian(
        np.vstack([identity(width + total - size, left)[:width], noise]),
        np.append(keep.mean, -joint.mean[free]),
    )
    rest = Gaussian(matrix, joint.mean[:size], symmetrised(left[:size, :size]))
    return Conditioned(draw, locate, rest)


def _is_spent(left: Numbers, whole: float, size: int, is_float: bool) -> bool:
    """Whether no more of a variance is left than rounding."""
    return bool(left[0] <= 16 * size * EPSILON * whole) if is_float else vanishes(left)
