"""Functions from a finite object to numbers, as arrays in the object's order."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeGuard, TypeVar

import numpy as np

from catoptics.core.display import clipped, short
from catoptics.core.errors import ModelError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Real, Scalar, is_float, is_symbolic, number, numbers

X = TypeVar("X")
Y = TypeVar("Y")

Array: TypeAlias = np.ndarray[tuple[int, ...], np.dtype[np.generic]]

Payoff: TypeAlias = Callable[[X], Scalar] | Mapping[X, Scalar] | Sequence[Scalar] | Array | Scalar
"""A number for each element: a function, a mapping, an array in their order, or one for all."""


class Table(Generic[X]):
    """A function of the elements of `dom`, whose values are `array`."""

    __slots__ = ("array", "dom")

    def __init__(self, dom: Ob[X], array: Numbers) -> None:
        self.dom, self.array = dom, array

    def __call__(self, element: X, /) -> Real:
        value: Real = self.array.item(self.dom.index(element))
        return value

    def __repr__(self) -> str:
        return f"<values on {self.dom}: {preview(self.dom, self)}>"


def preview(dom: Ob[X], function: Callable[[X], object], most: int = 4) -> str:
    """The first few values of a function."""
    first = dom.labels(np.arange(min(most, len(dom))))
    shown = ", ".join(f"{clipped(repr(element))}: {short(function(element))}" for element in first)
    return shown + (", ..." if len(dom) > most else "")


def places(dom: Ob[X]) -> Callable[[int], str]:
    """How an error names a position of `dom`."""
    return lambda position: f"{dom.label(position)!r} in {dom}"


def tabulate(
    dom: Ob[X], given: Payoff[X], what: str, place: Callable[[int], str] | None = None
) -> Numbers:
    """The numbers that `given` assigns to `dom`. Nothing of the caller's is kept."""
    if isinstance(given, Table) and (given.dom is dom or given.dom == dom):
        return given.array
    place = place or places(dom)
    if is_function(given):
        require_function(given, what, f"an element of {dom}")
        return numbers(map(given, dom), place)
    if isinstance(given, Mapping):
        return numbers(map(lookup(given, what), dom), place)
    if is_constant(given):
        return np.repeat(numbers([constant(given, what)]), len(dom))
    return numbers(dom.flat(given, what), place)


def constant(given: object, what: str) -> Any:
    """One number, where an error should say what it was meant to be."""
    try:
        return number(given)
    except ModelError as fault:
        raise ModelError(f"{fault}, given as {what}") from None


def is_function(given: object) -> TypeGuard[Callable[[Any], Any]]:
    """Whether `given` is a function of an element. SymPy's `log` is, and a symbol is not."""
    return callable(given) and (isinstance(given, type) or not is_symbolic(given))


def is_constant(given: object) -> bool:
    """Whether `given` is one number for all elements."""
    is_collection = hasattr(given, "__len__") and getattr(given, "ndim", 1) > 0
    return not is_function(given) and (isinstance(given, str) or not is_collection)


def lookup(given: Mapping[X, Y], what: str) -> Callable[[X], Y]:
    """A mapping as a function."""

    def at(element: X) -> Y:
        try:
            return given[element]
        except KeyError:
            raise ModelError(f"{what} has no entry for {element!r}") from None

    return at


def require_finite(values: Numbers, what: str, place: Callable[[int], str]) -> Numbers:
    """Refuse a NaN or an infinity."""
    if is_float(values):
        faulty = ~np.isfinite(values)
    else:
        faulty = np.fromiter(map(float.__instancecheck__, values), dtype=bool, count=len(values))
    if faulty.any():
        value = values[position := int(faulty.argmax())]
        raise ModelError(f"{'NaN' if value != value else value} {what} at {place(position)}")
    return values
