"""Symbolic execution: arrows between Euclidean spaces, run on symbols."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from sympy import Expr

from catoptics.categories.euc.coordinates import placed, spliced
from catoptics.categories.euc.formulas import Formula, column
from catoptics.categories.euc.maps import Coefficients
from catoptics.categories.euc.reading import arithmetic, run
from catoptics.categories.exact import is_real
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import UndecidedError
from catoptics.verify.domains import Obligation, defined, exact, replaced

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


def require_formulas(*arrows: SomeArrow) -> None:
    for arrow in arrows:
        for generator, _, _ in placed(arrow):
            if arithmetic(generator).is_opaque:
                raise UndecidedError(
                    f"the function {generator} is only numeric and has no formula. Write it with "
                    "SymPy's functions, such as log, Max and Piecewise"
                )


def results(arrow: Arrow[C, A, B], point: Sequence[Expr], *, noisy: bool = False) -> list[Expr]:
    """The coordinates of its result. Each noise is at its mean, or a new symbol if `noisy`."""
    return list(map(exact, run(arrow, column(point), [] if noisy else None)[:, 0]))


def definedness(
    arrow: Arrow[C, A, B], point: Sequence[Expr], *, noisy: bool = False
) -> Iterator[Obligation]:
    """That each generator has a value at its own input. In the composite, a pole may cancel."""
    values = column(list(point))
    for generator, span, _ in placed(arrow):
        content, parts = generator.content, []
        if isinstance(content, Coefficients):
            entries = (exact(entry) for array in content.arrays for entry in array.flat)
            parts = [entry for entry in entries if not entry.is_polynomial()]
        elif isinstance(content, Formula):
            inputs = dict(zip(content.variables, map(exact, values[span, 0]), strict=True))
            outputs = (output for output in content.expressions if not output.is_polynomial())
            parts = [replaced(output, inputs) for output in outputs]
            for need in content.cancelled:
                yield Obligation(is_real(replaced(need, inputs)), f"{generator} is not defined")
        yield from (Obligation(defined(part), f"{generator} is not defined") for part in parts)
        values = spliced(values, span, run(generator, values[span], [] if noisy else None))
