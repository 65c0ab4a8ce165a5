"""Known equal and unequal pairs, and brute force over all small cases."""

from fractions import Fraction
from functools import reduce
from itertools import product
from operator import rshift

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, I, K, Mark, ModelError, R, Set, WiringError, acts_like
from catoptics.laws import affine_maps
from catoptics.optics.blocks import blocks
from catoptics.optics.construction import comb, representative
from catoptics.optics.equivalence import certificate, normal_form, slide
from catoptics.optics.lenses import from_lens
from tests import strategies

Bit, Trit = Finite("Bit", range(2)), Finite("Trit", range(3))
HALF, QUARTER, EIGHTH = Fraction(1, 2), Fraction(1, 4), Fraction(1, 8)
TABLES = [list(table) for table in product(Bit, repeat=2)]


def assert_equal(f, g):
    assert f == g
    assert f.isclose(g)
    assert acts_like(f, g)
    assert certificate(f).starts_at(f)
    assert certificate(g).starts_at(g)
    one, two = representative(normal_form(f)), representative(normal_form(g))
    assert (one.residual, one.forward, one.backward) == (two.residual, two.forward, two.backward)


def assert_unequal_but_alike(f, g):
    assert f != g
    assert not f.isclose(g)
    assert acts_like(f, g)


def lens(get, put, back=Bit):
    return from_lens(Set.arrow(Bit, Bit, get), Set.arrow(Bit @ back, back, lambda w: put(*w)))


def test_set_a_residual_may_hold_more_than_is_needed():
    wide = co.optic(
        Set.arrow(Bit, (Bit @ Bit) @ Bit, lambda x: ((x, 1 - x), 1 - x)),
        Set.arrow((Bit @ Bit) @ Bit, Bit, lambda w: 1 ^ w[0][1] ^ w[1]),
    )
    assert_equal(lens(lambda x: 1 - x, lambda m, r: m ^ r), wide)


@pytest.mark.parametrize("back", [Bit, R])
def test_set_k_misses_get_exactly_where_put_is_constant(back):
    same, flip = (lambda x: x), (lambda x: 1 - x)
    assert_unequal_but_alike(*(lens(get, lambda x, r: x, back) for get in (same, flip)))
    assert_unequal_but_alike(*(lens(get, lambda x, r: x * r, back) for get in (same, lambda x: 1)))
    assert not acts_like(*(lens(get, lambda x, r: x * r, back) for get in (same, lambda x: 0)))


def classes(items, same):
    found = []
    for item in items:
        if not any(same(item, other) for other in found):
            found.append(item)
    return found


def test_set_small_optics_fall_into_64_classes_with_36_actions():
    def built(forward, backward):
        return co.optic(
            Set.from_positions(Bit, Bit @ Bit, forward),
            Set.from_positions(Bit @ Bit, Bit, backward),
        )

    def action(optic):
        return tuple(K(optic)(v.__getitem__)(x) for v in TABLES for x in Bit)

    optics = [built(f, g) for f in product(range(4), repeat=2) for g in product(Bit, repeat=4)]
    by_action = {}
    for optic in optics:
        by_action.setdefault(action(optic), []).append(optic)
    assert len(by_action) == 36
    assert sum(len(classes(alike, lambda f, g: f == g)) for alike in by_action.values()) == 64
    assert all(acts_like(alike[0], other) for alike in by_action.values() for other in alike)
    assert len(classes([alike[0] for alike in by_action.values()], acts_like)) == 36


def in_mark(joint, back):
    """X = I, and all else is a bit. `joint` gives the chances of (m, y)."""
    return co.optic(
        Mark.from_matrix(I, Bit @ Bit, [joint]), Mark.kernel(Bit @ Bit, Bit, lambda w: back(*w))
    )


def at_zero(optic):
    return [comb(optic)(((), 0))[pair] for pair in Bit @ Bit]


def test_mark_noise_may_come_before_or_after():
    table = [3 * EIGHTH, EIGHTH, EIGHTH, 3 * EIGHTH]
    hidden = in_mark(table, lambda m, r: {m ^ r: 1})
    shown = in_mark([HALF, 0, 0, HALF], lambda m, r: {m ^ r: 3 * QUARTER, 1 ^ m ^ r: QUARTER})
    assert at_zero(hidden) == at_zero(shown) == table
    assert_equal(hidden, shown)


def test_mark_k_misses_a_correlation_with_the_output():
    def either(m, r):
        return {m: 1} if m == r else {m: HALF, r: HALF}

    tied, free = in_mark([HALF, 0, 0, HALF], either), in_mark([QUARTER] * 4, either)
    assert at_zero(tied) == [HALF, 0, QUARTER, QUARTER]
    assert at_zero(free) == [3 * EIGHTH, EIGHTH, 3 * EIGHTH, EIGHTH]
    assert_unequal_but_alike(tied, free)


def in_conv(joint, reward, discount):
    return co.optic(Mark.from_matrix(I, Bit @ Bit, [joint]), Conv.affine(Bit, reward, discount))


CONSTANT = in_conv([QUARTER] * 4, 1, Fraction(9, 10))


def test_conv_an_independent_coin_averages_out():
    tossed = in_conv([QUARTER] * 4, [0, 2], [Fraction(4, 5), 1])
    for optic in tossed, CONSTANT:
        assert [m.array().tolist() for m in blocks(optic)] == [
            [[HALF, HALF]],
            [[HALF, HALF]],
            [[Fraction(9, 20)] * 2],
        ]
    assert_equal(tossed, CONSTANT)


