"""LQG control, against SciPy's Riccati and Lyapunov solvers."""

import numpy as np
import pytest
import sympy as sp
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

import catoptics as co
from catoptics import Euc, Gauss, R, hidden
from catoptics.hidden.control import closed_loop

X, U, O = co.Space("X", 3), co.Space("U", 2), co.Space("O", 2)


@pytest.mark.parametrize(("seed", "discount"), [(0, 0.9), (1, 0.99), (2, 1), (3, 1)])
def test_gains_and_costs_agree_with_scipy(seed, discount):
    random = np.random.default_rng(seed)
    A, B, C, G = (random.normal(size=shape) for shape in [(3, 3), (3, 2), (2, 3), (3, 2)])
    Q, S, N = np.diag([1.0, 2, 3]), np.eye(2), random.normal(size=(3, 2)) / 5
    W, V = G @ G.T, np.diag([0.5, 2])
    cost = Euc.quadratic(X @ U, Q, S, cross=N)
    step = co.stage(Gauss.affine(X @ U, X, A, B, cov=W), cost=cost, discount=discount)
    best = hidden.lqg(step, Gauss.affine(X, O, C, offset=[1, -2], cov=V))
    P = solve_discrete_are(discount**0.5 * A, discount**0.5 * B, Q, S, s=N)
    L = np.linalg.solve(S + discount * B.T @ P @ B, discount * B.T @ P @ A + N.T)
    predicted = solve_discrete_are(A.T, C.T, W, V)
    K = predicted @ C.T @ np.linalg.inv(C @ predicted @ C.T + V)
    error = predicted - K @ C @ predicted
    assert best.regulator.gain == pytest.approx(L)
    assert best.filter_gain == pytest.approx(K)
    assert best.error_cov == pytest.approx(error)
    # The estimate and the state, side by side.
    loop = np.block([[A - B @ L - K @ C @ A, K @ C @ A], [-B @ L, A]])
    drive = np.block([[K @ C, K], [np.eye(3), np.zeros((3, 2))]])
    noise = drive @ np.block([[W, np.zeros((3, 2))], [np.zeros((2, 3)), V]]) @ drive.T
    paid = np.block([[L.T @ S @ L, -(N @ L).T], [-N @ L, Q]])
    total = solve_discrete_lyapunov(discount**0.5 * loop.T, paid)
    if discount == 1:
        assert best.average == pytest.approx(np.trace(total @ noise))
        with pytest.raises(co.NoValueError, match=r"Use \.average"):
            _ = best.value
        return
    x = (1.0, -2.0, 0.5)
    known = np.r_[x, x] @ total @ np.r_[x, x] + discount / (1 - discount) * np.trace(total @ noise)
    assert co.evaluate(best.loop).value((x, x)) == pytest.approx(known)
    assert best.value(x) == pytest.approx(known + np.trace(total[3:, 3:] @ error))


def scalar(a=1, **payoff):
    return co.stage(Gauss.affine(R @ R, R, a, 1, offset=1, var=1), discount=0.9, **payoff)


COST, SENSE = Euc.quadratic(R @ R, 1, 1), Gauss.affine(R, R, 1, var=2)


def test_a_perfect_sensor_costs_nothing_and_a_reward_is_a_negative_cost():
    step = scalar(cost=COST)
    assert hidden.lqg(step, Gauss.id(R)).value(2) == pytest.approx(co.solve(step).value(2))
    paying = scalar(reward=Euc.quadratic(R @ R, -1, -1))
    assert hidden.lqg(paying, SENSE).value(2) == pytest.approx(-hidden.lqg(step, SENSE).value(2))


@pytest.mark.parametrize("gain", [0.4, 0.6])
def test_another_filter_costs_more(gain):
    best = hidden.lqg(step := scalar(cost=COST), SENSE)
    other = Euc.affine(R @ R @ R, R, 1 - gain, 1 - gain, gain, offset=1 - gain)
    loops = best.loop, closed_loop(step, SENSE, best.regulator.policy, other)
    # The steady error has variance 1, so these two states give a quadratic's mean.
    ours, theirs = (sum(co.evaluate(f).value((0, x)) for x in (1, -1)) / 2 for f in loops)
    assert ours == pytest.approx(best.value(0)) and theirs > ours + 0.01


def test_bad_input_is_named():
    with pytest.raises(co.NoValueError, match="never sees"):
        hidden.lqg(scalar(2, cost=COST), Gauss.affine(R, R, 0, var=1))
    with pytest.raises(co.WiringError, match="X is not R"):
        hidden.lqg(scalar(cost=COST), Gauss.id(X))
    with pytest.raises(co.WiringError, match="quadratic payoff"):
        hidden.lqg(scalar(cost=lambda p: p[0] ** 4), SENSE)
    with pytest.raises(co.WiringError, match="quadratic payoff"):
        hidden.lqg(co.from_transitions([(0, 0, 0, 1, 1)], 0.5), SENSE)
    with pytest.raises(co.ModelError, match=r"Fix \['v'\] with subs"):
        hidden.lqg(scalar(cost=COST), Gauss.affine(R, R, 1, var=sp.Symbol("v", positive=True)))
    with pytest.raises(co.ModelError, match=r"Use \.value"):
        _ = hidden.lqg(scalar(cost=COST), SENSE).average


def test_the_average_of_a_plant_that_must_be_held_against_a_drift():
    cost = Euc.quadratic(X @ U, np.eye(3), np.eye(2), vector=[1, 0, -2, 0, 3], constant=4)
    A, B = np.random.default_rng(0).normal(size=(2, 3, 3))
    move, sense = Gauss.affine(X @ U, X, A, B[:, :2], offset=[1, 2, 3], var=1), Gauss.id(X)
    best, near = (hidden.lqg(co.stage(move, cost=cost, discount=d), sense) for d in (1, 1 - 1e-6))
    assert best.average == pytest.approx(near.value((0, 0, 0)) * 1e-6, rel=1e-4)
    assert best.regulator.offset == pytest.approx(near.regulator.offset, rel=1e-4)
    assert best.regulator.value.vector == pytest.approx(near.value.vector, rel=1e-4)
