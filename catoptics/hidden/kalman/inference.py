"""Inference on a normal state: by the generic filter in exact numbers, and compiled in floats."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeVar, overload

import numpy as np

from catoptics.categories.euc.arrays import Floats, tidied, vanishes, zeros
from catoptics.categories.euc.coordinates import dimension, elements, nested
from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.euc.reading import arithmetic
from catoptics.categories.gauss import Gauss, GaussCat, Normal
from catoptics.categories.gauss.conditionals import conditioned
from catoptics.core.arrows import Arrow
from catoptics.core.errors import LimitError, ModelError
from catoptics.core.finite import I
from catoptics.core.objects import Ob, Space
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float, is_rational, numbers
from catoptics.hidden import bayes
from catoptics.hidden.kalman import kernels
from catoptics.hidden.records import BEGINS, Record
from catoptics.hidden.results import EXACT_TIMES, KEPT, Inference, log
from catoptics.numerics.roots import CANCELLED, roots

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")


class Track(Sequence[Normal[X]]):
    """A normal distribution for each time."""

    means: Floats
    """A row of coordinates for each time."""

    def __init__(self, space: Ob[X], means: Numbers, covariances: Numbers, at: Positions) -> None:
        self._space, self.means, self._covariances, self._at = space, means, covariances, at

    @property
    def covs(self) -> Floats:
        """A covariance matrix for each time, as a new array."""
        KEPT.check(self.means.size * self.means.shape[1], "A covariance for every time")
        return self._covariances[self._at]

    def __len__(self) -> int:
        return len(self.means)

    @overload
    def __getitem__(self, time: int) -> Normal[X]: ...
    @overload
    def __getitem__(self, time: slice) -> "Track[X]": ...
    def __getitem__(self, time: int | slice) -> "Normal[X] | Track[X]":
        if isinstance(time, slice):
            return Track(self._space, self.means[time], self._covariances, self._at[time])
        mean = nested(self._space, self.means[time].tolist())
        return Normal(self._space, mean, self._covariances[self._at[time]].copy())

    def __repr__(self) -> str:
        return f"<normal distributions on {self._space} up to time {len(self) - 1:,}>"


class _Belief(NamedTuple):
    """As the compiled filter takes it."""

    mean: Numbers
    root: Numbers
    reach: Numbers


class Kalman(Inference[X, Track[X]]):
    def __init__(self, record: Record[GaussCat, X]) -> None:
        self.states, self.times = record.start.cod, len(record.seen)

    @property
    @abstractmethod
    def _latest(self) -> _Belief: ...

    @cached_property
    def likeliest(self) -> list[X]:
        return elements(self.states, self.smoothed.means.T)

    def columns(self) -> dict[str, Sequence[object]]:
        track, table = self.smoothed, dict[str, Sequence[object]](time=range(self.times))
        for k in range(size := dimension(self.states)):
            suffix = f" {k}" * (size > 1)
            table["mean" + suffix] = track.means[:, k].tolist()
            table["var" + suffix] = track._covariances[track._at, k, k].tolist()
        return table


def kalman(record: Record[GaussCat, X], before: Kalman[X] | None = None) -> Kalman[X]:
    """With `before`, the record goes on from its last belief, and not from its own start."""
    has_floats = arithmetic(record.start, *record.moves.distinct, *_senses(record)).is_float
    is_exact = not has_floats and not is_float(record.seen.values)
    if is_exact and (before is None or isinstance(before, ExactKalman)):
        return ExactKalman(record, before._beliefs[-1] if before else record.start)
    return FloatKalman(record, before._latest if before else None)


def _senses(record: Record[GaussCat, X]) -> list[Arrow[GaussCat, X, object]]:
    return [sense for sense in record.senses.distinct if isinstance(sense, Arrow)]


class ExactKalman(Kalman[X]):
    def __init__(self, record: Record[GaussCat, X], prior: bayes.Belief[GaussCat, X]) -> None:
        super().__init__(record)
        EXACT_TIMES.check(record.elapsed + self.times, "Exact inference")
        self._steps, self._beliefs = list(_steps(record)), []
        surprises: list[tuple[Real, Real]] = []
        with Progress("Filtering", self.times) as progress:
            for time, (forecast, belief) in enumerate(bayes.filtered(prior, self._steps)):
                seen = Gauss.law(self._steps[time].seen).mean
                for gap, variance in _surprises(Gauss.law(forecast), seen):
                    if not vanishes(variance):
                        surprises.append((gap.item(), variance.item()))
                    elif not vanishes(gap):
                        raise record.impossible(time)
                self._beliefs.append(belief)
                progress.advance()
        self.log_likelihood = _log_density(surprises)

    @cached_property
    def filtered(self) -> Track[X]:
        return self._track(self._beliefs)

    @cached_property
    def smoothed(self) -> Track[X]:
        return self._track(bayes.smoothed(self._beliefs, [step.move for step in self._steps[1:]]))

    def _track(self, beliefs: list[bayes.Belief[GaussCat, X]]) -> Track[X]:
        laws = [Gauss.law(belief).map(tidied) for belief in beliefs]
        means, covariances = (np.array([law.arrays[k] for law in laws]) for k in (1, 2))
        return Track(self.states, means, covariances, np.arange(self.times))

    @property
    def _latest(self) -> _Belief:
        _, mean, root = self._beliefs[-1].view(_rooted)
        return _Belief(mean, root, abs(mean))


def _steps(record: Record[GaussCat, X]) -> Iterator[bayes.Step[GaussCat, X, object]]:
    """Each sense is cut down to the coordinates that are present."""
    states, seen, senses = record.start.cod, record.seen, _senses(record)
    for time, (k, j) in enumerate(zip(record.moves.at, record.senses.at, strict=True)):
        values = numbers(seen.values[time, mask := seen.present[time]])
        space = Space[object]("seen", len(values))
        yield bayes.Step(
            Gauss.id(states) if k == BEGINS else record.moves.distinct[k],
            Gauss.generator(states, space, Gauss.law(senses[j]).marginal(mask), "sense"),
            Gauss.generator(I, space, Gaussian(zeros((len(values), 0), values), values), "seen"),
        )


def _surprises(forecast: Gaussian, seen: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    """Each coordinate's distance from its mean, and its variance, given the earlier ones."""
    for k in range(len(seen)):
        given = conditioned(forecast.marginal(np.array([k, *range(k)])), 1).given
        yield tidied(seen[k] - given.at(seen[:k, None])), given.covariance


