"""Solving on a grid, against closed forms and values computed on 30,000 points or more."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

import catoptics as co
from catoptics import Euc, Gauss, R, Stoch, between
from catoptics.examples.growth import AFFORDABLE, growth
from catoptics.examples.income_fluctuation import LABOUR, Assets, Spend, household
from catoptics.examples.life_cycle import age_profiles, life_cycle
from catoptics.semantics.grids.conditions import derived

CASES = json.loads((Path(__file__).parents[1] / "data/continuous_choice.json").read_text())
ALL = between(0, lambda x: x)
UNIT = np.linspace(0, 1, 60)


def cubic(points, top=200):
    return top * np.linspace(0, 1, points) ** 3


def error(function, name, key="consumption"):
    [states] = CASES[name]["parameters"].values()
    return np.abs(np.array(list(map(function, states))) / CASES[name]["values"][key] - 1).max()


def income_error(spent):
    case, labour = CASES["income_fluctuation"], list(LABOUR.dom)
    assets, rows = (case["parameters"][key] for key in ("at_assets", "at_income_index"))
    found = [[spent((a, labour[k])) for a in assets] for k in rows]
    return np.abs(np.array(found) / case["values"]["consumption"] - 1).max()


def cake(utility=sp.log, discount=0.9, growth=1):
    keep = Euc.arrow(R @ R, R, lambda p: growth * (p[0] - p[1]))
    return co.stage(keep, lambda p: utility(p[1]), discount)


@pytest.fixture(scope="module")
def saver():
    step, budget = household()
    return step, budget, co.solve(step, states=cubic(500), actions=budget)


def test_income_fluctuation_converges_at_second_order(saver):
    step, budget, best = saver
    rough, fine = (co.solve(step, states=cubic(n), actions=budget) for n in (100, 2500))
    assert best.method.startswith("endogenous grids")
    assert income_error(fine.policy) < 2e-5 < income_error(best.policy) < 2e-4
    assert income_error(rough.policy) > 5 * income_error(best.policy)
    assert rough.residual > 10 * best.residual > 0
    assert np.median(rough.euler_errors) > 10 * np.median(best.euler_errors) > 0
    wealth = co.stationary(best.chain).total(lambda x: x[0])
    assert wealth == pytest.approx(CASES["income_fluctuation"]["values"]["mean_assets"], rel=1e-3)


@pytest.mark.parametrize(
    ("spent", "most"),
    [(lambda cash, a: cash - a, lambda cash: cash), (lambda cash, a: (1 - a) * cash, lambda _: 1)],
)
def test_the_action_may_be_saving_or_a_share_in_a_single_stage(saver, spent, most):
    def cash(x):
        return 1.02 * x[0] + x[1]

    X = Assets @ LABOUR.dom
    save = Stoch.arrow(X @ Spend, X, lambda p: (cash(p[0]) - spent(cash(p[0]), p[1]), p[0][1]))
    move = save >> Stoch.id(Assets) @ Stoch.embed(LABOUR)
    step = co.stage(move, cost=lambda p: 1 / spent(cash(p[0]), p[1]), discount=0.96)
    best = co.solve(step, states=cubic(500), actions=between(0, lambda x: most(cash(x))))
    for x in (0, min(LABOUR.dom)), (3.3, 1):
        assert spent(cash(x), best.policy(x)) == pytest.approx(saver[2].policy(x), rel=1e-7)
        assert best.value(x) == pytest.approx(-saver[2].value(x), rel=1e-7)


@pytest.mark.parametrize(
    "solver",
    [co.value_iteration, co.policy_iteration, co.modified_policy_iteration, co.q_value_iteration],
)
@pytest.mark.parametrize(("log", "accuracy"), [(sp.log, 1e-7), (np.vectorize(math.log), 3e-3)])
def test_the_named_algorithms_run_on_both_methods(solver, log, accuracy):
    keep = Euc.arrow(R @ R, R, lambda p: (p[0] - p[1]) ** 0.5)
    step = co.stage(keep, lambda p: log(p[1]), 0.4)
    best = solver(step, states=np.geomspace(0.01, 1, 25), actions=ALL)
    assert best.policy(0.5) == pytest.approx(0.8 * 0.5, rel=accuracy)
    assert best.method.startswith("endogenous" if log is sp.log else "global search")


def test_the_search_agrees_with_endogenous_grids(saver):
    step, _, best = saver
    clipped = between(0, lambda x: sp.Min(1.02 * x[0] + x[1], 99))
    found = co.solve(step, states=cubic(60), actions=clipped, start=best)
    assert found.method == "global search, since the model uses Min, and is not known to be concave"
    assert income_error(found.policy) < 5e-3
    assert found.value((2, 1)) == pytest.approx(best.value((2, 1)), rel=1e-4)
    assert found.euler_errors is None


def test_two_finite_factors_with_a_discount_that_depends_on_both(saver):
    """The patient, who stay so, are the plain household."""
    Kind = co.Finite("Kind", ["patient", "hasty", "young"])
    grown = {"patient": "patient", "hasty": "hasty", "young": "hasty"}
    X = Kind @ Assets @ LABOUR.dom

    def cash(x):
        return 1.02 * x[0][1] + (x[1] if x[0][0] == "patient" else 0.2)

    def discount(x):
        return 0.9 if x[0][0] == "hasty" and x[1] > 2 else 0.96

    save = Stoch.arrow(X @ Spend, X, lambda p: ((grown[p[0][0][0]], cash(p[0]) - p[1]), p[0][1]))
    wait = co.stage(Stoch.id(Kind @ Assets) @ Stoch.embed(LABOUR), discount=discount)
    step = co.stage(save, lambda p: -1 / p[1]) >> wait
    best = co.solve(step, states=cubic(500), actions=between(0, cash))
    assert best.method.startswith("endogenous")
    assert best.policy((("patient", 2), 1)) == pytest.approx(saver[2].policy((2, 1)))


def test_the_life_cycle():
    plan, case = life_cycle(), CASES["life_cycle"]
    at, labour = case["parameters"], list(plan[0].policy.dom.right)
    states = [[(a, labour[k]) for a in at["at_assets"]] for k in at["at_z_index"]]
    found = [[list(map(plan[t].policy, row)) for row in states] for t in at["at_t"]]
    assert np.abs(np.array(found) / case["values"]["consumption"] - 1).max() < 3e-4
    cohorts = (co.distribution_after(plan, start=(0, 1), steps=t) for t in at["at_ages"])
    wealth = [cohort.total(lambda x: x[0]) for cohort in cohorts]
    assert wealth == pytest.approx(case["values"]["mean_assets"], rel=2e-3)
    assert age_profiles(plan)["assets"][at["at_ages"]] == pytest.approx(wealth, rel=0.05)
    totals = [run.total for run in co.simulate(plan, start=(0, 1), episodes=1000, seed=0)]
    assert abs(np.mean(totals) - plan[0].value((0, 1))) < 4 * np.std(totals) / 1000**0.5


def test_stochastic_growth():
    best = co.solve(growth(), states=np.linspace(0.1, 15, 500), actions=AFFORDABLE)
    assert best.method.startswith("endogenous") and error(best.policy, "growth_crra") < 3e-4


@pytest.mark.parametrize(("least", "edge"), [(0, None), (0.05, "extrapolate")])
def test_cake_eating(least, edge):
    step = cake(lambda c: c**-0.5 / -0.5, 0.96)
    best = co.solve(step, states=np.linspace(least, 2.5, 500), actions=ALL, edge=edge)
    assert error(best.policy, "cake_eating") < 1e-6
    assert error(best.value, "cake_eating", "value") < 1e-6


def test_values_stay_accurate_beside_a_steep_pole():
    best = co.solve(cake(lambda c: c**-19 / -19, 0.96), states=10 * UNIT, actions=ALL)
    for x in 0.05, 1:
        assert best.value(x) == pytest.approx((1 - 0.96**0.05) ** -20 * x**-19 / -19, rel=1e-3)


def test_the_natural_borrowing_limit():
    """The reference is the same household, with its assets measured from that limit."""
    (step, _), least = household(), min(LABOUR.dom)
    limit, X = -least / 0.02, Assets @ LABOUR.dom
    budget = between(0, lambda x: 1.02 * x[0] + x[1] - limit)
    best = co.solve(step, states=limit + cubic(100, 300), actions=budget)
    save = Stoch.arrow(X @ Spend, X, lambda p: (1.02 * p[0][0] + p[0][1] - least - p[1], p[0][1]))
    moved = co.stage(save >> Stoch.id(Assets) @ Stoch.embed(LABOUR), lambda p: -1 / p[1], 0.96)
    budget = between(0, lambda x: 1.02 * x[0] + x[1] - least)
    same = co.solve(moved, states=cubic(400, 300), actions=budget)
    assert best.value((0, 1)) == pytest.approx(same.value((-limit, 1)), rel=2e-4)


def test_a_buffer_stock_whose_permanent_shock_scales_the_discount():
    """Carroll's normalised model, against his method. Its fat tail passes the top of any grid."""
    scores, weights = np.polynomial.hermite_e.hermegauss(15)
    growth, weights = 1.01 * np.exp(0.1 * scores - 0.005), weights / weights.sum()
    saved, cash, spent = cubic(400, 100), np.array([0, 1e3]), np.array([0, 1e3])
    for _ in range(300):
        later = growth * np.interp(1.03 * saved[:, None] / growth + 1, cash, spent)
        now = (0.96 * 1.03 * later**-2 @ weights) ** -0.5
        cash, spent = np.append(0, saved + now), np.append(0, now)

    shock = scipy.stats.lognorm(0.1, scale=1.01 * math.exp(-0.005))
    save = Stoch.arrow(R @ R, R @ R, lambda p, e: (p[0] - p[1], e), noise=shock)
    earn = Stoch.arrow(R @ R, R, lambda p: 1.03 * p[0] / p[1] + 1)
    step = co.stage(save, lambda p: -1 / p[1]) >> co.stage(earn, discount=lambda p: 0.96 / p[1])
    best = co.solve(step, states=cubic(100, 20), actions=ALL)
    assert best.policy(3) == pytest.approx(np.interp(3, cash, spent), rel=2e-3)


