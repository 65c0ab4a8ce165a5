"""The objects and arrows that a law is tried on: every small case, and then random ones.

A small case takes each object to be the smallest with two or more elements, and each arrow from the
different ones that the strategy gives there. Random tries alone miss a law that fails only in a few
cases in a hundred.

>>> from catoptics import Set
>>> from catoptics.laws import functions
>>> def commutes(s):
...     f, g = s.path(2)
...     yield f >> g, g >> f
>>> len(list(small_cases(commutes, Examples(Set, functions))))  # Two of the 4 functions on a bit.
16
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any, Generic, Protocol, TypeAlias, TypeVar, overload

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import UnsatisfiedAssumption
from hypothesis.strategies import SearchStrategy

from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.categories import Category
from catoptics.core.errors import UndecidedError, WiringError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.laws.strategies import finite_sets

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
E = TypeVar("E")
S = TypeVar("S", covariant=True)
T = TypeVar("T")

Side: TypeAlias = Arrow[object, object, object]
"""One side of an equation. The equations of one law differ in their types, which are checked when
it runs."""
Same: TypeAlias = Callable[[Arrow[C, object, object], Arrow[C, object, object]], bool]
Equations: TypeAlias = Iterator[tuple[object, object]]

SMALL = 4
"""The most elements of an object whose arrows are listed."""
LISTED = 16
"""The most arrows that are listed between two objects."""
WORK = 1500
"""For a law of three or more arrows: the most cases, times the elements that each compares."""


class Examples(Generic[S]):
    """A category, and Hypothesis strategies for its arrows `dom -> cod` and its objects.

    `same` compares two arrows. Floats need `Arrow.isclose`.
    """

    def __init__(
        self,
        category: S,
        arrows: Callable[[Ob[object], Ob[object]], SearchStrategy[Arrow[C, object, object]]],
        objects: SearchStrategy[Ob[E]] | None = None,
        same: Same[C] = operator.eq,
    ) -> None:
        if not isinstance(category, Category):
            raise WiringError(f"Examples needs an instance of a category, not {category!r}")
        require_function(arrows, "the strategy for arrows", "a domain", "a codomain")
        require_function(same, "same=", "one arrow", "another")
        self.category: S = category
        # A strategy serves every type of element, so those types are erased here.
        self._arrows: Callable[..., object] = arrows
        self._same: Callable[..., bool] = same
        chosen = finite_sets() if objects is None else objects
        self.objects: SearchStrategy[Ob[object]] = _strategy(chosen, "objects=")
        self._lists: dict[object, list[SomeArrow]] = {}

    def arrows(
        self: Examples[Category[C]], dom: Ob[A], cod: Ob[B]
    ) -> SearchStrategy[Arrow[C, A, B]]:
        """The strategy, with a check on what it draws."""

        def checked(drawn: object) -> Arrow[C, A, B]:
            wanted = self.category, dom, cod
            if isinstance(drawn, Arrow) and (drawn.category, drawn.dom, drawn.cod) == wanted:
                return drawn
            raise WiringError(f"an arrow {dom} -> {cod} of {self.category} was drawn as {drawn!r}")

        return _strategy(self._arrows(dom, cod), f"the arrows {dom} -> {cod}").map(checked)

    def same(self, f: Arrow[C, A, B], g: Arrow[C, A, B]) -> bool:
        return self._same(f, g)

    def compared_by(self, same: Callable[[Arrow[C, A, B], Arrow[C, A, B]], bool]) -> Examples[S]:
        """These examples, for a law whose sides are compared in another way."""
        other = copy(self)
        other._same = same
        return other

    @cached_property
    def _small(self) -> Ob[object] | None:
        small = [ob for ob in _drawn(self.objects, 20) if 2 <= (ob.size or 0) <= SMALL]
        return min(small, key=len, default=None)

    def _listed(self: Examples[Category[C]], dom: Ob[A], cod: Ob[B]) -> list[Arrow[C, A, B]]:
        if (dom, cod) not in self._lists:
            found: list[Arrow[C, A, B]] = []
            for f in _drawn(self.arrows(dom, cod), 10 * LISTED):
                if len(found) < LISTED and not any(_is_known_alike(f, g) for g in found):
                    found.append(f)
            self._lists[dom, cod] = found
        return self._lists[dom, cod]


class Source(Protocol):
    """Where one case gets its objects and arrows."""

    def ob(self, examples: Examples[object]) -> Ob[object]: ...
    def arrow(self, examples: Examples[Category[C]], dom: Ob[A], cod: Ob[B]) -> Arrow[C, A, B]: ...


class Sample(Generic[S]):
    """One case's objects and arrows."""

    def __init__(self, examples: Examples[S], source: Source) -> None:
        self.category, self._examples, self._source = examples.category, examples, source

    def of(self, examples: Examples[T]) -> Sample[T]:
        """The same case, in another category."""
        return Sample(examples, self._source)

    def ob(self) -> Ob[object]:
        return self._source.ob(self._examples)

    def obs(self, count: int) -> list[Ob[object]]:
        return [self.ob() for _ in range(count)]

    @overload
    def arrow(self: Sample[Category[C]], dom: Ob[A], cod: Ob[B]) -> Arrow[C, A, B]: ...
    @overload
    def arrow(self: Sample[Category[C]], dom: Ob[A], cod: None = None) -> Arrow[C, A, object]: ...
    @overload
    def arrow(self: Sample[Category[C]], *, cod: Ob[B]) -> Arrow[C, object, B]: ...
    @overload
    def arrow(self: Sample[Category[C]]) -> Arrow[C, object, object]: ...
    def arrow(
        self: Sample[Category[C]], dom: Ob[Any] | None = None, cod: Ob[Any] | None = None
    ) -> object:
        """An arrow. An end that is not given is drawn too."""
        return self._source.arrow(self._examples, dom or self.ob(), cod or self.ob())

    def path(self: Sample[Category[C]], length: int) -> list[Arrow[C, object, object]]:
        """Arrows that compose."""
        arrows = [self.arrow()]
        for _ in range(length - 1):
            arrows.append(self.arrow(arrows[-1].cod))
        return arrows


