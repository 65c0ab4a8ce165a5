from fractions import Fraction
from itertools import product

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, I, K, Mark, ModelError, R, Set, WiringError
from catoptics.laws import affine_maps, kernels
from catoptics.optics.equivalence import normal_form
from catoptics.optics.metric import distance, grade, is_monotone, value_bound
from tests.reference import grouped, optimal_values
from tests.strategies import in_floats, optics, tables

X, HALF = Finite("X", range(2)), Fraction(1, 2)
signed = optics(X, X) | st.builds(co.optic, kernels(X, X @ X), affine_maps(X @ R, R))


@given(signed, signed)
def test_the_grade_is_the_lipschitz_constant_and_is_submultiplicative(f, g):
    def moves(values):
        return [K(f >> g)(values.__getitem__)(x) - K(f >> g)(lambda _: 0)(x) for x in X]

    assert grade(f >> g) == max(max(moves(signs)) for signs in product((-1, 1), repeat=2))
    assert grade(f >> g) <= grade(f) * grade(g)
    assert is_monotone(f >> g) == (min(moves([1, 0]) + moves([0, 1])) >= 0)


def test_an_identity_does_not_contract():
    step = co.stage(Mark.id(X), discount=HALF)
    assert grade(step.category.id(step.dom)) == 1


def test_a_symbolic_grade_is_given_where_all_rows_agree():
    b, p = sympy.symbols("b p")
    noise = Mark.from_matrix(X, X, [[p, 1 - p], [0, 1]])
    assert grade(co.stage(noise, discount=b) >> co.stage(noise, discount=b)) == b**2
    assert grade(co.stage(noise, discount=1 - b)) == 1 - b
    with pytest.raises(ModelError, match="depends on b, p"):
        grade(co.stage(noise, discount=[b, p]))
    any_slope = Conv.from_matrix(X @ R, R, [[1, 0], [0, b]] * 2)
    with pytest.raises(ModelError, match="depends on b"):
        grade(co.optic(Mark.copy(X), any_slope))


@given(signed, signed, signed)
def test_the_distance_is_a_metric_on_classes(f, g, h):
    assert distance(f, normal_form(f)) == 0
    assert (distance(f, g) == 0) == (f == g)
    assert distance(f, g) == distance(g, f) <= distance(f, h) + distance(h, g)


@given(
    tables(most_states=3), st.sampled_from([0, HALF, 3]), st.sampled_from([HALF, Fraction(7, 8)])
)
def test_the_bound_holds_for_optimal_values(rows, bonus, discount):
    nearby = [(x, a, y if a else x, p, r + bonus * x, end) for x, a, y, p, r, end in rows]
    ours, theirs = optimal_values(grouped(rows), HALF), optimal_values(grouped(nearby), discount)
    gap = max(abs(ours[x] - theirs[x]) for x in ours)
    f, g = co.from_transitions(rows, HALF), co.from_transitions(nearby, discount)
    assert gap <= value_bound(f, g, largest=max(map(abs, theirs.values()))) <= value_bound(f, g)
    rounded = co.from_transitions(in_floats(nearby), float(discount))
    assert gap <= value_bound(f, rounded)


def test_the_bound_is_attained():
    f, g = (co.stage(Mark.id(I), 1, discount) for discount in (Fraction(9, 10), HALF))
    assert value_bound(f, g) == 10 - 2


def test_what_has_no_grade_or_no_bound_is_refused():
    loop = co.stage(Mark.id(X), 1, HALF)
    with pytest.raises(WiringError, match="not a finite optic"):
        grade(co.optic(Set.copy(X), Set.arrow(X @ R, R, max)))
    with pytest.raises(WiringError, match="not a finite optic"):
        grade(loop @ loop)
    with pytest.raises(ModelError, match="has grade 1, and the bound needs less"):
        value_bound(co.stage(Mark.id(X), 1), loop)
    with pytest.raises(WiringError, match="neither a loop nor a model"):
        value_bound(*[co.optic(Mark.graph(Mark.discard(X)), Conv.affine(X, 1, HALF))] * 2)
    with pytest.raises(WiringError, match="one has a reward and the other a cost"):
        distance(loop, co.stage(Mark.id(X), cost=1))
    with pytest.raises(ModelError, match="largest is -1"):
        value_bound(loop, loop, largest=-1)
