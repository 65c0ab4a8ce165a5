"""Symbolic execution: arrows between Euclidean spaces, run on symbols."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TypeVar

import sympy
from sympy import Expr
from sympy.logic.boolalg import Boolean

from catoptics.categories.euc.coordinates import finite_axes, finite_rows, placed, spliced
from catoptics.categories.euc.formulas import Formula, column
from catoptics.categories.euc.maps import Coefficients
from catoptics.categories.euc.reading import Shock, arithmetic, run
from catoptics.categories.exact import is_real
from catoptics.categories.stoch.noise import noise_in
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import UndecidedError
from catoptics.core.objects import Ob
from catoptics.verify.domains import Domain, Obligation, defined, exact, replaced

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


def results(
    arrow: Arrow[C, A, B], point: Sequence[Expr], shocks: list[Shock] | None = None
) -> list[Expr]:
    """The coordinates of its result. Noise is new symbols, listed in `shocks`, or else its mean."""
    return list(map(exact, run(arrow, column(point), shocks)[:, 0]))


def on_support(domain: Domain, shocks: Sequence[Shock]) -> Domain:
    """The domain, with each shock anywhere that it may fall. That can be more than its support."""
    return domain.where(*(noise_in(shock.source).limits(shock.variables) for shock in shocks))


def among_labels(ob: Ob[A], point: Sequence[Expr]) -> list[Boolean]:
    """That each finite coordinate of a point is that of an element."""
    axes = zip(compress(point, finite_rows(ob)), finite_axes(ob), strict=True)
    return [sympy.Or(*(sympy.Eq(x, exact(code)) for code in codes)) for x, codes in axes]


def definedness(
    arrow: Arrow[C, A, B], point: Sequence[Expr], shocks: list[Shock] | None = None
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
        values = spliced(values, span, run(generator, values[span], shocks))
