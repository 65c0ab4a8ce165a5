"""Finite horizons, against the tree of beliefs."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import catoptics as co
from catoptics import hidden
from catoptics.core.scalars import fractions
from catoptics.examples.tiger import EVEN, tiger
from catoptics.hidden.pomdp.packing import compiled_simplex, program, simplex
from catoptics.hidden.pomdp.pruning import pruned
from tests.hidden.pomdps import models


@settings(max_examples=25)
@given(models(["1"], ["0", "1/2", "1"]))
def test_a_horizon_is_exact_in_fractions_and_within_its_bound_in_floats(model):
    terminal = np.arange(len(model.start), dtype=object) % 3
    wanted = model.optimum(model.start, 3, terminal)
    first, second, _ = hidden.solve_horizon([model.step()] * 3, terminal)
    assert (first.value(model.start), first.error_bound) == (wanted, 0)

    def later(mass):
        return mass.sum() and mass.sum() * second.value(mass / mass.sum())

    assert model.q(model.start, first.policy(model.start), later) == wanted
    rough = hidden.solve_horizon([model.in_floats().step()] * 3, terminal)[0]
    assert abs(rough.value(model.start) - wanted) <= rough.error_bound < 1e-9


def test_the_tiger_has_the_vectors_of_the_textbook():
    plan = hidden.solve_horizon([tiger(discount=1)] * 2)
    assert sorted(plan[1].vectors.tolist()) == [[-100, 10], [-1, -1], [10, -100]]
    # Listen, and then open the door if the growl confirms the belief: -1 + 0.85 · 10 - 0.15.
    assert [Fraction("7.35"), Fraction("-16.85")] in plan[0].vectors.tolist()
    assert (plan[0].value(EVEN), plan[0].policy("left")) == (-2, "listen")


def test_periods_may_differ():
    plan = hidden.solve_horizon([tiger(1, 1), tiger(Fraction(1, 2), 1)])
    assert (plan[0].value(EVEN), plan[1].value(EVEN)) == (9, -1)


@pytest.mark.parametrize(("lead", "kept"), [(0, [0, 2]), (1, [0, 1, 2]), (-1, [0, 2])])
def test_a_lead_that_floats_cannot_see_decides(lead, kept):
    middle = Fraction(1, 2) + Fraction(lead, 10**40)
    assert pruned(np.array([[1, 0], [middle, middle], [0, 1]], object))[0].tolist() == kept


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 12))
def test_the_simplex_method_agrees_with_highs(seed, rows, count):
    rng = np.random.default_rng(seed)
    columns, gains = rng.integers(0, 3, (rows, count)) / 2, rng.integers(0, 3, count) / 1
    columns[rng.integers(rows, size=count), np.arange(count)] = 1
    wanted = -linprog(-gains, columns, np.ones(rows)).fun
    rough, exact = program(columns, gains), program(fractions(columns), fractions(gains))
    compiled_simplex(rough, rows, count, 1e-12, 1000)
    simplex(exact, rows, count, 0, 1000)
    for lp in rough, exact:
        earned = lp.amounts[lp.basis >= 0] @ lp.gains[lp.basis[lp.basis >= 0]]
        assert [earned, lp.prices.sum()] == pytest.approx([wanted] * 2)


@pytest.mark.parametrize(
    ("steps", "terminal", "message"),
    [
        (tiger(), 0, r"\[step\] \* 10"),
        ([], 0, "one for each period"),
        ([tiger(sympy.Symbol("p"))], 0, r"free symbols \(p\)"),
        ([tiger()], [0, -np.inf], "terminal value at 'right'"),
    ],
)
def test_a_horizon_that_is_ill_posed_is_refused(steps, terminal, message):
    with pytest.raises(co.CatopticsError, match=message):
        hidden.solve_horizon(steps, terminal)


def test_a_number_of_periods_is_no_list_of_models():
    with pytest.raises(co.WiringError, match="list of models"):
        hidden.solve_horizon(5)


def test_values_that_overflow_are_refused():
    One = co.Finite("One", [0])
    rich = hidden.observed(co.mdp(One, One, lambda x, _: {x: 1}, 1e308), co.Mark.id(One))
    with pytest.raises(co.ModelError, match="overflow"):
        hidden.solve_horizon([rich] * 2)
