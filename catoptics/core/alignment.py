"""Reading a user's array. Labels are obeyed or refused, and only plain row numbers are positions.

>>> import pandas
>>> from catoptics import Finite
>>> Level = Finite[str]("Level", ["low", "high"])
>>> vector(pandas.Series({"high": 9, "low": 1}), "the reward", Level).tolist()
[1, 9]
"""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import reduce
from itertools import permutations
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.core.scalars import Numbers, Positions, is_masked

Index: TypeAlias = Any
"""The labels along one axis of a series or a frame. pandas has no types of its own."""

_BY_POSITION = "To read it by position, give its .to_numpy()"
_MOST_LEVELS = 4
"""Levels of an index up to which every order of them is tried."""


class Axis(Protocol):
    """What alignment needs of a finite object."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[object]: ...
    def __contains__(self, element: object) -> bool: ...
    def positions(self, labels: Sequence[Any], /) -> Positions: ...
    def sides(self) -> Sequence["Axis"]: ...


class Labelled(Protocol):
    """A pandas series or frame."""

    @property
    def axes(self) -> Sequence[Index]: ...
    def to_numpy(self) -> Numbers: ...


def is_labelled(given: object) -> TypeGuard[Labelled]:
    return hasattr(given, "axes") and hasattr(given, "to_numpy")


def plain(given: object, what: str) -> Numbers:
    """An array whose axes have no labels to match, so that it may carry none, and no mask."""
    array, indexes = _parts(given, what)
    for index in indexes:
        if len(index) > 1 and not is_counting(index):
            raise ModelError(
                f"{what} has labels, such as {index.tolist()[0]!r}, and there are no elements to "
                f"match them to. {_BY_POSITION}"
            )
    return _unmasked(array, what)


def vector(given: object, what: str, ob: Axis) -> Numbers:
    """An array over `ob`, in its order wherever it has labels. A mask stays on it.

    Over a product, a frame has a row for each element on the left, and a column for each on the
    right.
    """
    array, indexes = _parts(given, what)
    if len(indexes) == 2:
        if ob.sides() and (1 not in array.shape or array.shape == tuple(map(len, ob.sides()))):
            return _table(array, indexes, what, ob.sides())
        if 1 not in array.shape:
            return array
        array, indexes = array.ravel(), [max(indexes, key=len)]
    return array[order(indexes[0], what, ob)] if indexes else array


def matrix(given: object, what: str, rows: Axis, columns: Axis) -> Numbers:
    """An array with a row for each element of one object, and a column for each of another."""
    array, indexes = _parts(given, what)
    return _unmasked(
        _table(array, indexes, what, (rows, columns)) if len(indexes) == 2 else array, what
    )


def shape(given: object, what: str) -> tuple[int, ...]:
    return _parts(given, what)[0].shape


def _unmasked(array: Numbers, what: str) -> Numbers:
    """A bare array. What lies under a mask was never meant to be read."""
    if is_masked(array):
        at = np.argwhere(np.ma.getmaskarray(array))[0].tolist()
        raise ModelError(
            f"entry {at} of {what} is masked. Say what it stands for, with .filled(value)"
        )
    return np.asarray(array)


def _parts(given: object, what: str) -> tuple[Numbers, Sequence[Index]]:
    """The entries, with any mask, and the labels of each axis if it has them."""
    if isinstance(given, np.ndarray):
        return given if is_masked(given) else np.asarray(given), ()
    if hasattr(given, "dims") and hasattr(given, "to_pandas") and hasattr(given, "to_series"):
        given = given.to_pandas() if len(given.dims) == 2 else given.to_series()  # xarray's.
    if is_labelled(given):
        return given.to_numpy(), given.axes
    if isinstance(given, Mapping | Set) or hasattr(given, "columns"):
        raise ModelError(f"{what} must be a list or an array, not a {type(given).__name__}")
    if hasattr(given, "toarray"):
        return given.toarray(), ()
    if isinstance(given, Sequence) and any(hasattr(k, "__len__") for k in set(map(type, given))):
        if all(is_labelled(row) and len(row.axes) == 1 for row in given):
            return _parts(sys.modules["pandas"].DataFrame(list(given)), what)
        for row in given:
            if np.iterable(row) and not isinstance(row, str):
                plain(row, f"a row of {what}")
    try:
        return np.asarray(given, dtype=None if hasattr(given, "dtype") else object), ()
    except ValueError:
        raise ModelError(f"the rows of {what} differ in shape") from None


def _table(array: Numbers, indexes: Sequence[Index], what: str, obs: Sequence[Axis]) -> Numbers:
    """A frame's entries in order. It may lie on its side, if its labels or their names say so."""
    sizes = tuple(map(len, obs))
    if _is_swapped([index.name for index in indexes], obs):
        array, indexes = array.T, indexes[::-1]
    if array.shape != sizes and all(map(is_counting, indexes)):
        return array
    if not all(map(_fits, indexes, obs)) and all(map(_fits, indexes[::-1], obs)):
        array, indexes = array.T, indexes[::-1]
    orders = [order(index, what, ob) for index, ob in zip(indexes, obs, strict=True)]
    if all(map(_is_increasing, orders)):
        return array
    if obs[0] == obs[1] and any(_found(index, obs[0]) is None for index in indexes):
        raise ModelError(
            f"one axis of {what} has labels, and the other has numbers, which may follow the "
            f"order of those labels or that of {obs[0]}. Label both"
        )
    return array[np.ix_(*orders)]


