"""Set: plain functions. It is cartesian, so copying is natural, and it is closed.

>>> from catoptics import Finite
>>> Bit = Finite[int]("Bit", [0, 1])
>>> flip = Set.arrow(Bit, Bit, lambda bit: 1 - bit)
>>> flip >> flip == Set.id(Bit)
True
>>> flip >> Set.copy(Bit) == Set.copy(Bit) >> flip @ flip
True
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import chain, cycle, islice, product
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.exact import are_close, float_equality, is_zero
from catoptics.categories.kleisli import Kleisli
from catoptics.categories.tracing import Trace, trace
from catoptics.categories.unknowns import Unknown, expression
from catoptics.core.arrows import Arrow
from catoptics.core.categories import Cartesian, Closed
from catoptics.core.errors import ModelError, UndecidedError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Hom, Ob, Product, Space
from catoptics.core.scalars import Positions, Real, Scalar
from catoptics.core.tables import Array

if TYPE_CHECKING:
    from sympy import Expr

A = TypeVar("A")
B = TypeVar("B")
D = TypeVar("D")

_SAMPLES = tuple(map(Fraction, ("0", "1", "-1", "1/3", "7", "-22/5")))


@dataclass(frozen=True, eq=False)
class Lookup(Generic[A, B]):
    """A function given by the position of each result."""

    dom: Ob[A]
    cod: Ob[B]
    positions: Positions

    def __call__(self, element: A) -> B:
        return self.cod.label(self.positions[self.dom.index(element)])


class SetCat(Kleisli["SetCat", object], Cartesian["SetCat"], Closed["SetCat"]):
    def arrow(
        self, dom: Ob[A], cod: Ob[B], function: Callable[[A], B], name: str | None = None
    ) -> Arrow[SetCat, A, B]:
        """A function as an arrow. On a product it takes one tuple."""
        self.check(dom)
        require_function(function, "an arrow of Set", "one element")
        return self.generator(dom, cod, function, name or name_of(function, "f"))

    def from_positions(
        self, dom: Ob[A], cod: Ob[B], positions: Sequence[int] | Array, name: str = "f"
    ) -> Arrow[SetCat, A, B]:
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

    def table(self, arrow: Arrow[SetCat, A, B]) -> Positions:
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
    ) -> Arrow[SetCat, tuple[Callable[[A], B], A], B]:
        return self.arrow(Hom(source, target) @ source, target, lambda w: w[0](w[1]), "eval")

    def curried(self, arrow: Arrow[SetCat, tuple[D, A], B], hom: Hom[A, B]) -> object:
        return lambda first: lambda second: arrow((first, second))

    def unit(self, element: object) -> object:
        return element

    def bind(self, outcomes: object, follow: Callable[[object], object]) -> object:
        return follow(outcomes)

    def expect(self, payoffs: object) -> Real:
        return cast(Real, payoffs)

    def embed(self, arrow: Arrow[SetCat, A, B]) -> Arrow[SetCat, A, B]:
        self.require(arrow, "Set.embed")
        return arrow

    def symbols(self, generator: Arrow[SetCat, A, B]) -> frozenset[Scalar]:
        """Those of a stage's payoff. A Python function does not show its own."""
        return generator.content.symbols if isinstance(generator.content, Affine) else frozenset()

    def substitute(
        self, generator: Arrow[SetCat, A, B], bindings: Mapping[Scalar, Scalar]
    ) -> Arrow[SetCat, A, B]:
        if not isinstance(generator.content, Affine):
            return generator
        payoff = generator.content.subs(bindings)
        return self.generator(generator.dom, generator.cod, payoff, str(generator), generator.sense)

    def function(self, generator: Arrow[SetCat, A, B]) -> Callable[[A], object]:
        function, cod = super().function(generator), generator.cod

        def checked(element: A) -> object:
            if (result := function(element)) not in cod:
                raise ModelError(
                    f"{result!r} is not an element of {cod}, "
                    f"yet {generator} gives it for {element!r}"
                )
            return result

        return checked

    def equal(self, f: Arrow[SetCat, A, B], g: Arrow[SetCat, A, B]) -> bool:
        """Finite sets are listed. On a real wire, the functions are run on an unknown number."""
        if f.dom.size and f.cod.size:
            return all(f(element) == g(element) for element in f.dom)
        try:
            return all(_same(*pair) for pair in _paired(_on_one_domain(f, g)))
        except UndecidedError:
            if f.content is g.content:
                return True
            if all(_same(*pair) for pair in _sampled(f, g, _SAMPLES)):
                raise
            return False

    def close(
        self, f: Arrow[SetCat, A, B], g: Arrow[SetCat, A, B], rtol: float, atol: float
    ) -> bool:
        """On a real wire, sample points may tell them apart. Only formulas show them close."""
        if f.dom.size and f.cod.size:
            return self.equal(f, g)
        if f.content is g.content:
            return True
        for ours, theirs in _sampled(f, g, list(map(float, _SAMPLES))):
            if not are_close([expression(ours)], [expression(theirs)], rtol, atol):
                return False
        both = _on_one_domain(f, g)
        if not are_close(both[::2], both[1::2], rtol, atol):
            raise UndecidedError(f"{f} and {g} agree at sample points, but their formulas differ")
        return True


