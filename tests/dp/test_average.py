"""Average reward, against the enumeration of policies at a discount very near 1."""

from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import catoptics as co
from catoptics import risk
from catoptics.dp import algorithms
from catoptics.dp.criteria.average import Average
from catoptics.dp.solving import Run
from catoptics.semantics.tables.tables import Tables
from tests import reference, strategies
from tests.benchmarks import workloads
from tests.dp.test_seams import Turns, random_model
from tests.reference import NEARLY_ONE, exact, gains_and_biases

CASES = [case for case in reference.LONG_RUN if case["kind"] == "average"]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
tables = strategies.tables(may_end=False)


def model_of(case, number):
    return co.from_transitions(
        [(x, a, y, number(F(p)), number(F(r))) for x, a, y, p, r in case["rows"]]
    )


def best_long_run(rows):
    table = reference.grouped(rows)
    return gains_and_biases([reference.optimal_values(table, NEARLY_ONE**k) for k in (1, 2)])


def long_run_of(rows, policy):
    table = reference.grouped(rows)
    return gains_and_biases([reference.policy_value(table, policy, NEARLY_ONE**k) for k in (1, 2)])


def gap(found, wanted):
    return max(abs(F(found(x)) - wanted[x]) for x in wanted)


@each_case
def test_cases_in_fractions(case):
    long, expected = co.solve_average(model_of(case, F)), case["expected"]
    states = sorted(long.states)
    assert list(map(long.gain, states)) == exact(expected["gain"])
    assert list(map(long.bias, states)) == exact(expected["bias"])
    assert list(map(long.policy, states)) in expected["bias_optimal_policies"]
    assert long.error_bound == 0


@each_case
@pytest.mark.parametrize("tol", [None, 1e-6])
def test_cases_in_floats(case, tol):
    long, expected = co.solve_average(model_of(case, float), tol=tol), case["expected"]
    states = sorted(long.states)
    assert gap(long.gain, dict(enumerate(exact(expected["gain"])))) <= long.error_bound
    assert 0 < long.error_bound <= (tol or 1e-12)
    assert list(map(long.policy, states)) in expected["gain_optimal_policies"]
    if tol is None:
        assert list(map(long.bias, states)) == pytest.approx(exact(expected["bias"]), 1e-12, 1e-12)


@given(tables)
def test_fractions_have_the_best_gain_and_bias(rows):
    long, (gains, biases) = co.solve_average(co.from_transitions(rows)), best_long_run(rows)
    assert gap(long.gain, gains) < 1e-40 and gap(long.bias, biases) < 1e-40
    assert gap(long.bias, long_run_of(rows, long.policy)[1]) < 1e-40


@given(tables, st.sampled_from([None, 1e-3]), st.sampled_from([1, -1]))
def test_floats_are_within_their_bound(rows, share, sign):
    scale = float(max(abs(row[4]) for row in rows)) or 1
    signed = [(x, a, y, p, sign * r) for x, a, y, p, r, _ in strategies.in_floats(rows)]
    long = co.solve_average(co.from_transitions(signed, cost=sign < 0), tol=share and share * scale)
    for gains, _ in best_long_run(rows), long_run_of(rows, long.policy):
        assert gap(lambda x: sign * long.gain(x), gains) <= long.error_bound + 1e-40
    assert long.error_bound <= (share or 1e-11) * scale


@given(tables, st.booleans())
def test_games_have_their_value(rows, in_floats):
    table = reference.grouped(rows)

    def plans(side):
        states = [x for x in table if x % 2 == side]
        return [dict(zip(states, each, strict=True)) for each in product(*map(table.get, states))]

    def secured(ours):
        replies = [long_run_of(rows, (ours | theirs).get)[0] for theirs in plans(1)]
        return {x: min(gains[x] for gains in replies) for x in table}

    step = co.from_transitions(strategies.in_floats(rows) if in_floats else rows)
    long = co.solve_average(step, choice=co.Minimax(lambda x: x % 2))
    floors = list(map(secured, plans(0)))
    value = {x: max(floor[x] for floor in floors) for x in table}
    assert gap(long.gain, value) <= long.error_bound + 1e-40
    ours = {x: long.policy(x) for x in table if x % 2 == 0}
    assert gap(long.gain, secured(ours)) <= long.error_bound + 1e-40


def test_the_inventory_of_zheng_and_federgruen():
    """Poisson(21) demand, and costs 1, 9 and 64: the best rule is (15, 65), and costs 50.406."""
    levels, wanted = np.arange(-100, 201), np.arange(250)
    count, chances = len(levels), stats.poisson.pmf(wanted, 21)
    left = levels[:, None] - wanted
    running = (left.clip(0) + 9 * (-left).clip(0)) @ chances
    moves, stocks = np.zeros((count, count)), np.arange(count)[:, None]
    np.add.at(moves, (stocks, (stocks - wanted).clip(0)), chances)
    X, legal = co.Finite("X", levels.tolist()), levels[None] >= levels[:, None]
    fixed = 64.0 * (levels[None] > levels[:, None])[legal]
    order = co.stage(co.wire((X @ X).where(legal), X, lambda w: w[1]), cost=fixed)
    long = co.solve_average(order >> co.stage(co.Mark.from_matrix(X, X, moves), cost=running))
    assert long.gain(0) == pytest.approx(50.406, abs=5e-4) and long.error_bound < 1e-8
    assert (long.policy(15), long.policy(16)) == (65, 16)


