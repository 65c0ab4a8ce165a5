"""A model as a savings problem: its conditions in numbers, on a grid of what is saved.

Making one shows that endogenous grids are valid for it, or raises `Unsuited`. They are if the
payoff `F(x, s)` is concave, with `F_ss < 0`, `F_xs > 0` and `F_x >= 0`, nature is concave, and the
least `s` is fixed. The value is then concave too, so the first-order condition has one root.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import dimension, finite_part, finite_rows, positions_of
from catoptics.categories.euc.formulas import Formula, column, expression, unknowns
from catoptics.categories.euc.reading import Shock, arithmetic, run
from catoptics.categories.programs import Routine
from catoptics.categories.stoch.noise import FiniteNoise, noise_in
from catoptics.core.scalars import Mask, Numbers, Positions, floats
from catoptics.models.ranges import ROUNDING
from catoptics.optics.linear_quadratic import arithmetic_of
from catoptics.semantics.grids.conditions import CoefficientNames, Conditions, Unsuited, derived
from catoptics.semantics.grids.problem import GridProblem

if TYPE_CHECKING:
    from sympy import Expr, Symbol

A = TypeVar("A")
X = TypeVar("X")

_MOST_ENTRIES = 20_000_000


class Nature(NamedTuple):
    """Nature's outcomes from each finite state, with a column for each."""

    owners: Positions
    weights: Numbers
    """The chance times the discount."""
    chances: Numbers
    targets: Positions
    now: Numbers
    later: Numbers


