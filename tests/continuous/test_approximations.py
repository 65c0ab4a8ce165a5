import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Euc, K, R
from catoptics.dp.continuous import extend, interpolate
from catoptics.examples.gridworld import gridworld
from catoptics.models.grids import Grid

seeds = st.integers(0, 10**6).map(np.random.default_rng)
Plane = co.Space("Plane", 2)
SHIFT = Euc.affine(R @ R, R, 1, 1)
REGULATOR = co.stage(SHIFT, cost=Euc.quadratic(R @ R, 1, 1), discount=0.5)
CLIMB = co.stage(SHIFT, reward=lambda xa: xa[1], discount=0.5)


@given(seeds, st.integers(1, 4))
def test_a_point_is_the_mean_of_its_corners(random, size):
    axes = [random.uniform(-1, 1, random.integers(2, 6)) for _ in range(size)]
    grid = Grid(co.Space("X", size), axes)
    points = np.array([[*random.uniform(a.min(), a.max(), 9), a.min(), a.max()] for a in axes])
    corners, weights = grid.barycentric(points)
    assert weights.min() >= 0
    assert weights.sum(axis=1) == pytest.approx(1)
    assert (grid.points(corners) * weights).sum(axis=2) == pytest.approx(points)
    assert [grid.index(label) for label in grid] == list(range(len(grid)))


def test_k_is_kept_on_affine_values():
    turn = Euc.arrow(Plane @ R, Plane, lambda xa: (sp.sin(xa[0][1] + xa[1]), xa[0][0] * xa[1]))
    step = co.stage(turn, lambda xa: xa[0][0] ** 2, lambda xa: 1 / (2 + xa[1])) >> co.stage(
        Euc.affine(Plane, Plane, np.eye(2) / 2), lambda x: math.exp(x[1]), 0.9
    )
    finite = co.discretise(step, [[-1, -0.1, 0.3, 1], np.linspace(-1, 1, 3)], [-1, 0.5])

    def value(x):
        return 3 * x[0] - x[1] + 1

    ours, theirs = K(finite)(value), K(step)(value)
    for pair in finite.dom.forward:
        assert ours(pair) == pytest.approx(theirs(pair))


def test_the_regulator_is_approached_at_second_order():
    def error(count):
        axis = np.linspace(-2, 2, count)
        best = extend(co.solve(co.discretise(REGULATOR, axis, axis / 2, edge="clamp")))
        assert best.policy(1.234) == pytest.approx((1 - 2**0.5) * 1.234, abs=4 / count)
        return best.value(1.234) - 2**0.5 * 1.234**2

    assert 0 < error(201) < error(21) / 30


@pytest.mark.parametrize(("edge", "value"), [("clamp", 2), ("illegal", 0), ("end", 1)])
def test_the_edge(edge, value):
    best = co.solve(co.discretise(CLIMB, [0, 1, 2], [0, 1], edge=edge))
    assert best.value(2) == pytest.approx(value)
    assert extend(best).value(1.5) == pytest.approx((value + 1 + value / 2) / 2)


def test_rounding_does_not_leave_the_grid():
    step = co.stage(Euc.arrow(R @ R, R, lambda xa: 0.1 * 3 + 0 * xa[0]), 1, 0.5)
    assert co.solve(co.discretise(step, np.arange(4) / 10, [0])).value(0.1 * 3) == pytest.approx(2)


@pytest.mark.parametrize("legal", [lambda x, a: a <= x, lambda x, a: -1 < a <= x])
def test_no_function_sees_an_illegal_pair(legal):
    step = co.stage(Euc.affine(R @ R, R, 1, -1), lambda xa: math.sqrt(xa[0] - xa[1]) + 9 * xa[1], 0)
    best = co.solve(co.discretise(step, [0, 1, 2], [0, 1, 2], legal=legal))
    assert best.values == pytest.approx([0, 9, 18])
    assert extend(best).policy(1.99) == 1


