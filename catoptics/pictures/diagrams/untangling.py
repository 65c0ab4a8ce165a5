"""Ordering each column so that few wires cross, by the barycentre rule of layered graph drawing."""

from dataclasses import replace
from itertools import combinations, pairwise
from statistics import fmean

from catoptics.pictures.diagrams.graph import Column, Kind, Node, Role, Wire, entering, leaving

_SWEEPS = 3


def untangled(columns: list[Column]) -> list[Column]:
    """The best order that sweeps to and fro find. The first and last columns keep theirs."""
    orders = []
    for _ in range(_SWEEPS):
        orders.append(_swept(columns))
        orders.append(columns := mirrored(_swept(mirrored(orders[-1]))))
    return min(orders, key=lambda order: sum(len(crossings(*two)) for two in pairwise(order)))


def mirrored(columns: list[Column]) -> list[Column]:
    return [
        [replace(node, left=node.right, right=node.left) for node in column]
        for column in reversed(columns)
    ]


def crossings(before: Column, after: Column) -> list[tuple[Wire, Wire]]:
    ranks = _ranks(before)
    return [pair for pair in combinations(entering(after), 2) if ranks[pair[0]] > ranks[pair[1]]]


def _ranks(column: Column) -> dict[Wire, int]:
    return {wire: rank for rank, wire in enumerate(leaving(column))}


def _swept(columns: list[Column]) -> list[Column]:
    done = columns[:1]
    for column in columns[1:-1]:
        done.append(_following(column, _ranks(done[-1])))
    return done + columns[-1:]


def _following(column: Column, ranks: dict[Wire, int]) -> Column:
    """The nodes in the order of their wires. One with no wire on that side stays where it is."""
    joined = [
        replace(node, left=tuple(sorted(node.left, key=ranks.__getitem__)))
        if _may_reorder(node)
        else node
        for node in column
        if node.left
    ]
    joined.sort(key=lambda node: fmean(ranks[wire] for wire in node.left))
    return [joined.pop(0) if node.left else node for node in column]


def _may_reorder(node: Node) -> bool:
    """A box keeps its ports in order, but makes way for a residual if names tell them apart."""
    is_clear = len({wire.name for wire in node.left}) == len(node.left)
    has_residual = any(wire.role is Role.RESIDUAL for wire in node.left)
    return node.kind is Kind.DOT or (is_clear and has_residual)
