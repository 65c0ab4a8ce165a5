"""How well each state explains each observation, in floats."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.gauss import Gauss
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Mask, Numbers, Positions, floats, is_float, is_rational
from catoptics.hidden.observations import distinct, groups
from catoptics.hidden.records import Emissions, Record
from catoptics.hidden.results import KEPT, log
from catoptics.numerics import roots
from catoptics.numerics.compiled import kernel
from catoptics.numerics.sparse import Sparse

O = TypeVar("O")
X = TypeVar("X")


class Evidence(NamedTuple):
    """The logarithms of chances or densities, with a column for each state."""

    logs: Numbers
    """The greatest in a row is 0, unless no state explains it."""
    seen: Positions
    """The row of each time."""
    offset: float
    """What was taken from the rows, summed over the times."""


def evidence(record: Record[MarkCat, X]) -> Evidence:
    senses, seen, states = record.senses, record.seen, record.start.cod
    if seen.space.size is None:
        rows = np.arange(len(seen))
        at, values, present = senses.at, floats(seen.values), seen.present
    else:  # Equal observations of one sense share a row. The missing ones count as one more.
        keys, rows = distinct((senses.at * (len(seen.space) + 1)) + seen.values + seen.present)
        at, values = np.divmod(keys, len(seen.space) + 1)
        values, present = values - 1, values > 0
    KEPT.check(len(at) * len(states), "Weighing these observations")
    logs = np.zeros((len(at), len(states)))
    for members in groups(at, present):
        sense, mask = senses.distinct[at[members[0]]], present[members[0]]
        if isinstance(sense, Emissions):
            _densities(*_whitened(sense, mask, states), values[:, mask], members, logs)
        elif mask:
            logs[members] = logarithms(sense.view(_by_observation).take(values[members]))
    return Evidence(logs, rows, float(_level(logs)[rows].sum()))


def logarithms(chances: Sparse) -> Numbers:
    """Written out. A fraction may be too small for a float."""
    array = chances.array()
    if not is_float(array) and is_rational(array):
        return floats([list(map(log, row)) for row in array])
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(floats(array)))


def _by_observation(sense: Arrow[MarkCat, X, O]) -> Sparse:
    return Mark.matrix(sense).transposed().sparse()


def laws(emissions: Emissions[O]) -> list[Gaussian]:
    return [Gauss.law(normal).in_floats for normal in emissions.normals]


def _whitened(
    emissions: Emissions[O], mask: Mask, states: Ob[X]
) -> tuple[Numbers, Numbers, Numbers]:
    """For the coordinates present: the means, what makes the noises standard, and log-densities at
    the means. The last axis runs over the states."""
    whole = laws(emissions)
    covariances = np.array([law.covariance[np.ix_(mask, mask)] for law in whole])
    if (is_flat := np.count_nonzero(roots.roots(covariances), axis=1) == 0).any():
        raise ModelError(
            f"state {states.label(int(is_flat.nonzero()[0][0]))!r} emits a normal with a singular "
            "covariance, which has no density to set against the other states'. Give it some noise"
        )
    factors = np.linalg.cholesky(covariances)
    spreads = factors.diagonal(axis1=1, axis2=2)
    inverses = np.linalg.inv(factors / spreads[:, :, None]) / spreads[:, None, :]
    peaks = -np.log(spreads * math.sqrt(math.tau)).sum(axis=1)
    means = np.array([law.mean[mask] for law in whole])
    return means.T.copy(), inverses.transpose(1, 2, 0).copy(), peaks


@kernel
def _densities(
    means: Numbers, inverses: Numbers, peaks: Numbers, values: Numbers, at: Positions, out: Numbers
) -> None:
    standard = np.empty(len(peaks))
    for t in at:
        for i in range(len(peaks)):
            out[t, i] = peaks[i]
        for a in range(len(means)):
            for i in range(len(peaks)):
                standard[i] = 0.0
            for b in range(a + 1):
                for i in range(len(peaks)):
                    standard[i] += inverses[a, b, i] * (values[t, b] - means[b, i])
            for i in range(len(peaks)):
                out[t, i] -= 0.5 * standard[i] ** 2


@kernel
def _level(logs: Numbers) -> Numbers:
    """Take from each row its greatest entry, and return those."""
    tops = np.empty(len(logs))
    for t in range(len(logs)):
        top = -math.inf
        for i in range(logs.shape[1]):
            top = max(top, logs[t, i])
        tops[t] = top = top if top > -math.inf else 0.0
        for i in range(logs.shape[1]):
            logs[t, i] -= top
    return tops
