from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from catoptics import Conv, Finite, I, Mark, ModelError, R, Space, WiringError
from catoptics.laws import affine_maps, kernels
from catoptics.numerics.factors import coordinates
from tests.strategies import small_fractions

Bit, Trit, Plane = Finite("Bit", range(2)), Finite("Trit", range(3)), Space("Plane", 2)
HALF = Fraction(1, 2)
times = Conv.from_matrix(R @ R, R, [[1, 0], [0, 0], [0, 0], [0, 1]], "×")


@given(small_fractions, small_fractions)
def test_the_tensor_classifies_maps_that_are_affine_in_each_argument(a, b):
    assert Conv.add((a, b)) == a + b
    assert times((a, b)) == a * b


def test_the_tensor_is_not_the_product():
    """Two points of Δ(Bit) @ Δ(Bit) have the same marginals."""
    fair = Conv.from_matrix(I, Bit, [[HALF, HALF]])
    apart = Conv.wire(I, I @ I, lambda w: (w, ())) >> fair @ fair
    alike = fair >> Conv.embed(Mark.copy(Bit))
    assert apart != alike
    for marginal in Conv.id(Bit) @ Conv.discard(Bit), Conv.discard(Bit) @ Conv.id(Bit):
        assert apart >> marginal == alike >> marginal


@given(kernels(Bit @ Trit, Bit))
def test_delta_is_strong_monoidal_and_fully_faithful(kernel):
    """Δ(X @ Y) and Δ(X) @ Δ(Y) have the same coordinates, and the same arrows out."""
    assert coordinates(Bit @ Trit) == coordinates(Bit) * coordinates(Trit)
    assert Conv.embed(kernel) == Conv.from_matrix(Bit @ Trit, Bit, Mark.matrix(kernel).array())
    assert Conv.uncurry(Conv.curry(Conv.embed(kernel)))((1, 2)) == kernel((1, 2))


@pytest.mark.parametrize(
    ("source", "target", "dimension"),
    [
        (R, R, 2),
        (Plane, R, 3),
        (Trit, R, 3),
        (Trit, Bit, 3),
        (R, Trit, 2),
        (R, I, 0),
        (I, Plane, 2),
    ],
)
def test_the_hom_has_the_dimension_of_the_affine_maps(source, target, dimension):
    assert Conv.hom(source, target).dimension == dimension


@given(small_fractions, small_fractions, small_fractions)
def test_a_point_of_the_hom_is_an_intercept_and_a_slope(a, b, r):
    assert Conv.evaluation(R, R)(((a, b), r)) == a + b * r
    assert Conv.curry(Conv.add)(a) == (a, 1)
    assert Conv.curry(times)(a) == (0, a)


@given(st.sampled_from([(R, R), (Bit, Trit), (R, Bit), (Bit @ R, Bit @ R), (Plane, I)]))
def test_currying_evaluation_gives_the_identity(ends):
    assert Conv.curry(Conv.evaluation(*ends)) == Conv.id(Conv.hom(*ends))


@given(affine_maps(Bit, Conv.hom(Plane, R)))
def test_curry_undoes_uncurry(f):
    assert Conv.curry(Conv.uncurry(f)) == f


@pytest.mark.parametrize(
    ("dom", "cod", "rows", "message"),
    [
        (R, R, [[1, 0]], r"has shape \(1, 2\), and needs shape \(2, 2\)"),
        (R, R, [[2, 0], [0, 1]], "row 0 of f sum to 2"),
        (R, R, [[1, 0], [1, 1]], "row 1, column 0 of f must be 0"),
        (R, R, [[1, float("nan")], [0, 1]], "NaN"),
        (R, Bit, [[1, 0], [-1, 1]], "the map leaves Bit"),
        (R, Bit, [[2, -1], [0, 0]], "negative probability"),
        (I, Bit @ R, [[1, 0, 0, 5]], "row 0, column 3 of f must be 0"),
        (Bit, Bit, [[2, -1], [0, 1]], "negative probability"),
    ],
)
def test_a_matrix_must_keep_points_inside_the_codomain(dom, cod, rows, message):
    with pytest.raises(ModelError, match=message):
        Conv.from_matrix(dom, cod, rows)


def test_maps_into_a_simplex_are_reached_only_by_currying():
    with pytest.raises(WiringError, match="Use curry"):
        Conv.from_matrix(I, Conv.hom(I, Bit), [[1, 7]])


@pytest.mark.parametrize(
    ("ob", "stranger"), [(Plane, (1, 2, 3)), (Plane, 1), (Bit @ R, 0), (R, "1")]
)
def test_an_arrow_is_applied_only_to_points(ob, stranger):
    with pytest.raises(ModelError, match="is not"):
        Conv.id(ob)(stranger)


def test_a_backward_pass_is_checked_also_when_its_symbols_are_fixed():
    b = sympy.Symbol("b")
    pay = Conv.affine(Bit, reward=lambda bit: 3 * bit, discount=b)
    assert pay.subs(b=HALF)((1, 4)) == 5
    assert Conv.curry(pay).subs(b=HALF)(1) == (3, HALF)
    with pytest.raises(ModelError, match=r"the discount 3 is outside \[0, 2\]"):
        pay.subs(b=3)
    with pytest.raises(ModelError, match="NaN reward at 1 in Bit"):
        Conv.affine(Bit, reward=[0, float("nan")])
    with pytest.raises(WiringError, match="a reward or a cost"):
        Conv.affine(Bit, reward=1, cost=1)
