"""Every choice with every risk, against stored cases and plain iteration in high precision."""

import json
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import catoptics as co
from catoptics import risk
from tests.benchmarks.workloads import garnet, grid
from tests.dp.test_right_or_loud import METHODS
from tests.dp.test_seams import Entropic
from tests.risk import plain
from tests.risk.plain import CHOICES, RISKS, distance, iterated, mp, real, table

CASES = json.loads((Path(__file__).parents[1] / "data" / "risk.json").read_text())
KINDS = {
    "entropic": (risk.Entropic, "aversion"),
    "cvar": (risk.CVaR, "level"),
    "l1": (risk.L1Ball, "radius"),
    "epstein_zin": (risk.EpsteinZin, "risk_aversion", "eis"),
}


def posed(case, number):
    options, choice = {}, co.Best()
    if case["kind"] in KINDS:
        kind, *names = KINDS[case["kind"]]
        options["risk"] = kind(*(number(F(case[name])) for name in names))
    elif case["kind"] == "interval":
        limits = {side: [number(F(x)) for x in case[side]] for side in ("lower", "upper")}
        options["risk"] = risk.Intervals(**limits)
    elif case["kind"] == "logit":
        choice = co.Logit(F(case["scale"]))
    else:
        choice = co.Minimax(case["minimisers"].__contains__)
    rows = [(*row[:3], number(F(row[3])), number(F(row[4]))) for row in case["rows"]]
    return co.from_transitions(rows, number(F(case["discount"])), **options), choice


@pytest.mark.parametrize("number", [F, float])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_stored_cases(case, number):
    step, choice = posed(case, number)
    expected = case["expected"]
    is_exact = number is F and case["kind"] in ("cvar", "l1", "interval", "game")
    for method in METHODS:
        best = method(step, choice=choice)
        error = max(abs(F(x) - F(y)) for x, y in zip(best.values, expected["values"], strict=True))
        assert error <= best.error_bound <= (0 if is_exact else 1e-11 * abs(best.values).max())
        if "actions" in expected:
            assert list(map(best.actions, best.states)) == expected["actions"]
        for x, chances in enumerate(expected.get("probabilities", ())):
            accuracy = min(1e-6, best.error_bound / choice.scale)
            for action, chance in chances.items():
                assert best.policy(x)[action] == pytest.approx(float(chance), abs=accuracy)


@pytest.mark.parametrize("kind", RISKS)
@pytest.mark.parametrize("rule", CHOICES)
@settings(max_examples=3)
@given(st.integers(0, 10**6), st.sampled_from([F, float]), st.booleans(), st.sampled_from([1, -1]))
def test_random_models_agree_with_plain_iteration(kind, rule, seed, number, drawn, sign):
    (ours, weigh), (choice, choose) = RISKS[kind], CHOICES[rule]
    rows = table(seed, drawn=drawn, ending=seed % 2)
    improved = plain.backup(rows, F(1, 2), weigh, choose)
    signed = [(x, a, y, number(p), number(sign * r), ends) for x, a, y, p, r, ends in rows]
    step = co.from_transitions(signed, number(F(1, 2)), cost=sign < 0, risk=ours)
    third = iterated(improved, [0] * 4, 3)
    true = iterated(improved, third, 70)
    for tol in None, 1e-3:
        best = METHODS[seed % len(METHODS)](step, choice=choice, tol=tol)
        assert distance(sign * best.values, true) <= best.error_bound + 1e-19
        assert best.error_bound <= (tol or 1e-10)
    plan = co.solve_horizon([step] * 3, choice=choice)
    assert distance(sign * plan[0].values, third) <= plan.error_bound + 1e-30
    assert distance(sign * co.K(plan.optic)(0).array, third) <= 1e-12
    if number is F and choice.is_exact and (ours is None or ours.is_exact):
        assert co.solve(step, choice=choice).error_bound == plan.error_bound == 0


@pytest.mark.parametrize("kind", ["mean", "entropic", "l1", "intervals"])
@pytest.mark.parametrize("rule", CHOICES)
@pytest.mark.parametrize("number", [F, float])
def test_totals_at_discount_one(kind, rule, number):
    (ours, weigh), (choice, choose) = RISKS[kind], CHOICES[rule]
    rows = [(*row[:4], row[4] / 16, row[5]) for row in table(5, ending=8)]
    true = iterated(plain.backup(rows, 1, weigh, choose), [0] * 4, 110)
    step = co.from_transitions(
        [(*r[:3], number(r[3]), number(r[4]), r[5]) for r in rows], risk=ours
    )
    for method in co.solve, co.value_iteration:
        best = method(step, choice=choice)
        assert distance(best.values, true) <= best.error_bound + 1e-19 < 1e-10


