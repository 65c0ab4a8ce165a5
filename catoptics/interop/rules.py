"""A table given by rules with wildcards, of which a later one overrides an earlier one.

The rules are kept as they are written. A wildcard is expanded only where it leaves something other
than 0, and rewards are only ever looked up.
"""

from array import array
from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import Numbers, Positions

ANY = -1

ENTRIES = limits.Limit(
    30_000_000, "entries", "Build a model of this size from its factors, with Mark and stage."
)


class Rules:
    def __init__(self, what: str, shape: Sequence[int]) -> None:
        self._what, self.shape = what, tuple(shape)
        self._padded = tuple(size + 1 for size in shape)
        limits.POSITIONS.check(prod(self._padded), f"Numbering {what}")
        self._places, self._values, self._origins = array("q"), array("d"), array("q")

    def add(self, place: Sequence[int], value: float, origin: int) -> None:
        self._places.extend(place)
        self._values.append(value)
        self._origins.append(origin)

    def add_all(
        self, head: Sequence[int], tails: Positions, values: Numbers, origins: Positions
    ) -> None:
        """Rules whose places begin alike, and end with the rows of `tails`."""
        ENTRIES.check(len(self._values) + len(values), f"Reading {self._what}")
        heads = np.broadcast_to(np.array(head, np.int64), (len(values), len(head)))
        self._places.frombytes(np.hstack([heads, tails], dtype=np.int64).tobytes())
        self._values.frombytes(values.astype(float).tobytes())
        self._origins.frombytes(origins.astype(np.int64).tobytes())

    @cached_property
    def _rules(self) -> Positions:
        return np.array(self._places, np.int64).reshape(-1, len(self.shape)).T

    @cached_property
    def _patterns(self) -> list[tuple[Positions, Positions, Positions]]:
        """For each pattern of wildcards: its fixed axes, its rules' keys, and the last of each."""
        found, is_fixed = [], self._rules != ANY
        codes = (1 << np.arange(len(self.shape))) @ is_fixed
        for code in np.unique(codes):
            members = np.flatnonzero(codes == code)[::-1]
            keys, lasts = np.unique(self._keys(self._rules[:, members]), return_index=True)
            found.append((is_fixed[:, members[:1]], keys, members[lasts]))
        return found

    def _keys(self, places: Positions) -> Positions:
        return np.asarray(np.ravel_multi_index(tuple(places + 1), self._padded))

    def _last(self, places: Positions) -> Positions:
        """The last rule that covers each column of `places`, or -1."""
        winners = np.full(places.shape[1], -1)
        for is_fixed, keys, rules in self._patterns:
            wanted = self._keys(np.where(is_fixed, places, ANY))
            found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            winners = np.maximum(winners, np.where(keys[found] == wanted, rules[found], -1))
        return winners

    def at(self, places: Positions) -> Numbers:
        """The entries at the columns of `places`. Where no rule says, an entry is 0."""
        return np.append(self._values, 0)[self._last(places)]

    def names(self, axis: int) -> bool:
        """Whether some rule has no wildcard there."""
        return bool((self._rules[axis] != ANY).any())

    def origin(self, row: Sequence[int]) -> int | None:
        """Where the last rule that bears on a row was written."""
        heads = self._rules[: len(row)]
        [bearing] = np.nonzero(((heads == ANY) | (heads == np.array(row)[:, None])).all(axis=0))
        return self._origins[bearing[-1]] if len(bearing) else None

    def entries(self) -> tuple[Positions, Numbers]:
        """The places of the entries that are not 0, in order, and those entries."""
        is_live = self._last(self._rules) == np.arange(len(self._values))
        rules = self._rules[:, is_live & (np.array(self._values) != 0)]
        sizes = np.where(rules == ANY, np.array(self.shape)[:, None], 1)
        ENTRIES.check(sizes.prod(axis=0, dtype=float).sum(), f"Writing out {self._what}")
        for axis, size in enumerate(self.shape):
            rules = rules.repeat(np.where(rules[axis] == ANY, size, 1), axis=1)
            is_open = rules[axis] == ANY
            rules[axis, is_open] = np.arange(is_open.sum()) % size
        places = rules[:, np.unique(self._keys(rules), return_index=True)[1]]
        values = self.at(places)
        return places[:, values != 0], values[values != 0]