def two_technologies():
    def produce(p):
        return sp.Max((p[0] - p[1]) ** 0.4, 3 * sp.Max(p[0] - p[1] - 0.4, 0) ** 0.4)

    return co.stage(Stoch.arrow(R @ R, R, produce), lambda p: sp.log(p[1]), 0.9)


def test_a_problem_that_is_not_concave_is_searched():
    best = co.solve(two_technologies(), states=np.linspace(0, 4, 500), actions=ALL)
    assert error(best.policy, "two_technologies") < 1e-3
    assert error(best.value, "two_technologies", "value") < 1e-5


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (cake(lambda c: c**2), "concave in the action"),
        (cake(lambda c: c), "concave in the action"),
        (cake(lambda c: -((c - 0.3) ** 2)), "rise with the state"),
        (cake() >> co.stage(Euc.arrow(R, R, lambda k: k**2)), "next state is not shown concave"),
        (cake() >> co.stage(Euc.id(R), lambda k: k**2), "concave in the action"),
        (cake(lambda c: -((c - 2) ** 5)), "base of a power"),
        (
            cake() >> co.stage(Euc.arrow(R, R, lambda k: k - 1e-9 / (k - 0.3123) ** 2)),
            "next state is not shown concave",
        ),
    ],
)
def test_endogenous_grids_need_a_proof_even_on_five_points(step, reason):
    plan = co.solve_horizon(
        [step] * 2, states=np.linspace(0.1, 1, 5), actions=ALL, edge="extrapolate"
    )
    assert plan[0].method.startswith("global search") and reason in plan[1].method


