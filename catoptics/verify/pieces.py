"""What `solve_parametric` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
import sympy

from catoptics.core.display import html_table
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Real, Scalar, number
from catoptics.core.tables import Table
from catoptics.models.pairs import Decisions
from catoptics.prover import ExactNumber
from catoptics.prover.algebraic import Algebraic
from catoptics.prover.function_fields import Field
from catoptics.prover.ratios import Ratio
from catoptics.verify.domains import exact
from catoptics.verify.intervals import Interval, algebraic

A = TypeVar("A")
X = TypeVar("X")

_SHOWN = 30
"""The most states that the table lists for one piece."""

_TERMS = 16
"""The most terms of a polynomial that the table writes out."""


@dataclass(frozen=True, eq=False, repr=False)
class Piece(Generic[X, A]):
    """An interval of the parameter, and one policy that is optimal on all of it."""

    policy: Decisions[X, A]
    interval: Interval
    field: Field
    ratios: Sequence[Ratio]

    @property
    def low(self) -> ExactNumber:
        """Its left end: a rational, a radical, a `CRootOf` or `-oo`."""
        return _exact(self.interval.low, -sympy.oo)

    @property
    def high(self) -> ExactNumber:
        return _exact(self.interval.high, sympy.oo)

    @property
    def bounds(self) -> tuple[float, float]:
        """Both ends, as floats."""
        low, high = self.interval.low, self.interval.high
        return -math.inf if low is None else float(low), math.inf if high is None else float(high)

    @cached_property
    def value(self) -> Callable[[X], Real]:
        """The optimal value of each state, as a rational function of the parameter."""
        values = (exact(self.field.expression(ratio)) for ratio in self.ratios)
        return Table(self.policy.pairs.states, np.fromiter(values, object, len(self.ratios)))

    def formula(self, state: X, /) -> sympy.Expr:
        """The same, typed as a SymPy expression."""
        return exact(self.value(state))

    def is_like(self, other: Piece[X, A]) -> bool:
        pairs = zip(self.ratios, other.ratios, strict=True)
        return self.policy == other.policy and not any(ours - theirs for ours, theirs in pairs)

    @property
    def span(self) -> str:
        """Its interval, as an inequality."""
        ends, [symbol] = self.interval, self.field.atoms
        if ends.low is not None and ends.is_point:
            return f"{symbol} = {_spelled(ends.low)}"
        left = "" if ends.low is None else f"{_spelled(ends.low)} {'<=' if ends.has_low else '<'} "
        right = (
            "" if ends.high is None else f" {'<=' if ends.has_high else '<'} {_spelled(ends.high)}"
        )
        return f"{left}{symbol}{right}" if left or right else f"any {symbol}"

    def __repr__(self) -> str:
        return f"<piece {self.span}: {self.policy!r}>"


@dataclass(frozen=True, eq=False, repr=False)
class ParametricSolution(Generic[X, A]):
    """Pieces from left to right. Two that share an end are both optimal there, if both hold it."""

    parameter: Scalar
    pieces: tuple[Piece[X, A], ...]

    @cached_property
    def states(self) -> Sequence[X]:
        return tuple(self.pieces[0].policy.pairs.states)

    @property
    def breakpoints(self) -> tuple[ExactNumber, ...]:
        """The points at which one piece gives way to the next."""
        return tuple(point.to_sympy() for point in self._breakpoints)

    @property
    def _breakpoints(self) -> list[Algebraic]:
        meeting = (a.interval for a, b in pairwise(self.pieces) if a.interval.meets(b.interval))
        return list(dict.fromkeys(left.high for left in meeting if left.high is not None))

    def at(self, point: Scalar) -> Piece[X, A]:
        """The first piece that holds a value of the parameter."""
        given = number(point)
        if not isinstance(given, float) or math.isfinite(given):
            place = algebraic(exact(Fraction(given) if isinstance(given, float) else given))
            for piece in self.pieces:
                if place in piece.interval:
                    return piece
        raise ModelError(f"{self.parameter} = {point} is outside the range that was solved")

    def value(self, state: X) -> Real:
        """The optimal value of a state, as one SymPy `Piecewise`."""
        cases = ((p.value(state), p.interval.condition(self.parameter)) for p in self.pieces)
        whole: Real = sympy.Piecewise(*cases, evaluate=False)
        return whole

    def _rows(self) -> Iterator[tuple[str, str, str, str]]:
        yield "range", "state", "action", "value"
        for piece in self.pieces:
            for k, (state, ratio) in enumerate(
                zip(self.states[:_SHOWN], piece.ratios, strict=False)
            ):
                degree = max(ratio.top.total_degree(), ratio.bottom.total_degree())
                is_short = max(len(ratio.top), len(ratio.bottom)) <= _TERMS
                value = piece.field.expression(ratio) if is_short else f"(of degree {degree})"
                yield "" if k else piece.span, str(state), str(piece.policy(state)), str(value)
            if len(self.states) > _SHOWN:
                yield "", f"... {len(self.states):,} in all", "", ""

    def _notes(self) -> Iterator[str]:
        for point in self._breakpoints:
            if (degree := point.polynomial.degree()) > 2:
                terms = (
                    int(c) * exact(self.parameter) ** k for k, c in enumerate(point.polynomial)
                )
                what = sympy.Add(*terms) if degree < _TERMS else f"a polynomial of degree {degree}"
                yield f"{_spelled(point)} is a root of {what}"

    def __str__(self) -> str:
        rows = list(self._rows())
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([*lines, *self._notes()])

    def _repr_html_(self) -> str:
        head, *body = self._rows()
        return html_table(head, body, self._notes())

    def __repr__(self) -> str:
        points = [_spelled(point) for point in self._breakpoints]
        shown = ", ".join(points[:4]) + (", ..." if len(points) > 4 else "")
        count = f"{len(self.pieces)} piece{'s' * (len(self.pieces) > 1)}"
        return f"<solution over {self.parameter}: {count}{f', meeting at {shown}' * bool(points)}>"


def _exact(end: Algebraic | None, infinity: ExactNumber) -> ExactNumber:
    return infinity if end is None else end.to_sympy()


def _spelled(point: Algebraic) -> str:
    return str(point.to_sympy()) if point.polynomial.degree() <= 2 else f"{float(point):.10g}..."