def of_table(table):
    return co.from_pairs(table.states, table.actions, table.transitions, table.rewards)


@pytest.mark.parametrize("tol", [None, 1e-6])
@pytest.mark.parametrize(
    "family",
    [lambda: workloads.garnet(2000), lambda: workloads.grid(40), lambda: workloads.queue(3000)],
)
def test_large_models_meet_the_optimality_equation(family, tol):
    long = co.solve_average(of_table(table := family()), tol=tol)
    bias = np.array(long.columns()["bias"])
    q = table.rewards + table.transitions @ bias
    moves = q.reshape(len(bias), -1).max(axis=1) - bias
    assert abs(moves - long.values).max() <= (1e-4 if tol else 1e-8)
    assert long.error_bound <= (tol or 1e-8)


def test_a_large_model_with_many_gains():
    """A walk on a line, whose ends pay 0 and 1 for ever. One may also settle for 0.3."""
    n = 1000
    rows = [(x, "walk", x + move, 0.5, 7.0) for x in range(1, n) for move in (-1, 1)]
    rows += [(x, "stay", x, 1.0, {0: 0, n: 1}.get(x, 0.3)) for x in range(n + 1)]
    rows += [(x, a, x + 1, 1.0, 0.0) for x in range(-600, -1) for a in ("walk", "run")]
    long = co.solve_average(co.from_transitions([*rows, (-1, "walk", n // 2, 1.0, 0.0)]))
    assert long.gain(-600) == pytest.approx(long.gain(n // 2))
    wanted = {x: F(3, 10) + F(7, 10) * F(x - 1, n - 1) for x in range(1, n + 1)} | {0: 0}
    assert gap(long.gain, wanted) <= long.error_bound < 1e-8
    assert (long.policy(1), long.policy(2)) == ("stay", "walk")


@pytest.mark.parametrize(
    "algorithm",
    [algorithms.value_iteration, algorithms.policy_iteration, algorithms.q_value_iteration],
)
def test_the_named_algorithms_run_on_it_though_it_is_periodic(algorithm):
    goal = Average(Tables.of(model_of(CASES[0], float), co.Best()))
    long = Run(algorithm, tol=1e-9)(goal)
    assert abs(long.gain(0) - 2) <= long.error_bound <= 1e-9


@pytest.mark.parametrize("sign", [1, -1])
def test_logit_on_certain_moves_has_the_logarithm_of_an_eigenvalue(sign):
    rewards, X = np.random.default_rng(0).normal(size=(5, 5)), co.Finite("X", range(5))
    paid = {"reward" if sign > 0 else "cost": sign * rewards}
    step = co.stage(co.wire(X @ X, X, lambda w: w[1]), **paid)
    long = co.solve_average(step, choice=co.Logit(0.5))
    roots, vectors = np.linalg.eig(odds := np.exp(rewards / 0.5))
    root, vector = roots.real.max(), vectors[:, roots.real.argmax()].real
    assert sign * long.gain(0) == pytest.approx(0.5 * np.log(root), abs=1e-12)
    assert long.policy(1)[3] == pytest.approx(odds[1, 3] * vector[3] / vector[1] / root)
    assert co.stationary(step, long.policy).total(long.bias) == pytest.approx(0, abs=1e-12)


def test_an_entropic_risk_has_the_best_of_the_policies_eigenvalues():
    step, moves, rewards = random_model(3, size=4, discount=1, risk=risk.Entropic(1))
    tilted = moves * np.exp(-rewards)[..., None]
    radii = (abs(np.linalg.eigvals(tilted[range(4), a])).max() for a in product(range(3), repeat=4))
    assert co.solve_average(step).gain(0) == pytest.approx(-np.log(min(radii)), abs=1e-10)


def test_what_has_no_method_says_so():
    with pytest.raises(co.ConvergenceError, match="differ from state to state"):
        co.solve_average(model_of(CASES[1], float), choice=co.Logit(1))
    with pytest.raises(co.WiringError, match="no method"):
        co.solve_average(model_of(CASES[0], float), choice=Turns())
    with pytest.raises(co.WiringError, match="finite"):
        co.solve_average(
            co.stage(co.Euc.affine(co.R @ co.R, co.R, 0.5, 1), cost=lambda w: w[0] ** 2)
        )


def test_discounts_and_endings_are_refused():
    with pytest.raises(co.ModelError, match=r"state 0, action 'a' the future counts for 0\.9\."):
        co.solve_average(co.from_transitions([(0, "a", 0, 1, 1)], 0.9))
    ending = co.from_transitions([(0, "a", 0, F(3, 4), 1, False), (0, "a", 0, F(1, 4), 1, True)])
    with pytest.raises(co.ModelError, match=r"0\.75.*nothing is paid ever after.*starts again"):
        co.solve_average(ending)


def test_a_tolerance_beyond_floats_is_refused():
    with pytest.raises(co.ConvergenceError) as caught:
        co.solve_average(model_of(CASES[1], float), tol=1e-30)
    assert caught.value.best.gain(0) == pytest.approx(2)


@given(tables, st.data())
def test_a_random_policy_has_its_gain_and_bias(rows, data):
    table = reference.grouped(rows)
    policy = {x: data.draw(st.sampled_from(list(table[x]))) for x in table}
    long, (gains, biases) = (
        co.evaluate_average(co.from_transitions(rows), policy),
        long_run_of(rows, policy.get),
    )
    assert gap(long.gain, gains) < 1e-40 and gap(long.bias, biases) < 1e-40


def test_a_gain_with_symbols():
    p, q, pay = sp.symbols("p q pay")
    rows = [(0, 0, 0, 1 - p, pay), (0, 0, 1, p, pay), (1, 0, 0, q, 0), (1, 0, 1, 1 - q, 0)]
    long = co.evaluate_average(step := co.from_transitions(rows), lambda _: 0)
    assert sp.cancel(long.gain(1) - pay * q / (p + q)) == 0
    assert sp.cancel(long.bias(0) - pay * p / (p + q) ** 2) == 0
    with pytest.raises(co.ModelError, match="evaluate_average"):
        co.solve_average(step)


@pytest.mark.parametrize("back", [0, 1])
def test_a_formula_rules_out_where_the_chain_falls_apart(back):
    p = sp.Symbol("p")
    rows = [
        (0, 0, 0, 1 - p, 0),
        (0, 0, 1, p, 0),
        (1, 0, 0, back * p, 1),
        (1, 0, 1, 1 - back * p, 1),
    ]
    gain = co.evaluate_average(co.from_transitions(rows), lambda _: 0).gain(0)
    assert gain.subs(p, F(1, 3)) == F(1, 1 + back) and gain.subs(p, 0) is sp.nan


def lingering(number, idle=0):
    """State 2 takes 1e28 steps to reach 0, and all but 1e14 of them pay just the gain, 3."""
    rare = F(1, 10**14)
    rows = [(1, 0, 0, rare, -1), (1, 0, 2, F(3, 10), -1), (1, 0, 2, F(7, 10) - rare, -1)]
    rows += [(2, 0, 1, rare, 3), (2, 0, 2, rare, 3), (2, 0, 2, 1 - 2 * rare, 3)]
    rows += [(0, 0, 0, F(3, 10), 3), (0, 0, 3, F(7, 10), 3)]
    rows += [(x, 0, 0, 1, 3) for x in range(3, 4 + idle)]
    return co.from_transitions([(x, a, y, number(p), r) for x, a, y, p, r in rows])


@pytest.mark.parametrize("tol", [None, 1e-6])
def test_rare_moves_do_not_turn_rounding_into_bias(tol):
    step = lingering(float)
    for long in co.solve_average(step, tol=tol), co.evaluate_average(step, lambda _: 0, tol=tol):
        assert long.bias(2) == pytest.approx(-4e14, rel=1e-9)  # It loses 4 at each visit to 1.


def test_a_large_model_gives_its_gain_and_refuses_a_bias_that_floats_lose():
    long = co.solve_average(lingering(float, idle=500))
    assert abs(long.gain(2) - 3) <= long.error_bound < 1e-9
    with pytest.raises(co.ConvergenceError, match="floats lose the bias"):
        long.bias(2)
    assert co.solve_average(lingering(F, idle=500)).bias(2) == -4 * 10**14


def test_a_discount_that_prints_as_one_is_told_apart():
    with pytest.raises(co.ModelError, match=r"counts for 1 - 9\.09"):
        co.solve_average(co.from_transitions([(0, 0, 0, 1, 1)], 1 - 2.0**-40))


def test_a_float_chance_beside_a_symbolic_one_is_named():
    p = sp.Symbol("p")
    with pytest.raises(co.ModelError, match=r"float stands beside a free parameter \(p\)"):
        co.from_transitions([(0, 0, 0, 1 - p, 1), (0, 0, 1, p, 1), (1, 0, 0, 1.0, 0)])


def test_a_wait_of_1e21_steps_keeps_the_digits_of_the_bias():
    rows = [(0, 0, 0, 1.0, 0), (1, 0, 0, 1e-9, -2), (1, 0, 2, 1 - 1e-9, -2)]
    rows += [
        (2, 0, 1, 1e-12, 0),
        (2, 0, 2, 1 - 1e-12, 0),
        *((x, 0, 0, 1, 0) for x in range(3, 500)),
    ]
    assert co.solve_average(co.from_transitions(rows)).bias(2) == pytest.approx(-2e9, rel=1e-12)