@given(st.floats(1.1, 6), st.floats(0.5, 0.99), st.floats(0.95, 1))
@settings(max_examples=10)
def test_a_cake_of_any_calibration(aversion, discount, growth):
    kept = (discount * growth ** (1 - aversion)) ** (1 / aversion)
    if kept < 0.999:
        step = cake(lambda c: c ** (1 - aversion) / (1 - aversion), discount, growth)
        best = co.solve(step, states=UNIT, actions=ALL)
        assert best.policy(0.7) == pytest.approx(0.7 * (1 - kept), rel=1e-5)


def test_a_new_calibration_derives_nothing_and_a_changed_range_is_noticed():
    co.solve(household(0.011)[0], states=cubic(30), actions=household(0.011)[1])
    misses, (step, _), limit = derived.cache_info().misses, household(0.012), [0]
    budget = between(0, lambda x: 1.012 * x[0] + x[1] - limit[0])
    assert co.solve(step, states=cubic(30), actions=budget).policy((0, min(LABOUR.dom))) > 0.32
    assert derived.cache_info().misses == misses
    limit[0] = 0.125
    assert co.solve(step, states=cubic(30), actions=budget).policy((0, min(LABOUR.dom))) < 0.21


def test_a_first_order_condition_that_no_formula_inverts():
    """With the state as capital, the steady state has `β f'(k) = 1`."""
    output = lambda k: k**0.3 + 0.9 * k  # noqa: E731
    step = co.stage(Euc.affine(R @ R, R, 0, 1), lambda p: sp.log(output(p[0]) - p[1]), 0.95)
    best = co.solve(step, states=np.linspace(0.5, 5, 90), actions=between(0, output))
    steady = ((1 / 0.95 - 0.9) / 0.3) ** (-1 / 0.7)
    assert best.method.startswith("endogenous")
    assert best.policy(steady) == pytest.approx(steady, rel=1e-4)


