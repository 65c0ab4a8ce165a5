"""Points of a product of spaces as flat lists of coordinates, and arrows as steps on such lists.

An element of a space is a number in dimension 1, and otherwise a tuple of numbers. A finite set, as
Stoch allows, is one coordinate: the label if all its labels are numbers, or else its position.

>>> from catoptics import R, Space
>>> Plane = Space[tuple[float, float]]("Plane", 2)
>>> flattened(Plane @ R, ((1, 2), 3)), nested(Plane @ R, [1, 2, 3])
([1, 2, 3], ((1, 2), 3))
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product, starmap
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from catoptics.categories.euc.arrays import read
from catoptics.categories.unknowns import Unknown
from catoptics.core import terms
from catoptics.core.alignment import plain
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError, UndecidedError
from catoptics.core.finite import I
from catoptics.core.objects import Ob, Product, Space
from catoptics.core.scalars import Mask, Numbers, Positions, floats
from catoptics.core.terms import Event, Tensor
from catoptics.core.wiring import Wiring

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


def dimension(ob: Ob[A]) -> int:
    if isinstance(ob, Space):
        return ob.dimension
    return sum(f.dimension if isinstance(f, Space) else f != I for f in ob.factors())


def _is_set(ob: Ob[A]) -> bool:
    return not isinstance(ob, Space | Product) and ob != I


def is_euclidean(ob: Ob[A]) -> bool:
    return not any(map(_is_set, ob.factors()))


def finite_rows(ob: Ob[A]) -> Mask:
    """Which of its coordinates are those of finite sets."""
    return np.array([_is_set(f) for f in ob.factors() for _ in range(dimension(f))], bool)


class _Coding(NamedTuple):
    codes: list[object]
    """The coordinate of each element of a finite set."""
    labels: dict[float, object] | None
    """The element at each coordinate, where the two are the same number."""


@lru_cache(256)
def _coding(finite: Ob[A]) -> _Coding:
    labels: list[Any] = list(finite)
    if {*map(type, labels)} <= {int, float, Fraction} and np.isfinite(floats(labels)).all():
        by_coordinate = {float(label): label for label in labels}
        if len(by_coordinate) == len(labels):
            return _Coding(labels, by_coordinate)
    return _Coding(list(range(len(labels))), None)


def finite_axes(ob: Ob[A]) -> list[list[object]]:
    """The coordinates that each of its finite factors can have."""
    return [_coding(factor).codes for factor in ob.factors() if _is_set(factor)]


def finite_part(ob: Ob[A]) -> Numbers:
    """Every combination of those, as exact columns, with the last varying fastest."""
    return np.array(list(product(*finite_axes(ob))), object).T


def positions_of(ob: Ob[A], points: Numbers, source: str = "a function gives") -> Positions:
    """Which column of `finite_part` each of these is."""
    positions = np.zeros(points.shape[1], np.int64)
    for factor, row in zip(filter(_is_set, ob.factors()), points, strict=True):
        codes = floats(_coding(factor).codes)
        order = codes.argsort()
        places = order[((codes[order][1:] + codes[order][:-1]) / 2).searchsorted(row)]
        if not (is_label := abs(codes[places] - row) <= 1e-14 * abs(row)).all():
            stray = row[is_label.argmin()].item()
            raise ModelError(f"{source} {stray!r}, which is not an element of {factor}")
        positions = positions * len(codes) + places
    return positions


def require_element(ob: Ob[A], element: A) -> None:
    """Refuse a label that is not in its finite set."""
    coordinates = np.array(flattened(ob, element), object)[finite_rows(ob)]
    for factor, code in zip(filter(_is_set, ob.factors()), coordinates, strict=True):
        if _coding(factor).labels and isinstance(code, int | float | Fraction | str):
            factor.index(code)


def flattened(ob: Ob[A], element: Any, is_batch: bool = False) -> list[Any]:
    """The coordinates of an element. In a batch, each coordinate may be an array."""
    if _is_set(ob):
        if _coding(ob).labels:
            return [element]
        if isinstance(element, Unknown) or (hasattr(element, "free_symbols") and element not in ob):
            raise UndecidedError(f"the formula {element} cannot be read as a label of {ob}")
        return [ob.index(element)]
    is_listed = hasattr(element, "__len__") and getattr(element, "ndim", 1) > 0
    size = 2 if isinstance(ob, Product) else dimension(ob)
    if size == 1 and (is_batch or not is_listed):
        return [element]
    if hasattr(element, "keys") or isinstance(element, set):
        element = plain(element, f"an element of {ob}")
    if not is_listed or len(element) != size or isinstance(element, str):
        count = "one number" if size == 1 else f"{size} coordinates"
        needed = "a pair" if isinstance(ob, Product) else count
        raise ModelError(f"{element!r} is not an element of {ob}, which needs {needed}")
    if isinstance(ob, Product):
        return flattened(ob.left, element[0], is_batch) + flattened(ob.right, element[1], is_batch)
    return list(element)


def nested(ob: Ob[A], coordinates: Iterable[object]) -> A:
    """The element with these coordinates."""
    rest = iter(coordinates)
    if isinstance(ob, Product):
        element: object = nested(ob.left, rest), nested(ob.right, rest)
    elif _is_set(ob):
        code: Any = next(rest)
        if (labels := _coding(ob).labels) is None:
            element = ob.label(int(code) % len(ob))  # Tracing tries numbers of any size.
        else:
            element = labels.get(code, code) if type(code) is float else code
    else:
        element = next(rest) if dimension(ob) == 1 else tuple(islice(rest, dimension(ob)))
    return cast(A, element)


def elements(ob: Ob[A], points: Numbers) -> list[A]:
    """The element of each column."""
    if isinstance(ob, Product):
        halves = zip((ob.left, ob.right), np.split(points, [dimension(ob.left)]), strict=True)
        return cast("list[A]", list(zip(*starmap(elements, halves), strict=True)))
    if _is_set(ob):
        return ob.labels(positions_of(ob, floats(points)))
    found = points[0].tolist() if len(points) == 1 else [*map(tuple, points.T.tolist())]
    return cast("list[A]", found)


def columns_of(ob: Ob[A], given: Iterable[A], what: str) -> Numbers:
    """The checked column of each element, in floats."""
    rows = [flattened(ob, element) for element in given]
    points = floats(read(rows, (len(rows), dimension(ob)), what)).T
    positions_of(ob, points[finite_rows(ob)], f"in {what} there is")
    return points


def sources(wiring: Arrow[C, A, B]) -> Positions:
    """The coordinate of its domain that each coordinate of a wiring's codomain repeats."""

    def split(ob: Any, whole: Positions) -> tuple[Positions, Positions]:
        return whole[: dimension(ob.left)], whole[dimension(ob.left) :]

    assert isinstance(wiring.content, Wiring)
    whole: Positions = np.arange(dimension(wiring.dom))
    return wiring.content.carry(
        wiring.dom, whole, whole[:0], split, lambda _, left, right: np.append(left, right)
    )


class Placed(NamedTuple):
    """A generator, with the coordinates that it reads and those that it leaves in their place."""

    generator: SomeArrow
    inputs: slice
    outputs: slice


def placed(arrow: Arrow[C, A, B]) -> list[Placed]:
    """The generators of an arrow, in the order that they run."""
    found, starts = [], [0]
    for event, part in terms.walk(arrow):
        start = starts[-1]
        if event is Event.GENERATOR:
            spans = (slice(start, start + dimension(ob)) for ob in (part.dom, part.cod))
            found.append(Placed(part, *spans))
        elif event is Event.OPEN:
            starts.append(start)
        elif event is Event.SWITCH:
            assert isinstance(part.content, Tensor)
            starts[-1] += dimension(part.content.first.cod)
        else:
            starts.pop()
    return found


def spliced(rows: Numbers, span: slice, block: Numbers) -> Numbers:
    """`rows`, with `block` in place of those in `span`."""
    if span.start == 0 and span.stop == len(rows):
        return block
    return np.concatenate([rows[: span.start], block, rows[span.stop :]])
