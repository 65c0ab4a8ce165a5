"""No wrong value, false bound or suboptimal policy, against a brute-force solver."""

import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from tests.reference import AWKWARD, grouped, optimal_values, policy_value
from tests.strategies import in_floats, tables

METHODS = [
    co.solve,
    co.value_iteration,
    co.policy_iteration,
    co.modified_policy_iteration,
    co.q_value_iteration,
]
discounts = st.sampled_from(["0", "1/10", "1/2", "9/10", "99/100", "999999/1000000"]).map(Fraction)
more = settings(max_examples=3 * settings().max_examples)


def read(text, convert):
    return float(text) if text in ("nan", "inf", "-inf") else convert(Fraction(str(text)))


def built(case, convert):
    rows = [(x, a, y, read(p, convert), read(r, convert)) for x, a, y, p, r in case["transitions"]]
    return co.from_transitions(rows, discount=read(case["discount"], convert))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("convert", [float, Fraction])
@pytest.mark.parametrize("case", AWKWARD, ids=lambda case: case["name"])
def test_awkward_case(case, convert, method):
    convert = float if case.get("floats_only") else convert
    if "error" in case["expect"]:
        with pytest.raises(co.ModelError) as raised:
            method(built(case, convert))
        for name in case["expect"]["names"]:
            assert (name if name == "discount" else repr(name)) in str(raised.value)
        return
    best = method(built(case, convert))
    truth = {x: Fraction(case["expect"]["values"][str(x)]) for x in best.states}
    assert max(abs(Fraction(best.value(x)) - truth[x]) for x in truth) <= best.error_bound
    allowed = 1e-6 * max(map(abs, truth.values())) if convert is float else 0
    assert best.error_bound <= allowed


def assert_right(best, rows, discount, truth, loss):
    assert all(abs(Fraction(best.value(x)) - truth[x]) <= best.error_bound for x in truth)
    earned = policy_value(grouped(rows), best.policy, discount)
    assert all(truth[x] - earned[x] <= loss(x) for x in truth)


def own_scale(rows, discount, policy):
    """The total of the sizes of the rewards: what rounding at each state is in proportion to."""
    sizes = [(x, a, y, p, abs(r), ends) for x, a, y, p, r, ends in rows]
    return policy_value(grouped(sizes), policy, discount)


@more
@given(tables(), discounts, st.sampled_from(METHODS))
def test_rational_models_are_solved_exactly(rows, discount, method):
    best = method(co.from_transitions(rows, discount))
    assert best.error_bound == 0
    assert_right(best, rows, discount, optimal_values(grouped(rows), discount), lambda x: 0)


@more
@given(tables(), discounts, st.sampled_from(METHODS))
def test_float_policies_are_optimal_at_each_state_s_own_scale(rows, discount, method):
    best = method(co.from_transitions(in_floats(rows), float(discount)))
    scale = own_scale(rows, discount, best.policy)
    truth = optimal_values(grouped(rows), discount)
    assert_right(best, rows, discount, truth, lambda x: scale[x] * Fraction(1, 10**8))
    assert all(abs(Fraction(best.value(x)) - truth[x]) <= scale[x] / 10**8 for x in truth)


@more
@given(tables(), discounts.filter(lambda d: d < 0.995), st.sampled_from(METHODS), st.integers(1, 6))
def test_a_tolerance_bounds_the_error_and_the_loss(rows, discount, method, digits):
    tol = float(max(abs(row[4]) for row in rows) or 1) / 10**digits
    best = method(co.from_transitions(in_floats(rows), float(discount)), tol=tol)
    assert best.error_bound <= tol
    assert_right(best, rows, discount, optimal_values(grouped(rows), discount), lambda x: 2 * tol)


@more
@given(tables(), discounts, st.booleans())
def test_costs_are_negated_rewards(rows, discount, is_float):
    costs = [(x, a, y, p, -r, ends) for x, a, y, p, r, ends in rows]
    best = co.solve(
        co.from_transitions(in_floats(costs) if is_float else costs, discount, cost=True)
    )
    truth = optimal_values(grouped(rows), discount)
    assert all(abs(Fraction(best.value(x)) + truth[x]) <= best.error_bound for x in truth)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "reward", [10**400, -(10**400), Fraction(1, 10**400)], ids=["gain", "loss", "tiny"]
)
@pytest.mark.parametrize("size", [1, 200])
def test_exact_values_need_not_fit_in_a_float(method, reward, size):
    rows = [(x, a, x, 1, a * reward) for x in range(size) for a in (1, 2)]
    best = method(co.from_transitions(rows, Fraction(1, 2)))
    assert (best.value(0), best.error_bound) == (max(2 * reward, 4 * reward), 0)


def patient_values(rows):
    """So near discount 1, a total that is infinite at 1 is vast, and any other is all but equal."""
    values = optimal_values(grouped(rows), 1 - Fraction(1, 10**90))
    return {x: v if abs(v) < 10**40 else math.copysign(math.inf, v) for x, v in values.items()}


def has_no_optimum(truth, patient):
    """Whether a gain is unbounded, all is lost, or a loop that swings beats every total."""
    if math.inf in patient.values() or set(patient.values()) == {-math.inf}:
        return True
    best = {x: -math.inf if value is None else value for x, value in truth.items()}
    return any(patient[x] > best[x] + Fraction(1, 10**30) for x in truth)


@more
@given(
    tables() | tables(rewards=(-1, 0, 0, 0)),
    st.booleans(),
    st.sampled_from(METHODS[:1] * 3 + METHODS),
)
def test_total_reward_is_right_or_refused(rows, is_float, method):
    truth, patient = optimal_values(grouped(rows), 1), patient_values(rows)
    step = co.from_transitions(in_floats(rows) if is_float else rows, discount=1)
    if has_no_optimum(truth, patient):
        with pytest.raises((co.NoValueError, co.ConvergenceError)):
            method(step)
        return
    try:
        best = method(step)
    except (co.NoValueError, co.ConvergenceError):
        # Only a loop whose gains and losses cancel may still be refused.
        assert any(row[4] > 0 for row in rows)
        assert any(row[4] < 0 for row in rows)
        return
    scale, lost = max(abs(row[4]) for row in rows), {x for x in truth if truth[x] is None}
    assert {x for x in truth if best.value(x) == -math.inf} == lost
    assert all(best.policy(x) in best.actions(x) for x in truth)
    truth = {x: truth[x] for x in truth.keys() - lost}
    assert_right(best, rows, 1, truth, lambda x: scale / 10**9 if is_float else 0)
    assert best.error_bound <= (scale / 10**6 if is_float else 0)
