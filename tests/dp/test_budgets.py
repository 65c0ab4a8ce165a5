"""Budgets, against exact cases and against HiGHS on the linear program over occupancies."""

from fractions import Fraction as F

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import catoptics as co
from catoptics import Budget, risk
from catoptics.examples.queue import energy, queue
from tests import reference
from tests.benchmarks import workloads
from tests.reference import exact

CASES = {case["name"]: case for case in reference.LONG_RUN if case["kind"] == "constrained"}
INFEASIBLE = CASES.pop("constrained_infeasible")


def solved(case, number, **options):
    rows = [(x, a, y, number(F(p)), number(F(r))) for x, a, y, p, r in case["rows"]]
    step, pairs = co.from_transitions(rows, number(F(case["discount"]))), [r[:2] for r in rows]
    budgets = [
        Budget(dict(zip(pairs, exact(costs), strict=True)), at_most=F(limit))
        for costs, limit in zip(case["costs"], case["budgets"], strict=True)
    ]
    start = dict(enumerate(exact(case["start"])))
    return co.solve_constrained(step, budgets, start=start, **options), step, start


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("number", [F, float])
def test_cases(name, number):
    (kept, step, start), expected = solved(CASES[name], number), CASES[name]["expected"]
    slack = 1e-11 if number is float else 0

    def near(found, wanted):
        return all(abs(a - b) <= slack for a, b in zip(found, exact(wanted), strict=True))

    assert abs(F(kept.total) - F(expected["value"])) <= kept.error_bound <= slack
    assert {type(x) for x in (kept.total, *kept.spent, *kept.multipliers)} == {number}
    assert near(kept.spent, expected["spent"])
    for price, (low, high) in zip(kept.multipliers, expected["multipliers"], strict=True):
        assert F(low) - slack <= price <= F(high) + slack
    assert near(co.occupancy(step, kept.policy, start=start).values, expected["visits"])
    for state, chances in enumerate(expected["policy"]):
        assert not chances or near([kept.policy(state)[a] for a in chances], chances.values())


@pytest.mark.parametrize("number", [F, float])
def test_budgets_that_cannot_both_be_met(number):
    message = r"least that it can be is 0.*at least 10 of 1 × budgets\[0\] \+ 1 × .*allow 9"
    with pytest.raises(co.BudgetError, match=message) as caught:
        solved(INFEASIBLE, number)
    assert caught.value.weights == pytest.approx([1, 1])
    assert caught.value.least == pytest.approx([0, 0], abs=1e-12)


