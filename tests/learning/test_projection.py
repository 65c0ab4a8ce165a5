"""`lstd`, against closed forms and the textbook's matrices."""

from fractions import Fraction as F

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics.examples.robot import robot
from catoptics.examples.walk import grouped, walk
from catoptics.learning import LearningError, lstd


@pytest.mark.parametrize(
    ("discount", "decay", "weights"),
    [
        (1, 0, [F(1, 2), F(2, 3)]),
        (F(9, 10), 0, [F(15, 61), F(80, 183)]),
        (1, 1, [F(7, 18), F(13, 18)]),
    ],
)
def test_the_walk(discount, decay, weights):
    exact = lstd(walk(discount), features=grouped, start=3, trace_decay=decay)
    assert exact.weights.tolist() == weights and exact.value(4) == weights[1]
    rounded = lstd(walk(float(discount)), features=grouped, start=3, trace_decay=decay)
    assert rounded.weights == pytest.approx(np.array(weights, float), abs=1e-13)


def test_symbols_stay_free():
    beta, decay = sp.symbols("beta lambda", positive=True)
    found = lstd(walk(beta), features=grouped, start=3, trace_decay=decay).value(1)
    assert found.subs({beta: F(9, 10), decay: 0}) == F(15, 61)
    assert found.subs({beta: 1, decay: 1}) == F(7, 18)


@pytest.mark.parametrize("one", [1, 1.0])
def test_features_that_span_everything_give_the_value_though_they_depend_on_each_other(one):
    rule = {"high": "search", "low": "recharge"}
    found = lstd(robot(), rule, features=lambda x: [one, x == "low", x == "high", 0], start="high")
    assert found.value("high") == pytest.approx(F(1000, 59), abs=1e-12)


def test_features_of_very_different_sizes_lose_no_accuracy():
    found = lstd(walk(1.0), features=lambda x: [(1e4 * x) ** k for k in range(5)], start=3)
    assert [found.value(x) for x in range(1, 6)] == pytest.approx(np.arange(1, 6) / 6, abs=1e-9)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.6]), st.booleans())
def test_it_solves_the_textbooks_equations(seed, decay, is_on_policy):
    rng, X = np.random.default_rng(seed), co.Finite("X", range(5))
    moves, costs, phi = rng.dirichlet(np.ones(5), 5), rng.normal(size=5), rng.normal(size=(5, 2))
    shares = np.linalg.matrix_power(moves, 500)[0] if is_on_policy else rng.random(5)
    loop = co.stage(co.Mark.from_matrix(X, X, moves), cost=costs, discount=0.8)
    traces = phi.T * shares @ np.linalg.inv(np.eye(5) - 0.8 * decay * moves)
    expected = np.linalg.solve(traces @ (phi - 0.8 * moves @ phi), traces @ costs)
    how = {"start": 0} if is_on_policy else {"visits": shares}
    found = lstd(loop, features=phi.__getitem__, trace_decay=decay, **how)
    assert found.weights == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("discount", [1, 1.0])
def test_an_endless_process_has_no_fixpoint_at_discount_one(discount):
    step = co.from_transitions([(0, 0, 1, 1, 1), (1, 0, 0, 1, 1)], discount)
    with pytest.raises(co.NoValueError, match="no single fixpoint"):
        lstd(step, lambda _: 0, features=lambda x: [1, x], start=0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"start": None}, "give start="),
        ({"visits": 1}, "give start="),
        ({"start": None, "visits": -1}, "at least 0"),
        ({"features": lambda x: x}, "not a flat list"),
        ({"features": lambda x: {1: x}}, "not a flat list"),
        ({"features": lambda x: [1] * x}, "has 2 features, and the first has 1"),
        ({"trace_decay": 2}, "trace_decay"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(LearningError, match=message):
        lstd(walk(), **{"features": grouped, "start": 3} | given)


@pytest.mark.parametrize("half", [F(1, 2), 0.5])
@pytest.mark.parametrize("features", [lambda x: [x == 0, x == 1], lambda x: [1, x + 1]])
def test_a_value_that_nothing_fixes_is_refused(half, features):
    step = co.from_transitions([(0, 0, 1, 1, 5), (1, 0, 1, 1, 1)], half)
    found = lstd(step, lambda _: 0, features=features, start=0)
    assert found.columns() == {"state": [1], "value": [pytest.approx(2)]}
    with pytest.raises(co.NoValueError, match="no value in state 0"):
        found.value(0)
    assert lstd(step, lambda _: 0, features=features, visits=1).value(0) == pytest.approx(6)
    with pytest.raises(co.NoValueError, match="bootstraps from a state"):
        lstd(step, lambda _: 0, features=features, visits=[1, 0])


def test_a_risk_is_refused():
    rows = [(0, 0, 0, 0.5, 0), (0, 0, 0, 0.5, 1)]
    step = co.from_transitions(rows, 0.5, risk=co.risk.CVaR(0.5))
    with pytest.raises(co.ModelError, match="by a risk"):
        lstd(step, {0: 0}, features=lambda _: [1], start=0)
