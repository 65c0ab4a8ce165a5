"""Long runs of a loop. Each draw bisects the running sums of a row's chances."""

from collections.abc import Callable
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers, Positions, floats
from catoptics.models.stages import Stage
from catoptics.numerics.sparse import Sparse, starts_of
from catoptics.simulation.legs import Leg, legs
from catoptics.simulation.paths import Paths

X = TypeVar("X")

Walked: TypeAlias = tuple[int, float, float, bool]
"""The steps taken, the total, the discount so far, and whether the process ended."""

_LONGEST_BATCH = 2**14


class Sampled(NamedTuple):
    """What a run did. Its arrays, with one entry for each step, are made only on demand."""

    results: Callable[[], Positions]
    rewards: Callable[[], Numbers]
    choices: Callable[[Positions], Positions]
    """From the states, where the first leg led: with a policy, to the pair that it chose."""
    total: float
    ended: bool


def overflow(start: object) -> ConvergenceError:
    return ConvergenceError(
        f"the total of a run from {start!r} overflows the range of floats. "
        "Take fewer steps, or pay in a larger unit"
    )


def thresholds(matrix: Sparse) -> Numbers:
    """Each row's running sums. A uniform draw picks the first entry whose sum exceeds it.

    Rows are summed apart, so that a rare outcome is not lost in the rounding of earlier rows.
    """
    sums = np.ones(matrix.count)
    if matrix.is_function:
        return sums
    weights, lengths = floats(matrix.weights), matrix.lengths
    order = np.argsort(lengths, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        # Each row's last sum stays 1, whatever the rounding.
        entries = matrix.starts[rows, None] + np.arange(lengths[rows[0]] - 1)
        sums[entries] = weights[entries].cumsum(axis=1)
    return sums


class Walker:
    """A loop as a graph. Each edge is one draw, with the certain legs on either side of it.

    A step takes one edge for each leg that is left to chance. The states are the first nodes.
    """

    def __init__(self, loop: Stage[X, X]) -> None:
        stretches, fields = _stretches(legs(loop)), []
        rows, n_nodes = np.arange(len(loop.dom.forward)), 0
        for stretch in stretches:
            edges, n_nodes = reduce(Paths.then, stretch, Paths.at(rows, float)), n_nodes + len(rows)
            lengths, targets = np.bincount(edges.rows)[rows], edges.results
            if stretch is not stretches[-1]:
                rows, targets = np.unique(targets, return_inverse=True)
                targets += n_nodes
            sums = thresholds(Sparse.of_rows(1, lengths, targets, edges.chances))
            fields.append((lengths, sums, targets, edges.rewards, edges.discounts, edges.ends))
        lengths, sums, targets, self._rewards, self._discounts, ends = map(
            np.concatenate, zip(*fields, strict=True)
        )
        self._discounts[ends] = 0
        self._targets, self._starts = targets.astype(np.int64), starts_of(lengths)
        # An edge holds where the next ones begin, and how many they are, to save a look-up.
        onward = np.column_stack([self._starts[targets], lengths[targets]]).astype(np.int32)
        self._graph = onward, sums, self._rewards, self._discounts, ends
        self._first, self._n_draws = legs(loop)[0], len(stretches)

    @staticmethod
    def size(loop: Stage[X, X]) -> float:
        """About how many edges the graph would have."""
        reached, edges = float(len(loop.dom.forward)), 0.0
        for leg in legs(loop):
            reached = min(reached, n_rows := leg.matrix.shape[0]) * leg.matrix.count / n_rows
            edges += reached
        return edges

    def run(
        self, state: int, steps: int, rng: np.random.Generator, is_compiled: bool = True
    ) -> Sampled:
        """In batches that grow, so that an early ending costs little whatever `steps` is."""
        batches = [np.empty((0, self._n_draws), np.int32)]
        walk = _compiled() if is_compiled else _interpreted
        done, total, worth, ended = 0, 0.0, 1.0, False
        while done < steps and not ended:
            limits.ELEMENTS.check(done, "Recording this simulation")
            shape = min(steps - done, max(4 * done, 128), _LONGEST_BATCH), self._n_draws
            edges, (first, stop) = (
                np.empty(shape, np.int32),
                self._starts[state : state + 2].tolist(),
            )
            taken, total, worth, ended = walk(
                self._graph, first, stop - first, total, worth, rng.random(shape), edges
            )
            batches.append(edges[:taken])
            done, state = done + taken, self._targets[edges[taken - 1, -1]]
        edges = np.concatenate(batches)
        results, rewards = partial(self._results, edges), partial(self._paid, edges)
        return Sampled(results, rewards, partial(self._choices, edges), total, ended)

    def _results(self, edges: Positions) -> Positions:
        return self._targets.take(edges[:, -1])

    def _paid(self, edges: Positions) -> Numbers:
        paid = self._rewards.take(edges[:, -1])
        for earlier in edges.T[:-1][::-1]:
            paid = self._rewards[earlier] + self._discounts[earlier] * paid
        return paid

    def _choices(self, edges: Positions, states: Positions) -> Positions:
        moves = self._first.matrix.sparse()
        entries = moves.starts[states] if moves.width == 1 else edges[:, 0]
        return np.asarray(moves.columns[entries])


def _stretches(parts: list[Leg]) -> list[list[Leg]]:
    """The legs, cut before each draw but the first."""
    draws = [k for k, leg in enumerate(parts) if leg.matrix.width > 1]
    return [parts[first:stop] for first, stop in pairwise([0, *draws[1:], len(parts)])]


def _walk(
    graph: tuple[Numbers, ...],
    edge: int,
    count: int,
    total: float,
    worth: float,
    uniforms: Numbers,
    edges: Positions,
) -> Walked:
    onward, sums, rewards, discounts, ends = graph
    for step in range(len(edges)):
        ended = False
        for draw in range(edges.shape[1]):
            uniform = uniforms[step, draw]
            while count > 1:
                half = count >> 1
                edge += half * (sums[edge + half - 1] <= uniform)
                count -= half
            edges[step, draw] = edge
            total += worth * rewards[edge]
            worth = worth * discounts[edge] if worth > 1e-280 else 0.0  # Subnormal floats are slow.
            ended |= ends[edge]
            edge, count = onward[edge, 0], onward[edge, 1]
        if ended:
            return step + 1, total, worth, True
    return len(edges), total, worth, False


def _interpreted(graph: tuple[Numbers, ...], *rest: Numbers | float) -> Walked:
    """Python indexes a `memoryview` far faster than an array."""
    views: list[Any] = [[array.data for array in graph]]
    views += [x.data if isinstance(x, np.ndarray) else x for x in rest]
    return _walk(*views)


@cache
def _compiled() -> Callable[..., Walked]:
    from catoptics.numerics.compiled import kernel

    return kernel(_walk)
