"""What solving returns: values that come with a bound on their error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar, cast

import numpy as np

from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.unknowns import expression
from catoptics.core import limits
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.display import clipped, html_table, short
from catoptics.core.errors import WiringError
from catoptics.core.frames import Tabular
from catoptics.core.scalars import Numbers, Real, floats, in_common
from catoptics.core.tables import Table, tabulate
from catoptics.models import policies
from catoptics.models.discretisation import StateGrid
from catoptics.models.lifting import over_mark
from catoptics.models.loops import without_choices
from catoptics.models.pairs import Decisions, Pairs
from catoptics.models.stages import stage
from catoptics.numerics.groups import Groups
from catoptics.optics.backup import worst_factors
from catoptics.optics.construction import Optic
from catoptics.optics.costates import K, read_value
from catoptics.optics.payoffs import Points
from catoptics.semantics.interface import Period, Semantics, UserPolicy
from catoptics.semantics.tables.advantages import Shortfalls, negligible, require_tie, shortfalls
from catoptics.semantics.tables.choice import BEST, ChoiceRule
from catoptics.semantics.tables.tables import Tables, finite_part

if TYPE_CHECKING:
    from sympy import Expr

A = TypeVar("A")
O = TypeVar("O")
P = TypeVar("P")
V = TypeVar("V")
X = TypeVar("X")
Y = TypeVar("Y")

_SHOWN = 20

Vector: TypeAlias = np.ndarray[tuple[int], np.dtype[np.float64]]
Indices: TypeAlias = np.ndarray[tuple[int], np.dtype[np.int64]]
Grid: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.float64]]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Tabular, Generic[X]):
    """The value of a loop. A model with `cost=` reports costs."""

    value: Callable[[X], Real]
    error_bound: float
    """No value is further than this from the true one, rounding included. It is 0 if exact."""

    def formula(self, state: X, /) -> Expr:
        """The value as a SymPy expression, even where it is a plain number."""
        return expression(self.value(state))

    @cached_property
    def states(self) -> Sequence[X]:
        """The states of a finite model, in order."""
        return tuple(self._table.dom)

    @property
    def values(self) -> Vector:
        """Their values, as a new array: of `Fraction`s or expressions if the model is exact."""
        return self._table.array.copy()

    @property
    def _table(self) -> Table[X]:
        if not isinstance(self.value, Table):
            raise WiringError("only a finite model has a list of states. Call value(x) instead")
        return self.value

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, one row for each state."""
        return {"state": self.states, "value": self._table.array.tolist()}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self._accuracy}: {self.value!r}>"

    @property
    def _accuracy(self) -> str:
        accuracy = f"error bound {self.error_bound:.2g}" if self.error_bound else "exact"
        factors = self.value.dom.factors() if isinstance(self.value, Table) else ()
        is_discretised = any(isinstance(factor, StateGrid) for factor in factors)
        return accuracy + " for the finite model, none for the continuous one" * is_discretised

    def _row(self, state: X) -> dict[str, str]:
        return {"state": clipped(str(state)), "value": short(self.value(state))}

    def _repr_html_(self) -> str | None:
        if not isinstance(self.value, Table):
            return None
        count = len(states := self.value.dom)
        rows = list(map(self._row, states.labels(np.arange(min(count, _SHOWN)))))
        note = f"{f'The first {_SHOWN} of ' * (count > _SHOWN)}{count:,} states, {self._accuracy}"
        return html_table(list(rows[0]), (list(row.values()) for row in rows), [note])


