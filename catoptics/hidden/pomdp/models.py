"""A partially observed model is an optic `(X @ A, R) -> (X @ O, R)`: it emits an observation.

>>> from catoptics.examples.tiger import tiger
>>> print(tiger().cod)
(Side @ Growl, R)
"""

from collections.abc import Callable
from functools import reduce
from operator import rshift
from typing import Generic, NamedTuple, TypeAlias, TypeVar, cast, overload

import numpy as np

from catoptics.categories.conv import Conv
from catoptics.categories.mark import Distribution, Mark, MarkCat
from catoptics.categories.sets import Set, SetCat
from catoptics.categories.stochastic import distributions
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, I
from catoptics.core.objects import Ob, Product, Sub
from catoptics.core.scalars import Numbers, Positions, is_float
from catoptics.hidden.inversion import invert
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import Pairs, check_model, pair_name, states_and_actions
from catoptics.models.stages import Model, Stage, forward_pass, stage
from catoptics.numerics.algebra import multiply
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Backup
from catoptics.optics.construction import optic
from catoptics.optics.costates import K
from catoptics.optics.stages import stages
from catoptics.simulation.mass import Start, starting

A = TypeVar("A")
O = TypeVar("O")
X = TypeVar("X")
Y = TypeVar("Y")

Observed: TypeAlias = Stage[tuple[X, A], tuple[X, O]]
"""A finite decision process with hidden states `X`, actions `A` and observations `O`."""

Sensor: TypeAlias = Arrow[MarkCat, X, O] | Arrow[SetCat, X, O]


@overload
def observed(step: Model[X, A], sense: Sensor[X, O]) -> Observed[X, A, O]: ...
@overload
def observed(step: Model[X, A], sense: Sensor[tuple[A, X], O]) -> Observed[X, A, O]: ...
def observed(step: Model[X, A], sense: SomeArrow) -> Observed[X, A, O]:
    """The model that takes `step`, and then emits an observation of the state that it reached.

    `sense` is an arrow `X -> O`, or `A @ X -> O` where the action affects what is seen.
    """
    check_model(step := over_mark(step))
    if not isinstance(sense, Arrow) or sense.category not in (Mark, Set):
        raise WiringError(
            f"observed needs an arrow such as Mark.kernel(X, O, chances), not {sense!r}"
        )
    kernel, pairs = Mark.embed(sense) if sense.category == Set else sense, Pairs[X, A].of(step)
    states, both = pairs.states, pairs.actions @ pairs.states
    _require_plain(step)
    if kernel.dom == states:
        return step >> stage(Mark.graph(kernel), name=str(sense))
    if kernel.dom != both:
        raise WiringError(
            f"{sense.signature} cannot observe {step.signature}. It must start from the next "
            f"state, {states}, or from the action and the next state, {both}"
        )
    rows = np.arange(pairs.n_rows)
    actions = pairs.action_positions(rows)
    acted = carrying(step, pairs.legal, rows, actions, both, lambda a, x: a * len(states) + x)
    forget = Mark.wire(both @ kernel.cod, states @ kernel.cod, lambda w: (w[0][1], w[1]))
    return acted.named(str(step)) >> stage(Mark.graph(kernel) >> forget, name=str(sense))


def carrying(
    step: SomeArrow,
    dom: Ob[X],
    rows: Positions,
    tags: Positions,
    cod: Ob[Y],
    landing: Callable[[Positions, Positions], Positions],
) -> Stage[X, Y]:
    """`step`, beside a wire that it does not touch: `id @ step`, on the reachable part alone.

    The k-th element of `dom` enters `step` at `rows[k]`, and carries `tags[k]`. From the tags and
    the positions at which `step` ends, `landing` gives positions in `cod`.
    """
    moves, parts = stages(step), list[SomeArrow]()
    here = cast("Ob[object]", dom)
    for move in moves:
        payoff, kernels = move.payoff.at(here, rows), []
        factors = Layers.of(map(Layer, Mark.factors(move.kernel))).layers
        for factor in factors:
            matrix = factor.matrix.take(rows).sparse()
            tags, width = np.repeat(tags.astype(np.int64), matrix.lengths), matrix.shape[1]
            if move is moves[-1] and factor is factors[-1]:
                there, columns = cast("Ob[object]", cod), landing(tags, matrix.columns)
            else:
                reached, columns = np.unique(tags * width + matrix.columns, return_inverse=True)
                there = Finite[object]("Outcome", range(len(reached)))
                tags, rows = np.divmod(reached, width)
            matrix = _merged(matrix.recolumned(len(there), columns))
            kernels.append(Mark.generator(here, there, matrix, str(move.kernel)))
            here = there
        forward = forward_pass(reduce(rshift, kernels), remembers=True)
        parts.append(optic(forward, Conv.from_affine(payoff, step.sense), str(move.kernel)))
    whole: Stage[X, Y] = reduce(rshift, parts)
    return whole


