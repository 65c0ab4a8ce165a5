"""A model as the search takes it: K written out in floats, on the states that can be reached.

The bounds that the search starts from are values of finite models, so the finite solver finds them.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.categories.mark import Mark
from catoptics.core.errors import ConvergenceError, DiscountError
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob
from catoptics.core.scalars import EPSILON, Numbers, Positions, floats
from catoptics.dp.methods import evaluate, solve
from catoptics.dp.solution import Evaluation
from catoptics.hidden.pomdp.blocks import blocks
from catoptics.hidden.pomdp.controllers import Graph, closed_on
from catoptics.hidden.pomdp.models import Observed, maximised, wires
from catoptics.models.pairs import pair_name
from catoptics.models.stages import Stage, stage
from catoptics.numerics.layers import size
from catoptics.numerics.sparse import Sparse, starts_of
from catoptics.optics.costates import K

A = TypeVar("A")
O = TypeVar("O")
X = TypeVar("X")
Y = TypeVar("Y")


class Dynamics(NamedTuple):
    """What the kernels read. The states are in the order of their blocks."""

    starts: Positions
    """Where the outcomes of each state and action begin."""
    columns: Positions
    """Each outcome, as `observation * width + place`: the next state's place in its block."""
    weights: Numbers
    """Its chance, discounted."""
    rewards: Numbers
    gross: Numbers
    """The size of all that was summed into each reward."""
    informed: Numbers
    """An upper bound on the value of each state and action."""
    offsets: Positions
    """Where each block begins."""
    targets: Positions
    """The block that each block, action and observation lead to, or -1."""
    discount: float
    rounding: float
    """A bound on the relative error of one backup."""
    scale: float
    """A bound on the expected size of the best α-vector's entries, at any belief."""


