"""Column generation: the best mixture of deterministic policies, found one policy at a time.

A small linear program mixes the policies so far, and prices each budget. The best policy at those
prices joins them, until it is no better than the mixture. At any prices `λ >= 0`, the best total of
`reward - λ cost`, plus `λ budget`, bounds the optimum from above. The mixture bounds it from below.
"""

import math
from fractions import Fraction

import numpy as np

from catoptics.budgets.mixtures import Column, Mixture, mixed
from catoptics.budgets.problem import Budgeted
from catoptics.core.errors import BudgetError, NoValueError
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Real, brief, fractions
from catoptics.dp.solution import Result
from catoptics.dp.solving import Run
from catoptics.semantics.tables.choice import rows_of

_NUDGE = Fraction(1, 2**24)
"""The relative weight that breaks a tie against a policy that pays or spends for ever."""

_ROUNDING = 1e-12
"""The share of a cost's gross total by which floats may misjudge it."""


class Columns:
    def __init__(self, problem: Budgeted) -> None:
        self._problem, self._limits = problem, fractions(problem.limits)
        self._found: list[Column] = []
        self.solves = 0
        self.ceiling: Real = math.inf
        """What no policy within the budgets can beat."""
        self.prices = 0 * problem.limits
        """Those that gave the ceiling."""

    def best(self, tol: float | None) -> Mixture:
        problem, mixture, prices, last = self._problem, None, self.prices, None
        with Progress("Pricing the budgets") as progress:
            while True:
                weights = problem.cast(np.append(1, -prices))
                column, last = self._best_for(weights, Run(tol=(tol or 0) / 8 or None, start=last))
                if mixture is not None:
                    progress.advance(bound=float(gap := self.ceiling - mixture.totals[0]))
                    is_new = not any(np.array_equal(column.rows, c.rows) for c in self._found)
                    helps = is_new and weights @ (column.totals - mixture.totals) > last.error_bound
                    if not helps or gap <= (tol or 0) / 2:
                        return mixture
                self._found.append(column)
                mixture, prices = self._mixed()

    def _mixed(self) -> tuple[Mixture, Numbers]:
        """The best mixture within the budgets, and its prices.

        While there is none, some weighted sum of the budgets is too small for every policy so far.
        The policy that spends least of that sum joins them.
        """
        problem = self._problem
        while True:
            mixture, prices = mixed(problem, self._found, self._limits)
            if mixture is not None:
                return mixture, problem.cast(prices)
            # A rough solve mostly finds such a policy. Only a close one shows that there is none.
            rough = min(self._overspent(each, prices) for each in self._found) / 100
            for tol in [float(rough), 0] if problem.is_float else [0]:
                column, least, doubt = self._thriftiest(problem.cast(prices), tol)
                if (over := self._overspent(column, prices)) <= 0:
                    break
            self._found.append(column)
            if over <= 0:
                continue
            gross = abs(problem.payoffs[1:, column.rows]) @ problem.counted(column.flow)
            gross = fractions(gross + abs(problem.limits))
            if not problem.is_float or over > doubt + _ROUNDING * (prices @ gross):
                raise self._refusal(problem.cast(prices), least, doubt)
            # It misses only by rounding, so give each budget its share of that.
            self._limits = self._limits + gross * (over / (prices @ gross))

    def _overspent(self, column: Column, prices: Numbers) -> Fraction:
        return Fraction(prices @ (fractions(column.totals[1:]) - self._limits))

    def _thriftiest(self, prices: Numbers, tol: float = 0) -> tuple[Column, Real, float]:
        """The policy that spends least at these prices, that least amount, and its error bound."""
        problem, rewards = self._problem, abs(self._problem.payoffs[0]).max()
        # The model's own payoffs are cancelled, and their rounding must not drown the costs.
        scale = (rewards or 1) / (abs(prices @ problem.payoffs[1:]).max() or 1)
        column, best = self._best_for(np.append(0, -scale * prices), Run(tol=scale * tol or None))
        return column, 0 - problem.from_start(best.values) / scale, best.error_bound / scale

    def _best_for(self, weights: Numbers, run: Run) -> tuple[Column, Result]:
        """A best policy whose totals are all finite, and what the solver found."""
        problem = self._problem
        column = self._column(best := self._solved(weights, run))
        if column is None:  # A payoff with no weight does not keep a policy from idling for ever.
            sizes = abs(problem.payoffs).max(axis=1)
            nudges = _NUDGE * ((abs(weights) @ sizes) or 1) / np.where(sizes == 0, 1, sizes)
            nudges[1:] *= -1
            column = self._column(self._solved(problem.cast(weights + nudges), run))
        if column is None:
            raise NoValueError(
                "the best policy at some prices never ends, and pays or spends for ever. "
                "Give the model a discount below 1, or use average=True"
            )
        return column, best

    def _solved(self, weights: Numbers, run: Run) -> Result:
        problem = self._problem
        self.solves += 1
        try:
            best = problem.best_for(weights, run)
        except NoValueError as fault:
            raise NoValueError(
                f"budgets need totals that are finite even where a budget is broken, but {fault}. "
                "For the long run, use average=True"
            ) from None
        if weights[0] > 0:
            most = (problem.from_start(best.values) + (best.error_bound or 0)) / weights[0]
            prices = 0 - weights[1:] / weights[0]
            if (ceiling := most + prices @ problem.limits) <= self.ceiling:
                self.ceiling, self.prices = ceiling, prices
        return best

    def _column(self, best: Result) -> Column | None:
        return Column.of(self._problem, rows_of(self._problem.model.read_policy(best.policy)))

    def _refusal(self, prices: Numbers, least: Real, doubt: float) -> Exception:
        problem, names = self._problem, self._problem.names
        if least + doubt <= prices @ problem.limits:
            return NoValueError(
                "the budgets are met only by policies that never end, and pay or spend for ever"
            )
        units = problem.cast(np.eye(len(names), dtype=int))
        leasts = tuple(self._thriftiest(unit)[1] for unit in units)
        each = "; ".join(
            f"{name} allows {brief(limit)}, and the least that it can be is {brief(low)}"
            for name, limit, low in zip(names, problem.limits.tolist(), leasts, strict=True)
        )
        if (prices != 0).sum() > 1:
            terms = (f"{brief(w)} × {name}" for w, name in zip(prices, names, strict=True) if w)
            each += (
                f". Every policy spends at least {brief(least)} of {' + '.join(terms)}, "
                f"and the budgets allow {brief(prices @ problem.limits)} of that sum"
            )
        return BudgetError(f"the budgets cannot be met: {each}", leasts, tuple(prices.tolist()))
