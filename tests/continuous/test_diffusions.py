"""Linear-quadratic flows, and the optics of a diffusion for a length of time."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import solve_continuous_are

import catoptics as co
from catoptics import Euc, K, R
from catoptics.examples.pendulum import CartPole, balancing
from catoptics.optics.linear_quadratic import linear_quadratic

CASES = json.loads((Path(__file__).parents[1] / "data" / "diffusions.json").read_text())
seeds = st.integers(0, 10**6).map(np.random.default_rng)


def regulator(A, B, Q, S, rate=0, offset=None, std=None, cov=None, **cost):
    X, U = co.Space("X", len(np.atleast_2d(Q))), co.Space("U", len(np.atleast_2d(S)))
    motion = co.diffusion(Euc.affine(X @ U, X, A, B, offset=offset), std=std, cov=cov)
    return co.flow(motion, cost=Euc.quadratic(X @ U, Q, S, **cost), discount_rate=rate)


def cart_pole(rate, std=None):
    given = CASES["cart_pole_care"]["parameters"]
    return regulator(given["A"], given["B"], np.eye(4), 0.1, rate, std=std)


def random_flow(random, rate=0.3):
    size, actions = random.integers(1, 5), random.integers(1, 3)
    A, B, root = (random.normal(size=(size, k)) for k in (size, actions, random.integers(1, 4)))
    rest = {"offset": random.normal(size=size), "vector": random.normal(size=size + actions)}
    return regulator(A, B, np.eye(size), np.eye(actions), rate, cov=root @ root.T, **rest)


@pytest.mark.parametrize(("rate", "suffix"), [(0, ""), (0.5, "_discounted")])
@pytest.mark.parametrize("method", [co.solve, co.policy_iteration, co.value_iteration])
def test_cart_pole(rate, suffix, method):
    best, expected = method(cart_pole(rate)), CASES["cart_pole_care"]["values"]
    assert_allclose(best.value.matrix, expected["P" + suffix], rtol=1e-12)
    assert_allclose(best.gain[0], expected["gain" + suffix], rtol=1e-12)
    assert abs(best.value.matrix - expected["P" + suffix]).max() <= best.error_bound < 1e-8


def test_the_papers_pendulum_with_its_integral_cost():
    plant, start = CartPole(), (0, 0, 0.01, 0)
    best = co.solve(balancing(plant.linear_field))
    assert_allclose(best.value.matrix, CASES["cart_pole_care"]["values"]["P"], rtol=1e-12)
    nonlinear = balancing(plant.field).under(best.policy)
    assert K(nonlinear(10))(best.value)(start) == pytest.approx(best.value(start), 1e-3)


def test_cart_pole_held():
    step, expected = cart_pole(0.5, [0, 0, 0, 0.2]).hold(0.1), CASES["cart_pole_held"]["values"]
    (kernel, cost, discount), best = linear_quadratic(step), co.solve(step)
    found = {
        "AB": kernel.matrix,
        "cov": kernel.covariance,
        "cost": cost.matrix,
        "cost_constant": cost.constant,
        "P": best.value.matrix,
        "gain": best.gain[0],
        "value_constant": best.value.constant,
    }
    for name, value in expected.items():
        assert_allclose(found[name], value, rtol=1e-12, err_msg=name)
    assert discount == math.exp(-0.05)


@pytest.mark.parametrize("number", [float, lambda x: Fraction(str(x))])
def test_scalar(number):
    a, b, q, r, sigma, rate = map(number, CASES["scalar_lq"]["parameters"].values())
    best = co.solve(regulator(a, b, q, r, rate, std=sigma))
    found = best.value.matrix.item(), best.value.constant, best.gain.item()
    assert found == pytest.approx(tuple(CASES["scalar_lq"]["values"].values()), rel=1e-13)


@given(seeds, st.sampled_from([1e-6, 1, 1e6]), st.sampled_from([1e-6, 1, 1e4]))
def test_riccati_in_any_units(random, speed, effort):
    A, B, units = (
        random.normal(size=(3, 3)),
        random.normal(size=(3, 2)),
        10.0 ** np.arange(-3, 6, 3),
    )
    expected = solve_continuous_are(A - 0.1 * np.eye(3), B, np.eye(3), effort * np.eye(2))
    A, B, Q = A * units / units[:, None], B / units[:, None], np.diag(units**2)
    best = co.solve(regulator(speed * A, speed * B, Q, effort * np.eye(2), 0.2 * speed))
    found = speed * best.value.matrix / units / units[:, None]
    assert_allclose(found, expected, atol=1e-8 * abs(expected).max())


@settings(max_examples=12)
@given(seeds)
def test_the_value_is_that_of_the_policy_in_real_time(random):
    flow = random_flow(random)
    best = co.solve(flow)
    for value in co.evaluate(flow, best.policy), co.evaluate(flow.under(best.policy)(0.7)):
        for ours, theirs in zip(value.value.form.arrays, best.value.form.arrays, strict=True):
            assert_allclose(ours, theirs, rtol=1e-6, atol=1e-8)
    held = co.solve(flow.hold(0.1)).value.matrix - best.value.matrix
    assert np.linalg.eigvalsh(held).min() > -1e-9 and held.trace() > 0


@settings(max_examples=12)
@given(seeds, st.floats(0, 2), st.floats(0, 2))
def test_closed_loops_compose(random, s, t):
    flow = random_flow(random)
    loop = flow.under(co.solve(flow).policy)
    assert (loop(s) >> loop(t)).isclose(loop(s + t), rtol=1e-7, atol=1e-8)
    assert not (loop(s) >> loop(t)).isclose(loop(s + t + 0.1), rtol=1e-7, atol=1e-8)


def test_a_stiff_flow_is_held_for_long():
    kernel, cost, _ = linear_quadratic(regulator(-1e4, 1e4, 1, 0, std=2).hold(10))
    assert_allclose(kernel.matrix, [[0, 1]], atol=1e-14)
    assert kernel.covariance.item() == pytest.approx(2e-4, rel=1e-13)
    assert_allclose(cost.matrix, [[5e-5, 5e-5], [5e-5, 10 - 1.5e-4]], rtol=1e-13)


def test_a_tiny_discount_rate_keeps_its_digits():
    best = co.solve(regulator(0.0, 1, 1, 1, 1e-10, std=1))
    assert best.value.constant == pytest.approx((1 - 0.5e-10) / 1e-10, rel=1e-13)


def test_a_nonlinear_flow_without_noise_is_integrated():
    drift = Euc.arrow(R @ R, R, lambda p: -p[1] * p[0] ** 2)
    flow = co.flow(co.diffusion(drift), lambda p: p[0])
    assert K(flow.hold(3))(lambda x: x)((1.0, 2.0)) == pytest.approx(math.log(7) / 2 + 1 / 7, 1e-9)
    loop = co.flow(co.diffusion(drift), lambda p: 1, 2).under(lambda x: x)
    expected = (1 - math.exp(-2)) / 2 + math.exp(-2) / math.sqrt(3)
    assert K(loop(0.25) >> loop(0.75))(lambda x: x)(1.0) == pytest.approx(expected, 1e-9)


def test_a_policy_is_evaluated_exactly_and_with_symbols():
    k, rate = sp.symbols("k rho", positive=True)
    value = co.evaluate(regulator(1, 1, 1, 1, Fraction(1, 2), std=3), lambda x: -2 * x).value
    assert (value.matrix.item(), value.constant) == (2, 36)
    flow = regulator(1, 1, 1, 1, rate)
    formula = co.evaluate(flow, lambda x: -k * x).value(1)
    assert (
        formula.subs({k: 2, rate: 3})
        == 1
        == co.evaluate(flow.subs(rho=3), lambda x: -2 * x).value(1)
    )
    assert formula.subs({k: sp.Rational(1, 4), rate: 1}) is sp.nan


def test_generators_add_and_run_side_by_side():
    one, two = regulator(1.0, 1, 1, 1, 0.5, std=3), regulator(0.0, 2, 1, 1, 0.5, std=1)
    both = one.generator @ two.generator
    best = co.solve(co.flow(both, cost=Euc.quadratic(both.dom, np.eye(4)), discount_rate=0.5))
    assert best.value((2, 3)) == pytest.approx(co.solve(one).value(2) + co.solve(two).value(3))
    added = co.flow(one.generator + two.generator, cost=one.payoff, discount_rate=0.5)
    expected = co.solve(regulator(1, 3, 1, 1, 0.5, cov=10)).value(2)
    assert co.solve(added).value(2) == pytest.approx(expected)


def test_growth_that_the_cost_does_not_see_has_two_answers():
    flow = regulator(1.0, 1, 0, 1)
    with pytest.raises(co.ModelError, match=r"two answers.*stable=True") as caught:
        co.solve(flow)
    assert "period" not in str(caught.value)
    assert co.solve(flow, stable=True).value(1) == pytest.approx(2)
    assert co.solve(flow, stable=False).value(1) == 0


@pytest.mark.parametrize("matrix", [[[1, 0], [0, 0]], [[50, 0], [0, 0]], [[1.1, 9], [-9, 1.1]]])
def test_a_linear_payoff_that_outgrows_the_discount_has_no_value(matrix):
    X = co.Space("X", 2)
    motion = co.diffusion(Euc.affine(X, X, matrix))
    with pytest.raises(co.NoValueError):
        co.evaluate(co.flow(motion, lambda x: x[0], 1))
    expected = np.linalg.inv(60 * np.eye(2) - matrix)[0, 0]
    assert co.evaluate(co.flow(motion, lambda x: x[0], 60)).value((1, 0)) == pytest.approx(expected)


CUBIC = Euc.arrow(R @ R, R, lambda p: p[1] - p[0] ** 3)
FALLING = co.flow(co.diffusion(Euc.affine(R, R, 0, offset=-1)), sp.log)


@pytest.mark.parametrize(
    ("slip", "error", "words"),
    [
        (lambda: co.solve(regulator(0, 1, 1, 0, 1)), co.NoValueError, "a free one"),
        (lambda: co.solve(regulator(0, 1, 1, 1, std=1)), co.NoValueError, "positive discount_rate"),
        (lambda: co.solve(regulator(1, 0, 1, 1, 1)), co.NoValueError, "no finite"),
        (lambda: co.solve(co.flow(co.diffusion(CUBIC))), co.ModelError, "not affine.*states="),
        (lambda: co.flow(co.diffusion(CUBIC, std=1)).hold(1), co.ModelError, "no closed form"),
        (lambda: cart_pole(0).hold(-1), co.ModelError, "dt is -1"),
        (lambda: cart_pole(0).hold(1e3), co.ModelError, "range of floats"),
        (lambda: K(FALLING(2))(abs)(1.0), co.ModelError, "payoff has no finite value.* 1.0"),
        (lambda: cart_pole(0)(1), co.WiringError, "hold"),
        (lambda: co.solve_horizon([cart_pole(0)] * 2), co.WiringError, "hold"),
        (lambda: co.solve(cart_pole(0)).q((0, 0, 0, 0), 0), co.WiringError, "hold"),
        (lambda: co.solve_average(cart_pole(0)), co.WiringError, "finite"),
        (lambda: co.solve(regulator(sp.Symbol("a"), 1, 1, 1)), co.ModelError, "subs"),
        (lambda: co.diffusion(CUBIC, std=-1), co.ModelError, "standard deviation"),
        (lambda: co.diffusion(CUBIC, std=[1, 2]), co.ModelError, "shape"),
        (lambda: co.diffusion(lambda p: 0), co.WiringError, "a drift is an arrow"),
        (lambda: co.diffusion(Euc.affine(R, R @ R, [1, 1])), co.WiringError, "X @ A"),
        (lambda: co.diffusion(CUBIC) + cart_pole(0).generator, co.WiringError, "cannot add"),
    ],
)
def test_slips(slip, error, words):
    with pytest.raises(error, match=words):
        slip()