class Savings(Generic[X, A]):
    """A row is a finite state, and a column a knot of `saved`. A scenario is a distinct move."""

    def __init__(self, problem: GridProblem[X, A], fineness: int) -> None:
        self.conditions, table = _read(problem, fineness)
        self.problem, self.fineness, [self.axis] = problem, fineness, problem.grid.lines
        firsts = np.unique(table.owners, return_index=True)[1]
        self._now = table.now[:, firsts]
        self.now = _columns(self._now)
        with np.errstate(all="ignore"):
            self._find_range()
            self._require_concave(table)
            self._tabulate(table)
        self.table = table

    def known(self, rows: Positions) -> list[Numbers | float]:
        """The coefficients in these rows, as columns."""
        return [each[rows] if isinstance(each, np.ndarray) else each for each in self.now]

    def _find_range(self) -> None:
        shape = self._now.shape[1], len(self.axis)
        ends = [
            np.broadcast_to(end(self.axis, 0, *self.now), shape) for end in self.conditions.ends
        ]
        is_floor = bool((ends[0] - ends[1]).sum() < 0)
        self.ceiling, floors = self.conditions.ends[is_floor], ends[not is_floor]
        self.tiny = ROUNDING * float(np.abs(ends).max())
        if not np.ptp(floors, axis=1).max() <= self.tiny:
            raise Unsuited("the least that may be saved depends on the state")
        self.floors = floors[:, 0].copy()
        for exact in 0, self.axis[0]:
            self.floors[abs(self.floors - exact) <= self.tiny] = exact
        self._ceilings = np.maximum(ends[is_floor], self.floors[:, None])
        low, high = self.floors.min(), self._ceilings.max()
        self.saved = np.interp(self.axis, self.axis[[0, -1]], [low, high])
        if not high > low:
            raise Unsuited("there is nothing to choose")

    def _require_concave(self, table: Nature) -> None:
        given = _columns(table.now) + _columns(table.later)
        ends = self.floors[table.owners, None], self._ceilings[table.owners]
        signs = []
        for base in self.conditions.bases:
            values = np.array(np.broadcast_arrays(*(base(self.axis, s, *given) for s in ends)))
            slack = 10 * ROUNDING * abs(values).max()
            signs.append(1 if values.min() >= -slack else -1 if values.max() <= slack else np.nan)
        for failure, terms, is_strict in self.conditions.claims:
            each = [
                term.coefficient(0, 0, *given) * np.prod([signs[k] for k in term.odd])
                for term in terms
            ]
            if not all(np.all(size >= 0) for size in each) or (
                is_strict and not np.all(sum(each) > 0)
            ):
                raise Unsuited(failure)

    def nature(self, table: Nature, which: Mask | slice, saved: Numbers) -> list[Numbers]:
        """`h`, `h'` and `G'`, with a row for each of these outcomes."""
        given = _columns(table.now[:, which]) + _columns(table.later[:, which])
        shape = len(table.owners[which]), len(saved)
        return [np.broadcast_to(f(0, saved, *given), shape) for f in self.conditions.nature]

    def _tabulate(self, table: Nature) -> None:
        """Outcomes that move alike are one scenario, so a chain of shocks stays one matrix."""
        if len(table.owners) * len(self.saved) > _MOST_ENTRIES:
            raise Unsuited("nature has too many outcomes")
        shape = len(table.owners), len(self.saved)
        rows, (moves, slopes, pays) = len(self.floors), self.nature(table, slice(None), self.saved)
        self.paid = np.zeros((rows, shape[1]))
        np.add.at(self.paid, table.owners, table.chances[:, None] * pays)
        kept = np.flatnonzero(table.weights)
        keys = np.column_stack([table.targets, moves[:, [0, shape[1] // 3, shape[1] // 2, -1]]])
        _, firsts, scenarios = np.unique(keys[kept], axis=0, return_index=True, return_inverse=True)
        firsts = kept[firsts]
        self.targets, self.moves, self.slopes = table.targets[firsts], moves[firsts], slopes[firsts]
        self.weights = np.zeros((rows, len(firsts)))
        np.add.at(self.weights, (table.owners[kept], scenarios), table.weights[kept])
        if not np.isfinite(self.moves).all() or (table.weights < 0).any():
            raise Unsuited("the next state or the discount has no value for some saving")

    @cached_property
    def finer(self) -> Savings[X, A]:
        """The same under the next quadrature."""
        has_finer = self.problem.transitions.has_quadrature
        return Savings(self.problem, self.fineness + 1) if has_finer else self

    @cached_property
    def is_line(self) -> Numbers:
        return ~self.problem.grid.is_finite

    def split(self, states: Numbers) -> tuple[Positions, Numbers]:
        """The row of each state, and its continuous coordinate."""
        return positions_of(self.problem.grid.space, states[~self.is_line]), states[self.is_line][0]


def _columns(coefficients: Numbers) -> list[Numbers | float]:
    """One that is the same everywhere is a plain number, which is quicker."""
    return [row[:, None] if len(set(row.tolist())) != 1 else float(row[0]) for row in coefficients]


def _read(problem: GridProblem[X, A], fineness: int) -> tuple[Conditions, Nature]:
    step, states, results = problem.step, problem.grid.space, problem.step.cod.forward
    is_label, is_next_label = finite_rows(states), finite_rows(results)
    sizes = (~is_label).sum(), (~is_next_label).sum(), dimension(problem.pairs.right)
    if sizes != (1, 1, 1) or len(problem.options):
        raise Unsuited("there is not just one continuous state and one continuous action")
    if arithmetic_of(step).is_opaque or arithmetic(*problem.ends).is_opaque:
        raise Unsuited("a function of the model has no formula")
    *state, action = unknowns(len(is_label) + 1)
    labels, [amount] = (np.array(state, object)[mask].tolist() for mask in (is_label, ~is_label))
    following, payoff, discount, shocks = problem.transitions.written([*state, action])
    targets, [move] = (
        np.array(following, object)[m].tolist() for m in (is_next_label, ~is_next_label)
    )
    names = CoefficientNames(amount, action, (e for shock in shocks for e in shock.variables))
    inputs = (x for shock in shocks for x in _read_by(shock))
    if not all(map(names.is_fixed, [*targets, discount, *inputs])):
        raise Unsuited("the discount or the finite state depends on the continuous ones")
    ends = (expression(run(end, column(state)).item()) for end in problem.ends)
    formulas = list(map(names.lifted, (move, step.sign * payoff, *ends)))
    conditions = derived(*formulas, tuple(names.now.values()), tuple(names.later.values()))
    if isinstance(conditions, str):
        raise Unsuited(conditions)

    labels, owners, table, chances = _outcomes(
        labels, floats(finite_part(states)), shocks, fineness
    )
    discounts, now, later, next_labels = (
        Routine.of(labels, each).run(table)
        for each in ([discount], names.now, names.later, targets)
    )
    positions = positions_of(results, next_labels)
    return conditions, Nature(owners, chances * discounts[0], chances, positions, now, later)


def _outcomes(
    labels: list[Symbol], table: Numbers, shocks: Sequence[Shock], fineness: int
) -> tuple[list[Symbol], Positions, Numbers, Numbers]:
    """The table of finite states, with a row added for each shock and a column for each outcome."""
    owners, chances = np.arange(table.shape[1]), np.ones(table.shape[1])
    for shock in shocks:
        found = Routine.of(labels, _read_by(shock)).run(table)
        if shock.source.is_noisy:
            parents, found, further = noise_in(shock.source).outcomes(found, fineness)
            table, owners, chances = table[:, parents], owners[parents], chances[parents] * further
        labels, table = labels + shock.variables, np.vstack([table, found])
    return labels, owners, table, chances


def _read_by(shock: Shock) -> Sequence[Expr]:
    """Normal noise is added to its inputs, and does not depend on them."""
    return shock.inputs if isinstance(shock.source, FiniteNoise | Formula) else ()
