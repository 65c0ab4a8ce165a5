"""Showing results briefly at any size, in a terminal and in a notebook."""

import html
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction

_LONGEST = 60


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


def as_text(markup: str) -> str:
    """HTML in which a notebook will not read a label with dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def html_table(head: Sequence[str], rows: Iterable[Sequence[str]], notes: Iterable[str]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        opening = f'<{tag} style="text-align: left">'
        return f"<tr>{''.join(f'{opening}{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    table = f"<table>{row(head, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"
    return as_text(table + "".join(f"<p>{html.escape(note)}</p>" for note in notes))
