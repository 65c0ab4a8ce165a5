import math
from fractions import Fraction

import numpy as np
import pytest
import sympy

from catoptics import Finite, Mark, ModelError, R, Set, Space, UndecidedError, WiringError, optic

Bit = Finite("Bit", range(2))


def real(function):
    return Set.arrow(R, R, function)


def test_inputs_and_results_must_be_elements():
    double = Set.arrow(Bit, Bit, lambda bit: 2 * bit, name="double")
    with pytest.raises(ModelError, match="5 is not an element of Bit, for double"):
        double(5)
    for use in lambda: double(1), lambda: Mark.embed(double):
        with pytest.raises(
            ModelError, match="2 is not an element of Bit, yet double gives it for 1"
        ):
            use()


def test_constructors_refuse_what_is_no_function():
    with pytest.raises(WiringError, match="must be a function"):
        Set.arrow(Bit, Bit, {0: 1, 1: 0})
    with pytest.raises(WiringError, match="needs an object"):
        Set.arrow([0, 1], Bit, abs)
    with pytest.raises(ModelError, match="Bit has no position -1, given for 1"):
        Set.from_positions(Bit, Bit, [0, -1])


def test_formulas_on_a_real_wire_are_compared_for_all_numbers():
    assert real(lambda r: (r + 1) ** 2) == real(lambda r: r * r + 2 * r + 1)
    assert real(lambda r: np.int64(2) * +r - Fraction(1, 2)) == real(lambda r: (4 * r - 1) / 2)
    assert real(lambda r: sympy.sin(r) ** 2 + sympy.cos(r) ** 2) == real(lambda r: 1)
    assert real(abs) != real(lambda r: r)
    # It vanishes at every sample point, so that only the formula can tell.
    samples = (0, 1, -1, Fraction(1, 3), 7, Fraction(-22, 5))
    assert real(lambda r: math.prod(r - s for s in samples)) != real(lambda r: 0)


def test_each_real_wire_has_its_own_unknown():
    assert Set.swap(R, R) != Set.id(R @ R)
    plane = Space("Plane", 2)
    assert Set.arrow(plane, plane, lambda p: p[::-1]) != Set.id(plane)


@pytest.mark.parametrize(
    "inspects",
    [
        lambda r: 0 if r == 1000 else r,
        lambda r: min(r, 1000),
        lambda r: r % 1 + r // 1,
        lambda r: np.minimum(r, 1000),
        lambda r: 0 if sympy.Integer(2) * r == 1000 else r,
        lambda r: {1000: 0}.get(r, r),
    ],
)
def test_a_function_that_looks_at_its_number_is_refuted_or_undecided(inspects):
    assert real(inspects) != real(lambda r: r + 1)
    with pytest.raises(UndecidedError):
        real(inspects) == Set.id(R)  # noqa: B015


def test_optics_with_the_same_passes_are_equal_even_if_those_are_no_formulas():
    capped = Set.arrow(Bit @ R, R, max)
    assert optic(Set.copy(Bit), capped) == optic(Set.graph(Set.id(Bit)), capped)
    again = Set.arrow(Bit @ R, R, lambda w: max(w))
    with pytest.raises(UndecidedError):
        optic(Set.copy(Bit), capped) == optic(Set.copy(Bit), again)  # noqa: B015


def test_floats_need_isclose():
    f, g = real(lambda r: 0.1 * r + 0.2 * r), real(lambda r: 0.3 * r)
    with pytest.raises(ModelError, match="isclose"):
        f == g  # noqa: B015
    assert f.isclose(g)
    assert not f.isclose(real(lambda r: 0.3001 * r))


def test_isclose_never_rests_on_samples():
    for capped in lambda r: min(r, 10), lambda r: 10 - abs(r - 10):
        with pytest.raises(UndecidedError):
            real(lambda r: r).isclose(real(capped))
    assert real(lambda r: (0.1 + 0.2) / (r * r + 1)).isclose(real(lambda r: 3 / (10 * r**2 + 10)))
    assert real(lambda r: r - r + 0.3).isclose(real(lambda r: 0.1 + 0.2))
    assert real(math.log).isclose(real(math.log))


def test_isclose_passes_over_points_where_neither_is_defined():
    assert not real(math.log).isclose(real(math.log2))
    with pytest.raises(UndecidedError, match="is defined at any"):
        real(lambda r: math.log(r - 99)).isclose(real(lambda r: math.log2(r - 99)))


def test_curried_functions_are_compared_at_every_argument():
    add = Set.curry(Set.arrow(Bit @ R, R, lambda w: w[0] + w[1]))
    assert add(1)(4) == 5
    assert add == Set.curry(Set.arrow(Bit @ R, R, lambda w: w[1] + w[0]))
    assert add != Set.curry(Set.arrow(Bit @ R, R, lambda w: w[0] - w[1]))
    with pytest.raises(WiringError, match="curry needs an arrow P @ A -> B"):
        Set.curry(Set.id(Bit))
    with pytest.raises(WiringError, match=r"uncurry needs an arrow P -> \[A, B\]"):
        Set.uncurry(Set.id(Bit))


def test_a_cancelled_root_does_not_pass_for_the_identity():
    def square_of_root(r):
        return (r ** Fraction(1, 2)) ** 2

    assert real(square_of_root) == real(lambda r: square_of_root(r))
    assert not real(square_of_root).isclose(Set.id(R))
    with pytest.raises(ModelError, match="isclose"):  # Python takes a fraction's root in floats.
        real(square_of_root) == Set.id(R)  # noqa: B015


def test_comparing_names_a_function_that_cannot_be_run_or_gives_no_element():
    with pytest.raises(UndecidedError, match="sqrt cannot be run at"):
        real(np.sqrt) == Set.id(R)  # noqa: B015
    assert not real(np.sqrt).isclose(Set.id(R))
    plane = Space("Plane", 2)
    with pytest.raises(ModelError, match="not an element of <space Plane"):
        Set.arrow(R, plane, lambda r: r) == Set.arrow(R, plane, lambda r: (r, r))  # noqa: B015
