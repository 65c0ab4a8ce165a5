"""Runs through periods that differ. All are drawn together, so each period is read only once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.objects import Ob
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions, floats
from catoptics.dp.solution import Indices, Vector
from catoptics.models.pairs import Pairs
from catoptics.numerics.sparse import Matrix
from catoptics.optics.costates import read_value
from catoptics.simulation.draws import overflow, thresholds
from catoptics.simulation.legs import legs, require_numbers
from catoptics.simulation.mass import Start, starting
from catoptics.simulation.paths import Paths
from catoptics.simulation.periods import Period
from catoptics.simulation.trajectories import Runs, Trajectory

A = TypeVar("A")
X = TypeVar("X")


def through(
    periods: Sequence[Period],
    start: Start[X],
    steps: int | None,
    count: int,
    rng: np.random.Generator,
) -> Runs[X, object]:
    """`count` runs through the first `steps` periods, or through all."""
    limits.ELEMENTS.check(len(periods) * count, "Recording this simulation")
    states = periods[0].stage.dom.forward
    first = drawn(starting(states, start), np.zeros(count, int), rng)
    cohort = Cohort(states, first, periods[:steps], rng)
    return Runs(_Member(cohort, column) for column in range(count))


def drawn(matrix: Matrix, rows: Positions, rng: np.random.Generator) -> Positions:
    """A column for each of these rows, drawn by the row's chances. All bisect in step."""
    if matrix.width == 1 or len(rows) == 0:
        return matrix.take(rows).sparse().columns
    distinct, rows = np.unique(rows, return_inverse=True)
    moves = matrix.take(distinct).sparse()
    sums, uniforms = thresholds(moves), rng.random(len(rows))
    low, high = moves.starts[rows], moves.starts[rows + 1] - 1
    for _ in range((moves.width - 1).bit_length()):
        middle = (low + high) >> 1
        is_beyond = sums[middle] <= uniforms
        low, high = np.where(is_beyond, middle + 1, low), np.where(is_beyond, high, middle)
    return moves.columns[low]


class Cohort:
    """Its arrays have a row for each period and a column for each run."""

    def __init__(
        self, states: Ob[X], first: Positions, periods: Sequence[Period], rng: np.random.Generator
    ) -> None:
        self._periods, self._spaces = periods, [states, *(p.stage.cod.forward for p in periods)]
        self.sense = next(filter(None, (period.stage.sense for period in periods)), None)
        self.positions = np.tile(first.astype(np.int64), (len(periods) + 1, 1))
        self._pairs = np.zeros((len(periods), len(first)), np.int64)
        self.rewards = np.zeros(self._pairs.shape)
        self.lengths, self.ended = np.zeros(len(first), int), np.zeros(len(first), bool)
        self.totals, self._discounts = np.zeros(len(first)), np.ones(len(first))
        with Progress("Simulating", len(periods)) as progress, np.errstate(all="ignore"):
            for t in range(len(periods)):
                if len(running := np.flatnonzero(~self.ended)):
                    self._advance(t, running, rng)
                progress.advance()
        if (is_lost := ~np.isfinite(self.totals)).any():
            raise overflow(states.label(first[is_lost.argmax()]))
        if periods and (terminal := periods[-1].terminal):
            values = floats(read_value(self._spaces[-1], terminal, "the terminal value"))
            is_paid = ~self.ended & (self._discounts != 0)
            self.totals[is_paid] += self._discounts[is_paid] * values[self.positions[-1, is_paid]]

    def _advance(self, t: int, running: Positions, rng: np.random.Generator) -> None:
        require_numbers(stage := self._periods[t].stage, "a simulation")
        paths = Paths.at(self.positions[t, running], float)
        for k, leg in enumerate(legs(stage)):
            paths = paths.paying(leg)._replace(results=drawn(leg.matrix, paths.results, rng))
            if k == 0:  # A policy is the first leg, and leads to the pair that it chose.
                self._pairs[t, running] = paths.results
        self.positions[t + 1, running], self.rewards[t, running] = paths.results, paths.rewards
        self.totals[running] += self._discounts[running] * paths.rewards
        self._discounts[running] *= paths.discounts
        self.ended[running], self.lengths[running] = paths.ends, t + 1

    @cached_property
    def states(self) -> Numbers:
        return self._labelled([space.labels for space in self._spaces], self.positions, 1)

    @cached_property
    def actions(self) -> Numbers:
        namers = [
            _no_actions if period.model is None else Pairs.of(period.model).actions_at
            for period in self._periods
        ]
        return self._labelled(namers, self._pairs, 0)

    def _labelled(
        self, namers: Sequence[Callable[[Positions], Sequence[object]]], at: Positions, more: int
    ) -> Numbers:
        """The labels of an array of which each run fills `more` rows than it has steps."""
        labels = np.empty(at.shape, object, order="F")  # It is read a run at a time.
        for t, name in enumerate(namers):
            is_filled = t < self.lengths + more
            distinct, which = np.unique(at[t, is_filled], return_inverse=True)
            labels[t, is_filled] = np.fromiter(name(distinct), object, len(distinct))[which]
        return labels


def _no_actions(rows: Positions) -> Sequence[object]:
    return [()] * len(rows)


class _Member(Trajectory[X, A]):
    def __init__(self, cohort: Cohort, column: int) -> None:
        super().__init__(cohort.totals.item(column), cohort.ended.item(column), cohort.sense)
        self._cohort, self._column, self._length = cohort, column, cohort.lengths.item(column)

    @property
    def positions(self) -> Indices:
        return self._cohort.positions[: self._length + 1, self._column]

    @cached_property
    def states(self) -> Sequence[X]:
        states: list[X] = self._cohort.states[: self._length + 1, self._column].tolist()
        return states

    @cached_property
    def actions(self) -> Sequence[A]:
        actions: list[A] = self._cohort.actions[: self._length, self._column].tolist()
        return actions

    @property
    def rewards(self) -> Vector:
        return self._cohort.rewards[: self._length, self._column]
