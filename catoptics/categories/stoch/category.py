"""Stoch's constructors, and the measures that its arrows give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import rshift
from typing import Generic, TypeVar, overload

import numpy as np

from catoptics.categories.euc import EucCat, equality
from catoptics.categories.euc.category import Euclidean, functions_on, retagged
from catoptics.categories.euc.coordinates import (
    dimension,
    elements,
    finite_part,
    flattened,
    is_euclidean,
    require_element,
)
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.euc.reading import form, is_noisy
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.exact import in_time
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.sets import Set, SetCat, name_of
from catoptics.categories.stoch.formulas import closed_mean, same_law
from catoptics.categories.stoch.noise import FiniteNoise
from catoptics.categories.stoch.running import drawn, means
from catoptics.categories.stoch.sources import Law, is_list_of_laws, sources
from catoptics.core import terms
from catoptics.core.actegories import TensorAction
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, R, Space
from catoptics.core.scalars import Real, floats, numbers, require_count

A = TypeVar("A")
B = TypeVar("B")
E = TypeVar("E")


class NoClosedFormError(ModelError):
    """An expectation with free symbols, which only a formula could give."""


class Measure(Generic[B]):
    """The law of an arrow's result, from one input."""

    def __init__(self, arrow: Arrow[StochCat, A, B], element: A) -> None:
        self._arrow: SomeArrow = arrow
        self._element = element

    @property
    def mean(self) -> B:
        mean: B = Stoch.mean(self._arrow)(self._element)
        return mean

    def expect(self, function: Callable[[B], Real]) -> Real:
        """The mean of a function of the result."""
        worth = Stoch.embed(as_arrow(self._arrow.cod, R, function, "the function"))
        mean: Real = Stoch.mean(self._arrow >> worth)(self._element)
        return mean

    @overload
    def sample(self, random: np.random.Generator | int) -> B: ...
    @overload
    def sample(self, random: np.random.Generator | int, size: int) -> list[B]: ...
    def sample(self, random: np.random.Generator | int, size: int | None = None) -> B | list[B]:
        """One draw or a list of them, from a generator or a seed."""
        point = floats(flattened(self._arrow.dom, self._element))[:, None]
        points = point.repeat(1 if size is None else require_count(size, "size"), axis=1)
        results = drawn(self._arrow, points, np.random.default_rng(random))
        if np.isnan(results).any():
            raise ModelError(f"for some noise, {self._arrow} has no value at {self._element!r}")
        draws: list[B] = elements(self._arrow.cod, results)
        return draws[0] if size is None else draws

    def __repr__(self) -> str:
        return f"<measure on {self._arrow.cod}: {self._arrow} at {self._element!r}>"


