"""The HJB equation and the verification theorem. Merton's rule itself is a theorem in `proofs`."""

from fractions import Fraction

import pytest
import sympy as sp

import catoptics as co
from catoptics import Euc, R
from catoptics.examples.huggett import household
from catoptics.examples.merton import Investor

x, a, k = sp.symbols("x a k", real=True)
w, c, rho, sigma, p = sp.symbols("w c rho sigma p", positive=True)


def scalar(drift, std=None, **payoff):
    return co.flow(co.diffusion(Euc.arrow(R @ R, R, lambda z: drift(*z)), std=std), **payoff)


def test_the_scalar_regulator_is_optimal_for_symbolic_parameters():
    q = p**2 + rho * p  # Riccati's equation, solved for the cost.
    flow = scalar(
        lambda x, u: u, sigma, cost=lambda z: q * z[0] ** 2 + z[1] ** 2, discount_rate=rho
    )
    value = p * x**2 + sigma**2 * p / rho
    assert co.is_optimal(flow, -p * x, value, state=x).proved
    assert "HJB equation fails" in co.is_fixpoint(flow, -p * x, p * x**2, state=x).reason


def test_a_regulator_finds_its_own_value():
    flow = scalar(lambda x, u: u, 1, cost=Euc.quadratic(R @ R, 2, 1), discount_rate=1)
    assert co.is_optimal(flow, lambda x: -x).proved
    assert "another action is better" in co.is_optimal(flow, lambda x: -2 * x).reason
    assert "no value" in co.is_optimal(flow, lambda x: x).reason


def test_the_other_root_of_riccatis_equation_is_not_the_value():
    flow = scalar(lambda x, u: u, cost=Euc.quadratic(R @ R, 2, 1), discount_rate=1)
    assert co.is_fixpoint(flow, 2 * x, -2 * x**2, state=x).proved
    assert "do not tend" in co.is_value(flow, 2 * x, -2 * x**2, state=x).reason


@pytest.mark.parametrize(("given", "is_true"), [(k > -1, True), (k < -1, False)])
def test_an_oscillation_fades_just_if_the_discount_outweighs_its_growth(given, is_true):
    Plane, y = co.Space("Plane", 2), sp.Symbol("y", real=True)
    flow = co.flow(co.diffusion(Euc.affine(Plane, Plane, [[-k, 1], [-1, -k]])), lambda z: z[0], 1)
    value = ((1 + k) * x + y) / ((1 + k) ** 2 + 1)
    assert co.is_fixpoint(flow, value, given=given, state=(x, y)).proved
    assert co.is_value(flow, value, given=given, state=(x, y)).proved is is_true


def test_log_utility():
    flow = scalar(
        lambda w, c: -c, lambda z: sigma * z[0], reward=lambda z: sp.log(z[1]), discount_rate=rho
    )
    value = (sp.log(rho * w) - 1 - sigma**2 / (2 * rho)) / rho
    assert co.is_optimal(flow, rho * w, value, state=w, action=c).proved


def test_a_share_that_is_too_small_has_a_value_and_is_not_optimal():
    investor = Investor()
    value = -1 / (2 * Fraction(1, 50) ** 2 * Fraction(1, 25) * w**2)
    claim = investor.model, (0, w / 50), value
    assert co.is_value(*claim, state=w).proved
    assert "another action" in co.is_optimal(*claim, state=w, action=(a, c)).reason


def test_a_strict_local_martingale_does_not_pass_for_a_value():
    flow = co.flow(co.diffusion(Euc.affine(R, R, 0), std=lambda w: w**2), lambda w: w, 1)
    assert co.is_fixpoint(flow, w, state=w).proved
    assert co.is_value(flow, w, state=w).undecided


def test_a_bet_that_loses_for_certain_is_not_overlooked():
    # With unbounded noise a plan can drive w to 0 at once, which the HJB equation does not see.
    flow = scalar(lambda w, u: 0, lambda z: z[1] ** 3, cost=lambda z: z[0], discount_rate=1)
    assert co.is_value(flow, lambda w: 0, w, state=w).proved
    assert co.is_optimal(flow, lambda w: 0, w, state=w).undecided


def test_a_state_that_leaves_the_domain_and_a_kink_are_undecided():
    flow = co.flow(co.diffusion(Euc.affine(R, R, 0), std=1), abs, 1)
    assert "may not keep" in co.is_value(flow, w, state=w).reason
    assert "kinks" in co.is_fixpoint(flow, abs(x), state=x).reason
    assert co.is_fixpoint(household(), lambda x: 1, lambda x: 0).undecided


def test_a_negative_variance_refutes_nothing():
    flow = scalar(
        lambda x, u: 0, lambda z: sp.sqrt(z[1]), cost=lambda z: z[0] ** 2, discount_rate=1
    )
    claim = flow, lambda x: 0, x**2
    assert co.is_optimal(*claim, state=x, action=a).undecided
    assert co.is_optimal(*claim, state=x, action=a, given=a >= 0).proved
    assert co.is_optimal(flow, lambda x: 1, x**2 + 1, state=x, action=c).refuted


def test_slips():
    flow = scalar(lambda x, u: u, reward=lambda z: z[0] ** 3, discount_rate=k)
    with pytest.raises(co.ModelError, match="discount rate k is negative"):
        co.is_fixpoint(flow, x, x, state=x, given=k < 1)
    with pytest.raises(co.ModelError, match="Give its value"):
        co.is_optimal(flow, lambda x: x)
    with pytest.raises(co.ClaimError, match="state="):
        co.is_fixpoint(flow, x, lambda x: x)
    with pytest.raises(co.ClaimError, match="float"):
        co.is_fixpoint(flow.subs(k=0.5), x, x, state=x)
    with pytest.raises(co.WiringError, match="needs a policy"):
        co.is_fixpoint(flow, x, state=x)
