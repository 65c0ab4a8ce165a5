"""The maximisation step for an affine map with noise: condition its expected joint distribution."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import symmetrised
from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.gauss.conditionals import conditioned
from catoptics.core.errors import ModelError
from catoptics.core.scalars import EPSILON, Mask, Numbers
from catoptics.numerics.roots import roots

_ROUNDING = 64 * EPSILON


class Cases(NamedTuple):
    """Weighted pairs of an output and an input, which lack the same coordinates of the output."""

    weights: Numbers
    outputs: Numbers
    inputs: Numbers
    present: Mask
    spread: Numbers
    """What is not known of them: the covariances of the pairs, weighted and summed."""


def refitted(old: Gaussian, groups: Iterable[Cases], hold_mean: bool, name: str) -> Gaussian:
    """The likeliest map. It regresses the old map's errors on the input, so that no large numbers
    cancel, and whatever the cases say nothing about is kept."""
    used = [cases for cases in groups if cases.weights.any() and cases.present.any()]
    if not used:
        return old
    shares = np.array([cases.weights.sum() for cases in used])
    joints, size = [_errors(old, cases) for cases in used], len(old.mean)
    mean = np.average([joint.mean for joint in joints], 0, shares)
    spreads = [j.covariance + np.outer(j.mean - mean, j.mean - mean) for j in joints]
    covariance = np.average(spreads, 0, shares)
    # An input that varies only by rounding is a constant, and no slope can be learned from it.
    varies = covariance.diagonal() > (_ROUNDING * mean) ** 2
    varies[:size] = True
    covariance = covariance * np.outer(varies, varies)
    if hold_mean:
        matrix, offset, left = (
            old.matrix,
            old.mean,
            (covariance + np.outer(mean, mean))[:size, :size],
        )
    else:
        change = conditioned(Gaussian(np.zeros((len(mean), 0)), mean, covariance), size).given
        matrix, offset, left = old.matrix + change.matrix, old.mean + change.mean, change.covariance
    is_noisy = old.covariance.diagonal() > 0
    rounding = _ROUNDING * (abs(matrix) @ abs(mean[size:]) + abs(offset))
    if (is_noisy & (left.diagonal() <= rounding**2)).any():
        raise ModelError(f"the variance of {name} has shrunk to nothing")
    # Rounding may neither add noise where there was none, nor make a variance negative.
    root = roots(symmetrised(left * np.outer(is_noisy, is_noisy))[None])[0]
    return Gaussian(matrix, offset, root @ root.T)


def _errors(old: Gaussian, cases: Cases) -> Gaussian:
    """The mean and covariance of the old map's error and its input, over these cases."""
    (size, width), total = old.matrix.shape, cases.weights.sum()
    rows = np.hstack([cases.outputs - cases.inputs @ old.matrix.T - old.mean, cases.inputs])
    shares = cases.weights / total
    mean = shares @ rows
    mean += shares @ (rows - mean)  # A long sum leaves more than one rounding.
    rows -= mean
    to_errors = np.eye(size + width)
    to_errors[:size, size:] = -old.matrix
    covariance = (rows.T * shares) @ rows + to_errors @ cases.spread @ to_errors.T / total
    [seen] = cases.present.nonzero()
    known = Gaussian(np.zeros((len(mean), 0)), mean, covariance)
    known = known.marginal(np.append(seen, size + np.arange(width)))
    # The old noise says what the missing errors are, given the others.
    noise = Gaussian(np.zeros((size, 0)), np.zeros(size), old.covariance)
    complete = conditioned(noise.marginal(np.append(np.arange(size), seen)), size).given
    return known.then(complete, slice(0, len(seen)))
