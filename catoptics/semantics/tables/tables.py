"""The Bellman operator of a finite model, on arrays.

Costs are negated on the way in and on the way out, so everything between maximises.
"""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar, cast

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.mark import Mark
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import (
    Mask,
    Numbers,
    Positions,
    Scalar,
    floats,
    is_float,
    is_rational,
    symbols,
)
from catoptics.core.tables import Table, places, require_finite
from catoptics.models.lifting import lifted
from catoptics.models.pairs import Decisions, Pairs
from catoptics.models.policies import choice
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer, size
from catoptics.numerics.solvers.rational import cleared, divided
from catoptics.numerics.sparse import Sparse, starts_of
from catoptics.optics.backup import Backup, in_fractions
from catoptics.optics.costates import K, read_value
from catoptics.optics.stages import pays_reals, stages
from catoptics.semantics.interface import Period, Semantics, UserPolicy
from catoptics.semantics.tables.choice import Best, ChoiceRule, picking, rows_of

if TYPE_CHECKING:
    from catoptics.numerics.solvers.fixpoints import Fixpoints
    from catoptics.semantics.tables.greedy import FusedGreedy
    from catoptics.semantics.tables.propagation import Search

X = TypeVar("X")

_TINY = 1e-305

_RESCUED = 400, 20_000
"""The states and matrix entries up to which a float model is solved again in fractions."""


