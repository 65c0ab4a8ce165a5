from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from catoptics import Conv, Finite, I, Mark, ModelError, R, Set, WiringError
from catoptics.categories.conv import MarkOnConv
from catoptics.laws import functions, kernels
from tests.strategies import composite_kernels

X, Y, Z = (Finite(name, range(size)) for name, size in zip("XYZ", (2, 3, 2), strict=True))


def array(kernel):
    return Mark.matrix(kernel).array()


@given(kernels(X, Y), kernels(Y, Z))
def test_composing_multiplies_and_the_tensor_is_kroneckers(f, g):
    assert (array(f >> g) == array(f) @ array(g)).all()
    assert (array(f @ g) == np.kron(array(f), array(g))).all()


@given(composite_kernels(X, Y))
def test_running_element_by_element_agrees_with_the_matrix(kernel):
    assert [[kernel(x)[y] for y in Y] for x in X] == array(kernel).tolist()


@given(functions(X, Y), st.sampled_from(list(X)))
def test_the_functors_keep_values(f, x):
    through = Mark.embedding >> Conv.embedding
    assert Mark.embed(f)(x) == through(f)(x) == {f(x): 1}


@given(kernels(X, Y), st.integers(-3, 3))
def test_mark_acts_on_conv_by_expectation(kernel, future):
    pay = Conv.affine(Y, reward=[1, 5, -2], discount=[0, 1, Fraction(1, 2)])
    expected = array(kernel) @ [1, 5 + future, -2 + Fraction(future, 2)]
    averaged = MarkOnConv().lift(kernel, R) >> pay
    assert [averaged((x, future)) for x in X] == expected.tolist()


def test_a_function_may_pass_through_a_real_wire_before_it_is_embedded():
    f = Set.arrow(X, R, lambda x: x + 0.5) >> Set.arrow(R, Y, lambda r: int(r + 1))
    assert array(Mark.embed(f)).tolist() == [[0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({0: Fraction(1, 2)}, "at 0 in X sum to 0.5, not 1"),
        ({0: 1.5, 1: -0.5}, "negative probability -0.5 at 0 in X"),
        ({0: float("nan")}, "NaN probability at 0 in X"),
        ({7: 1}, "7 is not an element of Y, at 0 in X"),
        ({0: "1"}, "'1' is not a number, at 0 in X"),
        (0, "is no mapping from outcomes"),
    ],
)
def test_a_row_that_is_no_distribution_is_named(row, message):
    with pytest.raises(ModelError, match=message):
        Mark.kernel(X, Y, lambda x: row)


def test_mark_holds_finite_sets_and_embeds_only_functions():
    with pytest.raises(WiringError, match="R is not one"):
        Mark.id(R)
    with pytest.raises(WiringError, match="needs an arrow of Set"):
        Mark.embed(Mark.id(X))
    with pytest.raises(WiringError, match="Mark -> Conv needs an arrow of Mark"):
        Conv.embed(Set.id(X))


def test_symbolic_kernels_are_equal_for_all_values_or_not_at_all():
    p = sympy.Symbol("p")

    def noise(chance):
        return Mark.from_matrix(X, X, [[1 - chance, chance], [chance, 1 - chance]])

    assert noise(p) >> noise(p) == noise(2 * p * (1 - p))
    assert noise(p) >> noise(p) != noise(p)


def test_floats_need_isclose():
    f, g = (Mark.from_matrix(I, X, [[p, 0.7]]) for p in (0.1 + 0.2, 0.3))
    with pytest.raises(ModelError, match="isclose"):
        f == g  # noqa: B015
    assert f.isclose(g)
    assert not f.isclose(Mark.from_matrix(I, X, [[0.3001, 0.6999]]))
