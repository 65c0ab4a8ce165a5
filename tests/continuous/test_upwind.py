"""Diffusions on a grid."""

import json
import math
import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import catoptics as co
from catoptics import Euc, R, Stoch, between
from catoptics.examples.huggett import Assets, Income, Spending, asset_grid, household
from catoptics.examples.merton import Investor

CASES = json.loads((Path(__file__).parents[1] / "data" / "diffusions.json").read_text())
X, SPEND = Assets @ Income, between(0, 2)
SAVE = co.diffusion(Stoch.arrow(X @ Spending, Assets, lambda p: p[0][1] + 0.03 * p[0][0] - p[1]))
STEER = Euc.affine(R @ R, R, 0.5, 1)
LINE = np.linspace(-1, 1, 21)


def table(function):
    assets = CASES["huggett"]["parameters"]["at_assets"]
    return np.array([[function((a, y)) for a in assets] for y in Income])


def mean_assets(best):
    return co.stationary(best.chain).total(lambda x: x[0])


def test_huggett_converges_at_first_order_and_the_gap_shows_the_error():
    expected, errors = CASES["huggett"]["values"], []
    for points in 501, 2001, 8001:
        best = co.solve(household(), states=asset_grid(points), actions=SPEND)
        found = table(best.value), table(best.policy), mean_assets(best)
        names = "value", "consumption", "mean_assets"
        errors.append(
            [abs(x - np.array(expected[k])).max() for x, k in zip(found, names, strict=True)]
        )
        assert errors[-1][0] == pytest.approx(best.gap, rel=0.2)
    assert (np.divide(errors[:-1], errors[1:]) > 3.5).all()
    assert 2 * found[2] - mean_assets(best.coarse) == pytest.approx(expected["mean_assets"], 1e-4)
    assert co.stationary(best.loop).total(lambda x: x[0]) == pytest.approx(found[2], 1e-9)
    assert "first-order condition" in best.method and "gap" in repr(best)


def switch(pair):
    (assets, income), _ = pair
    return {(assets, 0.2): 1.2} if income == 0.1 else {(assets, 0.1): 0.8}


def test_the_answer_is_the_same_however_the_model_is_written():
    grid = asset_grid(60)
    expected = co.solve(household(), states=grid, actions=SPEND)
    motion = SAVE + co.rates(X @ Spending, X, switch)
    best = co.solve(
        co.flow(motion, cost=lambda p: 1 / p[1], discount_rate=0.05), states=grid, actions=SPEND
    )
    assert_allclose(-table(best.value), table(expected.value), rtol=1e-12)
    opaque = co.flow(motion, lambda p: -1 / max(p[1], 1e-9), 0.05)
    best = co.solve(opaque, states=asset_grid(12), actions=between(0, lambda x: 1 + x[0]))
    expected = co.solve(household(), states=asset_grid(12), actions=SPEND)
    assert "search" in best.method
    assert_allclose(table(best.value), table(expected.value), rtol=1e-7)
    assert_allclose(table(best.policy), table(expected.policy), rtol=1e-5)


def test_labels_need_not_be_numbers_nor_come_last():
    Job = co.Finite("Job", ["high", "low"])
    wage, Y = {"low": 0.1, "high": 0.2}, Job @ Assets
    drift = Stoch.arrow(Y @ Spending, Assets, lambda p: wage[p[0][0]] + 0.03 * p[0][1] - p[1])
    motion = co.rates(Job, Job, [[0, 0.8], [1.2, 0]]) + co.diffusion(drift)
    best = co.solve(
        co.flow(motion, lambda p: -1 / p[1], 0.05), states=asset_grid(200), actions=SPEND
    )
    expected = co.solve(household(), states=asset_grid(200), actions=SPEND)
    assert best.value(("low", 0.3)) == pytest.approx(expected.value((0.3, 0.1)), 1e-12)


