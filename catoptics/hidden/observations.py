"""Reading a user's observations into arrays. `None`, NaN and masked entries are missing."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

import numpy as np

from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.core.alignment import is_labelled
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError
from catoptics.core.objects import Ob, Product
from catoptics.core.scalars import Mask, Numbers, Positions, is_float, is_masked, numbers
from catoptics.core.tables import require_finite

O = TypeVar("O")


@dataclass(frozen=True)
class Observations(Generic[O]):
    """A row for each time: a position in a finite set, or the coordinates of a point."""

    space: Ob[O]
    values: Numbers
    """They are 0 where they are missing."""
    present: Mask

    def __len__(self) -> int:
        return len(self.values)

    def at(self, time: int) -> O:
        if self.space.size is not None:
            return self.space.label(self.values[time])
        row = zip(self.values[time].tolist(), self.present[time], strict=True)
        return nested(self.space, [x if is_present else None for x, is_present in row])


def read(space: Ob[O], given: object, place: Callable[[int], str]) -> Observations[O]:
    """`place` names a time in an error."""
    if isinstance(given, Mapping | Set) or not isinstance(given, Iterable):
        raise ModelError(f"observations come in order, as in a list, not as {clipped(repr(given))}")
    [given] = in_order(space, [given], axes=2)
    if is_labelled(given):  # Its index holds the times, which are taken in the order given.
        given = given.to_numpy()
    if isinstance(given, np.matrix):
        given = np.asarray(given)
    is_array = isinstance(given, np.ndarray) and given.ndim
    rows = cast(Numbers, given) if is_array else in_order(space, _listed(given), axes=1)
    if not len(rows):
        raise ModelError("a sequence needs at least one observation. None marks a missing one")
    return (_points if space.size is None else _labels)(space, rows, place)


def in_order(space: Ob[O], items: list[object], axes: int) -> list[object]:
    """Frames, or series that are one observation each, with their coordinates in one order.

    It is that of the space's factors where the labels name them, and otherwise that of the first.
    """
    if not any(hasattr(kind, "axes") for kind in set(map(type, items))):
        return items
    names = list(dict.fromkeys(_factor_names(space)))
    orders, found = {frozenset(names): names}, list[object]()
    for item in items:
        if is_labelled(item) and len(item.axes) == axes:
            labels = item.axes[-1].tolist()
            if len(set(labels)) == len(labels):
                order = orders.setdefault(frozenset(labels), labels)
                item = item.to_numpy()[..., list(map(labels.index, order))]
        found.append(item)
    return found


def _factor_names(space: Ob[O]) -> list[object]:
    if isinstance(space, Product):
        return _factor_names(space.left) + _factor_names(space.right)
    return [space.name]


def _listed(given: object) -> list[object]:
    if not np.iterable(given):
        raise ModelError(f"observations come in a sequence, and {given!r} is only one")
    return list(given)


def distinct(keys: Positions) -> tuple[Positions, Positions]:
    """The different integers, and which of them each key is. Close ones need no sorting."""
    least, most = int(keys.min()), int(keys.max())
    if most - least > len(keys):
        return np.unique(keys, return_inverse=True)
    shifted = keys.astype(np.int64) - least
    occurs = np.bincount(shifted) > 0
    return np.flatnonzero(occurs) + least, (occurs.cumsum() - 1)[shifted]


def groups(keys: Positions, present: Mask) -> list[Positions]:
    """The times, grouped by their key and by which coordinates are missing."""
    for column in present.reshape(len(keys), -1).T:
        if not column.all():
            _, keys = distinct(2 * keys + column)
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is np.ma.masked or value is absent


def _labels(
    space: Ob[O], rows: Sequence[object] | Numbers, place: Callable[[int], str]
) -> Observations[O]:
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (1,) and not isinstance(space, Product):
        rows = rows[:, 0]
    if isinstance(rows, np.ndarray) and rows.ndim == 1 and _are_integers(rows):
        kinds, codes = distinct(np.asarray(rows))
        labels = kinds.tolist()
    else:
        if isinstance(rows, np.ndarray):
            rows = list(map(tuple, rows.tolist())) if rows.ndim == 2 else rows.tolist()
        try:
            numbering = {label: k for k, label in enumerate(dict.fromkeys(rows))}
        except TypeError:
            rows = [_hashable(space, row, place(time)) for time, row in enumerate(rows)]
            return _labels(space, rows, place)
        labels = list(numbering)
        codes = np.fromiter(map(numbering.__getitem__, rows), np.int64, len(rows))
    if None in labels and None in space:
        raise ModelError(
            f"None may mean a missing observation or the element of {space}. Rename that element"
        )
    present = np.array([not _is_blank(space, label) for label in labels])
    [known], positions = present.nonzero(), np.zeros(len(labels), np.int64)
    positions[known] = space.positions(
        [labels[k] for k in known], lambda k: f", at {place(int((codes == known[k]).argmax()))}"
    )
    return Observations(space, positions[codes], present[codes])


def _hashable(space: Ob[O], row: object, place: str) -> object:
    """A row of an array or a frame is a tuple or its only entry."""
    label = None if row is np.ma.masked else row.tolist() if isinstance(row, np.ndarray) else row
    if isinstance(row, np.ndarray) and isinstance(label, list):
        label = label[0] if len(label) == 1 else tuple(label)
    try:
        hash(label)
    except TypeError:
        raise ModelError(f"{clipped(repr(row))} is not an element of {space}, at {place}") from None
    return label


def _is_blank(space: Ob[O], label: object) -> bool:
    """Whether it is missing, as a whole or in every part."""
    if isinstance(label, tuple) and label and label not in space:
        return all(_is_blank(space, part) for part in label)
    return _is_missing(label)


def _are_integers(array: Numbers) -> bool:
    return np.can_cast(array.dtype, np.int64) and not is_masked(array)


def _points(
    space: Ob[O], rows: Sequence[object] | Numbers, place: Callable[[int], str]
) -> Observations[O]:
    size = dimension(space)
    if isinstance(rows, np.ndarray) and is_masked(rows):
        rows = rows.tolist()
    values, present = _in_bulk(rows, size) or _one_by_one(space, rows, place)
    if is_float(values):
        present = present & (values == values)
        values = np.where(present, values, 0).astype(float, order="C")
    if values.dtype.kind not in "iu":
        require_finite(values.ravel(), "observation", lambda k: place(k // size))
    return Observations(space, values, np.ascontiguousarray(present))


def _in_bulk(rows: Sequence[object] | Numbers, size: int) -> tuple[Numbers, Mask] | None:
    """The coordinates, if they are all machine numbers and a time is missing only as a whole."""
    present = np.ones((len(rows), size), bool)
    if not isinstance(rows, np.ndarray):
        if set(map(type, rows)) & {np.ma.MaskedArray, type(np.ma.masked)}:
            return None
        present[[t for t, row in enumerate(rows) if row is None]] = False
        filler = next((row for row in rows if row is not None), [0] * size)
        rows = [filler if row is None else row for row in rows]
    with suppress(ValueError):  # The rows differ in shape.
        array = np.asarray(rows)
        is_flat = array.shape == present.shape or (array.ndim, size) == (1, 1)
        if array.dtype.kind in "iuf" and is_flat:
            return array.reshape(present.shape) * present, present
    return None


def _one_by_one(
    space: Ob[O], rows: Sequence[object] | Numbers, place: Callable[[int], str]
) -> tuple[Numbers, Mask]:
    size, flat = dimension(space), list[object]()
    for time, row in enumerate(rows):
        try:
            flat += _coordinates(space, row)
        except ModelError as fault:
            raise ModelError(f"{fault}, at {place(time)}") from None
    present = np.array([not _is_missing(x) for x in flat], bool)
    known = (x if is_present else 0 for x, is_present in zip(flat, present, strict=True))
    values = numbers(known, lambda k: place(k // size))
    return values.reshape(len(rows), size), present.reshape(len(rows), size)


def _coordinates(space: Ob[O], row: object) -> list[object]:
    """A point, nested as its space is or as a flat row. Any part of it may be missing."""
    if _is_missing(row):
        return [None] * dimension(space)
    if isinstance(row, np.ndarray):
        row = row.tolist()
    if isinstance(row, tuple | list):
        if len(row) == dimension(space) and not any(map(np.iterable, row)):
            return list(row)
        if isinstance(space, Product) and len(row) == 2:
            return _coordinates(space.left, row[0]) + _coordinates(space.right, row[1])
    return flattened(space, row)
