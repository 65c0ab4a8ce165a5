"""What a learner asks of a network, the default one, and its weights. None of this loads JAX.

>>> [weights.shape for weights, _ in MLP((8,)).initial(seed=0, inputs=4, outputs=2)]
[(4, 8), (8, 2)]
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from typing import TYPE_CHECKING, Never, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from catoptics.core.inputs import require_function
from catoptics.core.scalars import require_count
from catoptics.learning.errors import LearningError
from catoptics.learning.guard import Guard
from catoptics.learning.replay import Vectors
from catoptics.learning.table import QTable

if TYPE_CHECKING:
    from jax import Array

Layers: TypeAlias = list[tuple[NDArray[np.float32], NDArray[np.float32]]]
Optimiser: TypeAlias = Callable[["Array"], object]
"""From a step size to Optax's rule, as `optax.adam` is. The rule itself would not pickle."""

_WINDOW, _LARGE, _NARROW = 128, 10, 0.02


@runtime_checkable
class Network(Protocol):
    """A JAX function of parameters and an input, and a way to draw its first parameters."""

    def initial(self, seed: int, inputs: int, outputs: int, /) -> object:
        """Any tree of arrays, for vectors of these lengths."""
        ...

    def __call__(self, parameters: Never, x: Array, /) -> Array:
        """A number for each action, from one state as a flat vector."""
        ...


@dataclass(frozen=True)
class MLP:
    """A multilayer perceptron. Each hidden layer is normalised to a mean square of 1, then ReLU."""

    hidden: Sequence[int] = (64, 64)

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, Sequence):
            raise LearningError(
                f"hidden lists the layers' widths, as (64, 64), not {self.hidden!r}"
            )
        widths = (require_count(n, "a layer's width", 2, LearningError) for n in self.hidden)
        object.__setattr__(self, "hidden", tuple(widths))

    def initial(self, seed: int, inputs: int, outputs: int) -> Layers:
        random = np.random.default_rng(seed)

        def drawn(fan_in: int, *shape: int) -> NDArray[np.float32]:
            return np.asarray(random.uniform(-1, 1, shape) / fan_in**0.5, np.float32)

        sizes = pairwise([inputs, *self.hidden, outputs])
        return [(drawn(m, m, n), drawn(m, n)) for m, n in sizes]

    def __call__(self, layers: Layers, x: Array) -> Array:
        for weights, biases in layers[:-1]:
            x = x @ weights + biases
            x = x * (x > 0) * ((x * x).sum() / len(x) + 1e-6) ** -0.5
        weights, biases = layers[-1]
        return x @ weights + biases


@dataclass(eq=False)
class Scale:
    """Maps the range met so far to [-1, 1], in each coordinate that a network could not learn from.

    Such a coordinate is large in most of a window of states, or else has hardly varied.
    """

    recent: list[Vectors] = field(default_factory=list)
    extremes: list[Vectors] = field(default_factory=list)
    is_large: NDArray[np.bool_] | bool = False
    change: tuple[Vectors, Vectors] | None = None
    """The centre and the radius of each coordinate, unless none needs them."""

    def meet(self, vector: Vectors) -> None:
        self.recent.append(vector)
        if len(self.recent) >= _WINDOW:
            met, self.recent = np.array(self.recent + self.extremes), []
            low, high = self.extremes = [met.min(axis=0), met.max(axis=0)]
            self.is_large = self.is_large | ((abs(met) > _LARGE).mean(axis=0) > 0.5)
            is_narrow = (low < high) & (high - low < _NARROW * np.maximum(1, abs(high)))
            is_bad = self.is_large | is_narrow
            radius = np.where(is_bad & (low < high), (high - low) / 2, 1)
            self.change = (is_bad * (high + low) / 2, radius) if is_bad.any() else None

    def __call__(self, vectors: Vectors) -> Vectors:
        return (vectors - self.change[0]) / self.change[1] if self.change else vectors


class NetworkWeights(QTable):
    """A network's parameters, read as a table whose rows are computed.

    The network works in units of the mean size of the rewards that are not zero, so that their own
    units do not matter. Before the first such reward, every estimate is 0.
    """

    guard: Guard

    def __init__(self, random: Random, discount: float) -> None:
        super().__init__(0, random)
        self.seed, self.guard = random.getrandbits(31), Guard(discount)
        self.inputs = 0
        """The length of a state's vector, once one has been met."""
        self.scale = Scale()
        self.parameters: object = None
        self.moments: object = None
        """The state of the optimiser."""
        self.unit = 0.0
        """What an output of 1 is worth."""
        self.rewards = 0.0, 0
        """The total size and the number of those that were not zero."""

    def paid(self, reward: float) -> None:
        super().paid(reward)
        if reward:
            self.rewards = self.rewards[0] + abs(reward), self.rewards[1] + 1

    def __repr__(self) -> str:
        return f"<NetworkWeights, after {self.step - 1:,} choices>"


def check_network(network: object, optimiser: object) -> None:
    if isinstance(network, type) or not isinstance(network, Network):
        raise LearningError(
            f"network= takes such as MLP((64, 64)), not {network!r}. A network of your own has "
            "the methods initial(seed, inputs, outputs) and __call__(parameters, x)"
        )
    if optimiser is not None and not callable(optimiser):
        raise LearningError(
            "optimiser= takes a function from the step size to an Optax rule, so give optax.adam "
            "itself, and its rate as step_size="
        )
    if optimiser is not None:
        require_function(optimiser, "optimiser=", "the step size")
