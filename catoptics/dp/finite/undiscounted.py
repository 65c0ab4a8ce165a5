"""Expected total reward, where some pair neither discounts its future nor may end.

A policy has a value if each class of states that it never leaves pays nothing. Policy iteration
starts from one that has, and only a strict gain changes an action. So a new endless class either
pays more for ever, and the value is unbounded, or does not arise. Idling for ever is worth 0 and
only ties in the Bellman equation, so it is chosen separately, where all else is worse.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from catoptics.categories.exact import is_zero
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import Numbers, Positions, floats, is_float
from catoptics.core.tables import Table
from catoptics.dp.finite.discounted import Discounted
from catoptics.dp.representation import Estimate, Value
from catoptics.dp.solution import Solution
from catoptics.dp.tabular import size
from catoptics.models.pairs import Choice
from catoptics.numerics import graphs
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Backup, Layer

A = TypeVar("A")
X = TypeVar("X")


def leaks(update: Backup) -> Positions:
    """The rows whose expected discount is below 1."""
    if update.is_float:
        return update.survival < 1 - update.rounding
    is_leak = {survival: not is_zero(1 - survival) for survival in set(update.survival)}
    return np.array([is_leak[survival] for survival in update.survival], bool)


def _payments(update: Backup) -> Numbers:
    """The expected reward of each row, and 0 where that is only the rounding of a fair bet."""
    rewards = update(update.zeros())
    if update.is_float:
        return np.where(abs(rewards) > update.rounding * update.gross(update.zeros()), rewards, 0)
    return rewards


def _moves(update: Backup) -> Sparse:
    whole = update.written
    moves = whole.matrix.sparse()
    return moves.keeping((moves.weights != 0) & (whole.discount != 0))


class Undiscounted(Discounted[X, A]):
    def __init__(self, step: SomeArrow) -> None:
        super().__init__(step)
        self.is_hasty = False

    @cached_property
    def _owners(self) -> Positions:
        return self.pairs.owners

    @cached_property
    def _graph(self) -> tuple[Sparse, Positions, Positions]:
        """Where each row may lead, whether it leaks, and whether it pays."""
        return _moves(self.backup), leaks(self.backup), _payments(self.backup) != 0

    @cached_property
    def _idle(self) -> tuple[Positions, Positions]:
        """The end components in which nothing is paid, and their rows."""
        moves, is_leaky, pays = self._graph
        return graphs.end_components(moves, self._owners, ~is_leaky & ~pays)

    def _endless(self, rows: Positions) -> Positions:
        moves, is_leaky, _ = self._graph
        return graphs.closed_classes(moves.take(rows), is_leaky[rows])

    def value_of(self, loop: Backup, start: Numbers) -> Numbers:
        moves, payments = _moves(loop), _payments(loop)
        is_endless = graphs.closed_classes(moves, leaks(loop)) >= 0
        if (is_paid := is_endless & (payments != 0)).any():
            state = self.pairs.state(int(is_paid.argmax()))
            raise NoValueError(
                f"the total is unbounded at discount 1: {state} lies on a loop that never ends, "
                "and adds to it for ever"
            )
        whole = loop.written
        ending = Layer(
            moves.keeping(~is_endless[moves.rows]), payments, whole.discount, whole.gross
        )
        return super().value_of(Backup([ending], loop.terms, False), np.where(is_endless, 0, start))

    def opening(self, value: Value[X], policy: Callable[[X], A] | None) -> Callable[[X], A]:
        """The given policy where it has a value, and elsewhere one that heads for an end."""
        rows = self._ending_rows()
        if policy is not None or self.array(value).any():
            given, (moves, _, pays) = self.rows(super().opening(value, policy)), self._graph
            is_doomed = (self._endless(given) >= 0) & pays[given]
            is_safe = (
                graphs.distances(moves.take(given), np.arange(len(given)), is_doomed) == np.inf
            )
            rows = np.where(is_safe, given, rows)
        return Choice(self.pairs, rows)

    def _ending_rows(self) -> Positions:
        (moves, is_leaky, _), (labels, idles), owners = self._graph, self._idle, self._owners
        is_goal = (labels >= 0) | (np.bincount(owners[is_leaky], minlength=len(labels)) > 0)
        steps = graphs.distances(moves, owners, is_goal) + 1
        if (is_trapped := steps == np.inf).any():
            on_loop = is_trapped & (self._endless(self.pairs.starts[:-1]) >= 0)
            raise NoValueError(
                "the total is unbounded or undefined at discount 1: "
                f"{self.pairs.state(int(on_loop.argmax()))} "
                "lies on a loop that no action leaves, and that never stops paying"
            )
        nears = is_leaky | (moves.row_sums(steps[moves.columns] < steps[owners][moves.rows]) > 0)
        # Of the rows that may get nearer, take the nearest on average, or ending may take an age.
        ahead = np.where(nears, moves.map(floats).affine(steps), np.inf)
        ahead[idles] = -1
        least = np.minimum.reduceat(ahead, self.pairs.starts[:-1])
        return self.pairs.first(ahead == least[owners])

    def improve(self, value: Value[X], keep: Callable[[X], A] | None) -> Estimate[X, A]:
        estimate = super().improve(value, keep)
        if keep is None:
            return estimate
        old, new = self.array(value), self.array(estimate.value)
        kept, rows = self.rows(keep), self.rows(estimate.policy)
        if is_float(new):
            rows = self._without_false_loops(rows, kept, self.sign * (new - old), size(old))
        if np.array_equal(rows, kept):
            labels, idles = self._idle
            should_idle = (labels >= 0) & (self.sign * self._levelled(old) < 0)
            rows = np.where(should_idle, self.pairs.first(idles), rows)
        return replace(estimate, policy=Choice(self.pairs, rows))

    def _without_false_loops(
        self, rows: Positions, kept: Positions, gains: Numbers, scale: float
    ) -> Positions:
        """Undo changes that close an endless class for a gain that may be only rounding."""
        while (is_changed := rows != kept).any():
            classes = self._endless(rows)
            is_real = np.isin(classes, classes[gains > 1e-8 * scale])
            if not (is_false := is_changed & (classes >= 0) & ~is_real).any():
                break
            rows = np.where(is_false, kept, rows)
        return rows

    def _levelled(self, values: Numbers) -> Numbers:
        """Moving within an idle component is free, so all of it is worth as much as its best."""
        labels = self._idle[0]
        inside = np.flatnonzero(labels >= 0)
        best = np.zeros(len(values), values.dtype)
        best[labels[inside]] = self.sign * values[inside]
        np.maximum.at(best, labels[inside], self.sign * values[inside])
        return np.where(labels >= 0, self.sign * best[labels], values)

    def confirmed(self, estimate: Estimate[X, A]) -> Estimate[X, A]:
        values = self.array(estimate.value)
        if not is_float(values):
            self._refuse_swings(values)
            return replace(estimate, low=0.0, high=0.0)
        values = self._levelled(values)
        bound = self._certified_error(values, self.rows(estimate.policy))
        return replace(estimate, value=Table(self.pairs.states, values), low=-bound, high=bound)

    def _refuse_swings(self, values: Numbers) -> None:
        """On a loop whose rewards cancel, the running total swings. It must not beat the value."""
        moves, is_leaky, _ = self._graph
        ties = ~is_leaky & (self.backup(values) == values[self._owners])
        is_beaten = (graphs.end_components(moves, self._owners, ties)[0] >= 0) & (
            self.sign * values < 0
        )
        if is_beaten.any():
            raise NoValueError(
                "the total is undefined at discount 1: "
                f"{self.pairs.state(int(is_beaten.argmax()))} "
                "lies on a loop that never ends, whose gains and losses cancel and never settle"
            )

    def _certified_error(self, values: Numbers, rows: Positions) -> float:
        """The optimum exceeds `values` by the best total of advantages, so solve for that total.

        Each advantage is raised by its rounding. The policy's own count in absolute value, which
        bounds the error from below as well.
        """
        from catoptics.semantics.tables.greedy import FusedGreedy

        noise, (_, idles) = self.noise(size(values), size(values)), self._idle
        advantages = self.sign * (self.backup(values) - values[self._owners])
        advantages[rows] = abs(advantages[rows])
        shaped = self.backup.paying(np.where(idles, 0, advantages + noise))
        greedy, excess = FusedGreedy(shaped, self.pairs.starts, 1), np.zeros(len(values))
        unearned = size(np.where(self._endless(rows) >= 0, values, 0))
        try:
            for _ in range(len(values) + 20):
                excess = self.value_of(shaped.at(rows), excess)
                better, improved = greedy(excess, rows)
                if (improved - excess).max() <= noise / 4 and size(
                    excess
                ) * self.rounding <= noise / 4:
                    return 2 * size(excess) + unearned
                rows = self._without_false_loops(better, rows, improved - excess, size(excess))
        except NoValueError:
            pass
        raise ConvergenceError(
            "at discount 1, floats cannot tell whether a loop of this model gains or loses. "
            "Write its numbers as integers or fractions",
            Solution(
                Table(self.pairs.states, values), np.inf, self.step, Choice(self.pairs, rows), 0
            ),
        )
