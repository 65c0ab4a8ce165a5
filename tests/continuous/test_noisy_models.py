"""Gauss and Stoch models on a grid, in a family and in simulation, against their closed forms."""

import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats as st
import sympy as sp

import catoptics as co
from catoptics import Euc, Gauss, I, Mark, R, Stoch
from catoptics.dp.continuous import extend, interpolate

Job, Stop = co.Finite("Job", ["idle", "employed"]), co.Finite("Stop", ["no", "yes"])
HIRE, WAGE = np.array([[0.5, 0.5], [0.1, 0.9]]), {"idle": 0.25, "employed": 1.0}
hire = Mark.from_matrix(Job, Job, HIRE)
WALK = co.stage(
    Gauss.affine(R @ R, R, 1, 1, std=0.3), cost=Euc.quadratic(R @ R, 1, 1), discount=0.5
)
# P = 1 + P / (2 + P), and the noise adds P var β / (1 - β).
CURVATURE, LEVEL = math.sqrt(2), math.sqrt(2) * 0.09

# Brock and Mirman's model, in which the share αβ = 0.27 of output is kept.
grow = Stoch.arrow(R @ R, R, lambda p, e: e * (p[0] * p[1]) ** 0.3, noise=st.lognorm(0.2))
GROWTH = co.stage(grow, lambda p: sp.log(p[0] * (1 - p[1])), 0.9)

# Wealth halves, and the wage is added. Its value is 4/3 of wealth, plus a number for each job.
earn = Stoch.arrow((R @ Job) @ R, R @ Job, lambda p: (p[0][0] / 2 + WAGE[p[0][1]], p[0][1]))
JOBS = co.stage(earn, lambda p: p[0][0] - p[1] ** 2) >> co.stage(
    Stoch.id(R) @ Stoch.embed(hire), discount=0.5
)
JOB_VALUES = np.linalg.solve(np.eye(2) - HIRE / 2, np.array([0.25, 1]) * 2 / 3)


def test_a_gauss_model_is_discretised():
    finite = co.discretise(WALK, np.linspace(-4, 4, 161), np.linspace(-2, 2, 81), edge="clamp")
    found = extend(co.solve(finite))
    assert found.value(0.77) == pytest.approx(CURVATURE * 0.77**2 + LEVEL, abs=3e-3)
    assert found.policy(1.0) == pytest.approx(1 - math.sqrt(2), abs=0.03)
    assert 1e-4 < found.residual < 1e-2


def test_a_finite_factor_needs_no_axis():
    found = extend(co.solve(co.discretise(JOBS, [0, 1, 3], [-1, 0, 1])))
    family = lambda w, x: w[0] * x[0] + w[1 + (x[1] == "employed")]  # noqa: E731
    samples = [(0, "idle"), (1, "employed"), (2, "idle")]
    fit = co.fitted_value_iteration(JOBS, family, [0, 0, 0], samples=samples, actions=[0, 1])
    for best in found, fit:
        assert [best.value((1.5, job)) for job in Job] == pytest.approx(2 + JOB_VALUES)
        assert (best.policy((1.5, "idle")), best.residual < 1e-8) == (0, True)


def test_a_finite_action_stops_a_search():
    """An offer is uniform, and is taken if it beats `r = β E max(offer, r) = β (1 + r²) / 2`."""
    offer = Stoch.arrow(R @ Stop, R, lambda _, e: e, noise=st.uniform())
    step = co.stage(offer, lambda p: p[0] * (p[1] == "yes"), lambda p: 0.8 * (p[1] == "no"))
    found = extend(co.solve(co.discretise(step, np.linspace(0, 1, 101))))
    assert found.value(0.1) == pytest.approx(0.5, abs=5e-3)
    assert [found.policy(0.45), found.policy(0.55)] == ["no", "yes"]
    runs = co.simulate(step, found.policy, start=0.1, steps=40, episodes=2000, seed=0)
    assert all(run.ended and run.actions[-1] == "yes" and run.states[-2] > 0.49 for run in runs)
    assert runs.totals.mean() == pytest.approx(0.5, abs=0.015)


def test_an_edge_judges_each_outcome():
    coin = Stoch.arrow(R @ R, R, lambda p, e: p[0] + p[1] * e, noise=([-1, 1], [0.5, 0.5]))
    step = co.stage(coin, lambda p: abs(p[1]))
    ruin = co.discretise(step, range(1, 6), [1], edge="end")
    assert interpolate(co.solve(ruin).value)(2) == pytest.approx(2 * (6 - 2))
    runs = co.simulate(ruin, lambda _: 1.0, start=2.0, steps=500, episodes=500, seed=0)
    assert all(run.ended for run in runs)
    assert runs.totals.mean() == pytest.approx(8, abs=1)
    kept = co.discretise(step, range(3), [0, 1], edge="illegal")
    assert list(kept.dom.forward) == [(0, 0), (1, 0), (1, 1), (2, 0)]
    with pytest.raises(co.ModelError, match=r"leads to -1\.0, outside"):
        co.discretise(step, range(3), [0, 1])


def test_a_fit_finds_the_growth_model():
    fit = co.fitted_value_iteration(
        GROWTH,
        lambda w, y: w[0] + w[1] * sp.log(y),
        [0, 1],
        states=[0.5, 1, 2],
        actions=np.linspace(0.01, 0.99, 99),
    )
    assert (fit.parameters[1], fit.policy(1.3)) == pytest.approx((1 / 0.73, 0.27))
    assert fit.residual < 1e-7