@pytest.mark.parametrize("log", [sp.log, lambda c: sp.log(sp.Max(c, 0))])
def test_a_terminal_value(log):
    step = cake(log)
    plan = co.solve_horizon([step] * 3, lambda x: 2 * log(x), states=UNIT**2, actions=ALL)
    weights = [1 + 0.9 + 0.81 + 2 * 0.729, 1 + 0.9 + 2 * 0.81, 1 + 2 * 0.9]
    assert [period.policy(0.8) for period in plan] == pytest.approx(0.8 / np.array(weights), 1e-3)
    run = co.simulate(plan, start=0.8)
    assert run.total == pytest.approx(plan[0].value(0.8), rel=1e-5)


def test_a_cap_on_saving_that_binds_on_the_whole_grid():
    capped, line = between(lambda x: 0.7 * x, lambda x: x), np.linspace(5, 10, 30)
    [last] = co.solve_horizon([cake()], lambda x: 50 * sp.log(x), states=line, actions=capped)
    assert last.value(7.1) == pytest.approx(math.log(0.7 * 7.1) + 45 * math.log(0.3 * 7.1))


def test_a_terminal_value_may_forbid_debt():
    step = co.stage(Euc.arrow(R @ R, R, lambda p: p[0] + 1 - p[1]), lambda p: sp.log(p[1]), 0.9)
    plan = co.solve_horizon(
        [step] * 3,
        lambda x: 0 if x >= 0 else -np.inf,
        states=np.linspace(-2, 3, 51),
        actions=between(0, lambda x: x + 3),
    )
    assert plan[0].policy(0) == pytest.approx(3 / 2.71, rel=1e-3)


def test_a_plan_whose_states_differ_can_be_run():
    X = R @ LABOUR.dom
    retire = Stoch.arrow(X @ R, R, lambda p: p[0][0] + p[0][1] - p[1])
    rest = Stoch.arrow(R @ R, R, lambda p: p[0] - p[1])
    steps = [co.stage(move, lambda p: sp.log(p[1]), 0.5) for move in (retire, rest)]
    plan = co.solve_horizon(steps, states=9 * UNIT, actions=[between(0, sum), ALL])
    assert co.simulate(plan, start=(2, 1)).actions == pytest.approx([2, 1])
    cohort = co.distribution_after(plan, start=(2, 1), steps=1)
    assert cohort.total(lambda x: x) == pytest.approx(1)
    with pytest.raises(co.ModelError, match=r"the start \(10, 1\) is outside the grid"):
        co.distribution_after(plan, start=(10, 1), steps=1)


def test_evaluating_a_policy(saver):
    """Half of a cake that shrinks by a tenth pays `x / 2`, and leaves `0.45 x`."""
    step = cake(lambda c: c**2, 0.5, 0.9)
    found = co.evaluate(step, lambda x: x / 2, states=UNIT)
    assert found.value(0.8) == pytest.approx(0.16 / (1 - 0.5 * 0.45**2))
    with pytest.raises(co.ModelError, match="outside the grid"):
        co.evaluate(step, lambda x: x / 2, states=POSITIVE)
    bold = co.evaluate(
        co.policy(step, lambda x: x / 2) >> step, states=POSITIVE, edge="extrapolate"
    )
    assert bold.value(0.8) == pytest.approx(found.value(0.8), rel=1e-2)
    step, _, best = saver
    own = co.evaluate(step, best.policy, states=cubic(100))
    assert own.value((2, 1)) == pytest.approx(best.value((2, 1)), rel=1e-5)


def test_q_values():
    plan = co.solve_horizon([cake()] * 2, states=UNIT, actions=ALL)
    assert plan[0].q(0.8, 0.3) == pytest.approx(math.log(0.3) + 0.9 * math.log(0.5))
    assert plan[1].q(0.8, 0.3) == pytest.approx(math.log(0.3))
    with pytest.raises(co.ModelError, match=r"action 0\.9 is outside the range"):
        plan[0].q(0.8, 0.9)
    with pytest.raises(co.ModelError, match="may lead off the grid"):
        plan[0].q(3, 0.9)


