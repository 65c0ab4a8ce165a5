"""The representation of a finite model: K is its `Backup`, exact or compiled."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import Numbers, Positions, floats, is_float, is_rational
from catoptics.core.tables import Table, places
from catoptics.dp.representation import Estimate, Value
from catoptics.dp.solution import Solution
from catoptics.dp.tabular import Tabular
from catoptics.models.pairs import Choice
from catoptics.numerics.solvers.rational import cleared, divided, rational_fixpoint
from catoptics.optics.backup import Backup, backup
from catoptics.optics.stages import stages
from catoptics.prover.fixpoints import symbolic_fixpoint

if TYPE_CHECKING:
    from catoptics.numerics.solvers.fixpoints import Fixpoints
    from catoptics.semantics.tables.approach import Approach
    from catoptics.semantics.tables.greedy import FusedGreedy

A = TypeVar("A")
X = TypeVar("X")


class Discounted(Tabular[X, A]):
    """A model in which every pair discounts its future, or may end."""

    def __init__(self, step: SomeArrow) -> None:
        super().__init__(step)
        for stage in stages(step):  # A backward pass that was built by hand may scale by anything.
            check_discount(stage.payoff.discount, places(stage.kernel.dom))
        self.backup = backup(step)
        self.is_hasty = self.backup.is_float
        self._is_cold = True

    # The compiled parts are imported on first use, since an exact model needs none of them.
    @cached_property
    def _approach(self) -> "Approach":
        from catoptics.semantics.tables.approach import Approach

        return Approach(self._fused, self._fixpoints, self._is_cold)

    @cached_property
    def _fixpoints(self) -> "Fixpoints":
        from catoptics.numerics.solvers.fixpoints import Fixpoints

        return Fixpoints()

    @cached_property
    def discounts(self) -> tuple[Any, Any]:
        return self.backup.discounts

    @cached_property
    def rounding(self) -> float:
        return self.backup.rounding

    def noise(self, old_size: float, new_size: float) -> float:
        return self.rounding * (new_size + 2 * old_size + self.backup.cancelled(4 * new_size))

    @cached_property
    def _fused(self) -> "FusedGreedy":
        from catoptics.semantics.tables.greedy import FusedGreedy

        return FusedGreedy(self.backup.in_floats, self.pairs.starts, self.sign)

    def best_rows(self, qs: Numbers, kept: Positions | None) -> Positions:
        if not is_float(qs):
            return super().best_rows(qs, kept)
        from catoptics.semantics.tables.greedy import best_rows

        return best_rows(qs, self.pairs.starts, self.sign, kept, self.rounding)

    def backed_up(
        self, value: Value[X], keep: Callable[[X], A] | None
    ) -> tuple[Choice[X, A], Numbers]:
        values = self.array(value)
        kept = None if keep is None else self.rows(keep)
        if self.backup.is_float or is_float(values):
            rows, improved = self._fused(floats(values), kept)
            return Choice(self.pairs, rows), improved
        if not is_rational(values) or not is_all_rational(self.backup):
            return super().backed_up(value, keep)
        # Fractions spend their time on common divisors, so clear the values' long denominators.
        scale, whole = cleared(values)
        qs = self.backup.scaled(scale)(whole)
        rows = self.best_rows(qs, kept)
        return Choice(self.pairs, rows), divided(qs[rows], scale)

    def fixpoint(self, loop: SomeArrow, start: Value[X]) -> Value[X]:
        return Table(self.pairs.states, self.value_of(backup(loop), self.array(start)))

    def value_of(self, loop: Backup, start: Numbers) -> Numbers:
        if loop.is_float:
            return self._fixpoints.solve(loop, floats(start))
        return (
            rational_fixpoint(loop.written)
            if is_all_rational(loop)
            else symbolic_fixpoint(loop.written)
        )

    def approach(self, estimate: Estimate[X, A], tol: float) -> Value[X]:
        rows, values = self.rows(estimate.policy), self.array(estimate.value)
        width = estimate.high - estimate.low
        return Table(self.pairs.states, self._approach(rows, values, width, tol))

    def value(self, given: Any) -> Value[X]:
        self._is_cold = given is None  # A warm start is a better guess than any of ours.
        is_plain = given is None and self.backup.is_float
        return super().value(Table(self.pairs.states, self.backup.zeros()) if is_plain else given)

    def exposure(self, best: Solution[X, A]) -> Numbers:
        """The size of all that is ever summed in each state's value, which sets its rounding."""
        loop = self.backup.at(self.rows(best.policy))
        return self.value_of(loop.paying(loop.gross(self.array(best.value))), loop.zeros())

    def tie_slack(self, best: Solution[X, A]) -> Numbers:
        """A state's own rounding can be far below the bound, which the largest values set."""
        values, slack = self.array(best.value), super().tie_slack(best)
        if not best.error_bound or not is_float(values) or not self.backup.is_float:
            return slack
        rows, gross = self.rows(best.policy), self.backup.gross(values)
        if (abs(self.backup(values)[rows] - values) > 8 * self.rounding * gross[rows]).any():
            return slack
        own = 8 * self.rounding * (gross + self.backup.paying(None)(self.exposure(best)))
        return slack.clip(max=own + own[rows][self.pairs.owners])

    def confirmed(self, estimate: Estimate[X, A]) -> Estimate[X, A]:
        """Where actions share a future so large that it swallows their rewards, compare those."""
        values = self.array(estimate.value)
        rewards = self.backup.layers[0].reward
        if not is_float(values) or rewards is None:
            return estimate
        head = self.backup.layers[0]
        rows, owners = self.rows(estimate.policy), self.pairs.owners
        gains = self.sign * (rewards - rewards[rows][owners])
        rivals = np.flatnonzero((gains > 0) & (gains <= 4 * self.rounding * abs(values)[owners]))
        rivals = rivals[gains[rivals] > 4 * self.rounding * abs(rewards[rivals])]
        if len(rivals):
            futures = self.backup(values, skip=1)
            ours, theirs = (
                head.matrix.take(some).affine(futures) for some in (rows[owners[rivals]], rivals)
            )
            better = rivals[ours == theirs]
            better, rows = better[np.argsort(gains[better])], rows.copy()
            rows[owners[better]] = better
        return replace(estimate, policy=Choice(self.pairs, rows))


def is_all_rational(update: Backup) -> bool:
    parts = (
        part
        for layer in update.layers
        for part in (layer.matrix.entries, layer.reward, layer.discount)
    )
    return all(part is None or is_rational(part) for part in parts)
