"""Set: plain functions. It is cartesian, so copying is natural, and it is closed.

>>> from catoptics import Finite
>>> Bit = Finite[int]("Bit", [0, 1])
>>> flip = Set.arrow(Bit, Bit, lambda bit: 1 - bit)
>>> flip >> flip == Set.id(Bit)
True
>>> flip >> Set.copy(Bit) == Set.copy(Bit) >> flip @ flip
True
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle, islice
from typing import Any, TypeVar

import numpy as np

from catoptics.categories.exact import float_equality, is_zero
from catoptics.categories.kleisli import Kleisli
from catoptics.categories.unknowns import elements, known, unknown
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.categories import Cartesian, Closed
from catoptics.core.errors import ModelError, UndecidedError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Hom, Ob, Product, SomeOb, Space
from catoptics.core.scalars import Positions, Real, is_float, is_symbolic, number
from catoptics.core.tables import Array

A = TypeVar("A")
B = TypeVar("B")

_SAMPLES = tuple(map(Fraction, ("0", "1", "-1", "1/3", "7", "-22/5")))


@dataclass(frozen=True, eq=False)
class Lookup:
    """A function given by the position of each result."""

    dom: SomeOb
    cod: SomeOb
    positions: Positions

    def __call__(self, element: object) -> object:
        return self.cod.label(self.positions[self.dom.index(element)])


class SetCat(Kleisli["SetCat", object], Cartesian["SetCat"], Closed["SetCat"]):
    def arrow(
        self, dom: Ob[A], cod: Ob[B], function: Callable[[A], B], name: str | None = None
    ) -> Arrow["SetCat", A, B]:
        """A function as an arrow. On a product it takes one tuple."""
        self.check(dom)
        require_function(function, "an arrow of Set", "one element")
        return self.generator(dom, cod, function, name or name_of(function, "f"))

    def from_positions(
        self, dom: Ob[A], cod: Ob[B], positions: Sequence[int] | Array, name: str = "f"
    ) -> Arrow["SetCat", A, B]:
        """The function that sends the k-th element of `dom` to `cod`'s at `positions[k]`."""
        what = "the array of positions"
        table = dom.flat(positions, what)
        table = np.array(table.tolist() if table.dtype == object else table)
        if table.dtype.kind not in "iu":
            raise ModelError(f"positions must be integers, not {table.dtype}")
        if (is_outside := (table < 0) | (table >= len(cod))).any():
            k = int(is_outside.argmax())
            raise ModelError(f"{cod} has no position {table[k]}, given for {dom.label(k)!r}")
        return self.generator(dom, cod, Lookup(dom, cod, table), name)

    def table(self, arrow: Arrow["SetCat", A, B]) -> Positions:
        """The position of each result, for an arrow between finite sets."""
        function = arrow.content if callable(arrow.content) else arrow
        if isinstance(function, Lookup):
            return function.positions

        def placed(batch: list[A]) -> Positions:
            results = list(map(function, batch))
            return arrow.cod.positions(
                results, lambda k: f", yet {arrow} gives it for {batch[k]!r}"
            )

        return np.concatenate(list(map(placed, arrow.dom.batches())))

    def hom(self, source: Ob[A], target: Ob[B]) -> Ob[Callable[[A], B]]:
        """Its elements are Python functions."""
        return Hom(source, target)

    def evaluation(
        self, source: Ob[A], target: Ob[B]
    ) -> Arrow["SetCat", tuple[Callable[[A], B], A], B]:
        return self.arrow(Hom(source, target) @ source, target, lambda w: w[0](w[1]), "eval")

    def curried(self, arrow: SomeArrow, hom: Hom[A, B]) -> object:
        return lambda first: lambda second: arrow((first, second))

    def unit(self, element: object) -> object:
        return element

    def bind(self, outcomes: object, follow: Callable[[object], object]) -> object:
        return follow(outcomes)

    def expect(self, payoffs: Any) -> Real:
        certain: Real = payoffs
        return certain

    def embed(self, arrow: Arrow["SetCat", A, B]) -> Arrow["SetCat", A, B]:
        self.require(arrow, "Set.embed")
        return arrow

    def function(self, generator: Arrow["SetCat", A, B]) -> Callable[[A], object]:
        function, cod = super().function(generator), generator.cod

        def checked(element: A) -> object:
            if (result := function(element)) not in cod:
                raise ModelError(
                    f"{result!r} is not an element of {cod}, "
                    f"yet {generator} gives it for {element!r}"
                )
            return result

        return checked

    def equal(self, f: Arrow["SetCat", A, B], g: Arrow["SetCat", A, B]) -> bool:
        """Finite sets are listed. On a real wire, the functions are run on an unknown number."""
        try:
            return all(_same(*pair) for pair in _results(f, g, elements(f.dom)))
        except UndecidedError:
            if f.content is g.content:
                return True
            if all(_same(*pair) for pair in _sampled(f, g)):
                raise
            return False

    def close(
        self, f: Arrow["SetCat", A, B], g: Arrow["SetCat", A, B], rtol: float, atol: float
    ) -> bool:
        """On a real wire, sample points may tell them apart. Only formulas show them close."""

        def agree(results: Iterator[tuple[bool, Any, Any]]) -> bool:
            return all(
                math.isclose(a, b, rel_tol=rtol, abs_tol=atol) if is_real else a == b
                for is_real, ours, theirs in results
                for a, b in (_coefficients(ours, theirs) if is_real else [(ours, theirs)])
            )

        if not agree(_sampled(f, g)):
            return False
        if f.content is g.content or (f.dom.size and f.cod.size):
            return True
        if not agree(_results(f, g, elements(f.dom))):
            raise UndecidedError(f"{f} and {g} agree at sample points, but their formulas differ")
        return True


