"""Markov chains as square matrices. Every question is reduced to one about a closed class.

Visits before an exit are the long run of the chain that starts afresh at each exit. The chance of
settling in a class is the flow into it during the visits to transient states.
"""

import numpy as np

from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Mask, Numbers, Positions, Real, floats
from catoptics.numerics.solvers.balance import ExactSolver, balanced
from catoptics.numerics.sparse import Sparse, starts_of


def weighted(matrix: Sparse, in_floats: bool, scale: Real = 1) -> Sparse:
    """`scale * matrix`, with its weights written out and none of them zero."""
    if in_floats:
        weights = np.ones(matrix.count) if matrix.is_function else floats(matrix.weights)
    else:
        weights = matrix.weights
    return matrix.reweighted(weights if scale == 1 else weights * np.asarray(scale)).keeping(
        weights != 0
    )


def reached(chain: Sparse, mass: Numbers) -> Mask:
    """The states that some of the mass can come to."""
    from scipy.sparse.csgraph import dijkstra

    graph = chain.reweighted(np.ones(chain.count)).scipy()
    sources = np.flatnonzero(mass != 0)
    return np.isfinite(dijkstra(graph, indices=sources, unweighted=True, min_only=True))


def after(chain: Sparse, mass: Numbers, steps: int) -> Numbers:
    """Many steps of a small chain in floats, by squaring."""
    power = chain.array()
    while steps:
        steps, is_odd = divmod(steps, 2)
        mass = mass @ power if is_odd else mass
        power = power @ power
        power /= power.sum(axis=1, keepdims=True)  # Or each square would double the rounding.
    return mass


def long_run(chain: Sparse, labels: Positions, mass: Numbers, exactly: ExactSolver) -> Numbers:
    """The average of the distributions after 0, 1, 2, ... steps. `labels` are its classes."""
    is_closed, shares = labels >= 0, np.zeros_like(mass)
    if (mass[~is_closed] != 0).any():
        mass = _settled(chain, is_closed, mass, exactly)
    [members] = np.nonzero(np.isin(labels, labels[mass != 0]))
    members = members[np.argsort(labels[members], kind="stable")]
    inner = _within(chain, members)
    bounds = np.flatnonzero(np.diff(labels[members], prepend=-1, append=-1))
    shares[members] = mass[members]
    for k in np.flatnonzero(np.diff(bounds) > 1).tolist():
        first, last = bounds[k : k + 2].tolist()
        part = inner if last - first == len(members) else inner.take(np.arange(first, last))
        ratios = balanced(part.recolumned(last - first, part.columns - first), exactly)
        shares[members[first:last]] = ratios * (mass[members[first:last]].sum() / ratios.sum())
    return shares


def _settled(chain: Sparse, is_closed: Mask, mass: Numbers, exactly: ExactSolver) -> Numbers:
    """Where the mass first comes to a closed class."""
    enters = is_closed[chain.columns]
    leaks = chain.row_sums(np.where(enters, chain.weights, 0))
    passing = np.where(is_closed, 0, mass)
    stays = _restarted(chain.keeping(~enters), leaks, passing, exactly)[:-1]
    arrived = np.zeros_like(mass)
    np.add.at(arrived, chain.columns[enters], stays[chain.rows[enters]] * chain.weights[enters])
    _require_in_range(arrived.sum())
    settled: Numbers = mass - passing + arrived / arrived.sum() * passing.sum()
    return settled


def visits(chain: Sparse, leaks: Numbers, mass: Numbers, exactly: ExactSolver) -> Numbers:
    """The `x` with `x = mass + x @ chain`, where each row and its leak sum to 1."""
    ratios = _restarted(chain, leaks, mass, exactly)
    _require_in_range(ratios[-1])
    counts: Numbers = ratios[:-1] / ratios[-1]
    return counts


def _restarted(chain: Sparse, leaks: Numbers, mass: Numbers, exactly: ExactSolver) -> Numbers:
    """The long run, up to a factor, with one more state through which leaks go back to `mass`."""
    size = len(mass)
    [leaky] = np.nonzero(leaks != 0)
    ends = chain.starts[leaky + 1]
    leaking = Sparse(
        size + 1,
        np.insert(chain.columns, ends, size),
        chain.starts + starts_of(leaks != 0),
        np.insert(chain.weights, ends, leaks[leaky]),
    )
    [members] = np.nonzero(np.append(reached(chain, mass), True))
    ratios = np.zeros(size + 1, mass.dtype)
    whole = stacked(leaking, Sparse.of_array(mass[None] / mass.sum()))
    ratios[members] = balanced(_within(whole, members), exactly, has_hub=True)
    return ratios


def _require_in_range(share: object) -> None:
    if isinstance(share, float) and share < 1e-290:
        raise ConvergenceError("the process leaves some states too rarely for floats to count")


def stacked(top: Sparse, bottom: Sparse) -> Sparse:
    if bottom.shape[0] == 0:
        return top
    return Sparse(
        top.shape[1],
        np.append(top.columns, bottom.columns),
        np.append(top.starts, bottom.starts[1:] + top.count),
        np.append(top.weights, bottom.weights.astype(top.weights.dtype)),
    )


def _within(chain: Sparse, members: Positions) -> Sparse:
    """The chain on some states that it never leaves, numbered in this order."""
    numbers = np.zeros(chain.shape[0], np.int64)
    numbers[members] = np.arange(len(members))
    rows = chain.take(members)
    return rows.recolumned(len(members), numbers[rows.columns])
