"""A Python function is never replaced by a different one."""

import itertools
import math
import numbers
import pickle
import random
from fractions import Fraction
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import Euc, Gauss, R, Set, verify

Plane = co.Space("Plane", 2)
k, t = sp.symbols("k t", positive=True)
LIMIT = 4321.5
AGENT = SimpleNamespace(type=2, is_poor=True)


def line(function):
    return Euc.arrow(R, R, function)


def has_formula(arrow):
    return not arrow.content.is_opaque


def forgiving(function, otherwise):
    def run(x):
        try:
            return function(x)
        except Exception:
            return otherwise(x)

    return run


class Tariff:
    def __init__(self, band):
        self.band = band

    def __call__(self, x):
        return 0 if sp.Max(abs(x - self.band), 1) == 1 else x


@pytest.mark.parametrize(
    ("function", "point"),
    [
        (forgiving(math.log, lambda x: -1e10), 4.0),
        (forgiving(lambda x: x**3, lambda x: 0.5), 2.0),
        (forgiving(np.log, lambda x: 0.5), 2.0),
        (forgiving(lambda x: 0 if x == math.pi**7 else x, lambda x: x), math.pi**7),
        (forgiving(lambda x: {math.pi**7: 0}.get(x, x), lambda x: x), math.pi**7),
        (forgiving(lambda x: x + (x * math.pi).is_integer(), lambda x: x), 7 / math.pi),
        (forgiving(lambda x: 0 if x > 10**6 else x, lambda x: x), 2e6),
        (forgiving(lambda x: 0 if 7 < x / math.pi**7 < 7.1 else x, lambda x: x), 21200.0),
        (lambda x: x if (x < math.pi**7) | (x > math.pi**7 + 1) else 0, 3021.0),
        (forgiving(lambda x: math.log(sp.exp(x) + 1), lambda x: x), 0.0),
        (lambda x: 0 if sp.Min(x, 10) == 10 else x, 20.0),
        (lambda x: 0 if sp.Max(x, -1e12) == -1e12 else x, -1e13),
        (lambda x: 0 if sp.Max(abs(x - LIMIT), 0.01) == 0.01 else x, LIMIT),
        (lambda x: 1 if sp.Max(abs(x), 1e-7) == 1e-7 else x, 1e-8),
        (lambda x: x if sp.Max(x - 900, 0) else -math.inf, 5.0),
        (lambda x: -math.inf if sp.Min(x, 900) == 900 else x, 1000.0),
        (lambda x: -5 if sp.log(x).is_real is False else sp.log(x), -1.0),
        (Tariff(987654), 987654.5),
        (lambda x: 0.5 * x if isinstance(x, float) else 0.25 * x, 8.0),
        (lambda x: 0 if isinstance(x, float) and 5 < x * x < 5.1 else x, 2.25),
        (lambda x: 0 if isinstance(x, numbers.Real) and 5 < x * x < 5.1 else x, 2.25),
        (lambda x: 1 if sp.floor(x / 1000) == 3 else x, 3500.0),
        (lambda x: x if sp.floor(x / 7) != 13 else 0, 92.0),
        (lambda x: {13: 1}.get(sp.floor(x / 7), x), 92.0),
        (lambda x: 0 if type(x) is float and 5 < x * x < 5.1 else x, 2.25),
        (lambda x: x if sp.floor(x * x - 5) else 0, 2.25),
        (lambda x: x if all([sp.Max(abs(x * x - 5) - 0.1, 0)]) else 0, 2.25),
        (lambda x: 0 if sp.floor(x * x - 5).is_zero else x, 2.25),
        (lambda x: 0 if sp.Max(abs(x * x - 5) - 0.1, 0).is_Integer else x, 2.25),
        (lambda x: 0 if sp.Max((x * x - 5) ** 2, 0.01).is_Number and x * x // 1 == 5 else x, 2.25),
        (numba.njit(lambda x: 2 * x), 4.0),
    ],
)
def test_no_branch_is_lost(function, point):
    assert line(function)(point) == pytest.approx(float(function(point)))
    assert not verify.is_equal(line(function), Euc.id(R)).proved


@pytest.mark.parametrize(
    "function",
    [
        lambda z: 1 if sp.Max(z[0], 0) == 0 else z[0],
        lambda z: 1 if sp.floor(z[0]) else 0,
        lambda z: 1 if (z[0] > 0) == (z[1] > 0) else 0,
        lambda z: (z[0] > 0) != (z[1] > 0),
    ],
)
def test_one_branch_does_not_pass_for_the_formula(function):
    arrow = Euc.arrow(R @ R, R, function)
    for point in (3, 3), (-3, 2), (0.5, -4):
        assert arrow(point) == function(point)


def test_a_branch_beside_a_parameter_or_a_numeric_arrow_is_seen():
    assert not has_formula(line(lambda x: k if sp.Min(x, 70) == 70 else k * x))
    assert not has_formula(line(lambda x: 0 if sp.Min(x, 70) == 70 else sp.Function("V")(x)))
    floor = Euc.numeric(R, R, math.floor)
    assert line(lambda x: 0 if sp.Min(x, 10) == 10 else floor(x))(20.0) == 0


@pytest.mark.parametrize(
    "function",
    [
        forgiving(lambda r: 0 if r == math.pi**7 else r, lambda r: r),
        lambda r: 0 if sp.Min(r, 1000) == 1000 else r,
        lambda r: 0 if isinstance(r, float) and r > 50 else r,
    ],
)
def test_set_proves_nothing_of_a_hidden_branch(function):
    arrow = Set.arrow(R, R, function)
    assert verify.is_equal(arrow, Set.id(R)).undecided
    for compare in arrow.__eq__, arrow.isclose:
        with pytest.raises(co.UndecidedError):
            compare(Set.id(R))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sp.cosh(x) ** 2 - sp.sinh(x) ** 2,
        lambda x: (x + 1) ** 2 - x**2,
        lambda x: sp.sin(x / 3) + sp.tan(Fraction(2, 7) * x),
        lambda x: sp.exp(-sp.exp(-x)),
        lambda x: sp.S.Half ** sp.floor(x),
        lambda x: sp.Piecewise((1, x <= Fraction(3, 10)), (sp.log(x), True)),
        lambda x: sp.sqrt(x) ** 2,
        lambda x: np.exp(-(x**2) - x**0.5),
        lambda x: np.exp(np.sin(x**0.5)),
        lambda x: np.array(np.square(x) + np.negative(x)),
        lambda x: sp.sqrt(k**2) * x ** (1 - t) / (1 - t),
        lambda x: sp.diff(sp.log(x) + x**2, x),
        lambda x: sp.integrate(x * t, (t, 0, 1)),
        lambda x: sp.besselj(2, x) + sp.gamma(x) + sp.Heaviside(x - 1),
        forgiving(lambda x: 0.5 * x, lambda x: 0),
        lambda x: sp.log(x) if k else x,
        lambda x: AGENT.type * sp.log(x) if AGENT.is_poor else x,
    ],
)
def test_rounding_and_overflow_cost_no_formula(function):
    assert has_formula(line(function))


