"""Misuses of laws and functors. Both type checkers must reject each marked line, and no other."""

from collections.abc import Iterator

from catoptics import Conv, Finite, Mark, Set, laws
from catoptics.categories.mark import MarkCat

Bit, Word = Finite[int]("Bit", range(2)), Finite[str]("Word", ["no", "yes"])
functions = laws.Examples(Set, laws.functions)


def careless(s: laws.Sample[MarkCat]) -> Iterator[tuple[object, object]]:
    f = s.arrow(Bit, Word)
    yield f >> f, f  # rejected
    yield f >> Set.id(Word), f  # rejected


laws.check_law(careless, functions)  # rejected
laws.check_functor(Conv.embedding, functions)  # rejected
Conv.embedding >> Mark.embedding  # rejected
