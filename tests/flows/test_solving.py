"""Solving flows on finite sets, against published cases and against the HJB equation itself."""

from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import linprog
from scipy.special import logsumexp

import catoptics as co
from catoptics.examples.admission import admission, threshold
from tests.flows.models import CASES, drawn, mixed, rounded, stiff_repair

seeds, few = st.integers(0, 10**6), settings(max_examples=12)


def test_admission_is_exact():
    case, best = CASES["admission_discounted"], co.solve(admission())
    assert best.value(0) == F(case["exact"]["value_0"])
    assert best.values.astype(float) == pytest.approx(case["values"]["value"], rel=1e-13)
    assert (threshold(best.policy), best.error_bound) == (case["values"]["threshold"], 0)
    case, long = CASES["admission_average"], co.solve_average(admission(discount_rate=0))
    assert set(long.values) == {F(case["exact"]["gain"])}
    assert threshold(long.policy) == case["values"]["threshold"]


def test_stiff_rates_keep_their_accuracy():
    case = CASES["stiff_repair"]["exact"]
    exact, best = co.solve(stiff_repair(F)), co.solve(flow := stiff_repair(rounded))
    assert exact.values.tolist() == list(map(F, case["value"]))
    assert list(map(best.policy, range(5))) == case["policy"]
    for found in best, co.evaluate(flow, best.policy):
        assert found.values == pytest.approx(exact.values.astype(float), rel=1e-14)
        assert found.error_bound < 1e-12 * found.value(0)
    exact, long = (co.solve_average(stiff_repair(number, 0)) for number in (F, rounded))
    assert long.gain(0) == pytest.approx(exact.gain(0), rel=1e-13)
    assert long.bias(3) == pytest.approx(exact.bias(3), rel=1e-13)


@few
@given(seeds, st.sampled_from([(1, 0.1), (3, 1e-3), (8, 1e-9)]), st.booleans())
def test_values_solve_the_hjb_equation_and_floats_keep_their_bound(seed, stiffness, ends):
    decades, rate = stiffness
    exact, rough = (drawn(seed, rate, number, decades=decades, ends=ends) for number in (F, float))
    values, best = co.solve(exact.flow).values, co.solve(rough.flow)
    assert not exact.advantages(values).max(axis=1).any()
    q = values[:, None] + exact.advantages(values)
    assert co.solve(exact.flow).q_values.tolist() == q.ravel().tolist()
    error = abs(best.values - values.astype(float)).max()
    assert error <= min(best.error_bound, 1e-12 * abs(values).max())


@few
@given(seeds)
def test_the_gain_and_the_bias_are_per_unit_of_time(seed):
    model = drawn(seed, 0, F)
    long = co.solve_average(model.flow)
    bias = np.array(list(map(long.bias, long.states)))
    assert model.advantages(bias).max(axis=1).tolist() == long.values.tolist()
    assert long.q_values.tolist() == (bias[:, None] + model.advantages(bias)).ravel().tolist()
    assert co.stationary(model.flow, long.policy).total(bias) == 0
    assert co.evaluate_average(model.flow, long.policy).bias(1) == bias[1]


@few
@given(seeds)
def test_a_policy_that_draws_its_actions_mixes_their_rates(seed):
    model = drawn(seed, 0.3, ends=True)
    policy, chances = mixed(model.flow, seed)
    generator, pay = model.closed(chances)
    expected = np.linalg.solve(0.3 * np.eye(4) - generator, pay)
    assert co.evaluate(model.flow, policy).values == pytest.approx(expected)


@pytest.mark.parametrize("method", [co.solve, co.value_iteration, co.policy_iteration])
def test_logit_choice_is_over_rates_of_payoff(method):
    model = drawn(1, 0.3, ends=True)
    soft = method(model.flow, choice=co.Logit(2))
    exponents = model.advantages(soft.values) / 2
    assert logsumexp(exponents, axis=1) == pytest.approx(0, abs=1e-9)
    assert soft.chances == pytest.approx(np.exp(exponents))
    assert soft.log_chances == pytest.approx(exponents)
    assert 2 * logsumexp(soft.q_values.reshape(4, 2) / 2, axis=1) == pytest.approx(soft.values)
    assert soft.bonus(1) == pytest.approx(-2 * np.exp(exponents[1]) @ exponents[1])


