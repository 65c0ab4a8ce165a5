import numpy as np
import pytest

from catoptics.examples.aiyagari import Economy, capital_demand, wage

PERSISTENCE = np.array([[0.9, 0.1], [0.1, 0.9]])


def excess_capital(assets, labour, rate):
    """By plain value iteration and the power method."""
    cash = np.add.outer((1 + rate) * assets, wage(rate) * labour)
    utility = np.log(np.subtract.outer(cash, assets).clip(1e-300))
    values, shares = np.zeros(cash.shape), np.full(cash.shape, 1 / cash.size)
    for _ in range(800):
        q = utility + 0.96 * PERSISTENCE @ values.T
        values = q.max(axis=2)
    for _ in range(2_000):
        moved = np.zeros(cash.shape)
        np.add.at(moved, (q.argmax(axis=2), np.arange(2)), shares)
        shares = moved @ PERSISTENCE
    return shares.sum(1) @ assets - capital_demand(rate) * (shares.sum(0) @ labour)


def test_the_rate_clears_the_market_for_capital():
    economy = Economy(n_assets=80)
    rate = economy.equilibrium_rate(rounds=20)
    below, above = (excess_capital(economy.assets, economy.labour, rate + d) for d in (-1e-5, 1e-5))
    assert below < 0 < above


def test_wages_and_interest_use_up_the_output():
    capital = capital_demand(0.03)
    assert wage(0.03) + 0.08 * capital == pytest.approx(capital**0.33)