def test_with_noise_the_scheme_is_exact_on_a_regulator():
    cost = Euc.quadratic(R @ R, 1, 0.5)
    flow = co.flow(co.diffusion(STEER, std=0.3), cost=cost, discount_rate=0.1)
    expected = CASES["scalar_lq"]["values"]
    best = co.solve(flow, states=np.linspace(-2, 2, 401), actions=between(-9, 9))
    assert best.value(0.5) == pytest.approx(expected["P"] / 4 + expected["constant"], 1e-8)
    assert best.policy(0.5) == pytest.approx(-0.5 * expected["gain"], 1e-7)
    variance = co.stationary(best.chain).total(lambda x: x**2)
    assert variance == pytest.approx(0.09 / (2 * (expected["gain"] - 0.5)), 1e-6)


@pytest.mark.parametrize("correlation", [0, 0.5, -0.5])
def test_two_dimensions_agree_with_the_regulator(correlation):
    Plane = co.Space("Plane", 2)
    drift = Euc.affine(Plane @ R, Plane, [[-1, 0.5], [0, -0.5]], [0, 1])
    motion = co.diffusion(drift, std=[0.6, 0.8], cov=[[1, correlation], [correlation, 1]])
    flow = co.flow(motion, cost=Euc.quadratic(Plane @ R, [[1, 0.5], [0.5, 1]], 1), discount_rate=1)
    axes = [np.linspace(-3, 3, 61), np.linspace(-4, 4, 61)]
    best, exact = co.solve(flow, states=axes, actions=between(-5, 5)), co.solve(flow)
    assert best.value((0.4, 0)) == pytest.approx(exact.value((0.4, 0)), 2e-3)
    assert best.policy((0.4, 0)) == pytest.approx(exact.policy((0.4, 0)), 2e-3)


def test_a_drift_that_no_action_steers_is_reflected_with_its_noise():
    rising = co.flow(co.diffusion(Euc.affine(R, R, 0, offset=1), std=0.1), lambda x: x, 1)
    best = co.evaluate(rising, states=np.linspace(0, 10, 101))
    assert best.value(1) == pytest.approx(2, 1e-3)


def test_merton_on_a_grid():
    investor, expected = Investor(), CASES["merton"]["values"]
    assert [investor.value(w) for w in (0.5, 1, 4)] == pytest.approx(expected["value"], 1e-13)
    choices = between(lambda w: (0, w / 100), lambda w: (1, w / 10))
    best = co.solve(investor.model, states=np.geomspace(1e-3, 1e3, 151), actions=choices)
    assert best.policy(1) == pytest.approx((expected["share"], expected["consumption_rate"]), 2e-2)
    assert best.value(1) == pytest.approx(expected["value"][1], 2e-2)


def test_two_actions_slide_along_a_state_constraint():
    # The impatient stay at 0, where spending is work, and 1 / spending = 2 work.
    Day = co.Space("Day", 2)
    motion = co.diffusion(Euc.affine(R @ Day, R, 0, [1, -1]))
    flow = co.flow(motion, lambda p: sp.log(p[1][1]) - p[1][0] ** 2, 1)
    best = co.solve(flow, states=[0, 1, 2], actions=between(0, 3))
    assert best.policy(0) == pytest.approx((0.5**0.5, 0.5**0.5), 1e-2)
    assert best.value(0) == pytest.approx(-(math.log(2) + 1) / 2, 1e-4)


def test_a_finite_choice_may_stand_beside_a_continuous_one():
    Gear = co.Finite("Gear", [1, 2])
    drift = Stoch.arrow(R @ (Gear @ R), R, lambda p: p[1][0] * p[1][1])
    flow = co.flow(
        co.diffusion(drift), cost=lambda p: 5 * p[0] ** 2 + p[1][1] ** 2, discount_rate=1
    )
    best = co.solve(flow, states=np.linspace(-1, 1, 1001), actions=between(-5, 5))
    assert best.policy(0.5) == pytest.approx((2, -1), 1e-2)
    assert best.value(0.5) == pytest.approx(0.25, 1e-2)