@pytest.mark.parametrize("seed", range(3))
def test_stiff_rates_keep_their_accuracy_under_any_choice(seed):
    exact, rough = (drawn(seed, 1e-6, number, decades=6) for number in (F, float))
    truth, game = (co.solve(m.flow, choice=co.Minimax(lambda x: x < 2)) for m in (exact, rough))
    assert game.values == pytest.approx(truth.values.astype(float), rel=1e-12)

    soft = co.solve(rough.flow, choice=co.Logit(2))
    with mpmath.workdps(60):

        def weights(*values):
            return np.vectorize(mpmath.exp)(precise.advantages(np.array(values)) / 2)

        convert = np.vectorize(lambda x: mpmath.mpf(x.numerator) / x.denominator)
        precise = exact._replace(
            flow=rough.flow, rates=convert(exact.rates), pay=convert(exact.pay)
        )
        root = mpmath.findroot(lambda *v: list(map(mpmath.log, weights(*v).sum(1))), [*soft.values])
        error = max(map(abs, root - mpmath.matrix(soft.values)))
        assert error <= soft.error_bound <= 1e-8 * abs(soft.values).max()
        assert soft.chances == pytest.approx(weights(*root).astype(float), abs=1e-8)
        assert np.exp(soft.log_chances) == pytest.approx(soft.chances, abs=1e-12)


@pytest.mark.parametrize("is_line", [True, False])
def test_a_large_stiff_average(is_line):
    """Speeding up a state, payoff and all, keeps a gain of 0, so the even flow is the reference."""
    rng, size = np.random.default_rng(0), 5000
    states = np.arange(2 * size) // 2
    near = np.clip(states[:, None] + [1, -1], 0, size - 1)
    columns = near if is_line else rng.integers(size, size=near.shape)
    entries = np.arange(2 * size).repeat(2), columns.ravel()
    matrix = sparse.csr_array((rng.uniform(0.5, 1.5, 4 * size), entries), (2 * size, size))
    X, pay = co.Finite("X", range(size)), -states / size - np.arange(2 * size) % 2 / 100

    def best(speeds, pay):
        jumps = co.rates(X @ co.Finite("A", "ab"), X, sparse.diags_array(speeds) @ matrix)
        return co.solve_average(co.flow(jumps, pay))

    even, speeds = best(np.ones(2 * size), pay), 10 ** rng.uniform(-3.5, 3.5, size)[states]
    stiff = best(speeds, 1 + speeds * (pay - even.gain(0)))
    assert stiff.error_bound < 1e-5
    assert stiff.gain(0) == pytest.approx(1, abs=1e-8)


def test_logit_choice_in_the_long_run():
    model = drawn(1, 0)
    long = co.solve_average(model.flow, choice=co.Logit(2))
    advantages = model.advantages(np.array(list(map(long.bias, long.states))))
    assert 2 * logsumexp(advantages / 2, axis=1) == pytest.approx(long.values)


def test_an_opponent_takes_the_worst_rate():
    model = drawn(2, F(1, 4), F)
    game = co.solve(model.flow, choice=co.Minimax(lambda x: x < 2))
    advantages = model.advantages(game.values)
    assert not advantages[:2].min(axis=1).any() and not advantages[2:].max(axis=1).any()


@pytest.mark.parametrize("method", [co.modified_policy_iteration, co.q_value_iteration])
def test_the_named_algorithms_take_a_flow(method):
    values = CASES["admission_discounted"]["values"]["value"]
    assert method(admission(), tol=1e-6).values == pytest.approx(values, abs=1e-6)


def test_a_discount_rate_of_0_is_the_total():
    Left, Speed = co.Finite("Left", range(3)), co.Finite("Speed", [1, 2])
    work = co.rates(Left @ Speed, Left, lambda p: {p[0] - 1: p[1] * (p[0] > 0)})
    best = co.solve(co.flow(work, cost=lambda p: (3 * p[0] ** 2 + p[1] ** 2) * (p[0] > 0)))
    assert best.values.tolist() == [0, F(7, 2), F(7, 2) + 8]
    for call in co.solve, lambda flow: co.evaluate(flow, lambda _: "admit"):
        with pytest.raises(co.NoValueError, match="solve_average"):
            call(admission(discount_rate=0))