Law: TypeAlias = Callable[[Sample[T]], Equations]


class RandomCase:
    def __init__(self, data: st.DataObject) -> None:
        self._draw = data.draw

    def ob(self, examples: Examples[object]) -> Ob[object]:
        return self._draw(examples.objects)

    def arrow(self, examples: Examples[Category[C]], dom: Ob[A], cod: Ob[B]) -> Arrow[C, A, B]:
        return self._draw(examples.arrows(dom, cod))


class _SmallCase:
    """Its k-th arrow is number `picks[k]` in its list, and past the end of `picks`, the first."""

    def __init__(self, picks: list[int]) -> None:
        self.picks = picks
        self.choices: list[int] = []

    def ob(self, examples: Examples[object]) -> Ob[object]:
        if examples._small is None:
            raise UnsatisfiedAssumption
        return examples._small

    def arrow(self, examples: Examples[Category[C]], dom: Ob[A], cod: Ob[B]) -> Arrow[C, A, B]:
        listed, k = examples._listed(dom, cod), len(self.choices)
        self.choices.append(len(listed))
        self.picks += [0] * (k == len(self.picks))
        return listed[self.picks[k]]

    def following(self, most: int) -> _SmallCase | None:
        """The next in dictionary order, among those that use the first `most` of each list."""
        for k in reversed(range(len(self.choices))):
            if self.picks[k] + 1 < min(self.choices[k], most):
                return _SmallCase([*self.picks[:k], self.picks[k] + 1])
        return None


def small_cases(law: Law[T], examples: Examples[T]) -> Iterator[tuple[Side, Side]]:
    """The law's equations in every small case. Past `WORK`, each list of arrows is cut short."""
    case, most = _SmallCase([]) if examples._small else None, LISTED
    while case:
        size = 1
        with suppress(UnsatisfiedAssumption):
            for left, right in sides(law(Sample(examples, case))):
                size = max(size, left.dom.size or SMALL)
                yield left, right
        if len(case.choices) > 2:
            most = min(most, int((WORK / size) ** (1 / len(case.choices))))
        case = case.following(most)


def sides(equations: Iterable[object]) -> Iterator[tuple[Side, Side]]:
    """What a law yields, checked."""
    for equation in equations if isinstance(equations, Iterable) else [equations]:
        match equation:
            case Arrow() as left, Arrow() as right:
                yield left, right
            case _:
                raise WiringError(f"a law must yield pairs of arrows, not {equation!r}")


def seeded(tries: int) -> settings:
    return settings(
        max_examples=tries,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
    )


def _drawn(strategy: SearchStrategy[T], count: int) -> list[T]:
    """Hypothesis repeats no sequence of choices, so these exhaust a strategy that has few."""
    found: list[T] = []

    @seeded(count)
    @given(strategy)
    def keep(value: T) -> None:
        found.append(value)

    keep()
    return found


def _is_known_alike(f: Arrow[C, A, B], g: Arrow[C, A, B]) -> bool:
    try:
        return f.isclose(g)
    except UndecidedError:
        return False


def _strategy(given: object, what: str) -> SearchStrategy[Any]:
    if not isinstance(given, SearchStrategy):
        raise WiringError(
            f"{what} must be a Hypothesis strategy, such as sampled_from([...]), not {given!r}"
        )
    return given
