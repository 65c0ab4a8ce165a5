"""A q-function that is linear in features: `q(s, a) = prior + weights[a] @ features(s)`.

It is read as a table whose rows are computed, so exploration and targets serve it unchanged.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from random import Random
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from catoptics.core.scalars import Positions, Real
from catoptics.learning.errors import LearningError
from catoptics.learning.features import Active, Floats, Tiles, active
from catoptics.learning.guard import Guard
from catoptics.learning.observations import frozen
from catoptics.learning.table import FADED, Direction, QTable, approximator

A = TypeVar("A")
N = TypeVar("N", bound=np.generic)

_MARGIN = 20
"""A linear model starts within its guard's scale, so it needs less room than a network."""


class Uncounted(dict[A, int]):
    """A row that is computed is not kept, so it has no counts to read."""

    def __missing__(self, action: A) -> int:
        raise LearningError(
            "this exploration counts the visits to each state, and this learner keeps no states. "
            "Use EpsilonGreedy or Softmax"
        )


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
        self.actions, self.table.read = actions, None
        self.columns = None if actions == self.table.actions else self.table.places(actions)

    def values(self) -> tuple[float, ...]:
        table, columns = self.table, self.columns
        if table.read is not self:
            found = table.at(self.features)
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
        features: Callable[[Any], ArrayLike],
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
        self._last: dict[object, FeatureRow[Any]] = {}
        self._scratch: Floats = np.zeros(0)

    @property
    def weights(self) -> Floats:
        """A row for each of `actions`, and a column for each feature."""
        return self.q.reshape(len(self.actions), self.size)

    def row(self, state: object, actions: Sequence[A]) -> Any:
        # A state is met twice in a row: in a target, and then in a choice.
        try:
            key = state.tobytes() if type(state) is np.ndarray else frozen(state)
            row = self._last.get(key)
        except TypeError:
            key, row = object(), None
        if row is None:
            features = self._of(state)
            self.size, row = features.size, FeatureRow(self, features)
            self._last = {key: row}
            if features.squared_length > self.squared_length:
                self.guard.widen((features.squared_length / self.squared_length) ** 0.5)
                self.squared_length = features.squared_length
        if row.actions is not actions and row.actions != (legal := tuple(actions)):
            row.offer(legal)
        return row

    def places(self, actions: Sequence[object]) -> list[int]:
        """Where each action stands. Any that is new gets the initial weights."""
        if new := tuple(a for a in dict.fromkeys(actions) if a not in self.actions):
            length = (len(self.actions) + len(new)) * self.size
            q, updates = _padded(self.q, length), _padded(self.updates, length)
            if len(self.initial):
                q[len(self.q) :] = np.tile(self.initial, len(new))
            self.actions, self.q, self.updates = self.actions + new, q, updates
        return list(map(self.actions.index, actions))

    def at(self, features: Active) -> list[float]:
        """The estimate for each of `actions`."""
        sums = self.q.reshape(-1, self.size).take(features.positions, 1).dot(features.values)
        found: list[float] = (sums + self.prior if self.prior else sums).tolist()
        return found

    def estimates(self, state: object, actions: Sequence[A]) -> list[float]:
        features = self._of(state)
        known = dict(zip(self.actions, self.at(features), strict=True)) if self.actions else {}
        untried = self.initial[features.positions] @ features.values if len(self.initial) else 0
        return [known.get(action, self.prior + float(untried)) for action in actions]

    def _of(self, state: object) -> Active:
        features = active(self.features, state)
        if features.size != self.size and self.size:
            raise LearningError(
                f"the state {state!r} has {features.size} features, and there are weights for "
                f"{self.size}"
            )
        return features

    def traced(
        self, direction: Direction, share: float | Floats, decay: float
    ) -> tuple[Positions, Floats]:
        _, index, features = direction
        live, values = self.trace or (index[:0], features[:0])
        is_kept = abs(values := decay * values) > FADED / self.squared_length**0.5
        if len(self._scratch) != len(self.q):
            self._scratch = np.zeros(len(self.q))
        dense, live = self._scratch, live[is_kept]
        dense[live] = values[is_kept]
        before = dense[index]
        dense[index] = before + share * (1 - before.dot(features)) * features
        live = np.concatenate([live, index[before == 0]])
        values, dense[live] = dense[live], 0
        return live, values

    def move(self, trace: tuple[Positions, Floats], slope: Real) -> None:
        self.q[trace[0]] -= float(slope) * trace[1]

    def saved(self) -> dict[str, object]:
        return {
            **super().saved(),
            "features": described(self.features),
            "actions": self.actions,
            "weights": self.weights,
            "initial weights": self.initial,
            "counts": self.updates,
            "squared length": self.squared_length,
            "guard": asdict(self.guard),
        }

    def restore(self, saved: Mapping[str, Any]) -> None:
        super().restore(saved)
        require_same(saved["features"], self.features)
        self.actions, self.size = saved["actions"], saved["weights"].shape[1]
        self.q = saved["weights"].astype(float).reshape(len(self.actions) * self.size)
        self.updates = saved["counts"].astype(np.int64).reshape(self.q.shape)
        self.initial = saved["initial weights"]
        self.squared_length, self.guard = saved["squared length"], Guard(**saved["guard"])

    def adopt(self, features: Callable[[Any], ArrayLike], discount: float) -> None:
        """Go on under a learner with these settings."""
        require_same(described(self.features), features)
        self.features, self.guard.discount = features, discount
        self._last, self._scratch = {}, np.zeros(0)  # An interrupt may have left these half made.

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


def described(features: object) -> str:
    """As much as can be compared."""
    return repr(features) if isinstance(features, Tiles) else "a function"


def require_same(earlier: str, features: object) -> None:
    if earlier != described(features):
        raise LearningError(
            f"these weights were learned with {earlier} as features, not {described(features)}"
        )


def _estimate(wires: tuple[Any, tuple[Any, object]]) -> tuple[Direction, float]:
    table, (row, action) = wires
    _, positions, features, _ = row.features
    index = positions + table.actions.index(action) * table.size
    estimate = table.prior + float(table.q[index].dot(features))
    table.guard.check(estimate)
    return (table, index, features), estimate


linear = approximator(_estimate, "linear")
"""The approximator that is linear in features."""
