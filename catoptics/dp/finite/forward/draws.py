"""Drawing from the rows of stochastic matrices, by bisection of their running sums."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from catoptics.categories.matrices.sparse import Sparse, starts_of
from catoptics.core import limits
from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import Numbers, Positions, floats
from catoptics.dp.finite.forward.legs import legs

Record: TypeAlias = tuple[Positions, Positions, Numbers]
"""The states of a run, the node to which each step's first leg led, and the rewards."""

_LONGEST_BATCH = 2**14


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
    """A loop as one graph, with a node for each row of a leg that it can reach.

    The states come first, at their own positions. `rows` says which row each node is.
    """

    def __init__(self, loop: SomeArrow) -> None:
        parts = legs(loop)
        rows, stop, fields, self._n_draws = np.arange(len(loop.dom.forward)), 0, [], 0
        for k, leg in enumerate(parts, 1):
            moves, stop = leg.matrix.take(rows).sparse(), stop + len(rows)
            onward, targets = rows, moves.columns.astype(np.int64)
            if k < len(parts):
                onward, targets = np.unique(targets, return_inverse=True)
                targets += stop
            payoff = (
                np.zeros(len(rows)) if leg.reward is None else floats(leg.reward[rows]),
                np.ones(len(rows)) if leg.discount is None else floats(leg.discount[rows]),
                np.zeros(len(rows), bool) if leg.ends is None else leg.ends[rows],
            )
            fields.append((rows, moves.lengths, thresholds(moves), targets, *payoff))
            rows, self._n_draws = onward, self._n_draws + (moves.width > 1)
        self.rows, lengths, *arrays = map(np.concatenate, zip(*fields, strict=True))
        self._graph = len(parts), starts_of(lengths), *arrays
        self.may_end = bool(arrays[-1].any())

    def run(
        self, state: int, steps: int, rng: np.random.Generator, is_compiled: bool
    ) -> tuple[Record, float, bool]:
        """The record, the discounted total, and whether it ended.

        Batches grow, so that an early ending costs little however many steps were asked for.
        """
        walk = _compiled() if is_compiled else _walk
        records = [(np.array([state], np.int64), np.empty(0, np.int64), np.empty(0))]
        done, total, worth, ended = 0, 0.0, 1.0, False
        while done < steps and not ended:
            limits.ELEMENTS.check(done, "Recording this simulation")
            size = min(steps - done, max(4 * done, 128), _LONGEST_BATCH)
            record = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
            uniforms = rng.random(size * self._n_draws)
            taken, total, worth, ended = walk(self._graph, uniforms, state, total, worth, record)
            records.append((record[0][:taken], record[1][:taken], record[2][:taken]))
            done, state = done + taken, record[0].item(taken - 1)
        states, choices, rewards = map(np.concatenate, zip(*records, strict=True))
        return (states, choices, rewards), float(total), bool(ended)


def _walk(
    graph: Any, uniforms: Numbers, node: int, total: float, worth: float, record: Record
) -> tuple[int, float, float, bool]:
    n_legs, starts, sums, targets, rewards, discounts, ends = graph
    states, choices, paid = record
    drawn = 0
    for step in range(len(states)):
        reward, discount, ended = 0.0, 1.0, False
        for leg in range(n_legs):
            reward += discount * rewards[node]
            discount *= discounts[node]
            if ends[node]:
                discount, ended = 0.0, True
            entry, count = starts[node], starts[node + 1] - starts[node]
            if count > 1:
                uniform, drawn = uniforms[drawn], drawn + 1
                while count > 1:  # With no branch on the draw, which could not be predicted.
                    half = count >> 1
                    entry += half * (sums[entry + half - 1] <= uniform)
                    count -= half
            node = targets[entry]
            if leg == 0:
                choices[step] = node
        states[step], paid[step] = node, reward
        total += worth * reward
        worth = worth * discount if worth > 1e-280 else 0.0  # Subnormal floats are slow.
        if ended:
            return step + 1, total, worth, True
    return len(states), total, worth, False


@cache
def _compiled() -> Callable[..., Any]:
    from catoptics.categories.matrices.compiled import kernel

    return kernel(_walk)
