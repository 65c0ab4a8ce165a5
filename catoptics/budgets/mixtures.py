"""Deterministic policies, and mixtures that draw one of them at the start."""

from typing import NamedTuple

import numpy as np

from catoptics.budgets.problem import Budgeted, Occupancy
from catoptics.core.scalars import Numbers, Positions, fractions
from catoptics.numerics.simplex import best_mixture


class Column(NamedTuple):
    """A deterministic policy, with its flow through each state."""

    rows: Positions
    flow: Occupancy
    totals: Numbers

    @staticmethod
    def of(problem: Budgeted, rows: Positions) -> "Column | None":
        """`None` if it pays or spends for ever."""
        if (totals := problem.totals(flow := problem.flow(problem.taking(rows)))) is None:
            return None
        return Column(rows, Occupancy(flow.passing[rows], flow.staying[rows]), totals)


class Mixture(NamedTuple):
    columns: list[Column]
    weights: Numbers

    @property
    def totals(self) -> Numbers:
        return np.asarray(self.weights @ np.stack([each.totals for each in self.columns]))

    @property
    def likeliest(self) -> Positions:
        return self.columns[self.weights.argmax()].rows

    def flow(self, problem: Budgeted) -> Occupancy:
        """It is the flows that are mixed. To mix the chances of the actions would be wrong."""
        mass = problem.cast(np.zeros((2, problem.backup.shape[0]), int))
        for weight, column in zip(self.weights, self.columns, strict=True):
            mass[:, column.rows] += weight * np.stack(column.flow)
        return Occupancy(*mass)


def mixed(
    problem: Budgeted, columns: list[Column], limits: Numbers
) -> tuple[Mixture | None, Numbers]:
    """The best mixture within the limits and its prices, or else prices that show there is none."""
    totals = fractions(np.stack([each.totals for each in columns]))
    weights, prices = best_mixture(totals[:, 0], (totals[:, 1:] - fractions(limits)).T)
    if weights is None:
        return None, prices / prices.max()
    used = np.flatnonzero(weights)
    return Mixture([columns[k] for k in used], problem.cast(weights[used])), prices