def corridor(length, slip=F(1, 5), **options):
    """Each step costs 1. The far end is absorbing and free, and going left never arrives."""
    rows = [(length, "rest", length, 1, 0)]
    for x in range(length):
        rows += [(x, "left", max(x - 1, 0), 1, 1), (x, "right", x + 1, 1 - slip, 1)]
        rows += [(x, "right", x, slip, 1)]
    return co.from_transitions(rows, cost=True, **options)


@pytest.mark.parametrize("method", METHODS)
def test_a_shortest_path_under_risk(method):
    best = method(corridor(30, risk=risk.CVaR(F(1, 2))))
    assert (best.value(0), best.error_bound) == (30 / (1 - F(2, 5)), 0)
    best = method(corridor(30, 0.2, risk=risk.Entropic(0.5)))
    each = 2 * np.log(0.8 * np.exp(0.5) / (1 - 0.2 * np.exp(0.5)))
    assert abs(best.value(0) - 30 * each) <= best.error_bound < 1e-8


@pytest.mark.parametrize("slip", [F(1, 5), 0.2])
@pytest.mark.parametrize("averse", [risk.CVaR(F(1, 10)), risk.Entropic(2)], ids=repr)
def test_a_total_that_nature_makes_infinite_is_refused(slip, averse):
    with pytest.raises((co.NoValueError, co.ConvergenceError), match="discount 1"):
        co.solve(corridor(3, slip, risk=averse))


@pytest.mark.parametrize("number", [F, float])
def test_a_game_with_many_fixpoints_at_discount_one_is_refused(number):
    rows = [(0, "pass", 1, 1, 0), (1, "pass", 0, 1, 0)]
    rows += [(0, "quit", 0, 1, number(-1), True), (1, "quit", 1, 1, number(1), True)]
    with pytest.raises(co.ConvergenceError, match="for ever at no loss"):
        co.solve(co.from_transitions(rows), choice=co.Minimax(lambda x: x == 1))


