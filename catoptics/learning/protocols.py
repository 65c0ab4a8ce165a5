"""What a `Learner` may add to its five methods: to generalise, be random and be saved."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from catoptics.effects import Learner

if TYPE_CHECKING:
    from gymnasium import Space

A = TypeVar("A")
M = TypeVar("M")
S = TypeVar("S")
A_contra = TypeVar("A_contra", contravariant=True)
M_contra = TypeVar("M_contra", contravariant=True)
S_contra = TypeVar("S_contra", contravariant=True)

Saved: TypeAlias = Mapping[str, object]
"""Each value is a NumPy array of numbers, or plain data: None, a number, a string, a state or an
action of the task, or a tuple, list or dictionary of plain data. Each comes back as it was."""
Loaded: TypeAlias = Mapping[str, Any]
"""The same, to the learner that wrote it and so knows the type of each value."""


@dataclass(frozen=True)
class Task(Generic[S, A]):
    """What a learner may know before its first step."""

    space: Space[object]
    """The environment's observations, before any abstraction."""
    actions: Sequence[A]
    """All of them, legal or not, in a fixed order."""
    vector: Callable[[S], NDArray[np.float64]]
    """A state as a new flat array of finite numbers. Whatever is discrete becomes one-hot."""
    size: int | None
    """The length of that array. Under an abstraction, only the first state tells."""
    steps: int
    """The count of steps at which this run is to stop, those of a resumed run included."""


@runtime_checkable
class Generalising(Protocol[M, S, A]):
    """A learner that needs no row for each state.

    `train` shows it each observation as the environment gave it, or a simulator's label, or what an
    abstraction makes of those. It refuses one that is not finite, and keeps none. An environment
    may reuse an array, so the learner copies what it keeps.
    """

    @property
    def generalises(self) -> bool:
        """If false, `train` treats the learner as a table."""
        ...

    def prepared(self, task: Task[S, A], /) -> Learner[M, S, A]:
        """The learner that will run. Raise `LearningError` if the task does not suit it."""
        ...


@runtime_checkable
class Stochastic(Protocol[M_contra, S_contra, A_contra]):
    """A learner whose result is a random policy, and not the greedy one of its estimates."""

    def chances(
        self, memory: M_contra, state: S_contra, actions: Sequence[A_contra], /
    ) -> Sequence[float]:
        """The probability of each of the legal `actions`. It must leave the memory as it is."""
        ...


@runtime_checkable
class Saving(Protocol[M]):
    """A learner whose results can be saved. These are asked of the prepared learner.

    If it generalises, `resume=` hands its memory over in the same way, so that the fit is checked.
    """

    def saved(self, memory: M, /) -> Saved:
        """All that a run needs to go on from between two episodes."""
        ...

    def restored(self, saved: Saved, random: Random, /) -> M:
        """That memory again. Raise `LearningError` if it does not fit this learner."""
        ...
