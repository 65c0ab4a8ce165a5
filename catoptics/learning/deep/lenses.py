"""A JAX function is a parametrised lens, and an Optax optimiser is a lens onto its parameter.

The forward pass is `jax.vjp`, the residual is the pullback that it returns, and the backward pass
calls that. So composing these lenses is the chain rule.

>>> from catoptics.optics.construction import comb
>>> scale = differentiable(lambda weight, x: weight * x)
>>> y, (weights, x) = comb((scale >> scale).optic)((((2.0, 3.0), 5.0), 1.0))
>>> float(y), [float(slope) for slope in (*weights, x)]
(30.0, [15.0, 10.0, 6.0])
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import jax
import jax.numpy as jnp
import optax

from catoptics.categories.sets import Set, name_of
from catoptics.core.finite import I, Unit
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real
from catoptics.learning.errors import LearningError
from catoptics.learning.samples import Lenses
from catoptics.optics.construction import Optic, optic
from catoptics.optics.para import Para

P = TypeVar("P")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")

Fitted: TypeAlias = tuple[P, optax.OptState]
"""Parameters, and the state of their optimiser."""

_ARRAYS = cast(Ob[Any], R)
"""An array, or a tree of them, is one real wire. JAX checks its shape, so its type is erased."""
_PARAMETERS = Ob[Any]("θ")
_PULLBACKS = Ob[Callable[[Any], Any]]("Pullback")


def differentiable(
    f: Callable[[P, X], Y], name: str | None = None, *, dom: Ob[X] | None = None
) -> Para[Lenses, P, P, X, X, Y, Y]:
    """`f(parameters, input)`, whose backward pass takes a gradient to those of both arguments.

    The input and the output are each the wire `R`, unless `dom` names another for the input.
    """
    require_function(f, "a differentiable map", "parameters", "an input")
    return _lens(f, name or name_of(f, "f"), _PARAMETERS, _ARRAYS if dom is None else dom)


def _lens(
    f: Callable[[P, X], Y], name: str, parameter: Ob[P], dom: Ob[X]
) -> Para[Lenses, P, P, X, X, Y, Y]:
    def run(wires: tuple[P, X]) -> tuple[Callable[[Y], tuple[P, X]], Y]:
        output, pullback = jax.vjp(f, *wires)
        return lambda gradient: pullback(jax.tree.map(_as_precise, gradient, output)), output

    forward = Set.arrow(parameter @ dom, _PULLBACKS @ _ARRAYS, run, name)
    backward = Set.arrow(_PULLBACKS @ _ARRAYS, parameter @ dom, lambda w: w[0](w[1]), f"∇ {name}")
    return Para(optic(forward, backward, name))


def _as_precise(gradient: jax.Array, output: jax.Array) -> jax.Array:
    """A loss may work in wider floats than the function whose output it scores."""
    kind = jnp.result_type(output)
    return jnp.asarray(gradient, kind) if jnp.issubdtype(kind, jnp.floating) else gradient


def minimised(
    f: Callable[[Y, P], jax.Array | Real], name: str | None = None
) -> Para[Lenses, P, P, Y, Y, Unit, Unit]:
    """The loss that is the sum of `f(estimate, label)`, with the label as its parameter."""
    require_function(f, "a loss", "an estimate", "a label")
    name = name or name_of(f, "loss")
    total = _lens(lambda label, y: jnp.asarray(f(y, label)).sum(), name, _ARRAYS, _ARRAYS)
    keep = Set.wire(_ARRAYS, _ARRAYS @ I, lambda loss: (loss, ()))
    one = Set.arrow(_ARRAYS @ I, _ARRAYS, lambda w: jnp.ones_like(w[0]), "1")
    return Para(total.optic >> optic(keep, one, "minimise"))


def optimiser(
    rule: optax.GradientTransformation, of: Para[Lenses, P, P, X, Xb, Y, Y]
) -> Optic[Lenses, Fitted[P], Fitted[P], P, P]:
    """The lens that applies an Optax rule to the parameters of `of`.

    Its memory starts as `(parameters, rule.init(parameters))`.
    """
    if not isinstance(rule, optax.GradientTransformation):
        raise LearningError(f"an optimiser must be such as optax.adam(0.001), not {rule!r}")
    parameter = of.parameter.forward
    memory = parameter @ Ob[optax.OptState]("Moments")

    def descend(wires: tuple[Fitted[P], P]) -> Fitted[P]:
        (parameters, state), gradient = wires
        changes, state = rule.update(gradient, state, parameters)
        return optax.apply_updates(parameters, changes), state

    forward = Set.wire(memory, memory @ parameter, lambda w: (w, w[0]))
    return optic(forward, Set.arrow(memory @ parameter, memory, descend), "optimiser")
