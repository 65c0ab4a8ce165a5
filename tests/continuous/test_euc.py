import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import catoptics as co
from catoptics import Euc, Gauss, I, K, R
from catoptics.dp.continuous import euler, linearise, propagator
from catoptics.optics.construction import representative
from catoptics.optics.equivalence import certificate

HALF = Fraction(1, 2)
Plane = co.Space("Plane", 2)
t, k = sp.symbols("t k", positive=True)


def line(function):
    return Euc.arrow(R, R, function)


def test_numbers_decide_the_arithmetic():
    third = line(lambda x: x / 3)
    assert [third(1), third(t), third(1.5)] == [Fraction(1, 3), t / 3, 0.5]
    assert [type(third(x)) for x in (1, 1.0)] == [Fraction, float]
    assert line(sp.log)(2) == sp.log(2)
    assert line(lambda x: 0.5 * x)(t) == 0.5 * t


def test_a_float_survives_compiling_to_the_last_bit():
    assert line(lambda x: (0.1 + 0.2) * x)(1.0) == 0.1 + 0.2


def test_composites_route_each_coordinate():
    turn = Euc.affine(Plane, Plane, [[0, -1], [1, 0]], offset=[1, 0])
    spread = Euc.arrow(R, Plane, lambda x: (x, x**2))
    whole = Euc.swap(Plane, R) >> spread @ turn >> Euc.id(Plane) @ (turn >> Euc.copy(Plane))
    assert whole(((2, 3), 5)) == ((5, 25), ((-1, -2), (-1, -2)))
    assert (Euc.discard(Plane) @ spread)((np.array([1, 2]), 3)) == ((), (3, 9))


def test_blocks_of_a_quadratic():
    cost = Euc.quadratic(Plane @ R, [[1, 2], [0, 3]], 5, cross=[7, 0], vector=[0, 1, 0], constant=4)

    def by_hand(pair):
        (x, y), a = pair
        return x**2 + 2 * x * y + 3 * y**2 + 5 * a**2 + 14 * x * a + y + 4

    assert cost == Euc.arrow(Plane @ R, R, by_hand)
    assert cost(((1, 2), 3)) == by_hand(((1, 2), 3))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 7 if x == 0 else x,
        lambda x: max(x, 1),
        lambda x: math.exp(x),
        lambda x: 1 if x else 2,
        lambda x: {0: 5}.get(x, 1),
        lambda x: np.exp(x) + np.sqrt(x) * np.float64(2),
        lambda x: np.clip(x, 1, 1.5),
        lambda x: x % 2 + x // 2,
        lambda x: 3 * (x > 1),
        lambda x: np.array([1.0, 2.0]) @ (x * np.ones(2)),
    ],
)
def test_a_function_that_looks_at_its_number_keeps_every_branch(function):
    assert [line(function)(x) for x in (0, 2)] == pytest.approx([function(0.0), function(2.0)])


def test_numpys_functions_have_formulas_too():
    assert (
        line(lambda x: np.maximum(np.sin(x), 0) - np.int64(1) / x)(t)
        == sp.Max(sp.sin(t), 0) - 1 / t
    )
    assert Euc.arrow(Plane, Plane, lambda z: np.array([[1, 2], [3, 4]]) @ z - z[0] * np.arange(2))(
        (t, 0)
    ) == (t, 2 * t)


def test_floats_are_read_into_the_same_matrices_as_fractions():
    def cost(half):
        return lambda z: 3 - (z[0] - half) * (2 * z[1] + 1) / 4 + (1 - z[1]) ** 2 - z[0]

    assert Euc.arrow(Plane, R, cost(0.5)).isclose(Euc.arrow(Plane, R, cost(HALF)))
    assert Euc.arrow(Plane, Plane, lambda z: (0.5 * z[0] * z[1], 1))((2, 3)) == (3, 1)
    assert line(lambda x: 0.5 if x == 0 else 0.25 * x)(0) == 0.5


def test_numeric_arrows_run_inside_formulas():
    floor = Euc.numeric(R, R, np.floor, vectorised=True)
    assert line(lambda x: floor(2 * x) + x)(1.75) == 4.75
    assert line(lambda x: floor(2 * x) + x)(Fraction(7, 4)) == 4.75


@pytest.mark.parametrize(
    ("one", "two", "verdict"),
    [
        (lambda x: (x**2 - 1) / (x - 1), lambda x: x + 1, True),
        (lambda x: sp.sin(2 * x), lambda x: 2 * sp.sin(x) * sp.cos(x), True),
        (lambda x: sp.Max(x, -x), abs, True),
        (lambda x: (x + k) ** 3, lambda x: x**3 + 3 * k * x * (x + k) + k**3, True),
        (lambda x: sp.log(x**2), lambda x: 2 * sp.log(x), False),
        (lambda x: x**3, lambda x: x**3 + Fraction(1, 10**30), False),
        (lambda x: k * x, lambda x: x, False),
    ],
)
def test_equality_where_it_is_decided(one, two, verdict):
    assert (line(one) == line(two)) is verdict


