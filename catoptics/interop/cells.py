"""How labels, numbers and flags are spelled in the cells of a table. No cell is ever evaluated.

>>> label_cell("=1+1"), label_cell(-1), label_cell("-1")
("'=1+1", '-1', "'-1")
"""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import TypeAlias

Label: TypeAlias = int | str
"""A column of plain integers gives `int` labels, and any other gives text."""

_MONTH = "(?:jan|feb|mar|march|apr|april|may|june?|july?|aug|sept?|oct|nov|dec)"
_NOT_TEXT = re.compile(
    r"[=+\-@＝＋－＠#\s].*|.*\s|[.($€£]?\d[\d.,/:%e\s+-]*\)?|true|false|"
    rf"|\d\d?[ /-]?{_MONTH}[\d /-]*|{_MONTH}[ /-]?\d[\d ,/-]*",
    re.I | re.S,
)
FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y"], True) | dict.fromkeys(
    ["0", "0.0", "0,0", "false", "f", "no", "n", ""], False
)


def label_cell(label: object) -> str:
    """A label, behind an apostrophe where a spreadsheet or the reader would change it."""
    text = str(label)
    is_plain = isinstance(label, Real | Decimal) and "/" not in text and text != "-inf"
    is_safe = is_plain or isinstance(label, tuple) or not _needs_mark(text)
    return text if is_safe else f"'{text}"


def number_cell(value: object) -> str:
    """A number in full. `Decimal` spells integers of any length, which `str` refuses to."""
    if not isinstance(value, int | Fraction):
        return repr(value)
    top, bottom = map(Decimal, value.as_integer_ratio())
    return str(top) if bottom == 1 else f"{top}/{bottom}"


def _needs_mark(text: str) -> bool:
    return bool(_NOT_TEXT.fullmatch(text.lstrip("'"))) or not unicodedata.is_normalized("NFC", text)


def cell_text(cell: str) -> str:
    """The text that `label_cell` wrote, or that a person typed."""
    if cell.startswith("'") and _needs_mark(cell[1:]):
        return cell[1:]
    return unicodedata.normalize("NFC", cell.strip())
