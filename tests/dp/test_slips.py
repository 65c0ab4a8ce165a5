"""Input as people really write it: each form gives the right answer, or names the slip."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import catoptics as co

HALF = Fraction(1, 2)
X = co.Finite("X", ["low", "high"])
A = co.Finite("A", ["stay", "flip"])
N = co.Finite("N", range(2))


def move(x, a):
    return {x if a == "stay" else {"low": "high", "high": "low"}[x]: 1}


def pay(x, a):
    return int(x == "high")


STEP = co.mdp(X, A, move, pay, HALF)


@pytest.mark.parametrize(
    "rule",
    [
        ["flip", "stay"],
        ("flip", "stay"),
        np.array(["flip", "stay"]),
        {"high": "stay", "low": "flip"},
        pd.Series(["flip", "stay"]),
        pd.Series({"high": "stay", "low": "flip"}),
    ],
)
def test_a_policy_may_be_a_mapping_or_an_array(rule):
    assert co.evaluate(STEP, rule).values.tolist() == [1, 2]
    assert co.policy_iteration(STEP, policy=rule).iterations == 1
    assert next(co.iterates.value_iteration(STEP, policy=rule)).policy("low") == "flip"
    assert co.improve_policy(STEP, [0, 0], keep=rule)("low") == "flip"


def test_a_list_of_actions_may_hold_tuples():
    step = co.mdp(N, N @ N, lambda x, a: {a[0]: 1}, lambda x, a: a[1], HALF)
    assert co.evaluate(step, [(0, 0), (1, 1)]).values.tolist() == [0, 2]


def test_pandas_is_read_by_its_labels():
    worth = pd.Series({"high": 8, "low": 2})
    assert co.improve_value(STEP, ["stay", "stay"], worth)("low") == 1
    assert list(X.where(worth > 5)) == ["high"]

    frame = pd.DataFrame([[1, 2], [3, 4]], index=["high", "low"], columns=["flip", "stay"])
    for reward in frame, frame.stack():
        for legal in None, lambda x, a: (x, a) != ("high", "flip"):
            step = co.mdp(X, A, move, reward, HALF, legal=legal)
            assert co.K(step)(0)(("low", "stay")) == 4
            assert co.K(step)(0)(("high", "stay")) == 2

    chances = pd.DataFrame([[1, 0], [HALF, HALF]], index=["high", "low"], columns=["high", "low"])
    assert co.Mark.from_matrix(X, X, chances)("high") == {"high": 1}


def test_an_index_that_may_mean_two_things_is_refused():
    backwards = co.Finite("Backwards", [1, 0])
    with pytest.raises(co.ModelError, match="may mean positions or elements"):
        co.stage(co.Set.id(backwards), pd.Series([5, 7]))
    from_one = co.Finite("FromOne", [1, 2])
    assert co.K(co.stage(co.Set.id(from_one), pd.Series([5, 7])))(0)(1) == 5


def test_numpy_labels_become_plain_ones():
    assert repr(co.Finite("N", list(np.arange(2)))) == "Finite('N', [0, 1])"
    assert list(co.Finite("Cell", np.argwhere(np.eye(2)))) == [(0, 0), (1, 1)]
    days = np.array(["2024-01-01", "2024-01-02"], "datetime64[ns]")
    assert co.Finite("Day", days).index(days[1]) == 1


def test_a_label_that_misses_by_rounding_says_so():
    grid = co.Finite("Grid", np.linspace(0, 1, 11))
    with pytest.raises(co.ModelError, match=r"from \(0.30000000000000004, 'low'\) only by round"):
        (grid @ X).index((0.3, "low"))
    with pytest.raises(co.ModelError, match=r"0\.35 is not an element of Grid$"):
        grid.index(0.35)


SLIPS = {
    "name comes first": lambda: co.Finite(range(3), "X"),
    "one tuple": lambda: (X @ A).where(pay),
    r"one element, but it takes \(x, a\)": lambda: co.Set.arrow(X @ A, N, pay),
    "the reward must be a function of an element of X @ A": lambda: co.stage(co.Set.id(X @ A), pay),
    "the cost must be a function of a state and an action": lambda: co.mdp(
        X, A, move, cost=lambda x, a, y: 1
    ),
    "legal must be a function": lambda: co.mdp(X, A, move, legal=lambda x: ["stay"]),
    "from_arrays and from_pairs take arrays": lambda: co.mdp(X, A, np.ones((2, 2, 2)) / 2),
    "from_matrix takes rows": lambda: co.Mark.kernel(X, X, np.eye(2)),
    "Mark needs an object": lambda: co.Mark.from_matrix(np.eye(2), X, X),
    "given as the discount": lambda: co.mdp(X, A, move, HALF, pay),
    "given as epsilon": lambda: co.epsilon_greedy(STEP, ["stay"] * 2, "0.1"),
    "'High' is not an element of X, yet it labels the reward": lambda: co.stage(
        co.Set.id(X), pd.Series({"High": 1, "low": 0})
    ),
    "two equal keys": lambda: co.mdp(N, A, lambda x, a: {x: HALF, min(x + 1, 1): HALF}),
    "Add them up": lambda: co.Mark.kernel(N, N, lambda x: {x: 0.5, 1: 0.5}),
    "itertuples": lambda: co.from_transitions(pd.DataFrame([(0, 0, 0, 1, 1)])),
    "row 0, {": lambda: co.from_transitions([dict.fromkeys("sanpr", 1)]),
    "row 0, 0,": lambda: co.from_transitions((0, "go", 0, 1, 1)),
    "Lift the bare arrow": lambda: STEP >> co.Mark.id(X),
    r"which has \['b'\]$": lambda: co.mdp(X, A, move, pay, sp.Symbol("b")).subs(c=1),
    r"Give its \.policy": lambda: co.evaluate(STEP, co.solve(STEP)),
    r"the policy has shape \(3,\)": lambda: co.evaluate(STEP, ["stay"] * 3),
    "need an order": lambda: co.evaluate(STEP, {"stay", "flip"}),
    "the policy must be a function of a state": lambda: co.evaluate(STEP, move),
    "sweeps .* not -1": lambda: co.modified_policy_iteration(STEP, sweeps=-1),
    "sweeps .* not 2.5": lambda: co.iterates.modified_policy_iteration(STEP, sweeps=2.5),
    "max_iterations .* not -1": lambda: co.value_iteration(STEP, max_iterations=-1),
    "max_iterations .* not 0": lambda: co.q_value_iteration(STEP, max_iterations=0),
    "max_iterations .* not 2.5": lambda: co.policy_iteration(STEP, max_iterations=2.5),
    "'jump' is not an element": lambda: co.iterates.policy_evaluation(STEP, lambda x: "jump"),
}


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_is_named(message):
    with pytest.raises(co.CatopticsError, match=message):
        SLIPS[message]()
