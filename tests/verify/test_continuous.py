import math
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import Euc, Gauss, K, R
from catoptics.categories.stoch import Stoch
from catoptics.examples.gauss_savings import gauss_savings, random_savings
from catoptics.examples.pendulum import linear_pendulum
from catoptics.examples.savings import Balances, capped_savings, linear_savings, savings
from catoptics.verify import is_equal, where_valid

x, y, a, k = sp.symbols("x y a k", real=True)
beta = sp.Symbol("beta", positive=True)
HALF = Fraction(1, 2)


def loop(move, reward, discount=HALF):
    return co.stage(Euc.arrow(R, R, move), reward, discount)


def test_a_fixpoint_is_the_value_exactly_where_its_tail_fades():
    growing, value = loop(lambda s: k * s, lambda s: s), x / (1 - k / 2)
    assert co.is_fixpoint(growing, value, state=x).witness[k] == 2
    assert co.is_fixpoint(growing, value, given=sp.Ne(k, 2), state=x)
    assert co.is_value(growing, value, given=abs(k) < 2, state=x)
    assert co.is_value(growing, value, given=[k >= -2, k < 2], state=x).witness[k] == -2
    assert co.is_value(growing, value, given=[k > 2, sp.Eq(x, 0)], state=x)


def test_a_bubble_is_a_fixpoint_and_no_value():
    doubling = loop(lambda s: 2 * s, 1)
    assert co.is_value(doubling, lambda s: 2)
    assert co.is_fixpoint(doubling, lambda s: 2 + s)
    assert co.is_value(doubling, lambda s: 2 + s).refuted
    bubble = 2 + sp.sqrt(x)
    assert co.is_value(loop(lambda s: 4 * s, 1), bubble, given=x > 0, state=x).refuted


@given(st.lists(st.fractions(-2, 2, max_denominator=2), min_size=4, max_size=4))
def test_on_a_plane_the_verdict_matches_the_iterates(entries):
    plane, matrix = co.Space("Plane", 2), sp.Matrix(2, 2, entries)
    if (system := sp.eye(2) - matrix / 2).det() == 0:
        return
    step = co.stage(Euc.affine(plane, plane, matrix.tolist()), lambda s: s[0], HALF)
    slopes = system.inv()[0, :]
    verdict = co.is_value(step, slopes.dot([x, y]), state=(x, y))
    assert verdict.proved == ((slopes * (matrix / 2) ** 400).norm(1) < sp.Rational(1, 1000))
    assert not verdict.undecided


def test_what_holds_on_a_domain_that_is_left_is_not_the_value():
    falling = loop(lambda s: s - 1, lambda s: sp.Max(s, 0))
    assert co.is_fixpoint(falling, 2 * x - 2, given=x > 0, state=x)
    verdict = co.is_value(falling, 2 * x - 2, given=x > 0, state=x)
    assert verdict.undecided
    assert "leaves the domain" in verdict.reason
    positive = sp.Symbol("x", positive=True)
    assert co.is_value(falling, 2 * positive - 2, state=positive).undecided


def test_a_bound_settles_any_other_tail():
    turning = loop(lambda s: s + 1, lambda s: sp.sin(s) - sp.sin(s + 1) / 2)
    assert "bound=" in co.is_value(turning, sp.sin(x), state=x).reason
    assert co.is_value(turning, sp.sin(x), state=x, bound=2)
    assert co.is_value(turning, sp.sin(x), state=x, bound=1).undecided


def test_a_policy_that_is_not_the_best_is_refuted_with_a_better_action():
    step = co.stage(Euc.affine(R @ R, R, 1, 1), cost=lambda w: w[0] ** 2 + w[1] ** 2, discount=HALF)
    witness = co.is_optimal(step, -x, 2 * x**2, state=x, action=a).witness
    assert K(step)(lambda s: 2 * s**2)((witness[x], witness[a])) < 2 * witness[x] ** 2
    assert co.is_optimal(step, (1 - sp.sqrt(2)) * x, sp.sqrt(2) * x**2, state=x)


def test_a_plan_that_never_settles_its_debt_is_not_overlooked():
    """At βR = 1 all actions tie, yet spending 1 more for ever beats spending the interest."""
    step = linear_savings(interest=1, income=0, discount=HALF)
    assert co.is_value(step, x, 2 * x, state=x)
    assert co.is_optimal(step, x, 2 * x, state=x).undecided
    assert co.is_optimal(step, x, 2 * x, given=[x >= 0, a >= 0, a <= 2 * x], state=x, action=a)


