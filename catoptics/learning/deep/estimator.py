"""A network on a task: how states become its inputs, and its outputs the rows of a table."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from random import Random
from typing import Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from catoptics.learning.deep.design import Design, Tree
from catoptics.learning.deep.lenses import Fitted
from catoptics.learning.errors import LearningError
from catoptics.learning.features import Floats
from catoptics.learning.guard import Guard
from catoptics.learning.networks import MLP, NetworkWeights, Scale
from catoptics.learning.parts import Composite
from catoptics.learning.protocols import Loaded, Saved, Task
from catoptics.learning.replay import Entries, Vectors
from catoptics.learning.schedules import STEP_SIZE, Linear, Schedule
from catoptics.learning.table import ComputedRow, Uncounted

A = TypeVar("A")
S = TypeVar("S")
T = TypeVar("T")

_BATCH = 32
_UNBOUNDED, _LARGEST = 1e6, 1e15
_PLAIN = "seed", "step", "inputs", "unit", "rewards"


class NetworkRow(ComputedRow[A]):
    """The estimates in a state that is known by its vector."""

    def __init__(self, table: NetworkWeights, vector: Vectors, q: dict[A, float]) -> None:
        super().__init__(table, q, Uncounted())
        self.vector = vector


@dataclass(eq=False)
class Estimator(Generic[S, A, T]):
    """A number for each state and action, fitted to labels that a target makes from data `T`."""

    task: Task[S, A] | None
    discount: float
    design: Design[T]
    step_size: Schedule | None
    rate: float
    """If there is no step size, it falls from this to 0 over the run."""

    @property
    def composite(self) -> Composite[Fitted[object], T, Entries, Entries]:
        return self.design.composite()

    def fit_batches(self, weights: NetworkWeights, data: T, entries: Entries, frozen: Tree) -> None:
        """One update for each position on the first axis of the arrays, in one compiled call."""
        total, count = weights.rewards
        if unit := total / count if count else weights.unit:
            schedule = self.step_size or Linear(self.rate, 0, self._task.steps + 1)
            rate = float(STEP_SIZE.at(schedule, weights.step - 1))
            fitted = weights.parameters, weights.moments
            entries = weights.scale(entries[0]), entries[1]
            try:
                self._keep(weights, self._updates(fitted, rate, unit, frozen, data, entries))
            except jax.errors.JAXTypeError as error:
                raise LearningError(
                    "JAX cannot compile the loss or the optimiser. Write them with jax.numpy, and "
                    "with no `if` on an array"
                ) from error
            weights.unit = unit

    def fit(self, weights: NetworkWeights, steps: Sequence[tuple[Tree, A, T]]) -> None:
        """Learn from each `(row, action, data)` once, in batches of one shape."""
        size = _BATCH * len(self.places)
        for first in range(0, len(steps), size):
            rows, actions, data = zip(*steps[first : first + size], strict=True)
            order = np.minimum(np.arange(size), len(rows) - 1)[None]
            taken = np.full((1, size), -1, np.int32)
            taken[0, : len(rows)] = [self.places[action] for action in actions]
            entries = np.array([row.vector for row in rows])[order], taken
            columns = jax.tree.map(lambda *each, at=order: np.array(each, float)[at], *data)
            self.fit_batches(weights, columns, entries, None)

    @cached_property
    def _updates(self) -> Callable[..., Fitted[object]]:
        return self.design.compiled()

    @cached_property
    def _outputs(self) -> Callable[[Tree, Vectors], object]:
        network: Tree = self.design.network
        return network if self._is_numpy else jax.jit(lambda parameters, x: network(parameters, x))

    @property
    def _is_numpy(self) -> bool:
        """On one state, the default network runs several times as fast outside JAX."""
        return type(self.design.network) is MLP

    def _keep(self, weights: NetworkWeights, fitted: Fitted[object]) -> None:
        parameters = jax.device_get(fitted[0]) if self._is_numpy else fitted[0]
        weights.parameters, weights.moments = parameters, fitted[1]

    @cached_property
    def _task(self) -> Task[S, A]:
        if self.task is None:
            raise LearningError(
                "a network must know all the actions beforehand. train tells it; under handlers "
                "of your own, use learner.prepared(Task(...))"
            )
        return self.task

    @cached_property
    def places(self) -> Mapping[A, int]:
        """Which output belongs to each action."""
        return {action: k for k, action in enumerate(self._task.actions)}

    @cached_property
    def _range(self) -> tuple[Floats | int, Floats | int]:
        """The centre and the radius of each coordinate of a Box that has bounds."""
        from gymnasium.spaces import Box, flatten_space

        box = flatten_space(self._task.space) if self._task.size else None
        if not isinstance(box, Box):
            return 0, 1
        low, high = (end.astype(float).clip(-_UNBOUNDED, _UNBOUNDED) for end in (box.low, box.high))
        is_bounded = (low > -_UNBOUNDED) & (high < _UNBOUNDED) & (low < high)
        is_bounded &= (low != 0) | (high != 1)  # A one-hot vector learns faster for its zeros.
        return np.where(is_bounded, (high + low) / 2, 0), np.where(is_bounded, (high - low) / 2, 1)

    def vector(self, weights: NetworkWeights, state: S) -> Vectors:
        vector, (centre, radius) = self._task.vector(state), self._range
        if len(vector) != (inputs := weights.inputs or self._task.size or len(vector) or 1):
            raise LearningError(f"the state {state!r} has {len(vector)} numbers, not {inputs}")
        vector = (vector - centre) / radius
        if np.vdot(vector, vector) > _LARGEST**2:
            raise LearningError(
                f"the state {state!r} is too large for a network's 32-bit floats. "
                "Scale it down with abstraction="
            )
        return vector.astype(np.float32)

    def initial(self, random: Random) -> NetworkWeights:
        weights = NetworkWeights(random, self.discount)
        if self._task.size:
            self._start(weights, self._task.size)
        return weights

    def _start(self, weights: NetworkWeights, inputs: int) -> None:
        self._keep(weights, self.design.first(weights.seed, inputs, len(self.places)))
        weights.inputs = inputs

    def row(self, weights: NetworkWeights, state: S, actions: Sequence[A]) -> NetworkRow[A]:
        vector = self.vector(weights, state)
        if not weights.inputs:
            self._start(weights, len(vector))
        weights.scale.meet(vector)
        values = self._values(weights, vector, actions)
        weights.guard.check(math.hypot(*values) / len(values))  # Unlike max, it keeps a NaN.
        return NetworkRow(weights, vector, dict(zip(actions, values, strict=True)))

    def estimates(self, weights: NetworkWeights, state: S, actions: Sequence[A]) -> list[float]:
        return self._values(weights, self.vector(weights, state), actions)

    def _values(
        self, weights: NetworkWeights, vector: Vectors, actions: Sequence[A]
    ) -> list[float]:
        if not (unit := weights.unit) or not weights.inputs:
            return [0.0] * len(actions)
        outputs = np.asarray(self._outputs(weights.parameters, weights.scale(vector))).tolist()
        return [unit * outputs[self.places[action]] for action in actions]

    def saved(self, weights: NetworkWeights) -> Saved:
        plain = {name: getattr(weights, name) for name in _PLAIN}
        arrays = _named((weights.parameters, weights.moments))
        return {
            **plain,
            "guard": asdict(weights.guard),
            "scale": asdict(weights.scale),
            "arrays": arrays,
        }

    def restored(self, saved: Loaded, random: Random) -> NetworkWeights:
        weights = NetworkWeights(random, self.discount)
        vars(weights).update({name: saved[name] for name in _PLAIN})
        weights.guard = Guard(**saved["guard"] | {"discount": self.discount})
        weights.scale = Scale(**saved["scale"])
        if weights.inputs:
            like = self.design.first(weights.seed, weights.inputs, len(self.places))
            self._keep(weights, _shaped(saved["arrays"], like))
        return weights


def _named(tree: Tree) -> dict[str, Tree]:
    """Each array of a tree, by its path."""
    found = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path): np.asarray(leaf) for path, leaf in found}


def _shaped(arrays: Mapping[str, Tree], like: Tree) -> Tree:
    """The tree that has these arrays."""
    wanted = _named(like)
    if {k: a.shape for k, a in wanted.items()} != {k: a.shape for k, a in arrays.items()}:
        raise LearningError(
            "these weights were learned with another network or another optimiser. "
            "Give the learner the network= and the optimiser= that it had"
        )
    leaves = [jnp.asarray(arrays[path], leaf.dtype) for path, leaf in wanted.items()]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)