def test_equality_raises_where_it_is_not():
    sine = Euc.numeric(R, R, math.sin)
    assert sine >> Euc.copy(R) == Euc.copy(R) >> sine @ sine
    with pytest.raises(co.UndecidedError, match="no formula"):
        _ = sine == line(sp.sin)
    with pytest.raises(co.UndecidedError):
        _ = co.stage(sine) == co.stage(line(sp.sin))
    with pytest.raises(co.UndecidedError, match="sample points"):
        sine.isclose(line(sp.sin))
    assert sine.isclose(sine)
    assert not sine.isclose(line(sp.cos))


def test_floats_need_isclose():
    tenth = line(lambda x: 0.1 * x)
    with pytest.raises(co.ModelError, match="isclose"):
        _ = tenth == tenth
    assert (tenth >> tenth).isclose(line(lambda x: x / 100))
    assert not (tenth >> tenth).isclose(line(lambda x: x / 101))
    assert co.stage(tenth, sp.exp, 0.5).isclose(co.stage(line(lambda x: x / 10), sp.exp, HALF))
    assert not co.stage(tenth, sp.exp, 0.5).isclose(co.stage(tenth, sp.exp, 0.6))


def test_the_equal_pair_of_optics():
    Memory = co.Space("Memory", 3)
    long = co.optic(
        Euc.arrow(R, Memory @ R, lambda x: ((sp.sin(x), sp.cos(x), x), 2 * x)),
        Euc.arrow(Memory @ R, R, lambda w: (w[0][0] ** 2 + w[0][1] ** 2) * w[0][2] ** 2 + w[1] / 2),
    )
    short = co.optic(
        Euc.arrow(R, R @ R, lambda x: (x**2, 2 * x)), Euc.arrow(R @ R, R, lambda w: w[0] + w[1] / 2)
    )
    assert long == short == co.stage(line(lambda x: 2 * x), lambda x: x**2, HALF)
    assert certificate(long).starts_at(long)


def test_the_unequal_pair_with_one_k():
    put = Euc.arrow(R @ R, R, lambda w: w[0] ** 2)
    stay, move = (co.optic(Euc.graph(get), put) for get in (Euc.id(R), line(lambda x: x + 1)))
    assert stay != move
    assert co.acts_like(stay, move)
    assert K(stay)(sp.Function("V"))(t) == K(move)(sp.Function("V"))(t) == t**2


def test_k_is_the_bellman_update():
    f, u, v, pi = map(sp.Function, ["f", "u", "v", "pi"])
    step = co.stage(Euc.arrow(R @ R, R, lambda xa: f(*xa)), lambda xa: u(*xa), k)
    loop = co.policy(step, pi) >> step
    assert K(loop)(v)(t) == K(loop)(line(v))(t) == u(t, pi(t)) + k * v(f(t, pi(t)))


def test_a_discount_may_depend_on_the_state():
    step = co.stage(line(lambda x: x + 1), reward=3, discount=lambda x: 1 / (1 + x**2))
    assert K(step >> step)(lambda x: x)(1) == 3 + HALF * (3 + Fraction(3, 5))


def test_a_long_composite_needs_no_recursion():
    step = chain = co.stage(line(lambda x: x + 1), reward=sp.sin, discount=0.5)
    for _ in range(1200):
        chain >>= step
    expected = sum(math.sin(n) / 2**n for n in range(60))
    assert K(chain)(Euc.id(R))(0.0) == pytest.approx(expected)


def test_subs_is_checked_like_a_new_arrow():
    step = co.stage(line(lambda x: k * x), cost=lambda x: t * x**2, discount=k)
    assert step.symbols == {k, t}
    fixed = step.subs(k=HALF, t=3)
    assert fixed == co.stage(line(lambda x: x / 2), cost=lambda x: 3 * x**2, discount=HALF)
    assert fixed.sense is step.sense
    assert step.subs(k=0.5, t=3).isclose(fixed)
    with pytest.raises(co.ModelError, match="outside"):
        step.subs(k=3)
    with pytest.raises(co.ModelError, match="float stands beside"):
        step.subs(k=0.5)


def test_a_used_arrow_pickles():
    step = co.stage(line(sp.sin) >> Euc.numeric(R, R, math.floor), sp.exp, 0.5)
    forward = representative(step).forward
    expected = forward(4.0), K(step)(abs)(4.0)
    copy = pickle.loads(pickle.dumps(step))
    assert (representative(copy).forward(4.0), K(copy)(abs)(4.0)) == expected