@pytest.mark.parametrize("size", [3000, 6000])  # The larger has one clock for all.
def test_a_large_flow_from_a_sparse_matrix(size):
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(2 * size), 4)
    matrix = sparse.csr_array((rng.random(8 * size), (rows, rng.integers(size, size=8 * size))))
    X, pay = co.Finite("X", range(size)), rng.normal(size=2 * size)
    best = co.solve(co.flow(co.rates(X @ co.Finite("A", "ab"), X, matrix), pay, 0.05))
    gains = pay + matrix @ best.values - (matrix.sum(axis=1) + 0.05) * best.values.repeat(2)
    assert abs(gains.reshape(size, 2).max(axis=1)).max() < 1e-10
    assert best.q_values == pytest.approx(best.values.repeat(2) + gains, abs=1e-10)
    chain = co.flow(
        co.rates(Y := co.Finite("Y", range(2 * size)), Y, sparse.hstack([matrix] * 2)), 1, 0.05
    )
    assert co.occupancy(chain, start=0).total() == pytest.approx(20)


def test_generators_side_by_side_add_their_values():
    one, two = drawn(3, F(1, 2), F, size=3).flow, admission(room=2, discount_rate=F(1, 2))
    two = co.flow(two.generator, lambda p: -np.inf if p == (2, "admit") else -p[0], F(1, 2))
    for left in one, one.under(lambda _: 0):
        for right in two, two.under(lambda _: "reject"):
            both = left.generator @ right.generator
            states = {pair: pair if both.is_closed else pair[0] for pair in both.dom}
            ours, theirs = (
                co.flow(part.generator, lambda p, part=part: p if part.is_closed else p[0], F(1, 2))
                for part in (left, right)
            )
            whole = co.flow(both, {pair: sum(state) for pair, state in states.items()}, F(1, 2))
            v, w, joint = (
                (co.evaluate if part.is_closed else co.solve)(part).values
                for part in (ours, theirs, whole)
            )
            assert joint.tolist() == np.add.outer(v, w).ravel().tolist()


@pytest.mark.parametrize("rate", [0.25, 0])
def test_budgets_against_the_linear_program(rate):
    model, cost = drawn(5, rate), np.tile([0.0, 1], (4, 1))
    leaving = np.eye(4)[:, None] * (model.rates.sum(axis=2) + rate)[..., None]
    balance, source = (leaving - model.rates).reshape(8, 4).T, np.eye(4)[0] * bool(rate)
    if not rate:
        balance, source = np.vstack([balance, np.ones(8)]), np.append(source, 1)
    limit = 0.05 / (rate or 1)
    program = linprog(-model.pay.ravel(), [cost.ravel()], [limit], balance, source)
    kept = co.solve_constrained(model.flow, [co.Budget(cost, limit)], start=0, average=not rate)
    assert (kept.total, *kept.spent) == pytest.approx((-program.fun, limit))
    assert kept.multipliers == pytest.approx(-program.ineqlin.marginals)
    judge = co.evaluate if rate else co.evaluate_average
    assert judge(model.flow, kept.policy).value(0) == pytest.approx(kept.total)


@pytest.mark.parametrize("choice", [co.Best(), co.Logit(3)])
def test_derivatives_against_differences(choice):
    def build(theta):
        return admission(room=4, arrival=theta[0], discount_rate=theta[1], fee=3)

    def solved(theta):
        best = co.solve(flow := build(theta), choice=choice)
        return np.stack([best.values, co.stationary(flow, best.policy).values])

    at = np.array([4.0, 0.5])  # Arrivals and services tie for the fastest rate.
    slopes = co.differentiate(build, at, choice=choice)
    moved = np.stack([(solved(at + h) - solved(at - h)) / 2e-6 for h in 1e-6 * np.eye(2)], -1)
    assert np.stack([slopes.values, slopes.stationary]) == pytest.approx(moved, abs=1e-6)


def test_symbols():
    fail, mend, rho, price = sp.symbols("fail mend rho price")
    Machine, Crew = co.Finite("Machine", ["up", "down"]), co.Finite("Crew", [0, 1])
    jumps = co.rates(
        Machine @ Crew, Machine, lambda p: {"down": fail} if p[0] == "up" else {"up": mend * p[1]}
    )
    flow = co.flow(jumps, lambda p: int(p[0] == "up") - price * p[1], rho)
    repair, whole = {"up": 0, "down": 1}, rho * (rho + fail + mend)
    value = {
        "up": (rho + mend - price * fail) / whole,
        "down": (mend - price * (rho + fail)) / whole,
    }
    assert sp.cancel(co.evaluate(flow, repair).formula("up") - value["up"]) == 0
    assert co.is_value(flow, repair, value).proved
    assert co.is_fixpoint(flow.under(repair), value | {"up": 0}).refuted
    cheap = [fail > 0, mend > 0, rho > 0, price > 0, price * (rho + fail) < mend]
    assert co.is_optimal(flow, repair, value, given=cheap).proved
    assert co.is_optimal(flow, repair, given=cheap[:-1]).refuted
    fixed = flow.subs(fail=1, mend=4, rho=1)
    assert co.solve_parametric(fixed).breakpoints == (0, 2)
    assert co.optimal_when(fixed, repair).as_set() == sp.Interval(0, 2)
    assert sp.cancel(co.stationary(flow, repair)("up") - mend / (fail + mend)) == 0
    assert co.differentiate(lambda p: fixed.subs(price=p[0]), [F(1)]).values[0, 0] == F(-1, 6)
    with pytest.raises(co.ModelError, match="state 'down', action 1, mend, is negative"):
        co.is_optimal(flow, repair, given=[fail > 0, rho > 0])