def test_the_policy_must_be_legal_and_may_take_a_corner():
    step = capped_savings(interest=0, income=1, discount=HALF)
    legal = {"given": [x >= 0, a >= 0, a <= x + 1], "state": x, "action": a}
    assert co.is_optimal(step, x + 1, x + 2, **legal)
    assert "not legal" in co.is_optimal(step, x + 2, x + 2, **legal).reason


def test_the_pendulums_value_under_a_rational_gain_is_proved_and_is_not_the_least():
    step = linear_pendulum()

    def controller(state):
        return sum(map(sp.Mul, (2, 4, 36, 8), state))

    assert co.is_value(step, controller, co.evaluate(step, controller))
    assert co.is_optimal(step, controller).refuted


def test_the_variance_of_a_return_is_part_of_the_claim():
    slope, level = Fraction(100, 101), Fraction(1855, 202)
    policy, variance = x / 2 + sp.Rational(1, 4), Fraction(202500, 193819)
    right, wrong = (Gauss.affine(Balances, R, slope, offset=level, var=v) for v in (variance, 1))
    assert co.is_value(random_savings(), policy, right, state=x)
    assert "covariances" in co.is_fixpoint(random_savings(), policy, wrong, state=x).reason
    assert co.is_value(gauss_savings(), policy, slope * x + level, state=x)
    assert co.is_value(gauss_savings(), policy, slope * x + level, given=x > 0, state=x).undecided


def test_a_numeric_function_is_undecided():
    verdict = co.is_fixpoint(loop(lambda s: math.sin(s), 1), lambda s: 2)
    assert verdict.undecided
    assert "no formula" in verdict.reason


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (
            lambda: co.is_value(savings(), lambda s: s, lambda s: s, given=y > 0),
            co.ClaimError,
            "state=",
        ),
        (lambda: co.is_value(savings(), lambda s: s, x**2), co.ClaimError, "state="),
        (lambda: co.is_value(savings(), x, x, state=2), co.ClaimError, "takes symbols"),
        (lambda: co.is_optimal(savings(), x, x, state=x, action=x), co.ClaimError, "of their own"),
        (lambda: co.is_value(savings(interest=0.05), x, x, state=x), co.ClaimError, "float"),
        (lambda: co.is_value(savings(), x, lambda s: s / 2.0, state=x), co.ClaimError, "float"),
        (
            lambda: co.is_value(savings(discount=beta), x, x, given=x > 0, state=x),
            co.ModelError,
            "discount beta",
        ),
        (
            lambda: co.is_value(co.stage(Gauss.affine(R, R, 1, var=k)), lambda s: 0, given=k < 1),
            co.ModelError,
            "variance k",
        ),
        (
            lambda: co.is_value(loop(lambda s: s, 0), 0, bound=1.5),
            co.ClaimError,
            "bound holds a float",
        ),
        (lambda: co.is_value(savings(), (x, x), x, state=x), co.ModelError, r"\(x, x\) is not"),
        (lambda: co.is_optimal(savings(), x / 2, state=x), co.ModelError, "Give it"),
        (lambda: co.is_optimal(savings(), None), co.WiringError, "give the policy"),
        (lambda: where_valid(3), co.WiringError, "takes arrows"),
        (lambda: co.optimal_when(savings(), lambda s: s), co.WiringError, "finite model"),
        (lambda: co.solve_parametric(savings(discount=beta)), co.WiringError, "finite model"),
    ],
)
def test_bad_input_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize(
    ("reward", "policy", "pole"),
    [(lambda w: w[0] / w[1], x, x), (lambda w: w[1] / k, lambda s: k, k)],
)
def test_a_pole_that_composing_would_cancel_refutes(reward, policy, pole):
    step = co.stage(Euc.affine(R @ R, R, 1, 0), reward, HALF)
    verdict = co.is_fixpoint(step, policy, lambda s: 2, state=x)
    assert (verdict.witness[pole], "divides by zero" in verdict.reason) == (0, True)
    assert co.is_value(step, policy, lambda s: 2, given=pole > 0, state=x)