@pytest.mark.parametrize("is_finite", [True, False])
def test_a_list_of_actions(is_finite):
    Push = co.Finite("Push", [-1, 0, 1]) if is_finite else R
    motion = co.diffusion(Stoch.arrow(R @ Push, R, lambda p: p[1]))
    flow = co.flow(motion, cost=lambda p: abs(p[0]), discount_rate=1)
    best = co.solve(flow, states=np.linspace(-1, 1, 801), actions=None if is_finite else [-1, 0, 1])
    assert [best.policy(x) for x in (-0.5001, 0, 0.002)] == [1, 0, -1]
    assert best.value(1) == pytest.approx(math.exp(-1), abs=1.1 * best.gap) and best.gap < 1e-3


def test_a_reward_that_is_not_concave_gets_its_global_optimum():
    flow = co.flow(co.diffusion(Euc.affine(R @ R, R, -1, 0.1)), lambda p: p[1] ** 2, 1)
    assert co.solve(flow, states=LINE, actions=between(-3, 2)).value(0) == pytest.approx(9)


def test_effort_may_set_the_rate_of_a_jump_that_pays_and_ends():
    # With effort e at the cost e² / 2, v = max e (4 - v) - e² / 2 = (4 - v)² / 2, so v = e = 2.
    prize = co.rates(R @ R, R, lambda p: {co.Outcome(p[0], reward=4, ends=True): p[1]})
    flow = co.flow(co.diffusion(Euc.affine(R @ R, R, -1, 0)) + prize, lambda p: -(p[1] ** 2) / 2, 1)
    best = co.solve(flow, states=LINE, actions=between(0, 5))
    assert (best.value(0.3), best.policy(0.3)) == pytest.approx((2, 2), 1e-6)
    assert best.loop.generator.ends.sum() == len(LINE)


def test_a_jump_may_land_between_points_and_a_policy_is_evaluated():
    shrink = co.rates(R @ R, R, lambda p: {p[0] / 3: 3})
    flow = co.flow(co.diffusion(STEER) + shrink, lambda p: p[0], 1)
    value = co.evaluate(flow, lambda x: -x, states=LINE).value
    assert value(0.7) == pytest.approx(0.7 / 3.5, 1e-12)


def test_a_diffusion_runs_beside_rates():
    motion = co.diffusion(Euc.affine(R, R, -1)) @ co.rates(Income, Income, [[0, 1], [0, 0]])
    value = co.evaluate(co.flow(motion, lambda x: x[0] + x[1], 1), states=LINE).value
    assert value((0.5, 0.1)) == pytest.approx(0.25 + 0.15, 1e-12)


def test_a_top_that_binds_is_refused_unless_it_is_meant():
    low = asset_grid(200, top=-0.1)
    with pytest.raises(co.ModelError, match=r"upper end of axis 0.*edge='upper'"):
        co.solve(household(), states=low, actions=SPEND)
    capped = co.solve(household(), states=low, actions=SPEND, edge="upper")
    assert capped.policy((-0.1, 0.2)) == pytest.approx(0.2 - 0.003)
    assert capped.policy((-0.15, 0.1)) == pytest.approx(0.1 - 0.0045)


@pytest.mark.parametrize("actions", [between(-5, 5), [-1, 1]])
@pytest.mark.parametrize(("target", "end"), [(-3, "lower"), (3, "upper")])
def test_a_target_beyond_the_grid_is_refused(target, end, actions):
    motion = co.diffusion(Euc.affine(R @ R, R, 0, 1))
    with pytest.raises(co.ModelError, match=f"by the {end} end"):
        solving(motion, lambda p: -((p[0] - target) ** 2) - p[1] ** 2, actions=actions)


