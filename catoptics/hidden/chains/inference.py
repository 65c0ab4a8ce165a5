"""Inference on a finite state: by the generic filter in exact numbers, and compiled in floats."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np

from catoptics.categories.euc.arrays import Floats, tidied
from catoptics.categories.exact import is_zero
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.finite import I
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions, is_float, is_rational, numbers
from catoptics.core.wiring import Wiring
from catoptics.hidden import bayes
from catoptics.hidden.chains import kernels, scaled, stacks, viterbi, wide
from catoptics.hidden.chains.evidence import evidence, logarithms
from catoptics.hidden.observations import distinct
from catoptics.hidden.records import BEGINS, Emissions, Record
from catoptics.hidden.results import EXACT_TIMES, KEPT, Inference, log
from catoptics.numerics.sparse import Sparse

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")


class Chain(Inference[X, Floats]):
    """Beliefs as arrays, with a row for each time and a column for each state."""

    def __init__(self, record: Record[MarkCat, X]) -> None:
        self._record, self.states, self.times = record, record.start.cod, len(record.seen)

    @property
    @abstractmethod
    def _latest(self) -> Numbers:
        """The last belief, as a wide vector."""

    @abstractmethod
    def _path(self) -> Positions: ...

    @cached_property
    def likeliest(self) -> list[X]:
        visited, path = distinct(self._path())
        labels: list[X] = np.fromiter(self.states.labels(visited), object)[path].tolist()
        return labels

    def columns(self) -> dict[str, Sequence[object]]:
        chances = zip(self.states, self.smoothed.T.tolist(), strict=True)
        return {"time": range(self.times)} | {f"chance of {x}": column for x, column in chances}


def chain(record: Record[MarkCat, X], before: Chain[X] | None = None) -> Chain[X]:
    """With `before`, the record goes on from its last belief, and not from its own start."""
    arrows = [record.start, *record.moves.distinct, *record.senses.distinct]
    is_exact = not any(isinstance(f, Emissions) or f.view(_has_floats) for f in arrows)
    if is_exact and (before is None or isinstance(before, ExactChain)):
        return ExactChain(record, before._beliefs[-1] if before else record.start)
    return FloatChain(record, before._latest if before else None)


def _has_floats(arrow: Arrow[MarkCat, A, B]) -> bool:
    parts = (f for f in terms.generators(arrow) if not isinstance(f.content, Wiring))
    return any(is_float(Mark.matrix_of(part).entries) for part in parts)


def _logarithms(belief: bayes.Belief[MarkCat, X]) -> Numbers:
    return np.asarray(np.minimum(logarithms(Mark.matrix(belief))[0], 0))


def _wide(belief: bayes.Belief[MarkCat, X]) -> Numbers:
    return np.asarray(wide.widened(_logarithms(belief)[None])[0])


class ExactChain(Chain[X]):
    def __init__(self, record: Record[MarkCat, X], prior: bayes.Belief[MarkCat, X]) -> None:
        super().__init__(record)
        EXACT_TIMES.check(record.elapsed + self.times, "Exact inference")
        self._steps, self._beliefs, likelihood = list(_steps(record)), [], np.ones(1, object)
        with Progress("Filtering", self.times) as progress:
            for time, (forecast, belief) in enumerate(bayes.filtered(prior, self._steps)):
                chance = tidied(_row(forecast)[[record.seen.values[time]]])
                if is_zero(chance[0]):
                    raise record.impossible(time)
                likelihood = tidied(likelihood * chance)
                self._beliefs.append(belief)
                progress.advance()
        self.log_likelihood = log(likelihood[0])

    @cached_property
    def filtered(self) -> Floats:
        return np.array(list(map(_row, self._beliefs)))

    @cached_property
    def smoothed(self) -> Floats:
        beliefs = bayes.smoothed(self._beliefs, [step.move for step in self._steps[1:]])
        return np.array(list(map(_row, beliefs)))

    @property
    def _latest(self) -> Numbers:
        return _wide(self._beliefs[-1])

    def _path(self) -> Positions:
        """Viterbi's algorithm, in fractions."""
        scores, origins = _row(self._record.start), []
        for move, sense, seen in self._steps:
            moves = Mark.matrix(move).canonical().transposed().sparse()
            chances = Mark.matrix(sense).affine(_row(seen))
            if not all(map(is_rational, (scores, moves.weights, chances))):
                raise ModelError(
                    "which path is likeliest depends on the free symbols. Fix them with subs"
                )
            ways = np.split(moves.weights * scores[moves.columns], moves.starts[1:-1])
            sources = np.split(moves.columns, moves.starts[1:-1])
            scores = numbers(way.max(initial=0) for way in ways) * chances
            pairs = zip(sources, ways, strict=True)
            origins.append([source[way.argmax()] if len(way) else 0 for source, way in pairs])
        path = [scores.argmax()]
        for origin in reversed(origins[1:]):
            path.append(origin[path[-1]])
        return np.array(path[::-1])