@dataclass(frozen=True, eq=False)
class JointEvaluation(Tabular, Generic[X, P]):
    """The value of a finite loop that carries several payoffs back."""

    value: Points[X, P]
    error_bound: float
    """No coordinate of a value is further than this from the true one. It is 0 if exact."""

    def formula(self, state: X, /) -> tuple[Expr, ...]:
        """The value as a SymPy expression for each payoff."""
        return tuple(map(expression, self.value.array[self.value.dom.index(state)]))

    @cached_property
    def states(self) -> Sequence[X]:
        return tuple(self.value.dom)

    @property
    def values(self) -> Grid:
        """A new array, with a row for each state and a column for each payoff."""
        return self.value.array.copy()

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, one row for each state."""
        payoffs = enumerate(self.value.array.T.tolist())
        return {"state": self.states} | {f"value_{k}": column for k, column in payoffs}


@dataclass(frozen=True, eq=False, repr=False)
class Optimum(Evaluation[X], Generic[X, A, P]):
    """What every solver gives, whether its policy `P` is a function or draws at random."""

    _step: SomeArrow
    policy: P
    iterations: int
    _future: Callable[[X], Real] | None = None
    """The value after the step, where that is another period's."""
    _choice: ChoiceRule = BEST
    _relative: Callable[[X], Real] | None = None
    """The value less a constant, where only that has the digits in which actions differ."""
    _is_last: bool = False
    """Whether a plan ends with it, so that the value after the step is the terminal value."""
    _relative_bound: float | None = None
    """The bound on the error of `_relative`, if it has one of its own."""
    _paces: Numbers | None = None
    """If the step is a flow's: for each pair, or for all, the steps in a unit of time."""

    def q(self, state: X, action: A) -> Real:
        """The value of taking `action` once, and following the policy from then on.

        On a flow it is the state's value, plus the rate at which `action` adds to that.
        """
        return self._timed_q((state, action))

    @property
    def q_values(self) -> Vector:
        """The same for each legal pair of a finite model, by state and then by action."""
        return tabulate(self._pairs.legal, self._timed_q, "the q-value").copy()

    @property
    def legal_pairs(self) -> tuple[Indices, Indices]:
        """The positions of the state and of the action of each of the `q_values`."""
        pairs = self._pairs
        return pairs.owners, pairs.action_positions(np.arange(pairs.n_rows))

    @property
    def choices(self) -> Indices:
        """Where the action of each state stands among a finite model's actions, as a new array."""
        if not isinstance(self.policy, Decisions):
            raise WiringError(
                f"the policy on {self._pairs.states} draws at random, so it has no one action in "
                "each state. Call policy(x) for the chances"
            )
        return self._pairs.action_positions(self.policy.rows).astype(np.int64)

    @property
    def _pairs(self) -> Pairs[X, A]:
        if not isinstance(self.value, Table):
            raise WiringError("only a finite model has a list of pairs. Call policy(x) or q(x, a)")
        return Pairs.of(self._step)

    @cached_property
    def _q(self) -> Callable[[tuple[X, A]], Real]:
        return K(self._step)(self._later)

    @property
    def _later(self) -> Callable[[X], Real]:
        return self._future or self.value

    @cached_property
    def _timed_q(self) -> Callable[[tuple[X, A]], Real]:
        """`v + G_a v`, which no clock affects. One tick gives `v + G_a v / pace`."""
        if self._paces is None:
            return self._q
        assert isinstance(self._q, Table) and isinstance(self._later, Table)
        own = finite_part(self._later.array)[self._pairs.owners]
        q, own, paces = in_common(self._q.array, own, self._paces)
        return Table(self._q.dom, own + paces * (q - own))

    @cached_property
    def _stage(self) -> SomeArrow:
        """The step under the policy, with the model's own rewards, to be run forwards."""
        if self._paces is not None:
            raise WiringError(
                "a flow's solution is no period of a plan. Pass the flow and best.policy"
            )
        return without_choices(self._step, self.policy)

    @cached_property
    def _merits(self) -> Numbers:
        """The q-value of each legal pair of a finite model, as whoever chooses there sees it."""
        states = Groups(Pairs.of(self._step).starts)
        q = K(self._step)(self._relative) if self._relative else self._q
        assert isinstance(q, Table)
        return self._choice.merits(q.array * self._step.sign, states)

    @cached_property
    def worst_kernel(self) -> Arrow[MarkCat, tuple[X, A], X]:
        """The chances that nature picks against these values: with no risk, the model's own."""
        step = over_mark(self._step)
        values = read_value(step.cod.forward, self._relative or self._future or self.value, "")
        factors = worst_factors(step, _clipped(values))
        return Mark.from_factors(step.dom.forward, step.cod.forward, factors, "worst")

    def closing(
        self, step: Optic[O, tuple[X, A], Real, Y, Real]
    ) -> Optic[O, X, Real, tuple[X, A], Real]:
        """The policy as an optic, so that K of `closing(step) >> step` gives the value."""
        closing: SomeArrow = policies.policy(cast(SomeArrow, step), cast(UserPolicy, self.policy))
        return closing


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Optimum[X, A, Callable[[X], A]]):
    """The optimal value, and a policy that earns it to within twice the error bound."""

    def actions(self, state: X) -> list[A]:
        """Every action of a finite model that is optimal, as far as its accuracy can tell."""
        pairs = Pairs[X, A].of(self._step)
        merits = self._merits[rows := pairs.rows_in(state)]
        bound = self.error_bound if self._relative_bound is None else self._relative_bound
        is_best = merits >= merits.max() - (2 * bound or 0)
        if is_best.sum() > 1 and merits.max() > -np.inf and self._shortfalls:
            is_best = self._shortfalls.ties(rows, is_best)
        if isinstance(self.policy, Decisions):
            if is_best.sum() > 1 and self._relative_bound is not None:
                model = Tables.of(self._step, self._choice)
                require_tie(model, negligible(model, self.policy.rows), rows, merits[is_best])
            is_best |= rows == self.policy.rows[pairs.states.index(state)]
        return pairs.actions_at(rows[is_best])

    @cached_property
    def _shortfalls(self) -> Shortfalls | None:
        """One state's ties can be judged far more finely than the bound, which is on all values."""
        if self._future or not self.error_bound or not isinstance(self.policy, Decisions):
            return None
        model = Tables.of(self._step, self._choice)
        if not model.is_standard:
            return None
        values = floats(model.read(self.value, model.pairs.states))
        return shortfalls(model, self.policy.rows, values)

    def _row(self, state: X) -> dict[str, str]:
        return super()._row(state) | {"action": clipped(str(self.policy(state)))}

    def columns(self) -> dict[str, Sequence[object]]:
        table = super().columns()
        if not isinstance(self.policy, Decisions):
            return table | {"action": list(map(self.policy, self.states))}
        return table | {"action": self.policy.pairs.actions_at(self.policy.rows)}


