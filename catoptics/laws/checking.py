"""Running one law, on every small case and then on random ones.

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

from collections.abc import Iterable
from typing import TypeVar

from hypothesis import given
from hypothesis import strategies as st

from catoptics.categories.kleisli import Kleisli
from catoptics.core.arrows import Arrow
from catoptics.core.errors import CatopticsError, ModelError, WiringError
from catoptics.core.inputs import require_function
from catoptics.laws.cases import Examples, Law, RandomCase, Sample, Side, seeded, sides, small_cases

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
T = TypeVar("T")

TRIES = 25


class LawError(CatopticsError):
    """A law fails. `sides` are two arrows that should have been equal."""

    def __init__(self, message: str, sides: tuple[Side, ...] = ()) -> None:
        super().__init__(message)
        self.sides = sides


def whole(arrow: Arrow[C, A, B]) -> Arrow[C, A, B]:
    """`arrow` as one generator. Composites are flattened, so brackets alone would test nothing."""
    return arrow.category.collapse(arrow)


def check_law(law: Law[T], examples: Examples[T], *, tries: int = TRIES) -> str:
    """Raise `LawError` with a small counterexample, or return the law's name.

    `tries` counts the random cases, which are seeded. They come after the small ones.
    """
    require_function(law, "a law", "a Sample")
    require_examples(examples)
    if not isinstance(tries, int) or tries < 1:
        raise ModelError(f"tries is {tries!r}, and a law must be tried at least once")
    name: str = getattr(getattr(law, "func", law), "__name__", repr(law))

    def require(equations: Iterable[tuple[Side, Side]]) -> None:
        for left, right in equations:
            if not examples.same(left, right):
                raise LawError(
                    f"{examples.category} breaks the law {name}: "
                    f"{left.signature} is not {right.signature}{_witness(left, right)}",
                    (left, right),
                )

    @seeded(tries)
    @given(st.data())
    def holds_at_random(data: st.DataObject) -> None:
        require(sides(law(Sample(examples, RandomCase(data)))))

    require(small_cases(law, examples))
    holds_at_random()
    return name


def require_examples(examples: object, category: object = None) -> None:
    if not isinstance(examples, Examples):
        raise WiringError(f"laws are checked on Examples(category, arrows), not on {examples!r}")
    if category is not None and examples.category != category:
        raise WiringError(f"examples of {category} are needed, not of {examples.category}")


def _witness(left: Side, right: Side) -> str:
    """An element at which two arrows differ, where they can be run on elements."""
    if not (
        isinstance(monad := left.category, Kleisli) and left.dom.size and left._parallel(right)
    ):
        return ""
    results = [(x, monad.apply(left, x), monad.apply(right, x)) for x in left.dom]
    x, ours, theirs = max(results, key=lambda result: _distance(*result[1:]))
    return f". At {x!r} they give {ours!r} and {theirs!r}" if ours != theirs else ""


def _distance(one: object, two: object) -> float:
    """Floats may differ by rounding alone, so a witness is where they differ most."""
    return abs(one - two) if isinstance(one, float) and isinstance(two, float) else bool(one != two)