@pytest.mark.parametrize("leak", [2.0**-20, 2.0**-34, 2.0**-42])
@pytest.mark.parametrize("kind", ["mean", "cvar"])
def test_logit_chances_keep_their_digits_near_discount_one(leak, kind):
    rows = [(*row[:3], F(row[3]), F(row[4]), False) for row in CASES[0]["rows"]]
    ours, weigh = RISKS[kind]
    improved = plain.backup(rows, 1 - leak, weigh, CHOICES["logit"][1])
    relative = iterated(lambda v: [x - w[0] for w in [improved(v)] for x in w], [0] * 4, 150)
    level = improved(relative)[0] / real(leak)
    soft = co.solve(co.from_transitions(rows, 1 - leak, risk=ours), choice=co.Logit(0.5))
    assert (
        distance(soft.values, [level + x for x in relative]) <= soft.error_bound < abs(level) / 100
    )
    logs = [float(2 * (-3 - real(leak) * level - x)) for x in relative]
    assert soft.log_chances[:, 1] == pytest.approx(logs, abs=1e-8)
    assert np.log(soft.chances[:, 1]) == pytest.approx(logs, abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_games_near_discount_one_end(seed):
    rows, (choice, _) = table(seed, size=12), CHOICES["game"]
    exact = co.solve(co.from_transitions(rows, 1 - F(1, 2**27)), choice=choice)
    best = co.solve(co.from_transitions(rows, 1 - 2.0**-27), choice=choice)
    assert abs(best.values - exact.values).max() <= best.error_bound
    assert all(exact.q(x, exact.policy(x)) == exact.value(x) for x in exact.states)


def power_mean(exponent, lottery):
    if not exponent:
        return mp.exp(sum(p * mp.log(x) for p, x in lottery))
    return sum(p * x ** real(exponent) for p, x in lottery) ** (1 / real(exponent))


@pytest.mark.parametrize("aversion", [0, 1, 10, 300])
@pytest.mark.parametrize("eis", [F(1, 10), 1, F(3, 2)])
@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_epstein_zin(aversion, eis, unit):
    rows = [(*row[:4], unit * 1.5 ** row[4], False) for row in table(aversion, drawn=False)]

    def improved(values):
        q = {}
        for x, a, *_, reward, _ in rows:
            lottery = [(real(row[3]), values[row[2]]) for row in rows if row[:2] == (x, a)]
            both = [(0.5, real(reward)), (0.5, power_mean(1 - aversion, lottery))]
            q[x, a] = power_mean(1 - 1 / F(eis), both)
        return [max(q[pair] for pair in q if pair[0] == x) for x in range(4)]

    step = co.from_transitions(rows, 0.5, risk=risk.EpsteinZin(aversion, eis))
    best, plan = co.solve(step), co.solve_horizon([step] * 20, terminal=unit)
    values = list(map(real, best.values))
    assert distance(plan[0].values, iterated(improved, [real(unit)] * 4, 20)) <= plan.error_bound
    assert max(plan.error_bound, best.error_bound) < 1e-8 * unit
    # The true values lie between any that some steps raise and any that they lower.
    share = real(best.error_bound) / max(values)
    for side in 1, -1:
        moved = [value * (1 + side * share) for value in values]
        assert all(
            side * (x - y) > 0 for x, y in zip(moved, iterated(improved, moved, 8), strict=True)
        )
    assert co.evaluate(step, best.policy).values == pytest.approx(best.values)
    assert [best.q(x, best.policy(x)) for x in range(4)] == pytest.approx(best.values)
    assert sum(best.worst_kernel((0, 0)).values()) == pytest.approx(1)


def test_nothing_overflows():
    step = co.from_transitions(table(3, number=float), 0.9, risk=risk.Entropic(1e5))
    worst = co.solve(co.from_transitions(table(3), F(9, 10), risk=risk.CVaR(F(1, 12))))
    soft = co.solve(step, choice=co.Logit(1e-9))
    assert soft.values == pytest.approx(worst.values.astype(float), abs=1e-3)
    assert (
        -np.inf < soft.log_chance(*min(step.dom.forward, key=lambda p: soft.log_chance(*p))) < -1e6
    )


@pytest.mark.parametrize("width", [3, 16, 17, 40])
@pytest.mark.parametrize("kind", [name for name in RISKS if name != "mean"])
@pytest.mark.parametrize("scale", [1e-9, 1.0, 30.0, 1e4])
def test_each_compiled_route_weighs_by_the_definition(width, kind, scale):
    """Short lotteries and long, with ties, and with values near each other or far apart."""
    random, (ours, weigh) = np.random.default_rng(width), RISKS[kind]
    chances, values = random.dirichlet(np.ones(width), 4), scale * random.integers(-5, 9, width)
    kernel = co.Mark.from_matrix(co.Finite("X", range(4)), co.Finite("Y", range(width)), chances)
    operator = co.K(co.stage(kernel, risk=ours)).operator
    rows = ([real(p) / sum(map(real, row)) for p in row] for row in chances)
    true = [weigh(list(zip(row, map(real, values), strict=True))) for row in rows]
    tangent, nudge = operator.linearised(values), 1e-7 * scale * np.arange(width) / width
    for found in operator(values), tangent(values):
        assert distance(found, true) <= operator.rounding * abs(values).max()
    if not ours.is_exact:
        assert tangent(values + nudge) == pytest.approx(
            operator(values + nudge), abs=1e-11 * scale + 1e-6 * (scale > 30)
        )


def test_the_compiled_logit_is_the_log_sum_exp():
    random = np.random.default_rng(0)
    states = co.Groups(np.append(0, np.cumsum(random.integers(1, 9, 600))))
    q = random.normal(size=states.starts[-1]) * 10.0 ** random.integers(-3, 4, states.starts[-1])
    values, chances = co.Logit(0.7).weigh(q, states)
    for value, own, ours in zip(
        values, *(np.split(x, states.starts[1:-1]) for x in (q, chances)), strict=True
    ):
        assert value == pytest.approx(0.7 * special.logsumexp(own / 0.7), rel=1e-14, abs=1e-15)
        assert ours == pytest.approx(
            special.softmax((own - own.max()) / 0.7), rel=1e-12, abs=1e-300
        )


@pytest.mark.parametrize("kind", ["mean", "entropic", "intervals"])
@pytest.mark.parametrize("rule", CHOICES)
def test_a_slowly_mixing_grid(kind, rule):
    """Moving nature and the policy at once wanders here for ever."""
    table, (averse, weigh), (choice, choose) = grid(side=16), RISKS[kind], CHOICES[rule]
    moves = table.transitions
    step = co.from_pairs(table.states, table.actions, moves, table.rewards, 0.999, risk=averse)
    best = co.solve(step, choice=choice)
    assert best.iterations < 120
    assert best.error_bound < 1e-9 * abs(best.values).max()
    for x in range(0, 16**2, 7):
        rows = (moves[[row]] for row in range(4 * x, 4 * x + 4))
        lotteries = (zip(row.data, 0.999 * best.values[row.indices], strict=True) for row in rows)
        q = [
            table.rewards[4 * x] + weigh([(real(p), real(v)) for p, v in each])
            for each in lotteries
        ]
        assert abs(choose(x, q) - best.value(x)) < 1e-10


def test_a_user_s_risk_on_a_large_model_is_weighed_in_parts():
    table = garnet(1_500)
    given = table.states, table.actions, table.transitions, table.rewards, 0.9
    own, built_in = (
        co.solve(co.from_pairs(*given, risk=r)) for r in (Entropic(), risk.Entropic(1))
    )
    assert abs(own.values - built_in.values).max() <= own.error_bound + built_in.error_bound < 1e-10


def test_many_short_groups_reduce_as_numpy_does():
    random = np.random.default_rng(0)
    groups = co.Groups(np.append(0, np.cumsum(random.integers(1, 5, 2_000))))
    values = random.choice([-np.inf, np.nan, *range(-9, 9)], groups.starts[-1])
    for ours, join in (groups.sum, np.add), (groups.max, np.maximum), (groups.min, np.minimum):
        np.testing.assert_array_equal(ours(values), join.reduceat(values, groups.starts[:-1]))


def test_epstein_zin_where_consumption_stays_at_one():
    """The logarithm of that is 0, so the state looks like one from which nothing more is paid."""
    rows = [(0, "eat", 1, 1, 4), (1, "eat", 1, 1, 1)]
    best = co.solve(co.from_transitions(rows, 0.5, risk=risk.EpsteinZin(2, 2)))
    assert abs(best.values - [(4**0.5 / 2 + 1 / 2) ** 2, 1]).max() <= best.error_bound < 1e-10


@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinite_gain_under_a_risk_is_refused(sign):
    """The worse half of this lottery is finite, so its worth is not infinite."""
    rows = [(x, "toss", y, 0.5, 0) for x in (0, 1) for y in (0, 1)]
    step = co.from_transitions(rows, cost=sign < 0, risk=risk.CVaR(0.5))
    with pytest.raises(co.ModelError, match="infinite gain has no meaning"):
        co.K(step)([0, sign * np.inf])
    with pytest.raises(co.ModelError, match="infinite gain has no meaning"):
        co.solve_horizon([step], [0, sign * np.inf], choice=co.Minimax(bool))
    assert co.solve_horizon([step], [0, -sign * np.inf])[0].value(0) == -sign * np.inf


def test_an_exact_game_at_risk_that_drifts_at_discount_one_is_refused():
    rows = [(0, "bet", 2, F(1, 2), 1), (0, "bet", 0, F(1, 2), -1, True), (0, "pass", 1, 1, 0)]
    rows += [(1, "pass", 0, 1, 0), (2, "toss", 2, F(1, 2), 0), (2, "toss", 1, F(1, 2), 0)]
    step = co.from_transitions(rows, risk=risk.CVaR(F(1, 2)))
    with pytest.raises(co.ConvergenceError, match="for ever at no loss"):
        co.solve(step, choice=co.Minimax(lambda x: x == 1))


def test_a_game_whose_policies_cycle_in_rounding_comes_to_an_end():
    """State 2 loses for ever, and its value near discount 1 drowns the differences of the rest."""
    rows = [(0, 0, 2, -1, True), (0, 0, 0, 0, False), (0, 0, 1, 1, False), (0, 0, 1, 0, True)]
    rows += [(1, 0, 2, -2, True), (1, 0, 1, 0, True), (1, 0, 1, -2, False), (1, 0, 0, 0, False)]
    rows = [(*row[:3], 0.25, *row[3:]) for row in rows] + [(1, 1, 1, 1, 0), (2, 0, 2, 1, -2)]
    with pytest.raises(co.NoValueError, match="unbounded"):
        co.solve(
            co.from_transitions(rows, risk=risk.Entropic(-0.5)), choice=co.Minimax(lambda x: x == 1)
        )
