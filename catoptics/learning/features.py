"""Features of a state, in which a q-function is linear.

>>> from gymnasium.spaces import Box
>>> tiles = Tiles(Box(0, 1, (1,)), tilings=2, tiles=2)
>>> tiles([0.1]).tolist(), tiles([0.4]).tolist()
([1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 0])
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Never, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from catoptics.core.scalars import Positions, require_count
from catoptics.learning.errors import LearningError

if TYPE_CHECKING:
    from gymnasium import Space

O = TypeVar("O")

Floats: TypeAlias = NDArray[np.float64]
Features: TypeAlias = Callable[[Never], ArrayLike]
"""`Tiles`, or any function from a state to a list of numbers."""

_MOST_TILES = 20_000_000
_UNBOUNDED = 1e30
"""Some environments write infinity as the largest 32-bit float."""


class Active(NamedTuple):
    """A vector of features, by those that are not zero."""

    size: int
    positions: Positions
    values: Floats
    squared_length: float


def active(features: Features, state: object) -> Active:
    if type(features) is Tiles:
        return features.active(state)
    given = cast(Callable[[object], ArrayLike], features)(state)
    try:
        vector = np.asarray(given, float)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.ndim != 1 or not len(vector):
        raise LearningError(f"the features of {state!r} are {given!r}, not a flat list of numbers")
    [positions] = vector.nonzero()
    values = vector[positions]
    if not math.isfinite(squared_length := float(np.vdot(values, values))):
        raise LearningError(
            f"the features of {state!r} are {given!r}, which are not all finite, or are huge"
        )
    return Active(len(vector), positions, values, squared_length)


class Tiles:
    """Tile coding: several grids over a box, each shifted by part of a tile.

    A state has the feature 1 for the tile that holds it in each grid. `tiles` is how many span each
    coordinate, as one number or one for each. `low` and `high` replace the bounds of the space, and
    a state beyond them counts as on the edge.
    """

    def __init__(
        self,
        space: Space[O],
        tilings: int = 8,
        tiles: int | Sequence[int] = 8,
        *,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
    ) -> None:
        from gymnasium.spaces import Box

        if not isinstance(space, Box):
            raise LearningError(
                f"tiles cover a Box, such as env.observation_space, and {space!r} is none. "
                "For other states, give features= a function of your own"
            )
        self.tilings = require_count(tilings, "tilings", 1, LearningError)
        counts = _for_each(space.shape, tiles, "tiles", object)
        self.tiles = [require_count(count, "tiles", 1, LearningError) for count in counts]
        self.low = _for_each(space.shape, space.low if low is None else low, "low", float)
        self.high = _for_each(space.shape, space.high if high is None else high, "high", float)
        for k, (least, most) in enumerate(zip(self.low, self.high, strict=True)):
            if not -_UNBOUNDED < least < most < _UNBOUNDED:
                fault = "is unbounded" if least < most else "has no width"
                raise LearningError(
                    f"coordinate {k} of the space {fault}: it runs from {least:g} to {most:g}. "
                    "Give Tiles low= and high=, the range to cover in each coordinate"
                )
        # A grid that is shifted needs one more tile in each coordinate.
        self.size = self.tilings * math.prod(count + 1 for count in self.tiles)
        if max(self.size, self.tilings**2 * sum(self.tiles)) > _MOST_TILES:
            raise LearningError(
                f"{self.tilings} tilings of {len(self.tiles)} coordinates have {self.size:,} "
                "tiles, which is too many. Lower tiles= or tilings=, or use a network"
            )

    def __call__(self, state: ArrayLike) -> NDArray[np.int64]:
        vector = np.zeros(self.size, np.int64)
        vector[self.active(state).positions] = 1
        return vector

    def active(self, state: object) -> Active:
        """The same features, without their zeros."""
        positions, ones, axes = self._layout
        try:
            for x, (low, scale, last, shares) in zip(
                np.asarray(state).ravel().tolist(), axes, strict=True
            ):
                cell = (x - low) * scale
                positions = (
                    positions + shares[0 if cell < 0 else last if cell > last else int(cell)]
                )
        except (TypeError, ValueError):
            raise LearningError(
                f"the tiles cover {len(axes)} coordinates, and the state {state!r} is not a "
                "number for each"
            ) from None
        return Active(self.size, positions, ones, self.tilings)

    @cached_property
    def _layout(self) -> tuple[Positions, Floats, list[tuple[float, float, int, Positions]]]:
        """The grids' edges cut each coordinate into cells. A cell adds its share to each position.

        Grids are shifted by 1, 3, 5, ... cells in turn, so that they do not line up on a diagonal.
        """
        grids, stride, axes = np.arange(self.tilings), 1, []
        for k, (low, high, count) in enumerate(zip(self.low, self.high, self.tiles, strict=True)):
            cells, shifts = count * self.tilings, grids * (2 * k + 1) % self.tilings
            shares = (np.arange(cells)[:, None] + shifts) // self.tilings * stride
            axes.append((low, cells / (high - low), cells - 1, shares))
            stride *= count + 1
        return grids * stride, np.ones(self.tilings), axes

    def __repr__(self) -> str:
        return (
            f"Tiles(tilings={self.tilings}, tiles={self.tiles}, low={self.low}, high={self.high})"
        )


def _for_each(shape: tuple[int, ...], given: ArrayLike, name: str, kind: type) -> list[float]:
    try:
        each: list[float] = np.broadcast_to(np.asarray(given, kind), shape).ravel().tolist()
    except (TypeError, ValueError):
        raise LearningError(
            f"{name} must be one number, or one for each coordinate of a space of shape {shape}, "
            f"not {given!r}"
        ) from None
    return each
