"""Arrows between Euclidean spaces, run on symbols."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy

from catoptics.categories.euc.coordinates import placed, spliced
from catoptics.categories.euc.formulas import Formula, column
from catoptics.categories.euc.maps import Coefficients
from catoptics.categories.euc.reading import arithmetic, run
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import UndecidedError
from catoptics.verify.domains import Obligation, defined, exact


def require_formulas(*arrows: SomeArrow) -> None:
    if arithmetic(*arrows).is_opaque:
        raise UndecidedError(
            "a function is only numeric and has no formula. Write it with SymPy's functions, "
            "such as log, Max and Piecewise"
        )


def results(arrow: SomeArrow, point: Sequence[Any]) -> list[Any]:
    """The coordinates of its result, with every noise at its mean."""
    return list(map(exact, run(arrow, column(point))[:, 0]))


def definedness(arrow: SomeArrow, point: Sequence[Any]) -> Iterator[Obligation]:
    """That each generator has a value at its own input. In the composite, a pole may cancel."""
    values = column(list(point))
    for generator, span, _ in placed(arrow):
        content, parts = generator.content, []
        if isinstance(content, Coefficients):
            entries = (exact(entry) for array in content.arrays for entry in array.flat)
            parts = [entry for entry in entries if not entry.is_polynomial()]
        elif isinstance(content, Formula):
            inputs = dict(zip(content.variables, map(exact, values[span, 0]), strict=True))
            for output in (output for output in content.expressions if not output.is_polynomial()):
                with sympy.evaluate(False):
                    parts.append(output.xreplace(inputs))
        yield from (Obligation(defined(part), f"{generator} has no value") for part in parts)
        values = spliced(values, span, run(generator, values[span]))


def fresh(name: str, size: int, taken: frozenset[Any]) -> list[Any]:
    """Real symbols whose names no parameter has."""
    names = [name] if size == 1 else [f"{name}{k}" for k in range(size)]
    if set(names) & set(map(str, taken)):
        return fresh(f"{name}'", size, taken)
    return [sympy.Symbol(each, real=True) for each in names]
