"""The cells below a header, some thousands of rows at a time, each row with its line.

Arrow splits the cells. It would let a stray quotation mark swallow the rows after it, and it takes
only rows of one length, so both are seen to here.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from catoptics.core.errors import ModelError
from catoptics.core.scalars import Positions
from catoptics.interop.header import Header
from catoptics.interop.text import Text, is_match

_FIRST_BLOCK, _LARGEST_BLOCK = 2**12, 2**21
"""Characters. Blocks start small, since cells are read singly until the decimal mark is known."""
_LONGEST_CELL = 2**17
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


class Rows(NamedTuple):
    lines: Positions
    columns: list[Text]
    """One for each name in the header. A row that stops short has empty cells."""
    lengths: Positions
    """How many cells each row has."""
    overflow: Positions
    """The number of its last filled cell, if that lies beyond the header's, and otherwise 0."""

    def take(self, rows: Positions) -> "Rows":
        columns = [column.take(rows) for column in self.columns]
        return Rows(self.lines[rows], columns, self.lengths[rows], self.overflow[rows])


def rows_below(header: Header, ahead: str, file: TextIO) -> Iterator[Rows]:
    """The rows that hold data, in `ahead` and then in the rest of the file."""
    line, size = header.line + 1, _FIRST_BLOCK
    while block := ahead + (more := file.read(size) + file.readline()):
        ahead, size = "", min(2 * size, _LARGEST_BLOCK)
        if '"' in block:
            if (checked := _well_quoted(block, header.separator, line, bool(more))) is None:
                ahead = block
                continue
            block = checked
        rows, line = _split(block, header, line)
        if len((rows := _with_data(rows, header)).lines):
            yield rows


def _well_quoted(block: str, separator: str, line: int, may_go_on: bool) -> str | None:
    """The block without spaces before its quoted cells, or `None` if it stops inside one."""
    ends = rf"{separator}\r\n"
    if ' "' in block:
        block = re.sub(rf'(?<![^{ends}]) *({_QUOTED}(?!")|"(?s:.*))', r"\1", block)
    cells = rf'(?:(?:{_QUOTED}|[^"{ends}][^{ends}]*|)[{ends}])*'
    if is_match(cells, block + "\n"):
        return block
    sound = next(re.finditer(cells, block))
    rest = block[sound.end() :]
    is_closed = re.match(f'{_QUOTED}(?!")', rest)
    if not is_closed and may_go_on and len(rest) < _LONGEST_CELL:
        return None
    cause = "text follows the one that closes it" if is_closed else "it is never closed"
    raise ModelError(f"line {line + _breaks(sound[0])}: a quotation mark is out of place ({cause})")


def _breaks(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _split(block: str, header: Header, line: int) -> tuple[Rows, int]:
    """The rows of a block that begins on this line, and the line after them."""
    width, separator = len(header.names), header.separator
    usual = max(width, re.split(r"[\r\n]", block[:10_000], maxsplit=1)[0].count(separator) + 1)
    cells, others = _parsed(block, separator, usual)
    is_usual = np.ones(len(cells[0]) + len(others), bool)
    is_usual[list(others)] = False
    groups = [(np.flatnonzero(is_usual), cells, usual)]
    by_length = defaultdict(list)
    for number, row in others.items():
        by_length[row.actual_columns].append(number)
    for length, numbers in by_length.items():
        padded = "".join(f"{others[k].text}{separator * (width - length)}\n" for k in numbers)
        groups.append(
            (np.array(numbers), _parsed(padded, separator, max(width, length))[0], length)
        )

    heights = np.ones(len(is_usual), np.int64)
    lengths, overflow = np.zeros((2, len(is_usual)), np.int32)
    is_tall = '"' in block and _breaks(block) + (block[-1] not in "\r\n") > len(is_usual)
    for places, cells, length in groups:
        lengths[places] = length
        for k in range(width, length):
            overflow[places[cells[k].is_filled()]] = k + 1
        if is_tall:
            for column in cells:
                heights[places] += column.count(r"\r\n?|\n")
    columns = groups[0][1][:width]
    if others:
        order = np.argsort(np.concatenate([places for places, _, _ in groups]))
        columns = [
            Text.joined([cells[k] for _, cells, _ in groups]).take(order) for k in range(width)
        ]
    ends = line + np.cumsum(heights)
    return Rows((ends - heights).astype(np.uint32), columns, lengths, overflow), int(ends[-1])


def _parsed(
    block: str, separator: str, length: int
) -> tuple[list[Text], dict[int, csv.InvalidRow]]:
    """The columns of the rows that have this length, and the other rows by their positions."""
    others = {}

    def set_aside(row: csv.InvalidRow) -> str:
        others[row.number - 2] = row
        return "skip"

    names = list(map(str, range(length)))
    data = b"\n" + block.encode()  # Arrow would take a first U+FEFF for a byte-order mark.
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    columns = [(c.chunk(0) if c.num_chunks == 1 else c.combine_chunks())[1:] for c in table.columns]
    if " " in block:
        columns = [pc.ascii_ltrim(cells, " ") for cells in columns]
    return list(map(Text, columns)), others


def _with_data(rows: Rows, header: Header) -> Rows:
    """Without empty rows, comments and Markdown's fences. A row with numbers is none of these."""
    is_kept = rows.overflow > 0
    for column in rows.columns:
        if not is_kept.all():
            is_kept |= column.is_filled()
    if (is_comment := rows.columns[0].begins("#") | rows.columns[0].begins("```")).any():
        for k in filter(None, header.amounts):
            is_comment = is_comment & ~rows.columns[k].matches(r".*\pN.*")
        is_kept &= ~is_comment
    rows = rows if is_kept.all() else rows.take(np.flatnonzero(is_kept))
    if rows.overflow.any():
        k = np.flatnonzero(rows.overflow)[0]
        raise ModelError(
            f"line {rows.lines[k]}: there are {rows.overflow[k]} cells, and the header has "
            f"{len(header.names)}. A cell with {header.separator!r} in it needs quotation marks"
        )
    return rows
