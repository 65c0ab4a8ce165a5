"""Observations and their spaces: as keys, as numbers, and as plain data.

>>> frozen({"goal": np.array([3, 1]), "carrying": np.int64(0)})
(('carrying', 0), ('goal', (3, 1)))
"""

from __future__ import annotations

from collections.abc import Mapping
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from catoptics.learning.errors import LearningError

if TYPE_CHECKING:
    from gymnasium import Space


def require_finite(observation: object) -> None:
    if not _is_finite(observation):
        raise LearningError(f"the observation {observation!r} holds a number that is not finite")


def _is_finite(part: object) -> bool:
    if isinstance(part, np.ndarray):
        if part.dtype.kind != "f":
            return True
        # For a short array, this is several times as fast as NumPy's own test.
        is_quick = part.ndim == 1 and len(part) < 50 and isfinite(sum(part.tolist()))
        return is_quick or bool(np.isfinite(part).all())
    if isinstance(part, tuple | list | Mapping):
        return all(map(_is_finite, part.values() if isinstance(part, Mapping) else part))
    return not isinstance(part, float | np.floating) or isfinite(part)


def outline_of(space: Space[object]) -> list[object]:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict):
        return [[key, outline_of(part)] for key, part in space.items()]
    if isinstance(space, spaces.Tuple):
        return list(map(outline_of, space.spaces))
    ranges = (getattr(space, name, None) for name in ("n", "nvec", "start", "low", "high"))
    return [np.asarray(each).tolist() for each in ranges]


def is_discrete(space: Space[object]) -> bool:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.values() if isinstance(space, spaces.Dict) else space.spaces
        return all(map(is_discrete, parts))
    return space.dtype is not None and space.dtype.kind in "biuU"


def frozen(observation: object) -> object:
    """An observation as a hashable value."""
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    if isinstance(observation, tuple | list):
        return tuple(map(frozen, observation))
    if isinstance(observation, Mapping):
        return tuple((key, frozen(observation[key])) for key in sorted(observation))
    return observation