def _merged(matrix: Sparse) -> Sparse:
    """Many observations lead to one node, and a solver should pay for that only once."""
    if not is_float(matrix.entries):
        return matrix
    merged = matrix.scipy()
    merged.sum_duplicates()
    return Sparse(matrix.shape[1], merged.indices, merged.indptr, merged.data)


class Wires(NamedTuple, Generic[X, A, O]):
    states: Ob[X]
    actions: Ob[A]
    observations: Ob[O]

    @property
    def sizes(self) -> tuple[int, int, int]:
        return len(self.states), len(self.actions), len(self.observations)


def wires(step: Observed[X, A, O]) -> Wires[X, A, O]:
    """The three sets of a partially observed model. Any other optic is refused."""
    whole, ends = states_and_actions(over_mark(step)), step.cod.forward
    if ends == whole.left:
        raise WiringError(
            f"{step.signature} emits no observation. Add one with hidden.observed(step, sense), "
            "or use catoptics.solve if the state is seen"
        )
    if not isinstance(ends, Product) or ends.left != whole.left:
        reached = ends.left if isinstance(ends, Product) else ends
        raise WiringError(
            f"{step.signature} is not of the form (X @ A, R) -> (X @ O, R): "
            f"{difference(whole.left, reached)}"
        )
    _require_plain(step)
    return Wires(whole.left, whole.right, ends.right)


def _require_plain(step: SomeArrow) -> None:
    if isinstance(legal := step.dom.forward, Sub):
        missing = np.setdiff1d(np.arange(len(legal) + 1), legal.kept)[0]
        raise ModelError(
            f"{pair_name(legal.whole.label(int(missing)))} is not legal, but one who cannot see "
            "the state cannot know that. Allow every action everywhere, and give it a penalty there"
        )
    if not K(step).operator.is_linear:
        raise WiringError(
            f"{step} weighs its outcomes by a risk, and there is no method for that where the "
            "state is hidden. Leave out risk="
        )


def maximised(step: Observed[X, A, O], sign: int) -> Backup:
    """K of a model that is to be solved, with costs negated."""
    if free := step.symbols:
        raise ModelError(
            f"the model has free symbols ({', '.join(sorted(map(str, free)))}), so no action is "
            "best. Fix them with step.subs, or evaluate a controller with hidden.closed"
        )
    backup = K(over_mark(step)).operator
    return backup if sign > 0 else backup.negated


def update(step: Observed[X, A, O], belief: Start[X], action: A, observation: O) -> Distribution[X]:
    """The belief after taking `action` and seeing `observation`, given that the process goes on.

    Where the discount depends on the state, it weighs each state as a chance of going on would.
    """
    states, actions, observations = wires(step)
    before, ends = starting(states, belief), step.cod.forward
    pairs = before.columns.astype(np.int64) * len(actions) + actions.index(action)
    moves = K(over_mark(step)).operator.written.matrix
    joint = multiply(before.recolumned(moves.shape[0], pairs), moves).sparse().canonical()
    if not (joint.columns % len(observations) == observations.index(observation)).any():
        raise ModelError(
            f"the observation {observation!r} is impossible after {action!r} at this belief"
        )
    prior = Mark.generator(I, ends, distributions(joint, str, normalise=True), "prediction")
    seen = Mark.wire(ends, observations, lambda end: end[1])
    posterior = invert(seen, prior) >> Mark.wire(ends, states, lambda end: end[0])
    return posterior(observation)


def chances_of(states: Ob[X], belief: Start[X]) -> Numbers:
    """A user's belief, as a chance for each state."""
    chances: Numbers = starting(states, belief).array()[0]
    return chances
