import numpy as np
import pytest

import catoptics as co
from catoptics.examples.aiyagari import capital_demand, equilibrium_rate, wage
from catoptics.examples.income_fluctuation import LABOUR


def excess_capital(rate):
    """By Carroll's method written out, and the power method."""
    labour, rows = np.array(list(LABOUR.dom)), co.Mark.matrix(LABOUR).array()
    assets = 300 * np.linspace(0, 1, 700) ** 3
    spent = cash = np.add.outer(wage(rate) * labour, (1 + rate) * assets)
    for _ in range(600):
        knots = assets + (0.96 * (1 + rate) * rows @ spent**-2) ** -0.5
        kept = np.array([np.interp(x, line, assets) for x, line in zip(cash, knots, strict=True)])
        spent = cash - kept
    below, share = np.divmod(np.interp(kept, assets, np.arange(700)).clip(0, 698.999), 1)
    places = (below.astype(int) + 700 * np.arange(7)[:, None]).ravel()
    mass = np.repeat([[1 / 7] + [0] * 699], 7, axis=0)
    for _ in range(1_500):
        low, high = ((mass * w).ravel() for w in (1 - share, share))
        moved = np.bincount(places, low, 4900) + np.bincount(places + 1, high, 4900)
        mass = rows.T @ moved.reshape(7, -1)
    return mass.sum(0) @ assets - capital_demand(rate) * (mass.sum(1) @ labour)


def test_the_rate_clears_the_market_for_capital():
    rate = equilibrium_rate()
    assert excess_capital(rate - 3e-5) < 0 < excess_capital(rate + 3e-5)


def test_wages_and_interest_use_up_the_output():
    capital = capital_demand(0.03)
    assert wage(0.03) + 0.08 * capital == pytest.approx(capital**0.33)
