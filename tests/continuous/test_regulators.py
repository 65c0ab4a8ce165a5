import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are

import catoptics as co
from catoptics import Euc, Gauss, K, R
from catoptics.dp.continuous import improve_within, return_of

HALF = Fraction(1, 2)
Plane = co.Space("Plane", 2)
seeds = st.integers(0, 10**6).map(np.random.default_rng)
METHODS = [
    co.solve,
    co.value_iteration,
    co.policy_iteration,
    co.modified_policy_iteration,
    co.q_value_iteration,
]


def model(A, B, Q, S, discount, offset=None, cov=None, **rest):
    X, U = co.Space("X", len(np.atleast_2d(Q))), co.Space("U", len(np.atleast_2d(S)))
    move = Euc.affine(X @ U, X, A, B, offset=offset)
    if cov is not None:
        move = Gauss.affine(X @ U, X, A, B, offset=offset, cov=cov)
    return co.stage(move, cost=Euc.quadratic(X @ U, Q, S, **rest), discount=discount)


def random_problem(random, n, m):
    root = random.normal(size=(n + m, n + m))
    whole = root @ root.T + 0.1 * np.eye(n + m)
    A, B = random.normal(size=(n, n)) / n**0.5, random.normal(size=(n, m))
    return A, B, whole[:n, :n], whole[n:, n:], whole[:n, n:]


