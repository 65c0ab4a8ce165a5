"""Columns that the model does not use, but whose cells suggest that it should."""

import re

from catoptics.core.errors import ModelError
from catoptics.interop.cells import FLAGS
from catoptics.interop.header import ColumnError, Header
from catoptics.interop.sheet import Rows
from catoptics.models.fields import bare

_WHOLE, _TAIL = r"[+-]?\d+", r"\d{1,3}|\d{3}\.\d*"
_LEADING, _THOUSAND = r"[+-]?[1-9]\d{0,2}", r"\d{3}(\.\d*)?"
_NUMBER = r"[+-]?[\d.]+([eE][+-]?\d+)?|(?i:nan?|-?inf)"
_ENDING = re.compile(r"^(is|has)?end|end(s|ed)?$|termin|done|final|finish|absorb|stop|over$")
_MOST_SPELLINGS = 12
"""Distinct cells past which a column holds no flags."""


class Endings:
    """A column of flags, in a table that has no `terminated`, may be just that."""

    def __init__(self, header: Header, column: int) -> None:
        self._name, self._column = header.names[column], column
        self._seen: set[str] | None = set()

    def read(self, rows: Rows) -> None:
        if self._seen is not None:
            cells, _ = rows.columns[self._column].distinct()
            self._seen |= {cell.strip().lower() for cell in cells.tolist()}
            if len(self._seen) > _MOST_SPELLINGS:
                self._seen = None

    def finish(self) -> None:
        if not self._seen or {FLAGS.get(cell) for cell in self._seen} == {False}:
            return
        name, are_flags = bare(self._name), self._seen <= FLAGS.keys()
        if _ENDING.search(name):
            is_suspect = are_flags or len(self._seen) <= 2
        else:  # Row numbers and constant weights are 0 or 1 too.
            is_number = name in ("", "id", "index", "row") or len(self._seen) == 1
            is_suspect = are_flags and (not is_number or any(map(str.isalpha, self._seen)))
        if is_suspect:
            raise ColumnError(
                f"the column {self._name!r} looks like endings. If it is, pass "
                f"columns={ {self._name: 'terminated'} }. "
                f"If not, pass columns={ {self._name: None} }"
            )


class Tails:
    """The column after a number may have caught the second half of an unquoted `1,250`."""

    def __init__(self, header: Header, column: int) -> None:
        self._name, self._column = header.names[column], column
        self._splits: dict[str, tuple[int, str]] = {}
        self._has_text = self._has_gaps = False
        self._is_always_split = True

    def read(self, rows: Rows) -> None:
        heads, tails = rows.columns[self._column - 1 : self._column + 1]
        is_filled = tails.is_filled()
        self._has_gaps |= not is_filled.all()
        self._has_text = self._has_text or (is_filled & ~tails.matches(_NUMBER)).any().item()
        for kind, head, tail in ("thousands", _LEADING, _THOUSAND), ("any", _WHOLE, _TAIL):
            if kind in self._splits and not self._is_always_split:
                continue
            is_split = heads.matches(head)
            if is_split.any():
                is_split = is_split & tails.matches(tail)
            self._is_always_split &= bool(is_split.all())
            if is_split.any():
                k = int(is_split.argmax())
                self._splits.setdefault(kind, (rows.lines[k], f"{heads[k]},{tails[k]}"))

    def finish(self) -> None:
        """A column with a number in every row is taken as it is, unless each could be a tail."""
        if not (self._has_text or self._has_gaps or self._is_always_split):
            return
        if split := self._splits.get("any" if self._has_text else "thousands"):
            raise ColumnError(
                f"line {split[0]}: the column {self._name!r} may have caught the end of a number. "
                f"If {split[1]!r} is one number, put it in quotation marks. "
                f"If not, pass columns={ {self._name: None} }"
            )


def watchers(header: Header) -> list[Endings | Tails]:
    found: list[Endings | Tails] = []
    if header.separator == ",":
        found += [Tails(header, k + 1) for k in header.amounts if k + 1 in header.spare]
    if "terminated" not in header.columns:
        found += [Endings(header, k) for k in header.spare]
    return found


def require_whole_numbers(header: Header, rows: Rows) -> None:
    """Refuse a bare `1,250` that has pushed an empty cell off the end of its row."""
    width = len(header.names)
    k = header.amounts[-1] if header.amounts else width - 1
    is_long = rows.lengths > max(width, rows.lengths.min())
    if header.separator != "," or k + 1 == width or not is_long.any():
        return
    heads, tails = rows.columns[k : k + 2]
    if (is_split := is_long & heads.matches(_WHOLE) & tails.matches(r"\d+(\.\d*)?")).any():
        row = int(is_split.argmax())
        raise ModelError(
            f"line {rows.lines[row]}: there is a cell too many. "
            f"If '{heads[row]},{tails[row]}' is one number, put it in quotation marks"
        )
