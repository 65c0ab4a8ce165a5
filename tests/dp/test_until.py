"""`until` and options, against runs that are summed or solved without the library."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import Finite, K, Mark, ModelError, NoValueError, Set, WiringError
from catoptics.examples import four_rooms as rooms
from catoptics.optics import stopping
from catoptics.optics.blocks import blocks
from tests.reference import grouped, optimal_values, policy_value
from tests.strategies import in_floats, tables

HALF = Fraction(1, 2)
X = Finite("X", range(4))
walk = Mark.kernel(X, X, lambda n: {max(n - 1, 0): HALF, min(n + 1, 3): HALF}, "walk")
stops = st.sets(st.integers(0, 3))


def first_actions(rows, discount):
    step = co.from_transitions(rows, discount)
    return co.policy(step, lambda x: 0) >> step


def stopped_value(rows, discount, stop, terminal):
    """The reference: in a stopping state, the terminal value is paid and the process ends."""
    rows = [row for row in rows if row[0] not in stop]
    rows += [(x, 0, x, 1, terminal(x), True) for x in stop]
    return policy_value(grouped(rows), lambda x: 0, discount)


@settings(max_examples=60)
@given(tables(), st.sampled_from([HALF, 1]), stops)
def test_k_is_the_value_of_the_stopped_run(rows, discount, stop):
    loop = first_actions(rows, discount)
    states = loop.dom.forward
    stop, terminal = stop & set(states), lambda x: 7 - 3 * x
    expected = stopped_value(rows, discount, stop, terminal)
    if None in expected.values():
        with pytest.raises(NoValueError, match="never stops and is paid for ever"):
            co.until(loop, stop)
        return
    value = K(co.until(loop, stop))(terminal)
    assert {x: value(x) for x in states} == expected
    rough = K(co.until(first_actions(in_floats(rows), float(discount)), stop))(terminal)
    scale = max(abs(row[4]) for row in rows) + 7
    assert list(map(rough, states)) == pytest.approx(list(map(value, states)), abs=1e-12 * scale)


@settings(max_examples=30)
@given(tables(), stops)
def test_it_stops_in_each_state_with_the_chance_of_the_run(rows, stop):
    loop = first_actions(rows, HALF)
    stop &= set(loop.dom.forward)
    trace = co.until(loop, stop)
    for goal in stop:
        marked = [(x, a, y, p, int(ends and y == goal), ends) for x, a, y, p, _, ends in rows]
        for x, chance in stopped_value(marked, 1, stop, lambda y: int(y == goal)).items():  # noqa: B023
            assert co.distribution_after(trace, start=x, steps=1)(goal) == chance


def test_each_exit_has_its_own_mean_reward():
    # From 1, a fair walk on 0..N that ends at N takes (N² - 1)/3 steps, and at 0, (2N - 1)/3.
    P, U, _ = (m.array() for m in blocks(co.until(co.stage(walk, cost=1), {0, 3})))
    assert (U[1, 3] / P[1, 3], U[1, 0] / P[1, 0]) == (Fraction(8, 3), Fraction(5, 3))


def test_a_run_that_never_stops_ends_with_what_it_was_paid():
    trap = Mark.kernel(
        X, X, lambda n: {1: HALF, 3: HALF} if n == 0 else {3 - n: 1} if n < 3 else {3: 1}
    )
    trace = co.until(co.stage(trap, [4, 1, 1, 0], HALF), {3})
    assert K(trace)([100, 100, 100, 8])(0) == 4 + HALF * (HALF * 2 + HALF * 8)
    runs = co.simulate(trace, start=0, steps=1, episodes=50, seed=0)
    assert {(run.states[-1], run.ended, run.total) for run in runs} == {(1, True, 5), (3, False, 4)}


def test_a_discount_above_one_must_die_away():
    retry = Mark.kernel(X, X, lambda n: {n: HALF, 3: HALF} if n < 3 else {3: 1})
    for kind in Fraction, float:
        assert K(co.until(co.stage(retry, 1, kind(1.5)), {3}))(1)(0) == pytest.approx(7)
        with pytest.raises(NoValueError):
            co.until(co.stage(retry, 1, kind(2)), {3})


def test_symbols_stay_free_and_subs_solves_again():
    p, b = sp.symbols("p b")
    retry = Mark.kernel(X, X, lambda n: {n: 1 - p, 3: p} if n < 3 else {3: 1})
    trace = co.until(co.stage(retry, 1, b), {3})
    assert sp.cancel(K(trace)([0, 0, 0, 5])(0) - (1 + 5 * b * p) / (1 - b + b * p)) == 0
    assert K(trace.subs(p=0, b=HALF))(5)(0) == 2
    assert pickle.loads(pickle.dumps(trace)).subs(p=HALF).subs(b=1) == co.until(
        co.stage(retry.subs(p=HALF), 1), {3}
    )
    # The chance of stopping is 1 for each p but 0, and the formula must not hide that.
    sure = co.until(retry, {3})
    formula = K(sure)([0, 0, 0, 5])(0)
    assert (formula.subs(p, HALF), formula.subs(p, 0)) == (5, sp.nan)
    assert K(sure.subs(p=0))([0, 0, 0, 5])(0) == 0


def test_a_rare_exit_keeps_its_digits_in_floats():
    N = Finite("N", range(101))
    drift = Mark.kernel(N, N, lambda n: {max(n - 1, 0): 0.75, min(n + 1, 100): 0.25})
    reached = K(co.until(drift, {0, 100}))(lambda n: n == 100)
    assert reached(1) == pytest.approx(2 / (3**100 - 1), rel=1e-12, abs=0)


def test_rounding_does_not_discount_an_undiscounted_loop():
    rows = np.random.default_rng(0).dirichlet([1] * 4, 4)
    loop = co.stage(Mark.from_matrix(X, X, rows), cost=1)
    assert K(co.until(loop, {0, 3})).operator.discounts == (1, 1)


def test_iterating_agrees_with_eliminating(monkeypatch):
    rng, N = np.random.default_rng(0), Finite("N", range(300))
    moves = Mark.kernel(N, N, lambda n: dict.fromkeys(rng.choice(300, 4, False).tolist(), 0.25))
    loop = co.stage(moves, rng.normal(size=300), 0.99)
    eliminated = co.until(loop, {0, 1, 2})
    monkeypatch.setattr(stopping, "_QUICK", 0)
    assert co.until(loop, {0, 1, 2}).isclose(eliminated)


@settings(max_examples=20)
@given(tables(), stops)
def test_options_beside_the_actions_keep_the_optimal_values(rows, stop):
    step = co.from_transitions(rows, HALF)
    keep_on = co.option(step, lambda x: 0, lambda x: x in stop)
    best = co.solve(co.from_options({"keep on": keep_on}, beside=step))
    expected = optimal_values(grouped(rows), HALF)
    assert {x: best.value(x) for x in best.states} == expected
    for x in best.states:
        assert best.q(x, "keep on") == K(keep_on)(expected)(x)


def test_an_option_takes_a_step_even_where_it_would_stop():
    step = co.mdp(X, Finite("A", "+"), lambda n, a: {(n + 1) % 4: 1}, cost=1)
    assert K(co.option(step, lambda n: "+", {0}))(0).array.tolist() == [4, 3, 2, 1]


def test_symbols_pass_through_levels():
    b = sp.Symbol("b")
    step = co.mdp(X, Finite("A", "+"), lambda n, a: {(n + 1) % 4: 1}, lambda n, a: n, b)
    upper = co.from_options({"two": co.option(step, lambda n: "+", {0, 2})})
    top = co.from_options({"lap": co.option(upper, lambda n: "two", {0})})
    expected = (b + 2 * b**2 + 3 * b**3) / (1 - b**4)
    assert sp.cancel(co.evaluate(top, lambda n: "lap").value(0) - expected) == 0
    assert co.solve(top.subs(b=HALF)).value(0) == expected.subs(b, HALF)


def test_four_rooms_with_options_has_the_flat_values():
    flat, levels = rooms.four_rooms(goal=(8, 8)), rooms.with_options(goal=(8, 8))
    assert len(flat.cod.forward) == 104
    assert co.solve(levels).values.tolist() == co.solve(flat).values.tolist()


def test_options_bring_the_goal_nearer():
    flat, levels = rooms.four_rooms(0.9), rooms.with_options(0.9)
    assert co.solve(levels).values == pytest.approx(co.solve(flat).values, abs=1e-12)
    moves, options = (co.solve_horizon([step] * 2)[0].value((0, 0)) for step in (flat, levels))
    assert moves == 0 < options


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: co.until(walk, 3), WiringError, r"function of a state.*pass a set"),
        (lambda: co.until(walk, [0, 1, 1, 0]), WiringError, "pass a set"),
        (lambda: co.until(walk, {9}), ModelError, "9.*yet the test for stopping has it"),
        (lambda: co.until(walk, lambda n: None), ModelError, "None at 0, not True or False"),
        (lambda: co.until(rooms.four_rooms(), {(0, 0)}), WiringError, "needs a policy"),
        (
            lambda: co.until(co.stage(walk, 1, HALF, risk=co.risk.CVaR(HALF)), {0}),
            co.CatopticsError,
            "until, which averages.*CVaR",
        ),
        (lambda: co.from_options([walk]), WiringError, "mapping from names"),
        (
            lambda: co.from_options({1: walk}, legal=lambda x, o: x > 0),
            ModelError,
            "state 0 has no",
        ),
        (
            lambda: co.from_options({1: walk, 2: Set.id(Finite("Y", "ab"))}),
            WiringError,
            "other states",
        ),
        (
            lambda: co.from_options({0: walk, 1: co.stage(walk, 1), 2: co.stage(walk, cost=1)}),
            WiringError,
            "a reward and the other a cost",
        ),
        (
            lambda: co.from_options({0: walk}, beside=co.mdp(X, X, lambda x, a: {a: 1})),
            ModelError,
            "0 is an option and an action",
        ),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