def formulas(f: Arrow[SetCat, A, B], g: Arrow[SetCat, A, B]) -> Trace:
    """The results of two parallel arrows, in turn, for each element and each wire."""
    try:
        return trace(partial(_all_results, f, g), Unknown)
    except (TypeError, AttributeError) as fault:
        raise UndecidedError(f"{f} or {g} cannot be run on an unknown number: {fault}") from fault


def _on_one_domain(f: Arrow[SetCat, A, B], g: Arrow[SetCat, A, B]) -> list[Expr]:
    """Their formulas, unless one has lost a condition, other than a pole, that the other lacks."""
    variables, results, program = formulas(f, g)
    sides = (replace(program, outputs=program.outputs[k::2]) for k in (0, 1))
    ours, theirs = (side.conditions(variables, with_poles=False).keys() for side in sides)
    if (ours ^ theirs) & {*program.cancelled(variables, results)}:
        raise UndecidedError(f"{f} and {g} may not be defined at the same numbers")
    return results


def _all_results(
    f: Arrow[SetCat, A, B], g: Arrow[SetCat, A, B], reals: Iterator[object]
) -> list[object]:
    return [x for a in _elements(f.dom, reals) for x in _results(f.cod, f(a), g(a), reals)]


def _results(ob: Ob[B], ours: Any, theirs: Any, reals: Iterator[object]) -> Iterator[object]:
    """The two numbers on each real wire. Any other wire gives 0, and then 1 if the two differ."""
    if isinstance(ob, Product) and ob.size is None:
        for half, *pair in zip((ob.left, ob.right), ours, theirs, strict=True):
            yield from _results(half, pair[0], pair[1], reals)
    elif isinstance(ob, Hom):
        for element in _elements(ob.source, reals):
            yield from _results(ob.target, ours(element), theirs(element), reals)
    elif not isinstance(ob, Space):
        yield from (0, int(ours != theirs))
    else:
        yield from chain(*zip(coordinates_in(ob, ours), coordinates_in(ob, theirs), strict=True))


def coordinates_in(space: Space[B], element: B) -> list[object]:
    array = np.array(element, object)
    if array.shape != (() if space.dimension == 1 else (space.dimension,)):
        raise ModelError(f"{element!r} is not an element of {space!r}")
    return list(array.flat)


def _elements(ob: Ob[A], reals: Iterator[object]) -> list[A]:
    """Every element of `ob`, with the next of `reals` for each real coordinate."""
    found: list[object]
    if isinstance(ob, Space):
        found = [next(reals) if ob.dimension == 1 else tuple(islice(reals, ob.dimension))]
    elif isinstance(ob, Product) and ob.size is None:
        found = list(product(_elements(ob.left, reals), _elements(ob.right, reals)))
    elif ob.size is None:
        raise UndecidedError(f"the elements of {ob} cannot be listed")
    else:
        found = list(ob)
    return cast("list[A]", found)


def _paired(results: Sequence[object]) -> Iterator[tuple[object, object]]:
    return zip(results[::2], results[1::2], strict=True)


def _sampled(
    f: Arrow[SetCat, A, B], g: Arrow[SetCat, A, B], samples: Sequence[Real]
) -> Iterator[tuple[object, object]]:
    """The results at sample points. One where neither is defined, as for `log`, is passed over."""
    is_vacuous = True
    for first in range(len(samples)):
        reals = islice(cycle(samples), first, None)
        for element in _elements(f.dom, reals):
            ours, theirs = _at(f, element), _at(g, element)
            if ours and theirs:
                is_vacuous = False
                yield from _paired(list(_results(f.cod, ours[0], theirs[0], reals)))
            elif ours or theirs:
                yield 0, 1
    if is_vacuous:
        raise UndecidedError(f"neither {f} nor {g} is defined at any sample point")


def _at(f: Arrow[SetCat, A, B], element: A) -> list[B]:
    """Its result, if it has one."""
    try:
        with np.errstate(all="raise", under="ignore"):
            result = f(element)
    except (ArithmeticError, ValueError):
        return []
    except TypeError as fault:
        raise UndecidedError(f"{f} cannot be run at {element!r}") from fault
    return [] if isinstance(result, complex) else [result]


def _same(ours: object, theirs: object) -> bool:
    import sympy

    one, two = expression(ours), expression(theirs)
    if sympy.Tuple(one, two).has(sympy.Float, sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        raise float_equality()
    return is_zero(one - two)


def name_of(function: object, default: str) -> str:
    """A function's own name, unless it is a lambda."""
    name: str = getattr(function, "__name__", default)
    return default if name == "<lambda>" else name


Set = SetCat()

wire = Set.wire