@pytest.mark.parametrize(
    "test",
    [
        lambda x: (x > 0) & (x < 2),
        lambda x: ~((x <= 0) | (x >= 2)),
        lambda x: (x > 0) ^ (x >= 2),
        lambda x: sp.And(x > 0, sp.Not(x >= 2)),
        lambda x: sp.Gt(x, 0) & (x < 2),
        lambda x: sp.Piecewise((x, x < 2), (-1, True)) + 0 * x > 0,
    ],
)
def test_conditions_combine(test):
    arrow = line(lambda x: sp.Piecewise((5, test(x)), (x, True)))
    assert has_formula(arrow)
    assert [arrow(x) for x in (-1, 1, 3, -1.0, 1.0, 3.0)] == [-1, 5, 3] * 2


def test_sympys_calculus_sees_the_whole_formula():
    assert line(lambda x: sp.diff(sp.log(x) + x**2, x))(2.0) == 4.5
    assert line(lambda x: sp.integrate(x * t, (t, 0, 1)))(3.0) == 1.5


def noises():
    rng, own, ticks = np.random.default_rng(0), random.Random(0), itertools.count()
    yield lambda x: 0.9 * x + rng.normal()
    yield lambda x: x + own.choice([-1, 1])
    yield lambda x: max(0, x + rng.normal())
    yield lambda x: sp.exp(x) + np.random.default_rng().normal()
    yield lambda x: x + 1e-11 * np.random.normal()
    yield lambda x: x + next(ticks)


@pytest.mark.parametrize("function", list(noises()))
def test_two_answers_at_one_point_are_an_error_that_names_gauss(function):
    for attempt in (
        lambda: line(function),
        lambda: Gauss.arrow(R, R, function, var=1),
        lambda: co.stage(Euc.id(R), reward=function),
        lambda: Euc.numeric(R, R, function)(1.0),
    ):
        with pytest.raises(co.ModelError, match=r"gives .* and then .*Gauss\.arrow"):
            attempt()


