"""Rust's bus engine: keep it and pay more to run it as its mileage grows, or pay for a new one.

The manager also sees shocks that we do not, so the choice is logit. The two costs are estimated
from a panel of buses by maximum likelihood, with a solve inside each step: a nested fixed point.

>>> depot = Depot()
>>> found = depot.estimate(depot.panel([10, 2.5], buses=200, months=500, seed=0))
>>> bool((abs(found.costs - [10, 2.5]) < 3 * found.standard_errors).all())
True
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import catoptics as co

Decision: TypeAlias = Literal["keep", "replace"]
Floats: TypeAlias = NDArray[np.float64]

Decisions = co.Finite[Decision]("Decision", ["keep", "replace"])
SHOCKS = co.Logit(1)


class Estimates(NamedTuple):
    costs: Floats
    standard_errors: Floats
    log_likelihood: float


class Depot:
    """Mileage is counted in bins. `wear` has the chances of a month adding 0, 1, 2, ... bins."""

    def __init__(
        self, bins: int = 90, wear: Sequence[float] = (0.35, 0.64, 0.01), discount: float = 0.9999
    ) -> None:
        self.Mileage = Mileage = co.Finite[int]("Mileage", range(bins))
        moves = np.zeros((bins, 2, bins))
        for miles in Mileage:
            for added, chance in enumerate(wear):
                moves[miles, 0, min(miles + added, bins - 1)] += chance
        moves[:, 1] = moves[0, 0]  # A new engine runs its first month at once.
        self.drive = co.Mark.from_matrix(Mileage @ Decisions, Mileage, moves.reshape(-1, bins))
        self.discount = discount

    def model(self, costs: Sequence[float] | Floats) -> co.Model[int, Decision]:
        """The costs are those of a new engine, and of a month's running for each 1,000 bins."""
        engine, running = costs
        miles = np.arange(len(self.Mileage))
        paid = np.column_stack([running * miles / 1000, np.full(len(miles), engine)])
        return co.stage(self.drive, cost=paid, discount=self.discount)

    def panel(self, costs: Sequence[float], buses: int, months: int, seed: int) -> Floats:
        """How often each decision was taken at each mileage, by buses that began new."""
        step = self.model(costs)
        policy = co.solve(step, choice=SHOCKS).policy
        counts = np.zeros((len(self.Mileage), 2))
        for run in co.simulate(step, policy, start=0, steps=months, episodes=buses, seed=seed):
            is_replaced = np.array(run.actions) == "replace"
            np.add.at(counts, (np.array(run.states[:-1]), is_replaced.astype(int)), 1)
        return counts

    def estimate(self, counts: Floats, guess: Sequence[float] = (5, 1)) -> Estimates:
        """By Fisher's scoring: Newton's method, with the information in place of the Hessian."""
        costs, step, best, greatest = np.array(guess, float), np.zeros(2), None, -np.inf
        for _ in range(100):
            slopes = co.differentiate(self.model, costs + step, choice=SHOCKS, start=best)
            likelihood = float((counts * slopes.best.log_chances).sum())
            if likelihood < greatest - 1e-6:
                step = step / 2
                continue
            costs, best, greatest = costs + step, slopes.best, likelihood
            scores, expected = slopes.log_chances, counts.sum(axis=1)[:, None] * best.chances
            gradient = np.einsum("xa,xai->i", counts, scores)
            covariance = np.linalg.inv(np.einsum("xa,xai,xaj->ij", expected, scores, scores))
            if gradient @ (step := covariance @ gradient) < 1e-10:
                return Estimates(costs, np.sqrt(covariance.diagonal()), likelihood)
        raise co.ConvergenceError("the likelihood has no maximum near this guess", costs)
