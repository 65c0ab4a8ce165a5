"""A level, a radius or any other number left free, against exact solutions at points."""

from fractions import Fraction as F

import pytest
import sympy
from sympy import Rational

import catoptics as co
from catoptics import risk
from tests.risk.plain import table

HALF = F(1, 2)
level, p, beta = sympy.symbols("level p beta")
BET = [(0, "keep", 0, 1, 1), (0, "bet", 0, F(1, 4), -1), (0, "bet", 0, F(3, 4), 3)]
KINDS = [risk.CVaR, lambda x: risk.L1Ball(2 * x), lambda x: risk.Intervals(relative=x)]


def test_a_bet_by_hand():
    """Its CVaR is -1 up to a level of 1/4, and then 3 - 1/level."""
    step = co.from_transitions(BET, HALF, risk=risk.CVaR(level))
    value = co.evaluate(step, {0: "bet"}).value(0)
    assert all(
        value.subs(level, x) == max(-2, 6 - 2 / x) for x in map(Rational, ["1/9", "1/4", "2/3", 1])
    )
    assert co.optimal_when(step, {0: "bet"}) == (level >= Rational(1, 2))
    assert co.is_optimal(step, {0: "keep"}, 2, given=[level > 0, 2 * level <= 1])
    verdict = co.is_optimal(step, {0: "keep"})
    assert verdict.refuted
    assert verdict.witness[level] > HALF
    assert co.is_value(step, {0: "bet"}, 6 - 2 / level, given=[4 * level >= 1, level <= 1])
    assert co.is_fixpoint(step, {0: "bet"}, 6 - 2 / level).witness[level] < F(1, 4)
    with pytest.raises(co.ModelError, match="level of CVaR"):
        co.is_optimal(step, {0: "keep"}, given=level < 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("seed", "is_cost"), [(1, False), (4, True)])
def test_formulas_and_conditions_agree_with_each_point(kind, seed, is_cost):
    step = co.from_transitions(
        table(seed, 3, ending=seed % 2), HALF, cost=is_cost, risk=kind(level)
    )
    policy = co.solve(step.subs(level=F(1, 3))).policy
    formulas, condition = co.evaluate(step, policy).values, co.optimal_when(step, policy)
    for twelfths in range(1, 13):
        fixed = step.subs(level, point := Rational(twelfths, 12))
        own = list(co.evaluate(fixed, policy).values)
        assert [sympy.sympify(f).subs(level, point) for f in formulas] == own
        assert bool(condition.subs(level, point)) == (own == list(co.solve(fixed).values))


def test_an_l1_ball_keeps_to_the_support_where_a_chance_reaches_zero():
    rows = [(0, "bet", 0, p, -1), (0, "bet", 0, 1 - p, 3), (0, "keep", 0, 1, 2)]
    step = co.from_transitions(rows, beta, risk=risk.L1Ball(1))
    value = co.evaluate(step, {0: "bet"}).value(0).subs(beta, Rational(1, 2))
    assert [value.subs(p, Rational(x, 4)) for x in range(5)] == [6, 0, -2, -2, -2]
    assert co.is_optimal(step, {0: "keep"}).witness[p] == 0
    assert co.is_optimal(step, {0: "keep"}, given=[p > 0, p <= 1, beta >= 0, beta < 1])


def test_symbolic_limits():
    limits = risk.Intervals(lower=[1, 0, 0], upper=[1, p, 1])
    step = co.from_transitions(BET, HALF, risk=limits)
    assert co.optimal_when(step, {0: "bet"}) == (p <= Rational(1, 2))


def test_a_game_with_a_free_discount():
    rows = [(0, "stay", 0, 1, 1), (0, "go", 1, 1, 0), (1, "dear", 1, 1, 9), (1, "cheap", 1, 1, 3)]
    step, game = co.from_transitions(rows, beta), co.Minimax(lambda x: x == 1)
    assert co.optimal_when(step, ["go", "cheap"], choice=game) == (beta >= Rational(1, 3))
    assert (
        "'cheap' is better"
        in co.is_optimal(step, ["go", "dear"], given=[2 * beta > 1, beta < 1], choice=game).reason
    )


def test_what_has_no_exact_answer_says_so():
    step = co.from_transitions(BET, HALF, risk=risk.Entropic(1))
    assert "not piecewise linear" in co.is_optimal(step, {0: "keep"}).reason
    assert co.is_optimal(co.from_transitions(BET, HALF, risk=risk.CVaR(1)), {0: "bet"})
    endless = co.from_transitions(BET, risk=risk.CVaR(level))
    assert "discount below 1" in co.is_optimal(endless, {0: "keep"}).reason
    with pytest.raises(co.WiringError, match="optimal_when"):
        co.solve_parametric(endless)
    with pytest.raises(co.ClaimError, match="float"):
        co.is_optimal(co.from_transitions(BET, HALF, risk=risk.CVaR(0.5)), {0: "keep"})
