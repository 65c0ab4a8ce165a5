"""Expected total reward, where some pair neither discounts its future nor may end.

A policy has a value if each class of states that it never leaves pays nothing. Policy iteration
starts from one that has, and only a strict gain changes an action. So a new endless class either
pays more for ever, and the value is unbounded, or does not arise. Idling for ever is worth 0 and
only ties in the Bellman equation, so it is chosen separately, where all else is worse.
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import Mask, Numbers, Positions, floats, is_float
from catoptics.dp import algorithms
from catoptics.dp.criteria.discounted import Discounted, Iterate
from catoptics.numerics import graphs
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer, size
from catoptics.numerics.sparse import starts_of
from catoptics.semantics.tables.advantages import advantages
from catoptics.semantics.tables.choice import picking, rows_of

_LEVEL = 1e-12
"""The relative difference below which two values may lie on one plateau."""

_COARSER = 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6
"""Differences to overlook, as shares of the largest value, where finer plateaus bound poorly."""


class Total(Discounted):
    def quickest(self, value: Numbers, policy: Layer | None, tol: float) -> Iterator[Iterate]:
        return algorithms.policy_iteration(self, value, policy)

    def end_components(self, is_allowed: Mask) -> tuple[Positions, Mask]:
        """Where these rows can go on for ever undiscounted: a label or -1, and the rows that do."""
        backup, states = self.model.backup, self.model.states
        return graphs.end_components(backup.moves, states.owners, is_allowed & ~backup.is_leaky)

    @cached_property
    def idle(self) -> tuple[Positions, Mask]:
        """The end components in which nothing is paid."""
        return self.end_components(self.model.backup.payments == 0)

    def _endless(self, rows: Positions) -> Positions:
        backup = self.model.backup
        return graphs.closed_classes(backup.moves.take(rows), backup.is_leaky[rows])

    def distances(self, is_allowed: Mask) -> Numbers:
        """The fewest steps in which these rows may end, or come to where they can idle."""
        backup, states = self.model.backup, self.model.states
        is_goal = states.max(is_allowed & (backup.is_leaky | self.idle[1]))
        moves = backup.moves.keeping(np.repeat(is_allowed, backup.moves.lengths))
        return graphs.distances(moves, states.owners, is_goal)

    @cached_property
    def steps_to_end(self) -> Numbers:
        return self.distances(np.ones(self.model.backup.shape[0], bool))

    def opening(self, value: Numbers, policy: Layer | None) -> Layer:
        """The given policy where it has a value, and elsewhere one that heads for an end."""
        backup, rows = self.model.backup, self._ending_rows()
        if policy is not None or value.any():
            given = rows_of(super().opening(value, policy))
            is_doomed = (self._endless(given) >= 0) & (backup.payments[given] != 0)
            away = graphs.distances(backup.moves.take(given), np.arange(len(given)), is_doomed)
            rows = np.where(away == np.inf, given, rows)
        return picking(rows, backup.shape[0])

    def _ending_rows(self) -> Positions:
        backup, states, steps = self.model.backup, self.model.states, self.steps_to_end + 1
        moves = backup.moves
        nears = moves.row_sums(steps[moves.columns] < states.spread(steps)[moves.rows]) > 0
        # Of the rows that may get nearer, take the nearest on average, or ending may take an age.
        ahead = np.where(nears | backup.is_leaky, moves.map(floats).affine(steps), np.inf)
        ahead[self.idle[1]] = -1
        return states.argmax(-ahead)

    def evaluate(self, policy: Layer, guess: Numbers) -> Numbers:
        """A better policy whose value falls must end too rarely for floats to evaluate it."""
        loop = self.model.following(policy)
        value = loop.fixpoint(guess)
        falls = is_float(value) and guess.any() and (guess - value).max() > 1e-6 * size(guess)
        if falls and (guess - loop.stopped(guess)).max() < 1e-9 * size(guess):
            raise unsettled()
        return value

    def hurried(self) -> Iterate:
        """The best policy when each step costs a little more than its rounding, with its own value.

        Policy iteration then meets no policy that dawdles for longer than floats can evaluate.
        """
        model, (labels, idles) = self.model, self.idle
        first = self.opening(zeros := model.backup.zeros(), None)
        scale = max(size(self.evaluate(first, zeros)), size(model.backup.payments))
        tolled = replace(model, backup=model.backup.adding(-16 * model.noise(scale, scale)))
        stopping = replace(tolled, rows=None).restricted(np.ones_like(idles), labels >= 0)
        first = Total(stopping).opening(zeros, None)
        *_, best = algorithms.policy_iteration(_Cautious(stopping), zeros, first)
        assert stopping.rows is not None
        stops = (labels >= 0) & (rows_of(best.policy) == stopping.states.starts[:-1])
        rows = np.where(stops, model.states.first(idles), stopping.rows[rows_of(best.policy)])
        policy = picking(rows, len(idles))
        return self.confirmed(replace(best, policy=policy, value=self.evaluate(policy, best.value)))

    def improve(self, value: Numbers, keep: Layer | None) -> Iterate:
        estimate = super().improve(value, keep)
        if keep is None:
            return estimate
        kept, rows = rows_of(keep), rows_of(estimate.policy)
        if is_float(estimate.value):
            is_slight = (rows != kept) & (estimate.value - value < 1e-9 * abs(value))
            if is_slight.any() and self._plateaus(value) is not None:
                # An error in the values must not pass for a gain from dawdling on a plateau.
                with suppress(NoValueError):
                    rows = rows_of(self.model.improve(self._polished(value, kept), keep)[0])
            rows = self._without_false_loops(rows, kept, estimate.value - value, size(value))
        if np.array_equal(rows, kept):
            labels, idles = self.idle
            should_idle = (labels >= 0) & (self.levelled(value) < 0)
            rows = np.where(should_idle, self.model.states.first(idles), rows)
        return replace(estimate, policy=picking(rows, self.model.backup.shape[0]))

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

    def levelled(self, values: Numbers) -> Numbers:
        """Moving within an idle component is free, so all of it is worth as much as its best."""
        labels = self.idle[0]
        inside = np.flatnonzero(labels >= 0)
        best = np.zeros(len(values), values.dtype)
        best[labels[inside]] = values[inside]
        np.maximum.at(best, labels[inside], values[inside])
        return np.where(labels >= 0, best[labels], values)

    def confirmed(self, estimate: Iterate) -> Iterate:
        if not is_float(values := estimate.value):
            self.refuse_swings(values, values < 0)
            return replace(estimate, low=0.0, high=0.0)
        rows = rows_of(estimate.policy)
        if self._plateaus(values) is not None:
            values = self._polished(values, rows)
        estimate = replace(estimate, value=self.levelled(values))
        unearned = size(np.where(self._endless(rows) >= 0, estimate.value, 0))
        if (bound := self.total_advantage(estimate.value, rows) + unearned) == np.inf:
            raise unsettled(self.solution(estimate, 0))
        return replace(estimate, low=-bound, high=bound)

    def _polished(self, values: Numbers, rows: Positions) -> Numbers:
        backup = self.model.backup
        return advantages(backup, self.model.states, picking(rows, backup.shape[0]), values).values

    def refuse_swings(self, values: Numbers, matters: Mask) -> None:
        """On a loop of ties the rewards cancel, and the running total swings for ever."""
        ties = self.model.backup(values) == self.model.states.spread(values)
        if (swings := (self.end_components(ties)[0] >= 0) & matters).any():
            raise undefined(self.model.pairs.state(int(swings.argmax())))

    def _plateaus(self, values: Numbers, slack: float = 0) -> tuple[Positions, Mask] | None:
        """The sets of states of one value within which a policy can dawdle unpaid, and how.

        It may dawdle for an exponentially long time, as by walking against the drift of a corridor.
        """
        backup, states = self.model.backup, self.model.states
        moves, is_free = backup.moves, ~backup.is_leaky & (backup.payments == 0)
        own = states.spread(values)[moves.rows]
        is_step = abs(values[moves.columns] - own) > _LEVEL * abs(own) + slack
        is_level = is_free & (moves.row_sums(is_step.astype(int)) == 0) & ~self.idle[1]
        if not (states.sum(is_level.astype(int)) > 1).any():
            return None
        inner = moves.take(np.flatnonzero(is_level | self.idle[1]))
        labels = graphs.components(inner, states.owners[is_level | self.idle[1]], "weak")
        is_within = labels[moves.columns] == states.spread(labels)[moves.rows]
        return labels, is_free & (moves.row_sums((~is_within).astype(int)) == 0)

    def total_advantage(self, values: Numbers, rows: Positions) -> float:
        """The optimum exceeds the values by the best total of advantages, so solve for that total.

        Each advantage is raised by its rounding. Those of the policy's `rows` count in absolute
        value, which bounds the error from below as well. The values must be `levelled`.
        """
        model, scale = self.model, size(values)
        noise = model.noise(scale, scale)
        gains = model.backup(values) - model.states.spread(values)
        gains[rows] = abs(gains[rows])
        paid = np.where(self.idle[1], 0, gains + noise)
        loop, bound = model.backup.paying(paid).after(picking(rows, len(paid))), np.inf
        for slack in (0, *(share * scale for share in _COARSER)):
            if bound <= 1_000 * slack:
                break
            with suppress(NoValueError, ConvergenceError):
                if plateaus := self._plateaus(values, slack):
                    above = self._excess_over_plateaus(values, noise, *plateaus)
                    bound = min(bound, max(above, 2 * size(loop.fixpoint(0 * values))))
            if not slack and bound == np.inf:
                with suppress(NoValueError, ConvergenceError):
                    bound = 2 * self._best_total(paid, rows, noise)
        return bound

    def _excess_over_plateaus(
        self, values: Numbers, noise: float, labels: Positions, is_within: Mask
    ) -> float:
        """Moves within a plateau keep a level value exactly, so the bound can leave them out."""
        model, count = self.model, labels.max() + 1
        heights, may_idle = np.full(count, -np.inf), np.zeros(count, bool)
        np.maximum.at(heights, labels, values)
        may_idle[labels[self.idle[0] >= 0]] = True
        order = np.argsort(owners := model.states.spread(labels), kind="stable")
        layer = model.backup.written.at(order).then(picking(labels, count))
        backup, states = (
            replace(model.backup, layers=[layer]),
            Groups(starts_of(np.bincount(owners))),
        )
        merged = replace(model, backup=backup, states=states, rows=None).restricted(
            ~is_within[order], may_idle
        )
        paid = merged.backup(heights) - merged.states.spread(heights) + noise
        goal = Total(merged)
        total = goal._best_total(paid, rows_of(goal.opening(heights, None)), noise)
        return 2 * total + size(heights[labels] - values)

    def _best_total(self, paid: Numbers, rows: Positions, noise: float) -> float:
        """The largest optimal total of these payments, to within a quarter of `noise` a step."""
        model = replace(self.model, backup=self.model.backup.paying(paid))
        total, met = model.backup.zeros(), set[Hashable]()
        while (mark := model.fingerprint(policy := picking(rows, len(paid)))) not in met:
            met.add(mark)
            total = Total(model).evaluate(policy, total)
            is_late = len(met) > len(total) + algorithms.PATIENCE
            if is_late or total.max() * model.rounding > noise / 4:  # The total can only rise.
                break
            better, improved = model.improve(total, policy)
            level = self.levelled(total)  # Idling pays no noise, so it must gain nothing at all.
            gain = (model.improve(level, policy)[1] - level).max()
            if max(gain, size(total) * model.rounding) <= noise / 4:
                return size(total)
            rows = self._without_false_loops(rows_of(better), rows, improved - total, size(total))
        raise unsettled()


class _Cautious(Discounted):
    def bolder(self, policy: Layer, value: Numbers, greedy: Layer) -> tuple[Layer, Numbers]:
        return greedy, value  # A guessed policy may dawdle, and its value in floats be false.


def undefined(state: str) -> NoValueError:
    return NoValueError(
        f"the total is undefined at discount 1: {state} lies on a loop that never ends, "
        "whose gains and losses cancel and never settle"
    )


def unsettled(best: object = None) -> ConvergenceError:
    return ConvergenceError(
        "at discount 1, floats cannot tell whether a loop of this model gains or loses. "
        "Write its numbers as integers or fractions",
        best,
    )
