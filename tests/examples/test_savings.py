import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import catoptics as co
from catoptics import Euc, K
from catoptics.dp.continuous import extend
from catoptics.examples.savings import (
    Balances,
    Spendings,
    affordable,
    capped_savings,
    crra,
    linear_savings,
    savings,
)


@pytest.mark.parametrize(
    ("model", "after"),
    [
        (capped_savings, Fraction(15, 2)),
        (linear_savings, Fraction(15, 2)),
        (savings, Fraction(147, 20)),
    ],
)
def test_the_three_versions_differ(model, after):
    step = model(discount=1)
    assert K(step)(lambda x: x)((10, 4)) - K(step)(lambda x: 0)((10, 4)) == after


def test_only_one_version_stops_at_zero():
    assert K(capped_savings(discount=1))(lambda x: 100 * x)((0, 4)) == 1
    assert K(linear_savings(discount=1))(lambda x: 100 * x)((0, 4)) == 4 - 300


def test_crra_without_income_has_its_closed_form():
    """With βR = 1 the balance is kept, and the value is the utility of the interest, for ever."""
    step, x = savings(Fraction(1, 9), 0, utility=crra(2)), sp.Symbol("x", positive=True)
    assert co.improve_value(step, lambda x: x / 10, lambda x: -100 / x)(x) == -100 / x


def test_a_finer_grid_approaches_the_log_value():
    def error(count):
        spending = np.linspace(0.5, 2, 3 * count + 1)
        finite = co.discretise(
            savings(), np.linspace(0, 2, count + 1), spending, legal=affordable(), edge="illegal"
        )
        best = extend(co.solve(finite))
        assert best.policy(1) == pytest.approx(1.3508388, abs=2 / count)
        return 0.8273164 - best.value(1)

    coarse, middle, fine = map(error, [16, 64, 256])
    assert 0 < fine < middle / 4 < coarse / 16
    assert fine < 2e-5


def test_actions_may_be_shares_of_the_cash():
    shares = Euc.arrow(Balances @ co.R, Balances @ Spendings, lambda p: (p[0], p[1] * (p[0] + 1)))
    step = co.stage(shares) >> savings()
    finite = co.discretise(step, np.linspace(0, 2, 101), np.linspace(0.4, 1, 200))
    assert co.solve(finite).value(1) == pytest.approx(0.8273164, abs=2e-4)


def test_fitting_finds_the_log_value_without_income():
    fit = co.fitted_value_iteration(
        savings(income=0),
        lambda w, x: w[0] + w[1] * sp.log(x),
        start=[0, 1],
        states=np.linspace(1, 3, 5),
        actions=np.linspace(0.01, 0.9, 2000),
    )
    level = math.log(0.1) / 0.1 + 0.9 * math.log(0.945) / 0.01
    assert fit.parameters == pytest.approx((level, 10), rel=1e-5)


def test_impatience_spends_everything_under_the_cap():
    axis = np.linspace(0, 4, 41)
    best = co.solve(co.discretise(capped_savings(), axis, np.linspace(0, 5, 51), edge="clamp"))
    assert best.value(0) == pytest.approx(10)
