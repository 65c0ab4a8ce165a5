"""A model from a CSV table with one row for each transition.

>>> from io import StringIO
>>> from catoptics import solve
>>> table = "state,action,next_state,probability,reward\\nhome,stay,home,1,2\\n"
>>> solve(read_csv(StringIO(table), discount=0.5)).value("home")
4.0
"""

import csv
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO, TypeAlias

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.core import limits
from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.progress import Progress
from catoptics.core.scalars import (
    Positions,
    Scalar,
    in_common,
    is_float,
    number,
)
from catoptics.dp.finite.outcomes import Entries, from_entries
from catoptics.dp.stages import Model
from catoptics.interop import faults
from catoptics.interop.cells import Amounts, Labels, flags
from catoptics.interop.header import Header

File: TypeAlias = str | os.PathLike[str] | TextIO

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
        with _opened(file, encoding) as text:
            return _model(text, discount, name or (path.stem if path else "step"))
    except ModelError as fault:
        raise ModelError(f"{path}: {fault}" if path else fault) from None


@contextmanager
def _opened(file: File, encoding: str | None) -> Iterator[TextIO]:
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    with open(file, "rb") as binary:
        if binary.peek().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
            raise ModelError("this is a workbook or an archive. Save the table as CSV")
        try:
            text = TextIOWrapper(
                binary, encoding or json.detect_encoding(binary.peek()), newline=""
            )
        except LookupError:
            raise ModelError(f"{encoding!r} is not the name of an encoding") from None
        with text:
            try:
                yield text
            except UnicodeError as fault:
                raise ModelError(
                    f"{_line_of(fault, binary)}the text is not {text.encoding}. Save it as "
                    "CSV UTF-8, or name its encoding, such as cp1252"
                ) from None


def _line_of(fault: UnicodeError, binary: BinaryIO) -> str:
    if not isinstance(fault, UnicodeDecodeError) or not binary.seekable():
        return ""
    position = binary.tell() - len(fault.object) + fault.start
    binary.seek(0)
    return f"line {len(binary.read(position + 1).splitlines())}: "


def _model(text: TextIO, discount: Any, name: str) -> Model[Label, Label]:
    header = Header.find(text)
    states, actions = Labels("State"), Labels("Action")
    sense = Sense.COST if "cost" in header.columns else Sense.REWARD
    lines, entries = _entries(text, header, states, actions, discount, sense.name.lower())
    faults.require_sound(entries, lines, states, actions, sense)
    labels, places = states.resolved(entries.sources)
    choices, picks = actions.resolved(entries.chosen)
    for codes, positions in zip(entries[:3], (places, picks, places), strict=True):
        codes[:] = positions[codes]
    faults.require_one_case(labels, entries, lines)
    return from_entries(
        labels, choices, entries, discount, sense, name, lambda k: f" (line {lines[k]})"
    )


def _entries(
    text: TextIO, header: Header, states: Labels, actions: Labels, discount: Any, payoff: str
) -> tuple[Positions, Entries]:
    """Each row's line, and its fields, with codes for labels."""
    amounts, parts, count = Amounts(header.separator, not is_float(discount)), [], 0
    models: set[str] = set()
    with Progress("Reading") as progress:
        for lines, table in _batches(text, header):
            limits.ELEMENTS.check(count := count + len(lines), "Reading this table")
            progress.advance(len(lines))
            cells = {role: table[k] for role, k in header.columns.items()}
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
                amounts.read(cells[payoff], lines, payoff),
                flags(cells["terminated"], lines) if has_ends else np.zeros(len(lines), bool),
            )
            parts.append(part)
    if not parts:
        raise ModelError(f"there are no transitions below the header on line {header.line}")
    amounts.finish()
    lines, *fields = (np.concatenate(in_common(*field)) for field in zip(*parts, strict=True))
    return lines, Entries(*fields)


def _batches(text: TextIO, header: Header) -> Iterator[tuple[Positions, list[Sequence[str]]]]:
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
        if not is_even or not all(table[header.columns["probability"]]):
            kept = [k for k, row in enumerate(rows) if _holds_data(row, header, lines[k])]
            padded = (rows[k] + [""] * width for k in kept)
            lines, table = lines[kept], list(zip(*padded, strict=False))
        if len(lines):
            yield lines, table


def _height(row: list[str]) -> int:
    return 1 + len(re.findall(r"\r\n?|\n", ",".join(row)))


def _holds_data(row: list[str], header: Header, line: int) -> bool:
    filled = [k for k, cell in enumerate(row) if cell.strip()]
    if not filled or (filled == [0] and row[0].startswith("#")):
        return False
    if filled[-1] >= len(header.names):
        raise ModelError(
            f"line {line}: there are {filled[-1] + 1} cells, and the header has "
            f"{len(header.names)}. A cell with {header.separator!r} in it needs quotation marks"
        )
    return True
