"""Laws and functors that both type checkers accept."""

from collections.abc import Iterator
from typing import TypeVar, assert_type

from catoptics import Arrow, Finite, Mark, Ob, Set, laws
from catoptics.categories.mark import MarkCat
from catoptics.categories.sets import SetCat
from catoptics.core.categories import Functor

A = TypeVar("A")
B = TypeVar("B")

Bit, Word = Finite[int]("Bit", range(2)), Finite[str]("Word", ["no", "yes"])
kernels = laws.Examples(Mark, laws.kernels, laws.finite_sets([2]))
functions = laws.Examples(Set, laws.functions)


def discarding(s: laws.Sample[MarkCat]) -> Iterator[tuple[object, object]]:
    named = s.arrow(Bit, Word)
    drawn = s.arrow(s.ob())
    assert_type(named, Arrow[MarkCat, int, str])
    assert_type(s.of(functions).path(2), list[Arrow[SetCat, object, object]])
    yield drawn >> s.category.discard(drawn.cod), s.category.discard(drawn.dom)


name = laws.check_law(discarding, kernels, tries=1)


def spelled(ob: Ob[A]) -> Ob[str]:
    return Finite(f"Spelled{ob}", map(str, ob))


def respelled(f: Arrow[SetCat, A, B]) -> Arrow[SetCat, str, str]:
    return Set.from_positions(spelled(f.dom), spelled(f.cod), Set.table(f))


# Only a functor that keeps objects keeps the types of their elements.
keeping = Functor(Set, Mark, Mark.embed)
moving = Functor(Set, Set, respelled, spelled, monoidal=False)
assert_type(keeping(Set.id(Bit)), Arrow[MarkCat, int, int])
assert_type(moving(Set.id(Bit)), Arrow[SetCat, object, object])
assert_type((moving >> keeping)(Set.id(Bit)), Arrow[MarkCat, object, object])
passed = laws.check_functor(moving, functions, tries=1)
