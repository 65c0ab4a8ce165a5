"""The verifier on Stoch models: the support of a shock, and finite coordinates."""

from fractions import Fraction

import scipy.stats as st
import sympy as sp

import catoptics as co
from catoptics import Mark, R, Stoch, verify

HALF = Fraction(1, 2)
x = sp.Symbol("x", positive=True)
a, j, p = sp.symbols("a j p", real=True)
Job, Sign = co.Finite("Job", ["idle", "employed"]), co.Finite("Sign", [1, -1])


def shrinking(noise):
    """With a shock of mean 1/2, it is worth 4x/3."""
    return co.stage(Stoch.arrow(R, R, lambda s, e: s * e, noise=noise), lambda s: s, HALF)


def test_a_shock_keeps_to_its_support():
    for noise in st.uniform(), ([Fraction(1, 4), Fraction(3, 4)], [HALF, HALF]):
        assert co.is_value(shrinking(noise), 4 * x / 3, state=x, given=x < 1)
        assert co.is_value(shrinking(noise), 5 * x / 3, state=x, given=x < 1).refuted
    for noise in st.uniform(-1, 3), ([0, 1], [HALF, HALF]):
        verdict = co.is_value(shrinking(noise), 4 * x / 3, state=x)
        assert verdict.undecided
        assert "may leave the domain" in verdict.reason


def test_an_expectation_with_no_closed_form_is_undecided():
    verdict = co.is_fixpoint(shrinking(st.weibull_min(2)), x, state=x)
    assert verdict.undecided
    assert "closed form" in verdict.reason


def test_symbolic_chances_are_probabilities():
    loop = shrinking(([1, 0], [p, 1 - p]))
    assert co.is_value(loop, lambda s: 2 * s / (2 - p))
    assert co.is_value(loop, lambda s: 2 * s / (2 - p**2)).refuted


def test_a_finite_state_takes_only_its_labels():
    flip = Stoch.embed(Mark.from_matrix(Sign, Sign, [[HALF, HALF]] * 2))
    loop = co.stage(Stoch.id(R) @ flip, lambda s: s[1] ** 2, HALF)
    assert co.is_value(loop, 2)
    assert co.is_fixpoint(loop, lambda s: 2 + s[1]).refuted
    square, one = (Stoch.arrow(Sign, R, f) for f in (lambda s: s**2, lambda _: 1))
    assert verify.is_equal(square, one)
    assert verify.is_equal(square, Stoch.arrow(Sign, R, lambda s: s)).refuted


def test_labels_need_not_be_numbers():
    hire = Stoch.embed(Mark.from_matrix(Job, Job, [[HALF, HALF], [0, 1]]))
    loop = co.stage(Stoch.id(R) @ hire, lambda s: s[0] * (s[1] == "employed"), HALF)

    def worth(idle):
        return lambda s: s[0] * {"idle": idle, "employed": 2}[s[1]]

    value = worth(Fraction(2, 3))
    assert co.is_value(loop, value, state=(x, j), bound=lambda s: 4 * s[0])
    assert not co.is_value(loop, value, state=(x, j)).refuted
    assert co.is_fixpoint(loop, worth(1), state=(x, j)).refuted


def test_a_finite_action_takes_only_its_labels():
    stay = Stoch.arrow(R @ Sign, R, lambda pair: pair[0])
    step = co.stage(stay, lambda pair: pair[1] - 2 * pair[1] ** 2 + 2, HALF)
    assert co.is_optimal(step, lambda _: 1, 2)  # The real number 1/4 would be better.
    assert co.is_optimal(step, lambda _: -1, -2).refuted


def test_a_noisy_policy_must_be_legal():
    step = co.stage(Stoch.arrow(R @ R, R, lambda pair: pair[0]), 1, HALF)
    flat, wide = (Stoch.arrow(R, R, lambda _, e: e, noise=n) for n in (st.uniform(), st.expon()))
    assert co.is_optimal(step, flat, 2, action=a, given=a <= 1)
    assert co.is_optimal(step, wide, 2, action=a, given=a <= 1).undecided
