"""A model with budgets: the best policy at given prices, and what any policy earns and spends."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.mark import Mark
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError, WiringError
from catoptics.core.scalars import (
    Numbers,
    Positions,
    Real,
    Scalar,
    floats,
    in_common,
    is_float,
    is_rational,
    numbers,
    symbols,
)
from catoptics.core.tables import Payoff, constant, places, require_finite, tabulate
from catoptics.dp.average import solve_gains, undiscounted
from catoptics.dp.problems import solved
from catoptics.dp.solution import Optimum, Result
from catoptics.dp.solving import Run
from catoptics.models.lifting import DISCRETISE
from catoptics.models.pairs import check_model
from catoptics.models.stages import stage
from catoptics.numerics import graphs
from catoptics.numerics.layers import Layer
from catoptics.numerics.solvers import chains
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import is_tabular
from catoptics.prover.fixpoints import exact_fixpoint
from catoptics.semantics.tables.choice import BEST
from catoptics.semantics.tables.tables import Tables
from catoptics.simulation.mass import starting

A = TypeVar("A")
X = TypeVar("X")


@dataclass(frozen=True, eq=False)
class Budget(Generic[X, A]):
    """A limit on the expected total of a cost, which is discounted as the model's payoff is."""

    cost: Payoff[tuple[X, A]]
    """As a stage's reward: a function of a pair, a mapping, an array or one number. On a flow it
    is a rate, for each unit of time."""
    at_most: Scalar
    _: KW_ONLY
    name: str | None = None


class Occupancy(NamedTuple):
    """Where a policy takes the process from the start, as a mass on the pairs."""

    passing: Numbers
    """The discounted visits, where they are finite."""
    staying: Numbers
    """Where they are not: each pair's share of the long run, or for a total just its chance."""


class Budgeted:
    """All its numbers are in one arithmetic. As in `Tables`, the model's costs are negated."""

    def __init__(
        self,
        step: SomeArrow,
        budgets: Iterable[Budget[X, A]],
        start: object,
        is_average: bool,
        in_floats: bool,
        paces: Numbers | None = None,
    ) -> None:
        """For the step of a flow, `paces` are its steps for each unit of time."""
        self.model = model = _linear(step, is_average)
        given, legal = _listed(budgets), model.step.dom.forward
        self.names = [each.name or f"budgets[{k}]" for k, each in enumerate(given)]
        first = starting(model.pairs.states, start)
        parts = [first.array()[0], model.backup.payments]
        for name, each in zip(self.names, given, strict=True):
            costs = tabulate(legal, each.cost, f"the cost of {name}")
            require_finite(costs, f"cost of {name}", places(legal))
            parts.append(costs if paces is None else np.divide(*in_common(costs, paces)))
        parts.append(numbers(map(_limit, given, self.names)))
        if free := step.symbols.union(*map(symbols, parts)):
            raise ModelError(
                f"there are free symbols ({', '.join(sorted(map(str, free)))}), so no policy is "
                "best. Fix them with subs"
            )
        self.is_float = in_floats or not (model.backup.is_rational and all(map(is_rational, parts)))
        self.start, *payoffs, self.limits = map(self.cast, parts)
        self.payoffs = np.stack(payoffs)
        """The model's own payoff for each pair, and then each cost."""
        self.backup = model.backup.in_floats if self.is_float else model.backup
        self.is_average = is_average

    def cast(self, values: Numbers) -> Numbers:
        return floats(values) if self.is_float else np.asarray(values + Fraction(0))

    def best_for(self, weights: Numbers, run: Run) -> Result:
        """Solve for a weighted sum of the payoffs, by a stage that first pays the difference."""
        step, extra = self.model.step, weights @ self.payoffs - self.payoffs[0]
        before = Mark.id(step.dom.forward)
        priced = (stage(before, extra) if step.sign > 0 else stage(before, cost=-extra)) >> step
        try:
            if self.is_average:
                return solve_gains(Tables.of(priced, BEST), Run(tol=run.tol))
            return solved(priced, run)
        except ConvergenceError as failure:
            if not (run.tol and isinstance(failure.best, Optimum)):
                raise
            return failure.best  # Its bound still holds, and the final one is what must meet `tol`.

    def from_start(self, values: Numbers) -> Real:
        """The mean of some values that `solve` or `evaluate` gave, with more being better."""
        is_possible = self.start != 0
        mean: Real = self.model.step.sign * self.start[is_possible] @ values[is_possible]
        return mean

    def layer(self, chances: Numbers) -> Layer:
        """The policy that gives each pair this chance."""
        starts = self.model.states.starts
        policy = Sparse(len(chances), np.arange(len(chances)), starts, chances)
        return Layer(policy.keeping(chances != 0))

    def taking(self, rows: Positions) -> Numbers:
        """The chances of a deterministic policy."""
        chances = self.cast(np.zeros(self.backup.shape[0], int))
        chances[rows] += 1
        return chances

    def flow(self, chances: Numbers) -> Occupancy:
        loop = self.backup.after(self.layer(chances))
        visits = loop.occupancy(self.start)
        is_endless = visits == np.inf
        if self.is_average:
            chain = chains.weighted(loop.moves, self.is_float, loop.written.discount)
            classes = graphs.closed_classes(chain, loop.is_leaky)
            shares = chains.long_run(chain, classes, self.start, exact_fixpoint)
        else:
            shares = is_endless.astype(int)
        spread = self.model.states.spread
        return Occupancy(
            spread(np.where(is_endless, 0, visits)) * chances, spread(shares) * chances
        )

    def counted(self, flow: Occupancy) -> Numbers:
        """The mass by which each pair's payoffs count."""
        return flow.staying if self.is_average else flow.passing

    def totals(self, flow: Occupancy) -> Numbers | None:
        """What it earns, and then what it spends of each budget. `None` if any is infinite."""
        if not self.is_average and (self.payoffs[:, flow.staying != 0] != 0).any():
            return None
        return np.asarray(self.payoffs @ self.counted(flow))

    def chances(self, flow: Occupancy, elsewhere: Positions) -> Numbers:
        """The policy that has this flow, if any has. Where it never comes, it takes these rows."""
        states, mass = self.model.states, self.taking(elsewhere)
        for part in flow:
            mass = np.where(states.spread(states.sum(part) > 0), part, mass)
        return np.asarray(mass / self.cast(states.spread(states.sum(mass))))


def _linear(step: SomeArrow, is_average: bool) -> Tables:
    check_model(step)
    if not is_tabular(step):
        raise WiringError(
            f"budgets need a finite model, and {step.signature} is not one. {DISCRETISE}"
        )
    model = undiscounted(step, BEST) if is_average else Tables.of(step, BEST)
    if not model.backup.is_linear:
        raise WiringError(
            "budgets need a model that weighs its outcomes by their mean: under a risk, a policy's "
            "value is no sum over its occupancy. Leave out risk=, and put a budget on the danger"
        )
    return model


def _listed(budgets: Iterable[Budget[X, A]]) -> list[Budget[X, A]]:
    given = list(budgets) if isinstance(budgets, Iterable) else None
    if given is None or not all(isinstance(each, Budget) for each in given):
        raise WiringError("budgets is a list such as [Budget(cost, at_most=5)]")
    return given


def _limit(budget: Budget[X, A], name: str) -> Real:
    limit: Real = constant(budget.at_most, f"at_most of {name}")
    if is_float(limit) and not math.isfinite(limit):
        raise ModelError(f"at_most of {name} is {limit}. Give a finite number, or leave it out")
    return limit
