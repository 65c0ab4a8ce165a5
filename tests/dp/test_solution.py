from fractions import Fraction
from xml.etree import ElementTree

import pytest
import sympy

import catoptics as co
from catoptics.examples.gridworld import gridworld


def test_a_solution_prints_briefly_however_long_its_fractions():
    rows = [(x, "on", max(x - 1, 0), 1, int(x == 0)) for x in range(60)]
    best = co.solve(co.from_transitions(rows[::-1], Fraction(1, 10**5_000)))
    assert "exact" in repr(best)
    assert "1: ≈1.00000e-5000" in repr(best)
    assert len(repr(best)) < 200
    assert "The first 20 of 60 states" in best._repr_html_()


def test_labels_stay_text_in_a_notebook():
    label = "<b>$5 & $6</b>"
    best = co.solve(co.from_transitions([(label, "<i>", label, 1, 1)], 0.5))
    cells = ElementTree.fromstring(best._repr_html_()).iter("td")
    assert [cell.text for cell in cells] == [label, "2", "<i>"]


def test_q_values_and_the_frame():
    best = co.solve(gridworld(discount=Fraction(1, 2)))
    assert (best.q((1, 0), "L"), best.q((1, 0), "R")) == (Fraction(1, 2), Fraction(1, 8))
    frame = best.to_frame()
    assert (frame["state"][1], frame["value"][1], frame["action"][1]) == ((1, 0), 0.5, "L")


@pytest.mark.parametrize("discount", [0.5, 0.99, 1])
def test_ties_are_judged_at_each_state_s_own_scale(discount):
    rows = [
        ("rich", "end", "rich", 1.0, 1e12, True),
        ("poor", "less", "poor", 1.0, 2e-12, True),
        ("poor", "more", "poor", 1.0, 3e-12, True),
        ("poor", "as much", "poor", 1.0, 0.1 * 3e-11, True),
    ]
    assert co.solve(co.from_transitions(rows, discount)).actions("poor") == ["more", "as much"]


def test_formulas_are_expressions_even_where_they_are_constants():
    p, bit = sympy.Symbol("p"), co.Finite("Bit", [0, 1])
    flip = co.Mark.kernel(bit, bit, lambda x: {0: 1} if x else {0: 1 - p, 1: p})
    long, reach = co.evaluate_average(co.stage(flip, [0, 1])), co.hitting(flip, {1})
    still = co.stage(co.Mark.id(bit), [0, p], Fraction(1, 2))
    half = {p: sympy.Rational(1, 2)}
    assert [co.evaluate(still).formula(x).diff(p) for x in bit] == [0, 2]
    assert [x.diff(p) for x in co.evaluate(still @ still).formula((0, 1))] == [0, 2]
    assert co.stationary(flip).formula(1).subs(half) == long.formula(0).subs(half) == Fraction(1, 3)
    assert long.formula(0, of="bias").subs(half) == Fraction(-2, 9)
    assert (reach.formula(1).diff(p), reach.formula(0, of="steps").subs(half)) == (0, 2)
    assert co.solve(gridworld(discount=0.5)).formula((1, 0)).diff(p) == 0