def test_calculus_against_the_harmonic_oscillator():
    spring = Euc.arrow(Plane @ R, Plane, lambda xa: (xa[0][1], xa[1] - xa[0][0]))
    expected = 2 - math.cos(3), math.sin(3)
    assert propagator(spring, 3)(((1, 0), 2)) == pytest.approx(expected, abs=1e-9)
    assert euler(spring, k)(((1, 0), 2)) == (1, k)
    assert linearise(line(lambda x: x**3), at=k) == line(lambda x: 3 * k**2 * x - 2 * k**3)


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda: line(sp.log)(-1), co.ModelError, "no real value at -1"),
        (lambda: line(sp.log)(-1.0), co.ModelError, "no real value"),
        (lambda: line(lambda x: 1 / x)(0), co.ModelError, "no real value"),
        (lambda: line(lambda x: (x, x)), co.ModelError, "not an element of R"),
        (lambda: line(lambda x: "x"), co.ModelError, "needs one number"),
        (lambda: line(lambda x: 0.5 * k * x), co.ModelError, "float stands beside"),
        (lambda: line(lambda x: k * x)(0.5), co.ModelError, "float stands beside"),
        (lambda: co.stage(line(lambda x: k * x), discount=0.5), co.ModelError, "float stands"),
        (lambda: co.stage(Euc.id(R @ R), lambda x, a: x), co.WiringError, "one tuple"),
        (lambda: co.stage(Euc.id(R), cost=lambda x: (x, x)), co.ModelError, r"in the cost, \(<num"),
        (lambda: K(co.stage(Euc.id(R)))(None), co.ModelError, "given as the value"),
        (lambda: co.stage(Euc.id(R), discount="1"), co.ModelError, "given as the discount"),
        (lambda: linearise(line(sp.sqrt), at=0), co.ModelError, "no derivative at 0"),
        (lambda: linearise(line(sp.log), at=-1), co.ModelError, "no real value at -1"),
        (lambda: propagator(Euc.affine(R @ R, R, 1, 1), t), co.ModelError, "fix t with subs"),
        (lambda: Gauss.normal(Plane, var=np.eye(2)), co.ModelError, "as cov="),
        (lambda: Gauss.normal(R, std=1e200), co.ModelError, "inf entry .* variance of N"),
        (lambda: line(3), co.WiringError, "needs a function"),
        (lambda: Euc.id(Plane)((1, 2, 3)), co.ModelError, "2 coordinates"),
        (lambda: Euc.id(co.Finite("Bit", [0, 1])), co.WiringError, "Bit is not one"),
        (lambda: Euc.affine(Plane, R, [[1], [2]]), co.ModelError, r"needs shape \(1, 2\)"),
        (lambda: Euc.affine(Plane, R, [1, math.nan]), co.ModelError, "NaN"),
        (lambda: Euc.affine(Plane, R, 1, 2), co.WiringError, "one for each factor"),
        (lambda: Euc.id(Plane) >> Euc.id(co.Space("Plane", 3)), co.WiringError, "dimension 3"),
        (lambda: co.stage(Euc.id(R)) >> co.stage(Gauss.id(R)), co.WiringError, "same categories"),
        (lambda: co.stage(Euc.id(R), discount=2.5), co.ModelError, "outside"),
        (lambda: co.stage(Euc.id(R), reward=[1, 2]), co.WiringError, "number or a function"),
        (lambda: co.stage(Euc.id(I), reward=Euc.id(R)), co.WiringError, "I -> R"),
        (lambda: linearise(line(abs), at=0), co.ModelError, "no derivative"),
        (lambda: linearise(line(lambda x: sp.Max(x, 1)), at=1), co.ModelError, "no derivative"),
        (lambda: linearise(line(math.exp), at=0), co.ModelError, "no formula"),
        (lambda: euler(Euc.id(R), 1), co.WiringError, "no vector field"),
        (
            lambda: propagator(Euc.arrow(R @ R, R, lambda xa: xa[0] ** 2), 2)((1, 0)),
            co.ConvergenceError,
            "past t = 1",
        ),
    ],
)
def test_bad_input(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt()


def test_a_propagator_follows_a_long_path_and_names_one_that_leaves_the_domain():
    cubic = Euc.arrow(R @ R, R, lambda xa: -(xa[0] ** 3))
    assert propagator(cubic, 1000)((10, 0)) == pytest.approx(2000.01**-0.5, 1e-9)
    gompertz = Euc.arrow(R @ R, R, lambda xa: -xa[0] * sp.log(xa[0]))
    assert propagator(gompertz, 50)((9, 0)) == pytest.approx(1, 1e-9)
    draining = Euc.arrow(R @ R, R, lambda xa: -1 - sp.sqrt(xa[0]))
    for start in 1.0, -1.0:
        with pytest.raises(co.ModelError, match=rf"no finite value on the path from \({start}"):
            propagator(draining, 2)((start, 0))