class StochCat(Euclidean["StochCat"]):
    has_finite_sets = True

    @overload
    def arrow(
        self, dom: Ob[A], cod: Ob[B], function: Callable[[A], B], name: str | None = None
    ) -> Arrow[StochCat, A, B]: ...
    @overload
    def arrow(
        self,
        dom: Ob[A],
        cod: Ob[B],
        function: Callable[[A, float], B],
        name: str | None = None,
        *,
        noise: Law,
    ) -> Arrow[StochCat, A, B]: ...
    @overload
    def arrow(
        self,
        dom: Ob[A],
        cod: Ob[B],
        function: Callable[[A, tuple[float, ...]], B],
        name: str | None = None,
        *,
        noise: Law | Sequence[Law],
    ) -> Arrow[StochCat, A, B]: ...
    def arrow(
        self,
        dom: Ob[A],
        cod: Ob[B],
        function: Callable[..., B],
        name: str | None = None,
        *,
        noise: Law | Sequence[Law] | None = None,
    ) -> Arrow[StochCat, A, B]:
        """`x -> function(x)`, or with noise `x -> function(x, e)` for a new draw `e`.

        The function is read as by `Euc.arrow`. The noise is a law of `scipy.stats`, a pair
        `(nodes, weights)`, or a list of these, whose independent draws come as one tuple.
        """
        self.check(dom)
        self.check(cod)
        name, functions = name or name_of(function, "f"), functions_on(dom, cod)
        if noise is None:
            return self.embed(functions.arrow(dom, cod, function, name))
        require_function(function, "an arrow with noise", f"an element of {dom}", "the noise")
        draw = self._draw(noise)
        rule = functions.arrow(dom @ draw.cod, cod, partial(_spread, function), name)
        beside = self.wire(dom, dom @ I, lambda x: (x, ())) >> self.id(dom) @ draw
        return (beside >> self.embed(rule)).named(name)

    def _draw(self, noise: object) -> SomeArrow:
        """The noise, as an arrow from `I` to a space."""
        if is_list_of_laws(noise):
            fork: SomeArrow = self.copy(I)
            each = reduce(lambda f, g: fork >> f @ g, map(self._draw, noise))
            size = dimension(each.cod)
            same = Gaussian(np.eye(size, dtype=object), np.zeros(size, object))
            return each >> self.of(each.cod, Space[object]("noise", size), same, "join")
        size, (first, *rest) = sources(noise)
        space = Space[object]("noise", size)
        later = (self.of(space, space, content, "exp") for content in rest)
        return reduce(rshift, later, self.of(I, space, first, "noise"))

    def embed(
        self,
        arrow: Arrow[EucCat, A, B]
        | Arrow[GaussCat, A, B]
        | Arrow[MarkCat, A, B]
        | Arrow[SetCat, A, B],
    ) -> Arrow[StochCat, A, B]:
        """An arrow of Euc or Gauss, or a finite one of Mark or Set, as one of Stoch."""
        some: SomeArrow = arrow
        if isinstance(some, Arrow) and isinstance(some.category, Euclidean):
            return retagged(some, self)
        if not isinstance(some, Arrow) or some.category not in (Mark, Set):
            raise WiringError(f"Stoch.embed needs an arrow of Euc, Gauss or Mark, not {arrow!r}")
        kernel = Mark.embed(some) if some.category == Set else some
        labels = finite_part(kernel.cod)
        values = numbers(labels).reshape(labels.shape)
        chances = FiniteNoise(kernel.dom, Mark.matrix(kernel).sparse(), values)
        return self.of(kernel.dom, kernel.cod, chances, str(kernel))

    def mean(self, arrow: Arrow[StochCat, A, B]) -> Arrow[EucCat, A, B]:
        """The expected result: in closed form where one is known, and otherwise by quadrature."""
        self.require(arrow, "Stoch.mean")
        dom, cod, name = arrow.dom, arrow.cod, f"E {arrow}"
        functions = functions_on(dom, cod)
        if not is_noisy(arrow):
            if functions == functions_on(dom, *(part.cod for part in terms.generators(arrow))):
                return retagged(arrow, functions)
        elif not is_euclidean(cod):
            raise WiringError(f"{cod} has no means. For that of a function on it, use expect")
        if dimension(cod) == 1 and (quadratic := form(arrow)):
            return functions.generator(dom, cod, quadratic, name)
        if formula := closed_mean(arrow):
            return functions.generator(dom, cod, formula, name)
        if free := arrow.symbols:
            raise NoClosedFormError(
                f"the expectation of {arrow} has no closed form that is known here, and a "
                f"quadrature needs numbers for {sorted(map(str, free))}: use subs"
            )
        return functions.generator(dom, cod, Numeric(dimension(cod), partial(means, arrow)), name)

    def apply(self, arrow: Arrow[StochCat, A, B], element: A) -> Measure[B]:
        require_element(arrow.dom, element)
        return Measure(arrow, element)

    @in_time
    def equal(self, f: Arrow[StochCat, A, B], g: Arrow[StochCat, A, B]) -> bool:
        """Equality in law."""
        equality.require_exact(f, g)
        return self._same(f, g, None)

    def close(
        self, f: Arrow[StochCat, A, B], g: Arrow[StochCat, A, B], rtol: float, atol: float
    ) -> bool:
        return self._same(f, g, (rtol, atol))

    def _same(
        self, f: Arrow[StochCat, A, B], g: Arrow[StochCat, A, B], tols: tuple[float, float] | None
    ) -> bool:
        cases = ([(pin >> h).named(str(h)) for h in (f, g)] for pin in self.pins(f.dom))
        return f is g or all(same_law(one, two, tols) for one, two in cases)


def _spread(function: Callable[[A, E], B], pair: tuple[A, E]) -> B:
    return function(*pair)


Stoch = StochCat()


class GaussOnStoch(TensorAction[GaussCat, StochCat]):
    """A costate of Optic(Gauss) is affine, so quadratic payoffs travel back in Stoch."""

    def __init__(self) -> None:
        super().__init__(Gauss, Stoch)

    def embed(self, arrow: Arrow[GaussCat, A, B]) -> Arrow[StochCat, A, B]:
        return Stoch.embed(arrow)