def test_an_infinite_cost_is_not_legal():
    step = co.stage(SHIFT, cost=lambda xa: sp.Piecewise((1, xa[0] + xa[1] <= 1), (sp.oo, True)))
    assert list(co.discretise(step, [0, 1], [0, 1]).dom.forward) == [(0, 0), (0, 1), (1, 0)]


def test_a_period_looks_ahead_to_the_next():
    finite = co.discretise(REGULATOR, np.linspace(-2, 2, 41), np.arange(-9, 9) / 9, edge="clamp")
    first, last = map(extend, co.solve_horizon([finite] * 2))
    assert (first.policy(1), last.policy(1)) == pytest.approx((-1 / 3, 0))
    idle = interpolate(co.evaluate(finite, lambda x: 0).value)
    assert idle(0.05) == pytest.approx(0.01)


@pytest.mark.parametrize(
    "family",
    [
        lambda w, x: w[0] * x**2 + w[1],
        lambda w, x: sp.exp(w[0]) * x**2 + w[1],
        lambda w, x: w[0] * math.pow(x, 2) + w[1],
    ],
)
def test_a_family_that_holds_the_value_finds_it(family):
    fit = co.fitted_value_iteration(
        REGULATOR, family, [0, 0], samples=[-1, 0, 0.5, 1], actions=np.linspace(-1, 1, 401)
    )
    assert fit.value(3) == pytest.approx(9 * 2**0.5, rel=1e-4)
    assert fit.policy(2) == pytest.approx(2 - 2 * 2**0.5, abs=0.005)
    assert fit.residual < 1e-4


def test_a_poor_family_shows_its_residual():
    fit = co.fitted_value_iteration(REGULATOR, lambda w, x: w[0], [0], states=[0, 2], actions=[0])
    assert (fit.parameters, fit.residual) == (pytest.approx((4,)), pytest.approx(2))


@pytest.mark.parametrize(("discount", "cause"), [(0.9, "diverges"), (5 / 6 + 1e-6, "not settled")])
def test_the_example_of_tsitsiklis_and_van_roy_diverges(discount, cause):
    """Both states lead to 2, so each fit multiplies the slope by 6/5 of the discount."""
    step = co.stage(Euc.affine(R @ R, R, 0, 0, offset=2), discount=discount)
    with pytest.raises(co.ConvergenceError, match=cause):
        co.fitted_value_iteration(
            step, lambda w, x: w[0] * x, [1], states=[1, 2], actions=[0], max_iterations=500
        )


def test_an_unsettled_fit_is_kept():
    """After n steps from 0, the value of 1 for ever at a discount of a half is 2 - 2 / 2ⁿ."""
    step = co.stage(SHIFT, 1, 0.5)
    options = {"states": [0, 1], "actions": [0]}
    with pytest.raises(co.ConvergenceError, match="not settled in 3 steps") as caught:
        co.fitted_value_iteration(step, lambda w, x: w[0], [0], max_iterations=3, **options)
    assert caught.value.best.parameters == pytest.approx((1.75,))
    assert (
        co.fitted_value_iteration(step, lambda w, x: w[0], [0], tol=0.3, **options).iterations == 3
    )


@given(seeds)
def test_fitting_a_table_is_value_iteration(random):
    """With one parameter for each state that can be reached, the projection is the identity."""
    costs, start = random.normal(size=(2, 2)), random.normal(size=2)
    goes = Euc.affine(R @ R, R, 0, 1)
    cost = Euc.numeric(R @ R, R, lambda xa: costs[round(xa[0]), round(xa[1])])
    step = co.stage(goes, cost=cost, discount=0.5)
    fit = co.fitted_value_iteration(
        step, lambda w, x: w[0] + w[1] * x, start, states=[0, 1], actions=[0, 1], tol=1e-12
    )
    values = np.zeros(2)
    for _ in range(60):
        values = (costs + values / 2).min(axis=1)
    assert [fit.value(0), fit.value(1)] == pytest.approx(values, abs=1e-9)
    assert fit.policy(1) == (costs + values / 2)[1].argmin()


