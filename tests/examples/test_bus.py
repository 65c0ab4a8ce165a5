"""The bus engine's estimation."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from catoptics.examples.bus import Depot


def plain_log_chances(costs, bins, wear, discount):
    miles, values = np.arange(bins), np.zeros(bins)
    for _ in range(400):
        later = discount * sum(
            p * values[np.minimum(miles + k, bins - 1)] for k, p in enumerate(wear)
        )
        q = np.column_stack([later - costs[1] * miles / 1000, np.full(bins, later[0] - costs[0])])
        values = np.logaddexp(*q.T)
    return q - logsumexp(q, axis=1, keepdims=True)


def test_the_estimate_maximises_the_likelihood_of_plain_value_iteration():
    given = 20, (0.4, 0.6), 0.9
    counts = Depot(*given).panel([4, 60], buses=50, months=100, seed=1)
    assert counts.sum() == 5000
    plain = minimize(
        lambda costs: -(counts * plain_log_chances(costs, *given)).sum(),
        [4, 60],
        method="Nelder-Mead",
        options={"xatol": 1e-5, "fatol": 1e-9},
    )
    for guess in (5, 1), (1, 300), (9, 5):
        found = Depot(*given).estimate(counts, guess)
        assert found.costs == pytest.approx(plain.x, rel=1e-5)
        assert found.log_likelihood == pytest.approx(-plain.fun)


def test_the_standard_errors_are_the_spread_of_the_estimates():
    depot, truth = Depot(20, discount=0.99), [4, 30]
    found = [depot.estimate(depot.panel(truth, 40, 100, seed), truth) for seed in range(30)]
    scores = np.array([(each.costs - truth) / each.standard_errors for each in found])
    assert abs(scores.mean(axis=0)).max() < 0.6
    assert scores.std(axis=0) == pytest.approx([1, 1], abs=0.35)