def by_highs(moves, rewards, costs, limits, start, discount):
    """`discount=None` is the long run, by the program of Hordijk and Kallenberg."""
    size, count = moves.shape[1], moves.shape[0]
    own = sparse.kron(sparse.eye(size), np.ones((1, count // size)))
    balance, right = own - (discount or 1) * sparse.csr_matrix(moves).T, start
    if discount is None:
        balance, right = sparse.bmat([[balance, None], [own, balance]]), np.append(0 * start, start)
        rewards, costs = np.append(rewards, 0 * rewards), np.hstack([costs, 0 * costs])
    found = linprog(-rewards, costs, limits, balance, right)
    assert found.status in (0, 2)
    return None if found.status else -found.fun


def random_problem(seed):
    """Few distinct numbers, so that there are many ties and budgets at vertices."""
    random = np.random.default_rng(seed)
    size, count = random.integers(1, 8), random.integers(1, 4)
    moves = np.zeros((3 * size, size), int)
    for targets in random.integers(size, size=(random.integers(1, 4), 3 * size)):
        moves[np.arange(3 * size), targets] += 1
    rewards, *costs = random.integers(-(seed % 2), 2 + seed % 3, (count + 1, 3 * size))
    limits = [F(int(k), 10) for k in random.integers(0, 10, count)]
    return moves * F(1, int(moves[0].sum())), rewards, np.array(costs), limits


@pytest.mark.parametrize("discount", [F(9, 10), None])
@given(st.integers(0, 10**6), st.sampled_from([F, float]), st.sampled_from([1, -1]))
def test_random_budgets_agree_with_highs(discount, seed, number, sign):
    moves, rewards, costs, limits = random_problem(seed)
    X, A = co.Finite("X", range(moves.shape[1])), co.Finite("A", range(3))
    kernel = co.Mark.from_matrix(X @ A, X, moves.astype(float) if number is float else moves)
    paid = {"reward" if sign > 0 else "cost": sign * rewards}
    step = co.stage(kernel, discount=discount or 1, **paid)
    limits, start = [limit / (1 - (discount or 0)) for limit in limits], np.eye(len(X))[0]
    wanted = by_highs(moves.astype(float), rewards, costs, limits, start, discount and 0.9)
    try:
        budgets = map(Budget, costs, limits)
        kept = co.solve_constrained(step, budgets, start=0, average=discount is None)
    except co.BudgetError:
        assert wanted is None
        return
    except co.ModelError as fault:
        assert discount is None and "no stationary policy" in str(fault)
        assert float(F(str(fault).split()[3][:-1])) == pytest.approx(sign * wanted, abs=1e-8)
        return
    slack, value_of = 1e-9 * (number is float), co.evaluate if discount else co.evaluate_average
    assert sign * kept.total == pytest.approx(wanted, abs=1e-8) and kept.error_bound <= slack
    for cost, spent, limit in zip(costs, kept.spent, limits, strict=True):
        own = value_of(co.stage(kernel, cost, discount or 1), kept.policy).value(0)
        assert abs(own - spent) <= slack and spent - limit <= slack
    assert not discount or len(kept.columns()["state"]) <= len(X) + len(limits)


@pytest.mark.parametrize("tol", [None, 1e-3])
@pytest.mark.parametrize("discount", [0.95, None])
def test_a_larger_model_agrees_with_highs(discount, tol):
    table, start = workloads.garnet(150, 4, 4), np.full(150, 1 / 150)
    costs, limits = np.random.default_rng(1).random((2, 600)), [0.4 / (1 - (discount or 0))] * 2
    arrays = table.states, table.actions, table.transitions, table.rewards
    step, budgets = co.from_pairs(*arrays, discount or 1), map(Budget, costs, limits)
    kept = co.solve_constrained(step, budgets, start=start, average=not discount, tol=tol)
    wanted = by_highs(table.transitions, table.rewards, costs, limits, start, discount)
    assert abs(kept.total - wanted) <= kept.error_bound + 1e-8
    assert kept.error_bound <= (tol or 1e-9) and kept.spent == pytest.approx(limits, rel=1e-3)
    assert len(kept.columns()["state"]) <= 152


def test_the_queue_agrees_with_highs():
    step, jobs = queue(), np.repeat(np.arange(11), 2)
    moves = co.K(step).operator.moves.array().astype(float)
    wanted = by_highs(moves, -jobs, np.tile([[0, 1]], 11), [0.2], np.eye(11)[0], None)
    kept = co.solve_constrained(step, [energy(F(1, 5))], start=0, average=True)
    assert kept.total == pytest.approx(-wanted) and kept.error_bound == 0


def test_ties_in_every_state_leave_one_that_draws():
    rows = [(x, a, (x + 1) % 12, 1, a) for x in range(12) for a in (0, 1)]
    step, budget = co.from_transitions(rows, F(9, 10)), Budget(lambda w: w[1], at_most=4)
    kept = co.solve_constrained(step, [budget], start=0)
    assert (kept.total, len(kept.columns()["state"])) == (4, 13)


@pytest.mark.parametrize("number", [F, float])
@pytest.mark.parametrize("ends", [True, False])
def test_a_shortest_path_with_a_toll_and_a_free_wait(number, ends):
    """Waiting for ever pays no toll, but it is no way to meet the budget."""
    routes = {"wait": ("home", 1), "toll": ("goal", 2), "lane": ("goal", 10)}
    rows = [("home", a, y, 1, number(t), ends and y == "goal") for a, (y, t) in routes.items()]
    step = co.from_transitions([*rows, ("goal", "wait", "goal", 1, 0, False)], cost=True)
    kept = co.solve_constrained(step, [Budget(lambda w: 4 * (w[1] == "toll"), 1)], start="home")
    assert (kept.total, *kept.multipliers) == pytest.approx((8, 2))
    assert dict(kept.policy("home")) == pytest.approx({"toll": 0.25, "lane": 0.75})


def test_a_long_run_that_no_stationary_policy_attains():
    rows = [("a", "stay", "a", 1, 1), ("a", "go", "b", 1, 0), ("b", "stay", "b", 1, 0)]
    budget = Budget(lambda w: w == ("a", "stay"), at_most=F(1, 2))
    with pytest.raises(co.ModelError, match=r"optimum is 0\.5.*\{'[ab]'\} or \{'[ab]'\}"):
        co.solve_constrained(co.from_transitions(rows), [budget], start="a", average=True)


def test_a_long_run_that_draws_its_class_on_the_way():
    rows = [(0, "a", 1, 1, 0), (0, "b", 2, 1, 0), (1, "a", 1, 1, 3), (2, "a", 2, 1, 0)]
    budget = Budget(lambda w: w[0] == 1, at_most=F(1, 3))
    kept = co.solve_constrained(co.from_transitions(rows), [budget], start=0, average=True)
    assert (kept.total, kept.policy(0)["a"]) == (1, F(1, 3))


STEP = co.from_transitions([(0, "walk", 0, 1.0, 1), (0, "drive", 0, 1.0, 4)], 0.9)


def test_a_budget_that_is_just_the_least_is_met_in_floats():
    kept = co.solve_constrained(STEP, [Budget([0.1, 0.7], at_most=1)], start=0)
    assert (kept.total, kept.policy(0)["walk"]) == pytest.approx((10, 1))
    assert co.solve_constrained(STEP, [], start=0).total == pytest.approx(40)


@pytest.mark.parametrize(
    ("budgets", "options", "message"),
    [
        ([Budget([1, 2], 9, name="fuel")], {}, "fuel allows 9, and the least that it can be is 10"),
        (Budget(1, 20), {}, "is a list"),
        ([(1, 20)], {}, "is a list"),
        ([Budget([1, 2, 3], 20)], {}, r"cost of budgets\[0\] has shape"),
        ([Budget([1, np.nan], 20)], {}, "NaN cost of.*drive"),
        ([Budget(1, np.inf)], {}, "finite number"),
        ([Budget(1, "5")], {}, "at_most"),
        ([Budget(1, sp.Symbol("b"))], {}, "free symbols"),
        ([Budget(1, 20)], {"average": True}, "neither discounts"),
        ([Budget(1, 20)], {"tol": -1}, "tol"),
        ([Budget(1, 20)], {"start": 7}, "start"),
    ],
)
def test_bad_input(budgets, options, message):
    with pytest.raises(co.CatopticsError, match=message):
        co.solve_constrained(STEP, budgets, **{"start": 0} | options)


def test_a_risk_and_an_endless_total_are_refused():
    rows = [(0, 0, 0, 0.5, 1), (0, 0, 0, 0.5, 0)]
    with pytest.raises(co.WiringError, match="risk"):
        co.solve_constrained(co.from_transitions(rows, 0.9, risk=risk.CVaR(0.5)), [], start=0)
    with pytest.raises(co.NoValueError, match="average=True"):
        co.solve_constrained(co.from_transitions(rows), [Budget(1, 3)], start=0)
