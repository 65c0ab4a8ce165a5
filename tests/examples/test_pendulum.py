import math

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import odeint

import catoptics as co
from catoptics.dp.continuous import extend
from catoptics.examples.pendulum import (
    CartPole,
    Forces,
    States,
    linear_pendulum,
    pendulum,
    trajectory,
)
from tests.reference import REFERENCE

P, GAIN = (np.array(REFERENCE["cartpole_lqr"][name], float) for name in "PK")


@pytest.mark.parametrize(
    "method",
    [
        co.solve,
        co.value_iteration,
        co.policy_iteration,
        co.modified_policy_iteration,
        co.q_value_iteration,
    ],
)
def test_the_reference_controller(method):
    best = method(linear_pendulum())
    assert np.abs(best.value.matrix - P).max() <= min(1e-9, best.error_bound)
    assert np.abs(best.gain - GAIN).max() <= 1e-9
    assert best.error_bound < 1e-7


def test_policy_iteration_first_takes_steps_of_value_iteration():
    with pytest.raises(co.NoValueError, match="not the value"):
        co.evaluate(linear_pendulum(), lambda state: 0)
    best = co.policy_iteration(linear_pendulum(), policy=lambda state: 0)
    assert np.abs(best.gain - GAIN).max() <= 1e-9


def test_the_linearisation_is_the_papers():
    M, m, L, g = sp.symbols("M m L g", positive=True)
    A = [[0, 1, 0, 0], [0, 0, -m * g / M, 0], [0, 0, 0, 1], [0, 0, (M + m) * g / (M * L), 0]]
    B = [0, 1 / M, 0, -1 / (M * L)]
    assert CartPole(M, m, L, g).linear_field == co.Euc.affine(States @ Forces, States, A, B)


def test_the_flow_follows_the_papers_equations():
    M, m, L, g, force, start = 1, 0.1, 0.5, 9.81, 3.0, (0.1, -0.2, 1.0, 2.0)

    def rates(state, _):
        _, speed, angle, spin = state
        sin, cos = math.sin(angle), math.cos(angle)
        inertia = [[M + m, m * L * cos], [m * L * cos, m * L**2]]
        push, twist = np.linalg.solve(inertia, [force + m * L * spin**2 * sin, m * L * g * sin])
        return speed, push, spin, twist

    expected = odeint(rates, start, [0, 0.5], rtol=1e-12, atol=1e-12)[-1]
    assert CartPole(dt=0.5).flow((start, force)) == pytest.approx(expected, abs=1e-8)


def test_the_controller_balances_the_nonlinear_pendulum():
    path = np.array(trajectory(co.solve(linear_pendulum()).policy, (0, 0, 0.2, 0), 400))
    assert np.abs(path[:, 2]).max() <= 0.2
    assert np.abs(path[-1]).max() < 0.01
    assert trajectory(lambda state: 0, (0, 0, 0.2, 0), 40)[-1][2] > 1


def test_the_threshold_reward_counts_the_steps_upright():
    step = pendulum(discount=1)
    loop, start = co.policy(step, lambda state: 0) >> step, (0, 0, 0.17, 0)
    upright = sum(abs(state[2]) <= 0.2 for state in trajectory(lambda state: 0, start, 9))
    value = co.Euc.arrow(States, co.R, lambda state: 0)
    for _ in range(10):
        value = co.K(loop)(value)
    assert 0 < value(start) == upright < 10


def test_a_controller_from_the_threshold_reward_alone():
    axes = [[0], [0], np.linspace(-0.3, 0.3, 31), np.linspace(-2, 2, 21)]
    best = extend(co.solve(co.discretise(pendulum(), axes, [-10, 0, 10], edge="clamp")))
    assert max(abs(state[2]) for state in trajectory(best.policy, (0, 0, 0.1, 0), 100)) <= 0.2