def test_conv_k_misses_which_outcome_pays():
    bet = in_conv([HALF, 0, 0, HALF], [0, 2], Fraction(9, 10))
    assert blocks(bet).U.array().tolist() == [[0, 1]]
    assert_unequal_but_alike(bet, CONSTANT)
    assert not acts_like(in_conv([QUARTER] * 4, 2, Fraction(9, 10)), CONSTANT)
    assert not acts_like(in_conv([QUARTER] * 4, 1, HALF), CONSTANT)


def test_what_happens_off_the_support_does_not_count():
    assert_equal(*(in_conv([HALF, HALF, 0, 0], [1, unseen], HALF) for unseen in (0, 9)))


def test_symbolic_entries_slide_and_have_a_certificate():
    p, q, u, b = sympy.symbols("p q u b")
    slid = slide(
        Mark.from_matrix(I, Bit @ Bit, [[p * q, p * (1 - q), 1 - p, 0]]),
        Mark.from_matrix(Bit, Trit, [[q, 1 - q, 0], [0, p, 1 - p]]),
        Conv.affine(Trit, [u, 1, 0], b),
    )
    assert slid.before == slid.after == normal_form(slid.before)
    assert certificate(slid.after).starts_at(slid.after)
    assert slid.before != slid.after.subs(u=1)


def test_a_certificate_fits_only_its_own_triple():
    tossed = in_conv([QUARTER] * 4, [0, 2], [Fraction(4, 5), 1])
    assert not certificate(tossed).starts_at(CONSTANT)
    assert not certificate(CONSTANT).starts_at(in_conv([HALF, 0, 0, HALF], 1, Fraction(9, 10)))


def test_a_certificate_needs_no_formula_for_the_backward_pass():
    capped = lens(lambda x: x, lambda x, r: max(x, r), R)
    assert certificate(capped).starts_at(capped)


@given(strategies.chains(Bit, Trit))
def test_any_composite_equals_its_normal_form(optic):
    assert normal_form(optic) == certificate(optic).after == optic
    assert certificate(optic).starts_at(optic)


@given(st.data())
def test_mark_acts_like_agrees_with_trying_every_function(data):
    """Few values, so that many pairs do act alike."""
    forwards = st.sampled_from(
        [[HALF, 0, 0, HALF], [QUARTER] * 4, [0, HALF, HALF, 0], [1, 0, 0, 0]]
    )
    backwards = st.sampled_from([lambda m, r: {m: 1}, lambda m, r: {r: 1}, lambda m, r: {m ^ r: 1}])
    f, g = (in_mark(data.draw(forwards), data.draw(backwards)) for _ in range(2))
    values = [Mark.embed(Set.from_positions(Bit, Bit, table)) for table in TABLES]
    assert acts_like(f, g) == all(K(f)(v) == K(g)(v) for v in values)


@given(affine_maps(Bit @ (R @ R), R), affine_maps(Bit, R @ R))
def test_conv_acts_like_with_two_payoffs_coming_back(backward, value):
    f, g = (
        co.optic(Mark.from_matrix(I, Bit @ Bit, [joint]), backward)
        for joint in ([HALF, 0, 0, HALF], [QUARTER] * 4)
    )
    slopes = Conv.matrix(backward).array().reshape(2, 4, 2)[:, 1:]
    assert acts_like(f, g) == (slopes[0] == slopes[1]).all()
    assert not acts_like(f, g) or K(f)(value) == K(g)(value)


def test_a_long_chain_is_compared_although_its_residual_is_vast():
    link = co.optic(
        Mark.from_matrix(Bit, Bit @ Bit, [[QUARTER] * 4, [HALF, 0, 0, HALF]]),
        Mark.kernel(Bit @ Bit, Bit, lambda w: {w[0] & w[1]: 1}),
    )
    long = reduce(rshift, [link] * 70)
    assert long == normal_form(long)
    assert long != long >> link


def test_floats_need_a_tolerance():
    f, g = in_conv([0.25] * 4, [0, 0.6], [0.8, 1]), in_conv([0.25] * 4, 0.1 + 0.2, 0.9)
    with pytest.raises(ModelError, match="isclose"):
        f == g  # noqa: B015
    with pytest.raises(ModelError, match="Give it a tol"):
        acts_like(f, g)
    assert f.isclose(g)
    assert acts_like(f, g, tol=1e-12)
    assert certificate(f).starts_at(f, tol=1e-12)
    assert not acts_like(f, CONSTANT, tol=1e-3)


def test_large_equal_composites_are_compared_without_multiplying_out():
    side = Finite("Side", range(60))
    mix = Mark.from_matrix(side, side, np.full((60, 60), Fraction(1, 60)))
    assert mix @ mix == mix @ mix
    assert co.stage(mix @ mix, reward=1) == co.stage(mix @ mix, reward=1)


def test_bad_slides_and_comparisons_are_refused():
    forward, backward = Mark.copy(Bit), Conv.affine(Bit, 1)
    with pytest.raises(WiringError, match=r"does not meet the residual .* Bit is not Trit"):
        slide(forward, Mark.id(Trit), backward)
    with pytest.raises(WiringError, match="A slide needs an arrow of Mark"):
        slide(forward, Set.id(Bit), backward)
    with pytest.raises(WiringError, match="is not an optic"):
        acts_like(CONSTANT, forward)
    assert not acts_like(CONSTANT, co.optic(forward, backward))


@pytest.mark.parametrize("tol", [-1, float("nan")])
def test_a_tolerance_that_nothing_could_meet_is_refused(tol):
    step = co.stage(Mark.id(co.I), reward=1)
    with pytest.raises(co.ModelError, match="at least 0"):
        co.acts_like(step, step, tol=tol)
