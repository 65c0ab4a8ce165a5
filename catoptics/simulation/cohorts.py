"""Runs through periods that differ. All are drawn together, so each period is read only once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.arrows import SomeArrow
from catoptics.core.objects import Ob
from catoptics.core.progress import Progress
from catoptics.core.scalars import Mask, Numbers, Positions, Real, floats
from catoptics.dp.solution import Indices, Vector
from catoptics.models.pairs import Pairs
from catoptics.numerics.sparse import Matrix
from catoptics.optics.costates import read_value
from catoptics.simulation.draws import overflow, thresholds
from catoptics.simulation.legs import legs, require_numbers
from catoptics.simulation.mass import Start, starting
from catoptics.simulation.paths import Paths
from catoptics.simulation.periods import PeriodToRun
from catoptics.simulation.trajectories import Runs, Trajectory

A = TypeVar("A")
X = TypeVar("X")


def through(
    periods: Sequence[PeriodToRun],
    start: Start[X],
    steps: int | None,
    count: int,
    rng: np.random.Generator,
) -> Runs[X, object]:
    """`count` runs through the first `steps` periods, or through all."""
    limits.ELEMENTS.check(len(periods) * count, "Recording this simulation")
    states = periods[0].stage.dom.forward
    first = drawn(starting(states, start), np.zeros(count, int), rng)
    return _Finite(states, first, periods[:steps], rng).runs()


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


class _Staged(Protocol):
    @property
    def stage(self) -> SomeArrow: ...
    @property
    def terminal(self) -> Callable[..., Real] | None: ...


class Cohort(ABC):
    """Its arrays have a row for each period and a column for each run."""

    def __init__(
        self, states: Ob[X], periods: Sequence[_Staged], count: int, rng: np.random.Generator
    ) -> None:
        self._spaces = [states, *(period.stage.cod.forward for period in periods)]
        self.sense = next(filter(None, (period.stage.sense for period in periods)), None)
        self.rewards = np.zeros((len(periods), count))
        self.lengths, self.ended = np.zeros(count, int), np.zeros(count, bool)
        self.totals, worths = np.zeros(count), np.ones(count)
        with Progress("Simulating", len(periods)) as progress, np.errstate(all="ignore"):
            for t in range(len(periods)):
                if len(runs := np.flatnonzero(~self.ended)):
                    rewards, discounts, self.ended[runs] = self._moved(t, runs, rng)
                    self.rewards[t, runs], self.lengths[runs] = rewards, t + 1
                    self.totals[runs] += worths[runs] * rewards
                    worths[runs] *= discounts
                progress.advance()
        if (is_lost := ~np.isfinite(self.totals)).any():
            raise overflow(self._first(int(is_lost.argmax())))
        is_paid = ~self.ended & (worths != 0)
        if periods and (terminal := periods[-1].terminal) and is_paid.any():
            self.totals[is_paid] += worths[is_paid] * self._worth(terminal, is_paid)

    @abstractmethod
    def _moved(
        self, t: int, runs: Positions, rng: np.random.Generator
    ) -> tuple[Numbers, Numbers, Mask]:
        """Take these runs through a period. Their payoffs, their discounts, and which end."""

    @abstractmethod
    def _first(self, run: int) -> object:
        """The state that it starts from."""

    @abstractmethod
    def _worth(self, terminal: Callable[..., Real], is_paid: Mask) -> Numbers:
        """The terminal value at the last states of these runs."""

    @property
    @abstractmethod
    def positions(self) -> Positions: ...

    @cached_property
    @abstractmethod
    def states(self) -> Numbers: ...

    @cached_property
    @abstractmethod
    def actions(self) -> Numbers: ...

    def runs(self) -> Runs[X, object]:
        return Runs(_Member(self, column) for column in range(len(self.totals)))

    def _table(self, rows: Iterable[Numbers], more: int) -> Numbers:
        """From labels for the runs that reach each row. Each run fills `more` rows than it has
        steps."""
        labels = np.empty((len(self.rewards) + more, len(self.totals)), object, order="F")
        for t, row in enumerate(rows):
            labels[t, t < self.lengths + more] = row
        return labels


class _Finite(Cohort):
    def __init__(
        self,
        states: Ob[X],
        first: Positions,
        periods: Sequence[PeriodToRun],
        rng: np.random.Generator,
    ) -> None:
        self._periods, self._pairs = periods, np.zeros((len(periods), len(first)), np.int64)
        self._positions = np.tile(first.astype(np.int64), (len(periods) + 1, 1))
        super().__init__(states, periods, len(first), rng)

    def _moved(
        self, t: int, runs: Positions, rng: np.random.Generator
    ) -> tuple[Numbers, Numbers, Mask]:
        require_numbers(stage := self._periods[t].stage, "a simulation")
        paths = Paths.at(self.positions[t, runs], float)
        for k, leg in enumerate(legs(stage)):
            paths = paths.paying(leg)._replace(results=drawn(leg.matrix, paths.results, rng))
            if k == 0:  # A policy is the first leg, and leads to the pair that it chose.
                self._pairs[t, runs] = paths.results
        self.positions[t + 1, runs] = paths.results
        return paths.rewards, paths.discounts, paths.ends

    def _first(self, run: int) -> object:
        return self._spaces[0].label(self.positions[0, run])

    def _worth(self, terminal: Callable[..., Real], is_paid: Mask) -> Numbers:
        values = floats(read_value(self._spaces[-1], terminal, "the terminal value"))
        return np.asarray(values[self.positions[-1, is_paid]])

    @property
    def positions(self) -> Positions:
        return self._positions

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
        def row(t: int) -> Numbers:
            distinct, which = np.unique(at[t, t < self.lengths + more], return_inverse=True)
            return np.fromiter(namers[t](distinct), object, len(distinct))[which]

        return self._table(map(row, range(len(namers))), more)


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
