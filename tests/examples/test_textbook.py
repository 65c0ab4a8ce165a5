from fractions import Fraction

import pytest
import sympy

import catoptics as co
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.mccall import mccall
from catoptics.examples.robot import robot
from catoptics.examples.sutton_barto import random_policy, sutton_barto
from tests.reference import REFERENCE, exact


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (forest(), REFERENCE["forest"]["9/10"]),
        (forest(discount=Fraction(24, 25)), REFERENCE["forest"]["24/25"]),
        (robot(), REFERENCE["recycling_robot"]["example"]),
        (mccall(), REFERENCE["mccall"]),
    ],
)
def test_values_and_best_actions_are_exact(step, expected):
    best = co.solve(step)
    assert best.values.tolist() == exact(expected["V"])
    assert list(map(best.actions, best.states)) == expected["policy"]
    assert best.error_bound == 0


def test_sutton_barto():
    expected, step = REFERENCE["sutton_barto_5x5"], sutton_barto()
    best = co.solve(step)
    assert best.values.tolist() == exact(expected["optimal"])
    assert ["".join(best.actions(cell)) for cell in best.states] == expected["actions"]
    assert co.evaluate(step, random_policy).values.tolist() == exact(expected["random"])


def test_the_gamblers_policy_earns_its_values():
    expected, p = REFERENCE["gambler"], Fraction(2, 5)
    best = co.solve(gambler())
    assert best.values.tolist() == exact(expected["V"])
    # With no stake of 0 the game ends, so these equations have one solution: the chance to win.
    chance = exact(expected["V"])
    for capital in range(1, 100):
        stake = best.policy(capital)
        assert stake > 0
        assert stake in expected["optimal_stakes"][capital]
        assert chance[capital] == p * chance[capital + stake] + (1 - p) * chance[capital - stake]


@pytest.mark.parametrize("low", ["recharge", "wait", "search"])
def test_the_robots_symbolic_values(low):
    names = "alpha", "p", "r_s", "r_w", "beta"
    symbols = dict(zip(names, sympy.symbols(names), strict=True))
    value = co.evaluate(robot(*symbols.values()), {"high": "search", "low": low}).value
    for charge, text in REFERENCE["recycling_robot"]["policy_values"][f"search_{low}"].items():
        assert sympy.cancel(value(charge) - sympy.sympify(text, symbols)) == 0


@pytest.mark.parametrize(
    ("make", "parameters"),
    [
        (forest, ["fire", "wait_reward", "cut_reward", "discount"]),
        (robot, ["alpha", "p", "r_search", "r_wait", "discount", "rescue"]),
        (sutton_barto, ["discount", "reward_a", "reward_b"]),
        (mccall, ["benefit", "discount"]),
        (lambda **given: gambler(goal=6, **given), ["p", "discount"]),
    ],
)
def test_parameters_may_be_symbols(make, parameters):
    values = {name: Fraction(1, k + 2) for k, name in enumerate(parameters)}
    symbolic = make(**{name: sympy.Symbol(name) for name in parameters})
    assert set(map(str, symbolic.symbols)) == set(parameters)
    assert symbolic.subs(**values) == make(**values)
