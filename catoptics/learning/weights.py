"""A q-function that is linear in features: `q(s, a) = prior + weights[a] @ features(s)`.

It is read as a table whose rows are computed, so exploration and targets serve it unchanged.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict
from random import Random
from typing import Generic, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from catoptics.core.scalars import Real
from catoptics.learning.errors import LearningError
from catoptics.learning.features import Active, Features, Floats, Tiles, active
from catoptics.learning.guard import Guard
from catoptics.learning.observations import frozen
from catoptics.learning.protocols import Loaded
from catoptics.learning.table import (
    FADED,
    Direction,
    Entry,
    QTable,
    Row,
    Trace,
    Uncounted,
    approximator,
)  # fmt: skip

A = TypeVar("A")
N = TypeVar("N", bound=np.generic)

_MARGIN = 4
"""On its policy, linear TD converges to estimates whose mean size is within the guard's scale."""


class FeatureRow(Generic[A]):
    """The `Row` of a state that is known by its features."""

    __slots__ = ("_values", "actions", "columns", "features", "table")
    picks: Mapping[object, int] = Uncounted()

    def __init__(self, table: Weights, features: Active) -> None:
        self.table, self.features = table, features
        self.actions: tuple[A, ...] = ()
        self.columns: list[int] | None = None
        """Where the legal actions stand among all, unless they are all."""
        self._values: tuple[float, ...] = ()

    def offer(self, actions: tuple[A, ...]) -> None:
        self.actions = actions
        self.columns = None if actions == self.table.actions else self.table.places(actions)

    def values(self) -> tuple[float, ...]:
        table, columns = self.table, self.columns
        if table.read is not self:
            _, positions, features, _ = self.features
            sums = table.q.reshape(-1, table.size).take(positions, 1).dot(features)
            found = (sums + table.prior if table.prior else sums).tolist()
            legal = found[: len(self.actions)] if columns is None else [found[k] for k in columns]
            table.read, self._values = self, tuple(legal)
        return self._values

    @property
    def q(self) -> dict[A, float]:
        return dict(zip(self.actions, self.values()))  # noqa: B905


