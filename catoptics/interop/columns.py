"""Columns of text as labels, flags and numbers. Python sees each distinct cell at most once."""

import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import TypeVar

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float, numbers
from catoptics.interop.cells import FLAGS, Label, cell_text
from catoptics.interop.text import Text

T = TypeVar("T")

_INTEGER = r"(0|-?[1-9][0-9]{0,99})([.,]0{1,2})?"
_FRACTION = re.compile(r"([+-]?\d+) ?/ ?(\d+)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SIGNS = {0x2212: "-", 0x2013: "-", 0x2044: "/", 0x2019: "'"}
_FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
_DEBIT = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_CURRENCY = re.compile(r" ?([$€£¥]) ?")
_MOST_PENDING = 2**25
"""Bytes of text that a column holds before it numbers them."""


class Labels:
    """A column's cells, numbered now and then, so that a long table holds little text."""

    def __init__(self) -> None:
        self._known: list[Text] = []
        self._pending: list[Text] = []
        self._codes: list[Positions] = []

    def read(self, cells: Text) -> None:
        self._pending.append(cells)
        known, pending = (sum(t.nbytes for t in each) for each in (self._known, self._pending))
        if pending > max(_MOST_PENDING, 4 * known):
            self._number()

    def _number(self) -> None:
        distinct, codes = Text.joined(self._known + self._pending).distinct()
        self._codes.append(codes[sum(map(len, self._known)) :].copy())
        self._known, self._pending = [distinct], []

    def numbered(self) -> tuple[Text, Positions]:
        """The distinct cells, and which of them each row has. The column is left empty."""
        self._number()
        codes, self._codes = np.concatenate(self._codes), []
        return self._known.pop(), codes


def resolved(
    name: str, columns: dict[str, Labels], lines: Positions
) -> tuple[Finite[Label], list[Positions]]:
    """The set that some columns share, and their positions in it. Text keeps its order."""
    parts = [column.numbered() for column in columns.values()]
    for role, (cells, codes) in zip(columns, parts, strict=True):
        if not (is_filled := cells.is_filled()).all():
            raise ModelError(f"line {lines[is_filled[codes].argmin()]}: the {role} is missing")
    distinct, places = Text.joined([cells for cells, _ in parts]).distinct()
    found, positions = _labels(name, distinct)
    ends = np.cumsum([len(cells) for cells, _ in parts])
    tables = np.split(positions[places].astype(np.int32), ends[:-1])
    return found, [table[codes] for table, (_, codes) in zip(tables, parts, strict=True)]


def _labels(name: str, distinct: Text) -> tuple[Finite[Label], Positions]:
    cells = distinct.tolist()
    if not distinct.matches(_INTEGER).all():
        texts = list(map(cell_text, cells))
        found = Finite[Label](name, dict.fromkeys(texts))
        return found, found.positions(texts)
    if distinct.has(".") or distinct.has(","):
        cells = [re.split("[.,]", cell)[0] for cell in cells]
    integers = list(map(int, map(str.strip, cells)))
    kind = np.int64 if max(map(abs, integers)) < 2**63 else object
    labels, positions = np.unique(np.array(integers, kind), return_inverse=True)
    first, last = int(labels[0]), int(labels[-1])
    has_gaps = last - first >= len(labels)
    return Finite[Label](name, labels.tolist() if has_gaps else range(first, last + 1)), positions


def positions_in(labels: Finite[Label], cells: Text, lines: Positions, role: str) -> Positions:
    """Where the cells stand among the labels that another file gave."""

    def position(cell: str) -> int:
        text, is_counted = cell_text(cell), isinstance(labels.label(0), int)
        whole = re.fullmatch(_INTEGER, text) if is_counted else None
        if (label := int(whole[1]) if whole else text) not in labels:
            cause = f"{label!r} is not among the transitions" if text else "is missing"
            raise ModelError(f"the {role} {cause}")
        return labels.index(label)

    known, codes = _each(position, cells, lines)
    return np.array(list(known.values()))[codes]


def flags(cells: Text, lines: Positions) -> Positions:
    def flag(cell: str) -> bool:
        if (word := cell.strip().lower()) not in FLAGS:
            raise ModelError(f"terminated is {cell!r}, and must be true, false, 1 or 0")
        return FLAGS[word]

    known, codes = _each(flag, cells, lines)
    return np.array(list(known.values()), bool)[codes]


class Amounts:
    """The numbers of one file, which all have the same decimal mark."""

    def __init__(self, separator: str, is_exact: bool) -> None:
        self._usual = {",": ".", ";": ","}.get(separator)
        self._is_exact = is_exact
        self._mark: str | None = None
        self._witness = self._currency = ""
        self._doubt: ModelError | None = None
        self._is_sure = False

    def read(self, cells: Text, lines: Positions, what: str) -> Numbers:
        if not self._is_exact and (plain := self._plain(cells)) is not None:
            return plain

        def amount(cell: str) -> Real:
            try:
                return self._number(cell)
            except (ValueError, ArithmeticError):
                cause = f"{cell!r} is not a number" if cell.strip() else "is missing"
                raise ModelError(f"the {what} {cause}") from None

        known, codes = _each(amount, cells, lines)
        values = numbers(known.values())
        # These never run to thousands, so a mark in their columns is a decimal one.
        self._is_sure |= what in ("probability", "discount") and self._witness in known
        if self._mark and not self._is_sure and self._doubt is None:
            line = lines[np.argmax(codes == list(known).index(self._witness))]
            self._doubt = ModelError(
                f"line {line}: {self._witness!r} may be thousands or decimals. "
                f"Leave out the {self._mark!r}, or add a 0 at the end"
            )
        self._is_exact &= not is_float(values)
        return (values if self._is_exact else floats(values))[codes]

    def finish(self) -> None:
        if self._doubt and not self._is_sure:
            raise self._doubt

    def _plain(self, cells: Text) -> Numbers | None:
        """All at once, if they hold nothing new about the decimal mark."""
        settled = self._mark if self._is_sure else None
        if settled != "." and cells.has("."):
            return None
        return cells.floats(settled or ".")

    def _number(self, cell: str) -> Real:
        text = " ".join(cell.translate(_SIGNS).translate(_FULL_WIDTH).split())
        if (currency := _CURRENCY.search(text)) and not re.search(r"\d ?[$€£¥] ?\d", text):
            self._currency = self._currency or currency[1]
            if currency[1] != self._currency:
                raise ModelError(f"{cell!r} is not in {self._currency}, as earlier amounts are")
            text = text.replace(currency[0], "", 1)
        if debit := _DEBIT.fullmatch(text):
            text = f"-{(debit[1] or debit[2]).strip()}"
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


def _each(
    read: Callable[[str], T], cells: Text, lines: Positions
) -> tuple[dict[str, T], Positions]:
    """What each distinct cell means, and which of them each row has."""
    distinct, codes = cells.distinct()
    known: dict[str, T] = {}
    for cell in distinct.tolist():
        try:
            known[cell] = read(cell)
        except ModelError as fault:
            raise ModelError(f"line {lines[np.argmax(codes == len(known))]}: {fault}") from None
    return known, codes
