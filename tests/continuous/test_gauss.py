from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Euc, Gauss, I, K, R
from catoptics.dp.continuous import Stoch
from catoptics.optics.construction import comb, representative
from catoptics.optics.equivalence import certificate, normal_form, slide

HALF = Fraction(1, 2)
Plane = co.Space("Plane", 2)
seeds = st.integers(0, 10**6).map(np.random.default_rng)
x, s = sp.symbols("x s", positive=True)


def kernel(random, dom, cod, sizes, scale=1):
    """With a covariance of any rank."""
    rows, columns = sizes
    root = random.integers(-2, 3, (rows, random.integers(rows + 1))) * scale
    matrix, offset = random.integers(-2, 3, (rows, columns)), random.integers(-2, 3, rows)
    return Gauss.affine(dom, cod, matrix, offset=offset, cov=root @ root.T)


def test_a_composite_by_hand():
    first = Gauss.affine(R, Plane, [1, 2], offset=[0, 1], cov=[[1, 1], [1, 1]])
    second = Gauss.affine(Plane, R, [3, -1], std=2)
    drawn = (first >> Gauss.graph(second))(5)
    assert drawn.mean == ((5, 11), 4)
    assert drawn.cov.tolist() == [[1, 1, 2], [1, 1, 2], [2, 2, 8]]


def test_samples_keep_to_a_singular_support():
    normal = Gauss.normal(Plane, [1, 2], cov=[[4, 4], [4, 4]])(())
    random = np.random.default_rng(0)
    draws = np.array([normal.sample(random) for _ in range(500)])
    assert draws[:, 1] - draws[:, 0] == pytest.approx(1)
    assert draws[:, 0].std() == pytest.approx(2, rel=0.1)


def test_copying_is_not_natural():
    noise = Gauss.normal(R, var=1)
    assert noise >> Gauss.copy(R) != Gauss.copy(I) >> noise @ noise
    assert noise >> Gauss.discard(R) == Gauss.id(I)


def test_an_affine_composite_embeds_though_its_parts_do_not():
    there, back = Euc.arrow(R, R, sp.exp), Euc.arrow(R, R, lambda y: 2 * sp.log(y))
    assert Gauss.embed(there >> back) == Gauss.affine(R, R, 2)


def test_the_equal_pair_of_optics():
    one = co.optic(
        Gauss.affine(R, R @ R, [1, 1], cov=[[1, 1], [1, 2]]), Gauss.affine(R @ R, R, 1, HALF)
    )
    two = co.optic(
        Gauss.affine(R, R @ R, [1, 1], cov=[[HALF, 1], [1, 2]]),
        Gauss.affine(R @ R, R, 1, HALF, var=HALF),
    )
    assert one == two
    assert comb(two) == Gauss.affine(R @ R, R @ R, [[1, 0], [1, HALF]], cov=[[2, 1], [1, 1]])


def test_the_unequal_pair_with_one_k():
    recall = Gauss.affine(R @ R, R, 1, 0)
    same, fresh = (
        co.optic(Gauss.affine(R, R @ R, [0, 1], cov=cov), recall)
        for cov in ([[1, 1], [1, 1]], [[1, 0], [0, 1]])
    )
    assert same != fresh
    assert co.acts_like(same, fresh)
    value = Gauss.affine(R, R, x, offset=1, std=s)
    assert K(same)(value) == K(fresh)(value) == Gauss.affine(R, R, 0, var=1)


@given(seeds)
def test_a_slide_keeps_the_normal_form(random):
    moved = slide(
        kernel(random, R, Plane @ Plane, (4, 1)),
        kernel(random, Plane, R, (1, 2)),
        kernel(random, R @ R, R, (1, 2)),
    )
    assert moved.before == moved.after
    assert certificate(moved.before).starts_at(moved.before)
    one, two = (representative(normal_form(each)) for each in (moved.before, moved.after))
    assert (one.forward, one.backward) == (two.forward, two.backward)


@given(seeds)
def test_certificates_in_floats(random):
    optic = co.optic(kernel(random, R, R @ (Plane @ R), (4, 1), 0.1), Gauss.affine(R @ R, R, 1, 2))
    assert certificate(optic).starts_at(optic, tol=1e-9)


def test_a_stage_takes_expectations_of_polynomials():
    step = co.stage(Gauss.affine(R, R, 1, std=s))
    assert sp.expand(K(step)(lambda y: y**4)(x)) == x**4 + 6 * x**2 * s**2 + 3 * s**4
    assert K(step >> step)(lambda y: y**2)(x) == x**2 + 2 * s**2
    pair = co.stage(Gauss.normal(Plane, cov=[[2, 1], [1, 3]]))
    assert K(pair)(lambda y: y[0] ** 2 * y[1] ** 2)(()) == 2 * 3 + 2 * 1**2