def test_a_rare_draw_is_not_frozen():
    rng = np.random.default_rng(0)
    assert not has_formula(line(lambda x: x if rng.random() < 1 - 1e-9 else 0))


@pytest.mark.parametrize(
    ("function", "point"),
    [
        (lambda x: (x - 123456789.1) ** 2, 123456789.6),
        (lambda x: 3 * (x - 1e8) * (x - 1e8 - 1) + 0.5, 1e8 + 0.25),
        (lambda x: sp.exp(x - 1000.0), 1001.0),
        (lambda x: np.exp(-((x - 1e6) ** 2) / 2), 1e6 + 1),
        (lambda x: ((x - 1e9) / 3) ** 3, 1e9 + 2**-20),
        (lambda x: x / 10 <= 0.3, 3.0),
    ],
)
def test_floats_are_run_as_written(function, point):
    arrow = line(function)
    again, collapsed = pickle.loads(pickle.dumps(arrow)), Euc.collapse(Euc.id(R) >> arrow)
    assert has_formula(arrow)
    for each in arrow, again, collapsed, line(lambda x: arrow(x)):
        assert each(point) == pytest.approx(float(function(point)), rel=1e-14, abs=0)


def test_fixing_a_parameter_keeps_the_written_form():
    assert line(lambda x: sp.exp(x - k)).subs(k=1000.0)(1001.0) == pytest.approx(math.e)
    assert line(lambda x: x + 0 * k)(1.5) == 1.5


def test_a_quadratic_in_floats_is_still_a_matrix():
    cost = Euc.arrow(Plane, R, lambda z: (z[0] - z[1] + 0.5) ** 2)
    assert cost((1e9, 1e9 + 1)) == 0.25
    assert cost.content.matrix.tolist() == [[1, -1], [-1, 1]]


root = line(lambda x: np.sqrt(x) ** 2)


@pytest.mark.parametrize(
    "arrow",
    [
        root,
        line(lambda x: np.exp(np.log(x))),
        line(lambda x: x + sp.log(x) * (x - x) + 0 * np.log(x)),
        line(lambda x: root(x + 1) - 1),
        line(sp.log) >> line(sp.exp),
        Euc.collapse(line(sp.log) >> line(sp.exp)),
        line(lambda x: (x**k) ** (1 / k)).subs(k=Fraction(1, 2)),
    ],
)
def test_cancelling_keeps_the_domain(arrow):
    assert arrow(4) == 4
    for point in -4, -4.0:
        with pytest.raises(co.ModelError, match="no real value at -4"):
            arrow(point)
    assert arrow != Euc.id(R)
    assert not arrow.isclose(Euc.id(R))
    assert verify.is_equal(arrow, Euc.id(R)).refuted
    with pytest.raises(co.WiringError, match="not affine"):
        Gauss.embed(arrow)


def test_an_expectation_keeps_the_domain():
    step = co.stage(Gauss.affine(R, R, 1, var=1), reward=root)
    assert co.K(step)(lambda y: y**4)(1) == 1 + 10
    for point in -1, -1.0:
        with pytest.raises(co.ModelError, match="no real value"):
            co.K(step)(lambda y: y**4)(point)
    with pytest.raises(co.ModelError, match="no real value"):
        co.K(step)(root)(1)


@pytest.mark.parametrize("category", [Euc, Set])
def test_a_cancelled_pole_is_seen_by_the_verifier_alone(category):
    ratio, one = (category.arrow(R, R, f) for f in (lambda x: x / x, lambda x: 1))
    assert ratio == one
    assert list(verify.is_equal(ratio, one).witness.values()) == [0]


def test_conditions_that_hold_or_are_shared_change_nothing():
    assert root == line(lambda x: np.sqrt(4 * x) ** 2 / 4)
    assert line(sp.exp) >> root == line(sp.exp)
    assert line(sp.exp) >> line(sp.log) == Euc.id(R)
    assert line(sp.log) >> Euc.discard(R) == Euc.discard(R)
    guarded = line(lambda x: sp.Piecewise((np.sqrt(x) ** 2, x > 0), (x, True)))
    assert guarded(-1) == guarded(-1.0) == -1
    assert verify.is_equal(guarded, Euc.id(R)).proved


