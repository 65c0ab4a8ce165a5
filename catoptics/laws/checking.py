"""Running one law on random objects and arrows.

A law is a function that draws what it needs from a `Sample`, and yields pairs that must be equal.

>>> from catoptics import Mark
>>> from catoptics.laws import kernels
>>> def commutes(s):
...     x = s.ob()
...     f, g = s.arrow(x, x), s.arrow(x, x)
...     yield f >> g, g >> f
>>> check_law(commutes, Examples(Mark, kernels))  # doctest: +ELLIPSIS
Traceback (most recent call last):
catoptics.laws.checking.LawError: Mark breaks the law commutes: ...
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeAlias, TypeVar

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from catoptics.categories.kleisli import Kleisli
from catoptics.core.arrows import SomeArrow
from catoptics.core.categories import Category
from catoptics.core.errors import CatopticsError, ModelError, WiringError
from catoptics.core.objects import SomeOb
from catoptics.laws.strategies import finite_sets

S = TypeVar("S", covariant=True)

TRIES = 25

Equations: TypeAlias = Iterator[tuple[SomeArrow, SomeArrow]]


class LawError(CatopticsError):
    """A law fails. `sides` are two arrows that should have been equal."""

    def __init__(self, message: str, sides: tuple[SomeArrow, ...] = ()) -> None:
        super().__init__(message)
        self.sides = sides


@dataclass(frozen=True)
class Examples(Generic[S]):
    """A category, and Hypothesis strategies for its arrows `dom -> cod` and its objects."""

    category: S
    arrows: Callable[[SomeOb, SomeOb], SearchStrategy[SomeArrow]]
    objects: SearchStrategy[SomeOb] = field(default_factory=finite_sets)
    same: Callable[[SomeArrow, SomeArrow], bool] = operator.eq
    """How to compare two arrows. Floats need `Arrow.isclose`."""

    def __post_init__(self) -> None:
        if not isinstance(self.category, Category):
            raise WiringError(f"Examples needs an instance of a category, not {self.category!r}")


class Sample(Generic[S]):
    """One try's source of random objects and arrows."""

    def __init__(self, examples: Examples[S], data: st.DataObject) -> None:
        self.category, self._examples, self._data = examples.category, examples, data

    def of(self, examples: "Examples[T]") -> "Sample[T]":
        """The same try, in another category."""
        return Sample(examples, self._data)

    def ob(self) -> SomeOb:
        return self._data.draw(self._examples.objects)

    def obs(self, count: int) -> list[SomeOb]:
        return [self.ob() for _ in range(count)]

    def arrow(self, dom: SomeOb | None = None, cod: SomeOb | None = None) -> SomeArrow:
        dom, cod = dom or self.ob(), cod or self.ob()
        drawn = self._data.draw(self._examples.arrows(dom, cod))
        if (drawn.category, drawn.dom, drawn.cod) != (self.category, dom, cod):
            raise WiringError(f"an arrow {dom} -> {cod} of {self.category} was drawn as {drawn!r}")
        return drawn

    def path(self, length: int) -> list[SomeArrow]:
        """Arrows that compose."""
        arrows = [self.arrow()]
        for _ in range(length - 1):
            arrows.append(self.arrow(arrows[-1].cod))
        return arrows


T = TypeVar("T")

Law: TypeAlias = Callable[[Sample[T]], Equations]


def whole(arrow: SomeArrow) -> SomeArrow:
    """`arrow` as one generator. Composites are flattened, so brackets alone would test nothing."""
    return arrow.category.collapse(arrow)


def check_law(law: Law[T], examples: Examples[T], *, tries: int = TRIES) -> str:
    """Raise `LawError` with a small counterexample, or return the law's name. Runs are seeded."""
    name: str = getattr(law, "func", law).__name__
    if tries < 1:
        raise ModelError(f"tries is {tries}, and a law must be tried at least once")

    @settings(
        max_examples=tries,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def holds(data: st.DataObject) -> None:
        for left, right in law(Sample(examples, data)):
            if not examples.same(left, right):
                raise LawError(
                    f"{examples.category} breaks the law {name}: "
                    f"{left.signature} is not {right.signature}{_witness(left, right)}",
                    (left, right),
                )

    holds()
    return name


def _witness(left: SomeArrow, right: SomeArrow) -> str:
    """An element at which two arrows differ, where they can be run on elements."""
    if isinstance(left.category, Kleisli) and left.dom.size and left._parallel(right):
        for element in left.dom:
            if (ours := left(element)) != (theirs := right(element)):
                return f". At {element!r} they give {ours!r} and {theirs!r}"
    return ""