def _coefficients(ours: Any, theirs: Any) -> list[tuple[Any, Any]]:
    """Two numbers, or else two formulas' coefficients, term by term over one denominator."""
    if not is_symbolic(ours) and not is_symbolic(theirs):
        return [(ours, theirs)]
    import sympy

    (a, b), (c, d) = ((sympy.S.One * side).as_numer_denom() for side in (ours, theirs))
    one, two = (side.expand().as_coefficients_dict() for side in (a * d, c * b))
    return [(one.get(term, 0), two.get(term, 0)) for term in {*one, *two}]


def _sampled(f: SomeArrow, g: SomeArrow) -> Iterator[tuple[bool, Any, Any]]:
    """The results at sample points. One where neither is defined, as for `log`, is passed over."""
    is_vacuous = True
    for first in range(1 if f.dom.size and f.cod.size else len(_SAMPLES)):
        real = islice(cycle(_SAMPLES), first, None).__next__
        for element in elements(f.dom, real):
            if f.dom.size or _is_defined(f, element) or _is_defined(g, element):
                is_vacuous = False
                yield from _results(f, g, [element], real)
    if is_vacuous:
        raise UndecidedError(f"neither {f} nor {g} is defined at any sample point")


def _is_defined(f: SomeArrow, element: object) -> bool:
    try:
        f(element)
    except (ArithmeticError, ValueError):
        return False
    return True


def _results(
    f: Any, g: Any, inputs: Any, real: Callable[[], object] = unknown
) -> Iterator[tuple[bool, Any, Any]]:
    """The two results on each wire, and whether that wire is real."""
    for element in inputs:
        pending = [(f.cod, f(element), g(element))]
        while pending:
            ob, ours, theirs = pending.pop()
            if isinstance(ob, Product) and ob.size is None:
                pending += zip((ob.left, ob.right), ours, theirs, strict=True)
            elif isinstance(ob, Hom):
                pending += ((ob.target, ours(x), theirs(x)) for x in elements(ob.source, real))
            elif isinstance(ob, Space) and ob.dimension != 1:
                yield from ((True, *pair) for pair in zip(ours, theirs, strict=True))
            else:
                yield isinstance(ob, Space), known(ours), known(theirs)


def _same(is_real: bool, ours: Any, theirs: Any) -> bool:
    if not is_real:
        return bool(ours == theirs)
    try:
        exact = [number(known(value)) for value in (ours, theirs)]
    except ModelError:
        raise float_equality() from None
    if any(map(is_float, exact)):
        raise float_equality()
    return is_zero(exact[0] - exact[1])


def name_of(function: object, default: str) -> str:
    """A function's own name, unless it is a lambda."""
    name: str = getattr(function, "__name__", default)
    return default if name == "<lambda>" else name


Set = SetCat()

wire = Set.wire
