"""Stoch's arrows, against the textbook moments of each law and SciPy's adaptive quadrature."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.stats as st
import sympy as sp

import catoptics as co
from catoptics import Euc, Gauss, I, K, Mark, R, Stoch, shocks

Job = co.Finite("Job", ["idle", "employed"])
Level = co.Finite("Level", [2, 0, 1])
half = Fraction(1, 2)
hire = Mark.from_matrix(Job, Job, [[half, half], [Fraction(1, 10), Fraction(9, 10)]])
s, x = sp.symbols("s x", positive=True)


def draw(law):
    return Stoch.arrow(I, R, lambda _, e: e, noise=law)


LAWS = [
    st.norm(1, 2),
    st.norm,
    st.lognorm(0.4, scale=2),
    st.uniform(-1, 3),
    st.beta(0.5, 2),
    st.gamma(3, scale=0.5),
    st.t(6),
    st.truncnorm(-1, 2),
    st.triang(0.3),
    st.poisson(3),
    st.binom(7, 0.3, loc=-2),
    st.poisson(1e5),
    st.rv_discrete(values=([0.5, 2.25], [0.25, 0.75])),
]


@pytest.mark.parametrize("law", LAWS)
def test_moments_and_draws_are_the_laws(law):
    measure = draw(law)(())
    mean, std = float(law.mean()), float(law.std())
    assert float(measure.mean) == pytest.approx(mean, rel=1e-6, abs=1e-9)
    assert float(measure.expect(lambda e: (e - mean) ** 2)) == pytest.approx(std**2, rel=1e-5)
    sample = np.array(measure.sample(0, 4000))
    assert abs(sample.mean() - mean) < 4 * std / 4000**0.5
    assert sample.std() == pytest.approx(std, rel=0.1)


def test_the_newer_interface_of_scipy_serves_too():
    measure = draw(st.Normal(mu=1, sigma=2))(())
    assert measure.expect(lambda e: e**2) == pytest.approx(5)
    assert np.std(measure.sample(1, 4000)) == pytest.approx(2, rel=0.1)


def test_a_kink_is_integrated_accurately():
    call = draw(st.norm())(()).expect(lambda e: sp.Max(e - 0.3, 0))
    assert call == pytest.approx(st.norm.pdf(0.3) - 0.3 * st.norm.sf(0.3), rel=1e-6)


@pytest.mark.parametrize(("law", "power"), [(st.cauchy(), 2), (st.cauchy(), 1), (st.pareto(1), 1)])
def test_an_infinite_mean_is_refused(law, power):
    with pytest.raises(co.ConvergenceError, match="may be infinite"):
        draw(law)(()).expect(lambda e: e**power)


def test_the_tail_of_a_discrete_law_counts():
    assert draw(st.geom(0.5))(()).expect(lambda k: 1.9**k) == pytest.approx(19)
    tilted = draw(st.poisson(3))(()).expect(lambda k: sp.exp(3 * k))
    assert tilted == pytest.approx(math.exp(3 * math.expm1(3)))
    tilted = draw(st.binom(100, 0.1))(()).expect(lambda k: 9**k)
    assert tilted == pytest.approx(1.8**100)
    with pytest.raises(co.ConvergenceError, match="may be infinite"):
        draw(st.geom(0.5))(()).expect(lambda k: 2**k)
    with pytest.raises(co.LimitError, match="zipf"):
        draw(st.zipf(6))(()).expect(lambda k: k**5)


@pytest.mark.parametrize("law", [st.norm(), st.lognorm(2), st.t(5)])
@pytest.mark.parametrize(
    ("event", "low", "high"),
    [
        (lambda e: e > 0.3, 0.3, np.inf),
        (lambda e: sp.And(e > 0.001, e < 0.007), 0.001, 0.007),
        (lambda e: abs(e - 0.604) < 1e-5, 0.60399, 0.60401),
        (lambda e: (e - 0.604) ** 2 < 1e-10, 0.60399, 0.60401),
    ],
)
def test_an_event_has_its_chance_however_narrow(law, event, low, high):
    chance = draw(law)(()).expect(lambda e: sp.Piecewise((1, event(e)), (0, True)))
    assert chance == pytest.approx(law.cdf(high) - law.cdf(low), rel=1e-6)


def test_a_jump_that_no_formula_shows_is_refused():
    with pytest.raises(co.ConvergenceError, match="jumps"):
        draw(st.norm())(()).expect(lambda e: sp.floor(3 * e + 0.1))


def test_many_outcomes_are_no_obstacle():
    wide = [(np.arange(300), np.full(300, 1 / 300)), st.t(30)]
    assert Stoch.arrow(I, R, lambda _, e: sum(e), noise=wide)(()).mean == pytest.approx(149.5)


def test_a_label_may_depend_on_the_noise():
    Sign = co.Finite("Sign", [False, True])
    signs = Stoch.arrow(R, Sign, lambda y, e: y + e > 0, noise=st.norm())(1).sample(0, 2000)
    assert np.mean(signs) == pytest.approx(st.norm.cdf(1), abs=0.03)
    climb = Stoch.arrow(Level, Level, lambda k, e: k + e, noise=([0, 1], [half, half]))
    assert climb(1).expect(lambda k: [10, 20, 30][k]) == 25
    with pytest.raises(co.ModelError, match=r"3\.0, which is not an element of Level"):
        climb(2).expect(lambda k: [10, 20, 30][k])
    capped = Stoch.arrow(Level, Level, lambda k: sp.Min(k + 1, 2))
    assert capped(2).expect(lambda k: s * k) == 2 * s


def test_closed_forms_keep_their_symbols():
    grow = Stoch.arrow(R, R, lambda k, e: sp.exp(s * e) * k**half, noise=st.norm())
    assert grow(x).expect(lambda y: y**2) == x * sp.exp(2 * s**2)
    assert grow(x).expect(sp.log).expand() == sp.log(x) / 2
    assert grow(x).expect(lambda y: y * sp.log(y)).subs(x, 1) == s**2 * sp.exp(s**2 / 2)
    scaled = Stoch.arrow(R, R, lambda k, e: k * e, noise=st.uniform(1, 2))
    assert scaled(x).expect(lambda y: y**2) == 13 * x**2 / 3
    coin = Stoch.arrow(R, R, lambda k, e: k + e, noise=([0, s], [half, half]))
    assert coin(x).expect(sp.sqrt) == (sp.sqrt(x) + sp.sqrt(x + s)) / 2


def test_a_list_of_laws_is_independent_draws():
    both = Stoch.arrow(I, R, lambda _, e: e[0] * e[1], noise=[st.norm(2), ([1, 3], [half, half])])
    assert (both(()).mean, both(()).expect(lambda y: y**2)) == (4, 25)
    normal = st.multivariate_normal([0, 1], [[2, 1], [1, 3]])
    assert Stoch.arrow(I, R, lambda _, e: e[0] * e[1], noise=normal)(()).mean == pytest.approx(1)


def test_labels_of_any_kind_stand_beside_numbers():
    wage = {"idle": half, "employed": 2}
    earn = Stoch.arrow(R @ Job, R @ Job, lambda p: (p[0] + wage[p[1]], p[1]))
    period = Stoch.id(R) @ Stoch.embed(hire) >> earn
    assert period((1, "idle")).expect(lambda p: p[0]) == 1 + Fraction(5, 4)
    step = co.stage(period, reward=lambda p: p[0] if p[1] == "employed" else 0, discount=half)
    assert K(step)(lambda p: p[0])((x, "employed")) == x + (x + Fraction(37, 20)) / 2
    jobs = [job for _, job in period((0, "employed")).sample(0, 2000)]
    assert jobs.count("idle") / 2000 == pytest.approx(0.1, abs=0.03)
    table = Stoch.arrow(Level, R, lambda level: [10, 20, 30][level])
    assert [table(level).mean for level in Level] == [30, 10, 20]


def test_the_embeddings_are_functors():
    jitter, square = Gauss.arrow(R, R, lambda y: 2 * y, var=1), Euc.arrow(R, R, lambda y: y**2)
    for f in hire, jitter, square:
        assert Stoch.embed(f >> f) == Stoch.embed(f) >> Stoch.embed(f)
        assert Stoch.embed(f @ f) == Stoch.embed(f) @ Stoch.embed(f)
        assert Stoch.embed(f >> f) != Stoch.embed(f)
    assert Stoch.embed(jitter) == Stoch.arrow(R, R, lambda y, e: 2 * y + e, noise=st.norm())


def test_equality_is_never_guessed():
    flat = draw(st.uniform())
    assert flat == draw(st.uniform(0, 1)) != draw(st.expon())
    assert draw(([0, 1], [1 / (1 + s), s / (1 + s)])) == draw(
        ([0, 1], [1 - s / (1 + s), s / (1 + s)])
    )
    assert draw(([0, 1], [1 / (1 + s), s / (1 + s)])) != draw(([0, 1], [half, half]))
    assert draw(st.poisson(3)) == draw(st.poisson(mu=3))
    with pytest.raises(co.UndecidedError):  # One law, under two names.
        assert draw(st.expon()) == draw(st.gamma(1))
    with pytest.raises(co.UndecidedError):  # They are equal, by a symmetry that is not seen.
        assert flat == flat >> Stoch.arrow(R, R, lambda u: 1 - u)


def test_a_linear_quadratic_model_in_stoch_is_a_regulator():
    def model(move):
        return co.stage(move, cost=lambda p: p[0] ** 2 + p[1] ** 2, discount=0.9)

    ours = model(Stoch.arrow(R @ R, R, lambda p, e: p[0] + p[1] + e, noise=st.norm(0, 2)))
    theirs = model(Gauss.affine(R @ R, R, 1, 1, std=2))
    assert co.solve(ours).value(1.0) == pytest.approx(co.solve(theirs).value(1.0))


def test_an_arrow_pickles():
    arrow = draw(st.gamma(2)) @ Stoch.embed(hire)
    assert pickle.loads(pickle.dumps(arrow)) == arrow


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda: draw(st.gamma), co.WiringError, r"gamma\(a\)"),
        (lambda: draw(st.norm(0, -1)), co.ModelError, "no law norm"),
        (lambda: draw(st.norm([0, 1])), co.WiringError, "several laws"),
        (lambda: draw(st.dirichlet([1, 2])), co.WiringError, "noise is a law"),
        (lambda: draw(st.Normal), co.WiringError, "family of laws"),
        (lambda: Stoch.arrow(Level, Level, lambda k: k + 1)(2).mean, co.ModelError, "3.0"),
        (lambda: draw(0.1), co.WiringError, "noise is a law"),
        (lambda: draw(([0, 1], [0.5, 0.4])), co.ModelError, "sum to 0.9"),
        (lambda: draw(([0, 1, 2], [0.5, 0.5])), co.ModelError, "shape"),
        (lambda: Stoch.arrow(R, R, lambda y: y, noise=st.norm()), co.WiringError, "the noise"),
        (lambda: Stoch.embed(hire)("retired"), co.ModelError, "not an element"),
        (lambda: Stoch.id(Level)(7), co.ModelError, "not an element"),
        (lambda: Stoch.arrow(Level, Level, lambda k: k + 1)(2).sample(0), co.ModelError, "3.0"),
        (lambda: Stoch.embed(hire)("idle").mean, co.WiringError, "no means"),
        (lambda: draw(st.norm())(()).expect(sp.sqrt), co.ModelError, "no real value"),
        (lambda: Euc.id(R @ Job), co.WiringError, "Stoch holds"),
        (lambda: shocks.rouwenhorst(5, rho=1, std=0.1), co.ModelError, "rho"),
        (lambda: shocks.tauchen(5, rho=0.5, std=0), co.ModelError, "std"),
        (lambda: shocks.tauchen(0, rho=0.5, std=1), co.ModelError, "number of states"),
    ],
)
def test_bad_input(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt()


@pytest.mark.parametrize(("states", "rho"), [(2, 0.3), (7, 0.99), (10, -0.5)])
def test_rouwenhorst_has_the_moments_of_the_process(states, rho):
    chain = shocks.rouwenhorst(states, rho=rho, std=0.2, mean=1)
    points, rows = np.array(list(chain.dom)), Mark.matrix(chain).array()
    assert rows @ points == pytest.approx(1 + rho * (points - 1))
    assert rows @ points**2 - (rows @ points) ** 2 == pytest.approx(0.04)


def test_tauchen_rounds_the_process():
    chain = shocks.tauchen(5, rho=0.6, std=0.8, width=2, of=math.exp)
    assert list(chain.dom) == pytest.approx(np.exp([-2, -1, 0, 1, 2]))
    row = list(chain(math.exp(1)).values())
    assert row == pytest.approx(np.diff(st.norm(0.6, 0.8).cdf([-99, -1.5, -0.5, 0.5, 1.5, 99])))