def test_a_solution_can_be_pickled():
    best = pickle.loads(pickle.dumps(co.solve(cake(), states=UNIT, actions=ALL)))
    assert best.policy(0.5) == pytest.approx(0.05)


def test_a_finite_choice_alone_and_a_kink_in_the_expectation():
    """McCall's searcher accepts from the wage `w = c + β/(1 - β) E max(w' - w, 0)`."""
    Answer, offers = co.Finite("Answer", ["accept", "reject"]), scipy.stats.uniform(0, 2)
    step = co.stage(
        Stoch.arrow(R @ Answer, R, lambda _, offer: offer, noise=offers),
        lambda p: 10 * p[0] if p[1] == "accept" else 0.5,
        lambda p: 0 if p[1] == "accept" else 0.9,
    )
    best = co.solve(step, states=np.linspace(0, 2, 300))
    wage = brentq(lambda w: w - 0.5 - 9 * (2 - w) ** 2 / 4, 0, 2)
    assert best.value(0) == pytest.approx(10 * wage, rel=1e-4)
    assert (best.policy(wage - 0.01), best.policy(wage + 0.01)) == ("reject", "accept")


def test_a_finite_choice_beside_the_continuous_one():
    Work = co.Finite("Work", [False, True])
    stay = Stoch.arrow(R @ (R @ Work), R, lambda p: p[0])
    step = co.stage(stay, lambda p: sp.log(p[1][0]) - (0.5 if p[1][1] else 0), 0.5)
    budget = between(0, lambda x, works: x + (1 if works else 0))
    best = co.solve(step, states=np.linspace(0.5, 3, 20), actions=budget)
    switch = 1 / math.expm1(0.5)
    assert best.policy(switch - 0.01) == (pytest.approx(switch + 0.99), True)
    assert best.policy(switch + 0.01) == (pytest.approx(switch + 0.01), False)


def test_two_states_and_two_actions_match_the_regulator():
    X, U = co.Space("X", 2), co.Space("U", 2)
    move = Euc.affine(X @ U, X, [[0.9, 0.2], [0, 0.8]], [[1, 0], [0.5, 1]])
    step = co.stage(move, cost=Euc.quadratic(X @ U, np.eye(2), np.eye(2)), discount=0.9)
    line = np.linspace(-1, 1, 4)
    best, exact = (
        co.solve(step, states=[line, line], actions=between(-1, 1), edge="extrapolate"),
        co.solve(step),
    )
    assert best.value((0.3, -0.6)) == pytest.approx(exact.value((0.3, -0.6)), rel=1e-6)
    assert best.policy((0.3, -0.6)) == pytest.approx(exact.policy((0.3, -0.6)), abs=1e-5)


def test_a_portfolio_has_samuelsons_share():
    """With CRRA utility, the risky share solves a static problem, and spending is linear."""
    returns, chances, U = np.array([0.85, 1.25]), np.array([0.5, 0.5]), co.Space("U", 2)
    move = Stoch.arrow(
        R @ U, R, lambda p, e: (p[0] - p[1][0]) * (1 + p[1][1] * (e - 1)), noise=(returns, chances)
    )
    step, gains = co.stage(move, lambda p: -1 / p[1][0], 0.9), returns - 1
    budget = between((0, 0), lambda x: (x, 1))
    plan = co.solve_horizon([step] * 2, states=np.geomspace(0.05, 2, 150), actions=budget)
    share = brentq(lambda s: chances @ (gains / (1 + s * gains) ** 2), 0, 1)
    spent = 1 / (1 + (0.9 * chances @ (1 / (1 + share * gains))) ** 0.5)
    assert plan[0].policy(1) == pytest.approx((spent, share), rel=2e-3)


def test_three_continuous_actions():
    def utility(p):
        x, (spent, leisure, effort) = p
        taste = 0.3 * sp.log(leisure) + 0.7 * sp.log(1 - leisure)
        return sp.log(x * spent) + taste - (effort - leisure * x) ** 2

    grow = Stoch.arrow(R @ co.Space("U", 3), R, lambda p: (p[0] * (1 - p[1][0])) ** 0.4)
    best = co.solve(co.stage(grow, utility, 0.5), states=UNIT[6::6], actions=between(0, 1))
    assert best.policy(0.5) == pytest.approx((1 - 0.4 * 0.5, 0.3, 0.15), rel=5e-3)


