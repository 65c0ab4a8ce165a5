"""Logit choice and games."""

import csv
import io
from fractions import Fraction

import numpy as np
import pytest

import catoptics as co
from tests.dp.test_seams import each_method, random_model


@each_method
@pytest.mark.parametrize("sign", [1, -1])
def test_logit_chances_are_those_of_the_values(method, sign):
    step, moves, rewards = random_model(1, sign=sign)
    soft = method(step, choice=co.Logit(0.5))
    values = sign * soft.values
    logs = (rewards + 0.9 * moves @ values - values[:, None]) / 0.5
    assert soft.log_chances == pytest.approx(logs, abs=1e-10)
    assert soft.chances == pytest.approx(np.exp(logs), abs=1e-10)
    assert soft.log_chance(2, 1) == pytest.approx(np.log(soft.policy(2)[1]))
    assert soft.actions(2) == list(np.argsort(-logs[2]))


ROWS = [
    ("us", "safe", "end", 1, 1),
    ("us", "dare", "them", 1, 0),
    ("them", "yield", "end", 1, 8),
    ("them", "fight", "ruin", 1, 4),
    ("them", "stall", "end", 1, 4),
    ("end", "rest", "end", 1, 0),
    ("ruin", "rest", "ruin", 1, 0),
]
GAME = co.Minimax(lambda x: x == "them")


@pytest.mark.parametrize("discount", [Fraction(1, 2), 0.5])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_opponent_s_actions_are_our_worst(discount, sign):
    step = co.from_transitions([(*r[:4], sign * r[4]) for r in ROWS], discount, cost=sign < 0)
    best = co.solve(step, choice=GAME)
    assert (best.actions("us"), best.actions("them")) == (["dare"], ["fight", "stall"])
    assert best.q("them", "yield") == 8 * sign
    for end, actions, values in (
        (-1, ["safe", "fight"], [1, -np.inf]),
        (1, ["dare", "stall"], [2, 4]),
    ):
        terminal = {"us": 0, "them": 0, "end": 0, "ruin": sign * end * np.inf}
        first, _ = co.solve_horizon([step] * 2, terminal, choice=GAME)
        assert [first.actions(x) for x in ("us", "them")] == [[action] for action in actions]
        assert list(sign * first.values[:2]) == values


def test_the_opponent_leaves_its_first_action_for_an_infinite_loss():
    plan = co.solve_horizon([co.from_transitions(ROWS, 0.5)], [0, 0, 0, -np.inf], choice=GAME)
    assert plan[0].policy("them") == "fight"


def test_logit_never_enters_a_forbidden_state():
    plan = co.solve_horizon([co.from_transitions(ROWS)] * 2, [0, 0, 0, -np.inf], choice=co.Logit(1))
    assert plan[0].value("ruin") == -np.inf
    assert plan[0].value("them") == pytest.approx(np.logaddexp(8, 4))
    assert plan[0].actions("them") == ["yield", "stall"]
    assert plan[0].log_chance("them", "fight") == plan[0].log_chance("them", "safe") == -np.inf
    assert co.K(plan.optic)([0, 0, 0, -np.inf]).array == pytest.approx(plan[0].values)


def test_a_logit_result_as_a_table():
    soft, text = co.solve(co.from_transitions(ROWS, 0.5), choice=co.Logit(1)), io.StringIO()
    co.write_csv(soft, text)
    table = list(csv.DictReader(io.StringIO(text.getvalue())))
    assert [(row["state"], row["action"]) for row in table] == [row[:2] for row in ROWS]
    assert float(table[2]["chance"]) == pytest.approx(1 / (1 + 2 * np.exp(-4)))
    assert "yield: 0.96" in soft._repr_html_()
    paid = co.evaluate(
        soft.closing(co.from_transitions(ROWS, 0.5)) >> co.from_transitions(ROWS, 0.5)
    )
    assert paid.values == pytest.approx(soft.values)


def test_a_product_under_each_choice():
    one = co.from_transitions(ROWS, 0.5)
    both, soft = co.product(one, one), co.solve(one, choice=co.Logit(1)).values
    assert co.solve(both, choice=co.Logit(1)).values == pytest.approx(
        np.add.outer(soft, soft).ravel()
    )
    best = co.solve(
        both, choice=co.Minimax(lambda pair: {"them": True}.get(pair[1]) and pair[0][0])
    )
    assert best.value(("them", "them")) == pytest.approx(8)