def test_the_failure_of_its_own_formula_refutes_only_a_policy_without_a_value():
    step = co.stage(Euc.affine(R @ R, R, k, 1), cost=lambda w: y * w[0] ** 2 + w[1] ** 2)
    assert not co.is_optimal(step, lambda s: 0, given=sp.Eq(y, 0)).refuted
    assert co.is_optimal(step, 0 * x, given=[sp.Eq(y, 0), abs(k) < 1], state=x)
    diverging = co.is_optimal(step, lambda s: 0, given=[y > 0, k > 1])
    assert diverging.refuted
    assert "no value" in diverging.reason
    still = co.stage(Euc.affine(R @ R, R, k, 0), lambda w: (1 - k) * w[0])
    assert not co.is_optimal(still, lambda s: 0, given=sp.Eq(k, 1)).refuted


def test_a_backward_pass_that_jumps_is_not_taken_for_affine():
    """Its totals from 0 stay at 0, and 2 is another fixpoint."""
    pay = Euc.arrow(R @ R, R, lambda w: w[1] / 2 + sp.Piecewise((1, w[1] > 1), (0, True)))
    jump = co.optic(Euc.graph(Euc.id(R)), pay)
    assert co.is_fixpoint(jump, lambda s: 2)
    assert co.is_value(jump, lambda s: 2).undecided


@pytest.mark.parametrize("size", [2, 5, 7])
def test_a_covariance_of_any_size_is_checked_in_full(size):
    """Its eigenvalues are `1 - k` and `1 + (size - 1) k`."""
    spread = (1 - k) * sp.eye(size) + k * sp.ones(size)
    noise = Gauss.normal(co.Space("X", size), cov=spread.tolist())
    valid = sp.And(*where_valid(noise))
    assert co.prove(sp.Equivalent(valid, (k <= 1) & ((size - 1) * k >= -1)))
    with pytest.raises(co.ModelError, match="minors"):
        is_equal(noise, noise, given=k > 0)


POSITIVE = sp.Symbol("x", positive=True)
DOWN = Euc.affine(R, R, 1, offset=-1)


def hinge(s):
    return sp.Max(s, 0)


def test_a_function_is_read_at_a_next_state_that_breaks_the_states_assumption():
    """The first reward makes `s` a fixpoint, and the second `hinge`. They part below 1."""
    verdict = co.is_fixpoint(co.stage(DOWN, lambda s: (s + 1) / 2, HALF), hinge, state=POSITIVE)
    assert 0 < verdict.witness[POSITIVE] < 1
    step = co.stage(DOWN, lambda s: hinge(s) - hinge(s - 1) / 2, HALF)
    assert co.is_fixpoint(step, hinge, state=POSITIVE)


def test_an_expression_is_not_read_where_its_assumption_fails():
    step = co.stage(DOWN, lambda s: (s + 1) / 2, HALF)
    verdict = co.is_fixpoint(step, hinge(POSITIVE), state=POSITIVE)
    assert verdict.undecided and "assumes x > 0" in verdict.reason
    assert co.is_fixpoint(step, hinge(x), state=x, given=x > 0).refuted
    assert co.is_fixpoint(step, x, state=x, given=x > 0)


@settings(max_examples=15)
@given(
    st.sampled_from(["positive", "nonnegative", "negative", "nonpositive"]),
    st.sampled_from([hinge, sp.Abs, sp.sign, lambda s: sp.Min(s, 0), lambda s: sp.sqrt(s**2)]),
    st.sampled_from([-1, HALF, 0]),
    st.integers(-1, 1),
    st.booleans(),
)
def test_an_assumption_means_what_the_same_condition_means(sign, value, scale, offset, is_fitted):
    signed = sp.Symbol("x", **{sign: True})
    condition = {"positive": x > 0, "nonnegative": x >= 0, "negative": x < 0}.get(sign, x <= 0)
    seen = value if is_fitted else sp.Lambda(x, value(signed).subs(signed, x))
    step = loop(lambda s: scale * s + offset, lambda s: value(s) - seen(scale * s + offset) / 2)
    assumed = co.is_fixpoint(step, value, state=signed)
    assert assumed.status == co.is_fixpoint(step, value, state=x, given=condition).status
    assert assumed.proved or (assumed.refuted and not is_fitted)


@pytest.mark.parametrize(
    "domain",
    [
        {"state": sp.Symbol("x", negative=False)},
        {"state": sp.Symbol("x", extended_positive=True)},
        {"state": x, "given": sp.Eq(sp.sqrt(x), sp.sqrt(x), evaluate=False)},
    ],
)
def test_a_domain_is_seen_to_be_left_however_it_is_written(domain):
    """From 1 the total is 1, and not 0."""
    falling = co.stage(DOWN, hinge, HALF)
    assert co.is_fixpoint(falling, lambda s: 2 * s - 2, **domain)
    verdict = co.is_value(falling, lambda s: 2 * s - 2, **domain)
    assert verdict.undecided and "the next state" in verdict.reason