@pytest.mark.parametrize("where", [{"states": [0, 1]}, {"samples": [1, 0]}])
def test_a_fit_that_is_exact_at_its_samples_has_a_residual_between_them(where):
    step = co.stage(SHIFT, lambda xa: xa[0] ** 2, 0.5)
    fit = co.fitted_value_iteration(step, lambda w, x: w[0] * x, [0], actions=[0], **where)
    assert fit.residual == pytest.approx(1 / 4)  # The value 2x has the backup x² + x.
    assert repr(fit) == "<Fit on R, residual 0.25, no error bound>"


def test_a_grid_has_a_residual_between_its_points():
    step = co.stage(SHIFT, cost=lambda xa: xa[0] ** 2, discount=0.5)
    best = co.solve(co.discretise(step, [0, 1, 4], [0]))
    assert extend(best).residual == pytest.approx(3**2 / 4)  # A chord's height above x².
    both = co.solve(co.product(discretised(CLIMB), discretised(CLIMB)))
    for shown in repr(best), best._repr_html_(), repr(both):
        assert "for the finite model, none for the continuous one" in shown
    assert repr(extend(best)) == "<Approximation on R, residual 2.2, no error bound>"


def test_errors_that_cancel_in_the_middle_of_a_cell_are_seen():
    stay = Euc.arrow(Plane @ R, Plane, lambda xa: xa[0])
    step = co.stage(stay, lambda xa: xa[0][0] ** 2 - xa[0][1] ** 2, 0.5)
    assert 0.2 < extend(co.solve(co.discretise(step, [[0, 1], [0, 1]], [0]))).residual <= 1 / 4


def test_the_residual_is_infinite_where_no_action_is_legal():
    finite = co.discretise(CLIMB, [0, 1], [0, -1], legal=lambda x, a: x + a == 0)
    assert extend(co.solve(finite)).residual == math.inf


def test_a_forbidden_end_is_avoided_between_grid_points():
    finite = co.discretise(CLIMB, [0, 1, 2, 3], [0, 0.5, 1], edge="clamp")
    [last] = map(extend, co.solve_horizon([finite], [0, 0, 0, -math.inf]))
    assert [last.policy(x) for x in (0.75, 1.25, 1.5, 1.75)] == [1, 0.5, 0.5, 0]
    assert (last.value(2), last.value(2.5)) == (0, -math.inf)


def test_a_discount_above_1_is_right_or_refused():
    step = co.stage(SHIFT, 1, 1.5)
    ending = co.solve(co.discretise(step, [0, 1, 2], [1], edge="end"))
    assert ending.values == pytest.approx([1 + 1.5 + 1.5**2, 1 + 1.5, 1])
    assert co.solve_horizon([discretised(step)] * 2)[0].value(0) == pytest.approx(2.5)
    with pytest.raises(co.NoValueError):
        co.solve(discretised(step))
    with pytest.raises(co.ModelError, match=r"1\.5 at state 0\.0.*discretise"):  # -2 is a fixpoint.
        co.fitted_value_iteration(step, lambda w, x: w[0], [-2], states=[0], actions=[0])
    step >>= co.stage(Euc.id(R), discount=0.5)
    fit = co.fitted_value_iteration(step, lambda w, x: w[0], [0], states=[0], actions=[0])
    assert fit.value(0) == pytest.approx(4)


def test_without_a_discount_the_start_does_not_stay_in_the_fit():
    step = co.stage(Euc.affine(R @ R, R, 0.5, 0), reward=lambda xa: xa[0])
    fit = co.fitted_value_iteration(
        step, lambda w, x: w[0] + w[1] * x, [5, 0], states=[1, 2], actions=[0]
    )
    assert fit.parameters == pytest.approx((0, 2), abs=1e-6)


def test_a_discretised_model_takes_a_name():
    assert str(co.discretise(CLIMB, [0], [0], name="ladder")) == "ladder"


def test_an_approximation_can_be_pickled():
    copy = pickle.loads(pickle.dumps(extend(solved("clamp"))))
    assert (copy.value(0.5), copy.policy(0.5), copy.residual) == pytest.approx((2, 1, 0), abs=1e-9)