@given(seeds, st.integers(1, 8), st.integers(1, 3), st.sampled_from([0.5, 0.95, 1]))
def test_solve_agrees_with_scipy(random, n, m, beta):
    A, B, Q, S, N = random_problem(random, n, m)
    best = co.solve(model(A, B, Q, S, beta, cross=N))
    P = solve_discrete_are(beta**0.5 * A, beta**0.5 * B, Q, S, s=N)
    gain = np.linalg.solve(S + beta * B.T @ P @ B, beta * B.T @ P @ A + N.T)
    assert best.value.matrix == pytest.approx(P, rel=1e-7, abs=1e-9)
    assert best.gain == pytest.approx(gain, rel=1e-7, abs=1e-9)
    assert best.error_bound < 1e-6 * abs(P).max()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_offsets_and_noise_agree_with_a_constant_state(method, seed):
    random, beta = np.random.default_rng(seed), 0.9
    A, B, Q, S, N = random_problem(random, 3, 2)
    c, v, root = random.normal(size=3), random.normal(size=5), random.normal(size=(3, 1))
    step = model(A, B, Q, S, beta, c, root @ root.T, cross=N, vector=v, constant=50)
    wide = np.block([[A, c[:, None]], [np.zeros(3), 1]]), np.vstack([B, np.zeros(2)])
    costs = np.block([[Q, v[:3, None] / 2], [v[:3] / 2, 50]]), S
    P = solve_discrete_are(*(beta**0.5 * M for M in wide), *costs, s=np.vstack([N, v[3:] / 2]))
    noise = beta / (1 - beta) * (root.T @ P[:3, :3] @ root).item()
    for tol in None, 1e-3:
        best = method(step, tol=tol)
        assert best.error_bound <= (tol or 1e-8)
        for z in np.array([0, 0, 0, 1]), np.array([3, -20, 1, 1]):
            error = abs(best.value(z[:3]) - z @ P @ z - noise)
            assert error <= (best.error_bound + 1e-11) * (z @ z)
    assert best.q(z[:3], best.policy(z[:3])) == pytest.approx(best.value(z[:3]), rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_the_scalar_closed_form_as_a_reward(method):
    move = Gauss.arrow(R @ R, R, lambda xa: xa[0] + xa[1], std=3)
    best = method(co.stage(move, lambda xa: -(xa[0] ** 2) - xa[1] ** 2, HALF))
    assert abs(best.value(0) + 9 * 2**0.5) <= best.error_bound < 1e-11
    assert best.policy(1) == pytest.approx(1 - 2**0.5)


@given(seeds)
def test_each_estimate_keeps_its_bound(random):
    A, B, Q, S, N = random_problem(random, 2, 1)
    P = solve_discrete_are(0.9 * A, 0.9 * B, Q, S, s=N)
    start = Euc.quadratic(co.Space("X", 2), random.uniform(0, 2) * P)
    run = co.iterates.value_iteration(model(A, B, Q, S, 0.81, cross=N), start=start)
    for estimate, _ in zip(run, range(8), strict=False):
        assert np.linalg.norm(estimate.value.matrix - P, 2) <= estimate.error_bound + 1e-11


@given(seeds)
def test_the_fused_step_is_the_two_improvements(random):
    A, B, Q, S, N = random_problem(random, 2, 1)
    step = model(A, B, Q, S, 0.9, [1, 2], np.eye(2), cross=N)
    start = Euc.quadratic(co.Space("X", 2), Q, vector=[1, -1])
    fused = next(co.iterates.value_iteration(step, start=start))
    greedy = co.improve_policy(step, start)
    assert fused.policy.isclose(greedy)
    assert fused.value((1, 2)) == pytest.approx(co.improve_value(step, greedy, start)((1, 2)))


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_units_do_not_matter(unit, scale):
    A, B, Q, S, _ = random_problem(np.random.default_rng(1), 2, 1)
    T, back = np.diag([1, unit]), np.diag([1, 1 / unit])
    best = co.solve(model(back @ A @ T, back @ B, scale * T @ Q @ T, scale * S, 1))
    assert back @ best.value.matrix @ back / scale == pytest.approx(solve_discrete_are(A, B, Q, S))


@pytest.mark.parametrize("method", [co.solve, co.policy_iteration])
@pytest.mark.parametrize(
    ("seed", "n", "m", "rank"), [(0, 10, 1, 10), (1, 10, 2, 1), (2, 20, 5, 20)]
)
def test_actions_that_cost_next_to_nothing(method, seed, n, m, rank):
    random = np.random.default_rng(seed)
    A, B = 1.3 * random.normal(size=(n, n)) / n**0.5, random.normal(size=(n, m))
    root, S = random.normal(size=(n, rank)), 1e-8 * np.eye(m)
    P = solve_discrete_are(A, B, root @ root.T, S)
    assert abs(method(model(A, B, root @ root.T, S, 1)).value.matrix - P).max() < 1e-9 * P.max()


def test_a_plant_beyond_floats_is_refused():
    random = np.random.default_rng(0)
    A, B = 2 * random.normal(size=(40, 40)) / 40**0.5, random.normal(size=40)
    with pytest.raises(co.ConvergenceError, match="ill-conditioned"):
        co.solve(model(A, B, np.eye(40), 1, 1))


def test_a_model_in_two_stages_and_by_hand():
    move = Gauss.affine(R @ R, R, 1, 1)
    shock = co.stage(Gauss.affine(R, R, 1, var=2), discount=HALF)
    best = co.solve(co.stage(move, cost=Euc.quadratic(R @ R, 1, 1)) >> shock)
    assert best.value(1) == pytest.approx(3 * 2**0.5)
    pay = Euc.arrow((R @ R) @ R, R, lambda w: w[1] / 2 - w[0][0] ** 2 - w[0][1] ** 2)
    by_hand = co.optic(Euc.graph(Gauss.mean(move)), pay)
    assert co.solve(by_hand).value(1) == pytest.approx(-(2**0.5))


@pytest.mark.parametrize("method", METHODS)
def test_free_actions(method):
    """Position is paid for twice before a free push can stop it, and a spare push does nothing."""
    best = method(model([[1, 1], [0, 1]], [[0, 0], [1, 0]], np.diag([1, 0]), np.zeros((2, 2)), 0.5))
    assert best.value((2, 3)) == pytest.approx(2**2 + 0.5 * 5**2)


def test_ties_keep_the_current_action():
    step = model(1, [[1, 0]], 1, [[1, 0], [0, 0]], HALF)
    better = co.improve_policy(step, lambda x: 2 * x**2, keep=lambda x: (x, 7 * x + 1))
    assert better(2) == (-1, 15)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("angle", [0, 0.3])
def test_growth_that_costs_nothing_has_two_answers(method, angle):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    A, Q = (turn @ np.diag(d) @ turn.T for d in ([1, 1.6], [1, 0]))
    step = model(A, turn @ [1, 1], Q, 1, 0.5)
    assert method(step, stable=False).value.matrix == pytest.approx(2**0.5 * Q, abs=1e-9)
    P = solve_discrete_are(0.5**0.5 * A, 0.5**0.5 * turn @ [[1], [1]], Q, 1)
    assert method(step, stable=True).value.matrix == pytest.approx(P)
    direction = r"\(-0.309, 1\)" if angle else r"\(0, 1\)"
    with pytest.raises(
        co.ModelError, match=f"X grow along {direction} by a factor of 1.6 .*stable"
    ):
        method(step)


@pytest.mark.parametrize("method", METHODS)
def test_undiscounted_tracking(method):
    """With e = x - 3 this is the plain regulator, whose P is the golden ratio."""
    best = method(model(1, 1, 1, 1, 1, vector=[-6, 0], constant=9))
    assert best.value(5) == pytest.approx(4 * (1 + 5**0.5) / 2)


def test_a_policy_is_evaluated_exactly():
    step = model(1, 1, 1, 1, HALF, cov=1)
    found = co.evaluate(step, lambda x: -x / 2)
    assert (found.value(0), found.value(1), found.error_bound) == (
        Fraction(10, 7),
        Fraction(20, 7),
        0,
    )
    random = Gauss.affine(step.cod.forward, co.Space("U"), -1, var=3)
    assert co.evaluate(step, random).value(0) == (3 + HALF * 2 * 4) / HALF


def test_exact_evaluation_where_fixpoints_are_many():
    """The sum x + y halves. The difference doubles, unseen, and so any multiple of it is fixed."""
    move = Euc.affine(Plane, Plane, np.array([[5, -3], [-3, 5]]) * Fraction(1, 4))
    found = co.evaluate(co.stage(move, lambda z: z[0] + z[1], HALF))
    assert found.value.vector.tolist() == [Fraction(4, 3)] * 2


@pytest.mark.parametrize("is_quadratic", [False, True])
def test_a_formula_has_a_value_exactly_where_the_payoffs_sum(is_quadratic):
    k, beta = sp.symbols("k beta")
    motion, start = sp.Matrix([[k, 1], [-1, 0]]), sp.Matrix([1, 2])
    step = co.stage(
        Euc.affine(Plane, Plane, motion.tolist()), lambda z: z[0] ** (1 + is_quadratic), beta
    )
    value = co.evaluate(step).value(tuple(start))
    for point in ({k: n, beta: sp.Rational(1, d)} for n in range(-4, 5) for d in (2, 3, 5)):
        A, z, terms = np.array(motion.subs(point), float), np.array([1.0, 2.0]), []
        for period in range(150):
            terms.append(float(point[beta]) ** period * z[0] ** (1 + is_quadratic))
            z = A @ z
        if abs(terms[-1]) < 1e-6:
            assert float(value.subs(point)) == pytest.approx(sum(terms), abs=1e-5)
        else:
            assert value.subs(point) is sp.nan


def test_a_formula_that_is_nowhere_the_value_is_refused():
    move = Euc.affine(Plane, Plane, [[3, 0], [0, sp.Symbol("k")]])
    with pytest.raises(co.NoValueError):
        co.evaluate(co.stage(move, lambda z: z[0], HALF))


@pytest.mark.parametrize("method", [co.solve, co.value_iteration])
def test_a_free_action_may_hide_growth_from_the_cost(method):
    """It can keep `x/2 + y - z` at 0 from the second period on, while the state explodes."""
    A, seen = [[-0.5, 0, -0.5], [1, 0.5, 0.5], [-1, 0, 0]], np.array([0.5, 1, -1])
    best = method(model(A, [0.5, 1, 2], np.outer(seen, seen), 0, 0.75), stable=False)
    assert best.value.matrix == pytest.approx(np.outer(seen, seen))
    A, seen = [[-1, 2, 0], [-0.5, 0, 0], [0.5, 0.5, 0]], np.array([-0.5, 0, 1])
    best = method(
        model(A, [0.5, -0.5, -0.5], np.outer(seen, seen), 0, 0.75, offset=[-1, 0, 0]), stable=False
    )
    assert best.value((1, 2, 3)) == pytest.approx(2.5**2)


@pytest.mark.parametrize("method", METHODS)
def test_an_action_that_pays_now_and_costs_later_has_no_best(method):
    """With `x' = a` and the cost `x² - a`, the plan `a = 2x² + 2` gains more with each period."""
    with pytest.raises(co.NoValueError, match="does not exist"):
        method(model(0, 1, 1, 0, HALF, vector=[0, -1]))


def test_symbols():
    a, b, q, r, k, p, beta, s = sp.symbols("a b q r k p beta s", positive=True)
    step = model(a, b, q, r, beta, cov=s**2)
    value = co.evaluate(step, lambda x: -k * x).value
    P = (q + r * k**2) / (1 - beta * (a - b * k) ** 2)
    is_right = sp.Eq(value(1), P + beta * P * s**2 / (1 - beta))
    assert co.prove(is_right, [beta < 1, beta * (a - b * k) ** 2 < 1])
    gain = -co.improve_policy(step, lambda x: p * x**2)(1)
    assert sp.cancel(gain - beta * a * b * p / (r + beta * b**2 * p)) == 0
    assert sp.cancel(co.solve_horizon([step] * 2)[0].gain.item() - gain.subs(p, q)) == 0
    for method in METHODS:
        with pytest.raises(co.ModelError, match="is_optimal"):
            method(step)
    fixed = step.subs(a=1, b=1, q=1, r=1, beta=HALF, s=0)
    assert co.solve(fixed).value(1) == pytest.approx(2**0.5)
    with pytest.raises(co.NoValueError):
        co.evaluate(model(3, 1, q, 0, HALF), lambda x: 0)


def test_steps_are_exact_and_runs_are_in_floats():
    step = model(1, 1, 1, 1, HALF)
    values = co.iterates.policy_evaluation(step, lambda x: -x / 2)
    assert [next(values)(1), next(values)(1)] == [Fraction(5, 4), Fraction(45, 32)]
    assert type(next(values)(1)) is Fraction
    assert type(co.q_value_iteration(step, start=lambda x: x**2).value(1)) is float


def test_a_horizon_follows_the_fibonacci_numbers():
    plan = co.solve_horizon([model(1, 1, 1, 1, 1)] * 4)
    ratios = [Fraction(21, 13), Fraction(8, 5), Fraction(3, 2), 1]
    assert [period.value(1) for period in plan] == ratios
    assert plan.error_bound == 0
    assert K(plan.optic)(lambda x: 0)(1) == ratios[0]


def test_a_float_horizon_keeps_its_bound():
    parts = [[1.25, 0.5], [0, 1]], [0, 0.25], np.eye(2), 0.5, 0.75, [1, 0], np.eye(2)
    as_fractions = np.vectorize(Fraction, otypes=[object])
    exact = model(*(as_fractions(np.array(part, float)) for part in parts))
    rough, true = (
        co.solve_horizon([step] * 40, terminal=lambda z: z[0] ** 2)[0]
        for step in (model(*parts), exact)
    )
    assert 0 < abs(Fraction(rough.value((1, 2))) - true.value((1, 2))) <= 6 * rough.error_bound
    assert rough.error_bound < 1e-10


def test_rounding_in_a_horizon_does_not_pass_for_a_cost():
    """The action can always cancel the one square, so every period's value is 0."""
    root = np.array([1.0, -2, -1, -3])
    cost, N = np.outer(root, root), np.outer(root[:2], root[2:])
    step = model([[2, 3], [-1, -1]], [[0, 0], [0, 1]], cost[:2, :2], cost[2:, 2:], 0.75, cross=N)
    assert not co.solve_horizon([step] * 5)[0].value.matrix.any()


def test_a_horizon_needs_no_stability():
    assert co.solve_horizon([model(2, 0, 1, 1, 1)] * 3)[0].value(1) == 1 + 4 + 16


def test_bounded_improvement():
    step = model(1, 1, 1, 1, HALF)
    clipped = improve_within(step, lambda x: 2 * x**2, -1, 1)
    assert [clipped(x) for x in (-9, 1, 9)] == [1, -HALF, -1]
    ends = improve_within(step, lambda x: -4 * x**2, -1, 1)
    assert [ends(x) for x in (-1, 1)] == [-1, 1]


TURN = np.array([[0.6, -0.8], [0.8, 0.6]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (model(2, 0, 1, 1, 0.5), "infinite under every policy"),
        (model(1, 0, 1, 1, 1), "infinite under every policy"),
        (model(TURN, [0, 0], np.eye(2), 1, 1), "infinite under every policy"),
        (model(np.diag([0.5, 2]), [1, 0], np.diag([1, 1e-30]), 1, 0.5), "infinite under every"),
        (model(2 * np.eye(2), [0.3, 0.7], np.eye(2), 1, 0.9), "infinite under every policy"),
        (model(TURN @ np.diag([1, 2]) @ TURN.T, TURN[:, 0], np.eye(2), 1, 0.9), "infinite under"),
        (model(0.5, 1, 1, 1, 1, cov=1), "discount is 1"),
        (model(1, 1, 1, -1, 0.5), "optimum does not exist"),
        (model(1, 1, 0, 0, 0.5, vector=[0, 1]), "optimum does not exist"),
        (model(2, 1, -0.01, 1, 1), "optimum does not exist"),
    ],
)
def test_a_model_with_no_value(method, step, cause):
    with pytest.raises(co.NoValueError, match=cause):
        method(step)


@pytest.mark.parametrize("method", METHODS)
def test_the_start_does_not_choose_among_fixpoints(method):
    """Doing nothing is free, yet 3x² also solves the Riccati equation."""
    step = model(2, 1, 0, 1, 1)
    assert method(step, start=lambda x: x**2, stable=False).value(1) == 0
    assert method(step, stable=True).value(1) == pytest.approx(3)


def test_limits_on_the_work():
    step = model(1, 1, 1, 1, 0.5)
    with pytest.raises(co.ConvergenceError) as short:
        co.value_iteration(step, max_iterations=3)
    assert abs(short.value.best.value(1) - 2**0.5) <= 2 * short.value.error_bound
    with pytest.raises(co.ConvergenceError, match="floats"):
        co.solve(step, tol=1e-30)


@pytest.mark.parametrize("method", METHODS)
def test_other_models_are_sent_to_the_approximations(method):
    step = co.stage(Euc.affine(R @ R, R, 1, 1), cost=lambda xa: xa[0] ** 4, discount=HALF)
    with pytest.raises(co.ModelError, match="discretise"):
        method(step)


def test_matrices_never_meet_sympy():
    script = """
import sys, numpy as np, catoptics as co
X = co.Space("X", 3)
move = co.Gauss.affine(X @ X, X, np.eye(3), np.eye(3, dtype=int), var=1)
step = co.stage(move, cost=co.Euc.quadratic(X @ X, np.eye(6)), discount=0.9)
co.evaluate(step, co.policy_iteration(step).policy), co.solve(step), co.solve_horizon([step] * 2)
co.improve_policy(step, co.Euc.quadratic(X, np.eye(3)))
move = co.Euc.arrow(X @ X, X, lambda xu: np.eye(3) @ xu[0] + xu[1])
co.solve(co.stage(move, cost=lambda xu: xu[0] @ np.eye(3) @ xu[0] + xu[1][0] ** 2 / 10))
assert "sympy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("number", [Fraction, float])
def test_an_undiscounted_total_that_settles_away_from_the_origin(number):
    """The state tends to (2, 1), where nothing is paid."""
    A, c = np.array([[HALF, 1], [0, -HALF]]), np.array([0, 3 * HALF])

    def cost(z):
        return (z[0] - 2) ** 2 + 3 * (z[1] - 1) ** 2 + z[0] - 2

    z, total = np.array([5, -1]), 0
    for _ in range(80):
        z, total = A @ z + c, total + cost(z)
    move = Euc.affine(Plane, Plane, A.tolist(), offset=list(map(number, c)))
    assert float(co.evaluate(co.stage(move, cost=cost)).value((5, -1))) == pytest.approx(total)


@given(seeds, st.integers(2, 4))
def test_undiscounted_tracking_is_the_regulator_about_its_target(random, n):
    A, B, Q, S, _ = random_problem(random, n, 2)
    target, start = random.normal(size=(2, n))
    pay = {"vector": [*(-2 * Q @ target), 0, 0], "constant": target @ Q @ target}
    best = co.solve(model(A, B, Q, S, 1, offset=target - A @ target, **pay))
    P = solve_discrete_are(A, B, Q, S)
    assert best.value(start) == pytest.approx((start - target) @ P @ (start - target))


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_run_that_goes_astray_recovers(method):
    step = model(1, 1, 1, 1, HALF)
    assert method(step, start=lambda x: -9 * x**2).value(1) == pytest.approx(2**0.5)
    assert method(step, policy=lambda x: 50 * x).value(1) == pytest.approx(2**0.5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("growth", [10, 1000])
def test_a_violently_unstable_plant(method, growth):
    A, B = np.array([[growth, 1], [0, 1]]), np.array([[0], [1]])
    P = solve_discrete_are(0.95**0.5 * A, 0.95**0.5 * B, np.eye(2), 1)
    assert method(model(A, B, np.eye(2), 1, 0.95)).value.matrix == pytest.approx(P, rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_noise_under_a_discount_near_one(method):
    beta = 1 - 1e-7
    P = solve_discrete_are(beta**0.5, beta**0.5, 1, 1).item()
    best = method(model(1, 1, 1, 1, beta, cov=1))
    assert best.value(0) == pytest.approx(beta * P / (1 - beta))
    assert best.iterations < 100


@pytest.mark.parametrize(
    ("move", "cost", "error"),
    [
        (Euc.affine(R @ R, R, 1, 1), lambda w: (w[0] - 10**20) ** 2 + 1, co.NoValueError),
        (Euc.affine(R @ R, R, 1, 1), lambda w: (w[0] - 1e6) ** 2 + 1, co.NoValueError),
        (Gauss.affine(R @ R, R, 1, 1, std=1e-9), lambda w: (w[0] - 300) ** 2, co.NoValueError),
        (Euc.affine(R @ R, R, 1, 1), lambda w: (w[0] - 1e9) ** 2 + 1, co.ConvergenceError),
    ],
)
def test_a_distant_target_hides_no_infinite_total(move, cost, error):
    with pytest.raises(error):
        co.solve(co.stage(move, cost=lambda w: cost(w) + w[1] ** 2))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("target", "beta"), [(1e8, 0.95), (10**12, 1), (300.1, 1), (7, 2)])
def test_a_distant_target_costs_no_digits(method, target, beta):
    best = method(model(1, 1, 1, 1, beta, vector=[-2 * target, 0], constant=target**2))
    P = solve_discrete_are(beta**0.5, beta**0.5, 1, 1).item()
    assert [best.value(target + gap) for gap in (0, 2)] == pytest.approx([0, 4 * P], abs=1e-9)


@pytest.mark.parametrize("tiny", [Fraction(1, 10**30), 1e-14])
def test_growth_that_is_barely_seen_is_not_ignored(tiny):
    grow = Euc.affine(Plane, Plane, np.array([[7, -5], [-5, 7]]) * Fraction(1, 4))
    cost = Euc.quadratic(Plane, [[1 + tiny, 1 - tiny], [1 - tiny, 1 + tiny]])
    with pytest.raises(co.ConvergenceError if type(tiny) is float else co.NoValueError):
        co.evaluate(co.stage(grow, cost=cost))


def test_a_rational_loop_is_summed_just_where_it_converges():
    slow = Euc.affine(R, R, 1 - Fraction(1, 10**30))
    assert co.evaluate(co.stage(slow, lambda x: x)).value(1) == 10**30
    apart = Euc.affine(Plane, Plane, [[3, 0], [0, Fraction(1, 6)]])
    assert co.evaluate(co.stage(apart, lambda z: z[0] * z[1])).value((1, 1)) == 2
    with pytest.raises(co.ConvergenceError):  # Any rounding of this model could make it infinite.
        co.evaluate(co.stage(apart, lambda z: z[0] * z[1], 1.0))
    with pytest.raises(co.NoValueError):
        co.evaluate(co.stage(Euc.affine(R, R, -1), lambda x: x))


@pytest.mark.parametrize("method", METHODS)
def test_a_saver_whose_debt_is_not_priced(method):
    """Borrowing for ever costs nothing. Keeping the debt in hand costs `(debt + 5)² / 20`."""
    move = Euc.affine(R @ R, R, 1.25, 1.25)
    step = co.stage(move, cost=lambda w: (w[1] - 1) ** 2 / 4, discount=0.8)
    with pytest.raises(co.ModelError, match=r"factor of 1\.25.*stable=True.*stable=False"):
        method(step)
    assert method(step, stable=False).value(3) == pytest.approx(0, abs=1e-12)
    assert method(step, stable=True).value(3) == pytest.approx(64 / 20)


def test_growth_with_one_answer_is_no_error():
    beyond_reach = model(np.diag([1, 3]), [1, 0], np.diag([1, 0]), 1, HALF)
    assert co.solve(beyond_reach).value((1, 1)) == pytest.approx(2**0.5)
    with pytest.raises(co.NoValueError, match="no policy is stable"):
        co.solve(beyond_reach, stable=True)
    free_to_hold = co.solve(model(3, 1, 0, 0, 1))
    assert free_to_hold.value(1) == 0
    assert abs(3 + free_to_hold.policy(1)) < 1
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    integrators = turn @ (np.eye(3) + np.eye(3, k=1)) @ turn.T
    assert co.solve(model(integrators, turn[:, 2], np.zeros((3, 3)), 1, 1)).value((1, 2, 3)) == 0


@pytest.mark.parametrize(
    ("step", "value"),
    [
        (model(0, 1, 1, 0, HALF, vector=[0, -1]), 1 - 1),
        (model(2, 1, -0.01, 1, 1), (2.99 + (2.99**2 - 0.04) ** 0.5) / 2),
    ],
)
def test_only_the_stable_policies_may_have_a_best(step, value):
    with pytest.raises(co.NoValueError, match="stable=True"):
        co.solve(step)
    assert co.solve(step, stable=True).value(1) == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize("number", [Fraction, float])
def test_a_discount_above_one(number):
    """The gap from 1 shrinks by 3/5: quickly enough for its square, and too slowly for itself."""
    move = Euc.affine(R, R, Fraction(3, 5), offset=Fraction(2, 5))
    found = co.evaluate(co.stage(move, lambda x: (x - 1) ** 2, number(2)))
    assert found.value(3) == pytest.approx(4 / (1 - 2 * 0.36))
    assert co.evaluate(co.stage(move, lambda x: x - 1, number(1.5))).value(3) == pytest.approx(20)
    for payoff in (lambda x: x - 1), (lambda x: x**2):
        with pytest.raises(co.NoValueError):
            co.evaluate(co.stage(move, payoff, number(2)))
    with pytest.raises(co.NoValueError, match="infinite"):
        co.solve(model(HALF, 1, 1, 1, number(2), cov=1))
    assert co.solve_horizon([model(1, 1, 1, 1, number(2))] * 2)[0].value(1) == pytest.approx(5 / 3)
    with pytest.raises(co.NoValueError):
        return_of(co.stage(Gauss.affine(R @ R, R, 0, 0, var=1), lambda w: w[0], 2), lambda x: 0)


def test_growth_that_rounding_hides_is_not_silently_held():
    """Ten growing modes are unseen, in coordinates that mix them with twenty others."""
    random = np.random.default_rng(0)
    A, seen = random.normal(size=(30, 30)) / 30**0.5, random.normal(size=(2, 30))
    A[:, 20:], seen[:, 20:] = 0, 0
    A[20:, 20:] = 2 * np.linalg.qr(random.normal(size=(10, 10)))[0]
    turn, B = np.linalg.qr(random.normal(size=(30, 30)))[0], random.normal(size=(30, 4))
    A, Q = turn @ A @ turn.T, turn @ seen.T @ seen @ turn.T
    step = model(A, B, Q, np.eye(4), 1)
    with pytest.raises(co.ConvergenceError, match="stable=True"):
        co.solve(step)
    P = solve_discrete_are(A, B, Q, np.eye(4))
    assert abs(co.solve(step, stable=True).value.matrix - P).max() < 1e-7 * P.max()


def test_an_exact_model_with_a_target_and_unseen_growth():
    root = np.array([[3, 2, 2, 1], [3, 3, 3, -2]]) @ np.delete(np.eye(5, dtype=int), 2, 0)
    X, U, target = co.Space("X", 3), co.Space("U", 2), np.array([-1, 3])
    move = Euc.affine(X @ U, X, [[0, 3, 3, -2, 0], [2, 0, 3, 1, -1], [-2, 0, 0, 2, 3]])
    cost = Euc.quadratic(X @ U, root.T @ root, vector=2 * target @ root, constant=10)
    exact, rough = (co.solve(co.stage(move, cost=cost, discount=d), stable=True) for d in (2, 2.0))
    assert exact.value((1, 2, 3)) == pytest.approx(rough.value((1, 2, 3)))
