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
from catoptics.optics.metric import (
    backup_distance,
    distance,
    grade,
    is_below,
    is_monotone,
    value_bound,
)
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


@given(signed, signed, st.sampled_from([0, HALF, 3]))
def test_the_ordered_metric_compares_backups_at_the_corners_of_the_bound(f, g, largest):
    corners = [v.__getitem__ for v in product((-largest, largest), repeat=2)]
    gaps = [K(g)(v)(x) - K(f)(v)(x) for v in corners for x in X]
    assert backup_distance(f, g, largest=largest) == max(map(abs, gaps))
    assert is_below(f, g, largest=largest) == (min(gaps) >= 0)


@given(signed, signed, signed, signed)
def test_composing_does_not_enlarge_the_backup_distance(f, g, h, k):
    kept = max(abs(K(h)(v.__getitem__)(x)) for v in product((-1, 1), repeat=2) for x in X)
    parts = backup_distance(f, g, largest=kept) + grade(g) * backup_distance(h, k, largest=1)
    assert backup_distance(f >> h, g >> k, largest=1) <= parts


def test_composing_enlarges_the_distance_of_normal_forms():
    f, g = (co.stage(Mark.from_matrix(I, X, [[p, 1 - p]])) for p in (HALF, Fraction(49, 100)))
    prize = co.stage(Mark.id(X), reward=[500, 0])
    assert distance(f, g) == Fraction(1, 25) and distance(f >> prize, g >> prize) > 5
    assert backup_distance(f >> prize, g >> prize, largest=0) == 5
    assert backup_distance(f, g, largest=500) == 10
    assert is_below(g >> prize, f >> prize, largest=250)
    assert not is_below(g >> prize, f >> prize, largest=251)
    assert backup_distance(f, g, largest=0.5) == pytest.approx(0.01)
    with pytest.raises(ModelError, match="largest is inf"):
        is_below(f, g, largest=float("inf"))
