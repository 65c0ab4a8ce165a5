"""Solving `v = u + W v` over any exact field, one strongly connected component at a time."""

from collections.abc import Callable, Collection, Sequence
from graphlib import TopologicalSorter
from itertools import chain
from typing import Protocol, Self, TypeVar

import numpy as np

from catoptics.numerics.graphs import components
from catoptics.numerics.sparse import Sparse


class Ring(Protocol):
    def __add__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self, /) -> Self: ...


F = TypeVar("F", bound=Ring)


def classes(rows: Sequence[Collection[int]]) -> list[list[int]]:
    """The classes of mutually dependent states, each after those that it depends on."""
    columns, lengths = np.fromiter(chain.from_iterable(rows), int), np.fromiter(map(len, rows), int)
    labels = components(Sparse.of_rows(len(rows), lengths, columns, np.ones(len(columns)))).tolist()
    members: dict[int, list[int]] = {}
    order: TopologicalSorter[int] = TopologicalSorter()
    for state, label in enumerate(labels):
        members.setdefault(label, []).append(state)
        order.add(label, *{labels[y] for y in rows[state]} - {label})
    return [members[label] for label in order.static_order()]


def by_classes(
    rows: Sequence[dict[int, F]],
    rewards: Sequence[F],
    blocks: list[list[int]],
    solve: Callable[[list[dict[int, F]], list[F]], list[F]],
) -> list[F]:
    """`solve` takes the same problem within one of the `blocks`, which depend on earlier ones."""
    values = list(rewards)
    for block in blocks:
        place = {x: k for k, x in enumerate(block)}
        inner = [{place[y]: w for y, w in rows[x].items() if y in place} for x in block]
        known = [
            sum((w * values[y] for y, w in rows[x].items() if y not in place), values[x])
            for x in block
        ]
        for x, value in zip(block, solve(inner, known), strict=True):
            values[x] = value
    return values


def as_rows(matrix: Sparse, weights: Sequence[F]) -> list[dict[int, F]]:
    """The matrix with these weights in place of its own, and no column repeated in a row."""
    rows: list[dict[int, F]] = [{} for _ in range(matrix.shape[0])]
    for x, y, weight in zip(matrix.rows.tolist(), matrix.columns.tolist(), weights, strict=True):
        rows[x][y] = rows[x][y] + weight if y in rows[x] else weight
    return rows
