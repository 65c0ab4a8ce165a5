"""Showing results briefly at any size, in a terminal and in a notebook."""

import html
import re
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction

_LONGEST = 60
_BRACKETED = re.compile(r"[(\[][^()\[\]]*[)\]]")
_SIGNS = {">>", "@", "×", "+", "-", "*", "/"}


def short(value: object) -> str:
    """A number or an expression in a few characters.

    >>> short(Fraction(9, 10)), short(Fraction(9, 10) ** 10_000), short(1 / 3)
    ('9/10', '≈2.66130e-458', '0.333333')
    """
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int | Fraction) and max(abs(value.numerator), value.denominator) >= 1e12:
        return f"≈{Context(prec=6).divide(Decimal(value.numerator), Decimal(value.denominator)):g}"
    return clipped(str(value))


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def infix(left: object, sign: str, right: object) -> str:
    """`left sign right`, with the brackets that it needs to be read as it was built.

    >>> infix("f >> g", "@", "h @ k"), infix("f @ g", ">>", "u + βr")
    ('(f >> g) @ (h @ k)', 'f @ g >> (u + βr)')
    """
    if sign == ">>":  # It is associative, and binds less tightly than `@`.
        return f"{grouped(left, '>>', '@')} >> {grouped(right, '>>', '@')}"
    return f"{grouped(left, sign)} {sign} {grouped(right)}"


def grouped(name: object, *harmless: str) -> str:
    """A name as one operand: in brackets, if it has a sign outside its own that is not harmless."""
    text = outside = str(name)
    count = int(" " in text)
    while count:
        outside, count = _BRACKETED.subn("_", outside)
    return f"({text})" if _SIGNS.intersection(outside.split()[1:-1]).difference(harmless) else text


def as_text(markup: str) -> str:
    """HTML in which a notebook will not read a label with dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def html_table(head: Sequence[str], rows: Iterable[Sequence[str]], notes: Iterable[str]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        opening = f'<{tag} style="text-align: left">'
        return f"<tr>{''.join(f'{opening}{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    table = f"<table>{row(head, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"
    return as_text(table + "".join(f"<p>{html.escape(note)}</p>" for note in notes))