def test_a_search_settles_where_wealth_leaves_the_grid_at_both_ends():
    move = Stoch.arrow(R @ R, R, lambda p, e: (p[0] - p[1]) * e, noise=([0.95, 1.15], [0.5, 0.5]))
    step = co.stage(move, lambda p: -(sp.Max(p[1], 0) ** -2), 0.97)
    best = co.solve(step, states=np.geomspace(1e-3, 1e3, 300), actions=ALL, edge="extrapolate")
    kept = (0.97 * (0.95**-2 + 1.15**-2) / 2) ** (1 / 3)
    assert best.policy(1) == pytest.approx(1 - kept, rel=5e-3) and best.iterations < 30


def test_a_gauss_model_matches_the_regulator():
    move = Gauss.affine(R @ R, R, 0.9, 1, std=0.2)
    step = co.stage(move, cost=Euc.quadratic(R @ R, 1, 1), discount=0.9)
    best = co.solve(step, states=np.linspace(-4, 4, 21), actions=between(-4, 4))
    assert best.value(1.0) == pytest.approx(co.solve(step).value(1.0), rel=1e-6)


def test_the_chain_can_be_differentiated():
    def chain(theta):
        step, budget = household(theta[0])
        return co.solve(step, states=cubic(20), actions=budget).chain

    def wealth(rate):
        return co.stationary(chain([rate])).total(lambda x: x[0])

    assets = np.array([a for a, _ in chain([0.02]).dom])
    slope = assets @ co.differentiate(chain, at=[0.02]).stationary[:, 0]
    assert slope == pytest.approx((wealth(0.020001) - wealth(0.019999)) / 2e-6, rel=1e-4)


def test_a_state_whose_answer_needs_extrapolation_is_refused(saver):
    step, budget, best = saver
    short, rich = co.solve(step, states=cubic(200, 50), actions=budget), (49, max(LABOUR.dom))
    assert short.policy((2, 1)) == pytest.approx(best.policy((2, 1)), rel=1e-3)
    with pytest.raises(co.ModelError, match=r"from state \(49.0, 3.07.* may leave the grid"):
        short.policy(rich)
    with pytest.raises(co.ModelError, match=r"state \(60.0, 1.0\) is outside the grid"):
        short.value((60, 1))
    bold = co.solve(step, states=cubic(200, 50), actions=budget, edge="extrapolate")
    assert bold.policy(rich) == pytest.approx(best.policy(rich), rel=1e-3)


def test_a_chain_needs_a_wider_grid_than_its_policy(saver):
    step, budget, best = saver
    short = co.solve(step, states=cubic(200, 30), actions=budget)
    assert short.policy((1, 1)) == pytest.approx(best.policy((1, 1)), rel=1e-3)
    with pytest.raises(co.ModelError, match="the chain needs a wider grid"):
        _ = short.chain


POSITIVE = np.linspace(0.1, 1, 10)


@pytest.mark.parametrize(
    ("step", "options", "error", "cause"),
    [
        (cake(), {"actions": between(0.5, lambda x: x)}, co.ModelError, "empty in state 0.1"),
        (cake(), {"actions": between(-1, lambda x: x)}, co.ModelError, "reward .* at state 0.1"),
        (cake(), {"actions": between(0, np.inf)}, co.ModelError, "finite range"),
        (cake(), {}, co.ModelError, "from state 0.1 to 0.0.*outside the grid"),
        (cake(growth=1.3), {}, co.ModelError, "outside the grid"),
        (cake(), {"actions": None}, co.WiringError, "between"),
        (cake(), {"actions": [0.1, 0.2]}, co.WiringError, "discretise"),
        (cake(), {"states": None}, co.WiringError, "grid of states"),
        (cake(), {"states": [0, 1]}, co.ModelError, "at least 3"),
        (cake(), {"start": np.zeros(10)}, co.ModelError, "start has shape"),
        (cake(), {"edge": "clamp"}, co.ModelError, "extrapolate"),
        (cake(), {"choice": co.Logit(1)}, co.WiringError, "choice="),
        (cake(discount=sp.Symbol("b")), {}, co.ModelError, "free symbols"),
        (cake(lambda c: -1 / c, 0.99, 0.9), {"states": UNIT}, co.CatopticsError, "grid|unbounded"),
        (cake(sp.sqrt, 1), {"states": UNIT[::6]}, co.NoValueError, "discount 1"),
        (cake(discount=1.1), {"states": UNIT}, co.CatopticsError, "grid|unbounded|finite"),
    ],
)
def test_bad_input(step, options, error, cause):
    with pytest.raises(error, match=cause):
        co.solve(step, **{"states": POSITIVE, "actions": ALL} | options)