def test_noise_is_reflected_only_where_that_is_meant():
    flow = co.flow(co.diffusion(Euc.affine(R, R, 0), std=1), lambda x: x, 0.5)
    with pytest.raises(co.ModelError, match="edge='both'"):
        co.evaluate(flow, states=LINE)
    value = co.evaluate(flow, states=np.linspace(-1, 1, 201), edge="both").value
    assert value(0.5) == pytest.approx(1 - 2 * math.sinh(0.5) / math.cosh(1), 1e-3)


def test_each_state_is_either_refused_or_right():
    motion = co.diffusion(Euc.affine(R, R, 0.02), std=lambda w: 0.2 * w)
    states, answered = np.geomspace(1e-3, 1e3, 1001), 0
    value = co.evaluate(co.flow(motion, lambda w: -1 / w, 0.1), states=states).value
    for w in states[::20]:
        with suppress(co.ModelError):
            assert value(w) == pytest.approx(-1 / (0.08 * w), 2e-3)
            answered += 1
    assert 15 < answered < 45


def test_an_infinite_total_gets_no_value_from_the_edge():
    with pytest.raises(co.ModelError, match="upper end"):
        co.evaluate(co.flow(co.diffusion(Euc.affine(R, R, 2)), lambda x: x, 1), states=LINE + 1)


def test_a_chain_that_ends_up_at_an_edge_is_refused():
    creeping = co.flow(co.diffusion(Euc.affine(R, R, 0, offset=0.01)), lambda x: x, 1)
    best = co.evaluate(creeping, states=LINE)
    assert best.value(0) == pytest.approx(0.01, 1e-6)
    for part in "chain", "loop":
        with pytest.raises(co.ModelError, match="in the long run"):
            getattr(best, part)


def test_an_edge_that_forbids_a_jump_binds():
    climb = co.rates(R @ R, R, lambda p: {p[0] + 0.5: p[1]})
    motion = co.diffusion(Euc.affine(R @ R, R, 0, 0)) + climb
    with pytest.raises(co.ModelError, match="upper end"):
        solving(motion, lambda p: p[0] - p[1] ** 2, actions=between(0, 1))


def test_a_position_that_only_its_velocity_steers():
    drift = Euc.affine(Plane @ R, Plane, [[0, 1], [0, 0]], [0, 1])
    flow = co.flow(
        co.diffusion(drift), cost=Euc.quadratic(Plane @ R, np.eye(2), 1), discount_rate=1
    )
    best = co.solve(flow, states=[np.linspace(-1, 1, 81)] * 2, actions=between(-4, 4))
    rough, exact = best.coarse.value((0.5, 0)), co.solve(flow).value((0.5, 0))
    assert 2 * best.value((0.5, 0)) - rough == pytest.approx(exact, 1e-2)
    with pytest.raises(co.ModelError, match=r"edge=\['both', "):
        best.value((1, 1))


def test_a_value_is_interpolated_though_its_actions_are_listed():
    motion = co.diffusion(Euc.affine(R @ R, R, -1, 0))
    assert solving(motion, lambda p: p[0], actions=[0, 1]).value(0.53) == pytest.approx(0.265)


def test_a_choice_may_have_no_range_in_some_states():
    Gear = co.Finite("Gear", [1, 2])
    motion = co.diffusion(Stoch.arrow(R @ (Gear @ R), R, lambda p: 0))
    ranges = between(0, lambda x, gear: 1 if gear == 1 else 4 * x)
    best = solving(motion, lambda p: p[1][1], actions=ranges)
    assert [best.policy(-0.5), best.policy(0.5)] == [(1, 1), (2, 2)]