def test_an_actions_assumption_binds_the_policy_however_it_is_written():
    step = co.stage(Euc.affine(R @ R, R, 0, 0), lambda w: -((w[1] + 1) ** 2), HALF)
    verdict = co.is_optimal(step, lambda s: -1, 0, action=sp.Symbol("a", negative=False))
    assert verdict.refuted and "not legal" in verdict.reason


@pytest.mark.parametrize("value", [sp.log, lambda s: 1 / (s + 1), lambda s: hinge(sp.sqrt(s))])
def test_a_value_that_is_not_defined_at_the_next_state_is_refuted(value):
    verdict = co.is_fixpoint(loop(lambda s: -1, 0), value, state=POSITIVE)
    assert verdict.refuted and "not defined" in verdict.reason


def test_what_is_defined_at_the_mean_may_not_be_under_noise():
    itself = Euc.arrow(R, R, sp.sqrt) >> Euc.arrow(R, R, lambda s: s**2)
    quiet, noisy = (co.stage(Gauss.affine(R, R, 1, var=v), lambda s: s / 2, HALF) for v in (0, 1))
    assert co.is_fixpoint(quiet, itself, given=x > 0, state=x)
    assert not co.is_fixpoint(noisy, itself, given=x > 0, state=x).proved


def test_a_backward_pass_that_is_affine_only_on_average_is_not_taken_for_affine():
    """With noise m and next state m, K sends `s -> s` to 1: it is not monotone."""
    forward = Gauss.affine(R, R, 0, var=1) >> Gauss.copy(R)
    weighted = co.optic(forward, Stoch.embed(Euc.arrow(R @ R, R, lambda w: w[0] * w[1])))
    assert co.is_fixpoint(weighted, 0)
    assert "discounted future" in co.is_value(weighted, 0, bound=1).reason


def test_a_normal_value_is_judged_on_the_domain_alone():
    still = co.optic(Gauss.graph(Gauss.id(R)), Gauss.affine(R @ R, R, 0, HALF))
    assert co.is_fixpoint(still, Gauss.id(R), state=x).refuted
    assert co.is_fixpoint(still, Gauss.id(R), state=x, given=sp.Eq(x, 0))


def test_a_reward_that_is_nowhere_defined_is_refuted():
    step = co.stage(Euc.affine(R, R, 0), discount=HALF) >> co.stage(Euc.id(R), sp.log)
    assert "not defined" in co.is_fixpoint(step, 0).reason
    assert co.is_fixpoint(co.stage(Euc.id(R), lambda s: sp.log(0 * s), HALF), 0).undefined


def test_the_value_may_be_zero():
    assert co.is_value(loop(lambda s: s / 2, 0), lambda s: 0)


def test_a_policy_whose_totals_diverge_is_refuted_unless_the_domain_may_avoid_that():
    step = co.stage(Euc.affine(R @ R, R, 2, 1), cost=lambda w: k * w[0] ** 2, discount=HALF)
    assert "no value" in co.is_optimal(step.subs(k, 1), lambda s: 0).reason
    assert co.is_optimal(step, lambda s: 0, given=k > 3).witness[k] > 3
    assert not co.is_optimal(step, lambda s: 0, given=sp.Eq(k, 0)).refuted
    assert not co.is_optimal(step.subs(k, 1), 0 * x, given=sp.Eq(x, 0), state=x).refuted


def test_a_loop_too_large_to_sum_asks_for_its_value():
    X = co.Space("X", 11)
    move = Euc.affine(X @ R, X, (sp.eye(11) / 2).tolist(), [0] * 11)
    step = co.stage(move, cost=lambda w: w[0][0] ** 2 + w[1] ** 2, discount=HALF)
    with pytest.raises(co.LimitError, match="Give it"):
        co.is_optimal(step, lambda s: 0)
    assert co.is_optimal(step, lambda s: 0, lambda s: 8 * s[0] ** 2 / 7)


def test_a_discount_above_one_is_refused():
    growing = co.optic(Euc.graph(Euc.affine(R, R, 0)), Euc.affine(R @ R, R, 0, Fraction(3, 2)))
    with pytest.raises(co.ModelError, match=r"outside \[0, 1\]"):
        co.is_value(growing, 0)
