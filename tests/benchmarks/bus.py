"""The bus engine's whole estimation, beside a nested fixed point written by hand in NumPy.

Run with `python -m tests.benchmarks.bus`. Each time is from the counts to the estimate.
"""

import numpy as np
from scipy.optimize import minimize

import catoptics as co
from catoptics.examples.bus import SHOCKS, Depot
from tests.benchmarks.continuous import fastest, show

WEAR, DISCOUNT, GUESS = (0.35, 0.64, 0.01), 0.9999, (5.0, 1.0)


class ByHand:
    """Newton's steps on dense matrices from the last solution, and the scores in closed form."""

    def __init__(self, bins):
        miles, self.keep = np.arange(bins), np.zeros((bins, bins))
        for added, chance in enumerate(WEAR):
            np.add.at(self.keep, (miles, np.minimum(miles + added, bins - 1)), chance)
        self.features = np.zeros((bins, 2, 2))
        self.features[:, 0, 1], self.features[:, 1, 0] = -miles / 1000, -1
        self.moves = DISCOUNT * np.stack([self.keep, np.tile(self.keep[0], (bins, 1))], axis=1)
        self.values = np.zeros(bins)

    def __call__(self, costs):
        """The log chances, and their derivatives."""
        while True:
            q = self.features @ costs + self.moves @ self.values
            logs = q - (improved := np.logaddexp(*q.T))[:, None]
            chances, residual = np.exp(logs), improved - self.values
            system = np.eye(len(q)) - np.einsum("xa,xay->xy", chances, self.moves)
            if abs(residual).max() < 1e-10:
                break
            self.values = self.values + np.linalg.solve(system, residual)
        slopes = np.linalg.solve(system, np.einsum("xa,xai->xi", chances, self.features))
        return logs, self.features + self.moves @ slopes - slopes[:, None]


def scoring_by_hand(counts):
    model, costs = ByHand(len(counts)), np.array(GUESS)
    while True:
        logs, scores = model(costs)
        expected = counts.sum(axis=1)[:, None] * np.exp(logs)
        gradient = np.einsum("xa,xai->i", counts, scores)
        step = np.linalg.solve(np.einsum("xa,xai,xaj->ij", expected, scores, scores), gradient)
        if gradient @ step < 1e-10:
            return costs
        costs = costs + step


def bfgs_by_hand(counts):
    model = ByHand(len(counts))

    def loss(costs):
        logs, scores = model(costs)
        return -(counts * logs).sum(), -np.einsum("xa,xai->i", counts, scores)

    return minimize(loss, GUESS, jac=True, options={"gtol": 1e-3}).x


def scoring(counts):
    return Depot(len(counts), WEAR, DISCOUNT).estimate(counts, GUESS).costs


def bfgs(counts):
    depot, best = Depot(len(counts), WEAR, DISCOUNT), None

    def loss(costs):
        nonlocal best
        slopes = co.differentiate(depot.model, costs, choice=SHOCKS, start=best)
        best = slopes.best
        return -(counts * best.log_chances).sum(), -slopes.gradient(log_chances=counts)

    return minimize(loss, GUESS, jac=True, options={"gtol": 1e-3}).x


def rows(bins):
    counts = Depot(bins, WEAR, DISCOUNT).panel([10, 2.5], buses=200, months=500, seed=0)
    for name, ours, theirs in ("Scoring", scoring, scoring_by_hand), ("BFGS", bfgs, bfgs_by_hand):
        (mine, found), (peer, expected) = (
            fastest(lambda f=f: f(counts), 1) for f in (ours, theirs)
        )
        times = f"{mine * 1e3:.0f}", f"{peer * 1e3:.0f}", f"{peer / mine:.2g}"
        yield bins, name, *times, f"{abs(found - expected).max():.0e}"


def main():
    show(
        ["Bins", "Optimiser", "catoptics, ms", "By hand, ms", "Ratio", "Gap in the costs"],
        (row for bins in (90, 175, 400, 1000) for row in rows(bins)),
    )


if __name__ == "__main__":
    main()
