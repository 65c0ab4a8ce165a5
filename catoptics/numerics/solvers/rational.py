"""Solving `v = u + W v` exactly, one strongly connected component at a time."""

from contextlib import closing
from fractions import Fraction
from graphlib import TopologicalSorter
from math import lcm
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import LimitError
from catoptics.core.processes import Child, ChildStopped
from catoptics.core.scalars import Numbers
from catoptics.numerics.graphs import components
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Layer

_WHOLE = 30
"""States up to which the system is not worth splitting."""

_LONG = 800
"""States from which one solve may take over a second."""


def rational_fixpoint(layer: Layer) -> Numbers:
    from flint import fmpq

    def exact(number: Any) -> fmpq:
        return fmpq(number.numerator, number.denominator)

    matrix, size = layer.matrix.sparse(), layer.matrix.shape[0]
    discount = exact(layer.discount)
    weights = [exact(weight) * discount for weight in matrix.weights.tolist()]
    starts, columns = matrix.starts.tolist(), matrix.columns.tolist()
    values = [fmpq(0)] * size if layer.reward is None else list(map(exact, layer.reward.tolist()))
    for block in _blocks(matrix):
        place = {state: k for k, state in enumerate(block)}
        inner, right = [], []
        for k, state in enumerate(block):
            known = values[state]
            for entry in range(starts[state], starts[state + 1]):
                if (column := columns[entry]) in place:
                    inner.append((k, place[column], weights[entry]))
                else:
                    known += weights[entry] * values[column]
            right.append(known)
        solve = _solved if len(block) < _LONG else _solved_in_a_process
        for state, value in zip(block, solve(inner, right), strict=True):
            values[state] = value
    return _fractions(values)


def _solved(weights: list[tuple[int, int, Any]], right: list[Any]) -> list[Any]:
    from flint import fmpq_mat

    system = fmpq_mat(len(right), len(right))
    for k in range(len(right)):
        system[k, k] = 1
    for row, column, weight in weights:
        system[row, column] -= weight
    return system.solve(fmpq_mat(len(right), 1, right)).entries()


def _solved_in_a_process(weights: list[tuple[int, int, Any]], right: list[Any]) -> list[Any]:
    """FLINT does not hear Ctrl-C, but a process can be ended."""
    try:
        with closing(Child("Solving exactly")) as child:
            return child.call(_solved, weights, right)
    except ChildStopped as how:
        raise LimitError(
            f"the process that solves this model exactly {how}. {limits.EXACT_UNKNOWNS.instead}"
        ) from None


def cleared(values: Numbers) -> tuple[int, Numbers]:
    """A common denominator, unless it is far longer than any of theirs, and the values times it."""
    denominators = sorted({value.denominator for value in values.tolist()}, reverse=True)
    scale = 1
    for denominator in denominators:
        if scale % denominator:
            scale = lcm(scale, denominator)
        if scale.bit_length() > 4 * denominators[0].bit_length():
            return 1, values
    whole = (value.numerator * (scale // value.denominator) for value in values.tolist())
    return scale, np.fromiter(whole, dtype=object, count=len(values))


def divided(values: Numbers, scale: int) -> Numbers:
    if scale.bit_length() < 500:
        return np.asarray(values / Fraction(scale))
    from flint import fmpq

    return _fractions([fmpq(v.numerator, v.denominator * scale) for v in values.tolist()])


@Rational.register
class _InLowestTerms(NamedTuple):
    """`Fraction` takes a `Rational` on trust, which spares it a long greatest common divisor."""

    numerator: int
    denominator: int


def _fractions(values: list[Any]) -> Numbers:
    reduced: Any = (_InLowestTerms(int(value.p), int(value.q)) for value in values)
    return np.fromiter(map(Fraction, reduced), dtype=object, count=len(values))


def _blocks(matrix: Sparse) -> list[list[int]]:
    """The components, each after all those that it can reach."""
    if matrix.shape[0] <= _WHOLE:
        return [list(range(matrix.shape[0]))]
    labels = components(matrix)
    limits.EXACT_UNKNOWNS.check(np.bincount(labels).max(), "Solving this model exactly")
    members: dict[int, list[int]] = {}
    for state, label in enumerate(labels.tolist()):
        members.setdefault(label, []).append(state)
    order: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(members, ()))
    for source, target in zip(
        labels[matrix.rows].tolist(), labels[matrix.columns].tolist(), strict=True
    ):
        if source != target:
            order.add(source, target)
    return [members[label] for label in order.static_order()]