@dataclass(frozen=True, eq=False)
class Tables(Semantics[Numbers, Layer]):
    step: SomeArrow
    choice: ChoiceRule
    backup: Backup
    states: Groups
    """Which rows of the backup belong to each state."""
    rows: Positions | None = None
    """The pair that each row stands for, once some have been set aside."""
    infinite: Numbers | None = None
    """The infinite value of each state that was set aside for one, and 0 for the others."""

    @staticmethod
    def of(step: SomeArrow, choice: ChoiceRule) -> Tables:
        if not isinstance(choice, ChoiceRule):
            raise WiringError(f"choice must be a ChoiceRule, such as Best(), not {choice!r}")
        if pays_reals(step := lifted(step)):
            for kernel, payoff in stages(step):  # One built by hand may scale by anything.
                check_discount(payoff.discount, places(kernel.dom))
        backup = K(step).operator
        if not choice.is_exact:
            if not (backup.is_float or backup.is_rational) and (free := step.symbols):
                raise unsolved_symbols(free)
            backup = backup.in_floats
        backup = backup if step.sign > 0 else backup.negated
        pairs = Pairs.of(step)
        return Tables(step, choice.on(pairs.states), backup, Groups(pairs.starts))

    @property
    def operator(self) -> Backup:
        return self.backup

    @property
    def in_floats(self) -> Self:
        return self if self.backup.is_float else replace(self, backup=self.backup.in_floats)

    @property
    def is_rescuable(self) -> bool:
        """Whether it is small enough to solve again in fractions."""
        return self.backup.shape[1] <= _RESCUED[0] and self.backup.cost <= _RESCUED[1]

    @cached_property
    def in_fractions(self) -> Self:
        """The rational model that its floats spell."""
        exact = in_fractions(self.step)
        return replace(self, backup=exact if self.step.sign > 0 else exact.negated)

    @cached_property
    def pairs(self) -> Pairs[object, object]:
        return Pairs.of(self.step)

    @property
    def is_convex(self) -> bool:
        return self.choice.is_convex

    @property
    def is_standard(self) -> bool:
        """Whether it takes the best action, and the mean outcome."""
        return type(self.choice) is Best and self.backup.is_linear

    # The compiled parts are imported on first use, since an exact model needs none of them.
    @cached_property
    def solver(self) -> Fixpoints:
        from catoptics.numerics.solvers.fixpoints import Fixpoints

        return Fixpoints()

    @cached_property
    def greedy(self) -> FusedGreedy:
        from catoptics.semantics.tables.greedy import FusedGreedy

        return FusedGreedy(self.backup.in_floats, self.states.starts)

    @cached_property
    def search(self) -> Search:
        from catoptics.semantics.tables.propagation import Search

        return Search(self.backup.in_floats, self.states.starts)

    def following(self, policy: Layer) -> Backup:
        loop = self.backup.after(policy)
        return replace(loop, solver=self.solver) if loop.is_float else loop

    def choose(self, q: Numbers, keep: Layer | None) -> tuple[Layer, Numbers]:
        if free := symbols(q):
            raise unsolved_symbols(free)
        q = q if self.choice.is_exact else floats(q)
        return self.choice.choose(q, self.states, keep, self.backup.rounding)

    def improve(self, value: Numbers, keep: Layer | None) -> tuple[Layer, Numbers]:
        backup = self.backup
        if type(self.choice) is Best and (backup.is_float or is_float(value)):
            rows, improved = self.greedy(floats(value), None if keep is None else rows_of(keep))
            return picking(rows, backup.shape[0]), improved
        if not (self.is_standard and backup.is_rational and is_rational(value)):
            return super().improve(value, keep)
        # Fractions spend their time on common divisors, so clear the values' long denominators.
        scale, whole = cleared(value)
        policy, improved = self.choose(backup.scaled(scale)(whole), keep)
        return policy, divided(improved, scale)

    def next_policy(self, present: Layer, greedy: Layer) -> Layer:
        return self.choice.next_policy(present, greedy)

    def fingerprint(self, policy: Layer) -> Hashable:
        return hash(rows_of(policy).tobytes()) if policy.matrix.is_function else None

    def noise(self, old_size: float, new_size: float) -> float:
        """The most that rounding moves one Bellman step. Far worse actions cannot matter."""
        backup = self.backup
        growth = 1 if not backup.grows else float(backup.discounts[1])
        sizes = new_size + 2 * growth * old_size + backup.cancelled(4 * new_size)
        if new_size < _TINY and 0 < size(backup.gross(floats(backup.zeros()))) < _TINY:
            raise ModelError(
                f"the rewards are all under {_TINY}, where floats lose their digits. Scale them up"
            )
        underflow = sys.float_info.min if sizes else 0
        return self.rounding * (sizes + self._reach + underflow)

    @cached_property
    def _reach(self) -> float:
        """A rule that mixes q-values may cancel them, so its value can be far smaller than they."""
        reach = self.choice.reach(self.states)
        return reach if reach < np.inf else size(self.backup.gross(floats(self.backup.zeros())))

    @cached_property
    def rounding(self) -> float:
        terms = 0 if self.choice.is_pure else int(self.states.sizes.max()) + 32
        return self.backup.rounding * (1 + terms / self.backup.terms)

    def distance(self, one: Numbers, two: Numbers) -> float:
        """Between two value functions, as a user sees them."""
        return size(one - two)

    def periods(self, future: object, keep: object, future_error: float) -> Iterator[Period]:
        """Values that are known to be finite are neither read nor measured a second time."""
        policy = None if keep is None else self.read_policy(keep)
        bound, is_finite = future_error, False
        while True:
            if not is_finite:
                later, later_size = self._signed(future, self.step.cod.forward), None
                is_finite = not (abs(later) == np.inf).any()
            kept = policy if self.choice.is_pure else None
            if is_finite:
                policy, values = self.improve(later, kept)
            else:
                policy, values = self.choose(self.backup.extended(later), kept)
            if bound:
                most = np.inf if self.backup.fault else float(self.backup.discounts[1])
                bound *= most * (1 + self.rounding)
            if is_float(values):
                largest = size(values if is_finite else finite_part(values))
                if not largest < np.inf:
                    require_finite(values, "value", self.pairs.state)
                bound += self.noise(later_size or size(finite_part(later)), largest)
                later_size = largest
            later, future = values, self.write(values, self.pairs.states)
            yield Period(self.write_policy(policy), future, float(bound))

    def restricted(self, is_kept: Mask, may_stop: Mask, infinite: Numbers | None = None) -> Self:
        """With only some rows, and in some states a first one that stops and pays nothing."""
        assert self.rows is None
        kept, firsts = np.flatnonzero(is_kept), self.states.starts[:-1][may_stop]
        where = kept.searchsorted(firsts)
        goes = np.insert(np.ones(len(kept), int), where, 0)
        kind = self.backup.zeros().dtype
        select = Sparse.of_rows(len(is_kept), goes, kept, np.ones(len(kept), kind))
        backup = self.backup.after(Layer(select, leak=(1 - goes).astype(kind)))
        states = Groups(starts_of(self.states.sum(is_kept.astype(int)) + may_stop))
        rows = np.insert(kept, where, firsts)
        return replace(self, backup=backup, states=states, rows=rows, infinite=infinite)

    def _signed(self, given: object, dom: Ob[X]) -> Numbers:
        if given is None:
            return np.zeros(len(dom), float if self.backup.is_float else object)
        values = read_value(dom, given, "the value")
        values = values if self.step.sign > 0 else -values
        is_game = self.choice.is_pure and not self.choice.is_convex  # The opponent shuns gains.
        if not is_game and (is_gain := values == np.inf).any():
            raise ModelError(
                f"the value at {places(dom)(int(is_gain.argmax()))} is {self.step.sign * np.inf}. "
                f"Only {-self.step.sign * np.inf} has a meaning: it forbids a state"
            )
        return values

    def read(self, given: object, dom: Ob[X]) -> Numbers:
        """A start is only a guess, so a state's infinite value there is taken for 0."""
        values = self._signed(given, dom)
        return finite_part(values) if given is not None and dom == self.step.cod.forward else values

    def write(self, value: Numbers, dom: Ob[X]) -> Table[X]:
        """Without `-0.0`, and with integers as fractions, so that dividing one stays exact."""
        if self.infinite is not None:
            value = np.where(self.infinite == 0, value, self.infinite)
        zero = 0.0 if is_float(value) else Fraction(0)
        return Table(dom, zero + value if self.step.sign > 0 else zero - value)

    def read_policy(self, given: object) -> Layer:
        if not self.choice.is_pure and getattr(given, "category", None) == Mark:
            chances = Mark.matrix(cast(SomeArrow, given))
            pairs = self.pairs.rows(chances.rows, chances.columns)
            return Layer(chances.recolumned(self.backup.shape[0], self._rows_at(pairs)))
        return picking(self._rows_at(choice(self.step, given).rows), self.backup.shape[0])

    def _rows_at(self, pairs: Positions) -> Positions:
        """The row of each pair, or of a neighbour in its state if it was set aside."""
        if self.rows is None:
            return pairs
        last = self.states.starts[self.pairs.starts.searchsorted(pairs, "right")] - 1
        return self.rows.searchsorted(pairs).clip(max=last)

    def write_policy(self, policy: Layer) -> UserPolicy:
        """A function if it is deterministic, and otherwise an arrow of Mark."""
        pairs, chances = self.pairs, policy.matrix.sparse()
        rows = chances.columns if self.rows is None else self.rows[chances.columns]
        if chances.is_function:
            return Decisions(pairs, rows)
        kernel = chances.recolumned(len(pairs.actions), pairs.action_positions(rows))
        return Mark.generator(pairs.states, pairs.actions, kernel.keeping(kernel.weights != 0), "π")


def finite_part(values: Numbers) -> Numbers:
    """With 0 for each infinity."""
    return np.where((values == np.inf) | (values == -np.inf), 0, values)


def unsolved_symbols(free: frozenset[Scalar]) -> ModelError:
    return ModelError(
        f"the model has free symbols ({', '.join(sorted(map(str, free)))}), so no action is best. "
        "Fix them with step.subs, or use the verifier: optimal_when, solve_parametric, evaluate"
    )
