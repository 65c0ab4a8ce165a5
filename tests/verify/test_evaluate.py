"""A policy's value as rational functions."""

from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics.examples.gridworld import windy_gridworld
from catoptics.examples.robot import robot
from catoptics.prover.function_fields import Field
from tests.reference import REFERENCE, grouped, policy_value
from tests.verify.models import beta, p, r


@pytest.mark.parametrize("name", REFERENCE["recycling_robot"]["policy_values"])
def test_the_robots_values_are_the_known_ones(name):
    alpha, search, wait = sp.symbols("alpha r_s r_w")
    policy = dict(zip(["high", "low"], name.split("_"), strict=True))
    found = co.evaluate(robot(alpha, p, search, wait, beta), policy)
    for state, text in REFERENCE["recycling_robot"]["policy_values"][name].items():
        assert sp.cancel(found.value(state) - sp.sympify(text, {"beta": beta})) == 0


def test_values_are_written_in_factors():
    value = co.evaluate(windy_gridworld(4, beta, p), lambda cell: "L" if cell[0] else "U").value
    assert value((3, 0)) == (beta * (1 - p) / (1 - beta * p)) ** 3


@given(
    st.randoms(use_true_random=False),
    st.sampled_from([3, 9, 14]),
    st.sampled_from([beta, beta * p, Fraction(1, 2), 1 / (1 + beta)]),
    st.sampled_from([Fraction(1, 3), p]),
    st.sampled_from([1, r, 1 / (1 + r), sp.sqrt(2) * r]),
)
def test_every_method_agrees_with_elimination_at_a_point(random, size, discount, chance, unit):
    rows = [
        (x, 0, y, share, random.randint(0, 3) * unit)
        for x in range(size)
        for y, share in [((x + 1) % size, chance), (random.randrange(size), 1 - chance)]
    ]
    point = {beta: sp.Rational(5, 7), p: sp.Rational(2, 9), r: 3, sp.sqrt(2): 5}

    def fixed(number):
        return Fraction(str(sp.S(number).xreplace(point)))

    step = co.from_transitions(rows, discount)
    if step.symbols:
        found = co.evaluate(step, lambda x: 0).value
        table = grouped([(x, a, y, fixed(c), fixed(u)) for x, a, y, c, u in rows])
        assert {x: fixed(found(x)) for x in table} == policy_value(
            table, lambda x: 0, fixed(discount)
        )


def test_a_hundred_mutually_dependent_states():
    step = windy_gridworld(10, beta)
    wander = co.epsilon_greedy(step, lambda cell: "U", 1)
    exact = co.evaluate(step.subs(beta=Fraction(9, 10)), wander).value((9, 9))
    assert co.evaluate(step, wander).value((9, 9)).xreplace({beta: sp.Rational(9, 10)}) == exact


@given(st.lists(st.tuples(st.fractions(-3, 3), st.integers(0, 3), st.integers(0, 2)), max_size=6))
def test_a_polynomial_is_the_expression_that_sympy_would_build(terms):
    expected = sp.Add(*(c * beta**i * p**j for c, i, j in terms))
    field = Field([beta, p])
    assert field.polynomial(field.read(expected).top) == expected


def test_too_many_dependent_states_are_refused_at_once():
    ring = co.from_transitions([(x, 0, (x + 1) % 600, 1, x) for x in range(600)], beta)
    with pytest.raises(co.LimitError, match="subs"):
        co.evaluate(ring, lambda x: 0)


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        # Trying until a success, and a state that leads there.
        ([(0, 0, 1, 1, 2, False), (1, 0, 1, 1 - p, 0, False), (1, 0, 1, p, 1, True)], [3, 1]),
        # A chance p of waiting for 1/p steps.
        (
            [
                (0, 0, 1, p, 0, False),
                (0, 0, 0, 1 - p, 0, True),
                (1, 0, 1, 1 - p, 1, False),
                (1, 0, 1, p, 1, True),
            ],
            [1, 2],
        ),
    ],
)
def test_a_formula_gives_no_number_where_a_pole_has_cancelled(rows, values):
    found = co.evaluate(co.from_transitions(rows, 1), lambda x: 0).values
    assert [value.subs(p, sp.S.Half) for value in found] == values
    assert not any(value.subs(p, 0).is_finite for value in found)


def test_a_factor_that_cannot_vanish_is_not_mentioned():
    slow = co.from_transitions([(0, 0, 0, p * (1 - p), 0, False), (0, 0, 0, 1 - p + p**2, 1, True)])
    assert co.evaluate(slow, lambda x: 0).value(0) == 1