def test_the_options_of_a_run():
    flow, on = household(), {"states": asset_grid(40), "actions": SPEND}
    best = co.solve(flow, **on)
    assert co.solve(flow, start=best, **on).iterations == 1
    rough = co.solve(flow, tol=1e-2, **on)
    assert rough.iterations < best.iterations
    assert_allclose(table(rough.value), table(best.value), rtol=2e-2)
    for found in (
        co.policy_iteration(flow, policy=lambda x: 5, **on),
        co.value_iteration(flow, start=lambda x: x[0], **on),
    ):
        assert_allclose(table(found.value), table(best.value), rtol=1e-8)
    with pytest.raises(co.ConvergenceError, match="after 3 iterations"):
        co.value_iteration(flow, max_iterations=3, **on)
    assert pickle.loads(pickle.dumps(best.value))((0, 0.1)) == best.value((0, 0.1))
    own = co.evaluate(flow, best.policy, states=on["states"])
    assert_allclose(table(own.value), table(best.value), rtol=1e-8)


def test_a_distant_prize_is_found_in_few_iterations():
    # At the speed u, v = u v' - u² / 2 = v'² / 2, so the root of 2v falls by 1 in each unit.
    flow = co.flow(
        co.diffusion(Euc.affine(R @ R, R, 0, 1)),
        lambda p: sp.Piecewise((2, p[0] >= 1), (0, True)) - p[1] ** 2 / 2,
        1,
    )
    best = co.solve(flow, states=np.linspace(-2, 1, 3001), actions=between(-3, 3), edge="both")
    assert best.value(0) == pytest.approx(0.5, 1e-2) and best.iterations < 100


def solving(motion, reward=0, rate=1, states=LINE, actions=None):
    flow = co.flow(motion, reward, rate)
    return co.solve(flow, states=states, actions=actions or between(-1, 1))


PUSHED, Plane = co.diffusion(STEER), co.Space("Plane", 2)
SKEWED = co.diffusion(Euc.affine(Plane @ R, Plane, -np.eye(2), [0, 0]), cov=[[1, 2], [2, 5]])


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda: solving(PUSHED, actions=between(0, 1)), r"from 1.0, no action .* \[-1, 1\]"),
        (lambda: solving(PUSHED, actions=between(0, lambda x: x)), "is empty in state -1.0"),
        (lambda: solving(PUSHED, lambda p: sp.log(p[1])), r"at \(.*, -.*\) .* no finite value"),
        (lambda: solving(co.diffusion(STEER, std=1), rate=1e-12), "lost to rounding"),
        (lambda: solving(co.diffusion(Euc.affine(R, R, -1))), "no actions"),
        (lambda: solving(PUSHED, rate=0), "positive discount_rate"),
        (lambda: solving(PUSHED, rate=sp.Symbol("rho")), "rho.*subs"),
        (lambda: solving(PUSHED, states=[0, 1]), "at least 3"),
        (lambda: solving(PUSHED).value(2), "2.0 is outside the grid"),
        (lambda: solving(SKEWED, states=[LINE, LINE]), "too correlated"),
        (lambda: solving(PUSHED + co.rates(R @ R, R, lambda p: {0: p[0]})), "negative rate"),
        (lambda: solving(PUSHED + co.rates(R @ R, R, lambda p: {3: 1})), "no action"),
        (lambda: co.rates(R @ R, R, lambda p: {0: max(p[0], 0)}), "Piecewise"),
        (lambda: co.rates(X, X, lambda x: {(x[0], 0.1): -1}), r"rate at \(..., 0.1\) is -1"),
        (lambda: co.rates(X, X, lambda x: {(x[0], 0.3): 1}), "0.3"),
        (lambda: co.solve(household(), states=LINE, actions=SPEND, edge="top"), "'top'.*'upper'"),
        (lambda: co.solve(household()), "states= and actions="),
        (lambda: co.solve(household(), states=LINE), "actions"),
        (lambda: co.solve(household(), actions=SPEND), "states"),
        (
            lambda: solving(co.diffusion(Stoch.arrow(R @ Income, R, lambda p: 0))),
            "leave out actions=",
        ),
        (lambda: co.diffusion(Stoch.id(X)), "no drift"),
    ],
)
def test_slips(slip, words):
    with pytest.raises((co.ModelError, co.WiringError), match=words):
        slip()
