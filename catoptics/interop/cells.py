"""What the cells of a table mean: labels, numbers and flags. No cell is ever evaluated.

>>> label_cell("=1+1"), label_cell(-1), label_cell("-1")
("'=1+1", '-1', "'-1")
>>> Amounts(";", is_exact=True).read(["1/4", "0,5", "25%"], [2, 3, 4], "probability").tolist()
[0.25, 0.5, 0.25]
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import count
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.scalars import Numbers, Positions, floats, is_float, numbers

Lines: TypeAlias = Sequence[int] | Positions
"""The line of the file on which each cell stands."""

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,99})(?:[.,]0{1,2})?")
_FRACTION = re.compile(r"([+-]?\d+) ?/ ?(\d+)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SIGNS = {0x2212: "-", 0x2013: "-", 0x2044: "/", 0x2019: "'"}
_MONTH = "(?:jan|feb|mar|march|apr|april|may|june?|july?|aug|sept?|oct|nov|dec)"
_NOT_TEXT = re.compile(
    r"[=+\-@＝＋－＠#\s].*|.*\s|[.($€£]?\d[\d.,/:%e\s+-]*\)?|true|false|"
    rf"|\d\d?[ /-]?{_MONTH}[\d /-]*|{_MONTH}[ /-]?\d[\d ,/-]*",
    re.I | re.S,
)
_FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y"], True) | dict.fromkeys(
    ["0", "0.0", "0,0", "false", "f", "no", "n", ""], False
)


def label_cell(label: object) -> str:
    """A label, behind an apostrophe where a spreadsheet or the reader would change it."""
    text = str(label)
    is_plain = isinstance(label, Real | Decimal) and "/" not in text and text != "-inf"
    is_safe = is_plain or isinstance(label, tuple) or not _needs_mark(text)
    return text if is_safe else f"'{text}"


def number_cell(value: Any) -> str:
    """A number in full. `Decimal` spells integers of any length, which `str` refuses to."""
    if not isinstance(value, int | Fraction):
        return repr(value)
    top, bottom = map(Decimal, value.as_integer_ratio())
    return str(top) if bottom == 1 else f"{top}/{bottom}"


def _needs_mark(text: str) -> bool:
    return bool(_NOT_TEXT.fullmatch(text.lstrip("'"))) or not unicodedata.is_normalized("NFC", text)


def _text(cell: str) -> str:
    if cell.startswith("'") and _needs_mark(cell[1:]):
        return cell[1:]
    return unicodedata.normalize("NFC", cell.strip())


class Labels:
    """Numbers each distinct cell as it comes, so that a long table holds no text."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)

    def read(self, cells: Sequence[str]) -> Positions:
        return np.fromiter(map(self._codes.__getitem__, cells), np.int32, len(cells))

    def blanks(self) -> list[int]:
        return [code for cell, code in self._codes.items() if not cell.strip()]

    def resolved(self, codes: Positions) -> tuple[Finite[Any], Positions]:
        """The set, and the position of each code. Text is in the order that `codes` has it."""
        labels: list[Any] = []
        for cell in self._codes:
            if not (integer := _INTEGER.fullmatch(cell.strip())):
                break
            labels.append(int(integer[1]))
        else:
            found = Finite(self._name, sorted(set(labels)))
            return found, found.positions(labels)
        labels = list(map(_text, self._codes))
        firsts = np.full(len(labels), len(codes))
        np.minimum.at(firsts, codes, np.arange(len(codes)))
        order = np.argsort(firsts, kind="stable").tolist()
        found = Finite(self._name, dict.fromkeys(map(labels.__getitem__, order)))
        return found, found.positions(labels)


def flags(cells: Sequence[str], lines: Lines) -> Positions:
    def flag(cell: str) -> bool:
        if (word := cell.strip().lower()) not in _FLAGS:
            raise ModelError(f"terminated is {cell!r}, and must be true, false, 1 or 0")
        return _FLAGS[word]

    return np.array(_each(flag, cells, lines), bool)


class Amounts:
    """The numbers of one file, which all have the same decimal mark."""

    def __init__(self, separator: str, is_exact: bool) -> None:
        self._usual = {",": ".", ";": ","}.get(separator)
        self._is_exact = is_exact
        self._mark: str | None = None
        self._witness = ""
        self._doubt: ModelError | None = None
        self._is_sure = False

    def read(self, cells: Sequence[str], lines: Lines, what: str) -> Numbers:
        if not self._is_exact and (plain := self._plain(cells)) is not None:
            return plain

        def amount(cell: str) -> Any:
            try:
                return self._number(cell)
            except (ValueError, ArithmeticError):
                cause = f"{cell!r} is not a number" if cell.strip() else "is missing"
                raise ModelError(f"the {what} {cause}") from None

        values = numbers(_each(amount, cells, lines))
        # Only a payoff can run to thousands, so a mark in any other column is a decimal one.
        self._is_sure |= what not in ("reward", "cost") and self._witness in cells
        if self._mark and not self._is_sure and self._doubt is None:
            self._doubt = ModelError(
                f"line {lines[cells.index(self._witness)]}: {self._witness!r} may be thousands or "
                f"decimals. Leave out the {self._mark!r}, or add a 0 at the end"
            )
        self._is_exact &= not is_float(values)
        return values if self._is_exact else floats(values)

    def finish(self) -> None:
        if self._doubt and not self._is_sure:
            raise self._doubt

    def _plain(self, cells: Sequence[str]) -> Numbers | None:
        """All at once, if they hold nothing new about the decimal mark."""
        joined = "\0".join(cells)
        if any(mark in joined and not (self._is_sure and mark == self._mark) for mark in ".,"):
            return None
        with suppress(ValueError):
            pointed = joined.replace(",", ".").split("\0") if "," in joined else cells
            if len(pointed) == len(cells):
                return np.fromiter(map(float, pointed), float, len(cells))
        return None

    def _number(self, cell: str) -> Any:
        text = " ".join(cell.translate(_SIGNS).split())
        if fraction := _FRACTION.fullmatch(text):
            return Fraction(int(Decimal(fraction[1])), int(Decimal(fraction[2])))
        if text.endswith("%") and text.count("%") == 1:
            return float(self._number(cell.rstrip().removesuffix("%"))) / 100
        may_be_thousands = bool(_MAY_BE_THOUSANDS.fullmatch(text))
        if not may_be_thousands and (grouped := _GROUPED.fullmatch(text)):
            text = text.replace(grouped[1], "")
            if grouped[1] in ".,":
                self._note("," if grouped[1] == "." else ".", cell, is_sure=True)
        if text.lstrip("+-").isdecimal():
            return int(Decimal(text))
        value = float(text.replace(",", "."))
        if mark := next((mark for mark in ".," if mark in text), None):
            self._note(mark, cell, is_sure=mark == self._usual or not may_be_thousands)
        return value

    def _note(self, mark: str, cell: str, is_sure: bool) -> None:
        if self._mark is None:
            self._mark, self._witness = mark, cell
        if mark != self._mark:
            raise ModelError(
                f"{cell!r} and {self._witness!r} disagree about the decimal mark. "
                "Use one mark throughout, and none for thousands"
            )
        self._is_sure |= is_sure


def _each(read: Callable[[str], Any], cells: Sequence[str], lines: Lines) -> list[Any]:
    """Read each distinct cell once."""
    known = dict.fromkeys(cells)
    for cell in known:
        try:
            known[cell] = read(cell)
        except ModelError as fault:
            raise ModelError(f"line {lines[cells.index(cell)]}: {fault}") from None
    return list(map(known.__getitem__, cells))
