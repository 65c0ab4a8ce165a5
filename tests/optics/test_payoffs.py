"""Optics that carry several payoffs back."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, I, K, Mark, R, Set
from catoptics.categories.conv import point
from catoptics.laws import affine_maps
from tests.reference import grouped, policy_value
from tests.strategies import in_floats, kernels, tables, values_on

HALF, X, A = Fraction(1, 2), Finite("X", range(2)), Finite("A", "ab")
Plane = co.Space("Plane", 2)


def job(discount=HALF, **payoff):
    return co.mdp(X, A, lambda x, a: {int(a == "b"): 1}, discount=discount, **payoff)


@settings(max_examples=15)
@given(tables(most_states=3), tables(most_states=3))
def test_a_tensor_has_the_values_of_both_models(first, second):
    ours = policy_value(grouped(first), lambda x: 0, HALF)
    theirs = policy_value(grouped(second), lambda x: 0, HALF / 2)
    both = co.from_transitions(first, HALF) @ co.from_transitions(second, HALF / 2)
    found = co.evaluate(both, lambda xy: (0, 0))
    assert list(map(found.value, found.states)) == [(ours[x], theirs[y]) for x, y in found.states]
    both = co.from_transitions(in_floats(first), 0.5) @ co.from_transitions(second, HALF / 2)
    rough = co.evaluate(both, lambda xy: (0, 0))
    assert abs(rough.values - found.values).max() <= rough.error_bound


def test_a_joint_policy_may_read_the_other_state():
    both = job(reward=lambda x, a: x) @ job(reward=lambda x, a: 10 * x)
    loop = co.policy(both, lambda xy: ("ab"[xy[1]], "ab"[xy[0]])) >> both  # They swap states.
    found = co.evaluate(loop)
    assert found.value((1, 0)) == (Fraction(4, 3), Fraction(20, 3))
    assert (
        K(loop)(found.value).array.tolist()
        == K(loop)(found.values).array.tolist()
        == found.values.tolist()
    )
    assert list(found.columns()) == ["state", "value_0", "value_1"]


def test_three_models_and_a_random_policy():
    three = job(reward=1) @ job(reward=2) @ job(reward=lambda x, a: 6 * (a == "b"))
    toss = Mark.kernel(X @ X @ X, A @ A @ A, lambda _: {(("a", "a"), c): HALF for c in "ab"})
    assert co.evaluate(three, toss).value(((0, 0), 0)) == ((2, 4), 6)


@settings(max_examples=25)
@given(
    st.data(), *[st.sampled_from([Plane, R @ R, R @ Plane, R])] * 2, st.sampled_from([Plane, R @ R])
)
def test_k_on_points_is_k_on_arrows(data, first, middle, last):
    def drawn(dom, cod):
        return co.optic(data.draw(kernels(X, A @ X)), data.draw(affine_maps(A @ cod, dom)))

    whole, v, w = (
        drawn(first, middle) >> drawn(middle, last),
        data.draw(values_on(X)),
        data.draw(values_on(X)),
    )
    arrow = Conv.from_matrix(X, last, [point(last, (v(x), w(x))) for x in X])
    rows = Conv.matrix(K(whole)(arrow)).array()
    axes = {R: [1], Plane: [1, 2], R @ R: [2, 1], R @ Plane: [3, 1, 2]}[first]
    assert K(whole)(lambda x: (v(x), w(x))).array.tolist() == rows[:, axes].tolist()


@pytest.mark.parametrize("kind", [Fraction, float])
def test_payoffs_that_feed_each_other_give_the_variance_of_a_total(kind):
    # G = u + βG', so G² = u² + 2uβG' + β²G'², with u = -20 or 10 on the toss of a coin.
    b = kind(0.5)
    rows = [row for u in (-20, 10) for row in ([1, u, u * u], [0, b, 2 * u * b], [0, 0, b * b])]
    toss = Mark.kernel(I @ A, X @ I, lambda _: {(0, ()): HALF, (1, ()): HALF})
    step = co.optic(toss, Conv.from_matrix(X @ Plane, Plane, rows))
    mean, square = co.evaluate(step, lambda _: "a").value(())
    assert (mean, square - mean**2) == pytest.approx((-5 / (1 - b), 15**2 / (1 - b * b)))


def test_symbols_and_infinite_totals():
    b = sp.Symbol("b")
    value = co.evaluate(job(b, reward=1) @ job(HALF, reward=b), lambda xy: ("a", "a")).value((0, 0))
    assert (sp.cancel(value[0] - 1 / (1 - b)), value[1]) == (0, 2 * b)
    endless = job(1, reward=1) @ job(HALF, reward=1)
    assert co.evaluate(endless, lambda xy: ("a", "a")).value((0, 0)) == (math.inf, 2)
    assert K(endless)(lambda xy: (-math.inf, 0.0))(((0, "a"), (0, "a"))) == (-math.inf, 1)


def test_a_tensor_is_not_multiplied_out():
    rng, N = np.random.default_rng(0), Finite("N", range(60))
    loops = [
        co.stage(Mark.from_matrix(N, N, rng.dirichlet([1] * 60, 60)), rng.normal(size=60), 0.9)
        for _ in "ab"
    ]
    found = co.evaluate(loops[0] @ loops[1], tol=1e-8)
    assert found.value((3, 4)) == pytest.approx(
        (co.evaluate(loops[0]).value(3), co.evaluate(loops[1]).value(4)), abs=1e-8
    )


def test_a_policy_passes_any_wire_back_in_any_category():
    move = Set.arrow(X @ A, X, lambda w: w[0])
    lens = co.optic(Set.graph(move), Set.arrow((X @ A) @ (R @ R), R @ R, lambda w: w[1][::-1]))
    assert K(co.policy(lens, lambda x: "a") >> lens)(lambda x: (x, 7))(1) == (7, 1)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda xy: 3, "3 is not an element of R @ R"),
        (lambda xy: (math.nan, 0), r"at \(0, 0\).*NaN"),
        (np.zeros(4), r"needs shape \(4, 2\)"),
        ({}, r"no entry for \(0, 0\)"),
        (0, "must be a function"),
    ],
)
def test_a_value_that_is_no_point_is_refused(value, message):
    with pytest.raises(co.CatopticsError, match=message):
        K(job() @ job())(value)


def test_symbolic_coefficients_that_cancel():
    # v = 1 + b v - b w, and w = 2 + w / 2.
    b, stay = sp.Symbol("b"), Mark.graph(Mark.id(I))
    loop = co.optic(stay, Conv.from_matrix(I @ Plane, Plane, [[1, 1, 2], [0, b, 0], [0, -b, HALF]]))
    v, w = co.evaluate(loop).value(())
    assert (v.subs(b, Fraction(1, 5)), w) == (Fraction(1, 4), 4)