def _steps(record: Record[MarkCat, X]) -> Iterator[bayes.Step[MarkCat, X, object]]:
    states, seen = record.start.cod, record.seen
    for time, (k, j) in enumerate(zip(record.moves.at, record.senses.at, strict=True)):
        sense = record.senses.distinct[j] if seen.present[time] else Mark.discard(states)
        assert isinstance(sense, Arrow)
        sensing: SomeArrow = sense
        point = Sparse(len(sensing.cod), seen.values[time : time + 1])
        move = Mark.id(states) if k == BEGINS else record.moves.distinct[k]
        yield bayes.Step(move, sensing, Mark.generator(I, sensing.cod, point, "seen"))


def _row(belief: bayes.Belief[MarkCat, A]) -> Numbers:
    return np.asarray(tidied(Mark.matrix(belief).array()[0]) + Fraction(0))


class FloatChain(Chain[X]):
    _beliefs: Numbers
    """The filtered ones: wide vectors, or plain ones where those lose nothing."""

    def __init__(self, record: Record[MarkCat, X], prior: Numbers | None = None) -> None:
        super().__init__(record)
        self._logs, self._seen, offset = evidence(record)
        stack, size = self._stack(stacks.forwards), len(self.states)
        fits = self.times * size <= KEPT.most  # The likelihood needs room for only two beliefs.
        logs = self._scaled(stack) if fits and prior is None else math.nan
        self._is_wide = math.isnan(logs)
        if self._is_wide:
            self._evidence = wide.widened(self._logs)
            self._beliefs = np.empty((self.times if fits else 2, 2, size))
            prior = record.start.view(_wide) if prior is None else prior
            arguments = record.moves.at, self._evidence, self._seen, prior, kernels.scratch(stack)
            logs, possible = kernels.forward(stack, *arguments, self._beliefs)
            if possible < self.times:
                raise record.impossible(possible)
        self.log_likelihood = float(logs + offset)

    def _scaled(self, stack: stacks.Stack) -> float:
        """The log-likelihood by plain floats, or NaN where they do not serve."""
        start, size = self._record.start.view(_logarithms), len(self.states)
        is_plain = (
            len(stack.factors) == len(stack.bounds) - 1 and (stack.factors[:, 1] == size).all()
        )
        chances = stack.weights[stack.weights > 0]
        if not is_plain or min(chances.min(), math.exp(start[start > -np.inf].min())) < scaled.SAFE:
            return math.nan
        table = np.maximum(self._logs, math.log(scaled.FLOOR))
        np.exp(table, out=table)
        table[self._logs == -np.inf] = 0
        self._predicted, self._beliefs = (np.empty((self.times, size)) for _ in range(2))
        arguments = self._record.moves.at, table, self._seen, np.exp(start)
        return scaled.forward(stack, *arguments, self._predicted, self._beliefs)

    def _stack(self, kind: Callable[[Arrow[MarkCat, X, X]], stacks.Stack]) -> stacks.Stack:
        moves = self._record.moves.distinct or [Mark.id(self.states)]
        return stacks.joined([move.view(kind) for move in moves])

    def _require_room(self) -> None:
        KEPT.check(self.times * len(self.states), "A belief for every time")

    @cached_property
    def filtered(self) -> Floats:
        self._require_room()
        return wide.narrowed(self._beliefs) if self._is_wide else self._beliefs.copy()

    @cached_property
    def smoothed(self) -> Floats:
        return self._smoothed(self._stack(stacks.backwards), np.zeros(0))

    def expected_counts(self) -> tuple[Numbers, Sparse]:
        """The smoothed beliefs, and how often each entry of the one move is expected to be used."""
        stack = Mark.collapse(self._record.moves.distinct[0]).view(stacks.backwards)
        counts = np.zeros(len(stack.weights))
        beliefs = self._smoothed(stack, counts)
        return beliefs, Sparse(len(self.states), stack.columns, stack.starts, counts)

    def _smoothed(self, stack: stacks.Stack, counts: Numbers) -> Numbers:
        self._require_room()
        out, room = np.empty((self.times, size := len(self.states))), np.empty((3, 2, size))
        moves, beliefs = self._record.moves.at, self._beliefs
        if self._is_wide:
            arguments = moves, self._evidence, self._seen, beliefs, kernels.scratch(stack)
            kernels.backward(stack, *arguments, room, out, counts)
        else:
            scaled.backward(stack, moves, self._predicted, beliefs, room[0, 0], out, counts)
        return out

    @property
    def _latest(self) -> Numbers:
        if self._is_wide:
            return np.asarray(self._beliefs[(self.times - 1) % len(self._beliefs)])
        # Plain floats may have lost a chance that the next move would bring back.
        return FloatChain(self._record, self._record.start.view(_wide))._latest

    def _path(self) -> Positions:
        start, stack = self._record.start.view(_logarithms), self._stack(stacks.pathwise)
        return viterbi.likeliest(stack, self._record.moves.at, self._logs, self._seen, start)