def test_a_textbook_generator_may_keep_its_diagonal():
    X, matrix = co.Finite("X", range(3)), np.array([[-0.3, 0.1, 0.2], [1, -1, 0], [0, 2, -2]])
    [shares] = null_space(matrix.T).T
    for given_as in np.array, sparse.coo_array, np.ndarray.tolist:
        chain = co.flow(co.rates(X, X, given_as(matrix)))
        assert co.stationary(chain).values == pytest.approx(shares / shares.sum())


X, A = co.Finite("X", range(2)), co.Finite("A", "ab")
FLIP = co.rates(X @ A, X, lambda p: {1 - p[0]: 1})
ENDING = co.rates(X @ A, X, lambda p: {co.Outcome(0, cost=1, ends=True): 1})
QUEUE = admission(room=2)


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (
            lambda: co.rates(X @ A, X, lambda p: {0: -p[0]}),
            "negative rate -1 at state 1, action 'a'",
        ),
        (lambda: co.rates(X @ A, X, lambda p: {0: np.inf}), "inf rate at state 0, action 'a'"),
        (lambda: co.rates(X, X, [[0, np.nan], [1, 0]]), "NaN rate at 0 in X"),
        (lambda: co.rates(X, X, [[-2, 1], [1, -1]]), "negative rate -2 at 0 in X"),
        (lambda: co.rates(X, X, sparse.eye_array(3)), "need shape"),
        (lambda: co.rates(X @ A, X, lambda p: {2: 1}), "state 0, action 'a'"),
        (lambda: co.rates(X @ A, X, lambda p: 1), "outcomes to rates"),
        (lambda: co.rates(X @ A, X, lambda x, a: {}), "one tuple"),
        (lambda: co.rates(A @ X, X, lambda p: {}), "from X @ A to X"),
        (lambda: FLIP + QUEUE.generator, "X is not Length"),
        (lambda: co.flow(FLIP, 1, -1), "discount rate is -1"),
        (lambda: co.flow(FLIP, lambda p: -np.inf if p[0] else 1), "state 1 has no legal action"),
        (lambda: co.flow(FLIP, 1, risk=co.risk.CVaR(0.5)), "no risk"),
        (lambda: co.flow(ENDING, 1), "both rewards and costs"),
        (lambda: co.flow(co.Mark.id(X)), "made from rates"),
        (lambda: co.solve_average(QUEUE), "discount rate of 0.1"),
        (lambda: co.solve_average(co.flow(ENDING)), "may end at state 0, action 'a'"),
        (lambda: co.solve(QUEUE.under(lambda _: "admit")), "Use evaluate"),
        (lambda: co.evaluate(QUEUE), "needs a policy"),
        (lambda: QUEUE.hold(-1), "the time is -1"),
        (lambda: QUEUE.hold(sp.Symbol("t")), "needs numbers"),
        (lambda: stiff_repair(F).hold(1), "state 0, action 'run' leads to state 4"),
        (lambda: QUEUE(1), r"hold\(dt\)"),
        (lambda: co.solve_horizon([QUEUE]), r"hold\(dt\)"),
        (lambda: co.simulate([co.solve(QUEUE)], start=0), "no period of a plan"),
        (lambda: co.K(QUEUE), r"hold\(dt\)"),
        (lambda: co.stage(co.Mark.id(X)) >> QUEUE, r"hold\(dt\)"),
        (lambda: co.simulate(QUEUE, lambda _: "admit", start=0), "time="),
        (lambda: co.simulate(co.Mark.id(X), start=0, time=1), "for a flow"),
        (lambda: co.distribution_after(QUEUE, lambda _: "admit", start=0, steps=1), "time="),
    ],
)
def test_slips_are_named(slip, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        slip()
