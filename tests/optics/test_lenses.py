"""Lenses by example. That both isomorphisms are inverse pairs is among the laws."""

import math
from fractions import Fraction

import pytest

import catoptics as co
from catoptics import Conv, Finite, I, K, Mark, R, Set, WiringError
from catoptics.optics.lenses import from_lens, from_linear_lens, to_lens, to_linear_lens

Bit, HALF = Finite("Bit", range(2)), Fraction(1, 2)
square = from_lens(Set.arrow(R, R, lambda x: x * x), Set.arrow(R @ R, R, lambda w: 2 * w[0] * w[1]))


def test_lenses_compose_by_the_chain_rule():
    get, put = to_lens(square >> square >> square)
    assert get == Set.arrow(R, R, lambda x: x**8)
    assert put == Set.arrow(R @ R, R, lambda w: 8 * w[0] ** 7 * w[1])
    assert K(square)(lambda y: y + 1)(3) == 2 * 3 * (9 + 1)


def test_a_linear_lens_in_set_returns_the_way_back():
    back, y = to_linear_lens(square >> square)(2)
    assert (y, back(1)) == (16, 32)
    assert from_linear_lens(to_linear_lens(square)) == square


def test_the_linear_lens_of_a_model_holds_its_three_blocks_and_its_sense():
    toss = Mark.from_matrix(I, Bit, [[HALF, HALF]])
    step = co.stage(toss) >> co.stage(Mark.id(Bit), cost=[2, 6], discount=HALF)
    lens = to_linear_lens(step)
    assert lens.cod == Conv.hom(R, R) @ Bit
    assert lens(()) == (HALF, HALF, 1, 3, HALF / 2, HALF / 2)
    back = from_linear_lens(lens, step.category)
    assert (back, back.sense) == (step, step.sense)


def test_each_kind_of_lens_needs_its_structure():
    in_mark = co.optic(Mark.copy(Bit), Mark.wire(Bit @ Bit, Bit, lambda w: w[0]))
    with pytest.raises(WiringError, match="Mark is not cartesian"):
        to_lens(in_mark)
    with pytest.raises(WiringError, match="Mark is not cartesian"):
        from_lens(Mark.id(Bit), Conv.affine(Bit, 1))
    with pytest.raises(WiringError, match="Mark is not closed"):
        to_linear_lens(in_mark)
    with pytest.raises(WiringError, match="a linear lens is an arrow"):
        from_linear_lens(Set.copy(Bit))
    with pytest.raises(WiringError, match="is no linear lens of"):
        from_linear_lens(to_linear_lens(square), in_mark.category)


def test_a_lens_marks_an_illegal_pair_by_an_infinite_loss():
    def put(w):
        (x, a), future = w
        return -math.inf if (x, a) == (1, 1) else x + future / 2

    pairs = Bit @ Bit
    step = from_lens(Set.arrow(pairs, Bit, lambda w: w[1]), Set.arrow(pairs @ R, R, put))
    assert list(3 * co.solve(step).values) == [2, 4]
