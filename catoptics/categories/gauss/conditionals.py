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
from catoptics.core.scalars import EPSILON, Numbers, floats, is_float, symbols

MISFIT = 1e-9
"""The share of its terms by which a coordinate with no noise may miss its forecast."""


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

    @property
    def given(self) -> Gaussian:
        """`(x, y) -> m`."""
        return self.locate.then(self.conditional).map(tidied)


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
        np.vstack([keep.matrix, np.where(is_result[:, None], drawn.matrix, 0)]),
        np.append(keep.mean, np.where(is_result, drawn.mean, 0)),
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


def _is_spent(left: Numbers, whole: float, size: int, in_floats: bool) -> bool:
    """Whether no more of a variance is left than rounding."""
    return bool(left[0] <= 16 * size * EPSILON * whole) if in_floats else vanishes(left)


class Posterior(Gaussian):
    """An inversion. It is affine everywhere, but means nothing at an output that cannot occur."""

    echo: Gaussian | None = None
    """From an output to what its free coordinates imply it is."""

    centre: Numbers
    """The mean output."""

    def admits(self, point: Numbers) -> bool:
        """Whether a column may be an output that can occur."""
        if self.echo is None or symbols(gap := tidied(self.echo.at(point) - point)):
            return True
        if not is_float(gap):
            return vanishes(gap)
        terms = abs(point) + abs(floats(self.centre))[:, None]
        return bool((abs(gap) <= MISFIT * (terms + abs(floats(self.echo.matrix)) @ terms)).all())


def inverted(kernel: Gaussian, prior: Gaussian) -> Posterior:
    """Bayes' rule: the joint of the input and the output, given the output."""
    kernel, prior = kernel.like(prior.mean), prior.like(kernel.mean)
    (width, size), centre = kernel.matrix.shape, kernel.matrix @ prior.mean + kernel.mean
    if kernel.is_float:
        gain, covariance = _by_roots(kernel, prior)
        both = Gaussian(gain, np.append(prior.mean, centre) - gain @ centre, covariance)
    else:
        joint = prior.marginal(np.tile(np.arange(size), 2)).then(kernel, slice(size, 2 * size))
        rows = np.arange(size + width)
        both = conditioned(joint.marginal(np.append(rows, rows[size:])), size + width).given
    found = Posterior(*both.marginal(slice(size)).arrays)
    found.echo, found.centre = both.marginal(slice(size, None)), centre
    return found


def _by_roots(kernel: Gaussian, prior: Gaussian) -> tuple[Numbers, Numbers]:
    """The gain and the covariance. Forming the joint's would lose a noise beside a vague prior."""
    from scipy.linalg import solve_triangular

    from catoptics.numerics.roots import CANCELLED, roots, triangularise

    width, size = kernel.matrix.shape
    spread, noise = (roots(law.covariance[None].copy())[0] for law in (prior, kernel))
    table = np.block([[kernel.matrix @ spread, noise], [spread, np.zeros((size, width))]])
    terms = abs(kernel.matrix) @ abs(spread).sum(axis=1) + abs(noise).sum(axis=1)
    rank = triangularise(table, 0, width, 0, terms * CANCELLED * (not noise.any(axis=0).all()))
    free = [int((column != 0).argmax()) for column in table[:width, :rank].T]
    rows, gain = np.roll(table, size, axis=0), np.zeros((size + width, width))
    gain[:, free] = solve_triangular(table[free, :rank].T, rows[:, :rank].T).T
    return gain, rows[:, rank:] @ rows[:, rank:].T
