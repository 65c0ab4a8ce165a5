"""A model from a CSV table with one row for each transition.

>>> from io import StringIO
>>> from catoptics import solve
>>> table = "state,action,next_state,probability,reward\\nhome,stay,home,1,2\\n"
>>> solve(read_csv(StringIO(table), discount=0.5)).value("home")
4.0
"""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.core import limits
from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.progress import Progress
from catoptics.core.scalars import Positions, Scalar, in_common, is_float, number
from catoptics.interop import faults
from catoptics.interop.cells import Amounts, Labels, flags
from catoptics.interop.files import File, opened
from catoptics.interop.header import Header
from catoptics.models.outcomes import Entries, from_entries
from catoptics.models.stages import Model

Label: TypeAlias = int | str
"""A column of plain integers gives `int` labels, and any other gives text."""

_BATCH = 300
"""Rows that are held as text at a time: few enough not to wake the garbage collector."""


def read_csv(
    file: File, discount: Scalar = 1, *, encoding: str | None = None, name: str | None = None
) -> Model[Label, Label]:
    """A model from columns for the state, action, next state, probability, and reward or cost.

    A `terminated` column marks endings. The model is exact if the discount and every number in the
    table are integers or fractions. `encoding` is needed only for a file that is not Unicode.
    """
    check_discount(discount := number(discount))
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    try:
        with opened(file, encoding) as text:
            return _model(text, discount, name or (path.stem if path else "step"))
    except UnicodeError as fault:
        cause = f"{_undecoded(fault)}. Save it as CSV UTF-8, or name its encoding, such as cp1252"
    except ModelError as fault:
        cause = str(fault)
    raise ModelError(f"{path}: {cause}" if path else cause)


def _undecoded(fault: UnicodeError) -> str:
    if not isinstance(fault, UnicodeDecodeError):
        return str(fault)
    near = fault.object[max(fault.start - 20, 0) : fault.end + 20]
    return f"this is not {fault.encoding} text, near {repr(near)[1:]}"


def _model(text: Iterator[str], discount: Any, name: str) -> Model[Label, Label]:
    header, text = Header.find(text)
    states, actions = Labels("State"), Labels("Action")
    sense = Sense[header.payoff.upper()]
    lines, entries = _entries(text, header, states, actions, discount)
    faults.require_sound(entries, lines, states, actions, sense)
    labels, places = states.resolved(entries.sources)
    choices, picks = actions.resolved(entries.chosen)
    for codes, positions in zip(entries[:3], (places, picks, places), strict=True):
        codes[:] = positions[codes]
    faults.require_one_case(labels, entries, lines)
    return from_entries(
        labels, choices, entries, discount, sense, name, False, lambda k: f" (line {lines[k]})"
    )


def _entries(
    text: Iterator[str], header: Header, states: Labels, actions: Labels, discount: Any
) -> tuple[Positions, Entries]:
    """Each row's line, and its fields, with codes for labels."""
    amounts, parts, count = Amounts(header.separator, not is_float(discount)), [], 0
    models: set[str] = set()
    hashes = faults.Hashes()
    with Progress("Reading") as progress:
        for lines, table in _batches(text, header):
            limits.ELEMENTS.check(count := count + len(lines), "Reading this table")
            progress.advance(len(lines))
            cells = {role: table[k] for role, k in header.columns.items()}
            hashes.read(table[0], lines)
            if "model" in cells:
                faults.require_one_model(header, models, cells["model"], lines)
            if "discount" in cells:
                faults.require_discount(
                    discount, amounts.read(cells["discount"], lines, "discount"), lines
                )
            has_ends = "terminated" in cells
            part = (
                lines,
                states.read(cells["state"]),
                actions.read(cells["action"]),
                states.read(cells["next state"]),
                amounts.read(cells["probability"], lines, "probability"),
                amounts.read(cells[header.payoff], lines, header.payoff),
                flags(cells["terminated"], lines) if has_ends else np.zeros(len(lines), bool),
            )
            parts.append(part)
    if not parts:
        raise ModelError(f"there are no transitions below the header on line {header.line}")
    amounts.finish()
    lines, *fields = (np.concatenate(in_common(*field)) for field in zip(*parts, strict=True))
    return lines, Entries(*fields)


def _batches(
    text: Iterator[str], header: Header
) -> Iterator[tuple[Positions, list[Sequence[str]]]]:
    """A few rows at a time: their lines, and the cells of each named column."""
    reader = csv.reader(text, delimiter=header.separator, skipinitialspace=True, strict=True)
    width, first = len(header.names), header.line + 1
    while True:
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, _BATCH))
        except csv.Error as fault:
            line = first + sum(map(_height, rows))
            raise ModelError(f"line {line}: a quotation mark is out of place ({fault})") from None
        if not rows:
            return
        after = header.line + reader.line_num + 1
        lines = np.arange(first, after)
        if len(lines) != len(rows):
            lines = first + np.cumsum([0, *map(_height, rows[:-1])])
        first = after
        table: list[Sequence[str]] = list(zip(*rows, strict=False))
        is_even = len(table) == max(map(len, rows)) >= width and not any(map(any, table[width:]))
        if not is_even or not all(table[header.columns["probability"]]) or "#" in "".join(table[0]):
            kept = [k for k, row in enumerate(rows) if _holds_data(row, header, lines[k])]
            faults.require_whole_numbers(header, [rows[k] for k in kept], lines[kept])
            padded = (rows[k] + [""] * width for k in kept)
            lines, table = lines[kept], list(zip(*padded, strict=False))
        if len(lines):
            yield lines, table


def _height(row: list[str]) -> int:
    return 1 + len(re.findall(r"\r\n?|\n", ",".join(row)))


def _holds_data(row: list[str], header: Header, line: int) -> bool:
    filled = [k for k, cell in enumerate(row) if cell.strip()]
    if not filled:
        return False
    if row[0].startswith("#"):
        amounts = (row[k] for k in header.amounts if 0 < k < len(row))
        if not re.search(r"\d", "".join(amounts)):
            return False
    if filled[-1] >= len(header.names):
        raise ModelError(
            f"line {line}: there are {filled[-1] + 1} cells, and the header has "
            f"{len(header.names)}. A cell with {header.separator!r} in it needs quotation marks"
        )
    return True