def test_the_residual_shows_the_error_of_the_quadrature():
    step = co.stage(Gauss.affine(R @ R, R, 0, 0, std=1)) >> co.stage(Gauss.id(R), abs, 0.5)
    fit = co.fitted_value_iteration(step, lambda w, _: w[0], [0], states=[0], actions=[0])
    error = abs(fit.value(0) - 2 * math.sqrt(2 / math.pi)) / 2
    assert 0.01 < error / 2 < fit.residual < 2 * error


def test_runs_have_the_law_and_the_value():
    best = co.solve(WALK)
    runs = co.simulate(WALK, best.policy, start=1.0, steps=30, episodes=10_000, seed=0)
    assert runs.totals.mean() == pytest.approx(CURVATURE + LEVEL, abs=0.01)
    last = [run.states[-1] for run in runs[:2000]]
    assert st.kstest(last, st.norm(0, 0.3 / (1 - (2 - 2**0.5) ** 2) ** 0.5).cdf).pvalue > 0.01
    run = runs[7]
    assert run.rewards == pytest.approx(np.square(run.states[:-1]) + np.square(run.actions))
    again = co.simulate(WALK, best.policy, start=1.0, steps=30, episodes=10_000, seed=0)
    assert np.array_equal(runs.totals, again.totals)


def test_a_gauss_model_runs_under_any_policy():
    run = co.simulate(WALK, lambda x: -(max(x, 0) ** 2), start=0.5, steps=1, seed=0)
    assert (run.actions, run.total, run.times.tolist()) == ([-0.25], 0.3125, [0, 1])
    shaky = Gauss.affine(R, R, 0, std=2)
    runs = co.simulate(WALK, shaky, start=0, steps=1, episodes=4000, seed=0)
    assert runs.totals.mean() == pytest.approx(4, abs=0.3)


def test_a_plan_runs_to_its_terminal_value():
    plan = co.solve_horizon([WALK] * 3, lambda x: 20 * x**2)
    runs = co.simulate(plan, start=2.0, episodes=10_000, seed=0)
    assert runs.totals.mean() == pytest.approx(plan[0].value(2.0), abs=0.03)
    double = Euc.affine(R, R, 2)
    periods = [double, (co.stage(Euc.affine(R @ R, R, 1, 1)), lambda _: 5), co.stage(double, 1)]
    run = co.simulate(periods, start=1)
    assert (run.states, run.actions, run.total) == ([1, 2, 7, 14], [(), 5, ()], 1)
    assert co.simulate(periods, start=1, steps=0).states == [1]


def test_the_ways_to_start():
    def starts(start, episodes):
        runs = co.simulate(JOBS, lambda _: 0, start=start, steps=2, episodes=episodes, seed=0)
        return [run.states[0] for run in runs]

    two = [(1, "idle"), (2, "employed")]
    assert (starts(two, 2), starts([1, "idle"], 2)) == (two, two[:1] * 2)
    assert starts({two[0]: 0.25, two[1]: 0.75}, 2000).count(two[0]) == pytest.approx(500, abs=70)
    drawn = Stoch.arrow(I, R @ Job, lambda _, e: (e, "idle"), noise=st.expon())
    assert np.mean([wealth for wealth, _ in starts(drawn, 2000)]) == pytest.approx(1, abs=0.1)
    chain = co.discretise(JOBS, [0, 1, 3], [0])
    jobs = [job for _, job in starts(co.stationary(chain, lambda _: 0.0), 2000)]
    assert jobs.count("idle") / 2000 == pytest.approx(1 / 6, abs=0.03)
    table = co.simulate(JOBS, lambda _: 0, start=two, steps=2, episodes=2, seed=0).columns()
    assert (list(table["period"]), table["state"][2]) == ([0, 1, 0, 1], two[1])


def test_a_noisy_arrow_is_drawn_as_one_box():
    shock = Stoch.arrow(R, R, lambda y, e: y * e, "yield", noise=st.lognorm(0.2))
    picture = co.draw(co.stage(shock @ Stoch.embed(hire.named("hire")), discount=0.9)).tikz
    assert [word in picture for word in ("yield", "hire", "Job", "noise")] == [1, 1, 1, 0]


def forbidding(pair):
    return -math.inf if pair[1] > 0 else 0


@pytest.mark.parametrize(
    ("process", "start", "cause"),
    [
        ((GROWTH,), 1, "needs a policy"),
        ((GROWTH, lambda _: 2), 1, r"reward has no finite value at state 1\.0.*period 0"),
        ((GROWTH, sp.sqrt), -1, r"policy has no finite value at state -1\.0"),
        ((GROWTH, lambda _: sp.Symbol("s")), 1, "free symbols"),
        ((GROWTH, Stoch.id(Job)), 1, "no policy for"),
        ((GROWTH, lambda _: 0.5), [1, 2], "episodes=2"),
        ((GROWTH, lambda _: 0.5), {1: 0.5}, "sum to"),
        ((GROWTH, lambda _: 0.5), pd.Series([0.5, 0.5]), "could be the states"),
        ((GROWTH, lambda _: 0.5), math.nan, "the start"),
        ((JOBS, lambda _: 0), (1, "retired"), "not an element"),
        ((co.stage(Euc.affine(R @ R, R, 1, 1), forbidding), abs), 1, "illegal"),
        ((Euc.copy(R),), 1, "no loop"),
        (([Euc.id(R), Stoch.id(Job)],), 1, "does not end where"),
    ],
)
def test_bad_simulations(process, start, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        co.simulate(*process, start=start, steps=2)
