"""Solving `v = u + W v` exactly over the rationals."""

from __future__ import annotations

from contextlib import closing
from fractions import Fraction
from math import lcm
from numbers import Rational
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import LimitError
from catoptics.core.processes import Child, ChildStopped
from catoptics.core.scalars import Numbers, Real
from catoptics.numerics.layers import Layer
from catoptics.numerics.solvers.components import as_rows, by_classes, classes

if TYPE_CHECKING:
    from flint import fmpq

_WHOLE = 30
"""States up to which the system is not worth splitting."""

_LONG = 800
"""States from which one solve may take over a second."""


def rational_fixpoint(layer: Layer) -> Numbers:
    from flint import fmpq

    def exact(number: Real) -> fmpq:
        assert not isinstance(number, float)
        return fmpq(number.numerator, number.denominator)

    def solve(rows: list[dict[int, fmpq]], right: list[fmpq]) -> list[fmpq]:
        return (_solved if len(rows) < _LONG else _solved_in_a_process)(rows, right)

    matrix, size = layer.matrix.sparse(), layer.matrix.shape[0]
    discount = exact(layer.discount)
    rows = as_rows(matrix, [exact(weight) * discount for weight in matrix.weights.tolist()])
    rewards = [fmpq(0)] * size if layer.reward is None else list(map(exact, layer.reward.tolist()))
    blocks = [list(range(size))] if size <= _WHOLE else classes(rows)
    limits.EXACT_UNKNOWNS.check(max(map(len, blocks)), "Solving this model exactly")
    return _fractions(by_classes(rows, rewards, blocks, solve))


def _solved(rows: list[dict[int, fmpq]], right: list[fmpq]) -> list[fmpq]:
    from flint import fmpq_mat

    system = fmpq_mat(len(right), len(right))
    for x, row in enumerate(rows):
        system[x, x] = 1
        for y, weight in row.items():
            system[x, y] -= weight
    return system.solve(fmpq_mat(len(right), 1, right)).entries()


def _solved_in_a_process(rows: list[dict[int, fmpq]], right: list[fmpq]) -> list[fmpq]:
    """FLINT does not hear Ctrl-C, but a process can be ended."""
    try:
        with closing(Child("Solving exactly")) as child:
            return child.call(_solved, rows, right)
    except ChildStopped as how:
        raise LimitError(
            f"the process that solves this model exactly {how}. {limits.EXACT_UNKNOWNS.instead}"
        ) from None


def cleared(values: Numbers) -> tuple[int, Numbers]:
    """A common denominator, unless it is far longer than any of theirs, and the values times it."""
    denominators = sorted({value.denominator for value in values.tolist()}, reverse=True)
    scale, longest = 1, denominators[0].bit_length()
    for denominator in denominators:
        if _divmod(scale, denominator)[1]:
            scale = lcm(scale, denominator)
        if scale.bit_length() > 4 * longest:
            return 1, values
    factors = {denominator: _divmod(scale, denominator)[0] for denominator in denominators}
    whole = (value.numerator * factors[value.denominator] for value in values.tolist())
    return scale, np.fromiter(whole, dtype=object, count=len(values))


def _divmod(top: int, bottom: int) -> tuple[int, int]:
    """Python's own takes quadratic time."""
    if top.bit_length() < 20_000:
        return divmod(top, bottom)
    from flint import fmpz

    quotient, remainder = divmod(fmpz(top), fmpz(bottom))
    return int(quotient), int(remainder)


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


def _fractions(values: list[fmpq]) -> Numbers:
    reduced: Any = (_InLowestTerms(int(value.p), int(value.q)) for value in values)
    return np.fromiter(map(Fraction, reduced), dtype=object, count=len(values))