@given(seeds)
def test_k_on_matrices_agrees_with_sigma_points(random):
    """The mean of a quadratic over ± each column of a root of the covariance is exact."""
    matrix, root, square = random.normal(size=(3, 2, 2))
    offset, slope, start = random.normal(size=(3, 2))
    move = Gauss.affine(Plane, Plane, matrix, offset=offset, cov=root @ root.T)
    step = co.stage(move, reward=lambda z: z[0] * z[1], discount=0.5)
    value = Euc.quadratic(Plane, square, vector=slope)
    points = matrix @ start + offset + 2**0.5 * np.vstack([root.T, -root.T])
    expected = start.prod() + 0.5 * np.mean([y @ square @ y + slope @ y for y in points])
    assert K(step)(value)(start) == pytest.approx(expected)
    assert Stoch.mean(K(step)(Stoch.embed(value)))(start) == pytest.approx(expected)


def test_stages_are_equal_when_they_pay_alike_given_both_ends():
    draw = co.stage(Gauss.normal(R, var=1))
    sure, bet = draw >> co.stage(Gauss.id(R), 1), draw >> co.stage(Gauss.id(R), lambda y: y**2)
    hidden = co.stage(Gauss.normal(Plane, var=1)) >> co.stage(
        Gauss.affine(Plane, R, [1, 0]), lambda y: y[1] ** 2
    )
    assert sure == hidden
    assert sure != bet
    assert co.acts_like(sure, bet)
    assert not co.acts_like(sure, draw)
    assert sure.isclose(co.stage(Gauss.normal(R, var=1.0), 1))
    assert not bet.isclose(co.stage(Gauss.normal(R, var=1.0), 1))


def test_a_payoff_off_the_support_does_not_count():
    twins = co.stage(Gauss.normal(Plane, cov=[[1, 1], [1, 1]]))
    first, second = (twins >> co.stage(Gauss.id(Plane), lambda y, k=k: y[k] ** 2) for k in (0, 1))
    assert first == second


def test_a_stage_is_only_shorthand():
    move = Gauss.affine(R, R, 2, std=s)
    for power in 2, 3:
        pay = Stoch.embed(Euc.arrow(R @ R, R, lambda w, n=power: w[0] ** n + w[1] / 2))
        assert co.stage(move, lambda y, n=power: y**n, HALF) == co.optic(Gauss.graph(move), pay)
        assert co.acts_like(
            co.stage(move, lambda y, n=power: y**n, HALF), co.optic(Gauss.graph(move), pay)
        )
        assert co.stage(move, lambda y, n=power: y**n, 1) != co.optic(Gauss.graph(move), pay)


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda: Gauss.normal(Plane, cov=[[1, 2], [2, 1]]), co.ModelError, "eigenvalue -1"),
        (lambda: Gauss.normal(Plane, cov=[[0, 1], [1, 1]]), co.ModelError, "semidefinite"),
        (lambda: Gauss.normal(Plane, cov=[[1e9, 0], [0, -1e-9]]), co.ModelError, "semidefinite"),
        (lambda: Gauss.normal(Plane, cov=[[s, 2 * s], [2 * s, s]]), co.ModelError, "semidefinite"),
        (lambda: Gauss.normal(Plane, cov=[[1, 0], [0.5, 1]]), co.ModelError, "not symmetric"),
        (lambda: Gauss.normal(R, var=-1), co.ModelError, "semidefinite"),
        (lambda: Gauss.normal(R, std=-s), co.ModelError, "standard deviation"),
        (lambda: Gauss.normal(R, var=1 - s).subs(s=2), co.ModelError, "semidefinite"),
        (lambda: Gauss.normal(R, var=1, std=1), co.WiringError, "only one"),
        (lambda: Gauss.normal(R, 0.5, std=s), co.ModelError, "float stands beside"),
        (lambda: Gauss.normal(Plane, var=1)(()).var, co.WiringError, "use cov"),
        (lambda: Gauss.arrow(R, R, lambda y: y**2), co.WiringError, "not affine"),
        (lambda: Gauss.normal(R, var=0.5) == Gauss.normal(R), co.ModelError, "isclose"),
        (lambda: K(co.stage(Gauss.normal(R, var=1)))(sp.log)(()), co.ModelError, "no real value"),
        (lambda: K(co.stage(Gauss.normal(R, var=s)))(sp.atan), co.ModelError, "no closed form"),
        (lambda: co.policy(co.stage(Gauss.affine(R @ R, R, 1, 1)), abs), co.WiringError, "affine"),
    ],
)
def test_bad_input(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt()