def _log_density(surprises: list[tuple[Real, Real]]) -> Real:
    """A float, unless it is a formula."""
    squares = [gap**2 * Fraction(1) / variance for gap, variance in surprises]
    if is_rational(numbers(x for pair in surprises for x in pair)):
        terms = [*map(float, squares), *(log(v) + math.log(math.tau) for _, v in surprises)]
        return -math.fsum(terms) / 2
    import sympy

    formula: Real = -sum([*squares, *(sympy.log(2 * sympy.pi * v) for _, v in surprises)]) / 2
    return formula


def _rooted(arrow: Arrow[GaussCat, A, B]) -> tuple[Numbers, Numbers, Numbers]:
    """Its matrix, its offset and a root of its covariance."""
    matrix, mean, covariance = (array.copy() for array in Gauss.law(arrow).in_floats.arrays)
    return matrix, mean, roots(covariance[None])[0]


def _maps(parts: list[tuple[Numbers, Numbers, Numbers]], at: Positions) -> kernels.Maps:
    matrices, offsets, factors = map(np.array, zip(*parts, strict=True))
    return kernels.Maps(matrices, offsets, factors, at)


class FloatKalman(Kalman[X]):
    def __init__(self, record: Record[GaussCat, X], prior: _Belief | None = None) -> None:
        super().__init__(record)
        times, size, width = self.times, dimension(self.states), dimension(record.seen.space)
        # The start is one more move, which forgets the state. It is last, where BEGINS points.
        start = np.zeros((size, size)), *record.start.view(_rooted)[1:]
        moves = _maps([*(f.view(_rooted) for f in record.moves.distinct), start], record.moves.at)
        senses = _maps([f.view(_rooted) for f in _senses(record)], record.senses.at)
        cancelled = 0.0 if senses.roots.any(axis=1).all() else CANCELLED
        side = width + 2 * size
        slots = min(times, self._most_slots(side))
        self._run = run = kernels.Filtered(
            np.empty((times, size)),
            np.empty((times, width)),
            np.empty(times, np.int64),
            np.empty((slots, side, side)),
            np.empty((slots, size, size)),
            np.empty(slots, np.int64),
        )
        mean, root, reach = prior or (np.zeros(size), np.zeros((size, size)), np.zeros(size))
        self._reach = reach.copy()
        arguments = floats(record.seen.values), record.seen.present, mean, root, self._reach
        room = np.empty((2, side))
        logs, time, status = kernels.forward(moves, senses, *arguments, cancelled, room, run)
        if status == kernels.IMPOSSIBLE:
            raise record.impossible(time)
        if status == kernels.FULL:
            raise self._too_long()
        self.log_likelihood = float(logs)
        with np.errstate(over="ignore", invalid="ignore"):
            variances = (run.roots[: run.slots[-1] + 1] ** 2).sum()
            if not np.isfinite(logs + variances + run.means.sum()):
                raise ModelError(
                    f"the beliefs on {self.states}, or the observations' distances from them, "
                    "outgrow floats. Is an unstable part of the state left unobserved?"
                )

    @property
    def _latest(self) -> _Belief:
        return _Belief(self._run.means[-1], self._run.roots[self._run.slots[-1]], self._reach)

    @staticmethod
    def _most_slots(side: int) -> int:
        return KEPT.most // max(side, 1) ** 2 + 1

    def _too_long(self) -> LimitError:
        return LimitError(
            f"The covariances on {self.states} never settle, and keeping them at {self.times:,} "
            f"times takes over {KEPT.most:,} {KEPT.unit}. {KEPT.instead}"
        )

    @cached_property
    def filtered(self) -> Track[X]:
        run = self._run
        covariances = _squared(run.roots[: run.slots[-1] + 1])
        return Track(self.states, run.means.copy(), covariances, run.slots)

    @cached_property
    def smoothed(self) -> Track[X]:
        found = self._smoothed
        return Track(self.states, found.means, _squared(found.roots), found.slots)

    @cached_property
    def _smoothed(self) -> kernels.Smoothed:
        found = kernels.smoothed(self._run, self._most_slots(dimension(self.states)))
        if found is None:
            raise self._too_long()
        return found

    def spread(self, times: Positions) -> Numbers:
        """The smoothed covariances at some times, summed."""
        return self._summed(self._smoothed.roots, times)

    def lagged_spread(self, times: Positions) -> Numbers:
        """The smoothed covariances of the state before with the state at some times, summed."""
        return self._summed(self._smoothed.lags, times)

    def _summed(self, factors: Numbers, times: Positions) -> Numbers:
        slots, counts = np.unique(self._smoothed.slots[times], return_counts=True)
        weighted = factors[slots] * counts[:, None, None]
        return np.tensordot(weighted, self._smoothed.roots[slots], axes=([0, 2], [0, 2]))


def _squared(factors: Numbers) -> Numbers:
    return np.asarray(factors @ factors.transpose(0, 2, 1))
