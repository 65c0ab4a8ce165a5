"""A learner's composite around a network, compiled so that one call makes a run of updates."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax

from catoptics.categories.sets import Set
from catoptics.core.finite import I
from catoptics.core.objects import Ob, R
from catoptics.learning.deep.lenses import Fitted, differentiable, optimiser
from catoptics.learning.errors import LearningError
from catoptics.learning.networks import MLP, Network, Optimiser
from catoptics.learning.parts import Composite, Loss, Target, bootstrapped, composite, update
from catoptics.learning.replay import Entries, Reached
from catoptics.learning.samples import Sample
from catoptics.optics.construction import optic

T = TypeVar("T")

Tree: TypeAlias = Any
"""Arrays in nested containers, whose layout is the business of a network or of an optimiser."""

_ENTRIES, _REACHED = Ob[Entries]("Entry"), Ob[Reached]("State")


def greedy(network: Network, frozen: tuple[Tree, float]) -> Target[Sample[Reached]]:
    """The target in which a state is worth its best legal action, by a target network."""

    def future(reached: Reached) -> Tree:
        (parameters, unit), (states, legal) = frozen, reached
        best = jnp.where(legal, _each(network, parameters, states), -jnp.inf).max(axis=1)
        return jnp.where(legal.any(axis=1), unit * best, 0)

    return bootstrapped(Set.arrow(_REACHED, R, future, "target network"))


def _each(network: Tree, parameters: Tree, states: Tree) -> jax.Array:
    return jnp.asarray(jax.vmap(lambda x: network(parameters, x))(states))


class Design(NamedTuple, Generic[T]):
    """The four parts, of which `_replace` changes one. The target makes labels from data `T`."""

    network: Network
    loss: Loss
    optimiser: Optimiser | None
    target: Callable[[Network, Tree], Target[T]]
    """From the network and a frozen copy of its weights, if there is one."""

    def rule(self, step_size: Tree = 0.0, batch: int = 1) -> optax.GradientTransformation:
        """It descends the mean of a batch's losses."""
        rule = (self.optimiser or optax.adam)(step_size)
        if not isinstance(rule, optax.GradientTransformation):
            raise LearningError(f"optimiser= gave {rule!r}, which is no rule of Optax")
        return optax.chain(optax.scale(1 / batch), rule)

    def first(self, seed: int, inputs: int, outputs: int) -> Fitted[object]:
        """The network's initial parameters, checked against the task, and the optimiser's state."""
        network: Tree = self.network
        parameters = network.initial(seed, inputs, outputs)
        try:
            parameters = jax.device_put(parameters)
            output = jax.eval_shape(
                lambda p, x: network(p, x), parameters, np.zeros(inputs, np.float32)
            )
        except (TypeError, ValueError) as error:
            raise LearningError(
                f"JAX cannot run {network!r} on its own initial parameters and a state of "
                f"{inputs} numbers: {error}"
            ) from error
        if (shape := getattr(output, "shape", None)) != (outputs,):
            given = "no array" if shape is None else f"an array of shape {shape}"
            raise LearningError(
                f"for one state, {network!r} gives {given}. There are {outputs} actions, so it "
                f"must give one of shape ({outputs},)"
            )
        leaves = jax.tree.leaves(parameters)
        if not leaves or not all(jnp.issubdtype(leaf.dtype, jnp.floating) for leaf in leaves):
            raise LearningError(f"the parameters of {network!r} must be arrays of floats")
        return parameters, self.rule().init(parameters)

    def composite(
        self, step_size: Tree = 0.0, unit: Tree = 1.0, frozen: Tree = None, batch: int = 1
    ) -> Composite[Fitted[object], T, Entries, Entries]:
        def estimate(parameters: object, entries: Entries) -> Tree:
            outputs = _each(self.network, parameters, entries[0])
            # The position -1 picks no output, and so pads a batch.
            is_taken = entries[1][:, None] == jnp.arange(outputs.shape[1])
            return jnp.where(is_taken, outputs, 0).sum(axis=1)

        network = differentiable(estimate, "network", dom=_ENTRIES)
        divide = Set.arrow(R, I @ R, lambda label: ((), label / unit), "÷ unit")
        in_units = optic(divide, Set.wire(I @ R, R, lambda w: w[1]), "in units")
        descent = optimiser(self.rule(step_size, batch), network)
        target = (self.target(self.network, frozen) >> in_units).named("target")
        return composite(network, self.loss, descent, target)

    def compiled(self) -> Callable[..., Fitted[object]]:
        """`(fitted, step_size, unit, frozen, data, entries) -> fitted`, with one update for each
        position on the first axis of the data and the entries."""
        # Runs share the work only for a network that cannot have changed in between.
        is_plain = type(self.network) is MLP and isinstance(self.optimiser, Hashable)
        return (_shared if is_plain else _compiled)(self)


def _compiled(design: Design[T]) -> Callable[..., Fitted[object]]:
    def run(fitted: Tree, step_size: Tree, unit: Tree, frozen: Tree, *batches: Tree) -> Tree:
        step = update(design.composite(step_size, unit, frozen, batch=batches[1][1].shape[1]))
        return jax.lax.scan(lambda m, b: (step(((m, b[0]), b[1])), None), fitted, batches)[0]

    return jax.jit(run)


_shared: Callable[..., Callable[..., Fitted[object]]] = lru_cache(16)(_compiled)