class Pomdp:
    """Costs are negated, so that all that follows maximises."""

    def __init__(self, step: Observed[X, A, O], belief: Numbers) -> None:
        n_states, n_actions, n_observations = wires(step).sizes
        backup = maximised(step, step.sign).in_floats
        margin = 0 if backup.is_uniform else backup.rounding
        if backup.discounts[1] >= 1 - margin:
            pair = step.dom.forward.label(int(backup.leaks.argmin()))
            raise DiscountError(
                f"the discount is {backup.discounts[1]:g} at {pair_name(pair)}, and bounds for "
                "ever need one below 1. Solve over a horizon: hidden.solve_horizon([step] * 10)"
            )
        chances = backup.written.matrix.sparse()
        chances = chances.reweighted(floats(chances.weights)).canonical()
        labels = blocks(chances, n_states, np.flatnonzero(belief))
        self.order = np.argsort(labels, kind="stable")[(labels < 0).sum() :]
        """The user's position of each state."""
        self.blocks = labels[self.order]
        self.offsets = starts_of(np.bincount(self.blocks))
        self.width = int(np.diff(self.offsets).max())
        self.belief = belief[self.order]
        self.discount, self.rounding = float(backup.discounts[1]), backup.rounding

        rows = (self.order[:, None] * n_actions + np.arange(n_actions)).ravel()
        positions = np.zeros(n_states, np.int64)
        positions[self.order] = np.arange(len(self.order))
        chances = chances.take(rows)
        reached, seen = np.divmod(chances.columns, n_observations)
        self._reached, self._seen = positions[reached], seen.astype(np.int64)
        self._moves = chances.reweighted(chances.weights * backup.written.discount)
        self._rewards, self._gross = (f(backup.zeros())[rows] for f in (backup, backup.gross))
        self._is_uniform = backup.is_uniform and self.discount > 0
        self._states = Finite[int]("State", range(len(self.order)))
        self._actions = Finite[int]("Action", range(n_actions))
        self._observations = Finite[int]("Observation", range(n_observations))
        self.targets = np.full((len(self.offsets) - 1, n_actions, n_observations), -1)
        sources, actions = np.divmod(chances.rows, n_actions)
        self.targets[self.blocks[sources], actions, seen] = self.blocks[self._reached]

    def dynamics(self, floor: float, tol: float | None) -> Dynamics:
        """`floor` is a value that some policy earns from every state."""
        informed, shape = self._informed(tol), (len(self._states), len(self._actions))
        places = self._reached - self.offsets[self.blocks[self._reached]]
        terms = 2 * self.width + len(self._observations) + self._moves.width + 64
        return Dynamics(
            self._moves.starts,
            (self._seen * self.width + places).astype(np.uint32),
            self._moves.weights,
            self._rewards.reshape(shape),
            self._gross.reshape(shape),
            informed.reshape(shape),
            self.offsets,
            self.targets,
            self.discount,
            self.rounding + terms * EPSILON,
            2 * size(informed.reshape(shape).max(axis=1)) + abs(floor),
        )

    def blind(self) -> tuple[Graph, Positions]:
        """For each block and action, a node that repeats the action for ever; and their blocks."""
        n_blocks, n_actions, _ = self.targets.shape
        owners, actions = np.divmod(nodes := np.arange(n_blocks * n_actions), n_actions)
        targets = self.targets.reshape(len(nodes), -1)
        successors = np.where(targets < 0, nodes[:, None], targets * n_actions + actions[:, None])
        return Graph(actions, successors), owners

    def values(self, graph: Graph, owners: Positions, tol: float | None) -> Numbers:
        """Lower bounds on the α-vectors of a controller, each on the block that owns its node."""
        is_used = np.arange(self.width) < np.diff(self.offsets)[owners, None]
        nodes, places = np.nonzero(is_used)
        states = self.offsets[owners[nodes]] + places
        controller = graph.controller(self._actions, self._observations)
        outcomes = self._states @ self._observations
        ends = self._reached * len(self._observations) + self._seen
        step = self._stage(self._moves.recolumned(len(outcomes), ends), outcomes)
        loop = closed_on(step, controller, nodes * len(self._states) + states)
        found = as_near_as_possible(lambda: evaluate(loop, tol=tol))
        gross = self._gross[states * len(self._actions) + graph.actions[nodes]]
        vectors = np.zeros(is_used.shape)
        vectors[is_used] = found.values - self._doubt(found, size(gross))
        return vectors

    def _informed(self, tol: float | None) -> Numbers:
        """The fast informed bound: the q-values of one who learns each state a step late.

        That is a finite model. Its states are the beliefs that follow a state, an action and an
        observation.
        """
        moves, n_states = self._moves, len(self._states)
        if not moves.weights.any():
            return floats(self._rewards + self.rounding * self._gross)
        keys = moves.rows * len(self._observations) + self._seen
        order = np.argsort(keys, kind="stable")
        starts = np.append(np.flatnonzero(np.diff(keys[order], prepend=-1)), len(keys))
        joint = Sparse(n_states, self._reached[order], starts, moves.weights[order])
        masses = joint.row_sums(joint.weights)
        beliefs, which = _distinct(joint.reweighted(joint.weights / masses.repeat(joint.lengths)))
        hints = Finite[int]("Belief", range(beliefs.shape[0]))
        emit = Sparse(len(hints), which, starts.searchsorted(moves.starts), masses)
        act = self._stage(emit, hints)
        look = Mark.generator(hints, self._states, beliefs, "look") @ Mark.id(self._actions)
        best = as_near_as_possible(lambda: solve(stage(look) >> act, tol=tol))
        doubt = self._doubt(best, 2 * size(best.values))
        return floats(K(act).operator(best.values) + doubt + self.rounding * self._gross)

    def _stage(self, moves: Sparse, cod: Ob[Y]) -> Stage[tuple[int, int], Y]:
        discount = self.discount if self._is_uniform else None
        return discounted(self._states @ self._actions, cod, moves, self._rewards, discount)

    def _doubt(self, found: Evaluation[Y], gross: float) -> float:
        """The solver's bound, and the most that the rounding of its model adds to that."""
        rounding = self.rounding + 4 * self._moves.width * EPSILON
        return found.error_bound + rounding * (gross + size(found.values)) / (1 - self.discount)


def discounted(
    dom: Ob[X], cod: Ob[Y], moves: Sparse, rewards: Numbers, discount: float | None = None
) -> Stage[X, Y]:
    """The stage with these discounted chances. Each row sums to `discount`, if that is given."""
    sums = moves.row_sums(moves.weights)
    weights = moves.weights / np.where(sums == 0, 1, sums).repeat(moves.lengths)
    kernel = Mark.generator(dom, cod, moves.reweighted(weights), "step")
    return stage(kernel, rewards, sums if discount is None else discount)


def as_near_as_possible(job: Callable[[], Evaluation[Y]]) -> Evaluation[Y]:
    try:
        return job()
    except ConvergenceError as failure:
        if not isinstance(failure.best, Evaluation):
            raise
        return failure.best


def _distinct(matrix: Sparse) -> tuple[Sparse, Positions]:
    """The rows, with only one for each certain outcome; and which of them each old row is."""
    count, width = matrix.shape
    keys = np.where(
        matrix.lengths == 1, matrix.columns[matrix.starts[:-1]], width + np.arange(count)
    )
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    return matrix.take(firsts), which