@dataclass(frozen=True, eq=False, repr=False)
class MixedSolution(Optimum[X, A, Arrow[MarkCat, X, A]]):
    """The value under a rule such as `Logit`, and the chance that it gives each action there."""

    def actions(self, state: X) -> list[A]:
        """The actions that have a chance, the likeliest first."""
        pairs = Pairs[X, A].of(self._step)
        rows = pairs.rows_in(state)
        rows = rows[np.argsort(-self._logs[rows], kind="stable")]
        return pairs.actions_at(rows[self._logs[rows] > -np.inf])

    @property
    def chances(self) -> Grid:
        """The policy as a new array, with a row for each state and a column for each action."""
        return Mark.matrix(self.policy).array()

    @property
    def log_chances(self) -> Grid:
        """Their logarithms, which do not underflow. An illegal action has `-inf`."""
        pairs = Pairs.of(self._step)
        limits.ENTRIES.check(len(pairs.states) * len(pairs.actions), "Listing the log chances")
        logs = np.full((len(pairs.states), len(pairs.actions)), -np.inf)
        logs[self.legal_pairs] = self._logs
        return logs

    def log_chance(self, state: X, action: A) -> float:
        pairs = Pairs[X, A].of(self._step)
        rows = pairs.rows_in(state)
        rows = rows[pairs.action_positions(rows) == pairs.actions.index(action)]
        return float(self._logs[rows].max(initial=-np.inf))

    @cached_property
    def bonus(self) -> Callable[[X], Real]:
        """What a state is worth beyond the mean of its q-values. For `Logit` that is the mean shock
        of the action taken: the scale times the entropy, negated in a model of costs."""
        pairs, sign = Pairs.of(self._step), self._step.sign
        tangent, values = self._choice.choose(self._scores, Groups(pairs.starts), None, 0)
        assert tangent.reward is not None
        bonuses = np.where(abs(values) < np.inf, tangent.reward, 0)
        if self._paces is not None:
            paces = np.resize(self._paces, pairs.n_rows)[pairs.starts[:-1]]
            bonuses = np.multiply(*in_common(bonuses, paces))
        return Table(pairs.states, sign * bonuses)

    def closing(
        self, step: Optic[O, tuple[X, A], Real, Y, Real]
    ) -> Optic[O, X, Real, tuple[X, A], Real]:
        stay = Mark.id(self.policy.dom)
        paid: SomeArrow = (
            stage(stay, self.bonus) if self._step.sign > 0 else stage(stay, cost=self.bonus)
        )
        return paid >> super().closing(step)

    @property
    def _scores(self) -> Numbers:
        return self._merits if self._choice.is_exact else floats(self._merits)

    @cached_property
    def _logs(self) -> Numbers:
        logs = self._choice.log_chances(self._scores, Groups(Pairs.of(self._step).starts))
        if self._paces is None:
            return logs
        # A fast clock magnifies the rounding of the q-values, and the policy is free of that.
        chances = floats(self.chances[self.legal_pairs])
        return np.log(chances, out=logs, where=chances > np.finfo(float).tiny)

    def _row(self, state: X) -> dict[str, str]:
        chances = self.policy(state)
        shown = (f"{action}: {short(chances[action])}" for action in self.actions(state))
        return super()._row(state) | {"chances": clipped(", ".join(shown))}

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, one row for each legal pair."""
        pairs, table = Pairs.of(self._step), super().columns()
        rows, owners = np.arange(pairs.n_rows), pairs.owners
        return {name: [cells[k] for k in owners.tolist()] for name, cells in table.items()} | {
            "action": pairs.actions_at(rows),
            "chance": self.chances[owners, pairs.action_positions(rows)].tolist(),
        }


def _clipped(values: Numbers) -> Numbers:
    """With each infinity moved to just beyond the finite values."""
    finite = finite_part(values)
    edge = 2 * abs(finite).max() + 1
    return np.where(values == np.inf, edge, np.where(values == -np.inf, -edge, finite))


def with_chances(
    table: dict[str, Sequence[object]], policy: Arrow[MarkCat, X, A]
) -> dict[str, Sequence[object]]:
    """A table of the states, with a row for each action that the policy may take in each."""
    chances = Mark.matrix(policy)
    owners = chances.rows.tolist()
    return {name: [cells[k] for k in owners] for name, cells in table.items()} | {
        "action": policy.cod.labels(chances.columns),
        "chance": chances.weights.tolist(),
    }


Result: TypeAlias = Optimum[object, object, UserPolicy]
"""Inside the solvers, where the types of states and actions are forgotten."""


def result(
    model: Semantics[V, P],
    period: Period,
    iterations: int,
    future: Callable[..., Real] | None = None,
    pure: type = Solution,
) -> Result:
    """The kind of result that suits a model's choice."""
    choice = model.choice if isinstance(model, Tables) else BEST
    kind = cast("type[Result]", pure if choice.is_pure else MixedSolution)
    policy, value, bound = period
    return kind(value, bound, model.step, policy, iterations, future, choice)