def order(index: Index, what: str, ob: Axis) -> Positions:
    """For each element of `ob`, its place along an axis."""
    found = _found(index, ob)
    if is_counting(index):
        if found is not None and len(found) == len(ob) and not _is_increasing(found):
            raise ModelError(
                f"the index 0, 1, ... of {what} may mean positions or elements of {ob}, "
                "whose order is another. Give an array or a mapping"
            )
        return np.arange(len(index))
    if found is None:
        spellings = set(map(str, ob))
        strangers = [label for label in index.tolist() if label not in ob]
        stranger = next((x for x in strangers if str(x) not in spellings), strangers[0])
        raise ModelError(
            f"{stranger!r} is not an element of {ob}, yet it labels {what}. {_BY_POSITION}"
        )
    counts = np.bincount(found, minlength=len(ob))
    if counts.max() > 1:
        [(label, _)] = Counter(index.tolist()).most_common(1)
        raise ModelError(f"{label!r} labels {what} more than once")
    if counts.min() == 0:
        raise ModelError(f"{what} has no entry for {list(ob)[counts.argmin()]!r}")
    return np.argsort(found)


def _fits(index: Index, ob: Axis) -> bool:
    return len(index) == len(ob) and (is_counting(index) or _found(index, ob) is not None)


def _found(index: Index, ob: Axis) -> Positions | None:
    """The position of each label, if all are elements."""
    if index.nlevels == 1:
        return _positions(index.tolist(), ob)
    levels = [index.get_level_values(k).tolist() for k in range(index.nlevels)]
    if _is_swapped(index.names, ob.sides()):
        levels.reverse()
    if (found := _joined(levels, ob)) is not None or len(levels) > _MOST_LEVELS:
        return found
    # `unstack` reverses the levels, so another order serves if it is the only one that fits.
    fits = [fit for each in permutations(levels) if (fit := _joined(each, ob)) is not None]
    return fits[0] if len(fits) == 1 else None


def _joined(levels: Sequence[list[object]], ob: Axis) -> Positions | None:
    """Levels as the labels `(x, y, z)`, or else `((x, y), z)`."""
    found = _positions(list(zip(*levels, strict=True)), ob)
    if found is None and len(levels) > 2:
        return _positions(reduce(lambda xs, ys: list(zip(xs, ys, strict=True)), levels), ob)
    return found


def _positions(labels: Sequence[object], ob: Axis) -> Positions | None:
    """A label may be spelled as its element is: a file's header gives `"3"` for `3`."""
    if all(label in ob for label in labels):
        return ob.positions(labels)
    if ob.sides() and isinstance(labels[0], tuple):
        return None
    spelled = {str(element): position for position, element in enumerate(ob)}
    if len(spelled) == len(ob) and all(str(label) in spelled for label in labels):
        return np.array([spelled[str(label)] for label in labels])
    return None


def is_counting(index: Index) -> bool:
    """Whether the labels are 0, 1, 2, ..., as numbers or as a file's header has them."""
    if index.dtype.kind in "iu":
        return np.array_equal(index, np.arange(len(index)))
    return all(isinstance(label, str) and label == str(k) for k, label in enumerate(index))


def _is_increasing(positions: Positions) -> bool:
    return bool((positions[1:] > positions[:-1]).all())


def _is_swapped(names: Sequence[object], obs: Sequence[Axis]) -> bool:
    """Whether two axes are named after each other's objects."""
    given, wanted = ([str(name).casefold() for name in each] for each in (names, obs))
    return given != wanted and given == wanted[::-1]
