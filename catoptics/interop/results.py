"""A result as columns, as a table to read, and as JSON.

>>> from catoptics import solve
>>> from catoptics.examples.forest import forest
>>> print(*readable(solve(forest(ages=2))), sep="\\n")
state  action  value  exactly
0      wait    32.4   162/5
1      wait    36.4   182/5
"""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any, Protocol

from catoptics.core.scalars import is_rational, numbers
from catoptics.interop.cells import number_cell

_AMOUNT = re.compile(r"value(_\d+)?|mass|gain|bias|steps|derivative")
_LONGEST_FRACTION = 24
"""Characters up to which the readable table shows exact values."""


class Result(Protocol):
    """A solution, an evaluation, a distribution or a trajectory."""

    def columns(self) -> Mapping[str, Sequence[object]]: ...


def result_columns(result: Result) -> dict[str, Sequence[object]]:
    """A result's columns. Rational numbers are given as decimals, and again exactly as text."""
    columns = dict(result.columns())
    for name in _amounts(columns):
        if is_rational(numbers(columns[name])):
            columns[f"exact_{name}"] = list(map(number_cell, columns[name]))
            columns[name] = list(map(_decimal, columns[name]))
    return columns


def _amounts(columns: Mapping[str, object]) -> list[str]:
    """A chance of hitting is one of them. The chance of an action is shown beside that action."""
    has_chance = "chance" in columns and "action" not in columns
    return ["chance"] * has_chance + list(filter(_AMOUNT.fullmatch, columns))


def _decimal(value: Any) -> float | Decimal:
    """A float, unless that would overflow or lose its digits."""
    if value == 0 or sys.float_info.min <= abs(value) <= sys.float_info.max:
        return float(value)
    return Context(17).divide(*map(Decimal, value.as_integer_ratio())).normalize()


def rounded_up(bound: float) -> str:
    """Two digits that are still a bound."""
    return (
        f"{Context(2, ROUND_CEILING).create_decimal(repr(float(bound))):g}"
        if bound
        else "0 (exact)"
    )


def readable(best: Result) -> Iterator[str]:
    columns: dict[str, Any] = result_columns(best)
    cells = {name: columns[name] for name in ("state", "action")}
    for name in (amounts := _amounts(columns)):
        cells[name] = columns[name]
        if max(map(len, columns.get(f"exact_{name}", [])), default=99) <= _LONGEST_FRACTION:
            cells["exactly" if len(amounts) == 1 else f"exact {name}"] = columns[f"exact_{name}"]
    if "chance" in columns:
        cells["chance"] = [f"{float(chance):.10g}" for chance in columns["chance"]]
    return aligned(cells)


def aligned(columns: Mapping[str, Sequence[object]]) -> Iterator[str]:
    amounts = _amounts(columns)
    cells = {
        name: [f"{cell:.10g}" if name in amounts else _printable(cell) for cell in column]
        for name, column in columns.items()
    }
    widths = [max(len(name), *map(len, column)) for name, column in cells.items()]
    for row in (cells, *zip(*cells.values(), strict=True)):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _printable(label: object) -> str:
    """A label that can neither break a line nor steer the terminal."""
    return str(label) if str(label).isprintable() else repr(label)


def as_json(facts: Mapping[str, object], best: Result, noun: str = "states") -> str:
    """The facts, and the rows as `noun`. A number beyond the range of floats is text."""
    columns = result_columns(best)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return json.dumps({**facts, noun: rows}, default=str)
