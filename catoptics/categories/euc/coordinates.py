"""Points of a product of spaces as flat lists of coordinates, and arrows as steps on such lists.

An element of a space is a number in dimension 1, and otherwise a tuple of numbers.

>>> from catoptics import R, Space
>>> Plane = Space[tuple[float, float]]("Plane", 2)
>>> flattened(Plane @ R, ((1, 2), 3)), nested(Plane @ R, [1, 2, 3])
([1, 2, 3], ((1, 2), 3))
"""

from collections.abc import Iterable
from itertools import islice, starmap
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from catoptics.core import terms
from catoptics.core.alignment import plain
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.objects import Ob, Product, Space
from catoptics.core.scalars import Numbers, Positions
from catoptics.core.terms import Event, Tensor
from catoptics.core.wiring import Wiring

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


def dimension(ob: Ob[A]) -> int:
    if isinstance(ob, Space):
        return ob.dimension
    return sum(factor.dimension for factor in ob.factors() if isinstance(factor, Space))


def flattened(ob: Ob[A], element: Any, is_batch: bool = False) -> list[Any]:
    """The coordinates of an element. In a batch, each coordinate may be an array."""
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
    else:
        element = next(rest) if dimension(ob) == 1 else tuple(islice(rest, dimension(ob)))
    return cast(A, element)


def elements(ob: Ob[A], points: Numbers) -> list[A]:
    """The element of each column."""
    if isinstance(ob, Product):
        halves = zip((ob.left, ob.right), np.split(points, [dimension(ob.left)]), strict=True)
        return cast("list[A]", list(zip(*starmap(elements, halves), strict=True)))
    found = points[0].tolist() if len(points) == 1 else [*map(tuple, points.T.tolist())]
    return cast("list[A]", found)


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
