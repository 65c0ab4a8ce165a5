"""K of a model on spaces at finitely many states, with each action of a grid.

K reads a value only where the pairs lead. So at finitely many pairs it is a layer, like K of a
finite model, from the values at their results to the values of the pairs.

>>> from catoptics import Euc, stage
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
from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import nested
from catoptics.categories.euc.reading import run
from catoptics.categories.stoch.running import most_outcomes
from catoptics.core import limits
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.inputs import require_function
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Positions, Real
from catoptics.models.continuous import Spatial
from catoptics.models.grids import Axes, Grid
from catoptics.models.pairs import check_model, pair_name, states_and_actions
from catoptics.models.policies import Step
from catoptics.models.transitions import Steps, Transitions
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer
from catoptics.numerics.sparse import Sparse, scaled_and_shifted
from catoptics.optics.construction import representative

A = TypeVar("A")
C = TypeVar("C", bound=Spatial)
D = TypeVar("D")
X = TypeVar("X")

Legal: TypeAlias = Callable[[X, A], bool]

BATCH = 2**15
"""Outcomes that are run at once: few enough to stay in the processor's cache."""


class SampledPairs(NamedTuple):
    """The legal pairs of some states."""

    positions: Positions
    """Among all their pairs, with the action varying fastest."""
    states: Groups
    outcomes: Steps
    """Their owners count the legal pairs."""
    backup: Layer
    """K, from the values at the results."""

    @property
    def results(self) -> Numbers:
        """The next states, as columns."""
        return self.outcomes.results


class _Runs(Sparse):
    """Each row weighs its own run of columns. Loading Numba would take longer than most fits."""

    def affine(self, vector: Numbers, offset: Numbers | None = None, scale: Real = 1) -> Numbers:
        terms = self.weights * vector
        total = terms if self.count == self.shape[0] else self.row_sums(terms)
        return scaled_and_shifted(total, scale, offset)


class Sampler(Generic[X, A]):
    """A model, with the actions that it may try."""

    def __init__(
        self,
        step: Step[C, D, X, A],
        actions: Axes | None,
        legal: Legal[X, A] | None = None,
    ) -> None:
        check_model(step)
        self.transitions = step.view(Transitions)
        self.step: SomeArrow = step
        self.pairs = states_and_actions(step)
        self.actions = Grid(self.pairs.right, actions, "actions")
        self._legal = None
        if legal is not None:
            require_function(legal, "legal", "a state", "an action")
            functions = functions_on(self.pairs)
            self._legal = functions.arrow(self.pairs, R, partial(_on_pair, legal), "legal")

    def width(self, fineness: int) -> int:
        """The most outcomes that a pair has."""
        return most_outcomes(representative(self.step).forward, fineness)

    def at(self, states: Numbers, fineness: int = 0) -> SampledPairs:
        """K at the legal pairs of these columns, by a quadrature of this fineness."""
        count, width = states.shape[1] * self.actions.size, self.width(fineness)
        limits.ENTRIES.check(count * width * (len(states) + 1), "Trying each action at each state")
        stride = max(1, BATCH // width)
        spans = (np.arange(first, min(first + stride, count)) for first in range(0, count, stride))
        with np.errstate(all="ignore"):
            batches = [self._batch(states, span, fineness)[1:] for span in spans]
        owners, *arrays = (np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True))
        is_first = np.diff(owners, prepend=-1) != 0
        positions, firsts = owners[is_first], np.append(np.flatnonzero(is_first), len(owners))
        starts = positions.searchsorted(np.arange(0, count + 1, self.actions.size))
        if (is_stuck := starts[1:] == starts[:-1]).any():
            state = self.state(states, int(is_stuck.argmax()))
            among = f" among those in {self.actions.box}" * bool(self.actions.lines)
            raise ModelError(f"{state} has no legal action{among}")
        steps = Steps(len(positions), is_first.cumsum() - 1, *arrays)
        matrix = _Runs(len(owners), np.arange(len(owners)), firsts, steps.chances * steps.discounts)
        backup = Layer(matrix, steps.mean(steps.payoffs), leak=steps.mean(1 - steps.discounts))
        return SampledPairs(positions, Groups(starts), steps, backup)

    def _batch(self, states: Numbers, positions: Positions, fineness: int) -> Steps:
        """The outcomes of the legal ones of these pairs, each owned by its pair's position."""
        points = self._points(states, positions)
        if self._legal and not (is_legal := run(self._legal, points)[0] != 0).all():
            positions, points = positions[is_legal], points.compress(is_legal, axis=1)
        steps = self.transitions.at(points, fineness)
        steps = steps._replace(owners=positions[steps.owners])
        place = partial(self.pair, states, steps.owners)
        require_finite(steps, self.step.sign, place, ". Rule such pairs out with legal=")
        return steps

    def _points(self, states: Numbers, positions: Positions) -> Numbers:
        owners, choices = np.divmod(positions, self.actions.size)
        return np.concatenate([states.take(owners, axis=1), self.actions.points(choices)])

    def state(self, points: Numbers, column: int) -> str:
        """How an error names a state."""
        return f"state {nested(self.pairs.left, points[:, column].tolist())!r}"

    def pair(self, states: Numbers, positions: Positions, row: int) -> str:
        """How an error names a pair."""
        return pair_name(nested(self.pairs, self._points(states, positions[[row]])[:, 0].tolist()))


def require_finite(steps: Steps, sign: int, place: Callable[[int], str], advice: str = "") -> None:
    """Refuse an outcome that is no number. `place` names where the k-th comes from."""
    paid = "reward" if sign > 0 else "cost"
    for what, array in (paid, steps.payoffs[None]), ("next state", steps.results):
        if not (is_finite := np.isfinite(array).all(axis=0)).all():
            where = place(int(is_finite.argmin()))
            raise ModelError(f"the {what} has no finite value at {where}{advice}")
    check_discount(steps.discounts, place)


def _on_pair(legal: Legal[X, A], pair: tuple[X, A]) -> bool:
    return legal(*pair)
