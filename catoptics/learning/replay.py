"""Experience replay: the latest steps, from which samples of several steps are drawn.

>>> replay = Replay(capacity=10)
>>> replay.add(([0], 0), 1, ([1], [True]), follows=False)
>>> replay.add(([1], 0), 4, ([2], [True]), follows=True)
>>> ((rewards, discounts), (reached, _)), _ = replay.at(np.array([0, 1]), n=5, discount=0.5)
>>> rewards.tolist(), discounts.tolist(), reached.tolist()
([3.0, 4.0], [0.25, 0.5], [[2.0], [2.0]])
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from catoptics.core.scalars import Positions
from catoptics.learning.samples import Sample, targets

Vectors: TypeAlias = NDArray[np.float32]
Reached: TypeAlias = tuple[Vectors, NDArray[np.bool_]]
"""A next state, and which actions are legal there. If none is, it has no future."""
Entries: TypeAlias = tuple[Vectors, Positions]
"""States, and the position of the action that was taken in each."""


class Replay:
    """A ring of steps, which grows as it fills."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self._added = capacity, 0
        self._steps: NDArray[np.void] = np.empty(0, [])

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(
        self, entry: tuple[Vectors, int], reward: float, reached: Reached, follows: bool
    ) -> None:
        """Keep a step. If it `follows`, samples may run on into it from the step before."""
        k = self._added % self.capacity
        if k == len(self._steps):
            kept = self._steps if k else np.empty(0, _layout(*map(len, reached)))
            self._steps = np.append(kept, np.zeros(min(k + 1, self.capacity - k), kept.dtype))
        self._steps[k] = *entry, reward, *reached, False
        self._added += 1
        if follows and self.capacity > 1:
            self._steps["is_followed"][k - 1] = True

    def terminate(self) -> None:
        """The last step turns out to have no future."""
        self._steps["legal"][(self._added - 1) % self.capacity] = False

    def at(self, first: Positions, n: int, discount: float) -> tuple[Sample[Reached], Entries]:
        """From each of these positions, the composite of up to `n` steps, and where it starts.

        A composite of sampled transitions is one too: its reward is K of it applied to 0, and its
        discount is the product of theirs. One that stops short is padded with identities.
        """
        steps, last, goes_on = self._steps, first, np.ones(first.shape, bool)
        path: list[Any] = []
        for k in range(n):
            if k:
                goes_on = goes_on & steps["is_followed"][last]
                last = (last + goes_on) % self.capacity
            path.append(((steps["reward"][last] * goes_on, np.where(goes_on, discount, 1)), None))
        payoff = targets(path, lambda _: 0)[0], np.prod([each for (_, each), _ in path], axis=0)
        reached = steps["reached"][last], steps["legal"][last]
        return (payoff, reached), (steps["state"][first], steps["action"][first])

    def saved(self) -> dict[str, NDArray[np.generic]]:
        """A column for each field, with the oldest step first."""
        steps = np.roll(self._steps[: len(self)], -self._added)
        return {name: steps[name] for name in steps.dtype.names or ()}

    def restore(self, saved: Mapping[str, NDArray[np.generic]]) -> None:
        """Take the latest of those steps that fit."""
        if saved:
            self._added = min(len(saved["state"]), self.capacity)
            layout = _layout(saved["state"].shape[1], saved["legal"].shape[1])
            self._steps = np.zeros(self._added, layout)
            for name, *_ in layout:
                self._steps[name] = saved[name][-self._added :]


def _layout(inputs: int, actions: int) -> list[tuple[str, type, tuple[int, ...]]]:
    return [
        ("state", np.float32, (inputs,)),
        ("action", np.int32, ()),
        ("reward", np.float64, ()),
        ("reached", np.float32, (inputs,)),
        ("legal", np.bool_, (actions,)),
        ("is_followed", np.bool_, ()),
    ]
