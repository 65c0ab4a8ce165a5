"""What all pictures share: their colours, and how a user's name becomes a label."""

from catoptics.core.scalars import Scalar, brief, symbols

INK = "#1f2733"
MUTED = "#667085"
RULE = "#cdd3dd"
PANEL = "#f5f6f9"
PAPER = "#ffffff"
BLUE, PALE_BLUE = "#2563ad", "#e3eefb"
RED, PALE_RED = "#c2412d", "#fdeae4"
GREEN = "#2a8565"
SHADES = "#fbfdff", "#c9e0f5", "#7db4e4"
"""From the lowest value to the highest. Dark text is legible on all of them."""

_LONGEST_LABEL = 60


def label(name: object) -> str:
    r"""One printable line, without the middle of a very long name.

    >>> label("two\nlines\0")
    'two lines\\x00'
    """
    text = " ".join(str(name).split())
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL // 2]}…{text[-_LONGEST_LABEL // 2 + 1 :]}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def scalar(value: Scalar) -> str:
    """A number or an expression in brief, in which a symbol called beta is β."""
    if not hasattr(value, "xreplace"):
        return brief(value)
    from sympy import Symbol, pretty

    return str(value.xreplace({s: Symbol(pretty(s, use_unicode=True)) for s in symbols(value)}))