def test_a_fit_does_not_wait_for_numba():
    program = (
        "import sys, catoptics as co;"
        "step = co.stage(co.Euc.affine(co.R @ co.R, co.R, 1, 1), 1, 0);"
        "co.fitted_value_iteration(step, lambda w, x: w[0], [0], states=[0], actions=[0]);"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def halving():
    return co.stage(co.Mark.id(discretised(CLIMB).cod.forward), discount=0.5)


def solved(edge):
    return co.solve(co.discretise(CLIMB, [0, 1], [0, 1], edge=edge))


def fit(family=lambda w, x: w[0], start=(0,), **options):
    return co.fitted_value_iteration(CLIMB, family, start, actions=[0], **options)


def discretised(step):
    return co.discretise(step, [0, 1], [0, 1], edge="clamp")


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: solved(None), r"state 1.0, action 1.0 leads to 2.0, outside the grid \[0, 1\]"),
        (lambda: solved("wrap"), "must be one of"),
        (lambda: extend(solved("end")).value(1.5), "outside the grid"),
        (lambda: solved("end").value(0.5), "not an element"),
        (lambda: extend(co.solve(REGULATOR)), "discretise"),
        (lambda: co.discretise(CLIMB, [[0, 1], [0, 1]], [0]), "2 axes"),
        (lambda: co.discretise(CLIMB, [0, math.nan], [0]), "NaN"),
        (lambda: co.discretise(CLIMB, 10, [0]), "list of values"),
        (lambda: co.discretise(CLIMB, [0, 1], [1], edge="illegal"), "1.0 has no legal action"),
        (lambda: co.discretise(CLIMB, [0, 1], [1], legal=lambda x, a: False), "legal"),
        (lambda: co.discretise(CLIMB, np.arange(1e5), np.arange(1e5)), "the limit is"),
        (lambda: discretised(co.stage(SHIFT, lambda xa: sp.log(xa[0] - xa[1]))), "legal="),
        (lambda: discretised(co.stage(SHIFT, discount=lambda xa: 3 * xa[0])), "outside"),
        (lambda: discretised(co.stage(SHIFT, cost=lambda xa: sp.log(xa[0]))), "the cost has no"),
        (lambda: co.discretise(CLIMB, [0], []), "actions needs a list"),
        (lambda: co.discretise(CLIMB, [0], [0], legal=lambda xa: True), "a state and an action"),
        (lambda: extend(solved("clamp")).value(math.nan), "nan is outside"),
        (lambda: solved("end").value(None), "not an element"),
        (lambda: extend(co.solve(discretised(CLIMB) >> halving())), "composite"),
        (lambda: discretised(co.stage(SHIFT, sp.Symbol("u"))), "subs"),
        (lambda: discretised(gridworld()), "over Euc"),
        (
            lambda: discretised(
                co.optic(Euc.graph(SHIFT), Euc.arrow((R @ R) @ R, R, lambda w: sp.Max(w[1], 0)))
            ),
            "not affine",
        ),
        (lambda: fit(), "states="),
        (lambda: fit(samples=3), "list of states"),
        (lambda: fit(lambda x: x, states=[0]), "the parameters and a state"),
        (lambda: fit(lambda w, x: w[1], states=[0]), "start has 1"),
        (lambda: fit(lambda w, x: w[0] * sp.Symbol("k"), states=[0]), "free symbols"),
        (lambda: fit(lambda w, x: sp.sqrt(w[0]), states=[0]), "no finite slope"),
        (lambda: fit(states=[0], max_iterations=0), "max_iterations"),
        (lambda: fit(lambda w, x: w[0] * sp.log(x), states=[2]).policy(-1), "at state -1.0"),
        (lambda: fit(start=0, states=[0]), "each parameter"),
        (lambda: fit(lambda w, x: w[0] + sp.log(x), states=[0, 1]), "at state 0.0"),
    ],
)
def test_bad_input(attempt, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        attempt()
