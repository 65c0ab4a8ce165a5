"""The answer to a claim: proved, refuted with a witness, or undecided."""

from __future__ import annotations

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from catoptics.core.display import as_text
from catoptics.core.errors import UndecidedError


class ExactNumber(Protocol):
    """A SymPy number. SymPy has no type annotations, so this names what a checker may rely on."""

    def __float__(self) -> float: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __lt__(self, other: object, /) -> object: ...
    def __le__(self, other: object, /) -> object: ...
    def __gt__(self, other: object, /) -> object: ...
    def __ge__(self, other: object, /) -> object: ...
    def __neg__(self) -> ExactNumber: ...
    def __add__(self, other: object, /) -> ExactNumber: ...
    def __radd__(self, other: object, /) -> ExactNumber: ...
    def __sub__(self, other: object, /) -> ExactNumber: ...
    def __rsub__(self, other: object, /) -> ExactNumber: ...
    def __mul__(self, other: object, /) -> ExactNumber: ...
    def __rmul__(self, other: object, /) -> ExactNumber: ...
    def __truediv__(self, other: object, /) -> ExactNumber: ...
    def __rtruediv__(self, other: object, /) -> ExactNumber: ...
    def __pow__(self, other: object, /) -> ExactNumber: ...


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if proved and false if refuted. To use an undecided verdict as either is an error.

    >>> bool(Verdict("undecided", "time ran out"))
    Traceback (most recent call last):
    catoptics.core.errors.UndecidedError: The claim is neither proved nor refuted: time ran out.
    """

    status: Literal["proved", "refuted", "undecided"]
    reason: str
    witness: Mapping[object, ExactNumber] = field(default_factory=dict[object, ExactNumber])
    """Where a refuted claim fails: a number for each symbol, and for each `f(x)`. Else empty."""
    undefined: bool = False
    """Whether the claim is refuted for having no value at the witness, as at a pole."""

    @property
    def proved(self) -> bool:
        return self.status == "proved"

    @property
    def refuted(self) -> bool:
        return self.status == "refuted"

    @property
    def undecided(self) -> bool:
        return self.status == "undecided"

    def __bool__(self) -> bool:
        if self.undecided:
            raise UndecidedError(f"The claim is neither proved nor refuted: {self.reason}.")
        return self.proved

    @property
    def place(self) -> str:
        """The witness as the end of a sentence, " at x = 1", or nothing if there is none."""
        point = ", ".join(f"{symbol} = {value}" for symbol, value in self.witness.items())
        return f" at {point}" if point else ""

    @property
    def explanation(self) -> str:
        """The reason, with the witness if there is one."""
        return self.reason + self.place

    def __repr__(self) -> str:
        return f"{self.status}: {self.explanation}"

    def _repr_html_(self) -> str:
        return as_text(f"<b>{self.status}</b>: {html.escape(self.explanation)}")

    def _repr_latex_(self) -> str:
        import sympy

        def text(words: object) -> str:
            plain = "".join(c if c.isalnum() or c in " ,.:;()=-'" else " " for c in str(words))
            return rf"\text{{{plain}}}"

        def name(symbol: object) -> str:
            """SymPy passes a symbol's name on as LaTeX, so an unusual one is set as text."""
            plain = all(c.isalnum() or c in "_(), +-*/[]" for c in str(symbol))
            return str(sympy.latex(symbol)) if plain else text(symbol)

        point = r",\; ".join(f"{name(s)} = {sympy.latex(x)}" for s, x in self.witness.items())
        words = text(f": {self.reason} at " if point else f": {self.reason}")
        return rf"$\textbf{{{self.status}}}{words}{point}$"
