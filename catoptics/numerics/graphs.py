"""What can follow what, whatever the probabilities."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from catoptics.core.scalars import Mask, Numbers, Positions
from catoptics.numerics.sparse import Sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def _graph(size: int, sources: Positions, targets: Positions) -> "csr_array[np.float64]":
    from scipy.sparse import csr_array

    ends = sources.astype(np.int32), targets.astype(np.int32)
    return csr_array((np.ones(len(sources)), ends), shape=(size, size))


def narrow_numbers(matrix: "csr_array[np.float64]") -> Positions:
    """A new number for each state, which keeps the entries near the diagonal."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    numbers = np.arange(matrix.shape[0])
    numbers[reverse_cuthill_mckee(matrix)] = numbers.copy()
    return numbers


def components(
    moves: Sparse, owners: Positions | None = None, connection: Literal["strong", "weak"] = "strong"
) -> Positions:
    """A label for each state's connected component. Row k starts from `owners[k]`."""
    from scipy.sparse.csgraph import connected_components

    sources = moves.rows if owners is None else owners[moves.rows]
    return connected_components(
        _graph(moves.shape[1], sources, moves.columns), connection=connection
    )[1]


def closed_classes(moves: Sparse, leaks: Mask) -> Positions:
    """For each state of a chain, the label of the class that it never leaves, or -1."""
    labels = components(moves)
    sources = labels[moves.rows]
    is_open = np.zeros(len(labels), bool)
    is_open[labels[leaks]] = is_open[sources[sources != labels[moves.columns]]] = True
    return np.where(is_open[labels], -1, labels)


def periods(moves: Sparse, labels: Positions) -> Positions:
    """For each class, the greatest common divisor of its cycles' lengths: 0 if it has none."""
    inner = moves.keeping(labels[moves.rows] == labels[moves.columns])
    states, found = np.arange(len(labels)), np.zeros(labels.max() + 1, np.int64)
    is_first = np.isin(states, np.unique(labels, return_index=True)[1])
    depths = distances(inner, states, is_first).astype(np.int64)
    np.gcd.at(found, labels[inner.rows], depths[inner.columns] + 1 - depths[inner.rows])
    return found


def distances(moves: Sparse, owners: Positions, goals: Mask) -> Numbers:
    """The fewest steps in which each state may reach a marked one; infinite if it cannot."""
    from scipy.sparse.csgraph import dijkstra

    if not goals.any():
        return np.full(len(goals), np.inf)
    backwards = _graph(len(goals), moves.columns, owners[moves.rows])
    return dijkstra(backwards, indices=np.flatnonzero(goals), unweighted=True, min_only=True)


def end_components(moves: Sparse, owners: Positions, allowed: Mask) -> tuple[Positions, Mask]:
    """The sets of states within which allowed rows can move for ever, and from any to any other.

    Returns a label for each state, or -1, and a mask of the rows that stay within their set.
    """
    rows, labels = np.flatnonzero(allowed), np.full(moves.shape[1], -1)
    while len(rows):
        inner, sources = moves.take(rows), owners[rows]
        labels = components(inner, sources)
        leaves = inner.row_sums(labels[inner.columns] != labels[sources][inner.rows]) > 0
        if not leaves.any():
            break
        rows = rows[_pruned(inner, sources, ~leaves)]
    stays = np.zeros(len(owners), bool)
    stays[rows] = True
    return np.where(np.bincount(owners[rows], minlength=len(labels)) > 0, labels, -1), stays


def avoiding(moves: Sparse, owners: Positions, is_barred: Mask) -> Mask:
    """The rows that surely keep clear of the marked states, and of those left with no such row."""
    return _pruned(moves, owners, ~is_barred[owners])


def _pruned(moves: Sparse, owners: Positions, is_alive: Mask) -> Mask:
    from catoptics.numerics.kernels import prune

    into = moves.reweighted(np.ones(moves.count)).transposed().sparse()
    return prune(into.starts, into.columns, owners, is_alive)
