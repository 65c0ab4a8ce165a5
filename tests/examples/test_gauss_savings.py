from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import catoptics as co
from catoptics import Euc, Gauss, K, R
from catoptics.dp.continuous import improve_within, return_of
from catoptics.examples.gauss_savings import best_policy, gauss_savings, random_savings
from catoptics.examples.savings import Balances, Spendings, linear_savings
from catoptics.verify import is_equal


def spend(balance):
    return balance / 2 + Fraction(1, 4)


@pytest.mark.parametrize("model", [gauss_savings, random_savings])
def test_the_exact_mean_and_variance(model):
    step, slope, level = model(), Fraction(100, 101), Fraction(1855, 202)
    value = return_of(step, spend)
    assert value == Gauss.affine(Balances, R, slope, offset=level, var=Fraction(202500, 193819))
    assert co.evaluate(step, spend).value(2) == 2 * slope + level


def test_the_return_is_a_fixpoint_in_gauss():
    step = random_savings()
    value = return_of(step, spend)
    assert K(co.policy(step, spend) >> step)(value) == value


def test_the_formulas_in_symbols():
    beta, gamma, k, c, mu, sigma = sp.symbols("beta gamma k c mu sigma", positive=True)
    value = return_of(random_savings(gamma, mu, sigma, beta), lambda x: k * x + c)
    slope = k / (1 - beta * (1 + gamma - k))
    level = (c + beta * slope * (mu - c)) / (1 - beta)
    variance = beta**2 * slope**2 * sigma**2 / (1 - beta**2)
    known = Gauss.affine(Balances, R, slope, offset=level, var=variance)
    assert is_equal(value, known, given=[beta < 1, abs(beta * (1 + gamma - k)) < 1])


def test_a_formula_gives_no_number_where_it_is_only_a_fixpoint():
    k = sp.Symbol("k")
    slope = co.evaluate(gauss_savings(), lambda x: k * x).value.vector.item()
    assert [slope.subs(k, n) for n in (0, 1, 3)] == [0, sp.Rational(200, 191), sp.nan]
    with pytest.raises(co.ModelError):
        return_of(random_savings(), lambda x: k * x).subs(k=3)


def test_a_random_policy_against_simulation():
    random, balance, total = np.random.default_rng(0), np.full(40_000, 2.0), 0
    for period in range(120):
        spent = random.normal(balance / 2, 2)
        total += 0.9**period * spent
        balance = 1.05 * balance - spent + random.normal(1, 0.5, len(balance))
    found = return_of(random_savings(), Gauss.affine(Balances, Spendings, 0.5, std=2))(2)
    assert (found.mean, found.var) == pytest.approx((total.mean(), total.var()), rel=0.02)


@pytest.mark.parametrize("model", [gauss_savings, random_savings, linear_savings])
def test_there_is_no_unconstrained_optimum(model):
    with pytest.raises(co.NoValueError, match="optimum does not exist"):
        co.solve(model())
    with pytest.raises(co.NoValueError, match="optimum does not exist"):
        co.improve_policy(model(), co.evaluate(model(), spend).value)


@pytest.mark.parametrize("method", [co.evaluate, return_of])
def test_a_fixpoint_that_is_not_the_value(method):
    with pytest.raises(co.NoValueError, match="not the value"):
        method(random_savings(), lambda balance: 3 * balance)


def test_where_the_value_is_finite():
    """An affine value needs only |β(R - k)| < 1, or that nothing be spent from the balance."""
    assert co.evaluate(gauss_savings(interest=1), lambda x: 2).value(5) == 20
    slow = co.evaluate(gauss_savings(interest=0.11), lambda x: 0.01 * x).value
    assert slow.vector == pytest.approx([1])


@pytest.mark.parametrize(("interest", "slopes"), [(0.05, [1, 1, 1, 1]), (0.2, [1, 0, 1, 0])])
def test_constrained_improvement(interest, slopes):
    step, policy, found = gauss_savings(interest), lambda x: 0, []
    for _ in slopes:
        policy = improve_within(step, co.evaluate(step, policy).value, 0, lambda x: x + 1)
        found.append(policy(1) - policy(0))
    assert found == slopes


def test_the_constrained_optimum():
    assert best_policy(gauss_savings()) == Euc.affine(Balances, Spendings, 1, offset=1)
    with pytest.raises(co.NoValueError, match="optimum does not exist"):
        best_policy(gauss_savings(interest=Fraction(1, 5)))


def test_a_quadratic_payoff_has_no_normal_return():
    step = co.stage(Gauss.affine(R @ R, R, 0, 1, var=1), lambda xa: xa[0] ** 2, 0.5)
    with pytest.raises(co.ModelError, match="not normal"):
        return_of(step, lambda x: 0)