class Weights(QTable):
    """The memory of a linear learner."""

    guard: Guard

    def __init__(
        self,
        prior: float,
        random: Random,
        features: Features,
        discount: float,
        initial: Sequence[float] = (),
    ) -> None:
        super().__init__(prior, random)
        self.features, self.initial = features, np.array(initial, float)
        self.guard = Guard(discount, abs(self.prior) + math.hypot(*initial), margin=_MARGIN)
        self.actions: tuple[object, ...] = ()
        """Those met so far. Each has a row of `weights`."""
        self.size = len(initial)
        """The number of features, once a state has been met."""
        self.q: Floats = np.zeros(0)
        """The weights, action by action."""
        self.updates = np.zeros(0, np.int64)
        self.read: object = None
        """A row whose estimates were computed since the last update, and so need not be again."""
        self._last: dict[object, FeatureRow[object]] = {}
        self._scratch: Floats = np.zeros(0)

    @property
    def weights(self) -> Floats:
        """A row for each of `actions`, and a column for each feature."""
        return self.q.reshape(len(self.actions), self.size)

    def row(self, state: object, actions: Sequence[A]) -> Row[A]:
        # A state is met twice in a row: in a target, and then in a choice.
        try:
            key = state.tobytes() if type(state) is np.ndarray else frozen(state)
            row = self._last.get(key)
        except TypeError:
            key, row = object(), None
        if row is None:
            features = active(self.features, state)
            if features.size != self.size and self.size:
                raise LearningError(
                    f"the state {state!r} has {features.size} features, and there are weights for "
                    f"{self.size}"
                )
            self.size, row = features.size, FeatureRow(self, features)
            self._last = {key: row}
            if features.squared_length > self.squared_length:
                self.guard.widen((features.squared_length / self.squared_length) ** 0.5)
                self.squared_length = features.squared_length
        if row.actions is not actions and row.actions != (legal := tuple(actions)):
            row.offer(legal)
        self.read = None
        return cast(Row[A], row)  # It has all that exploration and targets read.

    def peek(self, state: object, actions: Sequence[A]) -> Row[A]:
        other = copy(self)  # It shares the weights, which `row` replaces and never changes.
        other.guard, other._last = copy(self.guard), {}
        return other.row(state, actions)

    def places(self, actions: Sequence[object]) -> list[int]:
        """Where each action stands. Any that is new gets the initial weights."""
        if new := tuple(a for a in dict.fromkeys(actions) if a not in self.actions):
            length = (len(self.actions) + len(new)) * self.size
            q, updates = _padded(self.q, length), _padded(self.updates, length)
            if len(self.initial):
                q[len(self.q) :] = np.tile(self.initial, len(new))
            self.actions, self.q, self.updates = self.actions + new, q, updates
        return list(map(self.actions.index, actions))

    def traced(self, direction: Direction, share: float | Floats, decay: float) -> Trace:
        _, index, features = direction
        [(_, live, values)] = self.trace or [(self, index[:0], features[:0])]
        is_kept = abs(values := decay * values) > FADED / self.squared_length**0.5
        if len(self._scratch) != len(self.q):
            self._scratch = np.zeros(len(self.q))
        dense, live = self._scratch, live[is_kept]
        dense[live] = values[is_kept]
        before = dense[index]
        dense[index] = before + share * (1 - before.dot(features)) * features
        live = np.concatenate([live, index[before == 0]])
        values, dense[live] = dense[live], 0
        return [(self, live, values)]

    def saved(self) -> dict[str, object]:
        return {
            **super().saved(),
            "features": _described(self.features),
            "actions": self.actions,
            "weights": self.weights,
            "initial weights": self.initial,
            "counts": self.updates,
            "squared length": self.squared_length,
            "guard": asdict(self.guard),
        }

    def restore(self, saved: Loaded) -> None:
        super().restore(saved)
        if (earlier := saved["features"]) != (now := _described(self.features)):
            raise LearningError(f"these weights were learned with {earlier} as features, not {now}")
        self.actions, self.size = saved["actions"], saved["weights"].shape[1]
        self.q = saved["weights"].astype(float).reshape(len(self.actions) * self.size)
        self.updates = saved["counts"].astype(np.int64).reshape(self.q.shape)
        self.initial = saved["initial weights"]
        self.squared_length = saved["squared length"]
        self.guard = Guard(**saved["guard"] | {"discount": self.guard.discount})

    def __repr__(self) -> str:
        return f"<Weights of {self.size:,} features, after {self.step - 1:,} choices>"


def checked_weights(given: ArrayLike) -> tuple[float, ...]:
    with suppress(TypeError, ValueError):
        if (weights := np.asarray(given, float)).ndim == 1 and np.isfinite(weights).all():
            return tuple(weights.tolist())
    raise LearningError(f"initial_weights must be a finite number for each feature, not {given!r}")


def _padded(array: NDArray[N], length: int) -> NDArray[N]:
    longer = np.zeros(length, array.dtype)  # Pages that are never written take no memory.
    longer[: len(array)] = array
    return longer


def _described(features: object) -> str:
    """As much as can be compared."""
    return repr(features) if isinstance(features, Tiles) else "a function"


def _estimate(wires: tuple[QTable, Entry]) -> tuple[Direction, Real]:
    table, (row, action) = cast("tuple[Weights, tuple[FeatureRow[object], object]]", wires)
    table.read = None  # An update follows.
    _, positions, features, _ = row.features
    index = positions + table.actions.index(action) * table.size
    estimate = table.prior + float(table.q[index].dot(features))
    table.guard.check(estimate)
    return (table, index, features), estimate


linear = approximator(_estimate, "linear")
"""The approximator that is linear in features."""
