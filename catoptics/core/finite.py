"""Finite sets of labels, and their sub-objects."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np

from catoptics.core import alignment, limits
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError
from catoptics.core.objects import Listed, Product, SomeOb, Sub, restricted
from catoptics.core.scalars import Positions

# Stored results name `Sub` as a class of this module.
__all__ = ["Finite", "I", "Listed", "Sub", "Unit", "as_product", "restricted"]

Label = TypeVar("Label", bound=Hashable)


class Finite(Listed[Label]):
    """A named set of hashable labels, kept in the order given.

    Two are equal when their names and ordered labels agree.

    >>> Finite[int]("Die", range(1, 7)).index(3)
    2
    """

    size: int

    def __init__(self, name: str, labels: Iterable[Label]) -> None:
        super().__init__(name)
        self._labels: Sequence[Any]
        self._lookup: dict[object, int] = {}
        if isinstance(labels, range):  # Never listed, so that its size costs nothing.
            self._labels = labels
            self.size = max(0, -((labels.start - labels.stop) // labels.step))
        elif not isinstance(labels, Iterable):
            raise ModelError(f"the set {name} needs its labels, such as a range, not {labels!r}")
        else:
            self._labels = _plain(labels)
            self.size = len(self._labels)
            self._lookup = self._numbered()
        if self.size == 0:
            raise ModelError(f"the set {name} has no elements")

    def _numbered(self) -> dict[object, int]:
        try:
            lookup = dict(zip(self._labels, range(len(self)), strict=True))
        except TypeError as fault:
            raise ModelError(f"the labels of {self} must be hashable: {fault}") from None
        if len(lookup) < self.size:
            [(label, _)] = Counter(self._labels).most_common(1)
            raise ModelError(f"the set {self} lists {label!r} twice")
        return lookup

    def __iter__(self) -> Iterator[Label]:
        return islice(self._labels, len(self))

    def labels(self, positions: Positions) -> list[Label]:
        return list(map(self._labels.__getitem__, positions.tolist()))

    def _index(self, label: Any) -> int:
        if self._lookup:
            return self._lookup[label]
        if label % 1 != 0:
            raise KeyError(label)
        return self._labels.index(int(label))

    def _positions(self, labels: Sequence[object]) -> Positions:
        if not self._lookup and len(labels) >= self.size:
            self._lookup = self._numbered()
        index = self._lookup.__getitem__ if self._lookup else self._index
        return np.fromiter(map(index, labels), dtype=np.int64, count=len(labels))

    def _rounded(self, label: object) -> object:
        if not isinstance(label, float):
            return label
        near = (x for x in self._lookup if isinstance(x, float) and math.isclose(x, label))
        return next(near, label)

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Finite) or (self.name, self.size) != (other.name, other.size):
            return False
        if type(self._labels) is type(other._labels):
            return self._labels == other._labels
        return tuple(self._labels) == tuple(other._labels)

    def __hash__(self) -> int:
        return hash((self.name, self.size))

    def __repr__(self) -> str:
        shown = ", ".join(clipped(repr(label)) for label in self._labels[:6])
        more = f", ... {self.size:,} in all" if self.size > 6 else ""
        return f"Finite({self.name!r}, [{shown}{more}])"


def _plain(labels: Iterable[object]) -> tuple[object, ...]:
    """The labels, with Python's numbers and text for NumPy's, and a tuple for an array's row."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind not in "mM":  # Times would become ints.
        rows = alignment.plain(labels, "the labels").tolist()
        labels = map(tuple, rows) if labels.ndim == 2 else rows
    listed: tuple[Any, ...] = tuple(islice(labels, limits.ELEMENTS.most + 1))
    kinds = {k for k in set(map(type, listed)) if issubclass(k, np.generic)}
    if not (kinds := kinds - {np.datetime64, np.timedelta64}):
        return listed
    return tuple(label.item() if type(label) in kinds else label for label in listed)


Unit: TypeAlias = tuple[()]

I = Finite[Unit]("I", [()])
"""The unit of the tensor: no wire at all."""


def as_product(ob: SomeOb) -> Product[Any, Any] | None:
    """The product that `ob` is, or is a sub-object of."""
    whole = ob.whole if isinstance(ob, Sub) else ob
    return whole if isinstance(whole, Product) else None