def test_only_formulas_show_closeness():
    assert line(lambda x: sp.exp((0.1 + 0.2) * x + 0.5)).isclose(
        line(lambda x: sp.exp(3 * x / 10 + sp.S.Half))
    )
    assert line(lambda x: sp.Max(0.1 * 3, x) ** 1.5).isclose(line(lambda x: sp.Max(0.3, x) ** 1.5))
    assert line(lambda x: sp.Max(x, -x)).isclose(line(abs))
    assert not line(lambda x: sp.Min(x, 5e9)).isclose(Euc.id(R))
    assert not line(lambda x: sp.exp(0.3001 * x)).isclose(line(lambda x: sp.exp(0.3 * x)))
    assert not line(math.log).isclose(line(math.log2))
    for capped in line(lambda x: min(x, 1e4)), line(lambda x: x + sp.exp(-((x**2 - 7e5) ** 2))):
        with pytest.raises(co.UndecidedError, match="sample points"):
            capped.isclose(Euc.id(R))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: line(math.log)(-1), "log has no real value at -1"),
        (lambda: line(lambda x: max(x, -9) ** 0.5)(-1), "not a number, at -1.0 in f"),
        (lambda: Euc.numeric(R, R, lambda x: [1, 2, 3], vectorised=True)(1), "vectorised"),
        (lambda: line(lambda x: sp.elliptic_f(x, 2) + sp.lerchphi(x, 2, 3))(0.5), "Euc.numeric"),
    ],
)
def test_errors_name_the_function(attempt, cause):
    with pytest.raises(co.ModelError, match=cause):
        attempt()


def test_a_slip_in_the_function_is_not_hidden():
    with pytest.raises(IndexError):
        Euc.arrow(Plane, R, lambda z: z[2])


CONSTANTS = st.sampled_from([1, 2, -3, 0.5, -0.1, Fraction(2, 3), 40, 1e3, 123456.7, -1e7])
UNARY = [abs, np.sin, np.tanh, np.sqrt, np.log, sp.atan, math.cos, lambda a: a**2, lambda a: -a]
BINARY = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / b,
    np.maximum,
    min,
]
BRANCHES = [
    lambda z, c, f, g: f(z) if z[0] > c else g(z),
    lambda z, c, f, g: f(z) if sp.Min(z[1], c).is_number and z[1] > c else g(z),
    lambda z, c, f, g: forgiving(lambda z: f(z) if z[0] < c else g(z), g)(z),
    lambda z, c, f, g: f(z) if isinstance(z[1], float) else g(z),
]


def grown(functions):
    return st.one_of(
        st.builds(lambda h, f: lambda z: h(f(z)), st.sampled_from(UNARY), functions),
        st.builds(
            lambda h, f, g: lambda z: h(f(z), g(z)), st.sampled_from(BINARY), functions, functions
        ),
        st.builds(
            lambda h, f, c: lambda z: h(f(z), c), st.sampled_from(BINARY), functions, CONSTANTS
        ),
        st.builds(
            lambda h, c, f, g: lambda z: h(z, c, f, g),
            st.sampled_from(BRANCHES),
            CONSTANTS,
            functions,
            functions,
        ),
    )


FUNCTIONS = st.recursive(st.sampled_from([lambda z: z[0], lambda z: z[1]]), grown, max_leaves=5)


@settings(max_examples=5 * settings().max_examples)
@given(FUNCTIONS, st.integers(0, 2**32))
def test_an_arrow_is_its_function(function, seed):
    arrow, rng = Euc.arrow(Plane, R, function), np.random.default_rng(seed)
    centres = rng.choice([0, 0, 0, 1e3, 123456.7, -1e7], (12, 2))
    points = centres + rng.normal(size=(12, 2)) * 10.0 ** rng.integers(-3, 5, (12, 2))
    for point in map(tuple, points.tolist()):
        try:
            with np.errstate(all="raise"):
                expected = float(function(point))
                nearby = [float(function(tuple(point * (1 + 1e-13 * s)))) for s in np.eye(2)]
        except (ArithmeticError, TypeError, ValueError):
            continue
        rounding = max(abs(x - expected) for x in nearby) + 1e-12
        assert arrow(point) == pytest.approx(expected, rel=1e-9, abs=rounding)


def test_tracing_leaves_sympys_truth_values_as_they_were():
    line(sp.log)
    truths = [k, sp.S.One, sp.S.Zero, sp.ImmutableMatrix([0]), sp.ImmutableMatrix([])]
    assert list(map(bool, truths)) == [True, True, False, True, False]
