"""K of a Euc model at finitely many states, with each action of a grid.

K reads a value only where the pairs lead. So at finitely many pairs it is a layer, like K of a
finite model, from the values at their results to the values of the pairs.

>>> from catoptics import stage
>>> walk = stage(Euc.affine(R @ R, R, 1, 1), reward=lambda xa: xa[1], discount=0.5)
>>> sample = Sampler(walk, actions=[-1, 1]).at(np.array([[3.0]]))
>>> sample.results.tolist(), sample.backup(sample.results[0] ** 2).tolist()
([[2.0, 4.0]], [1.0, 9.0])
"""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.coordinates import dimension, nested
from catoptics.categories.euc.formulas import Formula, slope
from catoptics.categories.euc.reading import formula, run
from catoptics.core import limits
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.inputs import require_function
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Positions, Real
from catoptics.models.continuous import EucModel
from catoptics.models.grids import Axes, Grid
from catoptics.models.pairs import check_model, pair_name, states_and_actions
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer
from catoptics.numerics.sparse import Sparse, scaled_and_shifted
from catoptics.optics.construction import optics_of, representative
from catoptics.optics.stages import pieces

A = TypeVar("A")
X = TypeVar("X")

Legal: TypeAlias = Callable[[X, A], bool]

Batch: TypeAlias = tuple[Numbers, ...]
"""The positions, results, payoffs and discounts of some pairs, with a column for each."""

BATCH = 2**15
"""Pairs that are run at once: few enough to stay in the processor's cache."""


class SampledPairs(NamedTuple):
    """The legal pairs of some states."""

    positions: Positions
    """Among all their pairs, with the action varying fastest."""
    states: Groups
    results: Numbers
    """The next states, as columns."""
    backup: Layer
    """K, from the values at the results. The entries of its matrix are the discounts."""


class _Diagonal(Sparse):
    """Applied by NumPy, since loading Numba takes longer than most fits."""

    def affine(self, vector: Numbers, offset: Numbers | None = None, scale: Real = 1) -> Numbers:
        return scaled_and_shifted(self.weights * vector, scale, offset)


class Sampler(Generic[X, A]):
    """A model, with the actions that it may try."""

    def __init__(self, step: EucModel[X, A], actions: Axes, legal: Legal[X, A] | None = None):
        check_model(step)
        if optics_of(step).forward.category != Euc:
            raise WiringError(f"only a model over Euc can be approximated, not {step!r}")
        if free := step.symbols:
            raise ModelError(f"{step} has the free symbols {sorted(map(str, free))}: use subs")
        self.step, self.pairs = step, states_and_actions(step)
        self.actions = Grid(self.pairs.right, actions, "actions")
        self._legal = None
        if legal is not None:
            require_function(legal, "legal", "a state", "an action")
            self._legal = Euc.arrow(self.pairs, R, partial(_on_pair, legal), "legal")
        triples = map(representative, pieces(step))
        self._passes = [(t.forward, t.backward, _discount(t.backward)) for t in triples]

    def at(self, states: Numbers) -> SampledPairs:
        """K at the legal pairs of these columns."""
        count = states.shape[1] * self.actions.size
        limits.ENTRIES.check(count * (len(states) + 1), "Trying each action at each state")
        spans = (np.arange(first, min(first + BATCH, count)) for first in range(0, count, BATCH))
        with np.errstate(all="ignore"):
            batches = [self._batch(states, span) for span in spans]
        positions, results, payoffs, discounts = (
            np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True)
        )
        starts = positions.searchsorted(np.arange(0, count + 1, self.actions.size))
        if (is_stuck := starts[1:] == starts[:-1]).any():
            state = self.state(states, int(is_stuck.argmax()))
            raise ModelError(f"{state} has no legal action among those in {self.actions.box}")
        matrix = _Diagonal(len(discounts), np.arange(len(discounts)), None, discounts)
        backup = Layer(matrix, payoffs, leak=1 - discounts)
        return SampledPairs(positions, Groups(starts), results, backup)

    def _batch(self, states: Numbers, positions: Positions) -> Batch:
        results = self._points(states, positions)
        if self._legal:
            positions, results = where(run(self._legal, results)[0] != 0, positions, results)
        payoffs, discounts = np.zeros(len(positions)), np.ones(len(positions))
        illegal = -self.step.sign * np.inf
        for stage, (forward, backward, discount) in enumerate(self._passes):
            emitted, size = run(forward, results), dimension(backward.dom) - 1
            unpaid = np.concatenate([emitted[:size], np.zeros((1, len(positions)))])
            payoffs = payoffs + discounts * run(backward, unpaid)[0]
            results, discounts = emitted[size:], discounts * discount.at(unpaid)[0]
            if stage == 0:
                batch = positions, results, payoffs, discounts
                positions, results, payoffs, discounts = where(payoffs != illegal, *batch)
        place = partial(self.pair, states, positions)
        paid = "reward" if self.step.sign > 0 else "cost"
        for what, array in (paid, payoffs[None]), ("next state", results):
            if not (is_finite := np.isfinite(array).all(axis=0)).all():
                raise ModelError(
                    f"the {what} has no finite value at {place(int(is_finite.argmin()))}. "
                    "Rule such pairs out with legal="
                )
        check_discount(discounts, place)
        return positions, results, payoffs, discounts

    def _points(self, states: Numbers, positions: Positions) -> Numbers:
        owners, choices = np.divmod(positions, self.actions.size)
        return np.concatenate([states.take(owners, axis=1), self.actions.points(choices)])

    def state(self, points: Numbers, column: int) -> str:
        """How an error names a state."""
        return f"state {nested(self.pairs.left, points[:, column].tolist())!r}"

    def pair(self, states: Numbers, positions: Positions, row: int) -> str:
        """How an error names a pair."""
        return pair_name(nested(self.pairs, self._points(states, positions[[row]])[:, 0].tolist()))


def where(is_kept: Numbers, *arrays: Numbers) -> Batch:
    """The marked columns of each array."""
    return arrays if is_kept.all() else tuple(x.compress(is_kept, axis=-1) for x in arrays)


def _on_pair(legal: Legal[X, A], pair: tuple[X, A]) -> bool:
    return legal(*pair)


def _discount(backward: Arrow[EucCat, X, A]) -> Formula:
    """The slope of a backward pass `(m, r) -> payoff(m) + discount(m) * r`."""
    written = backward.view(formula)
    if (rate := slope(written.expressions[0], written.variables[-1])) is None:
        raise ModelError(f"the backward pass {backward} is not affine in the future payoff")
    return Formula(written.variables, [rate])
